"""A BERT classifier reads only the first token of its last layer, so that layer can drop the rest after attention."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

from benchbox_text.models.fast.layers import after_attention


@contextmanager
def first_token_only(network: Any) -> Iterator[None]:
    """A context in which a sequence classifier gives the same logits for less work. Others run as they are."""
    with ExitStack() as hooks:
        layers = after_attention(network)
        # A feed-forward block that works in chunks needs the whole length.
        if layers and not network.training and not network.config.chunk_size_feed_forward:
            for part in layers[-1]:
                hooks.enter_context(part.register_forward_pre_hook(_cut))
        yield


def _cut(module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each[:, :1] for each in inputs)
