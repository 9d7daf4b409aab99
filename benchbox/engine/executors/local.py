"""Runs units on this machine: in this process, or in worker processes."""

import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import loky
import psutil

from benchbox.engine.devices import EXACT_ENVIRONMENT
from benchbox.engine.executors import memory
from benchbox.engine.executors.sending import packed

# Enough for the hungriest suite measured in docs/performance.md.
WORKER_BYTES = 3584 * 2**20
WORKERS_PER_GPU = 2
_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")}
# Otherwise loky takes a loaded model for a leak, and restarts the worker.
_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"


class Workers(Protocol):
    def slots(self) -> dict[str, int]:
        """How many units may run at once on each device. Raises `Disconnected` if the workers are gone for good."""

    def submit(self, device: str, call: Callable[..., Any], *args: Any) -> Future[Any]: ...


def local_slots(jobs: int | None, gpus: Sequence[str]) -> dict[str, int]:
    """`jobs` workers, or as many as cores and memory allow. That is also the limit on all devices together."""
    if jobs:
        return {"cpu": jobs, "cuda": jobs}
    count = max(1, min(loky.cpu_count(), memory.available() // WORKER_BYTES))
    return {"cpu": count, "cuda": min(count, WORKERS_PER_GPU * max(1, len(gpus)))}


@contextmanager
def local(jobs: int | None, gpus: Sequence[str]) -> Iterator[Workers]:
    pool = _Pool(local_slots(jobs, gpus), gpus)
    try:
        # Work runs in this process only with --jobs 1, since a plugin that crashes here would end the whole run.
        yield _Inline() if jobs == 1 else pool
    finally:
        pool.close()


class _Inline:
    """Runs in the calling process, where a debugger can follow."""

    def slots(self) -> dict[str, int]:
        return {"cpu": 1, "cuda": 1}

    def submit(self, device: str, call: Callable[..., Any], *args: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(call(*args))
        return future


@dataclass
class _Lane:
    executor: Any
    gpu: str | None
    last: Future[Any]


class _Pool:
    """One executor for each worker, so that a dying worker takes only its own unit with it.

    loky, unlike the standard pool, can send classes defined in a notebook and needs no main-module guard.
    """

    def __init__(self, slots: dict[str, int], gpus: Sequence[str]) -> None:
        self._slots, self._gpus = slots, gpus
        self._lanes: list[_Lane] = []

    def slots(self) -> dict[str, int]:
        return self._slots

    def submit(self, device: str, call: Callable[..., Any], *args: Any) -> Future[Any]:
        work = packed(call, *args)
        for lane in list(self._lanes):
            if lane.last.done() and (lane.gpu is not None) == (device == "cuda"):
                try:
                    lane.last = lane.executor.submit(work)
                    return lane.last
                except loky.BrokenProcessPool:
                    self._lanes.remove(lane)
        gpu, environment = None, _ENVIRONMENT
        if device == "cuda":
            busy = Counter(lane.gpu for lane in self._lanes)
            gpu = min(self._gpus, key=busy.__getitem__)
            environment = environment | EXACT_ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": gpu}
        executor = loky.ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=environment)
        self._lanes.append(_Lane(executor, gpu, executor.submit(work)))
        return self._lanes[-1].last

    def close(self) -> None:
        for lane in self._lanes:
            lane.executor.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when the parent does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
