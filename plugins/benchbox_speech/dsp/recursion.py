"""A time-varying recursive filter with an exact gradient, in time linear in the clip's length."""

from typing import Any

import torch
from torch import Tensor


def recursive_filter(wave: Tensor, weights: Tensor, block: int = 1) -> Tensor:
    """Apply Eq. 2 of the FIRM paper from a silent start, with one row of `weights` for every `block` samples."""
    if len(weights) * block < len(wave):
        raise ValueError(f"{len(weights)} rows of weights do not cover {len(wave)} samples")
    return _Recursion.apply(wave, weights.to(wave.dtype).contiguous(), block)


class _Recursion(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, wave: Tensor, weights: Tensor, block: int) -> Tensor:
        from benchbox_speech.dsp.kernels import recurse

        context.filter = weights.numpy(), block
        return torch.from_numpy(recurse(wave.detach().contiguous().numpy(), *context.filter))

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        from benchbox_speech.dsp.kernels import recurse_adjoint

        return torch.from_numpy(recurse_adjoint(upstream.contiguous().numpy(), *context.filter)), None, None
