"""Decides what is to blame when a worker dies."""

from collections import Counter

from benchbox.api.example import Example
from benchbox.engine.units import Unit

STRIKES = 2
"""A worker may be killed from outside once. What was running at two deaths is to blame for them."""
HOPELESS = 3
"""A job that loses its worker on so many examples, before it gets past any, would lose it on all of them."""


class Deaths:
    def __init__(self) -> None:
        self._strikes: Counter[str] = Counter()
        self._fatal_starts: dict[str, set[str]] = {}
        self._working: set[str] = set()

    def is_suspect(self, example: Example) -> bool:
        """Whether a worker has died on this example, in any unit. It then runs alone, and takes no other with it."""
        return example.id in self._strikes

    def passed(self, unit: Unit) -> None:
        self._working.add(unit.job.key)

    def record(self, unit: Unit, example: str, first: bool) -> bool:
        """Note a death on this example, or on none, and return whether it is now to blame."""
        if not first:
            self.passed(unit)
        elif example:
            self._fatal_starts.setdefault(unit.job.key, set()).add(example)
        self._strikes[example or unit.job.key] += 1
        return self._strikes[example or unit.job.key] >= STRIKES

    def is_hopeless(self, unit: Unit) -> bool:
        return unit.job.key not in self._working and len(self._fatal_starts.get(unit.job.key, ())) >= HOPELESS
