"""Shapes: which perturbations a search can make."""

import math

from torch import Tensor

from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.dsp.audio import FULL_SCALE
from benchbox_speech.task import SpeechBudget


class Shape:
    """Any perturbation whose samples stay within `bound`. A subclass can restrict it, as to a band of frequencies."""

    def __init__(self, bound: float = math.inf) -> None:
        self.bound = bound

    def apply(self, delta: Tensor) -> Tensor:
        """The perturbation that the search's variable stands for. It must be linear, and pass gradients."""
        return delta

    def update(self, progress: Progress) -> None:
        """Called whenever the search has learned whether a step was a success."""

    def project(self, delta: Tensor, speech: Tensor, budget: SpeechBudget) -> Tensor:
        """Bring the variable within `bound`, and its perturbation within the budget, which is relative to `speech`."""
        delta = delta.clamp(-self.bound, self.bound)
        # Both of the budget's limits leave room for the rounding to 16 bits.
        if budget.max_peak_db is not None:
            peak = float(speech.abs().max()) * 10 ** (budget.max_peak_db / 20)
            limit = max(0.0, peak - 1 / FULL_SCALE)
            delta = delta.clamp(-limit, limit)
            delta = delta * min(1, limit / float(self.apply(delta).abs().max() or 1))
        if budget.min_snr_db is not None:
            radius = float(speech.norm()) * 10 ** (-budget.min_snr_db / 20)
            radius = max(0.0, radius - 0.51 * math.sqrt(len(delta)) / FULL_SCALE)
            delta = delta * min(1, radius / float(self.apply(delta).norm() or 1))
        return delta
