"""The base class of attacks."""

from __future__ import annotations

from abc import abstractmethod
from collections import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import PositiveInt, field_validator

from benchbox.api.component import Component
from benchbox.api.defense import Defense
from benchbox.api.example import Example
from benchbox.api.model import Model

if TYPE_CHECKING:
    from torch import Generator

    from benchbox.api.target import Target


class Attack(Component):
    """Proposes an adversarial input. The harness checks the budget and asks the system again."""

    needs: ClassVar[frozenset[str]] = frozenset()
    """What the model must offer."""

    adaptive: bool = False
    """Attack each defended system. If false, attack the undefended model once and judge all on its inputs."""
    examples: PositiveInt | None = None
    """Run on fewer examples than the suite has. The attack is then shown but not ranked on."""
    budget: dict[str, Any] | None = None
    """A budget in place of the suite's (`{}` for none). The attack is then shown but not ranked on."""
    max_queries: PositiveInt | None = None
    """The most queries for one example. Each draw counts as one."""
    draws: PositiveInt = 1
    """How many random draws of a defense the attacker averages over."""

    @field_validator("budget")
    @classmethod
    def _check_budget(cls, budget: dict[str, Any] | None) -> dict[str, Any] | None:
        return None if budget is None else cls.task.budget.model_validate(budget).model_dump()

    @abstractmethod
    def run(self, target: Target, example: Example, rng: Generator) -> Any:
        """Return the best input found, or the original. Raise `Infeasible` if the goal cannot be reached."""

    def examples_at_once(self, model: Model, device: str) -> int:
        """Above 1, `stepwise` and `answer_together` take the place of `run`."""
        return 1

    def stepwise(self, target: Target, example: Example, rng: Generator) -> abc.Generator[Any, Any, Any]:
        """`run` as a generator, which yields its questions for the model and is sent the answers."""
        raise NotImplementedError

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        """Answer one question from each of several examples. No answer may depend on the other questions."""
        raise NotImplementedError

    def aim(self, example: Example) -> Example:
        """The example with the goal that this attack pursues."""
        return example

    def mismatch(self, examples: Sequence[Example]) -> str:
        """Why this attack does not suit the sample as a whole, as in "has English synonyms only", or nothing.

        It still runs, but the examples that survive it count as untried.
        """
        return ""

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        """An attack on the undefended model whose cached result this one receives as `target.start`.

        `defense` is the one that this attack is about to face.
        """
        return None

    def cannot_adapt(self, defense: Defense) -> str:
        """Why this attack cannot be run against the defended system, or nothing if it can."""
        return ""

    @property
    def trials(self) -> int:
        """Under how many conditions `play` delivers each input. With 0, inputs reach the system unchanged."""
        return 0

    def play(self, input: Any, trial: int) -> Any:
        """Deliver an input under one condition that the attack never saw. Benign inputs take the same way."""
        raise NotImplementedError

    @property
    def query_limit(self) -> int | None:
        """The queries after which the attack stops whatever happens. This informs the audit."""
        return self.max_queries

    def effort(self, example: Example, defense: Defense | None) -> float:
        """Roughly how many queries' worth of time one example takes."""
        return 100

    def _identifying(self) -> dict[str, Any]:
        return self.model_dump(exclude={"examples"})
