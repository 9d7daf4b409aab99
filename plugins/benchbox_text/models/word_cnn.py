from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from benchbox_text.models.base import Ids
from benchbox_text.models.word_model import DROPOUT, WordClassifier, WordModel

WINDOWS = (3, 4, 5)
CHANNELS = 50


class WordCnn(WordModel):
    """Kim's convolutional classifier: two embeddings (100 and 50 wide), 50 filters each of 3, 4 and 5 words,
    the maximum over time, and a linear layer.
    """

    identity_name = "WordCnn"
    # Its queries run in kernels for the CPU, so a GPU would only limit the number of workers.
    gains_from_gpu: ClassVar[bool] = False
    extra_widths: ClassVar[tuple[int, ...]] = (50,)
    token_seconds: ClassVar[tuple[float, float]] = (3e-7, 6e-6)

    def build(self, vocabulary: Sequence[str], classes: Sequence[str], widths: Sequence[int]) -> WordClassifier:
        return CnnClassifier(vocabulary, classes, self.max_length, widths)


class CnnClassifier(WordClassifier):
    shortest = max(WINDOWS)

    def __init__(self, vocabulary: Sequence[str], classes: Sequence[str], length: int, widths: Sequence[int]) -> None:
        super().__init__(vocabulary, classes, length, widths)
        self.filters = nn.ModuleList(nn.Conv1d(sum(widths), CHANNELS, window) for window in WINDOWS)
        self.head = nn.Linear(CHANNELS * len(WINDOWS), len(classes))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        vectors, pooled = self.embed(ids).transpose(1, 2).contiguous(), []
        for window, layer in zip(WINDOWS, self.filters, strict=True):
            responses = layer(vectors)
            outside = torch.arange(responses.shape[2], device=ids.device) > lengths[:, None, None] - window
            pooled.append(responses.masked_fill(outside, -torch.inf).max(dim=2).values.relu())
        return self.head(nn.functional.dropout(torch.cat(pooled, dim=1), DROPOUT, self.training))

    @cached_property
    @torch.no_grad()
    def _compiled(self) -> tuple[np.ndarray, ...]:
        """Every word's share of every filter tap, so that a query needs additions only."""
        layers = [layer for layer in self.filters if isinstance(layer, nn.Conv1d)]
        taps = torch.cat([layer.weight.permute(2, 0, 1) for layer in layers])
        vectors = self.embed(torch.arange(len(self.index) + 2, device=taps.device))
        shares = (vectors @ taps.flatten(0, 1).T).unflatten(1, taps.shape[:2])
        biases = torch.stack([layer.bias for layer in layers if layer.bias is not None])
        arrays = (shares, biases, self.head.weight, self.head.bias)
        return np.array(WINDOWS), *(each.detach().cpu().numpy() for each in arrays)

    def logits(self, rows: Sequence[Ids]) -> np.ndarray:
        from benchbox_text.models.fast.cnn_kernels import score_texts

        ends = np.fromiter(accumulate(map(len, rows), initial=0), np.int64)
        return score_texts(np.fromiter(chain.from_iterable(rows), np.int64, ends[-1]), ends, *self._compiled)

    def score_edits(self, ids: Ids, edits: np.ndarray) -> np.ndarray:
        from benchbox_text.models.fast.cnn_kernels import score_edits

        return score_edits(np.array(ids, np.int64), edits, *self._compiled)
