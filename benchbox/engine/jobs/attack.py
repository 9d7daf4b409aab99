"""Runs an attack: its `fit` once, and then one example at a time."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from benchbox.api.attack import Attack
from benchbox.api.component import Component
from benchbox.api.example import Example
from benchbox.api.target import Target
from benchbox.api.threat import ThreatModel
from benchbox.api.training import dump_state
from benchbox.engine.jobs.base import Job, Kind, Steps
from benchbox.engine.probe import probe_answers
from benchbox.engine.records import Effort, Learned, Needs, Proposal
from benchbox.engine.system import unchanged
from benchbox.support import seeds
from benchbox.support.errors import Infeasible, OutOfQueries


@dataclass(frozen=True)
class _Attacking(Job):
    attack: Attack
    identity: str
    """That of the system and the attack together, from which their seeds follow."""
    threat: ThreatModel

    @property
    def components(self) -> list[Component]:
        return [*super().components, self.attack]

    def _target(self, example: Example, needs: Needs, threat: ThreatModel, seed: int) -> Target:
        system, task = self.system, self.system.task
        network, defense = system.network(needs.weights), system.fitted(needs.defense_state)
        seeds.seed_globals(seed)
        # Benchbox's own models are known not to be random, so only a plugin or a defense needs the probe.
        probed = defense or system.model_life
        randomized = needs.known_to_vary or bool(probed and probe_answers(network, defense, example.input, seed).varies)
        return task.target(
            task,
            network,
            defense,
            replace(threat, goal=example.goal) if example.goal else threat,
            seeds.generator(seed, "draws"),
            randomized=randomized,
            draws=self.attack.draws,
            start=self.stored_input(needs.start) if needs.start else None,
            threshold=needs.threshold,
        )


@dataclass(frozen=True)
class FitAttackJob(_Attacking):
    kind, returns = Kind.TRAIN, Learned

    examples: Sequence[Example]

    def run(self, example: Example, needs: Needs) -> Learned:
        system = self.system
        network, seed = system.network(needs.weights), seeds.derive(system.seed, "fit", self.identity)
        examples = [copy.deepcopy(system.task.load(each, network)) for each in self.examples]
        target = self._target(examples[0], needs, replace(self.threat, max_queries=None), seed)
        with unchanged(network):
            state = self.attack.fit(target, examples, seeds.generator(seed, "attack"))
        file = system.store.put(dump_state(state), ".safetensors")
        return Learned(file=file, examples=len(examples), queries=target.queries)


@dataclass(frozen=True)
class AttackJob(_Attacking):
    kind, returns = Kind.ATTACK, Proposal

    together: bool = False
    """Whether the attack is given several examples at once."""

    def steps(self, example: Example, needs: Needs) -> Steps:
        if needs.start and needs.start.infeasible:
            return Proposal(infeasible=needs.start.infeasible)
        attack, target, example, rng = self.prepare(example, needs)
        found = copy.deepcopy(example.input)
        try:
            with unchanged(self.system.network(needs.weights)), suppress(OutOfQueries):
                if self.together:
                    found = yield from attack.stepwise(target, example, rng)
                else:
                    found = attack.run(target, example, rng)
        except Infeasible as error:
            return Proposal(infeasible=str(error) or "infeasible", untried=target.untried)
        if target.exhausted and target.queries < (target.max_queries or 0) / 2:
            target.untried = target.untried or "stopped with most of its queries unspent"
        effort = Effort(
            queries=target.queries,
            query_limit=attack.query_limit,
            exhausted=bool(target.exhausted),
            found_at=target.found_at,
            flat_steps=target.flat_steps,
            flat_score=target.flat_score,
            late_gain=target.late_gain,
            misled=target.misled,
            approximated=target.approximated,
            noisy_score=target.noisy_score,
        )
        return self.with_input(Proposal(untried=target.untried, effort=effort), found)

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        return self.attack.answer_together(questions)

    def prepare(self, example: Example, needs: Needs) -> tuple[Attack, Target, Example, torch.Generator]:
        """The fitted attack, and the arguments of its `run`."""
        system = self.system
        example = copy.deepcopy(system.task.load(example, system.network(needs.weights)))
        seed = seeds.derive(system.seed, example.id, self.identity)
        attack = self.attack.with_state(system.read(needs.attack_state)) if needs.attack_state else self.attack
        return attack, self._target(example, needs, self.threat, seed), example, seeds.generator(seed, "attack")
