"""Which results share a table, and their ranks."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from benchbox.api.measure import Price
from benchbox.results import audit, coverage, statistics, usability
from benchbox.results.metrics import Entry
from benchbox.results.schema import LEAST_PRICE, NONE, WORST, AttackPart, Outcome


@dataclass(frozen=True)
class Standing:
    entry: Entry
    beaten_by: list[Entry] | None
    """The entries that are significantly better, or None if this one has no rank."""
    unranked: str | None = None
    """Why there is no rank."""

    @property
    def rank(self) -> int | None:
        return None if self.beaten_by is None else 1 + len(self.beaten_by)


@dataclass
class Group:
    """Comparable entries, and every attack that any of them was run against."""

    entries: list[Entry]
    attacks: list[AttackPart]

    @property
    def price(self) -> Price | None:
        """The task's price, if the entries rank on it. Detectors and other defenses then share one table."""
        return self.entries[0].price

    def standings(self, detectors: bool) -> list[Standing]:
        """The detectors, or the other defenses, from best to worst."""
        return [each for table in self.tables for each in table if each.entry.about.detector == detectors]

    @cached_property
    def tables(self) -> list[list[Standing]]:
        """The entries that are ranked against each other, from best to worst."""
        kinds = [[entry for entry in self.entries if entry.about.detector == detectors] for detectors in (True, False)]
        return [self._rank(entries) for entries in ([self.entries] if self.price else kinds) if entries]

    def _rank(self, entries: list[Entry]) -> list[Standing]:
        metric, sign = entries[0].ranking_metric, 1 if self.price else -1
        reasons = {entry: self._unranked(entry, metric) for entry in entries}
        ranked = [entry for entry in entries if not reasons[entry]]
        beaten_by = significantly_better(ranked)
        standings = [Standing(entry, beaten_by.get(entry), reasons[entry]) for entry in entries]

        def place(standing: Standing) -> tuple[float, float, str]:
            value = np.nan_to_num(standing.entry.get(WORST, metric).value)
            return standing.rank or math.inf, sign * value, standing.entry.about.defense.label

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
        if reason := usability.fault(entry, undefended) or coverage.shortfall(entry, undefended):
            return f"unranked: {reason}"
        if entry.price and entry.about.detector and not entry.threshold.n:
            return "unranked: no calibration examples were left to fix its threshold"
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
    calibrations = {each.about.calibration_digest for each in (entry, *group.entries) if each.about.detector}
    return entry.about.attack_set() <= group.entries[0].about.attack_set() and len(calibrations) <= 1


def significantly_better(entries: list[Entry]) -> dict[Entry, list[Entry]]:
    """For each entry, those that beat it, paired by source and Holm-corrected."""
    if not entries:
        return {}
    values = pd.concat([entry.by_source(WORST) for entry in entries], axis="columns").to_numpy().T
    pairs = list(combinations(range(len(entries)), 2))
    differences = [np.nan_to_num(values[a] - values[b]) for a, b in pairs]
    significant = statistics.holm([statistics.paired_p(each) for each in differences])
    better: dict[Entry, list[Entry]] = {entry: [] for entry in entries}
    for (a, b), difference, decided in zip(pairs, differences, significant, strict=True):
        winner, loser = (a, b) if difference.sum() > 0 else (b, a)
        if decided and (not entries[a].price or abs(np.nanmean(values[a] - values[b])) >= LEAST_PRICE):
            better[entries[loser]].append(entries[winner])
    return better
