"""Generic transforms. A perturbation that survives them may survive a defense of which nothing is known."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

from benchbox_speech.dsp import audio, spectra
from benchbox_speech.dsp.everyday import between


def distort(wave: Tensor, rng: Generator) -> Tensor:
    """The wave after two of the transforms, each at a random strength. The gradient is kept."""
    for index in torch.randperm(len(_TRANSFORMS), generator=rng)[:2].tolist():
        wave = _TRANSFORMS[index](wave, rng)
    return wave


def _noise(wave: Tensor, rng: Generator) -> Tensor:
    return wave + torch.randn(len(wave), generator=rng) * audio.rms(wave.detach()) * 10 ** (-between(20, 40, rng) / 20)


def _low_pass(wave: Tensor, rng: Generator) -> Tensor:
    return spectra.low_pass(wave, between(3000, 7000, rng))


def _smooth(wave: Tensor, rng: Generator) -> Tensor:
    corner = between(1000, 4000, rng)
    return spectra.filtered(wave, lambda hertz: 1 / (1 + 1j * hertz / corner))


def _jitter(wave: Tensor, rng: Generator) -> Tensor:
    return wave.lerp(wave.roll(1), between(0, 1, rng) * torch.rand(len(wave), generator=rng))


def _shift(wave: Tensor, rng: Generator) -> Tensor:
    return wave.roll(round(between(-4, 4, rng)))


_TRANSFORMS: list[Callable[[Tensor, Generator], Tensor]] = [_noise, _low_pass, _smooth, _jitter, _shift]
