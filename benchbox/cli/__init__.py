"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys
from collections.abc import Callable

import typer

from benchbox.cli import plugins, results, running
from benchbox.cli.output import say
from benchbox.support.errors import InputError, WriteError

COMMANDS: dict[str, Callable[..., None]] = {
    "run": running.run,
    "list": plugins.list_,
    "show": plugins.show,
    "validate": running.validate,
    "export": results.export,
    "leaderboard": results.leaderboard,
    "new": plugins.new,
    "check": plugins.check,
    "cache": running.cache,
}


def main() -> None:
    app = typer.Typer(
        help="An adversarial-robustness benchmark for speech and text. Try: benchbox run asr",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, command in COMMANDS.items():
        app.command(name)(command)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="benchbox")
    except (InputError, WriteError) as error:
        say(str(error), stderr=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
