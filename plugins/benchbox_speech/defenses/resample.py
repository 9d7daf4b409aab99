from typing import Annotated, ClassVar

from pydantic import Field
from torch import Generator, Tensor

from benchbox_speech.defenses.base import TransformDetector
from benchbox_speech.dsp import spectra
from benchbox_speech.dsp.audio import RATE


class Resample(TransformDetector):
    """Flags a clip whose transcript changes after ideal resampling to a lower rate and back."""

    identity_name = "Resample"
    paper: ClassVar[str] = "Hussain et al. 2021, WaveGuard"

    rate: Annotated[int, Field(ge=1000, lt=RATE)] = 8000
    """The lower rate, in Hz."""

    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        return spectra.low_pass(wave, self.rate / 2)
