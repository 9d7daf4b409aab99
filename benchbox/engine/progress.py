"""Progress: bars with the time left on a terminal, plain lines in a log."""

import threading
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import rich.progress
from rich.console import Console
from rich.table import Column

from benchbox.engine import activity
from benchbox.engine.units import Unit
from benchbox.report.escape import printable

LOG_SECONDS = 10
LONGEST_SILENCE = 120
"""The log names a unit that runs for long: first after `LOG_SECONDS`, then at gaps that double up to this."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress:
    def __init__(self, console: Console, work: Mapping[Unit, float], workers: int) -> None:
        self._console, self._workers = console, workers
        counts = Counter(unit.kind for unit in work)
        self._guessed = {kind: sum(guess for unit, guess in work.items() if unit.kind == kind) for kind in counts}
        self._left = dict(self._guessed)
        self._spent = dict.fromkeys(self._left, 0.0)
        self._running: dict[Unit, tuple[float, Path]] = {}
        self._ended = threading.Event()
        # A thread, since with one job the main one is busy running the unit.
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._logged = time.monotonic()
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}"),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.fields[status]}", markup=False, table_column=Column(no_wrap=True)),
            console=console,
            transient=True,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._tasks = {kind: self._bars.add_task(kind, total=n, status="") for kind, n in counts.items()}
        self._all = self._bars.add_task("all", total=len(work), status=self._time_left())

    def __enter__(self) -> Self:
        if not self._bars.disable:
            self._bars.start()
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._watcher.join()
        if not self._bars.disable:
            self._bars.stop()

    def say(self, line: str) -> None:
        self._console.print(printable(line))

    def started(self, unit: Unit, reports_to: Path) -> None:
        self._running[unit] = time.monotonic(), reports_to
        self._bars.update(self._tasks[unit.kind], status=printable(unit.label))

    def stopped(self, unit: Unit) -> None:
        self._spent[unit.kind] += time.monotonic() - self._running.pop(unit)[0]

    def finished(self, unit: Unit, guess: float) -> None:
        now = time.monotonic()
        self._left[unit.kind] -= guess
        self._bars.advance(self._tasks[unit.kind])
        self._bars.update(self._all, advance=1, status=self._time_left())
        if self._bars.disable and now - self._logged >= LOG_SECONDS:
            self._logged = now
            bar = self._bars.tasks[self._all]
            label = printable(unit.label)
            self._console.print(f"[{bar.completed:.0f}/{bar.total}] {unit.kind} {label}; {self._time_left()}")

    def _watch(self) -> None:
        due: dict[Path, float] = {}
        while not self._ended.wait(LOG_SECONDS / 10):
            for unit, (began, file) in self._running.copy().items():
                if (seconds := time.monotonic() - began) < due.get(file, LOG_SECONDS):
                    continue
                example = activity.running(file)
                doing = printable(unit.label + (f", example {example}" if example else ""))
                if self._bars.disable:
                    due[file] = seconds + min(seconds, LONGEST_SILENCE)
                    self._console.print(f"Still running after {duration(seconds)}: {unit.kind} {doing}")
                else:
                    self._bars.update(self._tasks[unit.kind], status=f"{doing} ({duration(seconds)})")

    def _time_left(self) -> str:
        seconds = 0.0
        for kind, left in self._left.items():
            # Guesses are corrected by how far off they have been. The constant steadies the first units,
            # which include loading the model.
            steady = 0.05 * self._guessed[kind] + 1e-9
            seconds += left * (self._spent[kind] + steady) / (self._guessed[kind] - left + steady)
        return f"about {duration(max(0.0, seconds) / self._workers)} left"
