"""One loop that hands units to any executor as soon as what they need is done."""

import heapq
import shutil
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from benchbox.cache.store import Record, Store
from benchbox.engine import activity
from benchbox.engine.deaths import Deaths
from benchbox.engine.executors.local import Workers
from benchbox.engine.executors.sending import Unsendable
from benchbox.engine.jobs.base import Job, Kind
from benchbox.engine.jobs.check import CheckJob
from benchbox.engine.progress import Progress
from benchbox.engine.records import Checked, Failure
from benchbox.engine.units import NO_EXAMPLE, Unit
from benchbox.engine.worker import Item, Items, execute
from benchbox.support.digests import sha
from benchbox.support.errors import Disconnected, SetupError, WriteError

POLL_SECONDS = 1


@dataclass(frozen=True)
class Pending:
    """A unit that the cache cannot answer in full."""

    unit: Unit
    examples: int
    seconds: float


@dataclass(frozen=True)
class _Running:
    unit: Unit
    job: Job
    items: Items
    activity: Path


class Scheduler:
    def __init__(self, units: list[Unit], store: Store, fresh: bool = False) -> None:
        self.units, self.store, self.fresh = units, store, fresh
        self._cached: dict[str, dict[str, Record]] = {}
        self._given_up: dict[str, Failure] = {}
        self._deaths = Deaths()
        self.pending: dict[Unit, Pending] = {}
        self.doubted: set[Unit] = set()
        """Units whose cached records hold only once a check has passed in this run."""
        for unit in units:
            if left := len(unit.examples) - self._restore(unit, trusting=True):
                times = [record.seconds for record in self._cached[unit.job.key].values()]
                self.pending[unit] = Pending(unit, left, left * (fmean(times) if times else unit.seconds))
            # Benchbox's own systems are not stamped by their answers, so what follows their check can be looked up.
            if presumed := unit.kind is Kind.CHECK and unit in self.pending and not _asks_again(unit):
                unit.records[NO_EXAMPLE.id] = Checked(stamp="")
            if presumed or _asks_again(unit) or not self.doubted.isdisjoint(unit.waits_for):
                self.doubted.add(unit)

    @property
    def will_ask_again(self) -> bool:
        """Whether some of what the cache holds depends on a plugin's answering as it did before."""
        return any(_asks_again(unit) and unit not in self.pending for unit in self.units)

    @property
    def work(self) -> dict[Unit, float]:
        """The units that `run` goes through, each with a guess at its seconds."""
        guesses = {unit: each.seconds for unit, each in self.pending.items()}
        return {unit: guesses.get(unit, 0.0) for unit in self.units if unit in guesses or unit in self.doubted}

    def run(self, workers: Workers, progress: Progress, verbose: bool = False) -> None:
        """Fill in the records of every unit. Where work fails, the record is a `Failure`."""
        for unit in self.doubted:
            unit.forget()
        for unit in self.units if self.fresh else []:
            shutil.rmtree(self.store.checkpoint(unit.job.key), ignore_errors=True)
        running: dict[Future[dict[str, Record]], _Running] = {}
        try:
            self._loop(workers, progress, running, verbose)
        except Disconnected as error:
            for unit in self.units:
                self._given_up[unit.job.key] = Failure(message=str(error))
                self._restore(unit)
        finally:
            for each in running.values():
                _remove(each.activity)

    def _loop(self, workers: Workers, progress: Progress, running: dict[Future, _Running], verbose: bool) -> None:
        work = self.work
        order = {unit: (list(Kind).index(unit.kind), index) for index, unit in enumerate(self.units)}
        waits = {unit: {need for need in unit.waits_for if need in work} for unit in work}
        followers = defaultdict(list)
        ready: dict[str, list[tuple[int, int]]] = {"cuda": [], "cpu": []}
        for unit, needs in waits.items():
            for need in needs:
                followers[need].append(unit)

        def advance(unit: Unit) -> None:
            """Queue the unit if anything is left of it, and else those that waited only for it."""
            units = [unit]
            while units:
                if self._restore(unit := units.pop()) < len(unit.examples):
                    heapq.heappush(ready[unit.job.system.device], order[unit])
                    continue
                progress.finished(unit, work[unit])
                for follower in followers[unit]:
                    waits[follower].remove(unit)
                    units += [] if waits[follower] else [follower]

        for unit in [unit for unit, needs in waits.items() if not needs]:
            advance(unit)
        while any(ready.values()) or running:
            slots, busy = workers.slots(), Counter(each.job.system.device for each in running.values())
            free = [device for device, queue in ready.items() if queue and busy[device] < slots[device]]
            if free and len(running) < max(slots.values()):
                unit = self.units[heapq.heappop(ready[free[0]])[1]]
                if self._restore(unit) == len(unit.examples):
                    advance(unit)
                    continue
                started = self._next(unit)
                progress.started(unit, started.activity)
                arguments = started.job, started.items, started.activity, verbose
                with _naming(unit):
                    running[workers.submit(free[0], execute, *arguments)] = started
                continue
            # When a Dask scheduler dies, a future may never end. After the timeout, `slots` finds that out.
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                self._collect(running[future], future, workers, progress)
                _remove(running[future].activity)
                advance(running.pop(future).unit)

    def _next(self, unit: Unit) -> _Running:
        """What to run of this unit now: all that is left, but each example that has cost a worker by itself."""
        job, items = unit.job, self._left(unit)
        if isinstance(job, CheckJob):
            job = replace(job, examples=[each for each in job.examples if not self._deaths.is_suspect(each)])
            for item, (_, needs) in items.items():
                if isinstance(earlier := self._cached[job.key].get(item), Checked):
                    needs.earlier = earlier
        clear = {item: each for item, each in items.items() if not self._deaths.is_suspect(each.example)}
        return _Running(unit, job, clear or dict([items.popitem()]), self.store.activity(uuid.uuid4().hex))

    def _collect(self, ran: _Running, future: Future[dict[str, Record]], workers: Workers, progress: Progress) -> None:
        unit = ran.unit
        progress.stopped(unit)
        try:
            with _naming(unit):
                records = future.result()
        except SetupError, WriteError:
            raise
        except Exception as error:
            # No example is to blame if the whole cluster has gone.
            workers.slots()
            progress.say(self._blame(ran, error))
            return
        self._deaths.passed(unit)
        for item, record in records.items():
            example, needs = ran.items[item]
            unit.records[example.id] = record
            if not isinstance(record, Failure):
                self._cached[unit.job.key][item] = record
                if needs.earlier and record.stamp != needs.earlier.stamp:
                    progress.say(f"{unit.label} answers differently than in the last run, whose results are not used.")

    def _blame(self, ran: _Running, error: Exception) -> str:
        """Deal with a worker's death, and return what the log is to say about it."""
        unit, job = ran.unit, ran.job
        examples = job.examples if isinstance(job, CheckJob) else [example for example, _ in ran.items.values()]
        first = examples[0].id if examples else ""
        # A worker that died before it could say anything is taken to have died on its first example.
        culprit = activity.running(ran.activity) or ("" if isinstance(job, CheckJob) else first)
        if self._cached[job.key]:
            self._deaths.passed(unit)
        to_blame = self._deaths.record(unit, culprit, first=culprit in (first, ""))
        reason = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        if self._deaths.is_hopeless(unit):
            self._given_up[job.key] = Failure(message=f"its worker died on every example that it was given: {reason}")
        elif to_blame and any(example.id == culprit for example in unit.examples.values()):
            place = f" on the example {culprit}{_excerpt(unit, culprit)}" if culprit else " or could not run it"
            unit.records[culprit] = Failure(message=f"its worker died{place}: {reason}")
        return f"A worker died in {unit.kind} {unit.label}" + (f", on the example {culprit}." if culprit else ".")

    def _restore(self, unit: Unit, trusting: bool = False) -> int:
        """Take what the cache holds for this unit, and return for how many examples it has a record."""
        key = unit.job.key
        if key not in self._cached:
            self._cached[key] = {} if self.fresh else self.store.records(key, unit.job.returns)
        cached = self._cached[key] if trusting or not _asks_again(unit) else {}
        for item, (example, _) in self._left(unit).items():
            if record := cached.get(item) or self._given_up.get(key):
                unit.records[example.id] = record
        return len(unit.records)

    def _left(self, unit: Unit) -> Items:
        """The examples that have no record yet but all that they need. One that builds on a failure inherits it."""
        items = {}
        for fingerprint, example in unit.examples.items():
            needs = None if example.id in unit.records else unit.needs_of(example)
            if isinstance(needs, Failure):
                unit.records[example.id] = needs
            elif needs:
                # Keyed by the content of what it builds on: redone weights or inputs redo what follows.
                items[sha((fingerprint + needs.stamp).encode())] = Item(example, needs)
        return items


@contextmanager
def _naming(unit: Unit) -> Iterator[None]:
    try:
        yield
    except Unsendable as error:
        raise SetupError(
            f"{unit.label} cannot be sent to a worker process: {error}. Make such objects in `load` or on first "
            "use, or run with --jobs 1."
        ) from error


def _asks_again(unit: Unit) -> bool:
    return isinstance(unit.job, CheckJob) and unit.job.plugin


def _excerpt(unit: Unit, example: str) -> str:
    """A text's id is a digest, by which nobody could find it in their file."""
    input = next(each.input for each in unit.examples.values() if each.id == example)
    return f" ({input[:80]!r})" if isinstance(input, str) else ""


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
