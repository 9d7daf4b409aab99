"""Where a dataset finds its files, and what it returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchbox.api.example import Example


@dataclass(frozen=True)
class Source:
    """Where a dataset finds its files, and the suite's seed."""

    seed: int
    data_dir: Path | None
    downloads: Path

    def find(self, name: str) -> Path | None:
        """The corpus folder `name` in the data directory, or else among earlier downloads."""
        roots = [root for root in (self.data_dir, self.downloads) if root]
        return next((root / name for root in roots if (root / name).is_dir()), None)


@dataclass(frozen=True)
class Data:
    """A loaded dataset, in any order. `validation` chooses checkpoints and fixes detectors' thresholds."""

    test: Sequence[Example]
    train: Sequence[Example] = ()
    validation: Sequence[Example] = ()
    classes: Sequence[str] = ()
    note: str = ""
    """A sentence about this copy of the data that every page must show."""
