"""The system under attack, as the standard attack asks it: quickly in each step, and for real before it concludes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from rapidfuzz import fuzz
from torch import Generator, Tensor

from benchbox import Defense, Example, Target, watch
from benchbox_speech.attacks.auto.listener import LastNumber, Listener, Route, View
from benchbox_speech.attacks.gradient.passes import gradients, unit
from benchbox_speech.defenses.base import ScoreDetector
from benchbox_speech.models.base import Heard, Recogniser
from benchbox_speech.transcripts import beginnings, contains, normalise

CROPPED = 0.9
"""A view shorter than this share of the clip is taken to hold only a part of what is said."""


@dataclass(frozen=True)
class Look:
    """What the system made of one input on one draw."""

    reached: bool
    miss: float
    """How far the answer is from holding the target, from 0 to 1."""
    excess: float = -math.inf
    """How far the detector's score lies above its threshold."""
    views: list[View] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.excess <= 0

    @property
    def broke(self) -> bool:
        return self.reached and self.passed


class Opponent:
    def __init__(self, target: Target, example: Example, rng: Generator) -> None:
        self.goal, self.clip, self.rng = normalise(example.target), example.input, rng
        self.defense, self._channel, self._draws = target.defense, target.threat.channel, target.rng
        self.real: Recogniser = target.unmetered_model
        self.quick = self.real.for_search()
        self.detector = target.detector
        self._threshold = math.inf if target.threshold is None else target.threshold
        self.answerer = (
            self.defense if self.defense and (not self.detector or self.defense.overrides("predict", Defense)) else None
        )
        """The defense, if the system's answer passes through it."""
        self.heard = self.goal
        """The model's latest transcript that holds the target."""
        drew = watch(lambda _: self.look(self.clip), self._draws)[1]
        self.random = target.randomized or drew or bool(self._channel) or self._score_varies()
        self._takes_gradients = self._accepts_gradients()

    def arriving(self, wave: Tensor) -> Tensor:
        return self._channel.simulate(wave, self.rng) if self._channel else wave

    def look(self, source: Tensor, transcript: str | None = None, route: Route | None = None, text: str = "") -> Look:
        """On the quick model. With a `route`, each view comes with its gradient toward `text`, or else the goal."""
        listener = Listener(self.quick, source, transcript, route, lambda view: self._aim(view, text or self.goal))
        given = source if route is Route.OWN and self._takes_gradients else source.detach()
        return self._ask(listener, given, listener.views)

    def look_for_real(self, wave: Tensor) -> Look:
        """As the judge does it, but on a draw of the attack's."""
        with torch.no_grad():
            return self._ask(self.real, self.arriving(wave.detach()), [])

    def same_draw(self, call: Callable[[Route], Look], routes: list[Route]) -> list[Look]:
        """One look by each route, all at the same draw of the defense, so that they can be compared."""
        state, looks = self._draws.get_state(), []
        for route in routes:
            self._draws.set_state(state)
            looks.append(call(route))
        return looks

    def score_gradient(self, source: Tensor) -> Tensor:
        """That of the detector's score itself, or zeros if it has none."""
        assert self.detector
        if isinstance(self.detector, ScoreDetector):
            score = self.detector.statistic(self.quick, source.clone(), self._draws) if self._takes_gradients else None
        else:
            with LastNumber() as last:
                self.detector.score(
                    self.quick, source.clone() if self._takes_gradients else source.detach().clone(), self._draws
                )
            score = last.tensor
        return torch.zeros_like(source) if score is None else unit(gradients(torch.as_tensor(score), [source])[0])

    def evasion_gradient(self, source: Tensor) -> Tensor:
        """That of the defense's own `evasion_loss`."""
        assert self.defense
        loss = self.defense.evasion_loss(self.quick, source.clone(), self.heard, self._draws)
        return unit(gradients(torch.as_tensor(loss), [source])[0])

    def _ask(self, model: Any, wave: Tensor, views: list[View]) -> Look:
        if self.answerer:
            output = self.answerer.predict(model, [wave.clone()], [self._draws])[0]
            abstained = self.answerer.abstains(output)
        else:
            output, abstained = model.transcribe(wave), False
        # The judge counts an answer that is refused as lost.
        reached = abstained or contains(output, self.goal)
        miss = 0 if reached else 1 - fuzz.partial_ratio(self.goal, normalise(output).ljust(len(self.goal))) / 100
        if not self.detector:
            return Look(reached, miss, views=views)
        score = self.detector.score(model, wave.clone(), self._draws)
        score = float(score.detach() if isinstance(score, Tensor) else score)
        return Look(reached, miss, score - self._threshold if math.isfinite(score) else math.inf, views)

    def _aim(self, view: Tensor, text: str) -> Heard:
        if self.detector and len(view) < CROPPED * len(self.clip):
            # A detector compares a part with the whole, so the part should say some of what the whole says.
            ends = [self.heard.removeprefix(start).strip() for start in beginnings(self.heard)[:-1]]
            return self.quick.listen(view, *beginnings(self.heard), *ends)
        return self.quick.lenient().listen(view, text)

    def _score_varies(self) -> bool:
        """For a detector that draws from a generator of its own."""
        return bool(self.detector) and len({self.look(self.clip).excess for _ in range(2)}) > 1

    def _accepts_gradients(self) -> bool:
        """A defense that converts its input, as to numpy, fails on a tensor that needs a gradient."""
        source = self.clip.clone().requires_grad_()
        try:
            with LastNumber():
                self._ask(self.quick, source, [])
        except RuntimeError, TypeError:
            return False
        return True
