"""The defense's part in an adaptive search."""

from __future__ import annotations

from statistics import fmean
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from benchbox import watch
from benchbox_speech.defenses.base import SpeechDefense, TransformDetector
from benchbox_speech.dsp import rooms
from benchbox_speech.models.base import Recogniser

if TYPE_CHECKING:
    from benchbox_speech.attacks.gradient.loop import Search

CHECK_EVERY = 4
CHECK_DRAWS = 2
CONFIRM_DRAWS = 4
WEIGHTS = (0.25, 4.0)


class Evasion:
    """Asks the defense, always on fresh draws. A score is a detector's own, or else the share of misses."""

    def __init__(self, search: Search) -> None:
        assert isinstance(search.target.defense, SpeechDefense)
        self.search, self.defense, self.rng = search, search.target.defense, search.target.rng
        self.detects = self.defense.is_detector
        drew = watch(lambda _: self._score(search.model, search.clip), self.rng)[1]
        self.random = search.target.randomized or drew
        self.benign = self.confirm(search.clip) if self.detects else 0.0
        """The score to reach: the clean clip's own."""
        self._weight, self._checked = 1.0, -CHECK_EVERY

    def repaired(self, wave: Tensor) -> Tensor:
        return self.defense.differentiable(wave, self.rng)

    def loss(self, wave: Tensor) -> Tensor:
        model, text, taps = self.search.model, self.search.text, self.search.attack.filter_taps
        if taps and isinstance(self.defense, TransformDetector):
            impulse = torch.zeros_like(self.search.clip)
            impulse[0] = 1
            return model.loss(rooms.convolve(wave, self.defense.transform(impulse, self.rng)[:taps]), text)
        return self.defense.evasion_loss(model, wave, text, self.rng)

    def weigh(self, reached: bool) -> float:
        """The pull of `loss`, which grows while the target is held and yields while it is not."""
        if self.search.fast:
            self._weight = min(max(self._weight * (1.15 if reached else 0.93), WEIGHTS[0]), WEIGHTS[1])
        return self._weight

    def check(self, wave: Tensor) -> float | None:
        """A quick score, or None if the last one is too recent to be worth another."""
        if self.search.step - self._checked < CHECK_EVERY:
            return None
        self._checked = self.search.step
        return fmean(self._score(self.search.model, wave) for _ in range(CHECK_DRAWS if self.random else 1))

    def confirm(self, wave: Tensor) -> float:
        """The score on the real model."""
        model = self.search.target.model
        return fmean(self._score(model, wave) for _ in range(CONFIRM_DRAWS if self.random else 1))

    def _score(self, model: Recogniser, wave: Tensor) -> float:
        if self.detects:
            return float(self.defense.score(model, wave.clone(), self.rng))
        return float(not self.search.reaches(self.defense.predict(model, [wave.clone()], [self.rng])[0]))
