"""Base classes for text attacks, and the loop that word attacks share."""

import random
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import ClassVar, Self

from torch import Generator

from benchbox import Attack, Defense, Example, OutOfQueries, Target, Task, digest
from benchbox_text.attacks.search import WordSearch
from benchbox_text.attacks.space import Space, Swaps
from benchbox_text.budget import TextBudget
from benchbox_text.draws import quick_generator
from benchbox_text.lexicon import wordnet
from benchbox_text.lexicon.substitutes import Substitutes
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.words import Text, tokens
from benchbox_text.target import Edit, TextTarget
from benchbox_text.task import TEXT

TOO_SHORT = "had nothing to swap, as the budget allows no change to so short a text"
NO_SYNONYMS = "had nothing to swap, as its synonyms cover none of the words"


class TextAttack(Attack):
    """An attack on a classifier. `run` gets `example.input` as a string and a `TextTarget`."""

    task: ClassVar[Task] = TEXT
    needs: ClassVar[frozenset[str]] = frozenset({"scores"})

    adaptive: bool = True


class SynonymAttack(UsesSynonyms, TextAttack):
    """An attack whose candidates come from a thesaurus, or from the budget if that names `substitutes`."""

    def under(self, budget: TextBudget) -> Self:
        return self if budget.substitutes == "any" else self.model_copy(update={"synonyms": budget.table.synonyms})

    def substitutes(self, budget: TextBudget) -> Substitutes:
        """Where the candidates come from."""
        return self if (allowed := budget.allowed) is None else allowed

    def space(self, target: TextTarget, text: str) -> Space:
        """All the texts that these candidates make of one original."""
        budget, substitutes = target.budget, self.substitutes(target.budget)
        split = substitutes.split(text)
        # Without a budget, every word may change.
        most = int(min(budget.swaps(text), len(split.tokens)))
        found = {site: substitutes.at(split, site) for site in target.open_sites(split) if most}
        return Space.of(split, found, most, budget.chars)

    def split(self, text: str) -> Text:
        """The text as the sites that may be swapped, and what lies between them."""
        return self.thesaurus.split(text)

    def candidates(self, word: str) -> Sequence[str]:
        """The words that may replace this one, the nearest first and in its letter case."""
        return self.thesaurus.like(word)

    def at(self, text: Text, site: int) -> Sequence[str]:
        """As `candidates`, for an attack whose candidates depend on the words around."""
        return self.candidates(text.word(site))

    def mismatch(self, examples: Sequence[Example]) -> str | None:
        foreign = self.thesaurus.is_english and not wordnet.are_english(example.input for example in examples)
        if foreign and self._keeps_to_thesaurus([word for example in examples[:10] for word in tokens(example.input)]):
            return "had nothing to swap: its synonyms are English and these texts are not. Give it `synonyms` for them"
        return None

    def _keeps_to_thesaurus(self, words: Sequence[str]) -> bool:
        """A subclass that finds candidates of its own may well know the language."""
        return not any(
            self.candidates(word) for word in words[:100] if not wordnet.is_english([word]) and not self.thesaurus[word]
        )


class SpaceAttack(SynonymAttack):
    """An attack that moves freely among the texts of its `space`, and so can take a swap back."""

    needs: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def search(self, target: TextTarget, space: Space, label: int, rng: random.Random) -> Swaps:
        """The swaps to hand in."""

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        assert isinstance(target, TextTarget)
        space = self.space(target, example.input)
        if not (space.most and space.candidates):
            target.untried = NO_SYNONYMS if space.most else TOO_SHORT
            return str(example.input)
        return str(space.text(self.search(target, space, example.label, quick_generator(rng))))


class WordAttack(SynonymAttack):
    """Swaps words for synonyms, one at a time, until the answer flips or the budget ends.

    With `draws: 1` it stops at the first wrong answer, as in the RSE paper. With more, it goes on until the flip
    holds on new draws. Against a detector it goes on until the score is down to the clean text's.
    """

    spend_budget: bool = False
    """Go on after the flip until the budget ends, as a transfer attack should."""

    @abstractmethod
    def swaps(self, search: WordSearch, rng: Generator) -> Iterator[Edit]:
        """Yield the edits to make, each site at most once. `search.text` holds those made so far."""

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        assert isinstance(target, TextTarget)
        substitutes = self.substitutes(target.budget)
        search = WordSearch(target, substitutes.split(example.input), example.label, substitutes)
        if not search.swaps_left:
            target.untried = TOO_SHORT
            return search.result()
        with suppress(OutOfQueries):
            search.meet_detector()
            if not search.succeeded() or self.spend_budget:
                for site, word in self.swaps(search, rng):
                    if search.swap(site, word) and (
                        (search.succeeded() and not self.spend_budget) or not search.swaps_left
                    ):
                        break
        if target.found_at is None:
            target.exhausted |= search.cut_short
            if str(search.text) == example.input and not self._has_options(search):
                target.untried = NO_SYNONYMS
        return search.result()

    def identity(self) -> str:
        # The second version of the method, in which an attack spends a cap on queries that it cannot finish within.
        # Without a cap it is the first, whose published results still stand.
        return digest(super().identity(), 2) if self.max_queries else super().identity()

    def _has_options(self, search: WordSearch) -> bool:
        return any(search.fits(site, each) for site, _ in search.sites() for each in search.candidates(site))

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        # Against a detector the attack starts from its own unaware result and can fall back on it, so that trying to
        # evade never does worse than not trying.
        return self if defense and defense.is_detector else None

    def effort(self, example: Example, defense: Defense | None) -> float:
        return len(example.input.split()) / 4 * self.draws
