"""A sheet on which people judge whether adversarial texts are valid, without knowing where any came from."""

from typing import Any, NamedTuple

import pandas as pd

from benchbox.report.escape import csv_text
from benchbox.results.metrics import Entry
from benchbox.results.schema import NONE, Outcome
from benchbox.support.digests import digest
from benchbox.support.errors import InputError

FOLDER = "blind"


class Success(NamedTuple):
    folder: str
    example: str
    original: str
    adversarial: str


def successes(entry: Entry, rows: pd.DataFrame, folder: str) -> list[Success]:
    if entry.about.task.suffix:
        raise InputError("A blind sheet holds texts, and this run's inputs are files. Export it without --sheet.")
    clean, won = entry.rows[NONE].set_index("example")["input"], rows[rows["outcome"] == Outcome.SUCCESS]
    return [Success(folder, example, clean[example], text) for example, text in won[["example", "input"]].to_numpy()]


def distinct(found: list[Success]) -> list[Success]:
    """Each pair of texts once, in an order that is random but the same every time."""
    pairs = {(each.original, each.adversarial): each for each in reversed(found)}
    return [pairs[pair] for pair in sorted(pairs, key=digest)]


def files(found: list[Success], count: int) -> dict[str, bytes]:
    """The sheet, which does not even tell which text of a pair is the original, and the key that does."""
    if not found:
        raise InputError("No attack succeeded, so there is nothing to put on a blind sheet.")
    sheet: list[list[Any]] = [["number", "text_a", "text_b", "a_fluent", "b_fluent", "same_meaning"]]
    key: list[list[Any]] = [["number", "adversarial", "attack", "id"]]
    for number, each in enumerate(distinct(found)[:count], 1):
        texts = sorted([each.original, each.adversarial], key=lambda text: digest(number, text))
        sheet.append([number, *texts, "", "", ""])
        key.append([number, "ab"[texts.index(each.adversarial)], each.folder, each.example])
    return {name: csv_text(lines).encode(errors="replace") for name, lines in (("sheet.csv", sheet), ("key.csv", key))}
