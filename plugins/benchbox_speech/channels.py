"""What speech passes through on its way to a recogniser."""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from benchbox import Channel
from benchbox_speech.dsp import audio, rooms

ATTACKERS_ROOMS = 1000


@dataclass(frozen=True)
class Rooms(Channel):
    """Playback in simulated rooms. The attacker's rooms are drawn apart from the judge's."""

    count: int

    @property
    def trials(self) -> int:
        return self.count

    def deliver(self, wave: Tensor, trial: int) -> Tensor:
        return audio.quantise(rooms.play(wave, rooms.response("judge", trial)))

    def simulate(self, wave: Tensor, rng: Generator) -> Tensor:
        return rooms.play(wave, rooms.response("attack", int(torch.randint(ATTACKERS_ROOMS, (), generator=rng))))
