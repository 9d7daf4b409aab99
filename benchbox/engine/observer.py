"""Asks a system about one input on the judge's behalf, on draws that no attack has seen."""

import copy
import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from torch import Generator

from benchbox.api.answers import ABSTAINED, answer_of, is_lost
from benchbox.api.defense import Defense
from benchbox.api.example import Example
from benchbox.api.task import Task
from benchbox.engine.probe import predict, probe, probe_answers
from benchbox.engine.records import Observation
from benchbox.results.schema import COLUMNS
from benchbox.support import seeds
from benchbox.support.errors import SetupError

SCORING_DRAWS = 33
SELECTION_DRAWS = 16
DECISIVE_LEAD = 6


@dataclass(frozen=True)
class Observer:
    task: Task
    network: Any
    defense: Defense | None
    example: Example
    seed: int
    known_to_vary: bool = False
    threshold: float | None = None

    @property
    def detector(self) -> Defense | None:
        return self.defense if self.defense and self.defense.is_detector else None

    def observe(self, input: Any, trial: int = 0) -> Observation:
        rng = seeds.generator(self.seed, trial)
        first = probe_answers(self.network, self.defense, input, *seeds.spawn(rng, 1))
        scoring = choosing = [self._answer(first.value)]
        if first.varies or self.known_to_vary:
            # The worst attack is picked on draws of its own: picked on the scoring draws, it would be the
            # attack with the best luck.
            rngs = seeds.generators(seeds.spawn(rng, SCORING_DRAWS + SELECTION_DRAWS))
            answers = [self._answer(each) for each in predict(self.network, self.defense, input, rngs)]
            scoring, choosing = answers[:SCORING_DRAWS], answers[SCORING_DRAWS:]
        majority = Counter(scoring).most_common(1)[0][0]
        assessed = [self.task.assess(answer, self.example) for answer in scoring if answer is not ABSTAINED]
        seen = Observation(
            answer=None if majority is ABSTAINED else majority,
            accuracy=self._survival(scoring),
            majority=self._survival([majority]),
            selection=self._survival(choosing),
            draws=len(scoring),
            seconds=first.seconds,
            undeclared=first.undeclared or self.known_to_vary,
            measures={name: fmean(each[name] for each in assessed) for name in assessed[0]} if assessed else {},
        )
        if self.defense and self.defense.overrides("abstains", Defense):
            seen.abstained = scoring.count(ABSTAINED) / len(scoring)
        if self.defense and self.defense.measures:
            seen.measures |= self.own_measures(input, trial)
        if self.detector:
            score = probe(lambda rng: self._score(input, rng), *seeds.spawn(rng, 1))
            seen.score, seen.score_varies = score.value, score.varies or first.varies or self.known_to_vary
            seen.seconds += score.seconds
            seen.selection_score = self._score(input, rng) if score.varies else score.value
            seen.undeclared |= score.undeclared
        return seen

    def passed(self, input: Any, seen: Observation, trial: int) -> float | None:
        """The share of draws on which the detector lets this input pass."""
        if self.threshold is None or seen.score is None:
            return None
        passes, rng = [seen.score <= self.threshold], seeds.generator(self.seed, trial, "passed")
        # Each draw costs a pass of the model, so they stop once it is clear on which side of a half the share lies.
        while seen.score_varies and len(passes) < SCORING_DRAWS and abs(2 * sum(passes) - len(passes)) < DECISIVE_LEAD:
            passes.append(self._score(input, rng) <= self.threshold)
        return fmean(passes)

    def everyday_flagged(self) -> float | None:
        """The share of the clean input's everyday forms that the detector flags."""
        if self.threshold is None:
            return None
        # The same forms for every detector, so that their false alarms can be compared.
        forms = self.task.everyday(self.example.input, seeds.generator(self.example.id, "everyday"))
        rng = seeds.generator(self.seed, "everyday")
        return fmean(self._score(form, rng) > self.threshold for form in forms) if forms else None

    def own_measures(self, input: Any, trial: int = 0) -> dict[str, float]:
        """What the defense reports about itself. It may add to a row, but not replace what the judge has measured."""
        assert self.defense
        task, example, rng = self.task, self.example, seeds.generator(self.seed, trial, "assess")
        if not (reported := self.defense.assess(self.network, copy.deepcopy(input), example, rng)):
            return {}
        answer = answer_of(task, None, predict(self.network, None, input, [rng])[0])
        judged = task.measure(example.input, input) | task.assess(answer, example)
        if taken := sorted(reported.keys() & {*COLUMNS, *judged}):
            name = type(self.defense).__name__
            raise SetupError(f"{name}.assess returned '{taken[0]}', a column that only the judge may fill. Remove it.")
        return {name: float(value) for name, value in reported.items() if value is not None}

    def noise_score(self, benign: Any, hostile: Any, trial: int) -> float | None:
        """The detector's score for a harmless input that is perturbed as much as the hostile one."""
        # The same noise for every detector, so that their false alarms can be compared.
        noisy = self.task.control(benign, hostile, seeds.generator(self.example.id, trial))
        return None if noisy is None else self._score(noisy, seeds.generator(self.seed, trial, "noise"))

    def _answer(self, output: Any) -> Hashable:
        return answer_of(self.task, self.defense, output)

    def _survival(self, answers: list[Hashable]) -> float:
        return fmean(not is_lost(self.task, answer, self.example) for answer in answers)

    def _score(self, input: Any, rng: Generator) -> float:
        assert self.defense
        score = float(self.defense.score(self.network, copy.deepcopy(input), rng))
        if not math.isfinite(score):
            raise ValueError(f"the detector's score is {score}")
        return score
