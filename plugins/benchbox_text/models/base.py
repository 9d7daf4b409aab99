"""What attacks, defenses and the trainer can ask of a text classifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from benchbox import Example, InputError, Model, Task
from benchbox_text.models.class_order import misordered
from benchbox_text.task import TEXT

Ids = Sequence[int]

BATCH_TOKENS = {"cpu": 2048, "cuda": 32_768}


def token_mask(ids: Tensor, lengths: Tensor) -> Tensor:
    """For ids that are padded on the right: true for a text's tokens, and false for padding."""
    return torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]


class TextModel(Model):
    """A text classifier. `load` returns anything whose `predict(texts)` gives an array of logits, one row for
    each text and one column for each of the data's classes. `Classifier` adds batching and training.
    """

    task: ClassVar[Task] = TEXT
    offers: ClassVar[frozenset[str]] = frozenset({"scores"})

    def check_network(self, network: Any, examples: Iterable[Example], classes: Sequence[str]) -> None:
        if evidence := misordered(network, examples, classes):
            raise InputError(
                f"Its columns seem to be in another order than the data's classes ({evidence}). "
                f"predict must give them in the order {', '.join(classes):.200}."
            )


class Classifier(torch.nn.Module, ABC):
    """A network over token ids."""

    other_classes: Sequence[str] = ()
    """The names of further columns, after the data's classes, for answers that the data has no class for."""

    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__()
        self.classes = list(classes)

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> Sequence[Ids]:
        """Each text's token ids, cut to the model's length."""

    @abstractmethod
    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Logits for ids that are padded with 0 on the right. The padding must not change them."""

    def run_batch(self, rows: Sequence[Ids]) -> Tensor:
        """One forward pass over these encoded texts."""
        return self(*self.padded(rows))

    def padded(self, rows: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        """The arguments of `forward` for these encoded texts."""
        lengths = [len(row) for row in rows]
        ids = np.zeros((len(rows), max(lengths)), np.int64)
        for padded, row in zip(ids, rows, strict=True):
            padded[: len(row)] = row
        device = next(self.parameters()).device
        return torch.from_numpy(ids).to(device), torch.tensor(lengths, device=device)

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        """Logits, with a row for each text."""
        return self.logits(self.encode(texts))

    def logits(self, rows: Sequence[Ids]) -> np.ndarray:
        """Logits for encoded texts. Rows that encode alike are scored once, and rows of like length together."""
        places: dict[Ids, int] = {}
        order = [places.setdefault(tuple(row), len(places)) for row in rows]
        distinct = list(places)
        found = self.in_batches(distinct, lambda batch: self.run_batch([distinct[index] for index in batch]))
        return found[order].reshape(len(rows), len(self.classes) + len(self.other_classes))

    def read_inside(
        self, texts: Sequence[str], part: torch.nn.Module, pick: Callable[[Any, Any], Tensor]
    ) -> np.ndarray:
        """For each text, what `pick` takes from the inputs and the output of one part of the network."""
        rows = self.encode(texts)
        picked: list[Tensor] = []

        def run(batch: list[int]) -> Tensor:
            self.run_batch([rows[index] for index in batch])
            return picked.pop()

        with part.register_forward_hook(lambda part, inputs, output: picked.append(pick(inputs, output))):
            return self.in_batches(rows, run)

    @torch.no_grad()
    def in_batches(self, rows: Sequence[Ids], run: Callable[[list[int]], Tensor]) -> np.ndarray:
        """What `run` gives for each row, when it is handed the indices of as many rows of like length as fit."""
        waiting = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        found: dict[int, np.ndarray] = {}
        tokens = BATCH_TOKENS[next(self.parameters()).device.type]
        while len(found) < len(rows):
            longest = len(rows[waiting[len(found)]])
            batch = waiting[len(found) : len(found) + max(1, tokens // longest)]
            try:
                found.update(zip(batch, run(batch).float().cpu().numpy(), strict=True))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                tokens = len(batch) // 2 * longest
        return np.array([found[index] for index in range(len(rows))], np.float32)
