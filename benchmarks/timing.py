"""What the rows share."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchbox import Source
from benchbox.cache import store
from benchbox.engine.runner import data_folder

SEED = 7
"""Not the seed of any sample that was tuned on."""

Line = tuple[str, str, str, str, str]


def source() -> Source:
    return Source(SEED, data_folder(None), Path(store.folder(None), "downloads"))


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - began, result


def in_turns(theirs: Callable[[], Any], ours: Callable[[], Any], repeats: int) -> tuple[list[float], list[float]]:
    """Both sides' times, alternating so that a drift in the machine's speed hits both, after one warm-up."""
    pairs = [(timed(theirs)[0], timed(ours)[0]) for _ in range(repeats + 1)][1:]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def compare(work: str, peer: str, theirs: Sequence[float], ours: Sequence[float]) -> Line:
    """The ratio of the total times, with the range of the middle 90% of it over resampled pairs."""
    slow, quick = np.array(theirs), np.array(ours)
    picks = np.random.default_rng(0).integers(len(slow), size=(1000, len(slow)))
    low, high = np.quantile(slow[picks].sum(1) / quick[picks].sum(1), [0.05, 0.95])
    ratio = slow.sum() / quick.sum()
    digits = 0 if ratio >= 20 else 1 if ratio >= 3 else 2
    result = f"{ratio:.{digits}f}x ({low:.{digits}f} to {high:.{digits}f})"
    return work, peer, seconds(slow.mean()), seconds(quick.mean()), result
