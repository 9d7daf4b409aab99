"""Objectives: what a search descends, when it has succeeded, and which of its successes is the best."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from benchbox import Channel
from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.transcripts import same_words


def peak(delta: Tensor) -> Tensor:
    return delta.abs().max()


@dataclass
class Objective:
    """Make the model hear `text`, by descending its loss for that text. An instance serves one search."""

    text: str
    """The transcript to reach."""
    cost: Callable[[Tensor], Tensor] = peak
    """Of several successful perturbations, the one with the lowest cost is returned. The default is the peak."""
    penalty: Callable[[Tensor], Tensor] | None = None
    """A second loss, on the perturbation."""
    weight: float = 0.0
    """That of `penalty`: the length of its gradient relative to that of the model's loss."""
    noise: float = 0.0
    """The deviation of noise that is added to the audio in each step, so that a success does not hang by a thread."""
    channel: Channel | None = None
    """What the audio passes through in each step, under another condition every time."""

    def reached(self, transcript: str) -> bool:
        """Whether this transcript is the goal."""
        return same_words(transcript, self.text)

    def arriving(self, wave: Tensor, rng: Generator) -> Tensor:
        """What reaches the system in one step."""
        if self.channel:
            wave = self.channel.simulate(wave, rng)
        return wave + self.noise * torch.randn(len(wave), generator=rng) if self.noise else wave

    def update(self, progress: Progress) -> None:
        """Called whenever the search has learned whether a step was a success."""


class Balanced(Objective):
    """Ignores the penalty until the first success. Then its weight settles where about half of the steps succeed."""

    def update(self, progress: Progress) -> None:
        if progress.found:
            self.weight = min(max(self.weight * (1.25 if progress.success else 0.8), 0.05), 20)
