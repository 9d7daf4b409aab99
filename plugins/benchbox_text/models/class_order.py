"""Notices a classifier whose columns are in another order than the data's classes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from benchbox import Example
from benchbox_text.task import TEXT

FIRST_LOOK = 32
"""If the given order is the best one on so many examples, no more are asked about."""


def misordered(network: Any, examples: Iterable[Example], classes: Sequence[str]) -> str:
    """The evidence that the network would be clearly better with its columns in another order, or nothing."""
    counts = np.zeros((len(classes),) * 2)
    for asked, example in enumerate(examples, 1):
        # A text on which the model fails becomes an error row later. An answer outside the classes says nothing.
        with suppress(Exception):
            counts[example.label, TEXT.answer(network.predict([example.input])[0])] += 1
        if asked == FIRST_LOOK and counts[_best(counts)].sum() == counts.trace():
            return ""
    labels, columns = _best(counts)
    moved = (labels != columns) & (counts.sum(axis=1) > 0)
    now, best = counts.diagonal()[moved], counts[labels, columns][moved]
    if best.sum() - now.sum() <= 2 * np.sqrt(best.sum() + now.sum()):
        return ""
    # Class by class too, since a model that knows nothing also gains from being matched with the largest class.
    recall_now, recall_best = ((each / counts.sum(axis=1)[moved]).mean() for each in (now, best))
    if recall_best < max(0.55, recall_now + 0.2) or moved.sum() < 2:
        return ""
    return f"{counts.trace():.0f} of {counts.sum():.0f} right, against {counts[labels, columns].sum():.0f}"


def _best(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(counts, maximize=True)
