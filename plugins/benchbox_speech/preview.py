"""A clip and its perturbation as players and spectrograms."""

import io

import numpy as np
import torch
from torch import Tensor

from benchbox import Panel
from benchbox_speech.dsp.audio import to_wav

WINDOW, RANGE_DB = 256, 80
# From silent to loud, rising in lightness throughout.
COLOURS = np.array([(8, 6, 30), (80, 20, 120), (190, 55, 110), (250, 140, 70), (252, 250, 190)])


def panels(original: Tensor, perturbed: Tensor) -> list[Panel]:
    waves = {"Clean clip": original, "Adversarial clip": perturbed, "Perturbation": perturbed - original}
    levels = {title: _decibels(wave) for title, wave in waves.items()}
    # One scale for all three, so that the perturbation looks as quiet as it is.
    top = float(levels["Clean clip"].max())
    return [
        Panel(f"{title} (0 to 8 kHz)", [("image/png", _png(levels[title] - top)), ("audio/wav", to_wav(wave))])
        for title, wave in waves.items()
    ]


def _decibels(wave: Tensor) -> Tensor:
    hop = max(WINDOW // 2, len(wave) // 400)
    spectrum = torch.stft(wave, WINDOW, hop, window=torch.hann_window(WINDOW), pad_mode="constant", return_complex=True)
    return 20 * spectrum.abs().clamp_min(1e-9).log10()


def _png(levels: Tensor) -> bytes:
    from PIL import Image

    image = Image.fromarray((255 * (1 + levels / RANGE_DB).clamp(0, 1)).byte().flip(0).contiguous().numpy())
    stops = np.linspace(0, 255, len(COLOURS))
    image.putpalette(np.stack([np.interp(range(256), stops, each) for each in COLOURS.T], 1).astype(np.uint8).tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
