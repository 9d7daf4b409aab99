"""Whole commands: start-up, workers and the cache."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

from timing import Line, compare, in_turns, seconds, timed

PROGRAMS = Path(sys.executable).parent


def command(name: str, *arguments: object, **env: str) -> None:
    subprocess.run([PROGRAMS / name, *map(str, arguments)], check=True, capture_output=True, env=os.environ | env)


def help_() -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as scratch:
        # Tells TextAttack that its first-run downloads are done.
        Path(scratch, "post_install_check_3").touch()
        theirs = partial(command, "textattack", "--help", TA_CACHE_DIR=scratch)
        times = in_turns(theirs, partial(command, "benchbox", "--help"), 3)
    yield compare("`--help`", f"TextAttack {version('textattack')}", *times)


def workers() -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as scratch:

        def run(jobs: int) -> float:
            folder = Path(scratch, str(jobs))
            return timed(
                command, "benchbox", "run", "asr", "--jobs", jobs, "--cache-dir", folder, "--out", folder / "out"
            )[0]

        one, two = run(1), run(2)
        cached = [run(2) for _ in range(3)]
    yield ("`asr`, 2 workers (one run each)", "1 worker", seconds(one), seconds(two), f"{one / two:.2f}x")
    spread = f"{min(cached):.1f} to {max(cached):.1f} s"
    yield ("`asr`, fully cached", "its first run", seconds(two), seconds(sum(cached) / 3), spread)
