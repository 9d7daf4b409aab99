"""One search in the race."""

import math
from collections import abc
from statistics import fmean

import torch
from torch import Tensor

from benchbox_speech.attacks.auto.descent import Descent
from benchbox_speech.attacks.auto.lanes import Lane
from benchbox_speech.attacks.auto.opponent import Look, Opponent
from benchbox_speech.attacks.auto.survey import joint
from benchbox_speech.attacks.gradient.passes import Answer, Question, gradients, unit
from benchbox_speech.dsp import audio
from benchbox_speech.transcripts import contains

LEAST_WEIGHT, MOST_WEIGHT, REWEIGHT = 0.25, 8, 1.1
FEWEST_SCORES = 5


class Runner:
    def __init__(self, lane: Lane, opponent: Opponent, descent: Descent) -> None:
        self.lane, self.descent, self._opponent = lane, descent, opponent
        self.looks: list[Look] = []
        """One for each step so far, without its views."""
        self.heard = opponent.heard
        self._weight = 1.0

    @property
    def wave(self) -> Tensor:
        """The present input, exactly as it would be exported."""
        return audio.quantise(self._opponent.clip + self.descent.delta)

    def probe(self) -> abc.Generator[Question, Answer, tuple[Look, Tensor]]:
        """What the system makes of the present input, and the gradient to descend from there."""
        lane, opponent = self.lane, self._opponent
        wave = self.wave.requires_grad_()
        arriving = opponent.arriving(wave)
        source = arriving.detach().requires_grad_()
        transcript, total = None, torch.zeros_like(source)
        # Where the answer comes from a view, what the bare model would hear does not matter.
        if not (opponent.answerer and lane.route):
            heard, gradient = yield Question(opponent.quick.lenient(), source, opponent.goal)
            transcript, total = heard.transcript, unit(gradient)
            self.heard = transcript if contains(transcript, opponent.goal) else self.heard
        opponent.heard = self.heard
        look = opponent.look(source, transcript, lane.route, lane.text)
        if look.reached != look.passed:
            # Evasion gains weight while only the detector is in the way, and yields while only the goal is missed.
            self._weight = min(max(self._weight * REWEIGHT ** (1 if look.reached else -1), LEAST_WEIGHT), MOST_WEIGHT)
        if any(view.gradient is not None for view in look.views):
            total = total + self._weight * joint(look.views)
        if lane.evade:
            total = total + self._weight * lane.evade(source)
        return look, lane.shape(gradients((arriving * total).sum(), [wave])[0])

    def successes(self, last: int) -> int:
        return sum(look.broke for look in self.looks[-last:])

    def shortfall(self, last: int, scale: float) -> float:
        """How far the latest steps were from a break. A score's excess over the threshold counts as 1 at `scale`."""
        # To pass without reaching the goal is no progress: the clean clip does as much.
        return fmean(
            min(max(look.excess / scale, 0), 1) if look.reached else 1 + look.miss for look in self.looks[-last:]
        )

    def excess_while_fooling(self, steps: int) -> float:
        """The mean excess of the score over the later half of the first so many steps, where the goal was reached."""
        fooling = [look.excess for look in self.looks[steps // 2 : steps] if look.reached]
        return fmean(fooling) if len(fooling) >= FEWEST_SCORES else math.nan
