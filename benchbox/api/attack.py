"""The base class of attacks."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import PositiveInt, ValidationInfo, field_validator

from benchbox.api.batching import Batching
from benchbox.api.channel import Channel
from benchbox.api.component import Fittable
from benchbox.api.example import Example
from benchbox.api.threat import Access

if TYPE_CHECKING:
    from torch import Generator

    from benchbox.api.defense import Defense
    from benchbox.api.target import Target
    from benchbox.api.training import State


class Attack(Fittable, Batching):
    """Proposes an adversarial input. The harness checks the budget and asks the system again."""

    needs: ClassVar[frozenset[str]] = frozenset()
    """What the model must offer, such as `scores` or `gradients`."""
    uses_threshold: ClassVar[bool] = False
    """Whether this attack reads `target.threshold`. It then waits for a detector's calibration."""
    later_options: ClassVar[Mapping[str, Any]] = {"access": Access.GRADIENTS}

    adaptive: bool = False
    """Attack each defended system. If false, attack the undefended model once and judge all on its inputs."""
    examples: PositiveInt | None = None
    """Run on fewer examples than the suite has. The attack is then shown but not ranked on."""
    budget: dict[str, Any] | None = None
    """A budget in place of the suite's (`{}` for none). The attack is then shown but not ranked on."""
    access: Access = Access.GRADIENTS
    """What the attacker may see: `labels` (answers only), `scores` (outputs too) or `gradients` (everything)."""
    max_queries: PositiveInt | None = None
    """The most queries for one example. Each draw counts as one."""
    draws: PositiveInt = 1
    """How many random draws of a defense the attacker averages over."""

    @field_validator("budget")
    @classmethod
    def _check_budget(cls, budget: dict[str, Any] | None, info: ValidationInfo) -> dict[str, Any] | None:
        return None if budget is None else cls.task.budget.model_validate(budget, context=info.context).model_dump()

    @abstractmethod
    def run(self, target: Target, example: Example, rng: Generator) -> Any:
        """Return the best input found, or the original. Raise `Infeasible` if the goal cannot be reached."""

    def fit(self, target: Target, examples: Sequence[Example], rng: Generator) -> State:
        """Optional: learn something that serves for every example, such as a universal perturbation.

        It runs once for each attacked system, on the training set or else on the calibration examples, and never on
        the examples under test. The result is cached, and comes back as `self.state`. The target enforces `access`
        and counts the queries, but `max_queries` does not apply to them.
        """
        raise NotImplementedError

    @property
    def fits(self) -> bool:
        """Whether this attack has a `fit`."""
        return self.overrides("fit", Attack)

    @property
    def channel(self) -> Channel | None:
        """What this attack's inputs, and the benign ones beside them, pass through before the judge sees them."""
        return None

    def under(self, budget: Any) -> Self:
        """This attack as it must be set up to keep to a budget. Called once, before `resolve`."""
        return self

    def aim(self, example: Example) -> Example:
        """The example with the goal that this attack pursues."""
        return example

    def mismatch(self, examples: Sequence[Example]) -> str | None:
        """Why this attack does not suit the sample as a whole, as in "has English synonyms only".

        It still runs, but the examples that survive it count as untried.
        """
        return None

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        """An attack on the undefended model whose cached result this one receives as `target.start`.

        `defense` is the one that this attack is about to face. The other attack gets no more access than this one.
        """
        return None

    def cannot_adapt(self, defense: Defense) -> str | None:
        """Why this attack cannot be run against the defended system, or None if it can."""
        return None

    @property
    def query_limit(self) -> int | None:
        """The queries after which the attack stops whatever happens. This informs the audit."""
        return self.max_queries

    def effort(self, example: Example, defense: Defense | None) -> float:
        """Roughly how many queries' worth of time one example takes. It only feeds estimates of the time left."""
        return 100

    def _identifying(self) -> dict[str, Any]:
        return self.model_dump(exclude={"examples"})
