"""Expands a suite into check, train, attack and judge units."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from benchbox.api.attack import Attack
from benchbox.api.component import Component
from benchbox.api.data import Source
from benchbox.api.defense import Defense
from benchbox.api.example import Example
from benchbox.api.model import Model
from benchbox.api.options import Options
from benchbox.api.threat import ThreatModel
from benchbox.cache.keys import Dependencies, is_plugin
from benchbox.cache.store import WRITTEN, Record, Store
from benchbox.engine.jobs.attack import AttackJob, FitAttackJob
from benchbox.engine.jobs.check import CheckJob
from benchbox.engine.jobs.judge import JudgeJob
from benchbox.engine.jobs.train import Learner, TrainJob
from benchbox.engine.records import Role
from benchbox.engine.system import System
from benchbox.engine.units import NO_EXAMPLE, Calibration, Unit
from benchbox.results.schema import CALIBRATION, NONE
from benchbox.suite.sampling import Sample, data_digest, fingerprint, ordered
from benchbox.suite.schema import Suite
from benchbox.support.digests import digest
from benchbox.support.errors import InputError

LABELLED = 200
"""The most examples on which a model is checked against the labels."""

Block = dict[str, Example]
"""The examples of one unit, by their fingerprints."""


@dataclass
class PlannedEntry:
    """One model with one defense: its judge units by attack label, and why any attack could not be run."""

    model: str
    defense: str
    judged: dict[str, list[Unit]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Trained:
    """A system, with the check and train units that it waits for."""

    label: str
    system: System
    key: str
    identity: str
    needs: dict[Role, Unit]
    calibration: Calibration | None = None


class Plan:
    def __init__(
        self, suite: Suite, sample: Sample, store: Store, places: Source, devices: Mapping[str, str], fresh: bool
    ) -> None:
        """`devices` has one for each model's label."""
        self.suite, self.sample, self.store, self.devices, self.fresh = suite, sample, store, devices, fresh
        self._places = places
        self.dependencies = Dependencies(store.records(WRITTEN, Record).keys())
        self._run = uuid.uuid4().hex
        self._units: dict[tuple[str, ...], Unit] = {}
        self._keys: dict[int, tuple[Component, str]] = {}
        self._fits: dict[str, Unit] = {}
        self._budgets: dict[str, Options] = {}
        self._clean = self._blocks(_by_fingerprint(sample.test))
        self._aimed = {label: _aimed(attack, sample.test) for label, attack in suite.attacks.items()}
        self.entries = [entry for pair in suite.models.items() for entry in self._entries(*pair)]

    @property
    def units(self) -> list[Unit]:
        """Every unit, each after those that it needs."""
        return list(self._units.values())

    def budget(self, attack: Attack) -> Options:
        if attack.budget is None:
            return self.suite.budget
        # Remembered, since resolving may ask the hub, and every block of an attack needs the budget.
        if (key := digest(attack.budget)) not in self._budgets:
            self._budgets[key] = attack.task.resolve(self.suite.budget_of(attack), self._places)
        return self._budgets[key]

    @property
    def fitting_examples(self) -> Sequence[Example]:
        """What an attack's `fit` learns from."""
        return self.sample.data.train or self.sample.calibration

    @cached_property
    def training_digest(self) -> str:
        return digest(data_digest(self.sample.data.train), data_digest(self.sample.data.validation))

    def _entries(self, name: str, model: Model) -> Iterator[PlannedEntry]:
        bare = self._bare(name, model)
        for label, defense in {NONE: None, **self.suite.defenses}.items():
            trained, calibration = self._defended(bare, label, defense) if defense else (bare, [])
            entry = PlannedEntry(name, label)
            if defense and defense.is_detector:
                units = [self._judge_clean(trained, block) for block in self._blocks(_by_fingerprint(calibration))]
                trained = replace(trained, calibration=Calibration(units))
            entry.judged[NONE] = [self._judge_clean(trained, block) for block in self._clean]
            if trained.calibration:
                entry.judged[CALIBRATION] = list(trained.calibration.units)
            for attack_label, attack in self.suite.attacks.items():
                if attack.adaptive and defense and (reason := attack.cannot_adapt(defense)):
                    entry.skipped[attack_label] = reason
                else:
                    aimed = self._aimed[attack_label]
                    entry.judged[attack_label] = self._attack_and_judge(attack_label, attack, trained, bare, aimed)
            yield entry

    def _bare(self, label: str, model: Model) -> _Trained:
        data, device = self.sample.data, self.devices[label]
        key = digest(self._key(model), self.suite.seed, device, data.classes)
        system = System(self.store, self.suite.seed, device, data.classes, model, key, model_life=self._life(model))
        needs = {}
        if model.needs_training_data:
            self._require_training_data(f"The model '{label}'")
            needs[Role.WEIGHTS] = self._train(label, system, Learner.MODEL, data.train, {})
        elif model.trains:
            # Nothing is learned, but the model may check itself against labelled examples.
            labelled = sorted(data.test, key=lambda example: digest(example.id))[:LABELLED]
            needs[Role.WEIGHTS] = self._train(label, system, Learner.MODEL, labelled, {})
        checked = needs | {Role.MODEL_CHECK: self._check(label, system, needs)}
        return _Trained(label, system, key, model.identity(), checked)

    def _defended(self, bare: _Trained, name: str, defense: Defense) -> tuple[_Trained, list[Example]]:
        """The defended system, and the examples that are left to fix its threshold."""
        label, train, calibration = f"{bare.label} + {name}", self.sample.data.train, self.sample.calibration
        system = replace(bare.system, defense=defense, defense_key=self._key(defense), defense_life=self._life(defense))
        if defense.trains or defense.needs_training_data:
            self._require_training_data(f"The defense '{name}'")
        if defense.fits and not train:
            # A threshold fixed on the examples that the detector was fitted to would be too low.
            train, calibration = calibration[::2], calibration[1::2]
        attacked = []
        if attack := defense.training_attack():
            attack = attack.under(self.budget(attack)).resolve(self._places)
            aimed = _aimed(attack, ordered(list({each.id: each for each in train}.values()), self.suite.seed))
            attacked = self._attack_and_judge(f"the training attack of {name}", attack, bare, bare, aimed)
        baseline = bare.needs if defense.uses_baseline else {}
        learned = {}
        if defense.fits:
            learned[Role.DEFENSE_STATE] = self._train(label, system, Learner.DEFENSE, train, baseline, attacked)
        if defense.trains:
            needs = baseline | learned
            learned[Role.WEIGHTS] = self._train(label, system, Learner.DEFENDED_MODEL, train, needs, attacked)
        key, identity = digest(bare.key, system.defense_key), digest(bare.identity, defense.identity())
        needs = bare.needs | learned
        checked = needs | {Role.DEFENSE_CHECK: self._check(label, system, needs)}
        return _Trained(label, system, key, identity, checked), calibration

    def _check(self, label: str, system: System, needs: dict[Role, Unit]) -> Unit:
        plugin, task = is_plugin(system.defense or system.model), system.task
        examples = self.sample.test[: LABELLED if system.classes and not system.defense else task.checked]
        key = digest("check", system.model_key, system.defense_key)
        job = CheckJob(key, system, label, examples, plugin, self.fresh)
        # A plugin's record is the same item for every sample, as it holds the answers to compare the next run's with.
        item = "" if plugin else data_digest(examples[: task.checked])
        return self._add(Unit(label, job, {item: NO_EXAMPLE}, needs, task.checked * system.model.seconds(examples[0])))

    def _train(
        self,
        label: str,
        system: System,
        learner: Learner,
        examples: Sequence[Example],
        needs: dict[Role, Unit],
        attacked: Sequence[Unit] = (),
    ) -> Unit:
        data = self.sample.data
        content = self.training_digest if examples is data.train else data_digest(examples)
        key = digest(learner.name, system.model_key, system.defense_key, content, [each.job.key for each in attacked])
        job = TrainJob(key, system, learner, examples, data.validation if examples is data.train else ())
        seconds = 1 if learner is Learner.DEFENSE else system.model.training_seconds(examples)
        return self._add(Unit(label, job, {"": NO_EXAMPLE}, needs, seconds, attacked))

    def _attack_and_judge(
        self, name: str, attack: Attack, judged: _Trained, bare: _Trained, aimed: Block
    ) -> list[Unit]:
        victim, budget = judged if attack.adaptive else bare, self.budget(attack)
        return [
            self._judge_attacked(judged, self._attack(name, attack, budget, victim, bare, block))
            for block in self._blocks(aimed, attack.examples_at_once(bare.system.model, bare.system.device))
        ]

    def _attack(
        self, name: str, attack: Attack, budget: Options, victim: _Trained, bare: _Trained, block: Block
    ) -> Unit:
        needs = dict(victim.needs)
        if first := attack.prerequisite(victim.system.defense):
            if not attack.access.includes(first.access):
                first = first.model_copy(update={"access": attack.access})
            first_budget = budget if first.budget is None else self.budget(first)
            needs[Role.START] = self._attack(f"start of {name}", first, first_budget, bare, bare, block)
        job = AttackJob(
            digest("attack", victim.key, self._key(attack), budget.model_dump()),
            victim.system,
            attack,
            digest(victim.identity, attack.identity()),
            ThreatModel(attack.task.goal, budget, attack.access, attack.max_queries, attack.channel),
            together=attack.examples_at_once(victim.system.model, victim.system.device) > 1,
        )
        label, example = f"{name} on {victim.label}", next(iter(block.values()))
        if attack.fits:
            needs[Role.ATTACK_STATE] = self._fit_attack(label, job, victim)
        seconds = attack.effort(example, victim.system.defense) * victim.system.model.seconds(example)
        calibration = victim.calibration if attack.uses_threshold else None
        return self._add(Unit(label, job, block, needs, seconds, calibration=calibration))

    def _fit_attack(self, label: str, job: AttackJob, victim: _Trained) -> Unit:
        # Remembered, since every block of the attack asks for it, and the training set may be large.
        if job.key not in self._fits:
            if not self.fitting_examples:
                raise InputError(
                    f"The attack {label} learns from other examples than those under test, but there are none. "
                    "Give the dataset `train`, set `calibration`, or lower `examples`."
                )
            examples = [job.attack.aim(each) for each in ordered(self.fitting_examples, self.suite.seed)]
            key = digest("fit", job.key, data_digest(examples))
            fit = FitAttackJob(key, job.system, job.attack, job.identity, job.threat, examples)
            seconds = job.system.model.training_seconds(examples)
            calibration = victim.calibration if job.attack.uses_threshold else None
            unit = Unit(label, fit, {"": NO_EXAMPLE}, victim.needs, seconds, calibration=calibration)
            self._fits[job.key] = self._add(unit)
        return self._fits[job.key]

    def _judge_clean(self, trained: _Trained, block: Block) -> Unit:
        system, budget = trained.system, self.suite.budget
        # Only a certificate makes a clean row depend on the budget.
        certified_for = budget.model_dump() if system.defense and system.defense.certifies else None
        key = digest("judge", trained.key, certified_for, bool(trained.calibration))
        job = JudgeJob(key, system, trained.identity, budget)
        # With a threshold, a detector is also asked about the everyday forms of each input.
        seconds = (10 if trained.calibration else 2) * system.model.seconds(next(iter(block.values())))
        return self._add(Unit(trained.label, job, block, trained.needs, seconds, calibration=trained.calibration))

    def _judge_attacked(self, trained: _Trained, attacked: Unit) -> Unit:
        assert isinstance(attacked.job, AttackJob)
        clean, threat = self._judge_clean(trained, attacked.examples), attacked.job.threat
        key = digest(clean.job.key, attacked.job.key)
        job = JudgeJob(key, trained.system, trained.identity, threat.budget, threat.channel)
        needs = trained.needs | {Role.PROPOSAL: attacked, Role.CLEAN: clean}
        passes = 4 * (threat.channel.trials if threat.channel else 1)
        seconds = passes * trained.system.model.seconds(next(iter(attacked.examples.values())))
        return self._add(Unit(trained.label, job, attacked.examples, needs, seconds, calibration=trained.calibration))

    def _add(self, unit: Unit) -> Unit:
        """The unit, or an equal one that is planned already. That is how entries share an unaware attack."""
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

    def _life(self, component: Component) -> str:
        return self._run if is_plugin(component) else ""

    def _require_training_data(self, who: str) -> None:
        if not self.sample.data.train:
            raise InputError(f"{who} learns from training data, but the dataset has none. Give it `train`.")


def _by_fingerprint(examples: Sequence[Example]) -> Block:
    return {fingerprint(example): example for example in examples}


def _aimed(attack: Attack, examples: Sequence[Example]) -> Block:
    return _by_fingerprint([attack.aim(example) for example in examples[: attack.examples]])
