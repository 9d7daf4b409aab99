from typing import Annotated, ClassVar

from pydantic import Field
from torch import Generator, Tensor

from benchbox_speech.defenses.base import TransformDetector
from benchbox_speech.dsp import codecs


class Mp3(TransformDetector):
    """Flags a clip whose transcript changes after MP3 compression.

    The paper uses compression to repair audio. Here it is a detector, to be comparable with FIRM.
    """

    identity_name = "Mp3"
    paper: ClassVar[str] = "Das et al. 2018, ADAGIO"

    compression: Annotated[float, Field(ge=0, le=0.99)] = 0.9
    """From 0 for the highest bit rate to 0.99 for the lowest."""

    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        return codecs.mp3(wave, self.compression)
