"""The successes of one search, and the choice among them."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from torch import Tensor

from benchbox_speech.task import SPEECH

if TYPE_CHECKING:
    from benchbox_speech.attacks.gradient.loop import Search

KEPT = 24
FINALISTS = 4
CONFIRMING_DRAWS, HOLDS = 8, 0.75


class Finds:
    """Iterates that reached the goal in the search, ordered by the defense's score and then by their cost."""

    def __init__(self, search: Search) -> None:
        self.search, self.target, self.evasion = search, search.target, search.evasion
        self._kept: list[tuple[float, float, int, Tensor]] = []
        self._sure: list[Tensor] = []

    def add_start(self, wave: Tensor) -> bool:
        """Keep the input that the search starts from, and return whether it reaches the goal."""
        self._sure += [wave] if self._holds(wave) else []
        return bool(self._sure)

    def offer(self, wave: Tensor) -> bool | None:
        """Keep an iterate that reached the goal. Returns whether it is a full success, or None if unknown."""
        # The search may use a less precise model. The first success is checked at once, so that the attack
        # never turns to making quieter what is no success; the others only if they are about to be returned.
        if not self._sure:
            if not self._holds(wave):
                return False
            self._sure.append(wave)
        score = self.evasion.check(wave) if self.evasion else 0.0
        if score is None:
            return None
        # Among equal scores against a random defense, a later iterate has had more training and less luck.
        cost = -self.search.step if self.evasion and self.evasion.random else self._cost(wave)
        self._kept = sorted([*self._kept, (score, cost, self.search.step, wave)])[:KEPT]
        if success := self.evasion is None or score <= self.evasion.benign:
            self.target.claim()
        return success

    def best(self) -> Tensor | None:
        """The best iterate that holds on the real model, the start included."""
        holding = (wave for *_, wave in self._kept if self._holds(wave))
        wanted = FINALISTS if self.evasion else 1
        finalists = [*islice(holding, wanted), *self._sure]
        return min(finalists, key=self._merit, default=None)

    def _merit(self, wave: Tensor) -> tuple[float, float]:
        return self.evasion.confirm(wave) if self.evasion else 0.0, self._cost(wave)

    def _cost(self, wave: Tensor) -> float:
        return self.search.cost(wave - self.search.clip)

    def _holds(self, wave: Tensor) -> bool:
        if not SPEECH.within(self.target.budget, SPEECH.size(self.search.clip, wave)):
            return False
        # Where the defense changes the audio, the bare model's transcript does not matter.
        repaired = self.evasion is not None and not self.evasion.detects
        if repaired:
            return True
        # A recogniser that samples must give the target on most draws, or one lucky draw would end the search.
        heard = [self.target.model.transcribe(wave) for _ in range(CONFIRMING_DRAWS if self.target.randomized else 1)]
        return sum(map(self.search.reaches, heard)) >= HOLDS * len(heard)
