"""An LSTM on many edits of one text, compiled by numba. An edit shares the unedited text's work until it differs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy import ndarray
from numpy.polynomial import Polynomial

from benchbox import compiled
from benchbox_text.models.fast.sizes import UNITS

GATES = 4 * UNITS
TILE = 4


class Direction(NamedTuple):
    """The weights of one direction of one layer. Gates run along the last axis, in torch's order."""

    inputs: ndarray
    recurrent: ndarray
    bias: ndarray


def pooled(clean: ndarray, places: ndarray, new: ndarray, layers: Sequence[Sequence[Direction]]) -> ndarray:
    """The last layer's maximum over time, with each `new` vector at its place in `clean`. Places must ascend.

    Layers pass on `vectors[part]`, which holds each distinct vector once and those of one step together, and
    `index[part, step, text]` into it. A part is the output of one direction.
    """
    steps, edits = np.arange(len(clean)), np.arange(len(new))
    before = places.searchsorted(steps)
    vectors: tuple[ndarray, ...] = (np.insert(new, before, clean, axis=0),)
    # The unedited text is the first and the last, so that it leads in either direction.
    index = (steps + before).repeat(len(new) + 2).reshape(1, len(clean), -1)
    index[0, places, edits + 1] = edits + places + 1
    for layer in layers:
        sweeps = [_sweep(vectors, index, bool(back), *weights) for back, weights in enumerate(layer)]
        vectors, index = tuple(found for found, _ in sweeps), np.stack([where for _, where in sweeps])
    return np.hstack([_maximum(*part) for part in zip(vectors, index, strict=True)])[1:-1]


@compiled(fastmath={"contract"}, error_model="numpy")
def _sweep(
    vectors: tuple[ndarray, ...], index: ndarray, backward: bool, inputs: ndarray, recurrent: ndarray, bias: ndarray
) -> tuple[ndarray, ndarray]:
    """One direction of one layer."""
    (parts, steps, texts), order = index.shape, -1 if backward else 1
    outputs, where = np.empty((steps * texts, UNITS), np.float32), np.empty((steps, texts), np.int64)
    sources, targets, weights = index[:, ::order, ::order], where[::order, ::order], inputs.reshape(parts, -1, GATES)
    hidden, cells = np.zeros((texts, UNITS), np.float32), np.zeros((texts, UNITS), np.float32)
    gates, shares = _scratch(texts), _scratch(texts)
    apart, filled = 1, 0
    for step in range(steps):
        # Texts from `apart` on have read the same as the first so far, and so have its state.
        for part in range(parts):
            for text in range(apart, texts):
                if sources[part, step, text] != sources[part, step, 0]:
                    hidden[apart : text + 1], cells[apart : text + 1], apart = hidden[0], cells[0], text + 1
        _multiply(hidden[:apart], recurrent, gates)
        for part in range(parts):
            rows = sources[part, step, :apart]
            first = rows.min()
            _multiply(vectors[part][first : rows.max() + 1], weights[part], shares)
            for text in range(apart):
                _add(gates[text], shares[rows[text] - first])
        targets[step] = filled
        for text in range(apart):
            _add(gates[text], bias)
            _advance(gates[text], cells[text], hidden[text], outputs[filled + text])
            targets[step, text] += text
        filled += apart
    return outputs[:filled], where


@njit(inline="always")
def _scratch(rows: int) -> ndarray:
    """Room for a product in whole tiles. It starts on a cache line, which makes `_multiply` a quarter faster."""
    size = (rows + TILE) * GATES
    room = np.empty(size + 16, np.float32)
    start = 16 - np.int64(room.ctypes.data) // 4 % 16
    return room[start : start + size].reshape(-1, GATES)


@compiled(fastmath={"contract"})
def _multiply(rows: ndarray, matrix: ndarray, product: ndarray) -> None:
    """BLAS would repack the matrix in each call, which a few rows do not repay."""
    for top in range(0, len(rows), TILE):
        block = product[top : top + TILE].ravel()
        for cell in range(TILE * GATES):
            block[cell] = 0
        for left in range(0, len(matrix), TILE):
            tile = (
                _factors(rows, top, left),
                _factors(rows, top + 1, left),
                _factors(rows, top + 2, left),
                _factors(rows, top + 3, left),
            )
            band = matrix[left : left + TILE].ravel()
            for gate in range(GATES):
                w, x, y, z = band[gate], band[GATES + gate], band[2 * GATES + gate], band[3 * GATES + gate]
                for row in range(TILE):
                    a, b, c, d = tile[row]
                    block[row * GATES + gate] = block[row * GATES + gate] + a * w + b * x + c * y + d * z


@njit(inline="always")
def _factors(rows: ndarray, row: int, left: int) -> tuple[Any, ...]:
    row = min(row, len(rows) - 1)
    return rows[row, left], rows[row, left + 1], rows[row, left + 2], rows[row, left + 3]


@njit(inline="always")
def _add(total: ndarray, more: ndarray) -> None:
    for gate in range(GATES):
        total[gate] += more[gate]


@njit(inline="always")
def _advance(gates: ndarray, cell: ndarray, hidden: ndarray, output: ndarray) -> None:
    # All gates in one loop, which fills the vector registers: sigmoid(x) is (1 + tanh(x / 2)) / 2.
    for gate in range(GATES):
        gates[gate] = _SLOPE[gate] * _tanh(_SLOPE[gate] * gates[gate]) + _MIDDLE[gate]
    for unit in range(UNITS):
        cell[unit] = gates[UNITS + unit] * cell[unit] + gates[unit] * gates[2 * UNITS + unit]
    for unit in range(UNITS):
        hidden[unit] = output[unit] = gates[3 * UNITS + unit] * _tanh(cell[unit])


def _lambert(depth: int) -> tuple[tuple[np.float32, ...], ...]:
    """Lambert's continued fraction for tanh(x) / x, as two polynomials in x squared, highest power first."""
    above, below = Polynomial([0]), Polynomial([1])
    for odd in range(2 * depth - 1, 0, -2):
        above, below = below, odd * below + Polynomial([0, 1]) * above
    return tuple(tuple(np.float32(each / below.coef[0]) for each in part.coef[::-1]) for part in (above, below))


_SLOPE = np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(UNITS)
_MIDDLE = 1 - _SLOPE
# Up to _FLAT the fraction is as exact as float32, and beyond it tanh is 1.
_ABOVE, _BELOW = _lambert(14)
_FLAT = np.float32(9)


@njit(inline="always")
def _tanh(x: Any) -> Any:
    """Unlike a call to the C library, this vectorises."""
    x = _FLAT if x > _FLAT else -_FLAT if x < -_FLAT else x
    above = below = np.float32(0)
    for coefficient in _ABOVE:
        above = above * (x * x) + coefficient
    for coefficient in _BELOW:
        below = below * (x * x) + coefficient
    return x * above / below


@compiled()
def _maximum(vectors: ndarray, index: ndarray) -> ndarray:
    found = np.full((index.shape[1], UNITS), -np.inf, np.float32)
    for step in range(len(index)):
        for text in range(len(found)):
            best, vector = found[text], vectors[index[step, text]]
            for unit in range(UNITS):
                best[unit] = vector[unit] if vector[unit] > best[unit] else best[unit]
    return found
