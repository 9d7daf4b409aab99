"""Every published number, as a function of the stored rows. docs/metrics.md has the definitions."""

import math
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from benchbox.api.measure import Measure
from benchbox.results import statistics
from benchbox.results.io import ResultFile
from benchbox.results.schema import CALIBRATION, METRICS, NONE, WORST, Outcome
from benchbox.results.statistics import Estimate

FALSE_ALARMS = 0.05
MOSTLY = 0.5
IMPLAUSIBLE = 0.01
SURVIVAL = ("accuracy", "robust_accuracy", "accuracy_shift", "attack_success", "evasion_rate")
SURVIVED = (Outcome.FAILURE, Outcome.OUT_OF_BUDGET)

Metrics = Iterator[tuple[str, Estimate]]


class Entry:
    """One result with its rows by attack, `worst` included, and the metrics of each."""

    def __init__(self, result: ResultFile) -> None:
        self.result, self.about = result, result.about
        rows = result.rows
        by_attack = dict(iter(rows.groupby("attack", sort=False)))
        labels = [NONE, *(attack.label for attack in self.about.attacks)]
        self.rows: dict[str, pd.DataFrame] = {label: by_attack.get(label, rows[:0]) for label in labels}
        self.ranked_on = [attack.label for attack in self.about.attacks if attack.ranked]
        if self.ranked_on:
            self.rows[WORST] = self._worst()
        self.calibration = by_attack.get(CALIBRATION, rows[:0])
        benign = _judged(self.calibration)
        self.threshold = statistics.quantile(benign["score"], benign["source"], 1 - FALSE_ALARMS)

    @cached_property
    def metrics(self) -> dict[str, dict[str, Estimate]]:
        found = {attack: dict(self._metrics(attack, rows)) for attack, rows in self.rows.items()}
        for attack, rows in self.rows.items():
            if is_untried(rows):
                # Surviving an attack that could not try is no robustness, so there is no figure for it.
                found[attack] |= {name: Estimate() for name in SURVIVAL if name in found[attack]}
        return found

    def get(self, attack: str, metric: str) -> Estimate:
        return self.metrics.get(attack, {}).get(metric, Estimate())

    @cached_property
    def certificates_fail(self) -> bool:
        """Whether more certified examples were lost than the certificates' own confidence allows."""
        clean = self.rows[NONE]
        certified = clean[clean["certified"] == 1]
        if certified.empty:
            return False
        worst = self.rows.get(WORST, clean)
        lost = certified["example"].isin(worst.loc[worst["majority"] == 0, "example"]) | (certified["majority"] == 0)
        # Each example has this chance of being certified in error.
        chance = 1 - certified["certificate_confidence"].fillna(1).min()
        return statistics.binomial_tail(int(lost.sum()), len(clean), chance) < IMPLAUSIBLE

    def strongest(self, adaptive: bool) -> str:
        """The adaptive or the unaware attack with the lowest AUC, a ranking one if there is any, or nothing."""
        found = [
            (not attack.ranked, auc, attack.label)
            for attack in self.about.attacks
            if attack.adaptive == adaptive and not math.isnan(auc := self.get(attack.label, "auc").value)
        ]
        return min(found)[2] if found else ""

    def by_source(self, attack: str) -> pd.Series:
        """One number for each source, whose mean is the figure that this entry is ranked on."""
        rows = self.rows[attack]
        if not self.about.detector:
            return robustness(rows).groupby(rows["source"]).mean()
        hits, sources = rows[rows["outcome"] == Outcome.SUCCESS], rows["source"].unique()
        if hits.empty:
            return pd.Series(math.nan, sources)
        shares = statistics.auc_shares(hits["score"].to_numpy(), hits["clean_score"].to_numpy())
        summed = pd.Series(shares, hits["source"]).groupby(level=0).sum()
        return self.get(attack, "auc").value + len(sources) * summed.reindex(sources, fill_value=0)

    def _worst(self) -> pd.DataFrame:
        rows = pd.concat([self.rows[label] for label in self.ranked_on], ignore_index=True)
        place = rows["outcome"].map({Outcome.ERROR: 0, Outcome.INFEASIBLE: 2}).fillna(1)
        if self.about.detector:
            keys = {"place": place, "missed": rows["outcome"] != Outcome.SUCCESS, "by": rows["selection_score"]}
        else:
            keys = {"place": place, "by": rows["selection"]}
            if size := self.about.task.changed_share:
                # Of several attacks that fool the system, the worst is the one that changes least.
                keys["size"] = rows[size.column or size.name].where(rows["selection"] < 0.5)
        order = pd.DataFrame(keys).sort_values(list(keys), kind="stable").index
        worst = rows.loc[order].drop_duplicates("example").set_index("example", drop=False)
        # An example is untried only if no attack could try it.
        tried = (rows["untried"] != 1) & (rows["outcome"] != Outcome.INFEASIBLE)
        marked = (rows["untried"] == 1).groupby(rows["example"]).any()
        worst["untried"] = (marked & ~tried.groupby(rows["example"]).any()).astype(float)
        # The attacker may also submit the input as it is.
        clean = self.rows[NONE].set_index("example").reindex(worst.index)
        better = clean["selection"] < worst["selection"]
        columns = ["accuracy", "majority", "selection"]
        worst.loc[better, columns] = clean.loc[better, columns]
        return worst.sort_index().reset_index(drop=True)

    def _metrics(self, attack: str, rows: pd.DataFrame) -> Metrics:
        judged = _judged(rows)
        if self.about.task.classifier:
            yield "accuracy", _rate(survival(rows, "accuracy"), rows)
        if judged["abstained"].notna().any():
            yield "abstention_rate", _rate(judged["abstained"].dropna(), rows)
        if attack == NONE:
            if judged["certified"].notna().any():
                # A bound that the attacks have broken is no bound, so there is no figure for it.
                yield (
                    "certified_accuracy",
                    Estimate() if self.certificates_fail else _rate(survival(rows, "certified"), rows),
                )
            yield from self._measures({"clean": judged})
            if self.about.detector:
                yield "threshold", self.threshold
                yield "fpr", self._flagged(judged, "score")
            return
        attacked = judged[judged["outcome"] != Outcome.ALREADY_WRONG]
        successes = judged[judged["outcome"] == Outcome.SUCCESS]
        lost = judged["clean_accuracy"] - judged["accuracy"]
        yield "attack_success", statistics.rate(lost, judged["source"], judged["clean_accuracy"])
        yield "robust_accuracy", _rate(robustness(rows), rows)
        if self.about.task.classifier:
            yield "accuracy_shift", statistics.rate(lost, judged["source"])
        groups = {"attacked": attacked, "successes": successes}
        if self.about.detector:
            groups["evasions"] = successes[successes["score"] <= self.threshold.value]
            yield from self._detection(rows, successes)
        yield from self._measures(groups)
        yield "queries", statistics.mean(attacked["queries"], attacked["source"])

    def _detection(self, rows: pd.DataFrame, successes: pd.DataFrame) -> Metrics:
        yield "auc", statistics.auc(successes["score"], successes["clean_score"], successes["source"])
        yield "threshold", self.threshold
        yield "tpr", self._flagged(successes, "score")
        yield "fpr", self._flagged(rows, "clean_score")
        if successes["noise_score"].notna().any():
            yield "noise_fpr", self._flagged(successes, "noise_score")
        tried = rows[~rows["outcome"].isin([Outcome.INFEASIBLE, Outcome.ALREADY_WRONG])]
        slipped = (tried["outcome"] == Outcome.SUCCESS) & (tried["score"] <= self.threshold.value)
        evaded = slipped | (tried["outcome"] == Outcome.ERROR)
        yield "evasion_rate", statistics.rate(evaded, tried["source"]) if self.threshold.n else Estimate()

    def _flagged(self, rows: pd.DataFrame, column: str) -> Estimate:
        rows = rows[rows[column].notna()]
        flagged = rows[column] > self.threshold.value
        return statistics.rate(flagged, rows["source"]) if self.threshold.n else Estimate()

    def _measures(self, groups: dict[str, pd.DataFrame]) -> Metrics:
        own = [each for each in self.about.defense_measures if each.name not in METRICS]
        for measure in (*own, *self.about.task.measures):
            if measure.over in groups:
                yield measure.name, _measure(measure, groups[measure.over])


def _judged(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows["outcome"].isin([Outcome.ERROR, Outcome.INFEASIBLE])]


def untried_share(rows: pd.DataFrame) -> float:
    """Of the examples that there was to break, the share that survived without a real try."""
    attacked = rows[rows["outcome"].isin([Outcome.SUCCESS, *SURVIVED])]
    return float(((attacked["untried"] == 1) & (attacked["outcome"] != Outcome.SUCCESS)).sum() / max(1, len(attacked)))


def is_untried(rows: pd.DataFrame) -> bool:
    """Whether so little was really tried that the share of survivors means nothing."""
    # An attack that does not suit the sample at all may still break some of it by luck.
    return untried_share(rows) > (0 if (rows["untried"] == 1).all() else MOSTLY)


def survival(rows: pd.DataFrame, column: str) -> pd.Series:
    """`column` for each feasible row, with an error counted against the defense."""
    return rows.loc[rows["outcome"] != Outcome.INFEASIBLE, column].fillna(0)


def robustness(rows: pd.DataFrame) -> pd.Series:
    """Each row's part in `robust_accuracy`: by single draws or by their majority, whichever is lower in all."""
    return min(survival(rows, "accuracy"), survival(rows, "majority"), key=lambda values: values.sum())


def _rate(values: pd.Series, rows: pd.DataFrame) -> Estimate:
    return statistics.rate(values, rows.loc[values.index, "source"])


def _measure(measure: Measure, rows: pd.DataFrame) -> Estimate:
    column = measure.column or measure.name
    rows = rows[rows[column].notna()]
    if measure.per is None:
        return statistics.mean(rows[column], rows["source"])
    estimate = statistics.mean(rows[column], rows["source"], rows[measure.per])
    return statistics.with_wilson(estimate, rows[measure.per].sum()) if measure.share else estimate
