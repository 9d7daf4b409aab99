"""Whether the attacks really put an entry to the test. If they did not, its survival earns it no rank."""

import pandas as pd

from benchbox.results.metrics import MOSTLY, SURVIVED, Entry, is_untried, untried_share
from benchbox.results.schema import NONE, WORST, Outcome


def shortfall(entry: Entry, undefended: Entry | None) -> str | None:
    """Why the ranking attacks prove nothing about this entry, or None if they do."""
    rows = entry.rows[WORST]
    infeasible = rows[rows["outcome"] == Outcome.INFEASIBLE]
    # An attack may find a few goals out of reach. But a table made elsewhere may have left out just its failures.
    if (infeasible["untried"] == 1).any() or len(infeasible) > MOSTLY * len(rows):
        return f"only {len(rows) - len(infeasible)} of {len(rows)} examples were attacked"
    if is_untried(rows):
        return f"the attacks had nothing to try on {untried_share(rows):.0%} of the examples"
    if all(is_blind(entry, label) or is_untried(entry.rows[label]) for label in entry.ranked_on):
        return "the scores gave the attacks nothing to follow"
    if undefended and _unbroken(undefended) and _unbroken(entry):
        return "no attack fooled even the undefended model"
    return None


def is_blind(entry: Entry, attack: str) -> bool:
    """Whether most of the examples that survived this attack gave it one and the same score for every query.

    A defense that undoes each swap does so too. But its score still differs from text to text, where a system that
    only shows its answer has no more scores than there are classes.
    """
    rows = entry.rows[attack]
    survivors = rows[rows["outcome"].isin(SURVIVED) & (rows["untried"] != 1)]
    flat = survivors["flat_score"].dropna()
    most = min(entry.rows[NONE]["label_id"].nunique(), len(flat) / 2)
    return len(flat) > MOSTLY * len(survivors) and flat.nunique() <= most


def _unbroken(entry: Entry) -> bool:
    outcomes = entry.rows.get(WORST, pd.DataFrame({"outcome": []}))["outcome"]
    return bool(outcomes.isin(SURVIVED).any() and not (outcomes == Outcome.SUCCESS).any())
