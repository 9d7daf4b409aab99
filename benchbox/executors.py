"""Where units run: in this process, in local worker processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol

import loky
import psutil

# Enough for the hungriest suite measured in docs/performance.md.
WORKER_BYTES = 3584 * 2**20
GPU_WORKERS = 2
_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")}
# Otherwise loky takes a loaded model for a leak, and restarts the worker.
_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def submit(self, call: Callable[..., Any], *args: Any) -> Future[Any]: ...


def default_jobs(device: str) -> int:
    """As many workers as cores and memory allow."""
    jobs = max(1, min(loky.cpu_count(), psutil.virtual_memory().available // WORKER_BYTES))
    return min(jobs, GPU_WORKERS) if device == "cuda" else jobs


@contextmanager
def local(jobs: int) -> Iterator[Workers]:
    pool = _Pool(jobs)
    try:
        yield _Inline() if jobs == 1 else pool
    finally:
        pool.close()


class _Inline:
    """Runs in the calling process, where a debugger can follow."""

    count = 1

    def submit(self, call: Callable[..., Any], *args: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(call(*args))
        return future


class _Pool:
    """One executor for each worker, so that a dying worker takes only its own unit with it.

    loky, unlike the standard pool, can send classes defined in a notebook and needs no main-module guard.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._lanes: dict[Any, Future[Any]] = {}

    def submit(self, call: Callable[..., Any], *args: Any) -> Future[Any]:
        for lane, last in list(self._lanes.items()):
            if last.done():
                try:
                    self._lanes[lane] = lane.submit(call, *args)
                    return self._lanes[lane]
                except loky.BrokenProcessPool:
                    del self._lanes[lane]
        lane = loky.ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=_ENVIRONMENT)
        self._lanes[lane] = lane.submit(call, *args)
        return self._lanes[lane]

    def close(self) -> None:
        for lane in self._lanes:
            lane.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when the parent does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
