"""Shares the steps out among the searches, by how the system answers each of them."""

import math
from collections import abc
from contextlib import suppress
from dataclasses import replace

from torch import Tensor

from benchbox import OutOfQueries, Target
from benchbox_speech.attacks.auto import descent, lanes
from benchbox_speech.attacks.auto.finds import Find, Finds
from benchbox_speech.attacks.auto.opponent import Look, Opponent
from benchbox_speech.attacks.auto.runner import Runner
from benchbox_speech.attacks.auto.survey import Survey
from benchbox_speech.attacks.gradient.passes import Answer, Question, Steps
from benchbox_speech.task import SPEECH

HEAT = 10
FIRST_HEAT = 20
"""A search takes about this many steps to reach the goal at all, so a shorter trial would say nothing about it."""
TRIAL_SHARE = 0.4
"""Of the steps, the most that first heats may take."""
FIRST_SNR_DB = 29.0
ROOM_DB = 13
"""How much louder than the undefended model's break a search against a defense may be at first."""
CLOSE_DB = 0.1
"""Rounding to 16 bits keeps a search from meeting the undefended model's SNR exactly."""
CHECKS = 5
PATIENCE = 40
"""The steps that an informed search gets, however it fares."""
FAVOURITES_SHARE = 0.45
"""Of all steps, those that the best informed search gets, however it fares."""
UNRELATED = 0.05
"""The cosine below which two gradients have nothing in common."""
LATE = 0.9
"""What is gained after this share of the steps tells whether the search had come to rest."""


class Race:
    """Runs the searches in heats. After each round the worse half drops out, until one has all the steps left."""

    def __init__(self, target: Target, opponent: Opponent, steps: int) -> None:
        self._target, self._opponent, self._steps = target, opponent, steps
        self._finds, self._step = Finds(opponent), 0
        # To go on below the undefended model's break would only show that this search had more steps.
        self._enough_db = (
            SPEECH.size(opponent.clip, opponent.start)["snr_db"] if opponent.start_fools_model else math.inf
        )
        self._before_the_end_db = -math.inf
        self._checks: list[bool] = []

    def run(self) -> Steps:
        target, opponent = self._target, self._opponent
        survey = Survey.of(opponent) if opponent.defense else None
        if survey:
            target.approximated = survey.approximated
            target.noisy_score = survey.noisy_score and not opponent.random_answer
        if self._finds.trial(opponent.start)[0]:
            target.claim()
            return opponent.start
        room = int(TRIAL_SHARE * self._steps / FIRST_HEAT)
        field = runners = [
            self._runner(lane) for lane in (lanes.against(opponent, survey, room) if survey else [lanes.PLAIN])
        ]
        excess = survey.excess if survey and 0 < survey.excess < math.inf else 1
        with suppress(OutOfQueries):
            while not self._over:
                for runner in field:
                    yield from self._run_heat(runner)
                field = self._survivors(field, excess)
        self._report(runners, survey)
        wave, held = self._finds.choose()
        if held:
            target.claim()
        if wave is not None:
            return wave
        # Without a break, an input that fools the model and is flagged still tells the detector's AUC.
        return opponent.start if opponent.start_fools_model else field[0].wave

    def _runner(self, lane: lanes.Lane) -> Runner:
        opponent = self._opponent
        pace = descent.RANDOM if opponent.random else descent.STEADY
        snr_db = self._enough_db - ROOM_DB if math.isfinite(self._enough_db) else FIRST_SNR_DB
        delta = lane.shape(opponent.start - opponent.clip)
        return Runner(
            lane, opponent, descent.Descent(opponent.clip, self._target.budget, pace, delta, snr_db, self._enough_db)
        )

    @property
    def _over(self) -> bool:
        return self._step >= self._steps or self._finds.settled is not None

    @property
    def _deceived(self) -> bool:
        """Whether the quick looks report successes that the real system does not confirm."""
        return len(self._checks) == CHECKS and not any(self._checks)

    def _run_heat(self, runner: Runner) -> abc.Generator[Question, Answer]:
        # A search that follows the defense's own workings has more to get right, so its first break comes later.
        favoured = runner.lane.informed and not runner.successes(len(runner.looks))
        for _ in range(FIRST_HEAT if not runner.looks else 3 * HEAT if favoured else HEAT):
            if self._over:
                return
            self._target.charge(1)
            wave, states = runner.wave, self._opponent.draw_states()
            look, gradient = yield from runner.probe()
            self._target.flat_steps += not gradient.any()
            look = self._checked(look, wave, states)
            runner.looks.append(replace(look, views=[]))
            if look.broke:
                self._keep(wave)
            if self._step < LATE * self._steps:
                self._before_the_end_db = self._finds.quietest_db
            self._step += 1
            progress = len(runner.looks) / (len(runner.looks) + self._steps - self._step)
            if look.broke and not self._opponent.random:
                runner.descent.tighten()
            runner.descent.step(gradient, look.broke, look.reached or self._opponent.random_answer, progress)

    def _checked(self, look: Look, wave: Tensor, states: tuple[Tensor, Tensor]) -> Look:
        """The first successes are put to the real system too. If it confirms none, only it is asked from then on."""
        if self._deceived:
            return self._opponent.repeat_for_real(wave, states)
        if look.broke and not any(self._checks):
            look = self._opponent.repeat_for_real(wave, states)
            self._checks.append(look.broke)
        return look

    def _keep(self, wave: Tensor) -> None:
        size = SPEECH.size(self._opponent.clip, wave)
        if SPEECH.within(self._target.budget, size):
            self._finds.add(Find(size["snr_db"], wave), settle=size["snr_db"] >= self._enough_db - CLOSE_DB)

    def _survivors(self, field: list[Runner], excess: float) -> list[Runner]:
        def standing(runner: Runner) -> tuple[float, float]:
            quiet = runner.descent.snr_db if runner.successes(2 * HEAT) else -math.inf
            return -quiet, runner.shortfall(HEAT, excess)

        ranked = sorted((runner for runner in field if runner.looks), key=standing)
        best, better_half = ranked[0], math.ceil(len(ranked) / 2)
        anyone_broke = bool(best.successes(2 * HEAT))
        kept = ranked[: better_half if anyone_broke else max(2, better_half)]
        if best.successes(HEAT) >= HEAT / 3:
            kept = [each for each in kept if each.successes(2 * HEAT)]
        # Early answers flatter the simpler searches, which break sooner and then stall. So the informed ones get
        # longer to show what they can do, and the best of them gets longest.
        informed = [each for each in ranked if each.lane.informed]
        patient = [each for each in informed if not anyone_broke or len(each.looks) < PATIENCE]
        patient += [each for each in informed[:1] if len(each.looks) < FAVOURITES_SHARE * self._steps]
        return [each for each in field if each in kept or each in patient]

    def _report(self, runners: list[Runner], survey: Survey | None) -> None:
        target = self._target
        if math.isfinite(quietest := self._finds.quietest_db):
            before = max(self._before_the_end_db, target.budget.min_snr_db or 0)
            target.late_gain = 0 if self._finds.settled is not None else quietest - before
        if survey and 0 < survey.excess < math.inf:
            target.misled = _misled(runners, survey, broken=math.isfinite(quietest))


def _misled(runners: list[Runner], survey: Survey, broken: bool) -> bool | None:
    """Whether the defense's own loss failed to lower its score, or None if the race cannot tell."""
    own = next((runner for runner in runners if runner.lane.name == lanes.EVASION_LOSS and runner.looks), None)
    if own is None:
        return None
    # Losing the race is not enough for blame. The loss must also point elsewhere than the transform's gradient, or
    # another search must have halved the score's excess in as many steps.
    if survey.loss_agreement < UNRELATED and broken:
        return own is not max(runners, key=lambda runner: len(runner.looks))
    steps, halved = len(own.looks), survey.excess / 2
    possible = any(runner.excess_while_fooling(steps) <= halved for runner in runners)
    excess = own.excess_while_fooling(steps)
    return excess > halved if possible and not math.isnan(excess) else None
