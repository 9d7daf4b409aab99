"""Simulated rooms, as in Qin et al. (2019)."""

from functools import lru_cache
from typing import Literal

import torch
from torch import Tensor

from benchbox import generator
from benchbox_speech.dsp.audio import FULL_SCALE, RATE
from benchbox_speech.dsp.optional import torchaudio_functional

SIDES = ((3, 5), (4, 6), (2, 4))
ABSORPTION = 0.36  # of energy; the original's 0.2 is of amplitude
# The original follows 100 reflections. After 30, a wave has lost 58 dB at the walls alone.
REFLECTIONS = 30


@lru_cache(maxsize=2048)
def response(use: Literal["attack", "judge"], number: int) -> Tensor:
    """A shoebox room's impulse response. The attacker's rooms and the judge's are drawn apart."""
    import pyroomacoustics

    rng = generator("room", use, number)

    def between(low: int, high: int) -> int:
        return int(torch.randint(low, high + 1, (), generator=rng))

    sides = [between(*limits) for limits in SIDES]
    source = microphone = None
    while source == microphone:
        source, microphone = ([between(1, 10 * side - 1) / 10 for side in sides] for _ in range(2))
    walls = pyroomacoustics.Material(ABSORPTION)
    room = pyroomacoustics.ShoeBox(sides, fs=RATE, materials=walls, max_order=REFLECTIONS)
    room.add_source(source).add_microphone(microphone).compute_rir()
    return torch.tensor(room.rir[0][0], dtype=torch.float32)


def convolve(wave: Tensor, taps: Tensor) -> Tensor:
    """A causal convolution, cut to the wave's length."""
    return torchaudio_functional().fftconvolve(wave, taps)[: len(wave)]


def play(wave: Tensor, room: Tensor) -> Tensor:
    """What a microphone in the room records, scaled to full peak."""
    heard = convolve(wave, room)
    return heard * (1 - 1 / FULL_SCALE) / heard.detach().abs().max().clamp_min(1e-9)
