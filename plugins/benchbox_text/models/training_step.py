"""One batch of training, as a defense that changes the loss sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import torch
from torch import Generator, Tensor

from benchbox_text.capabilities import HasEmbeddings
from benchbox_text.models.base import Classifier, token_mask


@dataclass(frozen=True)
class TrainingStep:
    """One batch, and the network that is being trained on it."""

    network: Classifier
    """In training mode, so that each pass draws new dropout."""
    texts: Sequence[str]
    """The batch's texts, before the defense's `transform`."""
    ids: Tensor
    """The tokens that the network is given, of the shape (texts, tokens), padded with 0 on the right."""
    lengths: Tensor
    """How many tokens each text has."""
    labels: Tensor
    """Each text's class."""

    @property
    def mask(self) -> Tensor:
        """Of the shape of `ids`: true for a text's tokens, and false for padding."""
        return token_mask(self.ids, self.lengths)

    @property
    def embeddings(self) -> Tensor:
        """The tokens' input vectors, of the shape (texts, tokens, width). A `shift` has this shape too."""
        return self._embedded.token_embeddings(self.ids)

    def word_embeddings(self, words: Sequence[str]) -> Tensor:
        """The input vector of each word, which a loss can train. For a word of several tokens, it is their mean."""
        return self._embedded.word_embeddings(words)

    def logits(self, shift: Tensor | None = None) -> Tensor:
        """A forward pass over the batch, with `shift` added to the `embeddings`."""
        if shift is None:
            return self.network(self.ids, self.lengths)
        return self._embedded.forward_shifted(self.ids, self.lengths, shift)

    def loss(self, shift: Tensor | None = None) -> Tensor:
        """The usual loss: the mean cross-entropy of `logits(shift)`."""
        return torch.nn.functional.cross_entropy(self.logits(shift), self.labels)

    @property
    def _embedded(self) -> HasEmbeddings:
        if not isinstance(self.network, HasEmbeddings):
            raise TypeError(f"{type(self.network).__name__} does not give access to its embeddings")
        return self.network


@runtime_checkable
class SetsTrainingLoss(Protocol):
    def training_loss(self, step: TrainingStep, rng: Generator) -> Tensor: ...
