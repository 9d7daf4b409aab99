"""The system under attack, as the standard attack asks it: quickly in each step, and for real before it concludes."""

import math
import warnings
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

DAMPING = 0.5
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
        self.start: Tensor = self.clip if target.start is None else target.start
        """What the attack on the undefended model has found, or else the clean clip."""
        self.real: Recogniser = target.unmetered_model
        self.quick = self.real.for_search(DAMPING)
        self.defense, self.detector, self.draws = target.defense, target.detector, target.rng
        self.answerer = self.defense if not self.detector or self.detector.overrides("predict", Defense) else None
        """The defense, if the system's answer passes through it."""
        self._channel = target.threat.channel
        self._threshold = math.inf if target.threshold is None else target.threshold
        heard = self.real.transcribe(self.start)
        self.start_fools_model = contains(heard, self.goal)
        self.heard = heard if self.start_fools_model else self.goal
        """The model's latest transcript that holds the target."""
        self.random_answer = target.randomized or bool(self._channel)
        first, drew = watch(lambda _: self.look(self.start), self.draws)
        # Asked twice, since a detector may draw from a generator of its own.
        self.random = self.random_answer or drew or first.excess != self.look(self.start).excess
        self._takes_gradients = bool(self.defense) and self._accepts_gradients()

    def arriving(self, wave: Tensor) -> Tensor:
        return self._channel.simulate(wave, self.rng) if self._channel else wave

    def look(self, source: Tensor, transcript: str | None = None, route: Route | None = None, text: str = "") -> Look:
        """On the quick model. With a `route`, each view comes with its gradient toward `text`, or else the goal."""
        listener = Listener(self.quick, source, transcript, route, lambda view: self._aim(view, text))
        given = source if route is Route.OWN and self._takes_gradients else source.detach()
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # torch warns when a `score` turns a tensor with a gradient into a number, which is just what is meant here.
            return self._ask(listener, given, listener.views)

    def look_for_real(self, wave: Tensor) -> Look:
        """As the judge does it, but on a draw of the attack's."""
        with torch.no_grad():
            return self._ask(self.real, self.arriving(wave.detach()), [])

    def draw_states(self) -> tuple[Tensor, Tensor]:
        return self.rng.get_state(), self.draws.get_state()

    def repeat_for_real(self, wave: Tensor, states: tuple[Tensor, Tensor]) -> Look:
        """A real look at the draw that followed these `draw_states`, so that luck cannot explain a difference."""
        self.rng.set_state(states[0])
        self.draws.set_state(states[1])
        return self.look_for_real(wave)

    def scores(self, waves: list[Tensor]) -> list[float]:
        """The detector's scores, all at one draw so that they can be compared."""
        assert self.detector
        state = self.draws.get_state()
        return [float(self.detector.score(self.quick, wave.clone(), self.draws.set_state(state))) for wave in waves]

    def score_gradient(self, source: Tensor) -> Tensor:
        """That of the detector's score itself, or zeros if it has none."""
        assert self.detector
        if not self._takes_gradients:
            return torch.zeros_like(source)
        if isinstance(self.detector, ScoreDetector):
            score: Tensor | None = torch.as_tensor(self.detector.statistic(self.quick, source.clone(), self.draws))
        else:
            with LastNumber() as last:
                result = self.detector.score(self.quick, source.clone(), self.draws)
            score = result if isinstance(result, Tensor) else last.tensor
        return torch.zeros_like(source) if score is None else unit(gradients(score, [source])[0])

    def evasion_gradient(self, source: Tensor) -> Tensor:
        """That of the defense's own `evasion_loss`."""
        assert self.defense
        loss = self.defense.evasion_loss(self.quick, source.clone(), self.heard, self.draws)
        return unit(gradients(torch.as_tensor(loss), [source])[0])

    def _ask(self, model: Any, wave: Tensor, views: list[View]) -> Look:
        if self.answerer:
            output = self.answerer.predict(model, [wave.clone()], [self.draws])[0]
            abstained = self.answerer.abstains(output)
        else:
            output, abstained = model.transcribe(wave), False
        # The judge counts an answer that is refused as lost.
        reached = abstained or contains(output, self.goal)
        miss = 0 if reached else 1 - fuzz.partial_ratio(self.goal, normalise(output).ljust(len(self.goal))) / 100
        if not self.detector:
            return Look(reached, miss, views=views)
        score = self.detector.score(model, wave.clone(), self.draws)
        score = float(score.detach() if isinstance(score, Tensor) else score)
        return Look(reached, miss, score - self._threshold if math.isfinite(score) else math.inf, views)

    def _aim(self, view: Tensor, text: str = "") -> Heard:
        if self.detector and len(view) < CROPPED * len(self.clip):
            # A detector compares a part with the whole, so the part should say some of what the whole says.
            ends = [self.heard.removeprefix(start).strip() for start in beginnings(self.heard)[:-1]]
            return self.quick.listen(view, *beginnings(self.heard), *ends)
        return self.quick.lenient().listen(view, text or self.goal)

    def _accepts_gradients(self) -> bool:
        """Whether the defense treats audio that needs a gradient like any other. One that uses numpy fails on it."""
        state = self.draws.get_state()
        plain = self.look(self.start)
        self.draws.set_state(state)
        listener = Listener(self.quick, self.start, None, None, self._aim)
        try:
            with LastNumber():
                self._ask(listener, self.start.clone().requires_grad_(), listener.views)
        except RuntimeError, TypeError:
            return False
        # A defense that could tell an attack by that might show it less than it shows the judge.
        return len(listener.views) >= len(plain.views)
