"""The system under attack on one text. It scores single edits, and remembers the best text that it has been shown."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

import numpy as np

from benchbox import Access, Defense, watch
from benchbox_text.attacks.search import CONFIRMING_DRAWS, HOLDS, SCORING_DRAWS
from benchbox_text.attacks.space import Space, Swaps
from benchbox_text.lexicon.words import Text
from benchbox_text.target import Edit, TextTarget

MOST_SCORED = 24
"""Of the texts in one sweep that fool the model, how many a detector is asked about."""
MOST_FOR_LUCK = 30_000
"""In queries for each draw. It bounds the time that a long text takes if nothing breaks it."""
FEWEST_SWEEPS = 8
"""Under a limit on queries, sweeps are thinned so that at least so many fit."""

Cost = tuple[float, float]
"""The lower the better: a detector's score if the text fools the model, or else infinity; then the margin."""


@dataclass(frozen=True)
class Sweep:
    """What the system makes of single edits of one text. Every array has a row for each edit."""

    swaps: Swaps
    edits: Sequence[Edit | None]
    margins: np.ndarray
    """The true class's logit less each class's, averaged over draws. The true class's own column is infinite."""
    wrong: np.ndarray
    """The share of draws with a wrong answer."""
    scores: np.ndarray
    """A detector's, or infinity where it was not asked."""

    def order(self, rival: int | None) -> np.ndarray:
        """The edits from best to worst, toward one class or else toward whichever is nearest."""
        return np.lexsort((self._toward(rival), self.scores))

    def cost(self, index: int, rival: int | None) -> Cost:
        return float(self.scores[index]), float(self._toward(rival)[index])

    def _toward(self, rival: int | None) -> np.ndarray:
        return self.margins.min(axis=1) if rival is None else self.margins[:, rival]


class Opponent:
    def __init__(self, target: TextTarget, space: Space, label: int, rng: random.Random) -> None:
        self.target, self.space, self.label, self.rng = target, space, label, rng
        self.sees_scores = target.threat.access.includes(Access.SCORES)
        self._threshold = target.threshold if self.sees_scores and target.has_detector else None
        detector = target.detector if target.threat.access is Access.GRADIENTS else None
        self._compares = bool(detector and detector.overrides("transform", Defense))
        self.best: Swaps = {}
        """The text to hand in."""
        self._merit = (-math.inf, -math.inf, -math.inf)
        self.thinned = False
        """Whether edits were left out to keep within the limit on queries."""
        self._seen: dict[object, Sweep] = {}

    @property
    def spent(self) -> bool:
        """Whether the searches that rely on luck should stop."""
        return self.target.queries > MOST_FOR_LUCK * self.target.draws

    def around(self, swaps: Swaps, most: int) -> Sweep:
        """The text itself and then all of its neighbours. Searches often pass the same texts, so this is remembered."""
        key = frozenset(swaps.items()), len(swaps) < most
        if key not in self._seen:
            self._seen[key] = self.sweep(swaps, [None, *self.space.neighbours(swaps, most)])
        return self._seen[key]

    def sweep(self, swaps: Swaps, edits: Sequence[Edit | None]) -> Sweep:
        target, text, edits = self.target, self.space.text(swaps), self._affordable(edits)
        if self.sees_scores:
            logits, right = target.logits_and_rightness(text, edits, self.label)
            margins = self._margins(logits)
        else:
            right = target.is_right_under(text, edits, self.label)
            margins = right.mean(axis=0)[:, None]
        if self._compares:
            # This detector compares the answers before and after its transform, so both should be wrong.
            margins = (margins + self._margins(target.logits_under(text, edits, through_detector=True))) / 2
        wrong, scores = 1 - right.mean(axis=0), np.full(len(edits), math.inf)
        if self._threshold is not None:
            fooling = (index for index in margins.min(axis=1).argsort(kind="stable") if wrong[index] >= HOLDS)
            for index in islice(fooling, MOST_SCORED):
                scores[index] = self._score(text, edits[index])
        return Sweep(swaps, edits, margins, wrong, scores)

    def first_break(self, sweep: Sweep) -> Swaps | None:
        """The sweep's best text, if it breaks the system. Against randomness it must do so on new draws too."""
        fooling = (index for index in sweep.order(None) if sweep.wrong[index] >= HOLDS)
        for index in fooling:
            if self.space.allows(swaps := self.space.after(sweep.swaps, sweep.edits[index])):
                return swaps if self.weigh(swaps, float(sweep.scores[index]), sure=True) else None
        return None

    def weigh(self, swaps: Swaps, score: float = math.inf, sure: bool = False) -> bool:
        """Keep this text if it is the best so far, and return whether it is a break.

        `sure` says that a sweep has just seen it fool the system, which for a deterministic one is proof.
        """
        text = self.space.text(swaps)
        wrong = 1.0 if sure and not self.target.randomized else self._wrong_on_new_draws(text)
        if self._threshold is not None and wrong >= 0.5 and math.isinf(score):
            score = self._score(text, None)
        broke = wrong >= HOLDS and (self._threshold is None or score <= self._threshold)
        # Among breaks the smallest is best. Otherwise it is the surest to fool the model, and then the least suspect.
        merit = (math.inf, -len(swaps), 0.0) if broke else (wrong, -score, -len(swaps))
        if merit > self._merit:
            self.best, self._merit = swaps, merit
        if broke:
            self.target.claim()
        return broke

    def _wrong_on_new_draws(self, text: Text) -> float:
        if self.target.randomized:
            # What was seen on the old draws cannot be compared with what will be seen on the new.
            self._seen.clear()
        draws: list[bool] = []
        while len(draws) < (CONFIRMING_DRAWS if self.target.randomized else 1):
            self.target.redraw()
            draws += self.target.is_right_under(text, [None], self.label)[:, 0].tolist()
        return 1 - fmean(draws)

    def _margins(self, logits: np.ndarray) -> np.ndarray:
        if (logits >= 0).all() and np.allclose(logits.sum(axis=-1), 1):
            # Probabilities in place of logits would saturate, and hide how far the text is from a flip.
            logits = np.log(logits + 1e-300)
        margins = (logits[..., self.label, None] - logits).mean(axis=0)
        margins[:, self.label] = math.inf
        return margins

    def _score(self, text: Text, edit: Edit | None) -> float:
        written = text.edited(*edit) if edit else str(text)
        first, drew = watch(lambda _: self.target.detect(written), self.target.rng)
        return fmean([first, *(self.target.detect(written) for _ in range(SCORING_DRAWS - 1 if drew else 0))])

    def _affordable(self, edits: Sequence[Edit | None]) -> Sequence[Edit | None]:
        """The first edit, which is what the others are compared to, and as many others as the queries allow."""
        target = self.target
        if target.max_queries is None:
            return edits
        room = int(min(target.affordable, max(2, target.max_queries / target.draws / FEWEST_SWEEPS)))
        room //= 2 if self._compares else 1
        if len(edits) <= room:
            return edits
        self.thinned = True
        return [edits[0], *self.rng.sample(edits[1:], max(0, room - 1))]
