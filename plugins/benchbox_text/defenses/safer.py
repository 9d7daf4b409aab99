from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from math import prod
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Generator

from benchbox_text.capabilities import TokenEdits
from benchbox_text.defenses.base import Group, written
from benchbox_text.defenses.smoothed import Smoothed
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.words import Text


class Safer(UsesSynonyms, Smoothed):
    """SAFER: replaces every word by a random one from its neighbourhood, in training and in the copies that vote.

    Its certificate grows with the overlap between the neighbourhoods of a word and of its substitutes. Departures: a
    neighbourhood is the words that the fewest steps through the synonyms reach, not the nearest vectors. The overlap
    is worked out from the budget's own substitutes, for sets of any size, and the sample's error is bounded exactly.
    """

    identity_name = "Safer"
    paper: ClassVar[str] = "Ye, Gong and Liu 2020, SAFER"

    size: PositiveInt = 8
    """The most words in a neighbourhood, the word itself included. In WordNet the paper's 100 reach unrelated words."""

    @cached_property
    def neighbourhood(self) -> Callable[[str], list[str]]:
        synonyms, size = self.word_thesaurus, self.size

        @cache
        def of(word: str) -> list[str]:
            found = [word]
            for each in found:
                if len(found) >= size:
                    break
                found += dict.fromkeys(other for other in synonyms[each] if other not in found)
            return found[:size]

        return of

    def substitute(self, words: list[str], rng: Generator) -> list[str]:
        return self._drawn(words, _turns(words, rng))

    def substitute_edits(self, words: list[str], edits: TokenEdits, rng: Generator) -> list[Group]:
        turns, places = _turns(words, rng), [place for place, _ in edits]
        drawn = self._drawn([word for _, word in edits], [turns[place] for place in places])
        return [(self._drawn(words, turns), list(zip(places, drawn, strict=True)), list(range(len(edits))))]

    def variation(self, text: Text, candidates: Mapping[int, Sequence[str]], swaps: int) -> float:
        overlaps = (min(self._overlap(text.word(site), each) for each in words) for site, words in candidates.items())
        return 1 - prod(sorted(overlaps)[:swaps])

    def _overlap(self, first: str, second: str) -> float:
        """The probability that the copies of two words share. A model may read letter case, so that counts too."""
        one, other = (
            Counter(written(word, each) for each in self.neighbourhood(word.lower())) for word in (first, second)
        )
        return (one & other).total() / max(one.total(), other.total())

    def _drawn(self, words: list[str], turns: list[float]) -> list[str]:
        neighbourhoods = map(self.neighbourhood, words)
        return [each[int(turn * len(each))] for each, turn in zip(neighbourhoods, turns, strict=True)]


def _turns(words: list[str], rng: Generator) -> list[float]:
    return torch.rand(len(words), generator=rng, dtype=torch.float64).tolist()
