"""Each example's smallest break, from which its price and the curve of robust accuracy follow."""

import math

import pandas as pd

from benchbox.results.schema import Outcome, Provenance


def passed(rows: pd.DataFrame, threshold: float) -> pd.Series:
    """The share of draws on which each row's input went unflagged. Without a threshold, that is all of them."""
    # Where the judge made no further draws, the row's one score stands for them.
    return rows["passed"].fillna((~(rows["score"] > threshold)).astype(float))


def is_break(rows: pd.DataFrame, threshold: float) -> pd.Series:
    """Which rows reached the goal unflagged on at least half of the judge's draws."""
    return (rows["outcome"] != Outcome.ALREADY_WRONG) & ((1 - rows["accuracy"]) * passed(rows, threshold) >= 0.5)


def limit(about: Provenance, attack: str) -> float:
    """The size that stands for an example without a break: the largest that the attack's budget allowed."""
    assert about.task.price
    own = next((each.options.get("budget") for each in about.attacks if each.label == attack), None)
    return float((own if isinstance(own, dict) else about.budget).get(about.task.price.limit) or 0)


def smallest(rows: pd.DataFrame, about: Provenance, attack: str, threshold: float) -> pd.DataFrame:
    """By example and trial: the `size` of its break on the task's scale, whether it is `broken`, and its `source`.

    An example is `lost` if it needs no attack, or its judging failed. It then counts as broken, and has no size.
    """
    assert about.task.price
    rows = rows[rows["outcome"] != Outcome.INFEASIBLE]
    lowest, broken = limit(about, attack), is_break(rows, threshold)
    size = rows[about.task.price.column].where(broken, lowest).clip(lower=lowest)
    lost = rows["outcome"].isin([Outcome.ALREADY_WRONG, Outcome.ERROR])
    found = pd.DataFrame(
        {"size": size.mask(lost, math.nan), "broken": broken | lost, "lost": lost, "source": rows["source"]}
    )
    return found.set_index([rows["example"], rows["trial"].fillna(0)])


def paired(own: pd.DataFrame, undefended: pd.DataFrame) -> pd.DataFrame:
    """`own` with each example's `price`. One that is lost without any attack has cost the attacker nothing more."""
    base = undefended["size"].reindex(own.index)
    size = own["size"].fillna(base)
    return own.assign(size=size, price=base - size)


def curve(found: pd.DataFrame) -> list[tuple[float, float]]:
    """Pairs of a limit, and the share of examples without a break once the budget is stricter than that limit."""
    sizes = found.loc[found["broken"] & ~found["lost"], "size"].dropna().sort_values()
    unbroken = int((~found["broken"]).sum())
    return [(size, (unbroken + passed) / len(found)) for passed, size in enumerate([-math.inf, *sizes])]
