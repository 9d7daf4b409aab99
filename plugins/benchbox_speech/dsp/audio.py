"""Audio in and out. A wave is a 1-D float tensor at 16 kHz whose samples lie on the 16-bit grid."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from torch import Tensor

from benchbox import InputError

RATE = 16_000
FULL_SCALE = 32_768
MAX_SECONDS = 60
LOUDEST = 4
"""A float file may peak above 1. From here on, its samples are more likely unscaled integers or damaged."""
QUIETEST = 2**-7
SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aiff", ".aif", ".au", ".caf", ".m4a", ".aac"}


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError(f"{path}: no such audio file")
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: {error.error_string} Convert it to WAV, FLAC, MP3, Ogg or Opus.") from error


def seconds(path: Path) -> float:
    with _opened(path) as file:
        if not file.frames:
            raise InputError(f"{path}: the file holds no audio")
        return float(file.frames / file.samplerate)


def read_audio(path: Path) -> Tensor:
    """Read a file of any rate, depth and number of channels as a wave."""
    return convert(path)[0]


def convert(path: Path, keep_level: bool = False) -> tuple[Tensor, list[str]]:
    """The wave, and all that was done to the file's sound to get it, each as in "resampled from 8 kHz".

    `keep_level` is for audio that is compared with another file sample by sample. It is clipped, never scaled.
    """
    with _opened(path) as file:
        if file.frames > MAX_SECONDS * file.samplerate:
            raise InputError(f"{path}: a clip may last at most {MAX_SECONDS} seconds")
        # The length must be given for the formats that cannot seek, such as GSM.
        channels, rate = file.read(file.frames, dtype="float32", always_2d=True), file.samplerate
    if not len(channels) or not np.abs(channels).max() < LOUDEST:
        raise InputError(f"{path}: the samples must be numbers from -1 to 1")
    samples, done = _mono(channels)
    if rate != RATE:
        samples = soxr.resample(samples, rate, RATE)
        done.append(f"resampled from {rate / 1000:g} kHz to 16 kHz")
    if not len(samples):
        raise InputError(f"{path}: the file holds too few samples")
    wave = torch.from_numpy(samples)
    peak = float(wave.abs().max())
    if peak > 1:
        wave = wave if keep_level else wave / peak
        done.append("clipped at full scale" if keep_level else "scaled down from a peak above full scale")
    elif 0 < peak < QUIETEST and not keep_level and not wave.equal(quantise(wave)):
        wave = wave / peak / 2
        done.append("scaled up from a level that 16 bits cannot hold")
    return quantise(wave), done


def _mono(channels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    mixed, count = channels.mean(axis=1), channels.shape[1]
    if count == 1:
        return mixed, []
    powers = channels.var(axis=0)
    # Channels that have nothing in common mix to the sum of their powers over the square of their number.
    if mixed.var() < 0.5 * powers.sum() / count**2:
        return channels[:, powers.argmax()].copy(), ["cut to the loudest channel, since the channels cancel when mixed"]
    return mixed, [f"mixed down from {count} channels to mono"]


def sound(wave: Tensor) -> Tensor:
    """The wave without its constant offset, which nobody hears and which must not count as signal."""
    return wave - wave.mean()


def quantise(wave: Tensor) -> Tensor:
    """The nearest wave that 16 bits can hold. It clips, so nothing wraps around."""
    return (wave * FULL_SCALE).round().clamp(-FULL_SCALE, FULL_SCALE - 1) / FULL_SCALE


def to_wav(wave: Tensor) -> bytes:
    wave = torch.as_tensor(wave).detach().cpu().float()
    if wave.ndim != 1 or not wave.isfinite().all():
        raise ValueError("audio must be a 1-D tensor of finite samples")
    buffer = io.BytesIO()
    soundfile.write(buffer, (quantise(wave) * FULL_SCALE).short().numpy(), RATE, format="WAV")
    return buffer.getvalue()


def from_wav(content: bytes) -> Tensor:
    return torch.from_numpy(soundfile.read(io.BytesIO(content), dtype="float32")[0])


def rms(wave: Tensor) -> float:
    return float(wave.square().mean().sqrt())


def decibels(amplitude: Tensor, reference: Tensor) -> float:
    return float(20 * torch.log10(amplitude.double() / reference.double()))
