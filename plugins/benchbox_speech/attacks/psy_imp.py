from typing import ClassVar

from pydantic import PositiveInt
from torch import Generator, Tensor

from benchbox import Attack, Defense, Example, Target
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.attacks.gradient.attack import GradientAttack
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.dsp import audio
from benchbox_speech.dsp.masking import Masking
from benchbox_speech.models.base import Heard

PAPER = "Qin et al. 2019, Imperceptible, Robust, and Targeted Adversarial Examples"
FIRST_ALPHA, LEAST_ALPHA = 0.05, 0.0005


class Imperceptible(GradientAttack):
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

    def search(self, target: Target, example: Example, rng: Generator) -> Search:
        return _MaskedSearch(self, target, example, rng)


class _MaskedSearch(Search):
    original_step = 1.0

    def __init__(self, attack: Imperceptible, target: Target, example: Example, rng: Generator) -> None:
        super().__init__(attack, target, example, rng)
        self.masking = Masking(self.speech)
        self.weight = 0.0 if self.fast else FIRST_ALPHA

    def penalty(self, delta: Tensor) -> Tensor:
        return self.masking.excess(delta)

    def cost(self, delta: Tensor) -> float:
        return float(self.penalty(delta))

    def direction(self, gradient: Tensor) -> Tensor:
        return self.adam(gradient)

    def pace(self) -> float:
        if not self.fast:
            return self.step_size / (10 if self.step >= 0.75 * self.attack.steps else 1)
        return min(super().pace(), 0.05 * audio.rms(self.delta)) if self.found else super().pace()

    def review(self, success: bool, heard: Heard) -> None:
        if self.fast:
            self.weight = self.rebalanced(success) if self.found else 0.0
        elif success and self.step % 20 == 0:
            self.weight *= 1.2
        elif not success and self.step % 50 == 0:
            self.weight = max(0.8 * self.weight, LEAST_ALPHA)
