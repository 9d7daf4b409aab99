"""Picks the examples that a run's page shows."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchbox.report.previews import Preview
from benchbox.results.metrics import Entry
from benchbox.results.schema import NONE, Outcome
from benchbox.results.summary import Results

if TYPE_CHECKING:
    from benchbox.api.task import Task

SHOWN = 8


def previews(results: Results, task: Task, files: Mapping[str, Path]) -> list[Preview]:
    """Successes of each attack in turn, so that a short list shows as many kinds as it can."""
    kinds = [
        _successes(entry, attack.label)
        for entry in results.entries
        for attack in entry.about.attacks
        if attack.adaptive or entry.about.defense.label == NONE
    ]
    shown = []
    for entry, row in islice(filter(None, chain.from_iterable(zip_longest(*kinds))), SHOWN):
        clean = entry.rows[NONE].set_index("example").loc[row["example"], "input"]
        pair = (task.decode(files[each].read_bytes() if task.suffix else each) for each in (clean, row["input"]))
        facts = {
            name.capitalize(): row[name] for name in ("label", "target", "answer") if isinstance(row.get(name), str)
        }
        title = f"{row['attack']} on {entry.about.model.label} + {entry.about.defense.label}: {row['example']}"
        shown.append(Preview(title, facts, task.preview(*pair)))
    return [preview for preview in shown if preview.panels]


def _successes(entry: Entry, attack: str) -> Iterator[tuple[Entry, dict[Any, Any]]]:
    rows = entry.rows[attack]
    for row in rows[rows["outcome"] == Outcome.SUCCESS].drop_duplicates("example").head(SHOWN).to_dict("records"):
        yield entry, row
