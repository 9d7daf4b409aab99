from typing import ClassVar, Literal

from pydantic import PositiveInt
from torch import Generator

from benchbox import Attack, Defense, Example, Target
from benchbox_speech.attacks.auto.opponent import Opponent
from benchbox_speech.attacks.auto.race import Race
from benchbox_speech.attacks.gradient.passes import Steps
from benchbox_speech.attacks.gradient.stepped import SteppedAttack, require_feasible

BARE_STEPS = 150


class Auto(SteppedAttack):
    """The standard attack: looks for each clip's quietest break, against any defense and with nothing to tune.

    It races several searches on each clip, and needs no more of a detector than its `score`.
    """

    identity_name = "SpeechAuto"
    identity_version = 2
    uses_threshold: ClassVar[bool] = True

    adaptive: bool = True
    """Attack each defended system. If false, attack the undefended model once and judge all on its inputs."""
    steps: PositiveInt = 300
    """Gradient steps for each clip and defense, shared among the searches. The undefended model gets half as many,
    but all of the first 150."""
    draws: Literal[1] = 1
    """Each step meets a fresh draw of the defense, so there is nothing to set."""

    def stepwise(self, target: Target, example: Example, rng: Generator) -> Steps:
        require_feasible(target.unmetered_model, example)
        steps = min(self._steps(target.defense), self.query_limit)
        return (yield from Race(target, Opponent(target, example, rng), steps).run())

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        return self if defense else None

    @property
    def query_limit(self) -> int:
        return min(self.steps, self.max_queries or self.steps)

    def effort(self, example: Example, defense: Defense | None) -> float:
        return self._steps(defense) * (2.2 if defense else 1)

    def _steps(self, defense: Defense | None) -> int:
        # Every price is measured from the undefended model's break, so a short attack must not save on that one.
        return self.steps if defense else max(self.steps // 2, min(self.steps, BARE_STEPS))
