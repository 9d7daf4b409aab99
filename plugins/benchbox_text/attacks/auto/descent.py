"""Local search on the margin: the best single edit again and again, and exchanges once none helps."""

import numpy as np

from benchbox_text.attacks.auto.opponent import Cost, Opponent, Sweep
from benchbox_text.attacks.space import Space, Swaps

MOST_EXCHANGES = 2
"""How many of its least useful swaps a stuck search tries to put elsewhere."""
LONG, SHORTLIST = 300, 60
"""With more single edits than the first, a search moves among so many of the best between two full sweeps."""
SPARE_MOVES = 12
"""Beyond one for each word that may change. A random system could otherwise keep a search moving for ever."""


def descend(opponent: Opponent, swaps: Swaps, rival: int, most: int, to_the_end: bool = False) -> tuple[Swaps, bool]:
    """Where the search toward this class ends, with at most so many swaps, and whether that is a break.

    It ends at its first break, unless it is to go on `to_the_end`.
    """
    space = opponent.space
    for _ in range(most + SPARE_MOVES):
        sweep = opponent.around(swaps, most)
        now, sweeps = sweep.cost(0, rival), [sweep]
        if _best(space, sweep, rival)[0] >= now and len(swaps) == most:
            sweeps += [opponent.around(fewer, most) for fewer in _without_one(space, sweep, rival)]
        for each in () if to_the_end else sweeps:
            if (found := opponent.first_break(each)) is not None:
                return found, True
        cost, moved = min((_best(space, each, rival) for each in sweeps), key=lambda pair: pair[0])
        if cost >= now or moved == swaps:
            break
        swaps = moved
        if len(sweep.edits) > LONG:
            swaps, broke = _follow_shortlist(opponent, swaps, sweep, rival, most, to_the_end)
            if broke:
                return swaps, True
    return swaps, space.allows(swaps) and opponent.weigh(swaps)


def _follow_shortlist(
    opponent: Opponent, swaps: Swaps, full: Sweep, rival: int, most: int, to_the_end: bool
) -> tuple[Swaps, bool]:
    """Moves among the edits that did best in a full sweep. In a long text, one swap hardly changes which those are."""
    space = opponent.space
    shortlist = [edit for index in full.order(rival)[:SHORTLIST] if (edit := full.edits[index])]
    for _ in range(most):
        edits = space.affordable(swaps, (edit for edit in shortlist if edit[0] in swaps or len(swaps) < most))
        sweep = opponent.sweep(swaps, [None, *edits])
        if not to_the_end and (found := opponent.first_break(sweep)) is not None:
            return found, True
        cost, moved = _best(space, sweep, rival)
        if cost >= sweep.cost(0, rival):
            break
        swaps = moved
    return swaps, False


def rivals(first: Sweep, most: int) -> list[tuple[int, float]]:
    """The other classes, the likeliest first, each with the share of its margin that the best swaps promise to take.

    `first` holds the original text and its single edits. The promise takes the swaps' effects to add up.
    """
    others = np.flatnonzero(np.isfinite(first.margins[0]))
    margins = first.margins[:, others]
    gains: dict[int, np.ndarray] = {}
    for edit, row in zip(first.edits, margins, strict=True):
        if edit:
            gains[edit[0]] = np.maximum(gains.get(edit[0], 0), margins[0] - row)
    promised = np.sort([np.zeros(len(others)), *gains.values()], axis=0)[-most:].sum(axis=0)
    shares = promised / np.maximum(margins[0], 1e-300)
    return sorted(zip(others.tolist(), shares.tolist(), strict=True), key=lambda pair: -pair[1])


def _best(space: Space, sweep: Sweep, rival: int) -> tuple[Cost, Swaps]:
    index = sweep.order(rival)[0]
    return sweep.cost(index, rival), space.after(sweep.swaps, sweep.edits[index])


def _without_one(space: Space, sweep: Sweep, rival: int) -> list[Swaps]:
    undoings = set(space.undoings(sweep.swaps))
    cheapest = [edit for index in sweep.order(rival) if (edit := sweep.edits[index]) in undoings]
    return [space.after(sweep.swaps, edit) for edit in cheapest[:MOST_EXCHANGES]]
