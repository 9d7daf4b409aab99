from typing import ClassVar

from torch import Generator

from benchbox import Example, Target
from benchbox_speech.attacks.gradient.attack import GradientAttack
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.models.base import Heard

SHRINK = 0.8
STEPS_PER_BOUND = {"original": 20, "fast": 10}


class CarliniWagner(GradientAttack):
    """CW: reaches a target transcript, then shrinks a bound on the perturbation's peak after each success.

    Departures under both rules: greedy decoding, the bound as a projection, and success checked on 16-bit
    audio.
    """

    identity_name = "CarliniWagner"
    paper: ClassVar[str] = "Carlini and Wagner 2018, Audio Adversarial Examples"

    def search(self, target: Target, example: Example, rng: Generator) -> Search:
        return ShrinkingSearch(self, target, example, rng)


class ShrinkingSearch(Search):
    original_noise = 2.0

    def review(self, success: bool, heard: Heard) -> None:
        if success:
            self.bound = SHRINK * min(self.bound, float(self.delta.abs().max()))

    def pace(self) -> float:
        return min(super().pace(), self.bound / STEPS_PER_BOUND[self.attack.rule])
