"""A unit: the piece of work that is scheduled, cached and resumed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from benchbox.api.example import Example
from benchbox.cache.store import Record
from benchbox.engine.jobs.base import Job, Kind
from benchbox.engine.records import Failure, Needs, Role, Verdict
from benchbox.results import statistics
from benchbox.results.schema import FALSE_ALARMS, Outcome

NO_EXAMPLE = Example("", None)
"""A check or a training runs once, not for each example. This placeholder is its unit's only item."""


@dataclass(eq=False)
class Unit:
    """One job on one block of examples."""

    label: str
    job: Job
    examples: dict[str, Example]
    """By their fingerprints."""
    needs: dict[Role, Unit]
    seconds: float
    """A guess at the time for one example."""
    learns_from: Sequence[Unit] = ()
    """For a defense's training, the units that judge its training attack."""
    calibration: Calibration | None = None
    """For work that needs a detector's threshold."""
    records: dict[str, Record] = field(default_factory=dict)
    """By example id. The scheduler fills them in."""

    @property
    def kind(self) -> Kind:
        return self.job.kind

    @property
    def waits_for(self) -> list[Unit]:
        return [*self.needs.values(), *self.learns_from, *(self.calibration.units if self.calibration else ())]

    def forget(self) -> None:
        """Drop the records that were taken from the cache on trust, and the threshold that followed from such."""
        self.records.clear()
        if self.calibration:
            self.calibration.settled = False

    def record_for(self, example: Example) -> Any:
        """This unit's record for the example, of the type that its job returns or a `Failure`. None if not yet made."""
        return self.records.get(NO_EXAMPLE.id if self.kind in (Kind.CHECK, Kind.TRAIN) else example.id)

    def needs_of(self, example: Example) -> Needs | Failure | None:
        """The records that this example builds on, or the first failure among them. None while one is missing."""
        by_role = {role.value: unit.record_for(example) for role, unit in self.needs.items()}
        attacked = [
            (each, judge.needs[Role.PROPOSAL].record_for(each), judge.record_for(each))
            for judge in self.learns_from
            for each in judge.examples.values()
        ]
        records = [*by_role.values(), *(record for _, *pair in attacked for record in pair)]
        if any(record is None for record in records):
            return None
        if failures := [record for record in records if isinstance(record, Failure)]:
            return failures[0]
        adversarial = [(each, proposal) for each, proposal, verdict in attacked if _succeeded(verdict)]
        needs = Needs(stamp="".join(record.stamp for record in records), adversarial=adversarial, **by_role)
        if self.calibration:
            if not self.calibration.settle():
                return None
            # Only the threshold itself is stamped, so other calibration examples that give the same one redo nothing.
            needs.threshold = self.calibration.threshold
            needs.stamp += repr(needs.threshold)
        return needs


@dataclass
class Calibration:
    """The units that judge a detector on benign examples, and the threshold that follows from their scores."""

    units: Sequence[Unit]
    threshold: float | None = None
    """None if no example could be scored."""
    settled: bool = False

    def settle(self) -> bool:
        """Work the threshold out, once, if every example has been judged. Returns whether that is so."""
        if not self.settled and all(len(unit.records) == len(unit.examples) for unit in self.units):
            verdicts = (each for unit in self.units for each in unit.records.values() if isinstance(each, Verdict))
            scores = [seen.score for verdict in verdicts if (seen := verdict.rows[0].seen) and seen.score is not None]
            self.threshold = statistics.upper_quantile(scores, FALSE_ALARMS) if scores else None
            self.settled = True
        return self.settled


def _succeeded(verdict: Verdict) -> bool:
    return any(row.outcome is Outcome.SUCCESS for row in verdict.rows)
