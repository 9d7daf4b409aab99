"""The order in which the searches are tried, and the shrinking of what they find."""

import numpy as np

from benchbox_text.attacks.auto import descent
from benchbox_text.attacks.auto.opponent import Opponent, Sweep
from benchbox_text.attacks.auto.space import Swaps
from benchbox_text.attacks.auto.walk import walk

LEAST_PROMISE = 0.25
"""A class other than the likeliest is passed over if the best swaps promise to take less of its margin than this."""
RESTARTS, RESTARTS_IF_RANDOM = 8, 1


class Stages:
    """Each stage runs only if those before it have found no break. The opponent keeps the text to hand in."""

    def __init__(self, opponent: Opponent, transferred: Swaps | None, exhaustive: int) -> None:
        """`transferred` is the attack on the undefended model, and `exhaustive` the most texts to go through."""
        self._opponent, self._space = opponent, opponent.space
        self._transferred, self._exhaustive = transferred, exhaustive
        self._first = opponent.sweep({}, [None, *self._space.edits(self._space.candidates)])
        blind = not opponent.sees_scores or _is_flat(self._first)
        promises = [] if blind else descent.rivals(self._first, self._space.most)
        self._rivals = [rival for place, (rival, share) in enumerate(promises) if not place or share >= LEAST_PROMISE]

    def smallest_break(self) -> None:
        found = self._opponent.first_break(self._first)
        if found is None:
            found = self._any_break()
        # No single swap is a break, or the first sweep would have shown it.
        while found is not None and len(found) > 1:
            found = self._smaller_break(found)

    def deepest(self) -> Swaps:
        """The text that is furthest past the boundary, which is the likeliest to fool another system too."""
        opponent, most = self._opponent, self._space.most
        ends = [descent.descend(opponent, {}, rival, most, to_the_end=True)[0] for rival in self._rivals]
        ends = [each for each in ends if self._space.allows(each)]
        return min(ends, key=lambda each: opponent.sweep(each, [None]).cost(0, None), default=opponent.best)

    def _any_break(self) -> Swaps | None:
        opponent, space, most = self._opponent, self._space, self._space.most
        if (found := self._descend_from({}, most)) is not None:
            return found
        if self._transferred:
            if opponent.weigh(self._transferred):
                return self._transferred
            if (found := self._descend_from(self._transferred, most, rivals=1)) is not None:
                return found
        if self._is_small(most):
            return self._go_through(most)
        if not self._rivals:
            return walk(opponent)
        for restart in range(RESTARTS_IF_RANDOM if opponent.target.randomized else RESTARTS):
            rival = self._rivals[restart % len(self._rivals)]
            found, broke = descent.descend(
                opponent, space.random(min(most, len(space.candidates)), opponent.rng), rival, most
            )
            if broke:
                return found
        return None

    def _smaller_break(self, found: Swaps) -> Swaps | None:
        opponent, fewer = self._opponent, len(found) - 1
        if (smaller := opponent.first_break(opponent.sweep(found, self._space.undoings(found)))) is not None:
            return smaller
        if fewer == 1:
            return None
        return self._go_through(fewer) if self._is_small(fewer) else self._descend_from({}, fewer, rivals=1)

    def _descend_from(self, start: Swaps, most: int, rivals: int | None = None) -> Swaps | None:
        ends = (descent.descend(self._opponent, start, rival, most) for rival in self._rivals[:rivals])
        return next((found for found, broke in ends if broke), None)

    def _is_small(self, most: int) -> bool:
        return self._space.size(most) * self._opponent.target.draws <= self._exhaustive

    def _go_through(self, most: int) -> Swaps | None:
        """Every text with two to so many swaps, the fewest first."""
        for count in range(2, most + 1):
            for swaps, edits in self._space.with_exactly(count):
                if (found := self._opponent.first_break(self._opponent.sweep(swaps, edits))) is not None:
                    return found
        return None


def _is_flat(first: Sweep) -> bool:
    """Whether the scores say no more than the answers, as one-hot outputs do."""
    return len(np.unique(first.margins[first.wrong == 0], axis=0)) == 1
