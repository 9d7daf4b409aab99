"""A search for systems that show no scores: it changes too many words, and then walks back along the boundary."""

import numpy as np

from benchbox_text.attacks.auto.opponent import Opponent
from benchbox_text.attacks.space import Swaps
from benchbox_text.target import Edit

STARTS = 60
WALKS = 12
PATIENCE = 10
"""How many exchanges in a row may fail to make a swap needless before a walk is given up."""


def walk(opponent: Opponent) -> Swaps | None:
    """A break, or None. The texts on the way may be over the budget, but none of those is handed in."""
    space, walks = opponent.space, 0
    for _ in range(STARTS):
        if walks == WALKS or opponent.spent:
            break
        # Many swaps are likelier to fool the system, and few leave less of the way to walk back.
        sites = len(space.candidates)
        start = space.random(opponent.rng.randint(min(space.most, sites), sites), opponent.rng)
        if (swaps := _fooling(opponent, start, space.edits(space.candidates))) is None:
            continue
        if (found := _walk_back(opponent, swaps)) is not None:
            return found
        walks += 1
    return None


def _walk_back(opponent: Opponent, swaps: Swaps) -> Swaps | None:
    space, failures = opponent.space, 0
    while swaps and failures < PATIENCE:
        if space.allows(swaps) and opponent.weigh(swaps):
            return swaps
        if (fewer := _fooling(opponent, swaps, space.undoings(swaps))) is not None:
            swaps, failures = fewer, 0
            continue
        # Every swap is needed. One that can stand in for two is the best exchange, and else any other will do.
        dropped, failures = opponent.rng.sample(space.undoings(swaps), min(2, len(swaps))), failures + 1
        without_one = space.after(swaps, dropped[0])
        for base in (space.after(without_one, dropped[-1]), without_one):
            edits = [edit for edit in space.edits(space.candidates) if swaps.get(edit[0]) != edit[1]]
            if edits and (moved := _fooling(opponent, base, edits)) is not None:
                swaps, failures = moved, 0 if len(moved) < len(swaps) else failures
                break
    return None


def _fooling(opponent: Opponent, swaps: Swaps, edits: list[Edit]) -> Swaps | None:
    """One of the edited texts that fool the system on most draws, at random, or None if none does."""
    sweep = opponent.sweep(swaps, edits)
    if not len(fooling := np.flatnonzero(sweep.wrong > 0.5)):
        return None
    return opponent.space.after(swaps, sweep.edits[opponent.rng.choice(fooling.tolist())])
