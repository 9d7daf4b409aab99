"""One loop that hands units to any executor as soon as what they need is done."""

import heapq
from collections import Counter, defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from statistics import fmean

from benchbox.digests import sha
from benchbox.errors import SetupError, WriteError
from benchbox.execution import Items, execute
from benchbox.executors import Workers
from benchbox.plan import Kind, Unit
from benchbox.progress import Progress
from benchbox.store import Record, Store

# Long units go first, so that short ones fill the gaps at the end.
PRIORITY: dict[Kind, int] = {"train": 0, "attack": 1, "judge": 2}
DEATHS = 2


@dataclass(frozen=True)
class Pending:
    """A unit that the cache cannot answer in full."""

    unit: Unit
    examples: int
    seconds: float


class Scheduler:
    def __init__(self, units: list[Unit], store: Store) -> None:
        self.units, self.store = units, store
        self._cached: dict[str, dict[str, Record]] = {}
        self._deaths: Counter[str] = Counter()
        self.pending: dict[Unit, Pending] = {}
        for unit in units:
            if left := len(unit.examples) - self._restore(unit):
                times = [record["seconds"] for record in self._cached[unit.job.key].values()]
                self.pending[unit] = Pending(unit, left, left * (fmean(times) if times else unit.seconds))

    def run(self, workers: Workers, progress: Progress) -> None:
        """Fill in the records of every unit. A failure becomes a record with an `error`."""
        order = {unit: (PRIORITY[unit.kind], index) for index, unit in enumerate(self.units)}
        waits = {unit: {u for u in unit.needs.values() if u in self.pending} for unit in self.pending}
        followers = defaultdict(list)
        for unit, needs in waits.items():
            for need in needs:
                followers[need].append(unit)
        ready = sorted(order[unit] for unit, needs in waits.items() if not needs)
        running: dict[Future[dict[str, Record]], tuple[Unit, Items]] = {}

        def finish(unit: Unit) -> None:
            progress.finished(unit, self.pending[unit].seconds)
            for follower in followers[unit]:
                waits[follower].remove(unit)
                if not waits[follower]:
                    heapq.heappush(ready, order[follower])

        while ready or running:
            while ready and len(running) < workers.count:
                unit = self.units[heapq.heappop(ready)[1]]
                self._restore(unit)
                if items := self._left(unit):
                    progress.started(unit)
                    running[workers.submit(execute, unit.job, items)] = unit, items
                else:
                    finish(unit)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                unit, items = running.pop(future)
                if self._collect(unit, items, future):
                    finish(unit)
                else:
                    heapq.heappush(ready, order[unit])

    def _collect(self, unit: Unit, items: Items, future: Future[dict[str, Record]]) -> bool:
        try:
            records = future.result()
        except (SetupError, WriteError):
            raise
        except Exception as error:
            # A worker may be killed from outside once. A job that keeps losing its worker is to blame.
            self._deaths[unit.job.key] += 1
            if self._deaths[unit.job.key] < DEATHS:
                return False
            reason = str(error).strip().partition("\n")[0]
            failure = {"error": f"its worker died or could not run it: {type(error).__name__}: {reason}"}
            self._cached[unit.job.key]["failure"] = failure
            records = dict.fromkeys(items, failure)
        for item, record in records.items():
            unit.records[items[item][0].id] = record
            if "error" not in record:
                self._cached[unit.job.key][item] = record
        return True

    def _restore(self, unit: Unit) -> int:
        """Take what the cache holds for this unit, and return for how many examples it has a record."""
        key = unit.job.key
        if key not in self._cached:
            self._cached[key] = self.store.records(key)
        cached = self._cached[key]
        for item, (example, needs) in self._left(unit).items():
            failed = (record for record in needs.values() if "error" in record)
            if record := cached.get(item) or next(failed, None) or cached.get("failure"):
                unit.records[example.id] = record
        return len(unit.records)

    def _left(self, unit: Unit) -> Items:
        """The examples that have no record yet but all that they need."""
        items = {}
        for fingerprint, example in unit.examples.items():
            if example.id not in unit.records and (needs := unit.needs_of(example)) is not None:
                # Keyed by the content of what it builds on: redone weights or inputs redo what follows.
                stamps = [record.get("stamp", "") for record in needs.values()]
                items[sha("".join([fingerprint, *stamps]).encode())] = example, needs
        return items
