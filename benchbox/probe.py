"""Finds out whether a defense is random, by watching it rather than by asking."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from benchbox.components import Defense
from benchbox.seeds import watch

REPEATS = 3


@dataclass(frozen=True)
class Probe:
    value: Any
    declared: bool
    """It drew from the generator that it was given."""
    undeclared: bool
    """The same generator state gave different results."""

    @property
    def varies(self) -> bool:
        return self.declared or self.undeclared


def probe(call: Callable[[torch.Generator], Any], seed: int) -> Probe:
    rng = torch.Generator().manual_seed(seed)
    value, declared = watch(call, rng)
    repeats = (call(rng.manual_seed(seed)) for _ in range(REPEATS - 1))
    return Probe(value, declared, not all(same(value, again) for again in repeats))


def probe_answers(network: Any, defense: Defense | None, input: Any, seed: int) -> Probe:
    return probe(lambda rng: predict(network, defense, input, [rng])[0], seed)


def predict(network: Any, defense: Defense | None, input: Any, rngs: list[torch.Generator]) -> Any:
    """The system's output for one input under each generator. A plugin only ever gets copies."""
    inputs = [copy.deepcopy(input) for _ in rngs]
    with torch.no_grad():
        return defense.predict(network, inputs, rngs) if defense else network.predict(inputs)


def same(first: Any, second: Any) -> bool:
    if isinstance(first, float | np.ndarray):
        return bool(np.allclose(first, second, rtol=1e-4, atol=1e-5, equal_nan=True))
    return bool(first == second)
