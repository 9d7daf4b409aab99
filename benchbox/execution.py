"""Runs one unit inside a worker."""

import os
import shutil
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from benchbox import seeds
from benchbox.digests import digest
from benchbox.errors import InputError, SetupError, WriteError
from benchbox.jobs import Job, Needs, TrainJob
from benchbox.quiet import quiet_libraries
from benchbox.store import Record
from benchbox.task import Example

Items = dict[str, tuple[Example, Needs]]


def execute(job: Job, items: Items) -> dict[str, Record]:
    """Run one unit and cache what did not fail."""
    with isolated():
        records = dict(_in_turns(job, items))
    if sound := {item: record for item, record in records.items() if "error" not in record}:
        job.system.store.save(job.key, sound)
        shutil.rmtree(job.system.store.checkpoint(job.key), ignore_errors=True)
    return records


def _in_turns(job: Job, items: Items) -> Iterator[tuple[str, Record]]:
    """Each example runs until it ends or has a question. Most jobs end all of theirs in the first turn."""
    running = {item: job.steps(*each) for item, each in items.items()}
    answers: dict[str, Any] = dict.fromkeys(items)
    seconds, turn = dict.fromkeys(items, 0.0), 0
    while True:
        questions = {}
        for item, answer in answers.items():
            began = time.perf_counter()
            seeds.seed_globals(seeds.derive(job.system.seed, type(job).__name__, items[item][0].id, turn))
            try:
                questions[item] = (running[item].throw if isinstance(answer, Exception) else running[item].send)(answer)
            except StopIteration as end:
                spent = seconds[item] + time.perf_counter() - began
                yield item, end.value | {"stamp": digest(end.value), "seconds": spent}
            except (Exception, SystemExit) as error:
                yield item, _failure(job, error)
            seconds[item] += time.perf_counter() - began
        if not questions:
            return
        began, turn = time.perf_counter(), turn + 1
        answers = dict(zip(questions, _answers(job, list(questions.values())), strict=True))
        for item in questions:
            seconds[item] += (time.perf_counter() - began) / len(questions)


def _answers(job: Job, questions: list[Any]) -> list[Any]:
    """An answer or an error for each. One bad example must not fail those that share its batch."""
    try:
        return list(job.answer_together(questions))
    except Exception as error:
        return [error] if len(questions) == 1 else [_answers(job, [each])[0] for each in questions]


def _failure(job: Job, error: BaseException) -> Record:
    """The record of a failed example. What would make every example fail is raised instead."""
    if isinstance(error, SetupError | WriteError):
        raise error
    if not isinstance(error, InputError):
        return {"error": f"{type(error).__name__}: {error}", "trace": "".join(traceback.format_exception(error))}
    if isinstance(job, TrainJob):
        raise SetupError(str(error)) from error
    return {"error": str(error)}


@contextmanager
def isolated() -> Iterator[None]:
    # One thread always: sums then add up in one order, so results cannot depend on the number of workers.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    # oneDNN keeps a kernel for every input length that it meets, and a thousand of them fragment the heap.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "256")
    # By default a GPU's convolutions cut their inputs to 10 bits, which would erase a quiet perturbation.
    exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    try:
        with quiet_libraries(), seeds.preserved_globals(), torch.enable_grad(), exact:
            yield
    finally:
        torch.set_num_threads(threads)
