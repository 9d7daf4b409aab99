"""The defense's part in an adaptive search."""

from statistics import fmean

import torch
from torch import Tensor

from benchbox import Target, watch
from benchbox_speech.attacks.gradient.objectives import Objective
from benchbox_speech.defenses.base import SpeechDefense, TransformDetector
from benchbox_speech.dsp import rooms
from benchbox_speech.models.base import Recogniser
from benchbox_speech.transcripts import contains

CHECK_EVERY = 4
CHECK_DRAWS = 2
CONFIRM_DRAWS = 4
LEAST_WEIGHT, MOST_WEIGHT = 0.25, 4.0


class Evasion:
    """Asks the defense, always on fresh draws. A score is a detector's own, or else the share of misses."""

    def __init__(self, target: Target, quick: Recogniser, objective: Objective, clip: Tensor, taps: int | None) -> None:
        """`quick` is the model that the search runs on. `taps` is the attack's `filter_taps`."""
        assert isinstance(target.defense, SpeechDefense)
        self._defense, self._rng, self._objective, self._taps = target.defense, target.rng, objective, taps
        self._quick, self._exact = quick, target.unmetered_model
        self.detects = self._defense.is_detector
        """If not, the defense repairs the audio on its way to the model."""
        drew = watch(lambda _: self._score(quick, clip), self._rng)[1]
        self.random = target.randomized or drew
        self.benign_score = self.confirm(clip) if self.detects else 0.0
        """The score to get down to: the clean clip's own."""
        self.weight = 1.0
        """That of `loss`, beside the model's."""
        self._checked_at = -CHECK_EVERY

    def repaired(self, wave: Tensor) -> Tensor:
        return self._defense.differentiable(wave, self._rng)

    def loss(self, wave: Tensor) -> Tensor:
        """Low for audio that the detector would let pass."""
        text = self._objective.text
        if self._taps and isinstance(self._defense, TransformDetector):
            impulse = torch.zeros(len(wave))
            impulse[0] = 1
            response = self._defense.transform(impulse, self._rng)[: self._taps]
            return self._quick.loss(rooms.convolve(wave, response), text)
        return self._defense.evasion_loss(self._quick, wave, text, self._rng)

    def rebalance(self, reached: bool) -> None:
        """Let `weight` grow while the target transcript is held, and yield while it is not."""
        self.weight = min(max(self.weight * (1.15 if reached else 0.93), LEAST_WEIGHT), MOST_WEIGHT)

    def check(self, wave: Tensor, step: int) -> float | None:
        """A quick score, or None if the last one is too recent to be worth another."""
        if step - self._checked_at < CHECK_EVERY:
            return None
        self._checked_at = step
        return fmean(self._score(self._quick, wave) for _ in range(CHECK_DRAWS if self.random else 1))

    def confirm(self, wave: Tensor) -> float:
        """The score on the real model."""
        return fmean(self._score(self._exact, wave) for _ in range(CONFIRM_DRAWS if self.random else 1))

    def _score(self, model: Recogniser, wave: Tensor) -> float:
        if self.detects:
            return float(self._defense.score(model, wave.clone(), self._rng))
        # By the judge's rule and not the objective's, or a defense that only adds a word would seem never to be beaten.
        return float(not contains(self._defense.predict(model, [wave.clone()], [self._rng])[0], self._objective.text))
