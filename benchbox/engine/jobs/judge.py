"""Turns a proposed input into rows. Nothing that the attack says about itself is believed."""

import copy
import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from benchbox.api.attack import Attack
from benchbox.api.defense import Defense
from benchbox.api.example import Example
from benchbox.api.options import Options
from benchbox.api.task import Task
from benchbox.cache.store import Record
from benchbox.engine.jobs.base import Job, Needs, known_to_vary
from benchbox.engine.probe import predict, probe, probe_answers
from benchbox.engine.system import unchanged
from benchbox.results.schema import CONTENT, KEYS, NUMBERS
from benchbox.support import seeds
from benchbox.support.errors import SetupError

SCORING_DRAWS = 33
SELECTION_DRAWS = 16

Row = dict[str, Any]


@dataclass(frozen=True)
class JudgeJob(Job):
    identity: str
    attack: Attack | None = None
    budget: Options | None = None

    def run(self, example: Example, needs: Needs) -> Record:
        system = self.system
        network = system.network(needs.get("weights"))
        conversions = [] if self.attack else list(system.task.conversions(example))
        example = system.task.load(example, network)
        seed = seeds.derive(system.seed, "judge", example.id, self.identity)
        judge = _Judge(system.task, network, system.fitted(needs.get("state")), example, seed, known_to_vary(needs))
        with unchanged(network):
            if self.attack:
                rows = self._attacked(judge, self.attack, needs["attack"], needs["clean"]["rows"][0])
                return {"rows": rows, "target": example.target}
            clean = judge.observe(example.input)
        row = clean | {"outcome": "failure" if clean["majority"] else "already_wrong"}
        return {"rows": [row], "target": example.target, "conversions": conversions} | self.keep(example.input)

    def _attacked(self, judge: "_Judge", attack: Attack, record: Record, clean: Row) -> list[Row]:
        # Leaving out an example that the system gets wrong anyway would raise its robust accuracy.
        if "infeasible" in record and clean["majority"]:
            return [{"outcome": "infeasible", "note": record["infeasible"]}]
        task, original = judge.task, judge.example.input
        proposal = original if "infeasible" in record else self.stored_input(record)
        size = task.measure(original, proposal)
        allowed = task.within(self.budget, size)
        changed = task.encode(proposal) != task.encode(original)
        rows = []
        for trial in range(attack.trials or 1):
            benign, hostile = original, proposal
            if attack.trials:
                benign, hostile = attack.play(original, trial), attack.play(proposal, trial)
                clean = judge.observe(benign, trial)
            # Where the system is wrong on every draw already, the attacker's best move is no move.
            counts = allowed and changed and clean["accuracy"] > 0
            row = judge.observe(hostile, trial) if counts else clean
            row = (
                row
                | size
                | {
                    "trial": trial,
                    "outcome": _outcome(row, clean, allowed and not record.get("exhausted")),
                    "clean_accuracy": clean["accuracy"],
                    "clean_score": clean.get("score"),
                }
            )
            if row["outcome"] == "success":
                row |= judge.detector_measures(benign, hostile, trial)
            rows.append(row)
        return rows


def own_measures(task: Task, network: Any, defense: Defense, input: Any, example: Example, rng: Any) -> Row:
    """What a defense reports about itself. It may add to a row, but not replace what the judge has measured."""
    reported = defense.assess(network, copy.deepcopy(input), example, rng)
    judged = {}
    if reported:
        answer = task.answer(predict(network, None, input, [rng])[0])
        judged = task.measure(example.input, input) | task.assess(answer, example)
    if taken := sorted(reported.keys() & {*KEYS, *NUMBERS, *CONTENT, *judged}):
        raise SetupError(
            f"{type(defense).__name__}.assess returned '{taken[0]}', a column that only the judge may fill. Remove it."
        )
    return reported


def _outcome(row: Row, clean: Row, inside_budget: bool) -> str:
    if not clean["majority"]:
        return "already_wrong"
    if not row["majority"]:
        return "success"
    return "failure" if inside_budget else "out_of_budget"


@dataclass(frozen=True)
class _Judge:
    task: Task
    network: Any
    defense: Defense | None
    example: Example
    seed: int
    varies: bool

    def observe(self, input: Any, trial: int = 0) -> Row:
        """How the system treats one input, on draws that no attack has seen."""
        rng = seeds.generator(self.seed, trial)
        first = probe_answers(self.network, self.defense, input, *seeds.spawn(rng, 1))
        scoring = choosing = [self.task.answer(first.value)]
        if first.varies or self.varies:
            # The worst attack is picked on draws of its own: picked on the scoring draws, it would be the
            # attack with the best luck.
            rngs = seeds.generators(seeds.spawn(rng, SCORING_DRAWS + SELECTION_DRAWS))
            answers = [self.task.answer(each) for each in predict(self.network, self.defense, input, rngs)]
            scoring, choosing = answers[:SCORING_DRAWS], answers[SCORING_DRAWS:]
        majority = Counter(scoring).most_common(1)[0][0]
        measures = [self.task.assess(answer, self.example) for answer in scoring]
        row: Row = {name: fmean(each[name] for each in measures) for name in measures[0]} | {
            "answer": majority,
            "accuracy": self._survival(scoring),
            "majority": self._survival([majority]),
            "selection": self._survival(choosing),
            "draws": len(scoring),
            "undeclared": first.undeclared or self.varies,
        }
        if self.defense and self.defense.is_detector:
            score = probe(lambda rng: self._score(input, rng), *seeds.spawn(rng, 1))
            row["score"] = score.value
            row["selection_score"] = self._score(input, rng) if score.varies else score.value
            row["undeclared"] |= score.undeclared
        return row

    def detector_measures(self, benign: Any, hostile: Any, trial: int) -> Row:
        if not (self.defense and self.defense.is_detector):
            return {}
        row = own_measures(self.task, self.network, self.defense, hostile, self.example, self._rng("assess", trial))
        # The same noise for every detector, so that their false alarms can be compared.
        noisy = self.task.control(benign, hostile, seeds.generator(self.example.id, trial))
        return row if noisy is None else row | {"noise_score": self._score(noisy, self._rng("noise", trial))}

    def _rng(self, purpose: str, trial: int) -> Any:
        return seeds.generator(self.seed, trial, purpose)

    def _survival(self, answers: list[Any]) -> float:
        return fmean(not self.task.fooled(answer, self.example) for answer in answers)

    def _score(self, input: Any, rng: Any) -> float:
        assert self.defense
        score = float(self.defense.score(self.network, copy.deepcopy(input), rng))
        if not math.isfinite(score):
            raise ValueError(f"the detector's score is {score}")
        return score
