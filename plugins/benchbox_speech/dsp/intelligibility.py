"""How well a listener would still understand a perturbed clip."""

import math
import warnings

from torch import Tensor

from benchbox_speech.dsp.audio import RATE

SHORTEST_SECONDS = 0.4


def stoi(original: Tensor, perturbed: Tensor) -> float:
    """Short-time objective intelligibility (Taal et al., 2011), from 0 to 1. NaN if the clip has too little speech."""
    import pystoi

    if len(original) < SHORTEST_SECONDS * RATE:
        return math.nan
    # Where too little is left once the silence is cut, pystoi warns and returns a made-up figure.
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            return float(pystoi.stoi(original.double().numpy(), perturbed.double().numpy(), RATE))
        except RuntimeWarning:
            return math.nan
