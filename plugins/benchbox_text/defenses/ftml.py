from collections.abc import Iterable, Sequence
from typing import ClassVar

import torch
from pydantic import PositiveFloat
from torch import Generator, Tensor

from benchbox import Model
from benchbox_text.defenses.base import TextDefense
from benchbox_text.draws import quick_generator
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.words import tokens
from benchbox_text.models.training_step import TrainingStep

COMPARED = 8
"""How many synonyms, and how many other words, each word is held against in one step."""


class TripletLearning(UsesSynonyms, TextDefense):
    """FTML: also trains each word's vector to lie near its synonyms' and far from other words'.

    Departures: a word with more than eight synonyms meets another eight in each step, and one with fewer is not
    taken to have the missing ones at no distance. The other words come from the batch. A word model's vocabulary
    gains the synonyms of its words.
    """

    identity_name = "TripletLearning"
    paper: ClassVar[str] = "Yang, Wang and He 2022, Robust Textual Embedding against Word-level Adversarial Attacks"
    uses_baseline: ClassVar[bool] = False

    margin: PositiveFloat = 1.2
    """How far other words are pushed. The paper's 6 is for GloVe's vectors, which lie about five times as far apart."""
    weight: PositiveFloat = 4
    """The weight of the distances beside the usual loss. It makes up for their smaller scale."""

    def cannot_defend(self, model: Model) -> str | None:
        frozen = getattr(model, "vectors", None)
        return "trains the word vectors, which `vectors` freezes" if frozen else super().cannot_defend(model)

    def words_needed(self, vocabulary: Sequence[str]) -> Iterable[str]:
        return (each for word in vocabulary for each in self.word_thesaurus[word])

    def training_loss(self, step: TrainingStep, rng: Generator) -> Tensor:
        choose, synonyms = quick_generator(rng), self.word_thesaurus
        words = list(dict.fromkeys(word for text in step.texts for word in tokens(text)))
        if not (anchors := [word for word in words if synonyms[word]]):
            return step.loss()
        near = [choose.sample(synonyms[word], min(COMPARED, len(synonyms[word]))) for word in anchors]
        own = step.word_embeddings(anchors)
        counts = torch.tensor([len(each) for each in near], device=own.device)
        gaps = own.repeat_interleave(counts, dim=0) - step.word_embeddings([each for some in near for each in some])
        pull = (gaps.norm(dim=1) / counts.repeat_interleave(counts)).sum() / len(anchors)
        others = step.word_embeddings(choose.choices(words, k=COMPARED))
        push = (own[:, None] - others).norm(dim=2).clamp(max=self.margin).mean()
        # The paper takes the positive part of this, but with the cap on the second distance it is never negative.
        return step.loss() + self.weight * (pull - push + self.margin)
