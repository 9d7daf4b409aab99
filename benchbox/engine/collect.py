"""Gathers a finished plan's records into results with their provenance."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchbox.api.component import Component
from benchbox.api.example import Example
from benchbox.api.threat import Access
from benchbox.engine.disclosure import private_options, shown_option
from benchbox.engine.jobs.base import Kind
from benchbox.engine.plan import Plan, PlannedEntry
from benchbox.engine.records import Checked, Failure, Learned, Proposal, Role, Row, StoredInput, Verdict
from benchbox.engine.units import NO_EXAMPLE, Unit
from benchbox.engine.worker import packages
from benchbox.results.io import ResultFile
from benchbox.results.schema import NONE, AttackPart, Outcome, Part, Provenance, TaskInfo
from benchbox.suite.registry import Registry
from benchbox.suite.sampling import data_digest
from benchbox.support.digests import digest
from benchbox.support.values import plain

INPUTS = "inputs"


class Collector:
    def __init__(self, plan: Plan, registry: Registry) -> None:
        self.plan, self.registry = plan, registry
        self.files: dict[str, Path] = {}
        """The stored inputs that rows refer to, by their path in the output folder."""
        self._mismatches = {label: attack.mismatch(plan.sample.test) for label, attack in plan.suite.attacks.items()}

    def results(self) -> list[ResultFile]:
        suite, sample, task = self.plan.suite, self.plan.sample, self.plan.suite.dataset.task
        # A dataset is the same if its rows are, whatever options led to them, and if they are judged the same way.
        identity = self.plan.training_digest if task.version == 1 else digest(self.plan.training_digest, task.version)
        notes = [sample.data.note, sample.meaning, *self._conversions(), task.note]
        shared: dict[str, Any] = {
            "suite": suite.name,
            "task": TaskInfo(
                name=task.name,
                suffix=task.suffix,
                classifier=bool(sample.data.classes),
                measures=list(task.measures),
                price=task.price,
            ),
            "dataset": self._part(None, suite.dataset, identity, notes),
            "public_ids": suite.dataset.public,
            "training_examples": len(sample.data.train),
            "data_digest": data_digest(sample.test),
            "calibration_digest": data_digest(sample.calibration),
            "examples": len(sample.test),
            "seed": suite.seed,
            "budget": suite.budget.model_dump(mode="json"),
        }
        return [self._result(entry, shared) for entry in self.plan.entries]

    def _result(self, entry: PlannedEntry, shared: dict[str, Any]) -> ResultFile:
        suite = self.plan.suite
        defense = suite.defenses.get(entry.defense)
        check = entry.judged[NONE][0].needs[Role.MODEL_CHECK].record_for(NO_EXAMPLE)
        others = check.other_classes if isinstance(check, Checked) else []
        more = f"The model can also answer {', '.join(others)}, which the data has no class for. That counts as wrong."
        about = Provenance(
            **shared,
            device=self.plan.devices[entry.model],
            packages=_made_with(entry),
            model=self._part(entry.model, suite.models[entry.model], notes=[more] if others else []),
            defense=self._part(entry.defense, defense) if defense else Part(label=NONE),
            detector=bool(defense and defense.is_detector),
            defense_measures=list(defense.measures) if defense else [],
            attacks=[self._attack(label, entry) for label in suite.attacks],
        )
        rows = [
            {"attack": label, "example": example.id, "source": example.source or example.id} | row
            for label, units in entry.judged.items()
            for unit in units
            for example in unit.examples.values()
            for row in self._rows(unit, example, label, others)
        ]
        table = pd.DataFrame(rows)
        clean = table[table["attack"] == NONE].reindex(columns=["answer", "label"])
        for name in clean:
            # Numbers in place of the answers, so that the audit can still compare them on a leaderboard.
            table[f"{name}_id"] = clean[name].dropna().astype(str).rank(method="dense")
        return ResultFile.build(about, table)

    def _attack(self, label: str, entry: PlannedEntry) -> AttackPart:
        attack, size = self.plan.suite.attacks[label], len(self.plan.sample.test)
        examples = min(attack.examples or size, size)
        ordinary = self.plan.budget(attack) == self.plan.suite.budget and not attack.channel
        units = [unit.needs[Role.PROPOSAL] for unit in entry.judged.get(label, [])]
        made = (record for unit in units for record in unit.records.values() if isinstance(record, Proposal))
        reasons = {self._mismatches[label] or record.untried for record in made}
        where = "" if self._mismatches[label] else "On some examples, "
        notes = [f"{where}{label} {reason}." for reason in sorted(filter(None, reasons))]
        if attack.access is not Access.GRADIENTS:
            notes.append(f"{label} had access to {attack.access} only.")
        # A detector leaves the answers as they are, so an attack that sees nothing else cannot adapt to it.
        defense = self.plan.suite.defenses.get(entry.defense)
        blind = attack.access is Access.LABELS and bool(defense and defense.is_detector)
        identity = attack.identity()
        if attack.fits:
            # Fitted on other examples, it would be another attack.
            identity = digest(identity, data_digest(self.plan.fitting_examples))
            if units and isinstance(fit := units[0].needs[Role.ATTACK_STATE].record_for(NO_EXAMPLE), Learned):
                victim = entry.defense if attack.adaptive and entry.defense != NONE else "the undefended model"
                notes.append(
                    f"{label} was fitted against {victim} on {fit.examples:,} other examples, with {fit.queries:,} "
                    "queries. Its intervals cover that one fit."
                )
        return AttackPart(
            **self._part(label, attack, identity, notes).model_dump(),
            adaptive=attack.adaptive and not blind,
            examples=examples,
            ranked=ordinary and examples == size,
            skipped=entry.skipped.get(label, ""),
        )

    def _conversions(self) -> list[str]:
        records = (record for unit in self.plan.entries[0].judged[NONE] for record in unit.records.values())
        done = Counter(each for record in records if isinstance(record, Verdict) for each in record.conversions)
        return [
            f"{count} of {len(self.plan.sample.test)} inputs {'was' if count == 1 else 'were'} {what}."
            for what, count in sorted(done.items())
        ]

    def _part(self, label: str | None, component: Component, identity: str = "", notes: Sequence[str] = ()) -> Part:
        origin = self.registry.origin(component)
        use = origin.name if origin else type(component).__name__
        return Part(
            label=label or use,
            use=use,
            options=json.loads(json.dumps(component.model_dump(), default=shown_option)),
            private=private_options(component),
            identity=identity or component.identity(),
            package=origin.package if origin else "",
            version=origin.version if origin else "",
            paper=component.paper,
            note=" ".join(filter(None, [component.note, *notes])),
        )

    def _rows(self, unit: Unit, example: Example, label: str, other_classes: list[str]) -> Iterator[dict[str, Any]]:
        verdict: Verdict | Failure = unit.record_for(example)
        if isinstance(verdict, Failure):
            yield Row(outcome=Outcome.ERROR, note=verdict.message).columns()
            return
        common = {"label": plain(example.label), "target": verdict.target}
        if attack := unit.needs.get(Role.PROPOSAL):
            proposal: Proposal = attack.record_for(example)
            common |= vars(proposal.effort) | {"seconds": _seconds(attack, example), "input": self._input(proposal)}
            common["untried"] = True if proposal.untried or self._mismatches[label] else None
        elif label == NONE:
            common["input"] = self._input(verdict)
        classes = [*self.plan.sample.data.classes, *other_classes]
        for row in (each.columns() | common for each in verdict.rows):
            named = (name for name in ("label", "answer") if classes and row.get(name) is not None)
            yield row | {name: classes[row[name]] for name in named}

    def _input(self, record: StoredInput) -> str | None:
        if record.file is None:
            return record.text
        name = f"{INPUTS}/{record.file}"
        self.files[name] = self.plan.store.blob(record.file)
        return name


def _made_with(entry: PlannedEntry) -> dict[str, str]:
    """The versions that computed an entry's rows and all that they rest on. Cached work may be older than this run."""
    versions = defaultdict(set)
    seen: set[Unit] = set()
    waiting = {unit for units in entry.judged.values() for unit in units}
    while waiting := waiting - seen:
        seen |= waiting
        for unit in waiting:
            for record in unit.records.values() if unit.kind is not Kind.CHECK else []:
                for name, version in record.packages.items():
                    versions[name].add(version)
        waiting = {need for unit in waiting for need in unit.waits_for}
    return {name: ", ".join(sorted(found)) for name, found in versions.items()} or packages()


def _seconds(attack: Unit, example: Example) -> float:
    """The attack's own time, and that of the attacks it started from."""
    start = attack.needs.get(Role.START)
    return attack.records[example.id].seconds + (_seconds(start, example) if start else 0)
