"""Compares and converts the outputs of plugins, which may be arrays, tensors or plain values."""

from typing import Any, Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class Array(Protocol):
    """What numpy's arrays and scalars and torch's tensors have in common."""

    def tolist(self) -> Any: ...


def plain(value: Any) -> Any:
    """An array or a tensor as lists and numbers, and anything else as it is."""
    # The first test only saves time: this runs for every answer, and most are plain already.
    return value.tolist() if type(value) not in (int, str) and isinstance(value, Array) else value


def same(first: Any, second: Any) -> bool:
    """Whether two outputs or scores are equal but for rounding, however small their scale."""
    first, second = plain(first), plain(second)
    if not isinstance(first, float | list) or np.asarray(first).dtype.kind != "f":
        return bool(first == second)
    if np.shape(first) != np.shape(second):
        return False
    scale = np.abs(np.nan_to_num(first, posinf=0, neginf=0)).max(initial=0)
    return bool(np.allclose(first, second, rtol=1e-4, atol=1e-5 * scale, equal_nan=True))
