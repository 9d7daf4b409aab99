"""The insides of BERT and its nearest relatives, whose classifiers read only the state of the first token."""

from typing import Any

from torch import nn

# By the module that defines the class, since a checkpoint's own code may pool over every token.
_BERT = "encoder.layer", ["attention.output"]
_ARCHITECTURES = {
    "transformers.models.bert.modeling_bert": _BERT,
    "transformers.models.roberta.modeling_roberta": _BERT,
    "transformers.models.xlm_roberta.modeling_xlm_roberta": _BERT,
    "transformers.models.distilbert.modeling_distilbert": ("transformer.layer", ["attention.out_lin", "sa_layer_norm"]),
}


def after_attention(network: Any) -> list[list[nn.Module]]:
    """For each layer of a sequence classifier, the parts through which everything after attention flows.

    The last part gives the attention block's output. Another architecture has no layers here.
    """
    if not (known := _ARCHITECTURES.get(type(network).__module__)):
        return []
    layers, parts = known
    return [[layer.get_submodule(part) for part in parts] for layer in network.base_model.get_submodule(layers)]
