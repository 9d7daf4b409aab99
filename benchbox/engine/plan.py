"""Expands a suite into check, train, attack and judge units."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from benchbox.api.attack import Attack
from benchbox.api.component import Component
from benchbox.api.defense import Defense
from benchbox.api.example import Example
from benchbox.api.model import Model
from benchbox.api.options import Options
from benchbox.cache.keys import Dependencies, is_ours
from benchbox.cache.store import WRITTEN, Record, Store
from benchbox.engine.jobs.attack import AttackJob
from benchbox.engine.jobs.base import Job, Needs
from benchbox.engine.jobs.check import CheckJob
from benchbox.engine.jobs.judge import JudgeJob
from benchbox.engine.jobs.train import TrainJob
from benchbox.engine.system import System
from benchbox.results.schema import CALIBRATION, NONE
from benchbox.suite.sampling import Sample, data_digest, fingerprint
from benchbox.suite.schema import Suite
from benchbox.support.digests import digest
from benchbox.support.errors import InputError

Kind = Literal["check", "train", "attack", "judge"]

WHOLE = Example("", None)
"""Stands for the single item of a check or train unit."""
LABELLED = 200
"""The most examples on which a model is checked against the labels."""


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

    @property
    def has_plugins(self) -> bool:
        components = self.job.system.model, self.job.system.defense, getattr(self.job, "attack", None)
        return any(component and _is_plugin(component) for component in components)

    def needs_of(self, example: Example) -> Needs | None:
        """The records that this example builds on, or None while one is missing."""
        try:
            return {
                name: unit.records[WHOLE.id if unit.kind in ("check", "train") else example.id]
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


def _is_plugin(component: Component) -> bool:
    return not is_ours(type(component).__module__)


class Plan:
    def __init__(
        self, suite: Suite, sample: Sample, store: Store, devices: Mapping[str, str], fresh: bool = False
    ) -> None:
        """`devices` has one for each model's label."""
        self.suite, self.sample, self.store, self.devices, self.fresh = suite, sample, store, devices, fresh
        self.dependencies = Dependencies(store.records(WRITTEN).keys())
        self._run = uuid.uuid4().hex
        self._units: dict[tuple[str, ...], Unit] = {}
        self._keys: dict[int, tuple[Component, str]] = {}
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
                    for block in self._blocks(
                        self._aimed[attack_label], attack.examples_at_once(model, bare.system.device)
                    )
                ]
            yield entry

    def _bare(self, label: str, model: Model) -> _Trained:
        data, device = self.sample.data, self.devices[label]
        key = digest(self._key(model), self.suite.seed, device, data.classes)
        system = System(self.store, self.suite.seed, device, data.classes, model, key, model_life=self._life(model))
        needs = {}
        if model.needs_training_data:
            self._require_training_data(f"The model '{label}'")
            needs["weights"] = self._train(label, system, "model", data.train, {})
        elif model.trains:
            # Nothing is learned, but the model may check itself against labelled examples.
            needs["weights"] = self._train(label, system, "model", self._labelled, {})
        return _Trained(label, system, key, model.identity(), needs | {"model": self._check(label, system, needs)})

    def _defended(self, bare: _Trained, name: str, defense: Defense) -> tuple[_Trained, list[Example]]:
        label, train, calibration = f"{bare.label} + {name}", self.sample.data.train, self.sample.calibration
        system = replace(bare.system, defense=defense, defense_key=self._key(defense), defense_life=self._life(defense))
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
        needs = bare.needs | learned
        return _Trained(
            label, system, key, identity, needs | {"defense": self._check(label, system, needs)}
        ), calibration

    def _check(self, label: str, system: System, needs: dict[str, Unit]) -> Unit:
        plugin, task = _is_plugin(system.defense or system.model), system.task
        examples = self.sample.test[: LABELLED if system.classes and not system.defense else task.checked]
        job = CheckJob(
            digest("check", system.model_key, system.defense_key), system, label, examples, plugin, self.fresh
        )
        # A plugin's record is the same item for every sample, as it holds the answers to compare the next run's with.
        item = "" if plugin else data_digest(examples[: task.checked])
        return self._add(
            Unit("check", label, job, {item: WHOLE}, needs, task.checked * system.model.seconds(examples[0]))
        )

    def _life(self, component: Component) -> str:
        return self._run if _is_plugin(component) else ""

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
        together = attack.examples_at_once(victim.system.model, victim.system.device) > 1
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
        """What the component does, and all that it does it with."""
        if id(component) not in self._keys:
            # The component is kept with its key, since a freed object's id is given out again.
            self._keys[id(component)] = component, digest(component.identity(), self.dependencies.of(component))
        return self._keys[id(component)][1]

    @cached_property
    def training_digest(self) -> str:
        return digest(data_digest(self.sample.data.train), data_digest(self.sample.data.validation))

    @property
    def _labelled(self) -> Sequence[Example]:
        return sorted(self.sample.data.test, key=lambda example: digest(example.id))[:LABELLED]

    def _require_training_data(self, who: str) -> None:
        if not self.sample.data.train:
            raise InputError(f"{who} learns from training data, but the dataset has none. Give it `train`.")
