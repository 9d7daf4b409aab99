"""Which GPUs can be used, and how to make torch compute exactly and repeatably on them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import torch

from benchbox.support.quiet import quiet_libraries

# A container may set the first two to 1, which cuts matrix products to 10 bits. The third makes cuBLAS repeatable.
EXACT_ENVIRONMENT = {
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "0",
    "NVIDIA_TF32_OVERRIDE": "0",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
}


@dataclass
class Gpus:
    usable: list[str] = field(default_factory=list)
    """As `CUDA_VISIBLE_DEVICES` names them."""
    problems: list[str] = field(default_factory=list)
    """Why each of the others cannot be used."""


def find_gpus() -> Gpus:
    found = Gpus()
    with quiet_libraries():
        if not torch.cuda.is_available():
            return found
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        for index in range(max(1, torch.cuda.device_count())):
            try:
                _compute_on(index)
                found.usable.append(visible.split(",")[index].strip() if visible else str(index))
            except Exception as error:
                reason = str(error).strip().partition("\n")[0]
                found.problems.append(f"GPU {index} is not used, as this build of torch cannot run on it: {reason}")
    return found


def _compute_on(index: int) -> None:
    # torch calls a card available even if it has no kernels for it. Only running one tells.
    (torch.ones(1, device=f"cuda:{index}") + 1).item()


@contextmanager
def exact(device: str) -> Iterator[None]:
    """Full float32, which a quiet perturbation needs, and on a GPU only kernels that add up in a fixed order."""
    with ExitStack() as stack:
        stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False))
        stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        if device == "cuda":
            from torch.nn.attention import SDPBackend, sdpa_kernel

            # The backward passes of the fused attention kernels add up in whatever order their threads finish.
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", EXACT_ENVIRONMENT["CUBLAS_WORKSPACE_CONFIG"])
            if not torch.are_deterministic_algorithms_enabled():
                stack.callback(torch.use_deterministic_algorithms, False)
                torch.use_deterministic_algorithms(True, warn_only=True)
        yield
