"""The commands that read stored results: export and leaderboard."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from benchbox.cli.output import say
from benchbox.support.errors import InputError


def export(
    run: Annotated[Path, Argument(help="The folder that `benchbox run` wrote.")],
    dest: Annotated[Path, Argument(help="Gets one folder for each attack, each with a manifest.csv.")],
    sheet: Annotated[
        int, Option(min=0, metavar="N", help="Also draw N adversarial texts for people to label blind.")
    ] = 0,
) -> None:
    """Write a run's adversarial examples as WAV or CSV, with manifests that `precomputed` reads."""
    from benchbox.report import export
    from benchbox.results import summary

    for folder, count in export.export(summary.load(run), dest, sheet).items():
        say(f"{dest / folder}: {count} examples")


def leaderboard(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("leaderboard"),
    add: Annotated[list[Path] | None, Option(metavar="RUN", help="Bring in a run's ids and numbers.")] = None,
    check: Annotated[bool, Option("--check", help="Change nothing; fail on stale pages or bad rows.")] = False,
) -> None:
    """Rebuild a leaderboard's pages from its stored rows."""
    from benchbox.board import leaderboard

    if check and add:
        raise InputError("--check changes nothing, so it cannot go with --add.")
    if check:
        problems = leaderboard.check(folder)
        say("\n".join(problems) or f"{folder} is up to date.", stderr=bool(problems))
        raise typer.Exit(bool(problems))
    for note in leaderboard.build(folder, add or []):
        say(note)
    say(f"Wrote {folder / 'README.md'} and {folder / 'index.html'}")
