"""The work that runs in a worker: training and attacking. Judging has its own module."""

import copy
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import torch

from benchbox import seeds
from benchbox.components import Attack
from benchbox.errors import Infeasible, OutOfQueries
from benchbox.options import Options
from benchbox.probe import probe_answers
from benchbox.store import Record
from benchbox.system import System, unchanged
from benchbox.target import Target
from benchbox.task import Example
from benchbox.training import Training, dump_state

Needs = dict[str, Record]
Steps = Generator[Any, Any, Record]

TARGET_COLUMNS = ("queries", "exhausted", "found_at", "flat_steps", "flat_score", "untried")


def known_to_vary(needs: Needs) -> bool:
    """Whether the check of the model or the defense saw randomness, which a few repeats on one input may miss."""
    return any(needs.get(check, {}).get("varies") for check in ("model", "defense"))


@dataclass(frozen=True)
class Job:
    key: str
    system: System

    def run(self, example: Example, needs: Needs) -> Record:
        """The record for one example, given the records of the units that this one depends on."""
        raise NotImplementedError

    def steps(self, example: Example, needs: Needs) -> Steps:
        """In place of `run`, for a job whose examples pause to have their questions answered together."""
        yield from ()
        return self.run(example, needs)

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        raise NotImplementedError

    def keep(self, input: Any) -> Record:
        """Store an input: text in the record itself, anything else as a blob."""
        task = self.system.task
        stored = task.encode(input)
        return {"text": stored} if isinstance(stored, str) else {"file": self.system.store.put(stored, task.suffix)}

    def stored_input(self, record: Record) -> Any:
        """The input in an attack's record, exactly as it would be exported."""
        stored = self.system.store.blob(record["file"]).read_bytes() if "file" in record else record["text"]
        return self.system.task.decode(stored)


@dataclass(frozen=True)
class TrainJob(Job):
    learner: Literal["model", "fit", "train"]
    examples: Sequence[Example]
    validation: Sequence[Example]

    def run(self, example: Example, needs: Needs) -> Record:
        system = self.system
        defense = system.fitted(needs.get("state"))
        baseline = system.network(needs.get("weights")) if defense and defense.uses_baseline else None
        examples, validation = (
            [system.task.load(each, baseline) for each in part] for part in (self.examples, self.validation)
        )
        checkpoint = system.store.checkpoint(self.key)
        training = Training(
            system.model, examples, validation, system.classes, system.seed, system.device, checkpoint, baseline
        )
        seeds.seed_globals(system.seed)
        with unchanged(baseline):
            state = getattr(defense, self.learner)(training) if defense else system.model.train(training)
        return {"file": system.store.put(dump_state(state), ".safetensors")}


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
