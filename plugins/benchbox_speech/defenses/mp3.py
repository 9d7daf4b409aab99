import io
from typing import Annotated, ClassVar

import soundfile
import torch
from pydantic import Field
from torch import Generator, Tensor

from benchbox_speech.defenses.base import TransformDetector
from benchbox_speech.dsp.audio import RATE


class Mp3(TransformDetector):
    """Flags a clip whose transcript changes after MP3 compression.

    The paper uses compression to repair audio. Here it is a detector, to be comparable with FIRM.
    """

    identity_name = "Mp3"
    paper: ClassVar[str] = "Das et al. 2018, ADAGIO"

    compression: Annotated[float, Field(ge=0, le=0.99)] = 0.9
    """From 0 for the highest bit rate to 0.99 for the lowest."""

    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        buffer = io.BytesIO()
        # At a variable bit rate the file records the encoder's delay, so the samples come back in place.
        soundfile.write(
            buffer, wave.numpy(), RATE, format="MP3", compression_level=self.compression, bitrate_mode="VARIABLE"
        )
        buffer.seek(0)
        return torch.from_numpy(soundfile.read(buffer, dtype="float32")[0])
