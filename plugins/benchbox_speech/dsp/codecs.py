"""Audio after a lossy codec."""

import io

import soundfile
import torch
from torch import Tensor

from benchbox_speech.dsp.audio import RATE


def mp3(wave: Tensor, compression: float) -> Tensor:
    """`compression` runs from 0 for the highest bit rate to 0.99 for the lowest."""
    buffer = io.BytesIO()
    # At a variable bit rate the file records the encoder's delay, so the samples come back in place.
    soundfile.write(buffer, wave.numpy(), RATE, format="MP3", compression_level=compression, bitrate_mode="VARIABLE")
    buffer.seek(0)
    return torch.from_numpy(soundfile.read(buffer, dtype="float32")[0])
