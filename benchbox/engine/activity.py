"""What a worker is doing, told through a small file in the cache, which outlives the worker if it dies."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

_files: list[BinaryIO] = []
_watchers: list[set[str]] = []


@contextmanager
def reported_to(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        # If the cache cannot be written, saving the unit's results says so.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            _files.append(stack.enter_context(path.open("wb", buffering=0)))
            stack.callback(_files.pop)
        yield


def report(example: str) -> None:
    """Say that the work on this example starts now."""
    with suppress(OSError, IndexError):
        _files[-1].seek(0)
        _files[-1].write(json.dumps(example).encode() + b"\n")


def running(path: Path) -> str:
    """The id of the example that was last reported there, or nothing."""
    try:
        return str(json.loads(path.read_bytes().partition(b"\n")[0]))
    except OSError, ValueError:
        return ""


@contextmanager
def written_files() -> Iterator[set[str]]:
    """Collects the paths that are opened for writing in the block."""
    _listen()
    _watchers.append(set())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


@cache
def _listen() -> None:
    def audit(event: str, arguments: tuple) -> None:
        if event == "open" and _watchers and not isinstance(arguments[0], int):  # noqa: SIM102
            if arguments[2] & (os.O_WRONLY | os.O_APPEND):
                _watchers[-1].add(os.fsdecode(arguments[0]))

    sys.addaudithook(audit)
