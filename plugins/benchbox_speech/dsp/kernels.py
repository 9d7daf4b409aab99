"""Loops that cannot be vectorised, compiled by numba. Imported on use, as numba is slow to load."""

import numpy as np

from benchbox import compiled


@compiled()
def recurse(signal: np.ndarray, weights: np.ndarray, block: int) -> np.ndarray:
    """Filter with one row of `weights` per `block` samples: input taps from lag 0, then output taps from lag 1."""
    order = weights.shape[1] // 2
    out = np.empty_like(signal)
    for n in range(len(signal)):
        row = weights[n // block]
        total = row[0] * signal[n]
        for lag in range(min(order, n), 0, -1):
            total += row[lag] * signal[n - lag] + row[order + lag] * out[n - lag]
        out[n] = total
    return out


@compiled()
def recurse_adjoint(upstream: np.ndarray, weights: np.ndarray, block: int) -> np.ndarray:
    """The exact gradient of `recurse` with respect to its signal: the same recursion, backwards in time."""
    order = weights.shape[1] // 2
    carried, gradient = upstream.copy(), np.zeros_like(upstream)
    for n in range(len(upstream) - 1, -1, -1):
        row, value = weights[n // block], carried[n]
        gradient[n] += row[0] * value
        for lag in range(1, min(order, n) + 1):
            gradient[n - lag] += row[lag] * value
            carried[n - lag] += row[order + lag] * value
    return gradient


@compiled()
def thin_maskers(peaks: np.ndarray, levels: np.ndarray, bark: np.ndarray) -> None:
    """Of two neighbouring peaks less than half a Bark apart, clear the weaker."""
    for frame in range(len(peaks)):
        last = np.int64(-1)
        for bin in np.flatnonzero(peaks[frame]):
            if last < 0 or bark[bin] - bark[last] >= 0.5:
                last = bin
            elif levels[frame, bin] > levels[frame, last]:
                peaks[frame, last] = False
                last = bin
            else:
                peaks[frame, bin] = False
