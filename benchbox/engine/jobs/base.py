"""What every kind of work in a worker has in common."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

from benchbox.api.component import Component
from benchbox.api.example import Example
from benchbox.cache.store import Record
from benchbox.engine.records import Needs, StoredInput
from benchbox.engine.system import System

Steps = Generator[Any, Any, Record]


class Kind(StrEnum):
    """The kinds of work, in the order in which they get a free worker.

    Checks go first, so that a refusal wastes nothing. Then come long units, so that short ones fill the last gaps.
    """

    CHECK = "check"
    TRAIN = "train"
    ATTACK = "attack"
    JUDGE = "judge"


@dataclass(frozen=True)
class Job:
    """All that a worker needs to do one kind of work on one system, apart from the examples."""

    kind: ClassVar[Kind]
    returns: ClassVar[type[Record]]

    key: str
    """Under which the cache keeps this job's records."""
    system: System

    @property
    def components(self) -> list[Component]:
        """Those whose code this job may run."""
        return [self.system.model, *filter(None, [self.system.defense])]

    def run(self, example: Example, needs: Needs) -> Record:
        """The record for one example, given the records of the units that this one depends on."""
        raise NotImplementedError

    def steps(self, example: Example, needs: Needs) -> Steps:
        """In place of `run`, for a job whose examples pause to have their questions answered together."""
        yield from ()
        return self.run(example, needs)

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        raise NotImplementedError

    def with_input[S: StoredInput](self, record: S, input: Any) -> S:
        """Store an input in this record: text in the record itself, anything else as a blob."""
        task = self.system.task
        if isinstance(stored := task.encode(input), str):
            record.text = stored
        else:
            record.file = self.system.store.put(stored, task.suffix)
        return record

    def stored_input(self, record: StoredInput) -> Any:
        """The input in a record, exactly as it would be exported."""
        return self.system.task.decode(self.system.store.blob(record.file).read_bytes() if record.file else record.text)
