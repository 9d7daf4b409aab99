"""Reasons to doubt a result, read from its rows. docs/audit.md has the remedy for each."""

from collections.abc import Callable

import pandas as pd

from benchbox.results import coverage, statistics
from benchbox.results.metrics import SURVIVED, Entry, untried_share
from benchbox.results.schema import LEAST_PRICE, NONE, WORST, Outcome

FEWEST_SUCCESSES = 10
FEWEST_ANSWERS = 5
NOTABLE_SHARE = 0.05
FAR_MORE_ALARMS = 0.2


def undeclared_randomness(entry: Entry) -> bool:
    return bool((entry.result.rows["undeclared"] == 1).any())


def flat_gradients(entry: Entry) -> bool:
    # A step takes one gradient, and counts as a query for each of its draws.
    return any(
        entry.rows[attack.label]["flat_steps"].sum() * attack.options.get("draws", 1)
        > 0.5 * entry.rows[attack.label]["queries"].sum()
        for attack in entry.about.attacks
        if attack.adaptive or entry.about.defense.label == NONE
    )


def flat_scores(entry: Entry) -> bool:
    return any(coverage.is_blind(entry, label) for label in _own(entry))


def untried_examples(entry: Entry) -> bool:
    if (rows := entry.rows.get(WORST)) is None:
        return False
    return bool(untried_share(rows) + (rows["outcome"] == Outcome.INFEASIBLE).mean() >= NOTABLE_SHARE)


def over_budget(entry: Entry) -> bool:
    """Whether examples survived only in that every input made for them broke the budget."""
    if not entry.ranked_on:
        return False
    rows = pd.concat(entry.rows[label] for label in entry.ranked_on)
    refused = (rows["outcome"] == Outcome.OUT_OF_BUDGET) & (rows["exhausted"] != 1)
    return bool(refused.groupby(rows["example"].to_numpy()).all().mean() >= NOTABLE_SHARE)


def model_never_asked(entry: Entry) -> bool:
    """Whether the undefended model only met inputs that were made without it, such as those of a table."""
    if entry.about.defense.label != NONE or not entry.ranked_on:
        return False
    # An adaptive attack has nothing to adapt to here. It hands on the unaware result, whose queries are not its own.
    asked = _labels(entry, adaptive=True) or any(entry.rows[label]["queries"].sum() for label in entry.ranked_on)
    return not asked and bool(entry.rows[WORST]["outcome"].isin(SURVIVED).any())


def degenerate(entry: Entry) -> bool:
    """Whether the answers to clean inputs vary far less than the truth does."""
    rows = entry.rows[NONE].dropna(subset="answer_id").drop_duplicates("source")
    if len(rows) < FEWEST_ANSWERS:
        return False
    answers, labels = (1 - _commonest(rows[column]) / len(rows) for column in ("answer_id", "label_id"))
    return answers < 0.1 * labels


def weak_adaptive_attack(entry: Entry) -> bool:
    if entry.about.defense.label == NONE:
        return False
    found = [[entry.by_source(label).dropna() for label in _labels(entry, adaptive)] for adaptive in (True, False)]
    adaptive, unaware = ([values for values in each if len(values)] for each in found)
    if not (adaptive and unaware):
        return False
    gap = (min(adaptive, key=pd.Series.mean) - min(unaware, key=pd.Series.mean)).dropna()
    return bool(gap.sum() > 0 and statistics.paired_p(gap.to_numpy()) < 0.05)


def gained_nothing(entry: Entry) -> bool:
    """Whether knowing the defense got the attacker no further, although there was further to go."""
    adaptive, unaware = (_labels(entry, adaptive) for adaptive in (True, False))
    if entry.about.defense.label == NONE or not adaptive or weak_adaptive_attack(entry):
        return False
    if entry.price:
        # The attacker knew the defense, and still left most examples without any break.
        return all(entry.smallest_breaks(label)["broken"].mean() <= 0.5 for label in adaptive)
    if not unaware:
        return False
    metric, bare = entry.ranking_metric, entry.undefended
    floor = 0.5 if entry.about.detector else bare.get(WORST, metric).value if bare else 0
    knowing, blind = (
        pd.Series([entry.get(label, metric).value for label in each]).min() for each in (adaptive, unaware)
    )
    return bool(knowing >= blind > floor + NOTABLE_SHARE)


def misleading_loss(entry: Entry) -> bool:
    return _mostly(entry, "misled")


def approximated_gradients(entry: Entry) -> bool:
    return _mostly(entry, "approximated")


def noisy_score(entry: Entry) -> bool:
    return _mostly(entry, "noisy_score")


def still_getting_quieter(entry: Entry) -> bool:
    return any(rows["late_gain"].mean() > LEAST_PRICE for label, rows in entry.rows.items() if label != WORST)


def noise_meter(entry: Entry) -> bool:
    everyday, clean = entry.get(NONE, "everyday_fpr"), entry.get(NONE, "fpr")
    return everyday.value > clean.value + FAR_MORE_ALARMS


def stops_nothing(entry: Entry) -> bool:
    """Whether the attacker pays next to nothing for this defense."""
    if entry.about.defense.label == NONE or not entry.price:
        return False
    return bool(entry.earned_price(WORST).mean() < LEAST_PRICE)


def still_rising(entry: Entry) -> bool:
    """Whether an attack that left examples unbroken was still breaking others when its steps or queries ended."""
    for label in entry.ranked_on:
        rows = entry.rows[label]
        rows = rows[rows["outcome"].isin([Outcome.SUCCESS, Outcome.FAILURE, Outcome.OUT_OF_BUDGET])]
        late = (rows["found_at"] > 0.75 * rows["query_limit"]) | (rows["exhausted"] == 1)
        if rows["found_at"].isna().any() and late.mean() >= 0.1:
            return True
    return False


def unconfirmed_successes(entry: Entry) -> bool:
    """Whether every adaptive attack that claims successes sees more than a fifth of them fail in judging."""
    claims = (entry.rows[label].dropna(subset="found_at") for label in _labels(entry, adaptive=True))
    outcomes = [rows.loc[rows["outcome"] != Outcome.ALREADY_WRONG, "outcome"] for rows in claims]
    shares = [(each != Outcome.SUCCESS).mean() for each in outcomes if len(each)]
    return bool(shares) and min(shares) > 0.2


def no_adaptive_attack(entry: Entry) -> bool:
    return entry.about.defense.label != NONE and not _labels(entry, adaptive=True)


def few_successes(entry: Entry) -> bool:
    return entry.about.detector and not entry.price and entry.get(WORST, "auc").n < FEWEST_SUCCESSES


def unreachable_threshold(entry: Entry) -> bool:
    """Whether no score at all, benign or not, lies above the threshold."""
    highest = entry.result.rows[["score", "selection_score", "noise_score"]].max(axis=None)
    # An attack that pays a price to stay under the threshold leaves no score above it, and yet has met it.
    met = entry.price and not stops_nothing(entry)
    return entry.about.detector and not met and bool(highest <= entry.threshold.value)


def broken_certificates(entry: Entry) -> bool:
    return entry.certificates_fail


CHECKS: dict[str, Callable[[Entry], bool]] = {
    "undeclared randomness": undeclared_randomness,
    "flat gradients": flat_gradients,
    "flat scores": flat_scores,
    "untried examples": untried_examples,
    "over budget": over_budget,
    "model never asked": model_never_asked,
    "degenerate": degenerate,
    "weak adaptive attack": weak_adaptive_attack,
    "adaptive attack gained nothing": gained_nothing,
    "misleading loss": misleading_loss,
    "approximated gradients": approximated_gradients,
    "noisy score": noisy_score,
    "still getting quieter": still_getting_quieter,
    "success still rising": still_rising,
    "unconfirmed successes": unconfirmed_successes,
    "no adaptive attack": no_adaptive_attack,
    "few successes": few_successes,
    "unreachable threshold": unreachable_threshold,
    "noise meter": noise_meter,
    "stops nothing": stops_nothing,
    "broken certificates": broken_certificates,
}


def flags(entry: Entry) -> list[str]:
    return [name for name, raised in CHECKS.items() if raised(entry)]


def _mostly(entry: Entry, column: str) -> bool:
    """Whether attacks reported this on at least half of the examples on which they could tell."""
    return bool(entry.result.rows[column].mean() >= 0.5)


def _own(entry: Entry) -> list[str]:
    """The attacks that tell on this entry. The others took their gradients and scores from the bare model."""
    return entry.ranked_on if entry.about.defense.label == NONE else _labels(entry, adaptive=True)


def _labels(entry: Entry, adaptive: bool) -> list[str]:
    attacks = (attack for attack in entry.about.attacks if attack.ranked and not attack.skipped)
    return [attack.label for attack in attacks if attack.adaptive == adaptive]


def _commonest(values: pd.Series) -> int:
    return max(values.value_counts(), default=1)
