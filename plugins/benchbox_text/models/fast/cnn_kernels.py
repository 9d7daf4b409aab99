"""Word-CNN's queries, compiled by numba. Whole texts and edits add in the same order, so they agree to the bit."""

import numpy as np
from numba import njit
from numpy import ndarray

from benchbox import compiled


@njit(inline="always")
def _absorb(best: ndarray, scratch: ndarray, ids: ndarray, start: int, tap: int, window: int, shares: ndarray) -> None:
    """Raise `best` to the response of the window at `start`."""
    first = shares[ids[start], tap]
    for channel in range(len(best)):
        scratch[channel] = first[channel]
    for offset in range(1, window):
        row = shares[ids[start + offset], tap + offset]
        for channel in range(len(best)):
            scratch[channel] += row[channel]
    for channel in range(len(best)):
        best[channel] = scratch[channel] if scratch[channel] > best[channel] else best[channel]


@compiled()
def _head(pooled: ndarray, biases: ndarray, weight: ndarray, bias: ndarray) -> ndarray:
    # Texts run along the inner loop, which vectorises without changing the order of any sum.
    features = np.maximum(pooled + biases, np.float32(0)).reshape(len(pooled), weight.shape[1]).T.copy()
    logits = np.zeros((len(bias), len(pooled)), np.float32)
    for label in range(len(bias)):
        for feature in range(len(features)):
            factor = weight[label, feature]
            for text in range(len(pooled)):
                logits[label, text] += factor * features[feature, text]
    return logits.T + bias


@compiled()
def score_texts(
    ids: ndarray, ends: ndarray, windows: ndarray, shares: ndarray, biases: ndarray, weight: ndarray, bias: ndarray
) -> ndarray:
    pooled = np.full((len(ends) - 1, *biases.shape), -np.inf, np.float32)
    scratch = np.empty(biases.shape[1], np.float32)
    for text in range(len(pooled)):
        tap = 0
        for group, window in enumerate(windows):
            best = pooled[text, group]
            for start in range(ends[text], ends[text + 1] - window + 1):
                _absorb(best, scratch, ids, start, tap, window, shares)
            tap += window
    return _head(pooled, biases, weight, bias)


@compiled()
def score_edits(
    ids: ndarray, edits: ndarray, windows: ndarray, shares: ndarray, biases: ndarray, weight: ndarray, bias: ndarray
) -> ndarray:
    """Only the windows that hold an edit are redone. Running maxima cover those to its left and right."""
    channels, tap = biases.shape[1], 0
    pooled = np.empty((len(edits), *biases.shape), np.float32)
    scratch = np.empty(channels, np.float32)
    for group, window in enumerate(windows):
        starts = len(ids) - window + 1
        left = np.full((starts + 1, channels), -np.inf, np.float32)
        right = left.copy()
        for start in range(starts):
            _absorb(right[start], scratch, ids, start, tap, window, shares)
            for channel in range(channels):
                left[start + 1, channel] = max(left[start, channel], right[start, channel])
        for start in range(starts - 1, -1, -1):
            for channel in range(channels):
                right[start, channel] = max(right[start, channel], right[start + 1, channel])
        for edit in range(len(edits)):
            place, best = edits[edit, 0], pooled[edit, group]
            first, stop = max(0, place - window + 1), min(starts, place + 1)
            for channel in range(channels):
                best[channel] = max(left[first, channel], right[stop, channel])
            old, ids[place] = ids[place], edits[edit, 1]
            for start in range(first, stop):
                _absorb(best, scratch, ids, start, tap, window, shares)
            ids[place] = old
        tap += window
    return _head(pooled, biases, weight, bias)
