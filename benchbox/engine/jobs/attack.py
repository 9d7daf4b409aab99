"""Runs one attack on one example, and stores the input that it proposes."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from benchbox.api.attack import Attack
from benchbox.api.example import Example
from benchbox.api.options import Options
from benchbox.api.target import Target
from benchbox.engine.jobs.base import Job, Needs, Steps, known_to_vary
from benchbox.engine.probe import probe_answers
from benchbox.engine.system import unchanged
from benchbox.support import seeds
from benchbox.support.errors import Infeasible, OutOfQueries

TARGET_COLUMNS = ("queries", "exhausted", "found_at", "flat_steps", "flat_score", "untried")


@dataclass(frozen=True)
class AttackJob(Job):
    attack: Attack
    identity: str
    budget: Options
    together: bool = False

    def steps(self, example: Example, needs: Needs) -> Steps:
        if reason := needs.get("start", {}).get("infeasible"):
            return {"infeasible": reason}
        target, example, rng = self.prepare(example, needs)
        proposal = copy.deepcopy(example.input)
        try:
            with unchanged(target.model), suppress(OutOfQueries):
                if self.together:
                    proposal = yield from self.attack.stepwise(target, example, rng)
                else:
                    proposal = self.attack.run(target, example, rng)
        except Infeasible as error:
            return {"infeasible": str(error) or "infeasible", "untried": target.untried}
        if target.exhausted and target.queries < (target.max_queries or 0) / 2:
            target.untried = target.untried or "stopped with most of its queries unspent"
        spent = {name: getattr(target, name) for name in TARGET_COLUMNS}
        return self.keep(proposal) | spent | {"query_limit": self.attack.query_limit}

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        return self.attack.answer_together(questions)

    def prepare(self, example: Example, needs: Needs) -> tuple[Target, Example, torch.Generator]:
        system, task = self.system, self.system.task
        network, defense = system.network(needs.get("weights")), system.fitted(needs.get("state"))
        example = copy.deepcopy(task.load(example, network))
        seed = seeds.derive(system.seed, example.id, self.identity)
        seeds.seed_globals(seed)
        probed = defense or system.model_life
        randomized = known_to_vary(needs) or bool(
            probed and probe_answers(network, defense, example.input, seed).varies
        )
        target = task.target(
            network,
            defense,
            seeds.generator(seed, "draws"),
            self.budget,
            randomized=randomized,
            draws=self.attack.draws,
            max_queries=self.attack.max_queries,
            start=self.stored_input(needs["start"]) if "start" in needs else None,
        )
        return target, example, seeds.generator(seed, "attack")
