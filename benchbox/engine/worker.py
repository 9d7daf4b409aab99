"""Runs one unit inside a worker."""

import os
import platform
import shutil
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchbox.api.example import Example
from benchbox.cache.keys import is_plugin
from benchbox.cache.store import WRITTEN, Record, Store, as_json
from benchbox.engine import activity, devices
from benchbox.engine.jobs.base import Job, Kind, Steps
from benchbox.engine.records import Failure, Needs
from benchbox.support import seeds
from benchbox.support.digests import sha
from benchbox.support.errors import InputError, SetupError, WriteError
from benchbox.support.quiet import quiet_libraries, verbosity

PACKAGES = ("benchbox-robustness", "numpy", "torch", "transformers")


class Item(NamedTuple):
    """One example of a unit, with the records that it builds on."""

    example: Example
    needs: Needs


Items = dict[str, Item]
"""By their keys in the cache."""


def execute(job: Job, items: Items, report_to: Path, verbose: bool) -> dict[str, Record]:
    """Run one unit and cache what did not fail."""
    store = job.system.store
    with ExitStack() as stack:
        stack.enter_context(activity.reported_to(report_to))
        if any(map(is_plugin, job.components)):
            stack.enter_context(_noting_writes(store))
        with verbosity(verbose), isolated(job.system.device):
            records = dict(in_turns(job, items))
    now = time.time()
    if sound := {item: record for item, record in records.items() if not isinstance(record, Failure)}:
        for record in sound.values():
            record.made_at, record.packages = now, packages()
        store.save(job.key, sound)
        shutil.rmtree(store.checkpoint(job.key), ignore_errors=True)
    return records


@cache
def packages() -> dict[str, str]:
    """The versions that this process computes with."""
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


@contextmanager
def _noting_writes(store: Store) -> Iterator[None]:
    """Remember the files that plugins write, such as logs, so that no cache key takes them for inputs."""
    with activity.written_files() as written:
        yield
    paths = (path for path in sorted({Path(name).resolve() for name in written}) if path.is_file())
    own = store.root.resolve()
    if kept := [str(path) for path in paths if not path.is_relative_to(own) and "__pycache__" not in path.parts]:
        store.save(WRITTEN, {path: Record() for path in kept})


def in_turns(job: Job, items: Items) -> Iterator[tuple[str, Record]]:
    """Each example runs until it ends or has a question. Most jobs end all of theirs in the first turn."""
    running = {item: _stamped(job.steps(*each)) for item, each in items.items()}
    answers: dict[str, Any] = dict.fromkeys(items)
    seconds, turn = dict.fromkeys(items, 0.0), 0
    while True:
        questions = {}
        for item, answer in answers.items():
            began = time.perf_counter()
            activity.report(items[item].example.id)
            seeds.seed_globals(seeds.derive(job.system.seed, type(job).__name__, items[item].example.id, turn))
            try:
                questions[item] = (running[item].throw if isinstance(answer, Exception) else running[item].send)(answer)
            except StopIteration as end:
                end.value.seconds = seconds[item] + time.perf_counter() - began
                yield item, end.value
            except (Exception, SystemExit) as error:
                yield item, _failure(job, error)
            seconds[item] += time.perf_counter() - began
        if not questions:
            return
        began, turn = time.perf_counter(), turn + 1
        answers = dict(zip(questions, _answers(job, list(questions.values())), strict=True))
        for item in questions:
            seconds[item] += (time.perf_counter() - began) / len(questions)


def _stamped(steps: Steps) -> Steps:
    record = yield from steps
    if record.stamp is None:
        record.stamp = sha(as_json(record))
    return record


def _answers(job: Job, questions: list[Any]) -> list[Any]:
    """An answer or an error for each. One bad example must not fail those that share its batch."""
    try:
        return list(job.answer_together(questions))
    except Exception as error:
        # The frames hold the failed pass's tensors, which would crowd out the next pass.
        traceback.clear_frames(error.__traceback__)
        if len(questions) == 1:
            return [error]
    return [_answers(job, [each])[0] for each in questions]


def _failure(job: Job, error: BaseException) -> Failure:
    """The record of a failed example. What would make every example fail is raised instead."""
    if isinstance(error, SetupError | WriteError):
        raise error
    if not isinstance(error, InputError):
        return Failure(message=f"{type(error).__name__}: {error}", trace="".join(traceback.format_exception(error)))
    if job.kind is Kind.TRAIN:
        raise SetupError(str(error)) from error
    return Failure(message=str(error))


@contextmanager
def isolated(device: str = "cpu") -> Iterator[None]:
    # One thread always: sums then add up in one order, so results cannot depend on the number of workers.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    # oneDNN keeps a kernel for every input length that it meets, and a thousand of them fragment the heap.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "256")
    try:
        with quiet_libraries(), seeds.preserved_globals(), torch.enable_grad(), devices.exact(device):
            yield
    finally:
        torch.set_num_threads(threads)
