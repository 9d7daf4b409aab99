"""The search for a perturbation of least energy, after Rony et al. 2019 (Decoupling Direction and Norm).

It steps along the gradient, and stays inside a radius that shrinks after each success and grows after each miss. Its
constants were chosen on LibriSpeech's dev-clean.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from benchbox_speech.attacks.gradient.passes import unit
from benchbox_speech.attacks.gradient.shapes import Shape
from benchbox_speech.dsp import audio
from benchbox_speech.task import SpeechBudget


@dataclass(frozen=True)
class Pace:
    """Each pair holds a value for the first step and one for the last, with a cosine between them."""

    step: tuple[float, float]
    """As a share of the radius."""
    shrink_db: tuple[float, float]
    grow_db: tuple[float, float]
    grow_if_unlucky_db: tuple[float, float]
    """After a miss that another draw might have turned into a success."""
    haste: float
    """By which each further success in a row multiplies the shrinking."""


STEADY = Pace(step=(0.25, 0.04), shrink_db=(0.9, 0.3), grow_db=(0.15, 0.08), grow_if_unlucky_db=(0.15, 0.08), haste=1.5)
"""Where one success is proof, most steps may miss."""
RANDOM = Pace(
    step=(0.25, 0.03), shrink_db=(0.6, 0.09), grow_db=(0.15, 0.05), grow_if_unlucky_db=(0.15, 0.22), haste=1.15
)
"""Against randomness, the search must end where most draws succeed."""
MOMENTUM = 0.6
MOST_HASTE = 3
MOST_DB = 96
"""The range of 16-bit audio."""


class Descent:
    def __init__(
        self, clip: Tensor, budget: SpeechBudget, pace: Pace, delta: Tensor, snr_db: float, quietest_db: float
    ) -> None:
        self._speech, self._budget, self._pace = audio.sound(clip), budget, pace
        self._loudest, self._quietest = budget.min_snr_db or 0, quietest_db
        self._momentum, self._streak = torch.zeros_like(clip), 0
        self.snr_db = max(snr_db, self._loudest)
        """The radius, as the SNR of a perturbation that fills it."""
        self.delta = self._projected(delta)

    def step(self, gradient: Tensor, success: bool, unlucky: bool, progress: float) -> None:
        """`progress` runs from 0 to 1."""
        pace, early = self._pace, (1 + math.cos(math.pi * progress)) / 2

        def now(first: float, last: float) -> float:
            return last + (first - last) * early

        if success:
            # A run of successes shows that the radius is still far too large.
            change = min(pace.haste**self._streak, MOST_HASTE) * now(*pace.shrink_db)
            self._streak += 1
        else:
            change = -now(*pace.grow_if_unlucky_db if unlucky else pace.grow_db)
            self._streak = 0
        self.snr_db = max(self._loudest, min(self.snr_db + change, self._quietest))
        self._momentum = self._momentum.lerp(unit(gradient), 1 - MOMENTUM)
        self.delta = self._projected(self.delta - now(*pace.step) * self._radius * unit(self._momentum))

    def tighten(self) -> None:
        """After a success that did not fill the radius, take its size as the radius."""
        self.snr_db = max(
            self.snr_db, min(audio.decibels(self._speech.norm(), self.delta.norm()), self._quietest, MOST_DB)
        )

    @property
    def _radius(self) -> float:
        return float(self._speech.norm()) * 10 ** (-self.snr_db / 20)

    def _projected(self, delta: Tensor) -> Tensor:
        return Shape().project(delta * min(1, self._radius / float(delta.norm() or 1)), self._speech, self._budget)
