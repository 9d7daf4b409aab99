"""The successes of one search, and the choice among them."""

from itertools import islice
from typing import NamedTuple

from torch import Tensor

from benchbox import Target
from benchbox_speech.attacks.gradient.evasion import Evasion
from benchbox_speech.attacks.gradient.objectives import Objective
from benchbox_speech.task import SPEECH

KEPT = 24
FINALISTS = 4
CONFIRMING_DRAWS, HOLDS = 8, 0.75


class _Candidate(NamedTuple):
    """The fields stand in the order in which candidates are sorted."""

    score: float
    cost: float
    step: int
    wave: Tensor


class Candidates:
    """Audio that reached the goal in the search, ordered by the defense's score and then by its cost."""

    def __init__(self, target: Target, clip: Tensor, objective: Objective, evasion: Evasion | None) -> None:
        self._target, self._clip, self._objective, self._evasion = target, clip, objective, evasion
        self._kept: list[_Candidate] = []
        self._confirmed: list[Tensor] = []

    def add_start(self, wave: Tensor) -> bool:
        """Keep the input that the search starts from, and return whether it reaches the goal."""
        self._confirmed += [wave] if self._holds(wave) else []
        return bool(self._confirmed)

    def offer(self, wave: Tensor, step: int) -> bool | None:
        """Keep audio that reached the goal. Returns whether it also gets past the defense, or None if not asked."""
        # The search may use a less precise model. The first success is checked at once, so that the attack
        # never turns to making quieter what is no success; the others only if they are about to be returned.
        if not self._confirmed:
            if not self._holds(wave):
                return False
            self._confirmed.append(wave)
        evasion = self._evasion
        score = evasion.check(wave, step) if evasion else 0.0
        if score is None:
            return None
        # Among equal scores against a random defense, a later step has had more training and less luck.
        cost = -step if evasion and evasion.random else self._cost(wave)
        self._kept = sorted([*self._kept, _Candidate(score, cost, step, wave)])[:KEPT]
        if success := evasion is None or score <= evasion.benign_score:
            self._target.claim()
        return success

    def best(self) -> Tensor | None:
        """The best candidate that holds on the real model, the start included."""
        holding = (each.wave for each in self._kept if self._holds(each.wave))
        finalists = [*islice(holding, FINALISTS if self._evasion else 1), *self._confirmed]
        return min(finalists, key=self._merit, default=None)

    def _merit(self, wave: Tensor) -> tuple[float, float]:
        return self._evasion.confirm(wave) if self._evasion else 0.0, self._cost(wave)

    def _cost(self, wave: Tensor) -> float:
        return float(self._objective.cost(wave - self._clip))

    def _holds(self, wave: Tensor) -> bool:
        target = self._target
        if not SPEECH.within(target.budget, SPEECH.size(self._clip, wave)):
            return False
        # Where the defense changes the audio, the bare model's transcript does not matter.
        if self._evasion and not self._evasion.detects:
            return True
        # A recogniser that samples must give the target on most draws, or one lucky draw would end the search.
        heard = [target.unmetered_model.transcribe(wave) for _ in range(CONFIRMING_DRAWS if target.randomized else 1)]
        return sum(map(self._objective.reached, heard)) >= HOLDS * len(heard)
