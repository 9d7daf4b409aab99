"""What an attack is given to attack."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from benchbox.support import seeds
from benchbox.support.errors import OutOfQueries

if TYPE_CHECKING:
    from torch import Generator

    from benchbox.api.defense import Defense


@dataclass
class Target:
    """The bare model or the defended system, for one example. It counts queries and owns the random draws."""

    model: Any
    defense: Defense | None
    """None when the attacker faces the bare model."""
    rng: Generator
    budget: Any
    randomized: bool = False
    """Whether the system's answer to one input can vary."""
    draws: int = 1
    max_queries: int | None = None
    start: Any = None
    """The input found by the attack's `prerequisite`, if it has one."""
    queries: int = 0
    exhausted: bool = False
    found_at: int | None = None
    flat_steps: int = 0
    """How many of the attack's gradients were zero or not finite. This informs the audit."""
    untried: str = ""
    """Why the attack could not really try this example, as in "had nothing to swap", or nothing if it could."""
    flat_score: float | None = None
    """The system's confidence, if it was the same for every query. This informs the audit."""
    shared: list[int] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        if not self.randomized:
            self.draws = 1
        self.redraw()

    @property
    def detector(self) -> Defense | None:
        """The detector to evade, if there is one."""
        return self.defense if self.defense and self.defense.is_detector else None

    def redraw(self) -> None:
        """Replace the draws that queries share."""
        if self.randomized or not self.shared:
            self.shared = seeds.spawn(self.rng, self.draws)

    def query(self, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        """The system's outputs for `inputs`, once for each draw.

        With several draws all inputs meet the same ones, so that they can be compared. With one draw, every
        query meets a fresh one.
        """
        self.charge(len(inputs) * self.draws)
        return self.outputs(inputs)

    def outputs(self, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        """As `query`, for a caller that has charged for the queries already."""
        if self.defense is None:
            return [self.model.predict(inputs) for _ in range(self.draws)]
        if self.draws > 1:
            plans = [[seed] * len(inputs) for seed in self.shared]
        else:
            plans = [seeds.spawn(self.rng, len(inputs))]
        return [self.defense.predict(self.model, inputs, seeds.generators(plan)) for plan in plans]

    @property
    def affordable(self) -> float:
        """How many more inputs can be queried, each on all draws."""
        return math.inf if self.max_queries is None else (self.max_queries - self.queries) // self.draws

    def charge(self, count: int) -> None:
        """Count queries, or raise `OutOfQueries` if they would exceed the cap."""
        if self.max_queries is not None and self.queries + count > self.max_queries:
            self.exhausted = True
            raise OutOfQueries
        self.queries += count

    def claim(self) -> None:
        """Note that the attack believes it has succeeded. This informs the audit; the harness still judges."""
        if self.found_at is None:
            self.found_at = self.queries
