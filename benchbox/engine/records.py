"""What one job hands to the next, by way of the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from benchbox.api.example import Example
from benchbox.cache.store import Record
from benchbox.results.schema import Outcome


@dataclass(kw_only=True)
class Failure(Record):
    """Stands in for any record that could not be made. It is never cached."""

    message: str
    trace: str | None = None


@dataclass
class SystemVersion:
    """How a plugin's system answered in an earlier run."""

    stamp: str
    answers: dict[str, list[Any]] = field(default_factory=dict)
    """By a digest of each input: the system's output, and a detector's score."""
    examined: str | None = None
    """A digest of the sample on which this version passed its checks."""
    varies: bool = False


@dataclass(kw_only=True)
class Checked(Record):
    """A system that has passed its check."""

    varies: bool = False
    """Whether it has randomness of its own, beside the generator that a defense is given."""
    other_classes: list[str] = field(default_factory=list)
    versions: list[SystemVersion] = field(default_factory=list)


@dataclass(kw_only=True)
class Learned(Record):
    """The state that a model, a defense or an attack has learned, in the blob `file`."""

    examples: int = 0
    queries: int = 0
    """Those that an attack made while it learned."""


@dataclass(kw_only=True)
class StoredInput(Record):
    """A record that holds an input: as `text` if the task encodes it so, and otherwise in the blob `file`."""

    text: str | None = None


@dataclass(kw_only=True)
class Effort:
    """How an attack went on one example. Each field becomes a column of the rows."""

    queries: int | None = None
    query_limit: int | None = None
    exhausted: bool | None = None
    found_at: int | None = None
    flat_steps: int | None = None
    flat_score: float | None = None
    late_gain: float | None = None
    misled: bool | None = None
    approximated: bool | None = None
    noisy_score: bool | None = None


@dataclass(kw_only=True)
class Proposal(StoredInput):
    """The input that an attack has found."""

    infeasible: str | None = None
    """Why no input could reach the goal. The record then holds none."""
    untried: str | None = None
    """Why the attack could not really try."""
    effort: Effort = field(default_factory=Effort)


@dataclass(kw_only=True)
class Observation:
    """How a system treats one input. docs/metrics.md defines the columns that these fields become."""

    answer: Any
    accuracy: float
    majority: float
    selection: float
    draws: int
    undeclared: bool
    abstained: float | None = None
    score: float | None = None
    selection_score: float | None = None
    score_varies: bool = False
    seconds: float = 0.0
    """The system's time for one answer and one score."""
    measures: dict[str, float] = field(default_factory=dict)


@dataclass(kw_only=True)
class Row:
    """The judge's finding on one example under one condition."""

    outcome: Outcome
    seen: Observation | None = None
    """None where there was no input to judge."""
    trial: int = 0
    clean_accuracy: float | None = None
    clean_score: float | None = None
    noise_score: float | None = None
    passed: float | None = None
    everyday_flagged: float | None = None
    seconds: float | None = None
    certified: bool | None = None
    certificate_confidence: float | None = None
    note: str | None = None
    measures: dict[str, float] = field(default_factory=dict)

    def columns(self) -> dict[str, Any]:
        """The row as it stands in a result file."""
        seen = vars(self.seen) | self.seen.measures if self.seen else {}
        columns = seen | vars(self) | self.measures | {"outcome": self.outcome.value}
        return {name: value for name, value in columns.items() if name not in ("seen", "measures", "score_varies")}


@dataclass(kw_only=True)
class Verdict(StoredInput):
    """The judge's rows for one example. For a clean example it also holds the input."""

    rows: list[Row]
    target: Any = None
    conversions: list[str] = field(default_factory=list)


class Role(StrEnum):
    """What one unit's record is to another unit. Each is a field of `Needs`."""

    MODEL_CHECK = "model_check"
    DEFENSE_CHECK = "defense_check"
    WEIGHTS = "weights"
    DEFENSE_STATE = "defense_state"
    ATTACK_STATE = "attack_state"
    START = "start"
    PROPOSAL = "proposal"
    CLEAN = "clean"


@dataclass(kw_only=True)
class Needs:
    """The records that a job builds on for one example."""

    stamp: str = ""
    """All of their stamps together."""
    model_check: Checked | None = None
    defense_check: Checked | None = None
    weights: Learned | None = None
    defense_state: Learned | None = None
    attack_state: Learned | None = None
    start: Proposal | None = None
    proposal: Proposal | None = None
    clean: Verdict | None = None
    adversarial: Sequence[tuple[Example, Proposal]] = ()
    """The successes of a defense's training attack."""
    threshold: float | None = None
    """A detector's, for a unit that waits for its calibration."""
    earlier: Checked | None = None
    """For a check, what it found in the last run."""

    @property
    def known_to_vary(self) -> bool:
        """Whether a check saw randomness, which a few repeats on one input may miss."""
        return any(check and check.varies for check in (self.model_check, self.defense_check))
