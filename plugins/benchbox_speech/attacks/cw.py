from typing import ClassVar

from benchbox import Example
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.attacks.gradient.objectives import Objective
from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.attacks.gradient.shapes import Shape
from benchbox_speech.attacks.gradient.step_rules import Adam, falling
from benchbox_speech.attacks.published import (
    FAST_BETAS,
    FAST_HALF_LIFE,
    NO_BOUND,
    ORIGINAL_BOUND,
    ORIGINAL_LOOK_EVERY,
    PublishedAttack,
    amplitude,
)

SHRINK = 0.8
# A step is kept to a fraction of the bound, or it would only jump between the bound's two sides.
STEPS_PER_BOUND = {"original": 20, "fast": 10}


class CarliniWagner(PublishedAttack):
    """CW: reaches a target transcript, then shrinks a bound on the perturbation's peak after each success.

    Departures under both rules: greedy decoding, the bound as a projection, and success checked on 16-bit
    audio.
    """

    identity_name = "CarliniWagner"
    paper: ClassVar[str] = "Carlini and Wagner 2018, Audio Adversarial Examples"

    def fast_search(self, example: Example) -> Search:
        shape = ShrinkingBound(amplitude(self.bound, NO_BOUND))
        size = falling(self.first_fast_step(example), FAST_HALF_LIFE)
        rule = Adam(lambda progress: min(size(progress), shape.bound / STEPS_PER_BOUND["fast"]), FAST_BETAS)
        return Search(Objective(example.target, noise=amplitude(self.noise, 0)), rule, shape)

    def original_search(self, example: Example) -> Search:
        shape, size = ShrinkingBound(amplitude(self.bound, ORIGINAL_BOUND)), amplitude(self.step_size, 100)
        rule = Adam(lambda progress: min(size, shape.bound / STEPS_PER_BOUND["original"]), signed=True)
        objective = Objective(example.target, noise=amplitude(self.noise, 2))
        return Search(objective, rule, shape, exact=True, look_every=ORIGINAL_LOOK_EVERY)


class ShrinkingBound(Shape):
    """After each success, asks for one with a lower peak."""

    def update(self, progress: Progress) -> None:
        if progress.success:
            self.bound = SHRINK * min(self.bound, float(progress.delta.abs().max()))
