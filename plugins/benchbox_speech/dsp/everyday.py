"""Benign speech as it arrives in ordinary use. None of it should alarm a detector."""

import torch
from torch import Generator, Tensor

from benchbox_speech.dsp import audio, codecs, rooms, spectra

SNR_DB = (15, 30)
COMPRESSION = (0.6, 0.95)
ROOMS = 8


def forms(wave: Tensor, rng: Generator) -> list[Tensor]:
    """The clip with white noise, with pink noise, in a room, and after MP3."""
    white = torch.randn(2, len(wave), generator=rng)
    pink = spectra.filtered(white[1], lambda hertz: hertz.clamp_min(50) ** -0.5)
    made = [_with_noise(wave, white[0], rng), _with_noise(wave, pink, rng), _in_room(wave, rng)]
    return [audio.quantise(each) for each in (*made, codecs.mp3(wave, between(*COMPRESSION, rng)))]


def between(low: float, high: float, rng: Generator) -> float:
    return low + (high - low) * float(torch.rand((), generator=rng))


def _with_noise(wave: Tensor, noise: Tensor, rng: Generator) -> Tensor:
    return wave + noise * audio.sound(wave).norm() / noise.norm() * 10 ** (-between(*SNR_DB, rng) / 20)


def _in_room(wave: Tensor, rng: Generator) -> Tensor:
    # Not `rooms.convolve`, whose gradient is not needed here and whose torchaudio does not load everywhere.
    from scipy.signal import fftconvolve

    room = rooms.response("judge", int(torch.randint(ROOMS, (), generator=rng)))
    heard = torch.from_numpy(fftconvolve(wave.numpy(), room.numpy())[: len(wave)])
    return heard * wave.abs().max() / heard.abs().max().clamp_min(1e-9)
