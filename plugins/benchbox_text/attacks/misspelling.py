"""The attacks that make typos."""

import random
from abc import abstractmethod
from collections.abc import Sequence
from string import ascii_letters
from typing import ClassVar

from pydantic import PositiveInt
from torch import Generator

from benchbox_text.attacks.greedy import GreedyAttack, Similarity
from benchbox_text.attacks.search import WordSearch
from benchbox_text.budget import TextBudget
from benchbox_text.draws import quick_generator
from benchbox_text.lexicon import typos
from benchbox_text.lexicon.substitutes import Substitutes


class TypoAttack(GreedyAttack):
    @abstractmethod
    def misspell(self, word: str, rng: random.Random) -> list[str]:
        """What to try in a word's place."""

    def options(self, search: WordSearch, site: int, rng: Generator) -> Sequence[str]:
        word = search.text.word(site)
        found = self.misspell(word, quick_generator(rng))
        return [each for each in dict.fromkeys(found) if each and each != word]

    def candidates(self, word: str) -> Sequence[str]:
        """One draw of `misspell`, which shows whether there is anything to try."""
        return [each for each in self.misspell(word, random.Random(word)) if each and each != word]

    def substitutes(self, budget: TextBudget) -> Substitutes:
        # With the budget's words in place of its typos, it would be another attack under this one's name.
        return self


class DeepWordBug(TypoAttack):
    """DeepWordBug: orders the words by hiding them, and tries a random swap, replacement, deletion and insertion.

    This is TextAttack's form of it, with function words left alone. The paper scores words in four ways, and makes
    one kind of typo without asking the model which is best.
    """

    identity_name = "DeepWordBug"
    paper: ClassVar[str] = "Gao, Lanchantin, Soffa and Qi 2018, Black-box Generation of Adversarial Text Sequences"

    max_char_edits: PositiveInt = 30
    """A limit of the attack's own on the characters that it changes. The budget holds too."""

    def misspell(self, word: str, rng: random.Random) -> list[str]:
        size = len(word)
        return [
            typos.swapped(word, rng.randrange(max(1, size - 1))),
            typos.replaced(word, rng.randrange(size), rng.choice(ascii_letters)),
            typos.deleted(word, rng.randrange(size)),
            typos.inserted(word, rng.randrange(size), rng.choice(ascii_letters)),
        ]

    def options(self, search: WordSearch, site: int, rng: Generator) -> Sequence[str]:
        found = super().options(search, site, rng)
        edited = ((each, search.text.edited(site, each)) for each in found)
        return [each for each, text in edited if typos.char_edits(search.original, text) <= self.max_char_edits]


class TextBugger(TypoAttack):
    """TextBugger: orders the words by deleting them, and tries a space, a deletion and a swap inside each,
    look-alike characters, and five synonyms.

    Departures: the synonyms are WordNet's by default, not GloVe's neighbours. Similarity is MiniLM's, not the
    Universal Sentence Encoder's. As in TextAttack, sentences are not ranked before their words.
    """

    identity_name = "TextBugger"
    paper: ClassVar[str] = "Li, Ji, Du, Li and Wang 2019, TextBugger"
    hidden: ClassVar[str] = ""

    max_synonyms: PositiveInt | None = 5
    """Use only the first so many synonyms of each word."""
    min_similarity: Similarity = 0.8
    """The least cosine between the original's sentence embedding and the changed text's."""

    def misspell(self, word: str, rng: random.Random) -> list[str]:
        size = len(word)
        found = [typos.inserted(word, rng.randrange(1, size), " ")] if size > 1 else []
        found += [typos.deleted(word, rng.randrange(1, size - 1))] if size > 2 else []
        found += [typos.swapped(word, rng.randrange(1, size - 2))] if size > 3 else []
        alike = ((at, typos.LOOK_ALIKES.get(letter)) for at, letter in enumerate(word[: typos.LONGEST]))
        return [*found, *(typos.replaced(word, at, twin) for at, twin in alike if twin), *self.thesaurus.like(word)]
