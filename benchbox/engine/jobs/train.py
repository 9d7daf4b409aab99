"""Lets a model or a defense learn, and stores what it learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from benchbox.api.example import Example
from benchbox.api.training import Training, dump_state
from benchbox.cache.store import Record
from benchbox.engine.jobs.base import Job, Needs
from benchbox.engine.system import unchanged
from benchbox.support import seeds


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
