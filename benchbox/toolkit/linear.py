from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from benchbox.toolkit.internals import onednn_linear

# Below this, setting oneDNN up takes longer than the product.
FEWEST_ROWS = 8
WORTHWHILE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class QuickLinear(TorchFunctionMode):
    """A context in which large linear layers on the CPU run on oneDNN, unless gradients are on.

    torch's default for float32 is MKL, which runs at half speed on AMD's processors with AVX-512. On those without
    it MKL is the faster, and is left to run.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and _suits(args[0], args[1]):
            return onednn_linear(*args)
        return func(*args, **kwargs or {})


def _suits(inputs: Tensor, weight: Tensor) -> bool:
    plain = inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32 and not torch.is_grad_enabled()
    return plain and WORTHWHILE and inputs.shape[:-1].numel() >= FEWEST_ROWS
