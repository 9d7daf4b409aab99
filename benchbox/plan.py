"""Expands a suite into train, attack and judge units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from benchbox.components import Attack, Component, Defense, Model
from benchbox.digests import digest, source_digest
from benchbox.errors import InputError
from benchbox.jobs import AttackJob, Job, Needs, TrainJob
from benchbox.judge import JudgeJob
from benchbox.options import DEFINED_AT, Options
from benchbox.results import CALIBRATION, NONE
from benchbox.sample import Sample, data_digest, fingerprint
from benchbox.store import Record, Store
from benchbox.suite import Suite
from benchbox.system import System
from benchbox.task import Example

Kind = Literal["train", "attack", "judge"]

WHOLE = Example("", None)
"""Stands for the single item of a train unit."""


@dataclass(eq=False)
class Unit:
    """One job on one block of examples. The scheduler fills in `records`, by example id."""

    kind: Kind
    label: str
    job: Job
    examples: dict[str, Example]
    """By their fingerprints."""
    needs: dict[str, "Unit"]
    seconds: float
    """A guess at the time for one example."""
    records: dict[str, Record] = field(default_factory=dict)

    def needs_of(self, example: Example) -> Needs | None:
        """The records that this example builds on, or None while one is missing."""
        try:
            return {
                name: unit.records[WHOLE.id if unit.kind == "train" else example.id]
                for name, unit in self.needs.items()
            }
        except KeyError:
            return None


@dataclass
class Entry:
    """One model with one defense: its judge units by attack label, and why any attack could not be run."""

    model: str
    defense: str
    judged: dict[str, list[Unit]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Trained:
    """A system, with the train units that it waits for."""

    label: str
    system: System
    key: str
    identity: str
    needs: dict[str, Unit]


Block = dict[str, Example]


def _by_fingerprint(examples: Sequence[Example]) -> Block:
    return {fingerprint(example): example for example in examples}


def code_digest(cls: type) -> str:
    """A digest of the packages that provide a component and its base classes."""
    return source_digest([each for each in cls.__mro__ if issubclass(each, Options)], DEFINED_AT[cls])


class Plan:
    def __init__(self, suite: Suite, sample: Sample, store: Store, device: str) -> None:
        self.suite, self.sample, self.store, self.device = suite, sample, store, device
        self._units: dict[tuple[str, ...], Unit] = {}
        self._sources: dict[type, str] = {}
        self._clean = self._blocks(_by_fingerprint(sample.test))
        self._aimed = {
            label: _by_fingerprint([attack.aim(example) for example in sample.test[: attack.examples]])
            for label, attack in suite.attacks.items()
        }
        self.entries = [entry for pair in suite.models.items() for entry in self._entries(*pair)]

    @property
    def units(self) -> list[Unit]:
        """Every unit, each after those that it needs."""
        return list(self._units.values())

    def budget(self, attack: Attack) -> Options:
        return self.suite.budget if attack.budget is None else attack.task.budget(**attack.budget)

    def _entries(self, name: str, model: Model) -> Iterator[Entry]:
        bare = self._bare(name, model)
        for label, defense in {NONE: None, **self.suite.defenses}.items():
            trained, calibration = self._defended(bare, label, defense) if defense else (bare, [])
            entry = Entry(name, label)
            entry.judged[NONE] = [self._judge(trained, block) for block in self._clean]
            if defense and defense.is_detector:
                blocks = self._blocks(_by_fingerprint(calibration))
                entry.judged[CALIBRATION] = [self._judge(trained, block) for block in blocks]
            for attack_label, attack in self.suite.attacks.items():
                if attack.adaptive and defense and (reason := attack.cannot_adapt(defense)):
                    entry.skipped[attack_label] = reason
                    continue
                victim = trained if attack.adaptive else bare
                entry.judged[attack_label] = [
                    self._judge(trained, block, self._attack(attack_label, attack, victim, bare, block))
                    for block in self._blocks(self._aimed[attack_label], attack.examples_at_once(model, self.device))
                ]
            yield entry

    def _bare(self, label: str, model: Model) -> _Trained:
        data = self.sample.data
        key = digest(self._key(model), self.suite.seed, self.device, data.classes)
        system = System(self.store, self.suite.seed, self.device, data.classes, model, key)
        needs = {}
        if model.needs_training_data:
            self._require_training_data(f"The model '{label}'")
            needs["weights"] = self._train(label, system, "model", data.train, {})
        elif model.trains:
            # Nothing is learned, but the model may check itself against labelled examples.
            needs["weights"] = self._train(label, system, "model", self._labelled, {})
        return _Trained(label, system, key, model.identity(), needs)

    def _defended(self, bare: _Trained, name: str, defense: Defense) -> tuple[_Trained, list[Example]]:
        label, train, calibration = f"{bare.label} + {name}", self.sample.data.train, self.sample.calibration
        system = replace(bare.system, defense=defense, defense_key=self._key(defense))
        if defense.trains or defense.needs_training_data:
            self._require_training_data(f"The defense '{name}'")
        baseline = bare.needs if defense.uses_baseline else {}
        learned = {}
        if defense.fits:
            if not train:
                # A threshold fixed on the examples that the detector was fitted to would be too low.
                train, calibration = calibration[::2], calibration[1::2]
            learned["state"] = self._train(label, system, "fit", train, baseline)
        if defense.trains:
            learned["weights"] = self._train(label, system, "train", train, baseline | learned)
        key, identity = digest(bare.key, system.defense_key), digest(bare.identity, defense.identity())
        return _Trained(label, system, key, identity, bare.needs | learned), calibration

    def _train(
        self,
        label: str,
        system: System,
        learner: Literal["model", "fit", "train"],
        examples: Sequence[Example],
        needs: dict[str, Unit],
    ) -> Unit:
        data = self.sample.data
        content = self.training_digest if examples is data.train else data_digest(examples)
        key = digest(learner, system.model_key, system.defense_key, content)
        job = TrainJob(key, system, learner, examples, data.validation if examples is data.train else ())
        seconds = 1 if learner == "fit" else system.model.training_seconds(examples)
        return self._add(Unit("train", label, job, {"": WHOLE}, needs, seconds))

    def _attack(
        self, name: str, attack: Attack, victim: _Trained, bare: _Trained, block: Block, parent: Options | None = None
    ) -> Unit:
        budget = parent if parent and attack.budget is None else self.budget(attack)
        needs = dict(victim.needs)
        if first := attack.prerequisite(victim.system.defense):
            needs["start"] = self._attack(f"start of {name}", first, bare, bare, block, budget)
        key = digest("attack", victim.key, self._key(attack), budget.model_dump())
        together = attack.examples_at_once(victim.system.model, self.device) > 1
        job = AttackJob(key, victim.system, attack, digest(victim.identity, attack.identity()), budget, together)
        example = next(iter(block.values()))
        seconds = attack.effort(example, victim.system.defense) * victim.system.model.seconds(example)
        return self._add(Unit("attack", f"{name} on {victim.label}", job, block, needs, seconds))

    def _judge(self, trained: _Trained, block: Block, attacked: Unit | None = None) -> Unit:
        needs, queries = dict(trained.needs), 2
        job = JudgeJob(digest("judge", trained.key), trained.system, trained.identity)
        if attacked and isinstance(made := attacked.job, AttackJob):
            needs |= {"attack": attacked, "clean": self._judge(trained, block)}
            job = replace(job, key=digest(job.key, made.key), attack=made.attack, budget=made.budget)
            queries *= 2 * (made.attack.trials or 1)
        seconds = queries * trained.system.model.seconds(next(iter(block.values())))
        return self._add(Unit("judge", trained.label, job, block, needs, seconds))

    def _add(self, unit: Unit) -> Unit:
        return self._units.setdefault((unit.job.key, *unit.examples), unit)

    def _blocks(self, examples: Block, batch: int = 1) -> list[Block]:
        size, pairs = max(self.suite.dataset.task.block, batch), list(examples.items())
        return [dict(pairs[start : start + size]) for start in range(0, len(pairs), size)]

    def _key(self, component: Component) -> str:
        """What the component does, and the code that does it."""
        cls = type(component)
        if cls not in self._sources:
            self._sources[cls] = code_digest(cls)
        return digest(component.identity(), self._sources[cls])

    @cached_property
    def training_digest(self) -> str:
        return digest(data_digest(self.sample.data.train), data_digest(self.sample.data.validation))

    @property
    def _labelled(self) -> Sequence[Example]:
        return sorted(self.sample.data.test, key=lambda example: digest(example.id))[:200]

    def _require_training_data(self, who: str) -> None:
        if not self.sample.data.train:
            raise InputError(f"{who} learns from training data, but the dataset has none. Give it `train`.")
