import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from benchbox_text.models.base import Ids
from benchbox_text.models.fast.sizes import UNITS
from benchbox_text.models.word_model import DROPOUT, WordClassifier, WordModel

BETWEEN_LAYERS = 0.3
STEPS_PER_BATCH = 16_384
"""Edits times words. More would no longer fit the processor's cache."""

Weights = Sequence[Tensor]


class Lstm(WordModel):
    """A 100-wide embedding, two LSTM layers of 100 units, and a linear layer.

    Departure: it takes the maximum over time, where the paper's code reads the first and the last step, which
    is usually padding.
    """

    identity_name = "Lstm"
    token_seconds: ClassVar[tuple[float, float]] = (1.5e-6, 1.2e-5)

    def build(self, vocabulary: Sequence[str], classes: Sequence[str], widths: Sequence[int]) -> WordClassifier:
        return LstmClassifier(vocabulary, classes, self.max_length, widths)


class BiLstm(WordModel):
    """As `lstm`, with 100 units in each direction."""

    identity_name = "BiLstm"
    token_seconds: ClassVar[tuple[float, float]] = (5e-6, 2.5e-5)

    def build(self, vocabulary: Sequence[str], classes: Sequence[str], widths: Sequence[int]) -> WordClassifier:
        return BiLstmClassifier(vocabulary, classes, self.max_length, widths)


def _pool(outputs: Tensor, lengths: Tensor, training: bool) -> Tensor:
    padding = torch.arange(len(outputs), device=outputs.device)[:, None] >= lengths
    if padding.any():
        outputs = outputs.masked_fill(padding[..., None], -torch.inf)
    return nn.functional.dropout(outputs.amax(dim=0), DROPOUT, training)


def _widened(vectors: Tensor) -> Tensor:
    """With zeros up to a multiple of four columns, as the kernels read them."""
    return nn.functional.pad(vectors, (0, -vectors.shape[1] % 4))


class _Recurrent(WordClassifier):
    head: nn.Linear

    @abstractmethod
    def directions(self) -> list[list[Weights]]:
        """For each layer and direction, torch's four weights."""

    @cached_property
    def _arrays(self) -> list[list[Any]]:
        from benchbox_text.models.fast.lstm_kernels import Direction

        def convert(inputs: Tensor, recurrent: Tensor, *biases: Tensor) -> Direction:
            parts = _widened(inputs).T, recurrent.T, torch.add(*biases)
            return Direction(*(each.detach().contiguous().numpy() for each in parts))

        return [[convert(*weights) for weights in layer] for layer in self.directions()]

    @torch.no_grad()
    def score_edits(self, ids: Ids, edits: np.ndarray) -> np.ndarray:
        if not self.head.weight.is_cpu:
            return super().score_edits(ids, edits)
        from benchbox_text.models.fast.lstm_kernels import pooled

        clean, new = np.split(_widened(self.embed(torch.tensor([*ids, *edits[:, 1].tolist()]))).numpy(), [len(ids)])
        order, features = edits[:, 0].argsort(kind="stable"), np.empty((len(edits), self.head.in_features), np.float32)
        for rows in np.array_split(order, min(len(order), math.ceil(len(order) * len(ids) / STEPS_PER_BATCH))):
            features[rows] = pooled(clean, edits[rows, 0], new[rows], self._arrays)
        return self.head(torch.from_numpy(features)).numpy()


class LstmClassifier(_Recurrent):
    def __init__(self, vocabulary: Sequence[str], classes: Sequence[str], length: int, widths: Sequence[int]) -> None:
        super().__init__(vocabulary, classes, length, widths)
        self.body = nn.LSTM(sum(widths), UNITS, num_layers=2, dropout=BETWEEN_LAYERS)
        self.head = nn.Linear(UNITS, len(classes))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        return self.head(_pool(self.body(self.embed(ids).transpose(0, 1))[0], lengths, self.training))

    def directions(self) -> list[list[Weights]]:
        return [[weights] for weights in self.body.all_weights]


class BiLstmClassifier(_Recurrent):
    def __init__(self, vocabulary: Sequence[str], classes: Sequence[str], length: int, widths: Sequence[int]) -> None:
        super().__init__(vocabulary, classes, length, widths)
        sizes = (sum(widths), 2 * UNITS)
        self.forwards = nn.ModuleList(nn.LSTM(size, UNITS) for size in sizes)
        self.backwards = nn.ModuleList(nn.LSTM(size, UNITS) for size in sizes)
        self.head = nn.Linear(2 * UNITS, len(classes))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        # Each text is reversed within its own length, so that the backward direction never reads padding. Packed
        # sequences would do that too, but miss the fast CPU kernels.
        steps, texts = (
            torch.arange(ids.shape[1], device=ids.device)[:, None],
            torch.arange(len(ids), device=ids.device),
        )
        order = (torch.where(steps < lengths, lengths - 1 - steps, steps) * len(ids) + texts).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, order).view_as(values)

        values = self.embed(ids).transpose(0, 1).contiguous()
        for depth, (onward, back) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            values = nn.functional.dropout(values, BETWEEN_LAYERS, self.training and depth > 0)
            values = torch.cat([onward(values)[0], reverse(back(reverse(values))[0])], dim=-1)
        return self.head(_pool(values, lengths, self.training))

    def directions(self) -> list[list[Weights]]:
        return [[list(each.parameters()) for each in pair] for pair in zip(self.forwards, self.backwards, strict=True)]
