"""Builds defended systems inside a worker, loading each network once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from benchbox.api.defense import Defense
from benchbox.api.model import Model
from benchbox.api.task import Task
from benchbox.api.training import State, load_state
from benchbox.cache.store import Store
from benchbox.engine.records import Learned
from benchbox.support.errors import InputError, SetupError
from benchbox.toolkit.internals import own_tensor_versions

KEPT = 4
_loaded: dict[object, Any] = {}


@dataclass(frozen=True)
class System:
    """How to build a model with a defense. What they have learned arrives in records."""

    store: Store
    seed: int
    device: str
    classes: Sequence[str]
    model: Model
    model_key: str
    defense: Defense | None = None
    defense_key: str = ""
    model_life: str = ""
    defense_life: str = ""
    """Set to a new value in each run for a plugin, which must not live on from an earlier run in this process: what
    it loaded then may have been replaced since."""

    @property
    def task(self) -> Task:
        return self.model.task

    def network(self, weights: Learned | None) -> Any:
        key = (self.model_key, self.model_life, self.device, weights and weights.file)
        try:
            return _once(key, lambda: self.model.load(self.read(weights), self.classes, self.device))
        except InputError as error:
            raise SetupError(str(error)) from error

    def fitted(self, state: Learned | None) -> Defense | None:
        defense = self.defense
        if defense is None:
            return None
        key = (self.defense_key, self.defense_life, state and state.file)
        return _once(key, lambda: defense.with_state(self.read(state)))

    def read(self, record: Learned | None) -> State:
        return load_state(self.store.blob(record.file).read_bytes()) if record and record.file else {}


def _once(key: object, build: Callable[[], Any]) -> Any:
    _loaded[key] = _loaded.pop(key) if key in _loaded else build()
    # Networks and defenses age apart, so that many small defenses cannot push out one large network.
    alike = [k for k, v in _loaded.items() if isinstance(v, Defense) == isinstance(_loaded[key], Defense)]
    for old in alike[:-KEPT]:
        del _loaded[old]
    return _loaded[key]


@contextmanager
def unchanged(network: Any) -> Iterator[None]:
    """Fail if the block changes a network's weights, buffers or mode, which later examples would inherit."""
    before = _version(network)
    try:
        yield
    finally:
        if changed := _version(network) != before:
            _loaded.clear()
    if changed:
        raise RuntimeError("the model's weights, buffers or mode were changed; work on a copy")


def _version(network: Any) -> list[object]:
    if not isinstance(network, torch.nn.Module):
        return []
    return [(module.training, own_tensor_versions(module)) for module in network.modules()]
