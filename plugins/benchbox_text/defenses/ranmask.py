from collections.abc import Mapping, Sequence
from math import comb
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Generator

from benchbox_text.capabilities import TokenEdits
from benchbox_text.defenses.base import Group
from benchbox_text.defenses.smoothed import Smoothed
from benchbox_text.lexicon.words import UNKNOWN, Text

FEWEST_KEPT = 2


class RandomMasking(Smoothed):
    """RanMASK: masks most of the words at random, in training and in each of the copies that vote.

    Its certificate lets the attacker decide every copy that keeps a changed word. The released code assumes that such
    copies are right only as often as any, which is not sound. The mask is the model's unknown token.
    """

    identity_name = "RandomMasking"
    paper: ClassVar[str] = (
        "Zeng, Xu, Zheng and Huang 2023, Certified Robustness to Text Adversarial Attacks by Randomized [MASK]"
    )

    rate: Annotated[float, Field(gt=0, lt=1)] = 0.7
    """The share of the words to mask. At 0.5 or less, nothing can be certified."""

    def kept(self, size: int) -> int:
        return max(min(FEWEST_KEPT, size), size - round(self.rate * size))

    def substitute(self, words: list[str], rng: Generator) -> list[str]:
        return _masked(words, self._places(len(words), rng))

    def substitute_edits(self, words: list[str], edits: TokenEdits, rng: Generator) -> list[Group]:
        kept = self._places(len(words), rng)
        changes = [(place, word if place in kept else UNKNOWN) for place, word in edits]
        return [(_masked(words, kept), changes, list(range(len(edits))))]

    def variation(self, text: Text, candidates: Mapping[int, Sequence[str]], swaps: int) -> float:
        size = len(text.tokens)
        return 1 - comb(size - swaps, self.kept(size)) / comb(size, self.kept(size))

    def _places(self, size: int, rng: Generator) -> set[int]:
        return set(torch.randperm(size, generator=rng).tolist()[: self.kept(size)])


def _masked(words: list[str], kept: set[int]) -> list[str]:
    return [word if place in kept else UNKNOWN for place, word in enumerate(words)]
