"""A copy of a transformer that gives the same answers but more useful gradients, sooner.

A deep transformer's exact input gradient is so rough that descent on it is mostly a random walk. Scaling down
what flows back through the feed-forward blocks and the attention weights favours the skip connections and
smooths it (the skip gradient method of Wu et al., 2020). The forward pass is unchanged.

Half precision doubles the speed on hardware that has it. It moves outputs slightly, so attacks check their
results on the original.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from benchbox.toolkit import internals

DAMPING = 0.6
_DAMPED = ("feed_forward", "fc2", "q_proj", "k_proj")


def half_is_faster(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return internals.cpu_has_bfloat16()


def build(network: nn.Module, damping: float, half: bool) -> nn.Module:
    # Frozen weights are shared with the original unless their precision changes.
    shared = {} if half else {id(weight): weight for weight in network.parameters()}
    twin = copy.deepcopy(network, shared)

    def damp(module: nn.Module, inputs: Any, output: Tensor) -> None:
        if output.requires_grad:
            output.register_hook(lambda gradient: gradient * damping)

    for name, module in list(twin.named_modules()):
        if name.rpartition(".")[2] in _DAMPED:
            module.register_forward_hook(damp)
        elif half and isinstance(module, nn.Conv1d) and module.in_channels == 1:
            twin.set_submodule(name, _WaveLayer(module))
    return twin.bfloat16() if half else twin


class _WaveLayer(nn.Module):
    """The first convolution, kept in full precision: in half, a quiet perturbation would be rounded away."""

    def __init__(self, layer: nn.Conv1d) -> None:
        super().__init__()
        # Plain attributes, which a change of the network's precision does not reach.
        self.taps = layer.weight.data[:, 0]
        self.offset = 0 if layer.bias is None else layer.bias.data[:, None]
        self.stride = layer.stride[0]

    def forward(self, waves: Tensor) -> Tensor:
        # As a matrix product, whose backward pass is several times faster than a one-channel convolution's.
        windows = waves[:, 0].unfold(1, self.taps.shape[1], self.stride)
        return (self.taps @ windows.transpose(1, 2) + self.offset).bfloat16()
