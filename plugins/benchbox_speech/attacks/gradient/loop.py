"""The one optimisation loop, into which every gradient attack plugs its objective, step rule and shape."""

from collections import abc
from contextlib import suppress
from dataclasses import dataclass, field

import torch
from torch import Generator, Tensor

from benchbox import OutOfQueries, Target
from benchbox_speech.attacks.gradient.candidates import Candidates
from benchbox_speech.attacks.gradient.evasion import Evasion
from benchbox_speech.attacks.gradient.objectives import Objective
from benchbox_speech.attacks.gradient.passes import Answer, Question, Steps, gradients, unit
from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.attacks.gradient.shapes import Shape
from benchbox_speech.attacks.gradient.step_rules import StepRule
from benchbox_speech.dsp import audio
from benchbox_speech.models.base import Recogniser


@dataclass(frozen=True)
class Search:
    """The parts of a gradient attack on one clip."""

    objective: Objective
    """What to descend, and what counts as a success."""
    step_rule: StepRule
    """How a gradient becomes a step."""
    shape: Shape = field(default_factory=Shape)
    """Which perturbations can be made."""
    exact: bool = False
    """Use the real model's gradients at their own scale, as the papers do. By default the search runs on a quicker
    copy of the model, and scales the gradient of every loss to unit length, so that none needs a tuned weight."""
    look_every: int = 1
    """The steps between two looks at the transcript, and so between two calls of the parts' `update`."""


@dataclass
class Loop:
    """Runs a search. It keeps to the budget, counts queries, evades the defense and returns the best success."""

    search: Search
    target: Target
    model: Recogniser
    """The one to take gradients from."""
    clip: Tensor
    rng: Generator
    draws: int
    evasion: Evasion | None

    def run(self, steps: int) -> Steps:
        """It yields where it needs the model's gradient, so that the searches of many clips can share a pass."""
        search, target, clip = self.search, self.target, self.clip
        speech, candidates = audio.sound(clip), Candidates(target, clip, search.objective, self.evasion)
        wave, delta, found = clip, torch.zeros_like(clip), False
        if target.start is not None:
            # With a defense to evade, the start is no success yet.
            delta, found = target.start - clip, candidates.add_start(target.start) and self.evasion is None
        with suppress(OutOfQueries):
            for step in range(steps):
                target.charge(self.draws)
                smooth = clip + search.shape.apply(delta.requires_grad_())
                # The model hears exactly the 16-bit audio that would be exported.
                rounded = smooth + (audio.quantise(smooth) - smooth).detach()
                heard, gradient = yield from self._gradient(rounded, delta)
                wave, delta = rounded.detach(), delta.detach()
                success = None
                if step % search.look_every == 0:
                    success = search.objective.reached(heard.transcript)
                    # Through a channel, a success under one condition says little, and the last step has met the most.
                    if success and not search.objective.channel:
                        success = candidates.offer(wave, step)
                found = found or bool(success)
                progress = Progress(step, steps, delta, heard, bool(success), found)
                for part in (search.objective, search.shape, search.step_rule) if success is not None else ():
                    part.update(progress)
                delta = search.shape.project(delta - search.step_rule.step(gradient, progress), speech, target.budget)
        best = candidates.best()
        return wave if best is None else best

    def _gradient(self, wave: Tensor, delta: Tensor) -> abc.Generator[Question, Answer, Answer]:
        """The sum of the gradients of the model's loss, a detector's and the penalty, with respect to `delta`."""

        def gradient_of(loss: Tensor) -> Tensor:
            return gradients(loss, [delta])[0]

        objective, evasion, draws = self.search.objective, self.evasion, range(self.draws)
        repair = evasion.repaired if evasion and not evasion.detects else None
        passes = []
        for _ in draws if repair or self.target.randomized else range(1):
            arriving = objective.arriving(wave, self.rng)
            arriving = repair(arriving) if repair else arriving
            heard, at_model = yield Question(self.model, arriving.detach().requires_grad_(), objective.text)
            # The chain rule, from the model's input back to the perturbation.
            passes.append(gradient_of((arriving * at_model).sum()))
        total = self._scaled(torch.stack(passes).mean(0))
        if evasion and evasion.detects:
            hiding = self._scaled(torch.stack([gradient_of(evasion.loss(wave)) for _ in draws]).mean(0))
            if not self.search.exact:
                evasion.rebalance(objective.reached(heard.transcript))
            total = total + evasion.weight * hiding
        if objective.penalty and objective.weight:
            penalty = gradient_of(objective.penalty(wave - self.clip))
            total = total + objective.weight * self._scaled(penalty, audited=False)
        return heard, total

    def _scaled(self, gradient: Tensor, audited: bool = True) -> Tensor:
        if not (direction := unit(gradient)).any():
            self.target.flat_steps += audited
            return direction
        return gradient if self.search.exact else direction
