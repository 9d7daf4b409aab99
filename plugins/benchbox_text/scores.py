"""From a classifier's logits to probabilities."""

from typing import Any

import numpy as np


def with_both_classes(logits: np.ndarray) -> np.ndarray:
    """A single column is the logit of a sigmoid. With a 0 for the other class, softmax gives the same."""
    return np.concatenate([np.zeros_like(logits), logits], axis=-1) if logits.shape[-1] == 1 else logits


def probabilities(logits: Any) -> np.ndarray:
    """Softmax over the last axis, in double precision: a confident model still tells candidates apart."""
    logits = with_both_classes(np.asarray(logits, dtype=np.float64))
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
