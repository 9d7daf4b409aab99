"""How alike two texts are in meaning, by a sentence encoder."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from benchbox import Pretrained, QuickLinear

ENCODER = Pretrained(checkpoint="sentence-transformers/all-MiniLM-L6-v2")
LENGTH = 256
"""The number of tokens that this encoder was made for. A longer text is read in pieces of that length."""


def similarities(encoder: Pretrained, original: str, others: Sequence[str]) -> list[float]:
    """The cosine between the original's embedding and each other's."""
    first, *rest = embeddings(encoder, [original, *others])
    return [float(first @ each) for each in rest]


@torch.no_grad()
def embeddings(encoder: Pretrained, texts: Sequence[str]) -> Tensor:
    """The mean of each text's token states, scaled to unit length."""
    tokenizer, network = _load(encoder)
    cut = {"truncation": True, "max_length": LENGTH, "return_overflowing_tokens": True}
    encoded = tokenizer(list(texts), padding=True, return_tensors="pt", **cut)
    owners = encoded.pop("overflow_to_sample_mapping")
    with QuickLinear():
        sums = (network(**encoded).last_hidden_state * encoded["attention_mask"][..., None]).sum(1)
    return torch.nn.functional.normalize(torch.zeros(len(texts), sums.shape[1]).index_add_(0, owners, sums))


@cache
def _load(encoder: Pretrained) -> tuple[Any, Any]:
    return encoder.pretrained("AutoTokenizer"), encoder.pretrained("AutoModel").float().eval()
