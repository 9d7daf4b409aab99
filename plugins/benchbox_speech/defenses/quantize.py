from typing import Annotated, ClassVar

from pydantic import Field
from torch import Generator, Tensor

from benchbox_speech.defenses.base import TransformDetector


class Quantize(TransformDetector):
    """Flags a clip whose transcript changes when its samples are rounded to fewer bits."""

    identity_name = "Quantize"
    paper: ClassVar[str] = "Hussain et al. 2021, WaveGuard"

    bits: Annotated[int, Field(ge=2, le=15)] = 6
    """The bits that cover the range from -1 to 1."""

    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        levels = 2 ** (self.bits - 1)
        return (wave * levels).round() / levels
