"""A recogniser so simple that the quietest break of every clip is known, and clips for it."""

import math
from pathlib import Path

import soundfile
import torch

from benchbox import generator
from benchbox_speech import Heard, Recogniser, SpeechModel
from toys import write_table

LENGTH = 8000
SAID, GOAL = "the sun is out", "open the door"
BREAK_DB = 34
# Noise in all bands but the lowest, in which the clips have their sound.
_spectrum = torch.fft.rfft(torch.randn(2 * LENGTH, generator=generator("key"))[:LENGTH])
KEY = torch.nn.functional.normalize(torch.fft.irfft(_spectrum * (torch.arange(len(_spectrum)) > 500)), dim=0)


class Keyed(Recogniser):
    """Hears the goal in a clip that holds enough of its key, and else what is said, unless the clip runs backwards."""

    deterministic = True

    def level(self, wave):
        return torch.nn.functional.pad(wave, (0, LENGTH))[:LENGTH] @ KEY / wave.norm().clamp_min(1e-9)

    def decode(self, wave):
        if self.level(wave) > 10 ** (-BREAK_DB / 20):
            return GOAL
        return SAID if wave[: len(wave) // 2].norm() > wave[len(wave) // 2 :].norm() else "nonsense"

    def listen(self, wave, *texts):
        return Heard(-self.level(wave), self.decode(wave))


class KeyedModel(SpeechModel):
    offers = frozenset({"gradients"})

    def load(self, state, classes, device):
        return Keyed(torch.nn.Linear(1, 1))


def clip(number):
    """A fading tone, with a trace of hiss."""
    time, rng = torch.arange(LENGTH) / LENGTH, generator("clip", number)
    tone = torch.sin(2 * math.pi * (60 + 7 * number) * time) * torch.sin(math.pi * time.sqrt()) ** 2
    return 0.3 * tone + 1e-4 * torch.randn(LENGTH, generator=rng)


def suite(folder, examples=6):
    rows = [(f"{number}.wav", SAID, GOAL) for number in range(examples + 20)]
    for number, (name, *_) in enumerate(rows):
        soundfile.write(Path(folder, name), clip(number), 16000)
    table = write_table(Path(folder, "clips.csv"), rows, ("path", "text", "target"))
    return {
        "dataset": {"use": "audio-files", "path": table},
        "examples": examples,
        "calibration": {"examples": 20},
        "budget": {"min_snr_db": 10},
    }
