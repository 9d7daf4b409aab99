from collections import defaultdict
from typing import Annotated, ClassVar, Self

import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Generator

from benchbox import State, Training
from benchbox_text.capabilities import TokenEdits
from benchbox_text.defenses.base import Group, WordDefense
from benchbox_text.lexicon.synonyms import Thesaurus, UsesSynonyms

PAPER = "Wang and Wang 2020, Defense of Word-level Adversarial Attacks via Random Substitution Encoding"
Rate = Annotated[float, Field(ge=0, le=1)]


class RandomSubstitution(UsesSynonyms, WordDefense):
    """RSE: swaps random words for random synonyms, afresh in every training step and for every query.

    It follows the paper where the released code differs: the rate is a share of the text's real length, not
    of its padded length, and words are never dropped or drawn from outside the synonyms.
    """

    identity_name = "RandomSubstitution"
    paper: ClassVar[str] = PAPER
    uses_baseline: ClassVar[bool] = False

    min_rate: Rate = 0.1
    """The least share of the words to swap. The paper gives none."""
    max_rate: Rate = 0.25
    """The largest share, as in the released code."""
    votes: PositiveInt = 1
    """Answer with the majority of so many draws. The paper uses one."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_rate > self.max_rate:
            raise ValueError(f"min_rate ({self.min_rate}) is above max_rate ({self.max_rate})")
        return self

    @property
    def voters(self) -> int:
        return self.votes

    def train(self, training: Training) -> State:
        return training.retrain(through=self)

    def substitute(self, words: list[str], rng: Generator) -> list[str]:
        draw = _Draw(self, words, rng)
        return draw.encoded(draw.count)

    def substitute_edits(self, words: list[str], edits: TokenEdits, rng: Generator) -> list[Group]:
        # An edit that gives a chosen site synonyms, or takes them away, pushes one other site out of the chosen
        # or lets one in. So every edit is a single change to one of three texts.
        draw = _Draw(self, words, rng)
        queue, count, turns, synonyms = draw.queue, draw.count, draw.turns, draw.synonyms
        last = turns[queue[count - 1]] if 0 < count <= len(queue) else 1.0 if count else -1.0
        groups: dict[int, tuple[TokenEdits, list[int]]] = defaultdict(lambda: ([], []))
        for index, (place, word) in enumerate(edits):
            shift = 0
            if turns[place] <= last:
                shift = bool(synonyms[words[place]]) - bool(synonyms[word])
                word = draw.pick(place, word)
            changes, indices = groups[count + shift]
            changes.append((place, word))
            indices.append(index)
        return [(draw.encoded(size), *group) for size, group in groups.items()]


class _Draw:
    """All the randomness of one encoding. It depends on the text's length alone, not on its words."""

    def __init__(self, defense: RandomSubstitution, words: list[str], rng: Generator) -> None:
        size, self.words = len(words), words
        self.synonyms: Thesaurus = defense.word_thesaurus
        self.turns = torch.rand(size + 1, generator=rng, dtype=torch.float64).tolist()
        self.count = round(size * (defense.min_rate + self.turns[-1] * (defense.max_rate - defense.min_rate)))
        synonyms = self.synonyms
        self.queue = sorted([i for i, word in enumerate(words) if synonyms[word]], key=self.turns.__getitem__)

    def pick(self, place: int, word: str) -> str:
        # The low bits of a site's turn say nothing about its place in the queue, so they can choose its synonym.
        options = self.synonyms[word]
        return options[int(self.turns[place] * 2**53) % len(options)] if options else word

    def encoded(self, count: int) -> list[str]:
        words = self.words.copy()
        for place in self.queue[:count]:
            words[place] = self.pick(place, words[place])
        return words
