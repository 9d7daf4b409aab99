"""A gradient for a score that has none, measured by turning each band of frequencies down a little."""

import torch
from torch import Tensor

from benchbox_speech.attacks.auto.opponent import Opponent
from benchbox_speech.attacks.auto.survey import BANDS
from benchbox_speech.attacks.gradient.passes import unit
from benchbox_speech.dsp import spectra

NUDGE = 0.1
MEASURE_EVERY = 10
"""In steps. A measurement takes a score for each band, and a score may take a pass of a model."""


class BandSlopes:
    """It is exact for a meter of the energy in some bands, and can lower a score below even the clean clip's."""

    def __init__(self, opponent: Opponent) -> None:
        self._opponent, self._calls, self._slopes = opponent, 0, torch.zeros(BANDS)

    def __call__(self, source: Tensor) -> Tensor:
        wave = source.detach()
        parts = spectra.bands(wave, BANDS)
        if self._calls % MEASURE_EVERY == 0:
            scores = torch.tensor(self._opponent.scores([wave, *(wave - NUDGE * parts)]), dtype=torch.float64)
            self._slopes = unit(scores[0] - scores[1:]).float()
        self._calls += 1
        # A band's level changes the faster with each sample, the less energy the band has.
        return unit((self._slopes / parts.square().sum(1).clamp_min(1e-12)) @ parts)
