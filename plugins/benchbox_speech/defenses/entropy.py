from typing import ClassVar

from torch import Generator, Tensor

from benchbox_speech.defenses.base import ScoreDetector
from benchbox_speech.models.base import Recogniser


class Entropy(ScoreDetector):
    """Flags a clip about which the model is unsure: the mean entropy of its output over time."""

    identity_name = "Entropy"
    paper: ClassVar[str] = "Pizarro et al., DistriBlock (one of its features)"

    def statistic(self, model: Recogniser, wave: Tensor, rng: Generator) -> Tensor:
        scores = model.log_probabilities(wave)
        return -(scores.exp() * scores).sum(-1).mean()
