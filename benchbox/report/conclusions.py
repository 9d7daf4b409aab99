"""Says in plain words what a table of results decides, what it leaves open, and how to settle that."""

import math
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from benchbox.report.cells import figure
from benchbox.results import audit, statistics
from benchbox.results.metrics import Entry
from benchbox.results.ranking import Group, Standing
from benchbox.results.schema import LEAST_PRICE, NONE, WORST

MOST_NAMES = 5
UNDEFENDED = "the undefended model"


@dataclass(frozen=True)
class Rerun:
    """How to tell a user to repeat a run with one change."""

    suite: str | None
    """As it was named on the command line, or None for a run from Python."""
    flags: Mapping[str, object]
    available: int
    """How many examples the dataset can give."""
    standard_attack: str

    def with_attack(self) -> str:
        return self._command({"--attack": self.standard_attack}) or f"again with attacks=[{self.standard_attack!r}]"

    def with_examples(self, count: int) -> str:
        return self._command({"--examples": count}) or f"again with examples={count}"

    def _command(self, changes: Mapping[str, object]) -> str:
        if self.suite is None:
            return ""
        given = {flag: value for flag, value in {**self.flags, **changes}.items() if value is not None}
        pairs = [
            (flag, each) for flag, value in given.items() for each in (value if isinstance(value, list) else [value])
        ]
        return shlex.join(["benchbox", "run", self.suite, *(str(word) for pair in pairs for word in pair)])


def sentences(group: Group) -> list[str]:
    # Beside a table of detectors, the undefended model stands alone in its own, with nothing to be compared to.
    tables = [each for each in group.tables if len(group.entries) == 1 or _names([s.entry for s in each]) != UNDEFENDED]
    found = [sentence for standings in tables for sentence in _about_table(standings)]
    if _lacks_adaptive_attack(group):
        found.append(
            "No ranking attack knew the defenses, so the ranks do not show how they hold against one that does."
        )
    return found


def next_steps(group: Group, again: Rerun) -> list[str]:
    examples, available = group.entries[0].about.examples, again.available
    if _lacks_adaptive_attack(group):
        if again.standard_attack:
            return [f"To rank them against one that does, run {again.with_attack()}"]
        return ["To rank them against one that does, give an attack of the suite `adaptive: true`."]
    needed = [
        _examples_needed(*tie, math.comb(len(standings), 2)) for standings in group.tables for tie in _ties(standings)
    ]
    if not needed:
        return []
    enough = max(min(needed), 2 * examples)
    if math.isinf(enough):
        return ["The tied entries fare alike on average, so more examples are unlikely to part them."]
    if available <= examples:
        return [f"The nearest tie would take about {enough:,.0f} examples to settle, and the dataset has no more."]
    more = again.with_examples(int(min(enough, available)))
    return [f"The nearest tie would take about {enough:,.0f} examples to settle. To try, run {more}"]


def _examples_needed(first: Entry, second: Entry, pairs: int) -> float:
    differences = (first.by_source(WORST) - second.by_source(WORST)).dropna()
    too_close = first.price and abs(differences.mean()) < LEAST_PRICE
    return math.inf if too_close else statistics.sample_needed(differences.to_numpy(), pairs)


def _about_table(standings: list[Standing]) -> Iterator[str]:
    ranked = [each for each in standings if each.rank]
    if len(ranked) == 1:
        yield f"Measured: {_name(ranked[0].entry)} has {_score(ranked[0].entry)}."
    for winner in (each.entry for each in ranked[:MOST_NAMES]):
        if beaten := [each.entry for each in ranked if winner in (each.beaten_by or [])]:
            yield f"Decided: {_name(winner)}, with {_score(winner)}, is better than {_names(beaten)}."
    if ties := _ties(standings):
        count = ranked[0].entry.about.examples
        if len(ties) == math.comb(len(ranked), 2):
            open_question = f"{_names([each.entry for each in ranked])} apart"
        else:
            pairs = [f"{_name(first)} from {_name(second)}" for first, second in ties]
            open_question = _listed(pairs, "or", "other pairs")
        yield f"Not decided: {count:,} example{'s' * (count != 1)} cannot tell {open_question}."
    if unranked := [each.entry for each in standings if not each.rank]:
        yield f"No rank for {_names(unranked)}: the Audit column says why."
    if doubted := [each.entry for each in ranked if set(audit.flags(each.entry)) - {"no adaptive attack"}]:
        yield f"The audit has flags for {_names(doubted)}."


def _ties(standings: list[Standing]) -> list[tuple[Entry, Entry]]:
    ranked = [(each.entry, each.beaten_by) for each in standings if each.beaten_by is not None]
    return [(a, b) for (a, above_a), (b, above_b) in combinations(ranked, 2) if a not in above_b and b not in above_a]


def _lacks_adaptive_attack(group: Group) -> bool:
    defended = any(entry.about.defense.label != NONE for entry in group.entries)
    return defended and not any(attack.ranked and attack.adaptive for attack in group.attacks)


def _score(entry: Entry) -> str:
    if price := entry.price:
        priced = entry.about.defense.label != NONE and entry.get(WORST, price.price_name).n
        name, title = (price.price_name, price.price_title) if priced else (price.break_name, price.break_title)
        value = figure(entry.get(WORST, name), share=False, digits=1).text
        # A heading such as "Price (dB)" reads as "a price of 8.2 dB".
        what, _, unit = title.removesuffix(")").partition(" (")
        return f"a {what[:1].lower()}{what[1:]} of {value} {unit}".strip()
    if entry.about.detector:
        return f"an AUC of {figure(entry.get(WORST, 'auc'), share=False).text}"
    return f"a robust accuracy of {figure(entry.get(WORST, 'robust_accuracy'), share=True).text}"


def _name(entry: Entry) -> str:
    return UNDEFENDED if entry.about.defense.label == NONE else entry.about.defense.label


def _names(entries: list[Entry]) -> str:
    return _listed([_name(entry) for entry in entries], "and", "others")


def _listed(items: list[str], conjunction: str, rest: str) -> str:
    if len(items) > MOST_NAMES + 1:
        items = [*items[:MOST_NAMES], f"{len(items) - MOST_NAMES} {rest}"]
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
