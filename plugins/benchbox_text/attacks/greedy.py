"""The search that TextFooler, BERT-Attack, TextBugger and DeepWordBug share."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field
from torch import Generator

from benchbox import Defense, Example, Pretrained, Source
from benchbox_text import pairs
from benchbox_text.attacks.base import WordAttack
from benchbox_text.attacks.search import WordSearch
from benchbox_text.lexicon.function_words import FUNCTION_WORDS
from benchbox_text.lexicon.similarity import ENCODER, similarities
from benchbox_text.lexicon.words import UNKNOWN
from benchbox_text.target import Edit

Similarity = Annotated[float, Field(ge=0, le=1)] | None
COMPARED_AT_ONCE = 4


class GreedyAttack(WordAttack):
    """Visits each word once, the most important first, and gives it the most harmful of its candidates if that helps.

    A word's importance is the harm done by hiding it. Function words are left alone.
    """

    hidden: ClassVar[str] = UNKNOWN
    """What stands in a word's place while its importance is measured."""

    min_similarity: Similarity = None
    """The least cosine between the original's sentence embedding and the changed text's."""

    _encoder: Pretrained = ENCODER

    def resolve(self, source: Source) -> Self:
        resolved = super().resolve(source).model_copy()
        resolved._encoder = ENCODER.resolve(source) if self.min_similarity else ENCODER
        return resolved

    def options(self, search: WordSearch, site: int, rng: Generator) -> Sequence[str]:
        """The candidates to try at a site, given the swaps so far."""
        return search.candidates(site)

    def swaps(self, search: WordSearch, rng: Generator) -> Iterator[Edit]:
        for site in self._by_importance(search):
            if not (words := [word for word in self.options(search, site, rng) if search.fits(site, word)]):
                continue
            # The unedited text goes into the same call, and so meets the same draws and the same rounding.
            now, *edited = search.confidence([None, *((site, word) for word in words)])
            helpful = [words[index] for index in np.argsort(edited, kind="stable") if edited[index] < now]
            if (word := next(self._similar(search, site, helpful), None)) is not None:
                yield site, word

    def effort(self, example: Example, defense: Defense | None) -> float:
        return 3 * len(example.input.split()) * self.draws

    def _by_importance(self, search: WordSearch) -> list[int]:
        sites = [
            site for site, word in search.sites() if word.lower() not in FUNCTION_WORDS and search.candidates(site)
        ]
        # Under a limit on queries, at least half of them are kept for the swaps.
        scored = sites[: int(min(len(sites), search.affordable / 2))]
        if not scored:
            return sites
        order = search.confidence([(site, self.hidden) for site in scored]).argsort(kind="stable")
        return [scored[index] for index in order] + sites[len(scored) :]

    def _similar(self, search: WordSearch, site: int, words: list[str]) -> Iterator[str]:
        """Those that keep the text alike. Only the first is needed, so the encoder is asked a few at a time."""
        if not self.min_similarity:
            yield from words
            return
        for start in range(0, len(words), COMPARED_AT_ONCE):
            some = words[start : start + COMPARED_AT_ONCE]
            texts = [pairs.open_side(search.text.edited(site, word)) for word in some]
            found = zip(some, similarities(self._encoder, pairs.open_side(search.original), texts), strict=True)
            yield from (word for word, similarity in found if similarity >= self.min_similarity)
