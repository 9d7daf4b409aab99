"""The tables of a report, apart from any output format."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace

from benchbox.api.measure import Measure
from benchbox.results import audit, ranking
from benchbox.results.metrics import Entry
from benchbox.results.ranking import Group, Standing
from benchbox.results.schema import METRICS, NONE, WORST, Outcome, Part, Provenance
from benchbox.results.statistics import Estimate

# In place of an attack's label: each entry's strongest attack of that kind. No label can be blank.
UNAWARE, ADAPTIVE = "", " "

SOURCE = "Source"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None
    """What the column sorts by, if not the text."""
    interval: str = ""
    estimate: Estimate | None = None

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    ranking: bool = False


@dataclass(frozen=True)
class Section:
    """All that a page shows about one group of comparable results."""

    group: Group
    title: str
    facts: list[str]
    tables: list[Table]


def sections(entries: list[Entry]) -> list[Section]:
    found = [_section(group) for group in ranking.groups(entries)]
    titles = Counter(section.title for section in found)
    found = [_told_apart(section) if titles[section.title] > 1 else section for section in found]
    return sorted(found, key=_place)


def _place(section: Section) -> tuple[str, bool, int, int, str]:
    """Readers take the first table as the verdict, so each task starts with its strongest evidence."""
    about = section.group.entries[0].about
    adaptive = any(attack.adaptive and attack.ranked for attack in section.group.attacks)
    return about.task.name, not adaptive, -about.examples, -len(section.group.entries), section.title


def _told_apart(section: Section) -> Section:
    attacks = ", ".join(attack.label for attack in section.group.attacks)
    return replace(section, title=f"{section.title} ({section.group.entries[0].about.examples} examples; {attacks})")


def figure(estimate: Estimate, share: bool, exact: bool = False) -> Cell:
    """`exact` is for a figure on a plugin's own scale, which may be too small for a fixed number of decimals."""
    if math.isnan(estimate.value):
        return Cell()
    size = abs(estimate.value)
    scale, digits = (100, 1) if share else (1, 3 if size < 2 else 1 if size < 100 else 0)
    value, low, high = (f"{round(x * scale, digits) + 0.0:.{digits}f}" for x in estimate[:3])
    if exact and 0 < size < 0.01:
        value, low, high = (f"{x:.2e}" for x in estimate[:3])
    joint = " to " if low.startswith("-") else "–"
    interval = "" if math.isnan(estimate.low) else low + joint + high
    return Cell(value + "%" * share, estimate.value if exact else round(estimate.value, 6), interval, estimate)


def _section(group: Group) -> Section:
    about = group.entries[0].about
    builder = _Builder(group)
    tables = [builder.detectors(), builder.defenses(), builder.detection(), builder.attacks()]
    tables += [builder.own_measures(), builder.sources()]
    suites = ", ".join(sorted({entry.about.suite for entry in group.entries}))
    title = f"{suites}: {about.model.label} on {about.dataset.label}" + (f", seed {about.seed}" if about.seed else "")
    return Section(group, title, _facts(group, about), [table for table in tables if table.rows])


def _facts(group: Group, about: Provenance) -> list[str]:
    limits = [f"{name} {value:g}" for name, value in about.budget.items() if isinstance(value, int | float)]
    attacks = [attack for entry in group.entries for attack in entry.about.attacks]
    parts = [about.dataset, about.model, *attacks, *(entry.about.defense for entry in group.entries)]
    unranked = [attack.label for attack in group.attacks if not attack.ranked]
    return [
        f"{about.examples} examples, seed {about.seed}, budget: {', '.join(limits) or 'none'}.",
        *([f"The training set has {about.training_examples:,} examples."] if about.training_examples else []),
        *dict.fromkeys(part.note for part in parts if part.note),
        *filter(None, map(_certificates, group.entries)),
        *([f"Shown but not ranked on: {', '.join(unranked)}."] if unranked else []),
    ]


def _certificates(entry: Entry) -> str | None:
    if math.isnan(confidence := entry.rows[NONE]["certificate_confidence"].min()):
        return None
    return f"{entry.about.defense.label} states a confidence of {100 * confidence:g}% for each of its certificates."


class _Builder:
    def __init__(self, group: Group) -> None:
        self.group, self.about = group, group.entries[0].about
        self.measures = self.about.task.measures
        self.names = METRICS | {measure.name: (measure.title, measure.share) for measure in self.measures}
        self.detecting, self.defending = group.standings(detectors=True), group.standings(detectors=False)

    def detectors(self) -> Table:
        shown = [(WORST, "auc", "Worst AUC")]
        if len({attack.adaptive for attack in self.group.attacks}) > 1:
            shown += [(UNAWARE, "auc", "Unaware AUC"), (ADAPTIVE, "auc", "Adaptive AUC")]
        shown += [(WORST, "evasion_rate", ""), (WORST, "tpr", ""), (NONE, "fpr", ""), (UNAWARE, "noise_fpr", "")]
        for evading in self._over("evasions"):
            # Beside the same measure for the unaware attacker, which shows what evasion cost.
            plain = [measure for measure in self._over("successes") if measure.name == evading.column]
            shown += [(UNAWARE, measure.name, f"{measure.title}, unaware") for measure in plain]
            shown += [(WORST, evading.name, "")]
        caption = (
            "Ranked on AUC under each example's worst attack. Entries share a rank unless they differ significantly."
        )
        return self._ranking("Detectors", caption, self.detecting, shown)

    def defenses(self) -> Table:
        shown = [(WORST, "robust_accuracy", ""), (NONE, "certified_accuracy", ""), (NONE, "accuracy", "Clean accuracy")]
        shown += [(NONE, "abstention_rate", "")]
        shown += [(NONE, measure.name, "") for measure in self._over("clean")]
        shown += [(WORST, "accuracy_shift", "")]
        shown += [(WORST, measure.name, "") for measure in self._over("successes")[:1]]
        caption = "Ranked on the share of examples that survive their worst attack."
        return self._ranking("Defenses", caption, self.defending, shown)

    def detection(self) -> Table:
        metrics = ["auc", "threshold", "tpr", "fpr", "noise_fpr", "evasion_rate", "attack_success"]
        metrics += [measure.name for measure in self.measures if measure.over != "clean"]
        return self._by_attack("Detectors by attack", self.detecting, [*metrics, "queries"])

    def attacks(self) -> Table:
        metrics = ["accuracy", "robust_accuracy", "accuracy_shift", "attack_success", "abstention_rate"]
        metrics += [measure.name for measure in self.measures if measure.over != "clean"]
        return self._by_attack("Defenses by attack", self.defending, [*metrics, "queries"])

    def own_measures(self) -> Table:
        rows = [
            [Cell(entry.about.defense.label), Cell(attack), Cell(measure.title), figure(estimate, measure.share)]
            for entry in (standing.entry for standing in [*self.detecting, *self.defending])
            for measure in entry.about.defense_measures
            for attack in entry.rows
            if (estimate := entry.get(attack, measure.name)).n
        ]
        caption = "Each defense reports these about itself. They decide no rank."
        return Table("Defenses' own measures", caption, ["Defense", "Attack", "Measure", "Value"], rows)

    def sources(self) -> Table:
        parts: list[tuple[str, Part]] = [("dataset", self.about.dataset), ("model", self.about.model)]
        parts += [("attack", attack) for attack in self.group.attacks]
        parts += [("defense", s.entry.about.defense) for s in [*self.detecting, *self.defending]]
        rows = [
            [Cell(text) for text in (kind, p.label, p.use, f"{p.package} {p.version}".strip(), p.paper)]
            for kind, p in parts
            if p.use
        ]
        return Table("Components", "", ["Kind", "Label", "Component", "Package", "Paper"], rows)

    def _over(self, over: str) -> list[Measure]:
        return [measure for measure in self.measures if measure.over == over]

    def _cell(self, entry: Entry, attack: str, metric: str) -> Cell:
        if attack in (UNAWARE, ADAPTIVE):
            attack = entry.strongest(attack == ADAPTIVE)
        return figure(entry.get(attack, metric), self.names[metric][1], exact=metric == "threshold")

    def _ranking(self, title: str, caption: str, standings: list[Standing], shown: list[tuple[str, str, str]]) -> Table:
        figures = [name or self.names[metric][0] for _, metric, name in shown]
        columns = ["Rank", title.removesuffix("s"), *figures, "Audit", SOURCE]
        rows = [
            [
                Cell(str(standing.rank or "–"), standing.rank),
                Cell(standing.entry.about.defense.label),
                *(self._cell(standing.entry, attack, metric) for attack, metric, _ in shown),
                Cell(", ".join(filter(None, [standing.unranked, *audit.flags(standing.entry)])) or "no flags raised"),
                Cell(_credit(standing.entry.about.defense)),
            ]
            for standing in standings
        ]
        return _table(title, caption, columns, rows, ranking=True)

    def _by_attack(self, title: str, standings: list[Standing], metrics: list[str]) -> Table:
        columns = ["Defense", "Attack", *(self.names[metric][0] for metric in metrics), "Seconds", "Outcomes"]
        rows = [
            [
                Cell(entry.about.defense.label),
                Cell(attack.label),
                *(self._cell(entry, attack.label, metric) for metric in metrics),
                figure(Estimate(entry.rows[attack.label]["seconds"].mean()), share=False),
                Cell(attack.skipped or _outcomes(entry, attack.label)),
            ]
            for entry in (standing.entry for standing in standings)
            for attack in entry.about.attacks
        ]
        return _table(title, "Seconds are the attack's mean time for one example.", columns, rows)


def _table(title: str, caption: str, columns: list[str], rows: list[list[Cell]], ranking: bool = False) -> Table:
    used = [index for index in range(len(columns)) if any(row[index].text for row in rows)]
    return Table(title, caption, [columns[i] for i in used], [[row[i] for i in used] for row in rows], ranking)


def _credit(part: Part) -> str:
    """The package, and the paper's authors. The table of components has the paper in full."""
    dated = re.match(r".*?\d{4}", part.paper)
    authors = dated[0] if dated else part.paper.partition(",")[0]
    return "; ".join(filter(None, [f"{part.package} {part.version}".strip(), authors]))


def _outcomes(entry: Entry, attack: str) -> str:
    counts = entry.rows[attack]["outcome"].value_counts()
    return ", ".join(f"{counts[name]} {name.replace('_', ' ')}" for name in Outcome if name in counts)
