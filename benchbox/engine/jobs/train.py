"""Lets a model or a defense learn, and stores what it learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from benchbox.api.example import Example
from benchbox.api.training import State, Training, dump_state
from benchbox.engine.jobs.base import Job, Kind
from benchbox.engine.records import Learned, Needs
from benchbox.engine.system import unchanged
from benchbox.support import seeds


class Learner(Enum):
    MODEL = auto()
    """`Model.train`, without a defense."""
    DEFENSE = auto()
    """`Defense.fit`."""
    DEFENDED_MODEL = auto()
    """`Defense.train`."""


@dataclass(frozen=True)
class TrainJob(Job):
    kind, returns = Kind.TRAIN, Learned

    learner: Learner
    examples: Sequence[Example]
    validation: Sequence[Example]

    def run(self, example: Example, needs: Needs) -> Learned:
        system = self.system
        defense = system.fitted(needs.defense_state)
        if defense and defense.training_attack() and not needs.adversarial:
            raise RuntimeError("the defense has nothing to learn from, as its training attack never succeeded")
        baseline = system.network(needs.weights) if defense and defense.uses_baseline else None
        examples, validation = (
            [system.task.load(each, baseline) for each in part] for part in (self.examples, self.validation)
        )
        adversarial = [
            replace(system.task.load(each, baseline), input=self.stored_input(proposal))
            for each, proposal in needs.adversarial
        ]
        checkpoint = system.store.checkpoint(self.key)
        training = Training(
            system.model, examples, validation, system.classes, system.seed, system.device, checkpoint, baseline
        )
        seeds.seed_globals(system.seed)
        state: State
        with unchanged(baseline):
            if defense is None:
                state = system.model.train(training)
            else:
                learn = defense.fit if self.learner is Learner.DEFENSE else defense.train
                state = learn(replace(training, adversarial=adversarial))
        return Learned(file=system.store.put(dump_state(state), ".safetensors"), examples=len(examples))
