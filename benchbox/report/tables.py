"""Which tables a report has, and what stands in them."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace

from benchbox.api.measure import Measure
from benchbox.report import conclusions
from benchbox.report.cells import Cell, Table, figure, table
from benchbox.results import audit, ranking
from benchbox.results.metrics import Entry
from benchbox.results.ranking import Group, Standing
from benchbox.results.schema import METRICS, NONE, WORST, Outcome, Part, Provenance
from benchbox.results.statistics import Estimate

SOURCE = "Source"


@dataclass(frozen=True)
class Section:
    """All that a page shows about one group of comparable results."""

    group: Group
    title: str
    facts: list[str]
    tables: list[Table]
    conclusions: list[str]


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


def _section(group: Group) -> Section:
    about = group.entries[0].about
    builder = _Builder(group)
    tables = [builder.prices()] if group.price else [builder.detectors(), builder.defenses(), builder.first_prices()]
    tables += [builder.detection(), builder.attacks(), builder.classes(), builder.own_measures(), builder.sources()]
    suites = ", ".join(sorted({entry.about.suite for entry in group.entries}))
    title = f"{suites}: {about.model.label} on {about.dataset.label}" + (f", seed {about.seed}" if about.seed else "")
    return Section(
        group, title, _facts(group, about), [each for each in tables if each.rows], conclusions.sentences(group)
    )


def _facts(group: Group, about: Provenance) -> list[str]:
    limits = [f"{name} {value:g}" for name, value in about.budget.items() if isinstance(value, int | float)]
    limits += [f"{name} {value}" for name, value in about.budget.items() if isinstance(value, str)]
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
        self.price_names = []
        if price := self.about.task.price:
            self.price_names = [price.price_name, price.break_name]
            self.names |= {price.price_name: (price.price_title, False), price.break_name: (price.break_title, False)}

    def prices(self) -> Table:
        assert self.group.price
        shown = [(WORST, name, "") for name in (*self.price_names, "auc")]
        shown += [(NONE, "fpr", ""), (NONE, "everyday_fpr", ""), (WORST, "tpr", ""), (WORST, "eer", "")]
        shown += [(NONE, measure.name, measure.title) for measure in self._over("clean")]
        others = [measure for measure in self._over("successes") if measure.name != self.group.price.column]
        shown += [(WORST, measure.name, "") for measure in others[:1]]
        caption = (
            f"Ranked on price: by how much a defense lowers the {self.group.price.title} of each example's smallest "
            "break. Every figure for an attack is of those same inputs. Entries share a rank unless they differ "
            "significantly."
        )
        return self._ranking("Defenses", caption, self.group.tables[0], shown)

    def first_prices(self) -> Table:
        """For adaptive attacks that ran on a few examples only."""
        entries = [standing.entry for standing in [*self.defending, *self.detecting]]
        rows = [
            [
                Cell(entry.about.defense.label),
                Cell(attack.label),
                *(self._cell(entry, attack.label, name) for name in self.price_names),
                Cell(f"{int(found['broken'].sum())} of {len(found)}"),
            ]
            for attack in self.group.attacks
            if self.price_names and attack.adaptive
            for entry in entries
            if attack.label in entry.rows and len(found := entry.smallest_breaks(attack.label))
        ]
        columns = ["Defense", "Attack", *(self.names[name][0] for name in self.price_names), "Broken"]
        caption = "Against an attacker who knows each defense. These attacks decide no rank."
        return table("A first look at price", caption, columns, rows, ranking=True)

    def detectors(self) -> Table:
        worst = all(standing.entry.is_worst("auc") for standing in self.detecting)
        shown = [(WORST, "auc", "Worst AUC" if worst else "AUC"), (WORST, "tpr", ""), (NONE, "fpr", "")]
        shown += [(NONE, "everyday_fpr", ""), (WORST, "evasion_rate", ""), (WORST, "eer", ""), (WORST, "noise_fpr", "")]
        shown += [(WORST, measure.name, "") for measure in self._over("successes")[:1]]
        caption = (
            "Ranked on AUC under whichever ranking attack scored lowest on each example. Entries share a rank unless "
            "they differ significantly."
        )
        return self._ranking("Detectors", caption, self.detecting, shown)

    def defenses(self) -> Table:
        shown = [(WORST, "robust_accuracy", ""), (NONE, "certified_accuracy", ""), (NONE, "accuracy", "Clean accuracy")]
        shown += [(NONE, "abstention_rate", "")]
        shown += [(NONE, measure.name, measure.title) for measure in self._over("clean")]
        shown += [(WORST, "accuracy_shift", "")]
        shown += [(WORST, measure.name, "") for measure in self._over("successes")[:1]]
        caption = "Ranked on the share of examples that survive every ranking attack."
        return self._ranking("Defenses", caption, self.defending, shown)

    def detection(self) -> Table:
        metrics = [*self.price_names, "auc", "eer", "threshold", "tpr", "tpr_at_1", "fpr", "noise_fpr"]
        metrics += ["evasion_rate", "attack_success"]
        metrics += [measure.name for measure in self.measures if measure.over != "clean"]
        return self._by_attack("Detectors by attack", self.detecting, [*metrics, "queries"])

    def attacks(self) -> Table:
        metrics = [*self.price_names, "accuracy", "robust_accuracy", "accuracy_shift", "attack_success"]
        metrics += ["abstention_rate", *(measure.name for measure in self.measures if measure.over != "clean")]
        return self._by_attack("Defenses by attack", self.defending, [*metrics, "queries"])

    def classes(self) -> Table:
        rows = [
            [
                Cell(entry.about.defense.label),
                Cell(name),
                Cell(str(clean.n), clean.n),
                figure(clean, True),
                figure(robust, True),
            ]
            for entry in (standing.entry for standing in self.defending)
            for name, (clean, robust) in entry.by_class().items()
        ]
        columns = ["Defense", "Class", "Examples", "Clean accuracy", "Robust accuracy"]
        return table("Defenses by class", "By the true class, under every ranking attack.", columns, rows)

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
        digits = 1 if metric in self.price_names else None
        return figure(entry.get(attack, metric), self.names[metric][1], metric == "threshold", digits)

    def _ranking(self, title: str, caption: str, standings: list[Standing], shown: list[tuple[str, str, str]]) -> Table:
        figures = [name or self.names[metric][0] for _, metric, name in shown]
        columns = ["Rank", title.removesuffix("s"), *figures, "Time (ms)", "Audit", SOURCE]
        rows = [
            [
                Cell(str(standing.rank or "–"), standing.rank),
                Cell(standing.entry.about.defense.label),
                *(self._cell(standing.entry, attack, metric) for attack, metric, _ in shown),
                figure(Estimate(1000 * standing.entry.rows[NONE]["seconds"].median()), share=False),
                Cell(", ".join(filter(None, [standing.unranked, *audit.flags(standing.entry)])) or "no flags raised"),
                Cell(_credit(standing.entry.about.defense)),
            ]
            for standing in standings
        ]
        return table(title, caption, columns, rows, ranking=True)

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
        return table(title, "Seconds are the attack's mean time for one example.", columns, rows)


def _credit(part: Part) -> str:
    """The package, and the paper's authors. The table of components has the paper in full."""
    dated = re.match(r".*?\d{4}", part.paper)
    authors = dated[0] if dated else part.paper.partition(",")[0]
    return "; ".join(filter(None, [f"{part.package} {part.version}".strip(), authors]))


def _outcomes(entry: Entry, attack: str) -> str:
    counts = entry.rows[attack]["outcome"].value_counts()
    return ", ".join(f"{counts[name]} {name.replace('_', ' ')}" for name in Outcome if name in counts)
