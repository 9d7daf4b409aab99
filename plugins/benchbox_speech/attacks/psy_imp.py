from typing import ClassVar

from pydantic import PositiveInt

from benchbox import Attack, Defense, Example
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.attacks.gradient.objectives import Balanced, Objective
from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.attacks.gradient.shapes import Shape
from benchbox_speech.attacks.gradient.step_rules import Adam, careful_once_found, falling
from benchbox_speech.attacks.published import (
    FAST_BETAS,
    FAST_HALF_LIFE,
    NO_BOUND,
    ORIGINAL_BOUND,
    ORIGINAL_LOOK_EVERY,
    PublishedAttack,
    amplitude,
)
from benchbox_speech.dsp import audio
from benchbox_speech.dsp.masking import Masking

PAPER = "Qin et al. 2019, Imperceptible, Robust, and Targeted Adversarial Examples"
FIRST_ALPHA, LEAST_ALPHA = 0.05, 0.0005


class Imperceptible(PublishedAttack):
    """PsyImp: takes a `cw` result and moves its perturbation under the clip's masking threshold.

    Departures under both rules: the two losses are summed, success is checked on 16-bit audio, and if the
    second stage finds nothing better, the first stage's result is returned.
    """

    identity_name = "Imperceptible"
    paper: ClassVar[str] = PAPER

    steps: PositiveInt = 250
    """Gradient steps of the second stage; 200 by default when adaptive."""
    cw_steps: PositiveInt = 150
    """Steps of the first stage. A `cw` attack with the same settings shares its cache."""

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        first_stage = self.variant(CarliniWagner, steps=self.cw_steps, step_size=None, max_queries=None)
        return super().prerequisite(defense) or first_stage

    def fast_search(self, example: Example) -> Search:
        excess = Masking(audio.sound(example.input)).excess
        objective = Balanced(example.target, cost=excess, penalty=excess, noise=amplitude(self.noise, 0))
        size = careful_once_found(falling(self.first_fast_step(example), FAST_HALF_LIFE), share=0.05)
        return Search(objective, Adam(size, FAST_BETAS), Shape(amplitude(self.bound, NO_BOUND)))

    def original_search(self, example: Example) -> Search:
        excess, size = Masking(audio.sound(example.input)).excess, amplitude(self.step_size, 1)
        objective = _PapersAlpha(example.target, excess, excess, FIRST_ALPHA, amplitude(self.noise, 0))
        rule = Adam(lambda progress: size / (10 if progress.step >= 0.75 * progress.steps else 1))
        shape = Shape(amplitude(self.bound, ORIGINAL_BOUND))
        return Search(objective, rule, shape, exact=True, look_every=ORIGINAL_LOOK_EVERY)


class _PapersAlpha(Objective):
    """The paper's schedule for the weight of the masking loss, which it calls alpha."""

    def update(self, progress: Progress) -> None:
        if progress.success and progress.step % 20 == 0:
            self.weight *= 1.2
        elif not progress.success and progress.step % 50 == 0:
            self.weight = max(0.8 * self.weight, LEAST_ALPHA)
