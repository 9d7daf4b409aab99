"""Holds each quicker way that a recogniser offers against the plain one, for `benchbox check`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

TEXT = "go"


@runtime_checkable
class Remembers(Protocol):
    """A recogniser whose transcripts are remembered if it says that it is `deterministic`."""

    deterministic: bool

    def decode(self, wave: Tensor) -> str: ...


@runtime_checkable
class ListensTogether(Protocol):
    """A recogniser that takes several clips in one pass, where its `batch_shape` has more than one row."""

    def listen(self, wave: Tensor, *texts: str) -> Any: ...

    def batch_shape(self, wave: Tensor) -> tuple[int, int]: ...

    def listen_together(self, waves: Sequence[Tensor], texts: Sequence[str]) -> list[Any]: ...


@torch.no_grad()
def compare(network: Any, clips: Sequence[Tensor], noisy: Sequence[Tensor]) -> Iterator[tuple[str, bool]]:
    if isinstance(network, Remembers) and network.deterministic:
        # In noise, where a recogniser that samples is unsure enough to show it.
        yield "remembered transcripts", all(network.decode(each) == network.decode(each) for each in noisy)
    if not isinstance(network, ListensTogether):
        return
    batches = defaultdict(list)
    # Each clip beside a slightly shorter form of itself, so that some batch has padding.
    for wave in (each for clip in clips[:2] for each in (clip, clip[: len(clip) * 19 // 20])):
        batches[network.batch_shape(wave)].append(wave)
    if batched := [waves[:rows] for (rows, _), waves in batches.items() if rows > 1]:
        yield "several clips in one pass", all(_hears_alike(network, waves) for waves in batched)


def _hears_alike(network: ListensTogether, waves: list[Tensor]) -> bool:
    together = [float(heard.loss) for heard in network.listen_together(waves, [TEXT] * len(waves))]
    alone = [float(network.listen(wave, TEXT).loss) for wave in waves]
    return len(together) == len(alone) and torch.allclose(torch.tensor(together), torch.tensor(alone), rtol=1e-3)
