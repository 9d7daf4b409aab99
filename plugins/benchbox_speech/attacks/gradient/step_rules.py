"""Step rules: how a gradient becomes a change of the perturbation."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.dsp import audio

Schedule = Callable[[Progress], float]
"""The step size as a function of the search's progress."""


class StepRule(ABC):
    """Turns each gradient into a step. An instance serves one search, and may keep state such as momentum."""

    def __init__(self, size: float | Schedule) -> None:
        self.size = size

    @abstractmethod
    def direction(self, gradient: Tensor) -> Tensor:
        """What to subtract from the perturbation, once it is multiplied by the step size."""

    def step(self, gradient: Tensor, progress: Progress) -> Tensor:
        """The direction times the step size."""
        return (self.size(progress) if callable(self.size) else self.size) * self.direction(gradient)

    def update(self, progress: Progress) -> None:  # noqa: B027
        """Called whenever the search has learned whether a step was a success."""


class Sign(StepRule):
    """Moves every sample by the step size."""

    def direction(self, gradient: Tensor) -> Tensor:
        return gradient.sign()


class Adam(StepRule):
    """Adam, on the gradient or, if `signed`, on its sign."""

    def __init__(self, size: float | Schedule, betas: tuple[float, float] = (0.9, 0.999), signed: bool = False) -> None:
        super().__init__(size)
        self.betas, self.signed = betas, signed
        self.restart()

    def restart(self) -> None:
        """Forget the running means."""
        self._mean = self._square = torch.zeros(())
        self._updates = 0

    def direction(self, gradient: Tensor) -> Tensor:
        gradient = gradient.sign() if self.signed else gradient
        first, second = self.betas
        self._updates += 1
        self._mean = self._mean.expand_as(gradient).lerp(gradient, 1 - first)
        self._square = self._square.expand_as(gradient).lerp(gradient.square(), 1 - second)
        spread = (self._square / (1 - second**self._updates)).sqrt()
        return self._mean / (1 - first**self._updates) / (spread + 1e-12)


def falling(first: float, half_life: float) -> Schedule:
    """A step size that starts at `first`, is half of that after `half_life` steps and a third after twice as many."""
    return lambda progress: first / (1 + progress.step / half_life)


def careful_once_found(schedule: Schedule, share: float) -> Schedule:
    """After the first success, keeps steps within a share of the perturbation's RMS, so that they do not undo it."""
    return lambda now: min(schedule(now), share * audio.rms(now.delta)) if now.found else schedule(now)
