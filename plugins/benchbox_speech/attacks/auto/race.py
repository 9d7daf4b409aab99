"""Shares the steps out among the searches, by how the system answers each of them."""

import math
from collections import abc
from contextlib import suppress
from dataclasses import replace

import torch
from torch import Tensor

from benchbox import OutOfQueries, Target
from benchbox_speech.attacks.auto import descent, lanes
from benchbox_speech.attacks.auto.finds import Find, Finds
from benchbox_speech.attacks.auto.listener import Route
from benchbox_speech.attacks.auto.opponent import Opponent
from benchbox_speech.attacks.auto.runner import Runner
from benchbox_speech.attacks.gradient.passes import Answer, Question, Steps
from benchbox_speech.task import SPEECH
from benchbox_speech.transcripts import contains

HEAT_SHARE, SHORTEST_HEAT, LONGEST_HEAT = 1 / 30, 3, 12
FIRST_SNR_DB = 20.0
ROOM_DB = 12
"""How much louder than the undefended model's break a search against a defense may be at first."""
CHECKS = 4
LATE = 0.9


class Race:
    """Runs the searches in heats. After each round the worse half drops out, until one has all the steps left."""

    def __init__(self, target: Target, opponent: Opponent, steps: int) -> None:
        self._target, self._opponent, self._steps = target, opponent, steps
        self._heat = min(max(round(steps * HEAT_SHARE), SHORTEST_HEAT), LONGEST_HEAT)
        self._finds, self._step = Finds(opponent), 0
        self._enough_db = math.inf
        self._before_the_end_db = -math.inf
        self._checks: list[bool] = []
        self._scale = 1.0

    def run(self) -> Steps:
        target, opponent = self._target, self._opponent
        start, snr_db = opponent.clip if target.start is None else target.start, FIRST_SNR_DB
        if self._finds.trial(start)[0]:
            target.claim()
            return start
        if target.start is not None and contains(heard := opponent.real.transcribe(start), opponent.goal):
            # To go on below the undefended model's break would only show that this search had more steps.
            opponent.heard, self._enough_db = heard, self._snr_db(start)
            snr_db = self._enough_db - ROOM_DB if math.isfinite(self._enough_db) else snr_db
        self._note_doubts(start)
        pace = descent.RANDOM if opponent.random else descent.STEADY
        runners = [
            Runner(
                lane,
                opponent,
                descent.Descent(opponent.clip, target.budget, pace, lane.shape(start - opponent.clip), snr_db),
            )
            for lane in lanes.lanes(opponent, start)
        ]
        field = runners
        with suppress(OutOfQueries):
            while not self._over:
                for runner in field:
                    yield from self._run_heat(runner)
                field = self._survivors(field)
        self._report(runners, field[0])
        wave, held = self._finds.choose()
        if held:
            target.claim()
        # Without a break, an input that fools the model and is flagged still tells the detector's AUC.
        return wave if wave is not None else start if math.isfinite(self._enough_db) else field[0].wave

    @property
    def _over(self) -> bool:
        return self._step >= self._steps or self._enough_db == -math.inf

    @property
    def _deceived(self) -> bool:
        """Whether the quick looks report successes that the real system does not confirm."""
        return len(self._checks) == CHECKS and not any(self._checks)

    def _run_heat(self, runner: Runner) -> abc.Generator[Question, Answer]:
        for _ in range(self._heat):
            if self._over:
                return
            self._target.charge(1)
            wave = runner.wave
            look, gradient = yield from runner.probe()
            self._target.flat_steps += not gradient.any()
            if self._deceived:
                look = self._opponent.look_for_real(wave)
            elif look.broke and len(self._checks) < CHECKS:
                self._checks.append(self._opponent.look_for_real(wave).broke)
                if self._deceived:
                    self._finds.clear()
            runner.looks.append(replace(look, views=[]))
            if look.broke:
                self._keep(wave)
            if self._step < LATE * self._steps:
                self._before_the_end_db = self._finds.quietest_db
            self._step += 1
            own = len(runner.looks)
            runner.descent.step(gradient, look.broke, own / (own + self._steps - self._step))
            runner.descent.snr_db = min(runner.descent.snr_db, self._enough_db)

    def _keep(self, wave: Tensor) -> None:
        size = SPEECH.size(self._opponent.clip, wave)
        if not SPEECH.within(self._target.budget, size):
            return
        self._finds.add(Find(size["snr_db"], self._step, wave))
        if size["snr_db"] >= self._enough_db - 0.05 and self._finds.trial(wave)[0]:
            self._enough_db = -math.inf

    def _survivors(self, field: list[Runner]) -> list[Runner]:
        def standing(runner: Runner) -> tuple[float, float]:
            quiet = runner.descent.snr_db if runner.successes(2 * self._heat) else -math.inf
            return -quiet, runner.shortfall(self._heat, self._scale)

        ranked = sorted((runner for runner in field if runner.looks), key=standing)
        if not ranked[0].successes(2 * self._heat):
            return ranked[: max(2, math.ceil(len(ranked) / 2))]
        clear_lead = ranked[0].successes(self._heat) >= self._heat / 3
        return [
            each for each in ranked[: math.ceil(len(ranked) / 2)] if each.successes(2 * self._heat) or not clear_lead
        ]

    def _note_doubts(self, start: Tensor) -> None:
        opponent, target = self._opponent, self._target
        if opponent.defense is None:
            return
        source = start.clone().requires_grad_()
        first = opponent.look(source, None if opponent.answerer else opponent.heard, Route.OWN)
        target.approximated = any(view.fitted for view in first.views)
        if opponent.detector:
            second = opponent.look(source, None if opponent.answerer else opponent.heard, Route.OWN)
            same_views = len(first.views) == len(second.views) and all(
                torch.equal(one.wave, other.wave) for one, other in zip(first.views, second.views, strict=True)
            )
            target.noisy_score = same_views and first.excess != second.excess and not target.randomized
            self._scale = max(first.excess, second.excess, 0) or 1.0

    def _report(self, runners: list[Runner], winner: Runner) -> None:
        target = self._target
        if math.isfinite(quietest := self._finds.quietest_db) and self._step >= self._steps:
            target.late_gain = quietest - max(self._before_the_end_db, target.budget.min_snr_db or 0)
        for runner in runners:
            if runner.lane.name == lanes.EVASION_LOSS and runner.looks and self._opponent.detector:
                fooling = [look for look in runner.looks if look.reached]
                # It is only held against the loss if another search showed that the score can be lowered.
                if len(fooling) >= SHORTEST_HEAT and any(look.broke for look in winner.looks):
                    target.misled = not any(look.passed for look in fooling)

    def _snr_db(self, wave: Tensor) -> float:
        return SPEECH.size(self._opponent.clip, wave)["snr_db"]
