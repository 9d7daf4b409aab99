"""Every use that benchbox makes of a private part of torch or transformers.

Any release of theirs may change these. tests/core/test_internals.py tests what each one does, so that it shows.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn


def own_tensor_versions(module: nn.Module) -> list[int]:
    """How often each of this module's own weights and buffers has been changed in place."""
    # The public iterators take several times as long, and this runs twice for every example.
    return [each._version for each in (*module._parameters.values(), *module._buffers.values()) if each is not None]


def with_child[M: nn.Module](module: M, name: str, child: nn.Module) -> M:
    """A shallow copy of the module that has another child. `copy.copy` alone would share the table of children."""
    twin = copy.copy(module)
    twin._modules = {**module._modules, name: child}
    return twin


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`torch.nn.functional.linear` on oneDNN, without gradients."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def cpu_has_bfloat16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


def attention_of(network: Any) -> str:
    """The name of the attention code that a transformers model runs, such as `sdpa` or `eager`."""
    return str(network.config._attn_implementation)


def set_attention(network: Any, name: str) -> None:
    network.config._attn_implementation = name


def ctc_frames(network: Any, samples: int) -> int:
    """How many frames wav2vec2 or a relative makes of so many samples."""
    return int(network._get_feat_extract_output_lengths(samples))


def keep_settings(generation_config: Any) -> None:
    """Stop transformers 4 from making these settings anew from the model's, which would lose any added to them."""
    generation_config._from_model_config = False
