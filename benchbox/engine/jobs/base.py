"""What every kind of work in a worker has in common."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

from benchbox.api.example import Example
from benchbox.cache.store import Record
from benchbox.engine.system import System

Needs = dict[str, Record]
Steps = Generator[Any, Any, Record]


def known_to_vary(needs: Needs) -> bool:
    """Whether the check of the model or the defense saw randomness, which a few repeats on one input may miss."""
    return any(needs.get(check, {}).get("varies") for check in ("model", "defense"))


@dataclass(frozen=True)
class Job:
    key: str
    system: System

    def run(self, example: Example, needs: Needs) -> Record:
        """The record for one example, given the records of the units that this one depends on."""
        raise NotImplementedError

    def steps(self, example: Example, needs: Needs) -> Steps:
        """In place of `run`, for a job whose examples pause to have their questions answered together."""
        yield from ()
        return self.run(example, needs)

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        raise NotImplementedError

    def keep(self, input: Any) -> Record:
        """Store an input: text in the record itself, anything else as a blob."""
        task = self.system.task
        stored = task.encode(input)
        return {"text": stored} if isinstance(stored, str) else {"file": self.system.store.put(stored, task.suffix)}

    def stored_input(self, record: Record) -> Any:
        """The input in an attack's record, exactly as it would be exported."""
        stored = self.system.store.blob(record["file"]).read_bytes() if "file" in record else record["text"]
        return self.system.task.decode(stored)
