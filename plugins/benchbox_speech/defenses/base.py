"""Base classes for speech defenses. Each supplies the loss that an adaptive attack needs."""

from abc import abstractmethod
from typing import ClassVar

import torch
from torch import Generator, Tensor

from benchbox import Defense, Example, QuickLinear, Task
from benchbox_speech.models.base import Recogniser
from benchbox_speech.task import SPEECH
from benchbox_speech.transcripts import wer


class SpeechDefense(Defense):
    """A speech defense. With `transform` alone, the model hears the transformed audio and nothing is flagged."""

    task: ClassVar[Task] = SPEECH

    def differentiable(self, wave: Tensor, rng: Generator) -> Tensor:
        """`transform`, run exactly, with its own gradient if it has one and the identity's if not."""
        state, source = rng.get_state(), wave.detach().requires_grad_()
        try:
            # A clone, because the transform may work in place.
            out = torch.as_tensor(self.transform(source.clone(), rng))
        except RuntimeError:
            # The transform converts its input, for instance to numpy, which fails for a tensor that needs a gradient.
            out = torch.as_tensor(self.transform(wave.detach().clone(), rng.set_state(state)))
        if _passes_gradient(source, out):
            return self.transform(wave.clone(), rng.set_state(state)).float()
        matched = torch.nn.functional.pad(wave, (0, len(out) - len(wave)))
        return out.detach().float() + (matched - matched.detach())


def _passes_gradient(source: Tensor, out: Tensor) -> bool:
    # Rounding has a gradient in name only, and scaling by the peak adds one for a single sample.
    if not out.requires_grad:
        return False
    probe = torch.arange(len(out), dtype=out.dtype).cos()
    (gradient,) = torch.autograd.grad(out, source, probe, materialize_grads=True)
    return bool(gradient.isfinite().all() and (gradient != 0).float().mean() > 0.01)


class TransformDetector(SpeechDefense):
    """Scores a clip by the word error rate between its transcripts before and after `transform`."""

    @abstractmethod
    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        """Change a 1-D float tensor at 16 kHz, drawing any randomness from `rng`."""

    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        return wer(model.transcribe(wave), model.transcribe(self.transform(wave, rng)))

    def evasion_loss(self, model: Recogniser, wave: Tensor, goal: str, rng: Generator) -> Tensor:
        return model.loss(self.differentiable(wave, rng), goal)

    def assess(self, model: Recogniser, wave: Tensor, example: Example, rng: Generator) -> dict[str, float]:
        truth = model.transcribe(example.input) if example.label is None else example.label
        return {"recovery_wer": wer(truth, model.transcribe(self.transform(wave, rng)))}


class ScoreDetector(SpeechDefense):
    """Scores a clip by a differentiable `statistic`. Override `fit` to learn from benign clips."""

    @abstractmethod
    def statistic(self, model: Recogniser, wave: Tensor, rng: Generator) -> Tensor:
        """A scalar that is higher for adversarial audio. Its scale does not matter."""

    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        with torch.no_grad(), QuickLinear():
            return float(self.statistic(model, wave, rng))

    def evasion_loss(self, model: Recogniser, wave: Tensor, goal: str, rng: Generator) -> Tensor:
        return self.statistic(model, wave, rng)
