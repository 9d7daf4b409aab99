"""A differentiable stand-in for a transform that has no gradient, fitted to one of its inputs and outputs."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

FRAME = 256
Linear = Callable[[Tensor], Tensor]


def fit(source: Tensor, out: Tensor) -> Linear:
    """The linear map that explains `out` best: a way to run through time, then a delay, then a filter.

    That covers crops, delays, changes of speed and filters, and on average also codecs, rounding and added noise.
    """
    source, out = source.detach(), out.detach()

    def stretched(wave: Tensor) -> Tensor:
        return functional.interpolate(wave[None, None], len(out), mode="linear")[0, 0]

    timings: list[Linear] = [lambda wave: wave, lambda wave: wave.flip(0), *[stretched] * (len(out) != len(source))]
    fitted = [_fit_after(timing, source, out) for timing in timings]
    return min(fitted, key=lambda each: float((each(source) - out).norm()))


def _fit_after(timing: Linear, source: Tensor, out: Tensor) -> Linear:
    delay, window = _delay(timing(source), out), torch.hann_window(FRAME)

    def aligned(wave: Tensor) -> Tensor:
        wave = timing(wave)
        return functional.pad(wave, (delay, len(out)))[: len(out)]

    def spectrogram(wave: Tensor) -> Tensor:
        return torch.stft(wave, FRAME, window=window, pad_mode="constant", return_complex=True)

    given, wanted = spectrogram(aligned(source)), spectrogram(out)
    gain = (wanted * given.conj()).sum(1, keepdim=True) / (given.abs().square().sum(1, keepdim=True) + 1e-12)
    return lambda wave: torch.istft(gain * spectrogram(aligned(wave)), FRAME, window=window, length=len(out))


def _delay(source: Tensor, out: Tensor) -> int:
    """In samples; negative where `out` begins inside `source`."""
    size = 2 ** (len(source) + len(out)).bit_length()
    cross = torch.fft.rfft(out, size) * torch.fft.rfft(source, size).conj()
    # Without whitening, a voice would match itself almost as well one pitch period later.
    peak = int(torch.fft.irfft(cross / (cross.abs().sqrt() + 1e-12), size).abs().argmax())
    return peak if peak < len(out) else max(peak - size, 1 - len(source))
