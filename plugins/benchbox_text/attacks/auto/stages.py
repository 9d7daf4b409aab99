"""The order in which the searches are tried, and the shrinking of what they find."""

from itertools import cycle, islice

import numpy as np

from benchbox_text.attacks.auto import descent
from benchbox_text.attacks.auto.opponent import Opponent, Sweep
from benchbox_text.attacks.auto.walk import walk
from benchbox_text.attacks.space import Swaps

LEAST_PROMISE = 0.6
"""A class other than the likeliest is passed over if the best swaps promise to take less of its margin than this."""
RESTARTS = 8


class Stages:
    """Each stage runs only if those before it have found no break. The opponent keeps the text to hand in."""

    def __init__(self, opponent: Opponent, transferred: Swaps | None, exhaustive: int) -> None:
        """`transferred` is the attack on the undefended model, and `exhaustive` the most texts to go through."""
        self._opponent, self._space = opponent, opponent.space
        self._transferred, self._exhaustive = transferred, exhaustive
        self._first = opponent.around({}, self._space.most)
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
        if not self._rivals:
            # Without scores, no text is known to be further than another.
            self.smallest_break()
        ends = [descent.descend(opponent, {}, rival, most, to_the_end=True)[0] for rival in self._rivals]
        ends = [each for each in ends if self._space.allows(each)]
        return min(ends, key=lambda each: opponent.sweep(each, [None]).cost(0, None), default=opponent.best)

    def _any_break(self) -> Swaps | None:
        opponent, space, most = self._opponent, self._space, self._space.most
        if (found := self._descend_from({}, most, self._rivals)) is not None:
            return found
        if self._transferred:
            if opponent.weigh(self._transferred):
                return self._transferred
            if (found := self._descend_from(self._transferred, most, self._rivals[:1])) is not None:
                return found
        if self._is_small(most):
            return self._go_through(most)
        if self._rivals and opponent.target.randomized:
            # What follows would cost every draw again, and finds next to nothing where there is a margin to descend.
            return None
        for rival in islice(cycle(self._rivals), RESTARTS):
            if opponent.spent:
                return None
            start = space.random(min(most, len(space.candidates)), opponent.rng)
            if (found := self._descend_from(start, most, [rival])) is not None:
                return found
        # Even with scores, since rounded ones leave a descent nothing to follow.
        return walk(opponent)

    def _smaller_break(self, found: Swaps) -> Swaps | None:
        opponent, fewer = self._opponent, len(found) - 1
        if (smaller := opponent.first_break(opponent.sweep(found, self._space.undoings(found)))) is not None:
            return smaller
        if fewer == 1:
            return None
        return self._go_through(fewer) if self._is_small(fewer) else self._descend_from({}, fewer, self._rivals[:1])

    def _descend_from(self, start: Swaps, most: int, rivals: list[int]) -> Swaps | None:
        ends = (descent.descend(self._opponent, start, rival, most) for rival in rivals)
        return next((found for found, broke in ends if broke), None)

    def _is_small(self, most: int) -> bool:
        target = self._opponent.target
        return self._space.size(most) <= min(self._exhaustive / target.draws, target.affordable)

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
