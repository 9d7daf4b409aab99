"""The two sources of every table: the board's rows, and the papers' published values."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import benchbox
from benchbox.report.cells import figure
from benchbox.results import statistics
from benchbox.results.metrics import Entry

NOT_RUN = "not run"

Table = list[list[str]]
"""The header, then the rows."""


@dataclass(frozen=True)
class Cell:
    """One entry of the board under one attack, or nothing."""

    entry: Entry | None
    attack: str

    def show(self, metric: str, share: bool = True) -> str:
        if self.entry is None:
            return NOT_RUN
        return str(figure(self.entry.get(self.attack, metric), share)).replace("%", "") or "–"

    def count(self, metric: str) -> str:
        return str(self.entry.get(self.attack, metric).n) if self.entry else "–"


class Evidence:
    def __init__(self, root: Path) -> None:
        self.entries = benchbox.load(root / "leaderboard").entries
        table = pd.read_csv(root / "docs/published.csv", dtype={"table": int})
        self._published = table.set_index(list(table.columns.drop("value")))["value"].to_dict()

    def published(self, *key: object, share: bool = True) -> str:
        """By paper, table, dataset, model, defense, attack and metric."""
        if key not in self._published:
            return "–"
        return f"{100 * self._published[key]:.1f}" if share else f"{self._published[key]:.3f}"

    def of(self, dataset: str, model: str, defense: str) -> list[Entry]:
        """Other seeds are left to the comparisons."""
        wanted = dataset, model, defense, 0
        return [
            entry
            for entry in self.entries
            if (entry.about.dataset.label, entry.about.model.label, entry.about.defense.label, entry.about.seed)
            == wanted
        ]

    def cell(self, dataset: str, model: str, defense: str, attack: str) -> Cell:
        """From the largest sample that has it."""
        found = [entry for entry in self.of(dataset, model, defense) if len(entry.rows.get(attack, ()))]
        return Cell(max(found, key=lambda entry: len(entry.rows[attack]), default=None), attack)


def difference(first: Entry, second: Entry, attack: str) -> tuple[statistics.Estimate, float]:
    """How much better `first` is in AUC or robust accuracy, paired by source, and the p-value of that."""
    gaps = (first.robustness_by_source(attack) - second.robustness_by_source(attack)).dropna()
    return statistics.mean(gaps, gaps.index), statistics.paired_p(gaps.to_numpy())


def with_verdicts(header: list[str], rows: list[list[str | tuple[str, float]]]) -> Table:
    """Cells that come with a p-value are set in bold if they are significant after Holm's correction."""
    verdicts = iter(statistics.holm([cell[1] for row in rows for cell in row if isinstance(cell, tuple)]))

    def text(cell: str | tuple[str, float]) -> str:
        return cell if isinstance(cell, str) else f"**{cell[0]}**" if next(verdicts) else cell[0]

    return [header, *([text(cell) for cell in row] for row in rows)]
