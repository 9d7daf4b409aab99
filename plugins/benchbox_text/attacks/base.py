"""Base classes for text attacks, and the loop that word attacks share."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import ClassVar

import numpy as np
from torch import Generator

from benchbox import Attack, Defense, Example, OutOfQueries, Target, Task, watch
from benchbox_text.synonyms import UsesSynonyms
from benchbox_text.target import Edit, TextTarget
from benchbox_text.task import TEXT
from benchbox_text.words import Text, cased_like

HOLDS = 0.95
"""The share of new draws on which a flip must hold before the averaging attacker stops."""
CONFIRMING_DRAWS = 32
SCORING_DRAWS = 4


class TextAttack(Attack):
    """An attack on a classifier. `run` gets `example.input` as a string and a `TextTarget`."""

    task: ClassVar[Task] = TEXT
    needs: ClassVar[frozenset[str]] = frozenset({"scores"})

    adaptive: bool = True


class WordAttack(UsesSynonyms, TextAttack):
    """Swaps words for synonyms, one at a time, until the answer flips or the budget ends.

    With `draws: 1` it stops at the first wrong answer, as in the RSE paper. With more, it goes on until the flip
    holds on new draws. Against a detector it goes on until the score is down to the clean text's.
    """

    spend_budget: bool = False
    """Go on after the flip until the budget ends, as a transfer attack should."""

    @abstractmethod
    def swaps(self, search: "WordSearch", rng: Generator) -> Iterator[Edit]:
        """Yield the edits to make, each site at most once. `search.text` holds those made so far."""

    def split(self, text: str) -> Text:
        return Text.split(text)

    def candidates(self, word: str) -> Sequence[str]:
        found = self.thesaurus[word.lower()]
        return [cased_like(word, each) for each in found] if word[:1].isupper() else found

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        assert isinstance(target, TextTarget)
        search, left = (
            WordSearch(target, self.split(example.input), example.label),
            target.budget.swaps(example.input),
        )
        with suppress(OutOfQueries):
            if left and (not search.succeeded() or self.spend_budget):
                for site, word in self.swaps(search, rng):
                    search.text, left = search.text.replace(site, word), left - 1
                    if (search.succeeded() and not self.spend_budget) or not left:
                        break
        return search.result()

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        # A detector is never better off for the attacker's trying to evade it.
        return self if defense and defense.is_detector else None

    def effort(self, example: Example, defense: Defense | None) -> float:
        return len(example.input.split()) / 4 * self.draws


class WordSearch:
    """One text under attack."""

    def __init__(self, target: TextTarget, text: Text, label: int) -> None:
        self.target, self.text, self.label = target, text, label
        self._quietest: tuple[float, str] | None = None
        if target.detector:
            self._benign = self._score(str(text))
            if target.start is not None and target.model.predict([target.start])[0].argmax() != label:
                self._quietest = self._score(target.start), target.start

    def sites(self) -> list[tuple[int, str]]:
        """The words that the model reads, with their sites. Swapping a later one would only waste budget."""
        words, limit = self.text.words, getattr(self.target.model, "words_read", None)
        return list(enumerate(words[:limit]))

    def confidence(self, edits: Sequence[Edit | None]) -> np.ndarray:
        """The true class's probability under each edit (None for no edit), averaged over draws."""
        found = self.target.try_edits(self.text, edits)[..., self.label].mean(axis=0)
        detector = self.target.detector
        if detector and detector.overrides("transform", Defense):
            # A detector that compares two answers is evaded when both are wrong.
            return (found + self.target.try_edits(self.text, edits, detector)[..., self.label].mean(axis=0)) / 2
        return found

    def succeeded(self) -> bool:
        if not self._flipped():
            return False
        if self.target.detector:
            score = self._score(str(self.text))
            if self._quietest is None or score < self._quietest[0]:
                self._quietest = score, str(self.text)
            if score > self._benign:
                return False
        self.target.claim()
        return True

    def result(self) -> str:
        return self._quietest[1] if self._quietest else str(self.text)

    def _flipped(self) -> bool:
        draws = self.target.draws
        rounds = 1 if draws == 1 else math.ceil(CONFIRMING_DRAWS / draws)
        misses = 0
        for _ in range(rounds):
            # New draws each time, so that neither this check nor the next choice is fitted to old ones.
            self.target.redraw()
            misses += int((self.target.classify(self.text).argmax(axis=-1) == self.label).sum())
            if misses > (1 - HOLDS) * rounds * draws:
                return False
        return True

    def _score(self, text: str) -> float:
        detector, model, rng = self.target.detector, self.target.model, self.target.rng
        assert detector
        score = partial(detector.score, model, text)
        first, drew = watch(score, rng)
        return fmean([first, *(score(rng) for _ in range(SCORING_DRAWS - 1 if drew else 0))])
