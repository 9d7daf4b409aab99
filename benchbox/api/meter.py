"""Counts an attack's queries, those that it puts to the model directly included."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import wrapt

from benchbox.support.errors import OutOfQueries


@dataclass
class Meter:
    """The queries of one attack on one example."""

    limit: int | None
    exhausted: bool = False
    through_target: int = 0
    observed: int = 0
    """Calls that the attack was seen to make on the model."""
    declared: int = 0
    """Calls on the model that the attack has reported itself."""

    @property
    def queries(self) -> int:
        # A call that is both observed and declared is one query.
        return self.through_target + max(self.observed, self.declared)

    def add(self, through_target: int = 0, observed: int = 0, declared: int = 0) -> None:
        """Count queries, or raise `OutOfQueries` in their place if they would exceed the limit."""
        through_target += self.through_target
        observed += self.observed
        declared += self.declared
        if self.limit is not None and through_target + max(observed, declared) > self.limit:
            self.exhausted = True
            raise OutOfQueries
        self.through_target, self.observed, self.declared = through_target, observed, declared


@dataclass(frozen=True)
class ModelCalls:
    """Which of a model's methods ask it something."""

    batched: Mapping[str, int]
    """Methods that take many inputs, each with the position of the argument that holds them."""
    single: frozenset[str] = field(default_factory=frozenset)
    """Methods that take one input."""
    copying: frozenset[str] = field(default_factory=frozenset)
    """Methods that return another form of the model, whose calls count as well."""


class MeteredModel(wrapt.ObjectProxy):
    """Stands in for a model in every respect, and reports each input that it is asked about to a meter."""

    def __init__(self, model: Any, meter: Meter, calls: ModelCalls) -> None:
        super().__init__(model)
        # wrapt passes every other attribute on to the model.
        self._self_meter, self._self_calls = meter, calls

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__wrapped__, name)
        if name in self._self_calls.copying:
            return lambda *args, **options: self._alike(member(*args, **options))
        if name in self._self_calls.single or name in self._self_calls.batched:
            return lambda *args, **options: self._counted(name, member, args, options)
        return member

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._counted("forward", self.__wrapped__, args, options)

    def __copy__(self) -> MeteredModel:
        return self._alike(copy.copy(self.__wrapped__))

    def __deepcopy__(self, memo: dict[int, Any]) -> MeteredModel:
        return self._alike(copy.deepcopy(self.__wrapped__, memo))

    def _alike(self, model: Any) -> MeteredModel:
        return MeteredModel(model, self._self_meter, self._self_calls)

    def _counted(self, name: str, method: Callable[..., Any], args: tuple, options: dict[str, Any]) -> Any:
        args = tuple(list(each) if isinstance(each, Iterator) else each for each in args)
        position = self._self_calls.batched.get(name)
        self._self_meter.add(observed=1 if position is None else len([*args, *options.values()][position]))
        return method(*args, **options)
