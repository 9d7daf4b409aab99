"""What the four kinds of plugin share. A component's fields are its YAML options, and its docstring is its help."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr

from benchbox.api.data import Source
from benchbox.api.example import Example
from benchbox.api.options import Options
from benchbox.api.task import Task
from benchbox.support.digests import digest


class Component(Options):
    """What datasets, models, attacks and defenses share."""

    task: ClassVar[Task]
    """The modality that this component is for."""
    paper: ClassVar[str] = ""
    """The publication to credit beside results."""
    public_options: ClassVar[frozenset[str]] = frozenset()
    """Options whose free text may be published. A leaderboard withholds that of the others."""
    identity_name: ClassVar[str]
    """The name in this component's identity, so that the class can be renamed. The default is the class's name."""
    identity_version: ClassVar[int]
    """Raise it from 1 when the method changes, so that its new results share no table with its old ones."""
    later_options: ClassVar[Mapping[str, Any]] = {}
    """The options added since results were published, each with the value that keeps the earlier behaviour."""

    @property
    def note(self) -> str:
        """A sentence that every page with this component's results must show."""
        return ""

    def resolve(self, source: Source) -> Self:
        """Pin whatever lies outside the options, such as a hub revision. Called once, before any work."""
        return self

    def check_examples(self, examples: Sequence[Example]) -> None:
        """Raise `InputError` if one of these is past this component's limits. Called once, before any work."""

    def identity(self) -> str:
        """A digest of what this component does. It fixes seeds and decides which results are comparable."""
        # A class speaks for itself alone: a subclass of a declared method is another method. It does build on that
        # one's code, so it follows every version and later option of its bases.
        bases = [vars(base) for base in type(self).__mro__]
        versions = [base["identity_version"] for base in bases if base.get("identity_version", 1) != 1]
        later = {name: value for base in reversed(bases) for name, value in base.get("later_options", {}).items()}
        options = {name: value for name, value in self._identifying().items() if (name, value) not in later.items()}
        return digest(bases[0].get("identity_name", type(self).__name__), options, *versions)

    def _identifying(self) -> dict[str, Any]:
        return self.model_dump()

    def fresh(self) -> Self:
        """A copy with the same options, without what this one's cached properties remember of files or data."""
        made = copy.copy(self)
        for name in vars(made).keys() - type(self).model_fields.keys():
            del vars(made)[name]
        # A private attribute that the caller set is part of the component, as much as an option is.
        for name, value in (self.__pydantic_private__ or {}).items():
            setattr(made, name, copy.copy(value) if isinstance(value, dict | list | set) else value)
        # One that the component works out from its options is worked out again, as a file may have changed.
        made.model_post_init(None)
        return made

    def overrides(self, method: str, base: type[Component]) -> bool:
        """Whether this component's class replaces the method of `base`."""
        return getattr(type(self), method) is not getattr(base, method)


class Fittable(Component):
    """A component with parameters of its own, which its `fit` learns and the cache keeps."""

    _state: dict[str, Any] = PrivateAttr(default_factory=dict)

    @property
    def state(self) -> dict[str, Any]:
        """What `fit` returned."""
        return self._state

    def with_state(self, state: dict[str, Any]) -> Self:
        """A copy that has this as its `state`."""
        fitted = self.fresh()
        fitted._state = state
        return fitted
