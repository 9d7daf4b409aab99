"""The command line. Each command imports what it needs, so that `--help` is instant."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from benchbox.errors import InputError, WriteError
from benchbox.quiet import verbosity
from benchbox.report.escape import printable

if TYPE_CHECKING:
    from rich.console import Console

app = typer.Typer(
    help="An adversarial-robustness benchmark for speech and text. Try: benchbox run asr",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

PICK = "A label of the suite, or a registered name to run with its defaults. Repeatable."
CacheDir = Annotated[Path | None, Option(help="Where finished work is kept. [env: BENCHBOX_CACHE]")]


class Kind(StrEnum):
    models = "models"
    attacks = "attacks"
    defenses = "defenses"
    datasets = "datasets"
    suites = "suites"


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="benchbox")
    except (InputError, WriteError) as error:
        _say(str(error), stderr=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _say(text: str, stderr: bool = False) -> None:
    typer.echo(printable(text, lines=True), err=stderr)


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if terminal else 120)


@app.command()
def run(
    suite: Annotated[str, Argument(help="A suite file, or the name of a shipped suite.")],
    out: Annotated[Path | None, Option(help="The output folder. [default: runs/<suite name>]")] = None,
    cache_dir: CacheDir = None,
    data_dir: Annotated[Path | None, Option(help="Where corpora are looked for. [env: BENCHBOX_DATA]")] = None,
    examples: Annotated[int | None, Option(min=1, help="In place of the suite's `examples`.")] = None,
    seed: Annotated[int | None, Option(min=0, help="In place of the suite's `seed`.")] = None,
    model: Annotated[list[str] | None, Option(help=PICK)] = None,
    attack: Annotated[list[str] | None, Option(help=PICK)] = None,
    defense: Annotated[list[str] | None, Option(help=PICK)] = None,
    jobs: Annotated[int | None, Option(min=1, help="Workers. [default: what cores and memory allow]")] = None,
    device: Annotated[str, Option(metavar="auto|cpu|cuda")] = "auto",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what is cached and what is left.")] = False,
    fresh: Annotated[bool, Option("--fresh", help="Compute everything again, whatever the cache holds.")] = False,
    verbose: Annotated[bool, Option("--verbose", help="Show the warnings of libraries and plugins.")] = False,
) -> None:
    """Run a suite. Running it again resumes."""
    from benchbox.report import tables, terminal
    from benchbox.runner import Run

    selections = {"models": model or None, "attacks": attack or None, "defenses": defense or None}
    with verbosity(verbose):
        prepared = Run.prepare(
            suite, selections, cache_dir, data_dir, device, scheduler, fresh, examples=examples, seed=seed
        )
    if dry_run:
        _say("\n".join(prepared.forecast(jobs)))
        return
    results = prepared.execute(out, jobs, _console(stderr=True), verbose)
    terminal.show(tables.sections(results.entries), _console())
    _say(f"\nResults are in {results.folder}: README.md, index.html, summary.csv")
    raise typer.Exit(int(results.failed))


@app.command("list")
def list_(
    kind: Annotated[Kind | None, Argument()] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the installed components and the shipped suites."""
    from benchbox import catalog
    from benchbox.registry import Registry

    registry = Registry() if kind is Kind.suites else Registry.discover()
    found = catalog.listing(registry) | {"suites": catalog.suites()}
    found = {kind.value: found[kind]} if kind else found
    problems = catalog.problems(registry)
    if as_json:
        typer.echo(json.dumps({**found, "problems": problems}, indent=2))
        return
    for heading, items in found.items():
        _say(f"{heading}:")
        width = max((len(item["name"]) for item in items), default=0)
        for item in items:
            task = f"{item['task']:<7} " if "task" in item else ""
            _say(f"  {item['name']:<{width}}  {task}{item['summary']}")
    for problem in problems:
        _say(f"Problem: {problem}")


@app.command()
def show(name: str) -> None:
    """Show a component's help, options and source package."""
    from benchbox import catalog
    from benchbox.registry import Registry

    _say(catalog.describe(Registry.discover(), name))


@app.command()
def validate(suites: Annotated[list[str], Argument(metavar="SUITE...")]) -> None:
    """Check suites without running them, and report every mistake."""
    from benchbox import suite
    from benchbox.registry import Registry

    registry, mistakes = Registry.discover(), []
    for source in suites:
        try:
            suite.load(source, registry)
            _say(f"{source}: valid")
        except InputError as error:
            mistakes.append(str(error))
    if mistakes:
        raise InputError("\n".join(mistakes))


@app.command()
def export(
    run: Annotated[Path, Argument(help="The folder that `benchbox run` wrote.")],
    dest: Annotated[Path, Argument(help="Gets one folder for each attack, each with a manifest.csv.")],
) -> None:
    """Write a run's adversarial examples as WAV or CSV, with manifests that `precomputed` reads."""
    from benchbox import export, metrics

    for folder, count in export.export(metrics.load(run), dest).items():
        _say(f"{dest / folder}: {count} examples")


@app.command()
def leaderboard(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("leaderboard"),
    add: Annotated[list[Path] | None, Option(metavar="RUN", help="Bring in a run's ids and numbers.")] = None,
    check: Annotated[bool, Option("--check", help="Change nothing; fail on stale pages or bad rows.")] = False,
) -> None:
    """Rebuild a leaderboard's pages from its stored rows."""
    from benchbox import leaderboard

    if check and add:
        raise InputError("--check changes nothing, so it cannot go with --add.")
    if check:
        problems = leaderboard.check(folder)
        _say("\n".join(problems) or f"{folder} is up to date.", stderr=bool(problems))
        raise typer.Exit(bool(problems))
    for note in leaderboard.build(folder, add or []):
        _say(note)
    _say(f"Wrote {folder / 'README.md'} and {folder / 'index.html'}")


@app.command()
def new(
    name: str,
    task: Annotated[str, Option(metavar="speech|text")],
    kind: Annotated[str, Option(metavar="defense|attack|model")] = "defense",
) -> None:
    """Write a plugin package that is ready to install and publish."""
    from benchbox import scaffold
    from benchbox.registry import Registry

    folder = scaffold.create(name, task, kind, Registry.discover())
    _say(f"Wrote {folder}/. Next:\n  pip install -e ./{folder}\n  benchbox check {name}")


@app.command()
def check(
    name: str,
    options: Annotated[str, Option(help="The component's options as JSON, such as '{\"window\": 7}'.")] = "{}",
) -> None:
    """Test a model, attack or defense against the contract, and run the cheap audit probes."""
    from benchbox import conformance

    try:
        given = dict(json.loads(options))
    except (TypeError, ValueError) as error:
        raise InputError(f"--options must be a JSON object: {error}") from error
    findings = [item for each in conformance.named(name, given) for item in conformance.examine(each).items()]
    for title, problem in findings:
        _say(f"FAIL  {title}: {problem}" if problem else f"ok    {title}")
    raise typer.Exit(any(problem for _, problem in findings))


@app.command()
def cache(
    cache_dir: CacheDir = None,
    prune: Annotated[
        float | None, Option(min=0, metavar="DAYS", help="Remove work unused for so long; 0 removes all of it.")
    ] = None,
) -> None:
    """Show what the cache holds, and prune it."""
    from rich.filesize import decimal

    from benchbox import store, upkeep

    held = store.Store(store.folder(cache_dir))
    if prune is not None:
        _say(f"Freed {decimal(upkeep.prune(held, prune))}.")
    _say(str(held.root))
    for kind, (count, size) in upkeep.usage(held).items():
        _say(f"  {kind:<22} {count:>8,} files {decimal(size):>12}")
