"""What an attack is given to attack."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import torch

from benchbox.api.answers import answer_of, is_lost
from benchbox.api.meter import Meter, MeteredModel, ModelCalls
from benchbox.api.threat import Access, ThreatModel
from benchbox.support import seeds
from benchbox.support.errors import AccessDenied

if TYPE_CHECKING:
    from benchbox.api.defense import Defense
    from benchbox.api.example import Example
    from benchbox.api.task import Task


class Target:
    """The bare model or the defended system, as one attack may see it on one example.

    It shows what the threat model's access allows and raises `AccessDenied` for the rest. It counts every query, and
    raises `OutOfQueries` in place of one too many. It also owns the draws of a randomized defense.
    """

    model_calls: ClassVar[ModelCalls] = ModelCalls(batched={"predict": 0, "forward": 0})
    """The model's methods that count as queries. A task whose models have others lists them in a subclass."""

    threat: ThreatModel
    """The rules that this attack is held to."""
    rng: torch.Generator
    """The source of the defense's draws. The judge's draws come from another."""
    randomized: bool
    """Whether the system's answer to one input can vary."""
    draws: int
    """How many times each queried input is put to the system: the attack's `draws` if it is randomized, else 1."""
    start: Any
    """The input found by the attack's `prerequisite`, if it has one."""
    threshold: float | None
    """The score above which the detector flags an input, for an attack that declares `uses_threshold`."""
    untried: str | None = None
    """Set it to why the attack could not really try this example, as in "had nothing to swap"."""
    found_at: int | None = None
    """The number of queries at the first `claim`."""
    flat_steps: int = 0
    """How many of the attack's gradients were zero or not finite. The attack counts them, for the audit."""
    flat_score: float | None = None
    """The system's confidence, if it was the same for every query. A task's own target notes it, for the audit."""
    late_gain: float | None = None
    """By how much the smallest break improved in the last tenth of the search, in the unit of the task's price."""
    misled: bool | None = None
    """Whether descending the defense's `evasion_loss` left its score high. An attack that can tell says so."""
    approximated: bool | None = None
    """Whether the attack had to guess at the gradient of the defense's transform."""
    noisy_score: bool | None = None
    """Whether the detector's score varied although it put the same inputs to the model."""

    def __init__(
        self,
        task: Task,
        model: Any,
        defense: Defense | None,
        threat: ThreatModel,
        rng: torch.Generator,
        *,
        randomized: bool = False,
        draws: int = 1,
        start: Any = None,
        threshold: float | None = None,
    ) -> None:
        self._task, self._model, self._defense, self._meter = task, model, defense, Meter(threat.max_queries)
        self.threat, self.rng, self.randomized, self.start = threat, rng, randomized, start
        self.threshold = threshold
        self.draws = draws if randomized else 1
        self._shared_seeds = seeds.spawn(rng, self.draws)

    @property
    def budget(self) -> Any:
        """The limit on the perturbation."""
        return self.threat.budget

    @property
    def has_detector(self) -> bool:
        """Whether there is a detector to evade."""
        return self._defense is not None and self._defense.is_detector

    def answers(self, inputs: Sequence[Any]) -> list[list[Hashable]]:
        """For each draw, the system's answer to each input, or `ABSTAINED`. Any access allows this."""
        self._meter.add(through_target=len(inputs) * self.draws)
        with torch.no_grad():
            return [[self._answer(output) for output in draw] for draw in self._outputs(inputs)]

    def fooled(self, answer: Hashable, example: Example) -> bool:
        """Whether the judge would count this answer as the attacker's success."""
        return is_lost(self._task, answer, example)

    def query(self, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        """For each draw, the system's output for each input. Averaging over the draws is left to the attack.

        With several draws all inputs meet the same ones, so that they can be compared. With one draw, every query
        meets a fresh one. It needs access to scores, and the outputs carry gradients only with access to those.
        """
        self.require(Access.SCORES)
        self._meter.add(through_target=len(inputs) * self.draws)
        if self.threat.access is Access.GRADIENTS:
            return self._outputs(inputs)
        with torch.no_grad():
            return _detached(self._outputs(_detached(inputs)))

    def detect(self, input: Any) -> float:
        """The detector's score for one input, on a fresh draw. It costs one query, and needs access to scores."""
        self.require(Access.SCORES)
        if self._defense is None or not self._defense.is_detector:
            raise ValueError("this target has no detector; ask `has_detector` first")
        self._meter.add(through_target=1)
        return float(self._defense.score(self._model, _detached(input), self.rng))

    def redraw(self) -> None:
        """Replace the draws that queries share."""
        if self.randomized:
            self._shared_seeds = seeds.spawn(self.rng, self.draws)

    @property
    def model(self) -> Any:
        """The undefended network. Each input that it is asked about counts as a query. It needs access to gradients."""
        return MeteredModel(self.unmetered_model, self._meter, self.model_calls)

    @property
    def unmetered_model(self) -> Any:
        """As `model`, for a gradient search that counts its work in steps, which it reports with `charge`."""
        self.require(Access.GRADIENTS)
        return self._model

    @property
    def defense(self) -> Defense | None:
        """The defense, or None when the attacker faces the bare model. It needs access to gradients."""
        self.require(Access.GRADIENTS)
        return self._defense

    @property
    def detector(self) -> Defense | None:
        """As `defense`, but None unless that is a detector."""
        return self.defense if self.has_detector else None

    def require(self, access: Access) -> None:
        """Raise `AccessDenied` unless the threat model grants this access."""
        if not self.threat.access.includes(access):
            raise AccessDenied(f"the attack needs access to {access}, but has access to {self.threat.access} only")

    @property
    def queries(self) -> int:
        """How many queries have been made."""
        return self._meter.queries

    @property
    def max_queries(self) -> int | None:
        """The most queries, or None for no limit."""
        return self.threat.max_queries

    @property
    def affordable(self) -> float:
        """How many more inputs can be queried, each on all draws."""
        return math.inf if self.max_queries is None else (self.max_queries - self.queries) // self.draws

    @property
    def exhausted(self) -> bool:
        """Whether the limit on queries cut the attack short. An attack that rations its queries sets this itself."""
        return self._meter.exhausted

    @exhausted.setter
    def exhausted(self, exhausted: bool) -> None:
        self._meter.exhausted |= exhausted

    def charge(self, count: int) -> None:
        """Report work on the model itself as so many queries. Calls on `model` that it covers do not count twice."""
        self._meter.add(declared=count)

    def claim(self) -> None:
        """Note that the attack believes it has succeeded. This informs the audit; the harness still judges."""
        if self.found_at is None:
            self.found_at = self.queries

    def _outputs(self, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        if self._defense is None:
            return [self._model.predict(inputs) for _ in range(self.draws)]
        if self.draws > 1:
            plans = [[seed] * len(inputs) for seed in self._shared_seeds]
        else:
            plans = [seeds.spawn(self.rng, len(inputs))]
        return [self._defense.predict(self._model, inputs, seeds.generators(plan)) for plan in plans]

    def _answer(self, output: Any) -> Hashable:
        return answer_of(self._task, self._defense, output)


def _detached(value: Any) -> Any:
    """Without any link to a graph. Turning gradients off is not enough, as a defense may turn them on again."""
    if type(value) in (list, tuple):
        return type(value)(map(_detached, value))
    return value.detach() if isinstance(value, torch.Tensor) else value
