"""Finds out whether a system is random, by watching it rather than by asking."""

import copy
import time
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from benchbox.api.defense import Defense
from benchbox.support.errors import WrongForm
from benchbox.support.seeds import watch
from benchbox.support.values import same

REPEATS = 3


@dataclass(frozen=True)
class Probe:
    value: Any
    declared: bool
    """It drew from the generator that it was given."""
    undeclared: bool
    """The same generator state gave different results."""
    seconds: float
    """How long the first call took."""

    @property
    def varies(self) -> bool:
        return self.declared or self.undeclared


def probe(call: Callable[[torch.Generator], Any], seed: int) -> Probe:
    rng = torch.Generator().manual_seed(seed)
    started = time.perf_counter()
    value, declared = watch(call, rng)
    seconds = time.perf_counter() - started
    repeats = (call(rng.manual_seed(seed)) for _ in range(REPEATS - 1))
    return Probe(value, declared, not all(same(value, again) for again in repeats), seconds)


def probe_answers(network: Any, defense: Defense | None, input: Any, seed: int) -> Probe:
    return probe(lambda rng: predict(network, defense, input, [rng])[0], seed)


def predict(network: Any, defense: Defense | None, input: Any, rngs: list[torch.Generator]) -> Any:
    """The system's output for one input under each generator. A plugin only ever gets copies."""
    inputs = [copy.deepcopy(input) for _ in rngs]
    with torch.no_grad():
        outputs = defense.predict(network, inputs, rngs) if defense else network.predict(inputs)
    check_count(outputs, len(inputs), defense)
    return outputs


def check_count(outputs: Any, count: int, defense: Defense | None) -> None:
    sized = isinstance(outputs, Sized) and not isinstance(outputs, str | Mapping)
    sized = sized and getattr(outputs, "ndim", 1) > 0
    if not sized or len(outputs) != count:
        shape = f" of the shape {tuple(outputs.shape)}" if isinstance(outputs, torch.Tensor | np.ndarray) else ""
        raise WrongForm(
            f"The {'defense' if defense else 'model'}'s predict must return one output for each input. For {count} "
            f"it gave a {type(outputs).__name__}{shape or (f' of {len(outputs)}' if sized else '')}."
        )
