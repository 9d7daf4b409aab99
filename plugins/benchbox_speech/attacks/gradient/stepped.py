"""What all attacks share that take gradient steps toward a target transcript."""

from collections.abc import Sequence
from typing import ClassVar

from torch import Generator, Tensor

from benchbox import Example, Infeasible, Model, Target
from benchbox_speech.attacks.base import SpeechAttack
from benchbox_speech.attacks.gradient import passes
from benchbox_speech.dsp import audio
from benchbox_speech.models.base import Recogniser
from benchbox_speech.transcripts import spoken


class SteppedAttack(SpeechAttack):
    """A subclass writes `stepwise`. This class drives it, for one clip at a time or for a batch on a GPU."""

    needs: ClassVar[frozenset[str]] = frozenset({"gradients"})

    def run(self, target: Target, example: Example, rng: Generator) -> Tensor:
        return passes.alone(self.stepwise(target, example, rng))

    def examples_at_once(self, model: Model, device: str) -> int:
        # Batches go through `stepwise`, which would skip the `run` of a subclass that has its own.
        return 1 if self.overrides("run", SteppedAttack) else model.examples_at_once(device)

    def answer_together(self, questions: Sequence[passes.Question]) -> list[passes.Answer]:
        return passes.together(questions)


def require_feasible(model: Recogniser, example: Example) -> None:
    if not spoken(example.target or ""):
        raise Infeasible("no other clip offers a target; set the attack's `target`")
    if not audio.sound(example.input).any():
        raise Infeasible("the clip is silent, so no perturbation is quieter than it")
    if reason := model.why_infeasible(example.input, example.target):
        raise Infeasible(reason)
