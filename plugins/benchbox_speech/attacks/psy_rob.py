from typing import Any, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Generator, Tensor

from benchbox import Attack, Defense, Example, Target
from benchbox_speech.attacks.cw import SHRINK
from benchbox_speech.attacks.gradient.attack import GradientAttack
from benchbox_speech.attacks.gradient.candidates import Finds
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.attacks.psy_imp import PAPER
from benchbox_speech.dsp import rooms
from benchbox_speech.dsp.audio import FULL_SCALE
from benchbox_speech.models.base import Heard

ATTACK_ROOMS = 1000
SECOND_STEP_SHARE, SECOND_ALLOWANCE = 0.1, 300 / FULL_SCALE


class Robust(GradientAttack):
    """PsyRob: reaches the target after playback, by descending in another simulated room at every step.

    It is judged in rooms that it never saw, and has no budget but its own bound. Like the released code it has
    no masking loss. Under the original rule, the last two thirds of the steps are the second stage, which here
    starts from the first stage's perturbation.
    """

    identity_name = "Robust"
    paper: ClassVar[str] = PAPER

    adaptive: Literal[False] = False
    """This attack has no adaptive form."""
    budget: dict[str, Any] | None = Field(default={}, validate_default=True)
    steps: PositiveInt = 400
    """Gradient steps for each clip."""
    rooms: PositiveInt = 20

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        return None

    def search(self, target: Target, example: Example, rng: Generator) -> Search:
        return _RoomSearch(self, target, example, rng)


class _RoomSearch(Search):
    original_step = 50.0
    first_step, half_life, betas = 0.2, 200, (0.7, 0.95)

    def __init__(self, attack: Robust, target: Target, example: Example, rng: Generator) -> None:
        super().__init__(attack, target, example, rng)
        if self.fast and attack.bound is None:
            # The most that the original rule's two stages allow.
            self.bound = self.original_bound / FULL_SCALE + SECOND_ALLOWANCE
        self.second_stage = False

    def deliver(self, wave: Tensor) -> Tensor:
        number = int(torch.randint(ATTACK_ROOMS, (), generator=self.rng))
        return super().deliver(rooms.play(wave, rooms.response("attack", number)))

    def pace(self) -> float:
        # Falling to nothing, so that the last iterate owes little to the last room.
        return super().pace() * (1 - self.step / self.attack.steps if self.fast else 1)

    def consider(self, wave: Tensor, heard: Heard, finds: Finds) -> None:
        # A success in one room says little, so no iterate is singled out: the last has met the most rooms.
        if self.fast:
            return
        peak = float(self.delta.abs().max())
        if not self.second_stage and self.step >= self.attack.steps // 3:
            self.second_stage, self.bound = True, peak + SECOND_ALLOWANCE
            self.step_size *= SECOND_STEP_SHARE
            self.restart()
        elif not self.second_stage and self.reaches(heard.transcript):
            self.bound = SHRINK * min(self.bound, peak)
