"""A BERT classifier reads only the first token of its last layer, so that layer can drop the rest after attention."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

# By the module that defines the class, since a checkpoint's own code may pool over every token.
# The layers, and the parts of one through which everything after attention flows.
_BERT = "encoder.layer", ["attention.output"]
_ARCHITECTURES = {
    "transformers.models.bert.modeling_bert": _BERT,
    "transformers.models.roberta.modeling_roberta": _BERT,
    "transformers.models.xlm_roberta.modeling_xlm_roberta": _BERT,
    "transformers.models.distilbert.modeling_distilbert": ("transformer.layer", ["attention.out_lin", "sa_layer_norm"]),
}


@contextmanager
def first_token_only(network: Any) -> Iterator[None]:
    """A context in which a sequence classifier gives the same logits for less work. Others run as they are."""
    with ExitStack() as hooks:
        known = _ARCHITECTURES.get(type(network).__module__)
        # A feed-forward block that works in chunks needs the whole length.
        if known and not network.training and not network.config.chunk_size_feed_forward:
            layers, parts = known
            last = network.base_model.get_submodule(layers)[-1]
            for part in parts:
                hooks.enter_context(last.get_submodule(part).register_forward_pre_hook(_cut))
        yield


def _cut(module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each[:, :1] for each in inputs)
