"""Which results share a table, and their ranks."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from benchbox.results import audit, coverage, statistics
from benchbox.results.metrics import Entry
from benchbox.results.schema import NONE, WORST, AttackPart, Outcome


@dataclass(frozen=True)
class Standing:
    entry: Entry
    rank: int | None
    unranked: str | None = None
    """Why there is no rank."""


@dataclass
class Group:
    """Comparable entries, and every attack that any of them was run against."""

    entries: list[Entry]
    attacks: list[AttackPart]

    def standings(self, detectors: bool) -> list[Standing]:
        """The detectors, or the other defenses, from best to worst."""
        return self._standings[detectors]

    @cached_property
    def _standings(self) -> dict[bool, list[Standing]]:
        return {detectors: self._rank(detectors) for detectors in (True, False)}

    def _rank(self, detectors: bool) -> list[Standing]:
        metric = "auc" if detectors else "robust_accuracy"
        entries = [entry for entry in self.entries if entry.about.detector == detectors]
        reasons = {entry: self._unranked(entry, metric) for entry in entries}
        ranked = [entry for entry in entries if not reasons[entry]]
        ranks = dict(zip(ranked, _ranks(ranked), strict=True))
        standings = [Standing(entry, ranks.get(entry), reasons[entry]) for entry in entries]

        def place(standing: Standing) -> tuple[float, float, str]:
            value = np.nan_to_num(standing.entry.get(WORST, metric).value)
            return standing.rank or math.inf, -value, standing.entry.about.defense.label

        return sorted(standings, key=place)

    def _unranked(self, entry: Entry, metric: str) -> str | None:
        ranking = [attack.label for attack in self.attacks if attack.ranked]
        if not ranking:
            return "no attack ran on all examples under the suite's budget"
        skipped = {attack.label: attack.skipped for attack in entry.about.attacks}
        for label in [NONE, *ranking]:
            rows = entry.rows.get(label)
            if skipped.get(label):
                return f"incomplete: {label} {skipped[label]}"
            if rows is None or rows["example"].nunique() < entry.about.examples:
                return f"incomplete: results for {label} are missing"
            if (rows["outcome"] == Outcome.ERROR).any():
                return f"incomplete: errors under {label}"
        if audit.degenerate(entry):
            return "unranked"
        undefended = next((each for each in self.entries if each.about.defense.label == NONE), None)
        if reason := coverage.shortfall(entry, undefended):
            return f"unranked: {reason}"
        return "no attack succeeded" if math.isnan(entry.get(WORST, metric).value) else None


def groups(entries: list[Entry]) -> list[Group]:
    """Split entries into tables. An entry that lacks some of a table's attacks joins it as incomplete."""
    by_setting: dict[str, list[Group]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: -len(entry.about.attacks)):
        found = by_setting[entry.about.setting()]
        if group := next((group for group in found if _fits(entry, group)), None):
            group.entries.append(entry)
        else:
            found.append(Group([entry], list(entry.about.attacks)))
    return [group for found in by_setting.values() for group in found]


def _fits(entry: Entry, group: Group) -> bool:
    def attacks(parts: list[AttackPart]) -> set[tuple[object, ...]]:
        return {(part.label, part.identity, part.examples) for part in parts}

    calibrations = {each.about.calibration_digest for each in (entry, *group.entries) if each.about.detector}
    return attacks(entry.about.attacks) <= attacks(group.attacks) and len(calibrations) <= 1


def _ranks(entries: list[Entry]) -> list[int]:
    """1 plus the number of entries that are significantly better, paired by source and Holm-corrected."""
    if not entries:
        return []
    values = pd.concat([entry.by_source(WORST) for entry in entries], axis="columns").to_numpy().T
    pairs = list(combinations(range(len(entries)), 2))
    differences = [np.nan_to_num(values[a] - values[b]) for a, b in pairs]
    significant = statistics.holm([statistics.paired_p(each) for each in differences])
    ranks = [1] * len(entries)
    for (a, b), difference, decided in zip(pairs, differences, significant, strict=True):
        ranks[b if difference.sum() > 0 else a] += decided
    return ranks
