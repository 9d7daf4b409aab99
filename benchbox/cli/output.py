"""Printing, with users' text kept from steering the terminal."""

import sys
from typing import TYPE_CHECKING

import typer

from benchbox.report.escape import printable

if TYPE_CHECKING:
    from rich.console import Console


def say(text: str, stderr: bool = False) -> None:
    typer.echo(printable(text, lines=True), err=stderr)


def console(stderr: bool = False) -> Console:
    from rich.console import Console

    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if terminal else 100)
