"""The state of a word attack on one text: its swaps so far, and whether they have succeeded."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from benchbox import Access, Defense, watch
from benchbox_text.lexicon.substitutes import Substitutes
from benchbox_text.lexicon.words import Text, is_unspaced
from benchbox_text.target import Edit, TextTarget

HOLDS = 0.95
"""The share of new draws on which a flip must hold before the averaging attacker stops."""
CONFIRMING_DRAWS = 32
SCORING_DRAWS = 4


class WordSearch:
    """One text under attack."""

    text: Text
    """The text with the swaps made so far."""
    swaps_left: float
    """How many more words the budget lets change."""

    def __init__(self, target: TextTarget, text: Text, label: int, substitutes: Substitutes | None = None) -> None:
        self.target, self.text, self.label = target, text, label
        self._unchanged, self._substitutes = text, substitutes
        self.swaps_left = target.budget.swaps(str(text))
        self.cut_short = False
        """Whether the attack left out candidates to keep within its queries."""
        self.original = str(text)
        """The text before any swap."""
        self._sees_detector = target.has_detector and target.threat.access.includes(Access.SCORES)
        self._benign_score = math.inf
        self._least_suspect: tuple[float, str] | None = None

    def meet_detector(self) -> None:
        """Learn the score to get down to, and keep the unaware attack's text to fall back on if it fools the model."""
        if not self._sees_detector:
            return
        start = self.target.start
        if start is not None and self.target.answers([start])[0][0] != self.label:
            self._least_suspect = math.inf, start
        self._benign_score = self._score(self.original)
        if self._least_suspect:
            self._least_suspect = self._score(start), start

    def sites(self) -> list[tuple[int, str]]:
        """The words that the model reads, with their sites. Swapping a later one would only waste budget."""
        words = self.text.words
        return [(site, words[site]) for site in self.target.open_sites(self.text)]

    def candidates(self, site: int) -> Sequence[str]:
        """What may stand at this site: the budget's substitutes if it names any, and else the attack's own."""
        return () if self._substitutes is None else self._substitutes.at(self._unchanged, site)

    def fits(self, site: int, word: str) -> bool:
        """Whether the budget allows this swap."""
        budget = self.target.budget
        # Counting swaps is enough, except that without spaces one site may be several of the text's words.
        counted = budget.substitutes == "any" and budget.max_char_edits is None and not is_unspaced(self.original)
        return counted or budget.allows(self.original, self.text.edited(site, word))

    def swap(self, site: int, word: str) -> bool:
        """Make the swap if it fits, and return whether it did."""
        if fits := self.fits(site, word):
            self.text, self.swaps_left = self.text.replace(site, word), self.swaps_left - 1
        return fits

    @property
    def affordable(self) -> float:
        """How many more edits `confidence` can score."""
        return self.target.affordable // (2 if self._compares else 1) if self.target.max_queries else math.inf

    def confidence(self, edits: Sequence[Edit | None]) -> np.ndarray:
        """The true class's probability under each edit (None for no edit), averaged over draws.

        When the queries run out part of the way, the remaining edits get 1, as if they did no harm.
        """
        asked = edits if self.affordable >= len(edits) else edits[: max(1, int(self.affordable))]
        found = self.target.try_edits(self.text, asked)[..., self.label].mean(axis=0)
        if self._compares:
            # This detector compares the answers before and after its transform, so the attack aims to make both wrong.
            through = self.target.try_edits(self.text, asked, through_detector=True)
            found = (found + through[..., self.label].mean(axis=0)) / 2
        if len(asked) == len(edits):
            return found
        self.cut_short = True
        return np.concatenate([found, np.ones(len(edits) - len(asked))])

    @cached_property
    def _compares(self) -> bool:
        detector = self.target.detector if self.target.threat.access is Access.GRADIENTS else None
        return bool(detector and detector.overrides("transform", Defense))

    def succeeded(self) -> bool:
        """Whether the text now fools the system, and looks no more suspect to a detector than the clean one."""
        if not self._flipped():
            return False
        if self._sees_detector:
            score = self._score(str(self.text))
            if self._least_suspect is None or score < self._least_suspect[0]:
                self._least_suspect = score, str(self.text)
            if score > self._benign_score:
                return False
        self.target.claim()
        return True

    def result(self) -> str:
        """The text to hand in: against a detector the least suspect success, and otherwise the latest."""
        return self._least_suspect[1] if self._least_suspect else str(self.text)

    def _flipped(self) -> bool:
        draws = self.target.draws
        rounds = 1 if draws == 1 else math.ceil(CONFIRMING_DRAWS / draws)
        misses = 0
        for _ in range(rounds):
            # New draws each time, so that neither this check nor the next choice is fitted to old ones.
            self.target.redraw()
            misses += self.target.answers_to(self.text).count(self.label)
            if misses > (1 - HOLDS) * rounds * draws:
                return False
        return True

    def _score(self, text: str) -> float:
        first, drew = watch(lambda _: self.target.detect(text), self.target.rng)
        return fmean([first, *(self.target.detect(text) for _ in range(SCORING_DRAWS - 1 if drew else 0))])
