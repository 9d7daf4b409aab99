"""The frequency masking threshold of Qin et al. (2019), and how far a perturbation exceeds it."""

import math
from functools import cache

import torch
from torch import Tensor

from benchbox_speech.dsp.audio import RATE

WINDOW, HOP = 2048, 512
LOUDEST_DB = 96


@cache
def _scales() -> tuple[Tensor, Tensor]:
    """Each bin on the Bark scale, and the threshold in quiet there, in dB."""
    hertz = torch.fft.rfftfreq(WINDOW, 1 / RATE)
    bark = 13 * torch.atan(0.00076 * hertz) + 3.5 * torch.atan((hertz / 7500) ** 2)
    khz = hertz / 1000
    quiet = 3.64 * khz**-0.8 - 6.5 * torch.exp(-0.6 * (khz - 3.3) ** 2) + 0.001 * khz**4 - 12
    return bark, quiet.masked_fill(bark <= 1, -math.inf)


def _power(wave: Tensor) -> Tensor:
    wave = torch.nn.functional.pad(wave, (0, max(0, WINDOW - len(wave))))
    spectrum = torch.fft.rfft(wave.unfold(0, WINDOW, HOP) * torch.hann_window(WINDOW)) / WINDOW
    # Not abs() squared, which has no gradient at 0.
    return 8 / 3 * (spectrum.real.square() + spectrum.imag.square())


class Masking:
    """The threshold that one clip sets, as linear power in which the clip's loudest bin is at 96 dB.

    Two departures from the released code: a perturbation's power is scaled by 8/3 as the clip's is, not by
    its square, and every masker below the threshold in quiet is dropped, not only one with a close neighbour.
    """

    def __init__(self, wave: Tensor) -> None:
        power = _power(wave)
        self._gain = 10 ** (LOUDEST_DB / 10) / max(float(power.max()), 1e-19)
        self.threshold = _threshold(power * self._gain)

    def excess(self, delta: Tensor) -> Tensor:
        """The paper's loss: the mean power above the threshold."""
        return (_power(delta) * self._gain - self.threshold).relu().mean()

    def excess_db(self, delta: Tensor) -> Tensor:
        """The mean number of dB above the threshold, in which quiet bins count as much as loud ones."""
        return 10 * (_power(delta) * self._gain / self.threshold.clamp_min(1e-2)).clamp_min(1).log10().mean()


def _threshold(power: Tensor) -> Tensor:
    from benchbox_speech.dsp.kernels import thin_maskers

    bark, quiet = _scales()
    left, centre, right = power[:, :-2], power[:, 1:-1], power[:, 2:]
    levels = 10 * torch.log10(left + centre + right)
    peaks = (centre > left) & (centre > right) & (levels > quiet[1:-1])
    thin_maskers(peaks.numpy(), levels.numpy(), bark[1:-1].numpy())
    threshold = (10 ** (quiet / 10)).repeat(len(power), 1)
    # In chunks that stay in the processor's cache.
    for maskers in peaks.nonzero().split(128):
        frame, bin = maskers.unbind(1)
        level, place = levels[frame, bin, None], bark[bin + 1, None]
        distance = bark - place
        # The two slopes meet at the masker, so the spread is the lower of the two lines.
        spread = torch.minimum(27 * distance, (-27 + 0.37 * (level - 40).relu()) * distance)
        spread.add_(level - 6.025 - 0.275 * place).mul_(math.log(10) / 10).clamp_(min=-60).exp_()
        threshold.index_add_(0, frame, spread)
    return threshold
