"""The commands about running suites: run, validate and cache."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from benchbox.cli.output import console, say
from benchbox.support.errors import InputError
from benchbox.support.quiet import verbosity

PICK = "A label of the suite, or a registered name to run with its defaults. Repeatable."
DataDir = Annotated[Path | None, Option(help="Where corpora are looked for. [env: BENCHBOX_DATA]")]
CacheDir = Annotated[Path | None, Option(help="Where finished work is kept. [env: BENCHBOX_CACHE]")]


def run(
    suite: Annotated[str, Argument(help="A suite file, or the name of a shipped suite.")],
    out: Annotated[Path | None, Option(help="The output folder. [default: runs/<suite name>]")] = None,
    cache_dir: CacheDir = None,
    data_dir: DataDir = None,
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
    from benchbox.engine.runner import Run
    from benchbox.report import tables, terminal

    selections = {"models": model or None, "attacks": attack or None, "defenses": defense or None}
    with verbosity(verbose):
        prepared = Run.prepare(
            suite, selections, cache_dir, data_dir, device, scheduler, fresh, examples=examples, seed=seed
        )
    if dry_run:
        say("\n".join(prepared.forecast(jobs)))
        return
    results = prepared.execute(out, jobs, console(stderr=True), verbose)
    sections = tables.sections(results.entries)
    terminal.show(sections, console())
    say(f"\nResults are in {results.folder}: README.md, index.html, summary.csv")
    flags: dict[str, object] = {
        "--out": out,
        "--cache-dir": cache_dir,
        "--data-dir": data_dir,
        "--seed": seed,
        "--scheduler": scheduler,
    }
    flags |= {"--model": model, "--attack": attack, "--defense": defense, "--examples": examples}
    terminal.conclude(prepared.closing(sections, suite, flags), console())
    raise typer.Exit(int(results.failed))


def validate(
    suites: Annotated[list[str], Argument(metavar="SUITE...")], data_dir: DataDir = None, cache_dir: CacheDir = None
) -> None:
    """Check suites without running them. Report every mistake, and every model or table that is missing here."""
    from benchbox.api.data import Source
    from benchbox.cache import store
    from benchbox.engine.runner import data_folder
    from benchbox.suite import loader, resolving
    from benchbox.suite.registry import Registry

    registry, mistakes = Registry.discover(), []
    folders = data_folder(data_dir), store.Store(store.folder(cache_dir)).downloads
    for source in suites:
        try:
            suite = loader.load(source, registry)
        except InputError as error:
            mistakes.append(str(error))
            continue
        try:
            resolving.resolve(suite, Source(suite.seed, *folders))
            say(f"{source}: valid")
        except InputError as error:
            # What one machine lacks is no mistake in the suite, so it does not fail the command.
            say(f"{source}: valid, but it cannot run here yet:\n{error}")
    if mistakes:
        raise InputError("\n".join(mistakes))


def cache(
    cache_dir: CacheDir = None,
    prune: Annotated[
        float | None, Option(min=0, metavar="DAYS", help="Remove work unused for so long; 0 removes all of it.")
    ] = None,
) -> None:
    """Show what the cache holds, and prune it."""
    from rich.filesize import decimal

    from benchbox.cache import store
    from benchbox.cache.prune import remove_unused, usage

    held = store.Store(store.folder(cache_dir))
    if prune is not None:
        say(f"Freed {decimal(remove_unused(held, prune))}.")
    say(str(held.root))
    for kind, (count, size) in usage(held).items():
        say(f"  {kind:<22} {count:>8,} files {decimal(size):>12}")
