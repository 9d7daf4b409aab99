from typing import ClassVar, Literal

import torch
from torch import Generator, Tensor

from benchbox_speech.defenses.base import TransformDetector
from benchbox_speech.defenses.firm import PAPER
from benchbox_speech.dsp.recursion import recursive_filter

WEIGHTS = {"paper": [1 / 3, 1 / 3, 0, 0, 1 / 3], "equal": [1 / 5] * 5}


class RecursiveFilter(TransformDetector):
    """RF: flags a clip whose transcript changes under a fixed recursive low-pass filter.

    The paper does not give the filter behind its tables. The default is the only one that it shows (Eq. 6).
    """

    identity_name = "RecursiveFilter"
    paper: ClassVar[str] = PAPER

    weights: Literal["paper", "equal"] = "paper"
    """`paper` is y[n] = (x[n] + x[n-1] + y[n-2]) / 3. `equal` is the mean of FIRM's default filters."""

    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        return recursive_filter(wave, torch.tensor([WEIGHTS[self.weights]]), block=len(wave))
