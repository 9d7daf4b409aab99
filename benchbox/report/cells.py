"""A table and its cells, apart from any output format."""

import math
from dataclasses import dataclass

from benchbox.results.statistics import Estimate

MOST_MORE_DIGITS = 2


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None
    """What the column sorts by, if not the text."""
    interval: str = ""
    estimate: Estimate | None = None

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    ranking: bool = False
    """Whether it is one of the main tables, which a terminal shows and a page does not fold away."""


def table(title: str, caption: str, columns: list[str], rows: list[list[Cell]], ranking: bool = False) -> Table:
    """Without the columns that are empty."""
    used = [index for index in range(len(columns)) if any(row[index].text for row in rows)]
    return Table(title, caption, [columns[i] for i in used], [[row[i] for i in used] for row in rows], ranking)


def figure(estimate: Estimate, share: bool, exact: bool = False, digits: int | None = None) -> Cell:
    """`exact` is for a figure on a plugin's own scale, which may be too small for a fixed number of decimals."""
    if math.isnan(estimate.value):
        return Cell()
    size, scale = abs(estimate.value), 100 if share else 1
    if digits is None:
        digits = 1 if share else 3 if size < 2 else 1 if size < 100 else 0

    def written(number: float, places: int) -> str:
        return f"{round(number * scale, places) + 0.0:.{places}f}"

    value = written(estimate.value, digits)
    # An interval that rounding would shrink to a point gets more digits, and is left out if those do not help.
    for places in range(digits, digits + MOST_MORE_DIGITS + 1):
        low, high = written(estimate.low, places), written(estimate.high, places)
        if low != high:
            break
    if exact and 0 < size < 0.01:
        value, low, high = (f"{x:.2e}" for x in estimate[:3])
    joint = " to " if low.startswith("-") else "–"
    interval = "" if low == high else low + joint + high
    return Cell(value + "%" * share, estimate.value if exact else round(estimate.value, 6), interval, estimate)
