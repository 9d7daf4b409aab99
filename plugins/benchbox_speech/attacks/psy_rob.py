from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from benchbox import Attack, Defense, Example
from benchbox_speech.attacks.cw import ShrinkingBound
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.attacks.gradient.objectives import Objective
from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.attacks.gradient.shapes import Shape
from benchbox_speech.attacks.gradient.step_rules import Adam, falling
from benchbox_speech.attacks.psy_imp import PAPER
from benchbox_speech.attacks.published import ORIGINAL_BOUND, ORIGINAL_LOOK_EVERY, PublishedAttack, amplitude
from benchbox_speech.dsp.audio import FULL_SCALE

SECOND_STEP_SHARE, SECOND_ALLOWANCE = 0.1, 300


class Robust(PublishedAttack):
    """PsyRob: reaches the target after playback, by descending in another simulated room at every step.

    It is judged in rooms that it never saw, and has no budget but its own bound. Like the released code it has
    no masking loss. Under the original rule, the last two thirds of the steps are the second stage, which here
    starts from the first stage's perturbation.
    """

    identity_name = "Robust"
    paper: ClassVar[str] = PAPER

    adaptive: Literal[False] = False
    """This attack has no adaptive form."""
    budget: dict[str, Any] | None = Field(default={}, validate_default=True)
    steps: PositiveInt = 400
    """Gradient steps for each clip."""
    rooms: PositiveInt = 20

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        return None

    def fast_search(self, example: Example) -> Search:
        size = falling(self.first_fast_step(example, share=0.2), half_life=200)
        # Falling to nothing, so that the last step owes little to the last room.
        rule = Adam(lambda progress: size(progress) * (1 - progress.step / progress.steps), betas=(0.7, 0.95))
        # The default bound is the most that the original rule's two stages allow.
        return Search(self._objective(example), rule, Shape(amplitude(self.bound, ORIGINAL_BOUND + SECOND_ALLOWANCE)))

    def original_search(self, example: Example) -> Search:
        rule = _TwoStageAdam(amplitude(self.step_size, 50), signed=True)
        shape = _TwoStageBound(amplitude(self.bound, ORIGINAL_BOUND))
        return Search(self._objective(example), rule, shape, exact=True, look_every=ORIGINAL_LOOK_EVERY)

    def _objective(self, example: Example) -> Objective:
        return Objective(example.target, noise=amplitude(self.noise, 0), channel=self.channel)


def _in_second_stage(progress: Progress) -> bool:
    return progress.step >= progress.steps // 3


class _TwoStageBound(ShrinkingBound):
    """Shrinks through the first stage. The second gets a fixed allowance above the peak that the first reached."""

    fixed = False

    def update(self, progress: Progress) -> None:
        if not _in_second_stage(progress):
            super().update(progress)
        elif not self.fixed:
            self.fixed, self.bound = True, float(progress.delta.abs().max()) + SECOND_ALLOWANCE / FULL_SCALE


class _TwoStageAdam(Adam):
    size: float
    restarted = False

    def update(self, progress: Progress) -> None:
        if _in_second_stage(progress) and not self.restarted:
            self.restarted, self.size = True, self.size * SECOND_STEP_SHARE
            self.restart()
