"""Base classes for text attacks, and the loop that word attacks share."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from statistics import fmean
from typing import ClassVar

import numpy as np
from torch import Generator

from benchbox import Attack, Defense, Example, OutOfQueries, Target, Task, digest, watch
from benchbox_text.attacks.sites import open_sites
from benchbox_text.lexicon import wordnet
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.words import Text, cased_like, is_unspaced, substitutions, tokens
from benchbox_text.target import Edit, TextTarget
from benchbox_text.task import TEXT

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
        return self.thesaurus.split(text)

    def candidates(self, word: str) -> Sequence[str]:
        found = self.thesaurus[word.lower()]
        return [cased_like(word, each) for each in found] if word[:1].isupper() else found

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        assert isinstance(target, TextTarget)
        search = WordSearch(target, self.split(example.input), example.label)
        if not search.swaps_left:
            target.untried = "had nothing to swap, as the budget allows no change to so short a text"
            return search.result()
        with suppress(OutOfQueries):
            if not search.succeeded() or self.spend_budget:
                for site, word in self.swaps(search, rng):
                    if search.swap(site, word) and (
                        (search.succeeded() and not self.spend_budget) or not search.swaps_left
                    ):
                        break
        if target.found_at is None:
            target.exhausted |= search.cut_short
            if str(search.text) == example.input and not self._has_options(search):
                target.untried = "had nothing to swap, as its synonyms cover none of the words"
        return search.result()

    def mismatch(self, examples: Sequence[Example]) -> str:
        foreign = self.thesaurus.is_english and not wordnet.are_english(example.input for example in examples)
        if foreign and self._keeps_to_thesaurus([word for example in examples[:10] for word in tokens(example.input)]):
            return "had nothing to swap: its synonyms are English and these texts are not. Give it `synonyms` for them"
        return ""

    def identity(self) -> str:
        # The second version of the method, in which an attack spends a cap on queries that it cannot finish within.
        # Without a cap it is the first, whose published results still stand.
        return digest(super().identity(), 2) if self.max_queries else super().identity()

    def _keeps_to_thesaurus(self, words: Sequence[str]) -> bool:
        """A subclass that finds candidates of its own may well know the language."""
        return not any(
            self.candidates(word) for word in words[:100] if not wordnet.is_english([word]) and not self.thesaurus[word]
        )

    def _has_options(self, search: "WordSearch") -> bool:
        return any(search.fits(site, each) for site, word in search.sites() for each in self.candidates(word))

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        # A detector is never better off for the attacker's trying to evade it.
        return self if defense and defense.is_detector else None

    def effort(self, example: Example, defense: Defense | None) -> float:
        return len(example.input.split()) / 4 * self.draws


class WordSearch:
    """One text under attack."""

    def __init__(self, target: TextTarget, text: Text, label: int) -> None:
        self.target, self.text, self.label = target, text, label
        self.swaps_left = target.budget.swaps(str(text))
        self.cut_short = False
        """Whether the attack left out candidates to keep within its queries."""
        self._original, self._allowed = str(text), self.swaps_left
        self._quietest: tuple[float, str] | None = None
        if target.detector:
            self._benign = self._score(str(text))
            if target.start is not None and TEXT.answer(target.model.predict([target.start])[0]) != label:
                self._quietest = self._score(target.start), target.start

    def sites(self) -> list[tuple[int, str]]:
        """The words that the model reads, with their sites. Swapping a later one would only waste budget."""
        words = self.text.words
        return [(site, words[site]) for site in open_sites(self.target.model, self.text)]

    def fits(self, site: int, word: str) -> bool:
        """Whether the budget has room for this swap. Without spaces, one site may be several of the text's words."""
        return (
            not is_unspaced(self._original)
            or substitutions(self._original, self.text.edited(site, word)) <= self._allowed
        )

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
            # A detector that compares two answers is evaded when both are wrong.
            through = self.target.try_edits(self.text, asked, self.target.detector)
            found = (found + through[..., self.label].mean(axis=0)) / 2
        if len(asked) == len(edits):
            return found
        self.cut_short = True
        return np.concatenate([found, np.ones(len(edits) - len(asked))])

    @cached_property
    def _compares(self) -> bool:
        return bool(self.target.detector and self.target.detector.overrides("transform", Defense))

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
