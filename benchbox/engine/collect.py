"""Gathers a finished plan's records into results with their provenance."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import pandas as pd

from benchbox.api.component import Component
from benchbox.api.example import Example
from benchbox.cache.store import Record
from benchbox.engine.jobs.attack import TARGET_COLUMNS
from benchbox.engine.plan import WHOLE, Entry, Plan, Unit
from benchbox.engine.worker import packages
from benchbox.results.io import Result
from benchbox.results.schema import NONE, AttackPart, Part, Provenance, TaskInfo
from benchbox.suite.registry import Registry
from benchbox.suite.sampling import data_digest
from benchbox.support.digests import digest

INPUTS = "inputs"


class Collector:
    def __init__(self, plan: Plan, registry: Registry) -> None:
        self.plan, self.registry = plan, registry
        self.files: dict[str, Path] = {}
        """The stored inputs that rows refer to, by their path in the output folder."""
        self._mismatches = {label: attack.mismatch(plan.sample.test) for label, attack in plan.suite.attacks.items()}

    def results(self) -> list[Result]:
        suite, sample, task = self.plan.suite, self.plan.sample, self.plan.suite.dataset.task
        # A dataset is the same if its rows are, whatever options led to them, and if they are judged the same way.
        identity = self.plan.training_digest if task.version == 1 else digest(self.plan.training_digest, task.version)
        notes = [sample.data.note, sample.meaning, *self._conversions(), task.note]
        shared: dict[str, Any] = {
            "suite": suite.name,
            "task": TaskInfo(
                name=task.name, suffix=task.suffix, classifier=bool(sample.data.classes), measures=list(task.measures)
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

    def _result(self, entry: Entry, shared: dict[str, Any]) -> Result:
        suite = self.plan.suite
        defense = suite.defenses.get(entry.defense)
        others = entry.judged[NONE][0].needs["model"].records[WHOLE.id].get("other_classes", [])
        more = f"The model can also answer {', '.join(others)}, which the data has no class for. That counts as wrong."
        about = Provenance(
            **shared,
            device=self.plan.devices[entry.model],
            packages=_made_with(entry),
            model=self._part(entry.model, suite.models[entry.model], notes=[more] if others else []),
            defense=self._part(entry.defense, defense) if defense else Part(label=NONE),
            detector=bool(defense and defense.is_detector),
            attacks=[self._attack(label, entry) for label in suite.attacks],
        )
        rows = [
            {"attack": label, "example": example.id, "source": example.source or example.id, "trial": 0} | row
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
        return Result.build(about, table)

    def _attack(self, label: str, entry: Entry) -> AttackPart:
        attack, size = self.plan.suite.attacks[label], len(self.plan.sample.test)
        examples = min(attack.examples or size, size)
        ordinary = self.plan.budget(attack) == self.plan.suite.budget and not attack.trials
        made = (record for unit in entry.judged.get(label, []) for record in unit.needs["attack"].records.values())
        reasons = {self._mismatches[label] or record.get("untried") for record in made}
        where = "" if self._mismatches[label] else "On some examples, "
        notes = [f"{where}{label} {reason}." for reason in sorted(filter(None, reasons))]
        return AttackPart(
            **self._part(label, attack, notes=notes).model_dump(),
            adaptive=attack.adaptive,
            examples=examples,
            ranked=ordinary and examples == size,
            skipped=entry.skipped.get(label, ""),
        )

    def _conversions(self) -> list[str]:
        units = self.plan.entries[0].judged[NONE]
        done = Counter(
            each for unit in units for record in unit.records.values() for each in record.get("conversions", [])
        )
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
            options=json.loads(json.dumps(component.model_dump(), default=_shown)),
            private=_private(component),
            identity=identity or component.identity(),
            package=origin.package if origin else "",
            version=origin.version if origin else "",
            paper=component.paper,
            note=" ".join(filter(None, [component.note, *notes])),
        )

    def _rows(self, unit: Unit, example: Example, label: str, other_classes: list[str]) -> Iterator[dict[str, Any]]:
        record = unit.records[example.id]
        if "error" in record:
            yield {"outcome": "error", "note": record["error"]}
            return
        common = {"label": example.label, "target": record["target"]}
        if attack := unit.needs.get("attack"):
            made = attack.records[example.id]
            common |= {name: made.get(name) for name in (*TARGET_COLUMNS, "query_limit")}
            common["untried"] = True if made.get("untried") or self._mismatches[label] else None
            common |= {"seconds": _seconds(attack, example), "input": self._input(made)}
        elif label == NONE:
            common["input"] = self._input(record)
        classes = [*self.plan.sample.data.classes, *other_classes]
        for row in (common | each for each in record["rows"]):
            yield row | {name: classes[row[name]] for name in ("label", "answer") if classes and name in row}

    def _input(self, record: Record) -> str | None:
        if "file" not in record:
            return record.get("text")
        name = f"{INPUTS}/{record['file']}"
        self.files[name] = self.plan.store.blob(record["file"])
        return name


def _made_with(entry: Entry) -> dict[str, str]:
    """The versions that computed an entry's rows and all that they rest on. Cached work may be older than this run."""
    versions = defaultdict(set)
    seen: set[Unit] = set()
    waiting = {unit for units in entry.judged.values() for unit in units}
    while waiting := waiting - seen:
        seen |= waiting
        for unit in waiting:
            for record in unit.records.values() if unit.kind != "check" else []:
                for name, version in record.get("packages", {}).items():
                    versions[name].add(version)
        waiting = {need for unit in waiting for need in unit.needs.values()}
    return {name: ", ".join(sorted(found)) for name, found in versions.items()} or packages()


def _seconds(attack: Unit, example: Example) -> float:
    """The attack's own time, and that of the attacks it started from."""
    start = attack.needs.get("start")
    return attack.records[example.id]["seconds"] + (_seconds(start, example) if start else 0)


def _shown(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return {"path": str(value)} if isinstance(value, Path) else f"<{type(value).__name__}>"


def _private(component: Component) -> list[str]:
    """The options that hold a path, or text other than a default or one of a fixed set of choices."""

    def is_free(name: str, value: object) -> bool:
        field = type(component).model_fields[name]
        chosen = isinstance(value, str) and value in [field.default, *_choices(field.annotation)]
        return _has_text(value) and not chosen and (isinstance(value, Path) or name not in component.public_options)

    return [name for name, value in component.model_dump().items() if is_free(name, value)]


def _has_text(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_text, value.values()))
    return any(map(_has_text, value)) if isinstance(value, list | tuple) else not isinstance(value, int | float | None)


def _choices(annotation: object) -> list[object]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]
