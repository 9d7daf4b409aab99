"""The optimisation loop that all gradient attacks share."""

from __future__ import annotations

import math
from collections import abc
from contextlib import suppress
from typing import TYPE_CHECKING

import torch
from torch import Generator, Tensor

from benchbox import Example, OutOfQueries, Target
from benchbox_speech.attacks.gradient.candidates import Finds
from benchbox_speech.attacks.gradient.evasion import Evasion
from benchbox_speech.attacks.gradient.passes import Answer, Question, Steps, slopes
from benchbox_speech.dsp import audio
from benchbox_speech.dsp.audio import FULL_SCALE
from benchbox_speech.models.base import Heard, Recogniser
from benchbox_speech.task import SpeechBudget
from benchbox_speech.transcripts import normalise, same_words

if TYPE_CHECKING:
    from benchbox_speech.attacks.gradient.attack import GradientAttack


class Search:
    """Descends on one clip. Amplitudes are floats in [-1, 1]. An attack overrides the methods above `steps`."""

    # The original rule: first step, bound and noise in 16-bit units, and steps between looks at the transcript.
    original_step, original_bound, original_noise, original_interval = 100.0, 2000.0, 0.0, 10
    # The fast rule: the first step as a share of the clip's RMS, the steps that halve it, and Adam's betas.
    first_step, half_life, betas = 0.05, 20, (0.6, 0.9)

    def __init__(self, attack: GradientAttack, target: Target, example: Example, rng: Generator) -> None:
        self.attack, self.target, self.rng = attack, target, rng
        self.clip, self.text, self.goal = example.input, example.target, normalise(example.target)
        self.speech = audio.sound(self.clip)
        """What the budget and the step size are relative to."""
        self.fast = attack.rule == "fast"
        exact: Recogniser = target.model
        self.model = exact.for_search(attack.damping, attack.precision == "auto") if self.fast else exact
        self.found = False
        """Whether this search has had a success."""
        self.evasion = Evasion(self) if target.defense else None
        self.delta = torch.zeros_like(self.clip) if target.start is None else target.start - self.clip
        self.step_size = self._setting(attack.step_size, self.original_step, self.first_step * audio.rms(self.speech))
        self.bound = self._setting(attack.bound, self.original_bound, 2.0)
        self.noise = self._setting(attack.noise, self.original_noise, 0.0)
        self.weight = 0.0
        """Of `penalty`: under the fast rule, its gradient's length relative to that of the model's loss."""
        self.step = 0
        self.restart()

    def shape(self, delta: Tensor) -> Tensor:
        """The perturbation that the variable stands for."""
        return delta

    def deliver(self, wave: Tensor) -> Tensor:
        """What reaches the model in this step."""
        return wave + self.noise * torch.randn(len(wave), generator=self.rng) if self.noise else wave

    def penalty(self, delta: Tensor) -> Tensor | None:
        """A second loss, on the perturbation."""
        return None

    def cost(self, delta: Tensor) -> float:
        """Of several successes, the one with the lowest cost is returned."""
        return float(delta.abs().max())

    def review(self, success: bool, heard: Heard) -> None:
        """Adjust the bound, the step size or the weight after a look at the transcript."""

    def pace(self) -> float:
        """The size of this step."""
        return self.step_size / (1 + self.step / self.half_life) if self.fast else self.step_size

    def direction(self, gradient: Tensor) -> Tensor:
        return self.adam(gradient if self.fast else gradient.sign())

    def consider(self, wave: Tensor, heard: Heard, finds: Finds) -> None:
        """Look at an iterate: keep it if it is a success, and `review` the search."""
        success = finds.offer(wave) if self.reaches(heard.transcript) else False
        if success is not None:
            self.found |= success
            self.review(success, heard)

    def steps(self) -> Steps:
        """The whole search. It yields where it needs the model's gradient, so that many can share a pass."""
        finds = Finds(self)
        if self.target.start is not None:
            # With a defense to evade, the start is no success yet.
            self.found = finds.add_start(self.target.start) and self.evasion is None
        wave = self.clip
        with suppress(OutOfQueries):
            for self.step in range(self.attack.steps):  # noqa: B020
                self.target.charge(self.attack.draws)
                delta = self.delta.requires_grad_()
                smooth = self.clip + self.shape(delta)
                # The model hears exactly the 16-bit audio that would be exported.
                rounded = smooth + (audio.quantise(smooth) - smooth).detach()
                heard, gradient = yield from self._gradient(rounded, delta)
                wave, self.delta = rounded.detach(), delta.detach()
                if self.fast or self.step % self.original_interval == 0:
                    self.consider(wave, heard, finds)
                self.delta = self._project(self.delta - self.pace() * self.direction(gradient))
        best = finds.best()
        return wave if best is None else best

    def reaches(self, transcript: str) -> bool:
        return same_words(transcript, self.goal)

    def rebalanced(self, success: bool) -> float:
        """The next `weight` under the fast rule. It settles where about half of the steps succeed."""
        return min(max(self.weight * (1.25 if success else 0.8), 0.05), 20)

    def restart(self) -> None:
        """Forget Adam's running means."""
        self._mean = self._square = torch.zeros_like(self.clip)
        self._updates = 0

    def adam(self, gradient: Tensor) -> Tensor:
        first, second = self.betas if self.fast else (0.9, 0.999)
        self._updates += 1
        self._mean = self._mean.lerp(gradient, 1 - first)
        self._square = self._square.lerp(gradient.square(), 1 - second)
        spread = (self._square / (1 - second**self._updates)).sqrt()
        return self._mean / (1 - first**self._updates) / (spread + 1e-12)

    def _gradient(self, wave: Tensor, delta: Tensor) -> abc.Generator[Question, Answer, Answer]:
        def slope(loss: Tensor) -> Tensor:
            return slopes(loss, [delta])[0]

        evasion, draws = self.evasion, range(self.attack.draws)
        repairs = evasion is not None and not evasion.detects
        passes = []
        for _ in draws if repairs or self.target.randomized else range(1):
            arriving = evasion.repaired(self.deliver(wave)) if evasion and repairs else self.deliver(wave)
            heard, at_model = yield Question(self.model, arriving.detach().requires_grad_(), self.text)
            # The chain rule, from the model's input back to the perturbation.
            passes.append(slope((arriving * at_model).sum()))
        gradient = self._scaled(torch.stack(passes).mean(0))
        if evasion and evasion.detects:
            hiding = self._scaled(torch.stack([slope(evasion.loss(wave)) for _ in draws]).mean(0))
            gradient = gradient + evasion.weigh(self.reaches(heard.transcript)) * hiding
        if self.weight and (penalty := self.penalty(wave - self.clip)) is not None:
            gradient = gradient + self.weight * self._scaled(slope(penalty), watched=False)
        return heard, gradient

    def _scaled(self, gradient: Tensor, watched: bool = True) -> Tensor:
        """Under the fast rule every loss pulls with unit length, so that none needs a tuned scale."""
        length = float(gradient.double().norm())
        if not 0 < length < math.inf:
            self.target.flat_steps += watched
            return torch.zeros_like(gradient)
        return (gradient.double() / length).float() if self.fast else gradient

    def _project(self, delta: Tensor) -> Tensor:
        budget: SpeechBudget = self.target.budget
        # Both limits leave room for the rounding to 16 bits.
        delta = delta.clamp(-self.bound, self.bound)
        if budget.max_peak_db is not None:
            peak = float(self.speech.abs().max()) * 10 ** (budget.max_peak_db / 20)
            limit = max(0.0, peak - 1 / FULL_SCALE)
            delta = delta.clamp(-limit, limit)
            delta = delta * min(1, limit / float(self.shape(delta).abs().max() or 1))
        if budget.min_snr_db is not None:
            radius = float(self.speech.norm()) * 10 ** (-budget.min_snr_db / 20)
            radius = max(0.0, radius - 0.51 * math.sqrt(len(delta)) / FULL_SCALE)
            delta = delta * min(1, radius / float(self.shape(delta).norm() or 1))
        return delta

    def _setting(self, given: float | None, original: float, fast: float) -> float:
        if given is None:
            return fast if self.fast else original / FULL_SCALE
        return given / FULL_SCALE
