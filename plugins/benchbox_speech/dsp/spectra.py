"""Filters that are given by their gain at each frequency. All of them pass gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from benchbox_speech.dsp.audio import RATE


def filtered(wave: Tensor, gain: Callable[[Tensor], Tensor]) -> Tensor:
    """`gain` is given the frequencies in Hz. The filter has no delay, and wraps around the clip's ends."""
    return torch.fft.irfft(torch.fft.rfft(wave) * gain(torch.fft.rfftfreq(len(wave), 1 / RATE)), len(wave))


def low_pass(wave: Tensor, cutoff: float) -> Tensor:
    return filtered(wave, lambda hertz: hertz < cutoff)


def bands(wave: Tensor, count: int) -> Tensor:
    """The wave's part in each of so many bands of equal width, as rows."""
    return torch.stack([in_bands(wave, kept) for kept in torch.eye(count, dtype=torch.bool)])


def in_bands(wave: Tensor, kept: Tensor) -> Tensor:
    """`kept` divides the spectrum into bands of equal width, and says of each whether it stays."""
    return filtered(wave, lambda hertz: kept[(hertz * 2 / RATE * len(kept)).long().clamp_max(len(kept) - 1)])
