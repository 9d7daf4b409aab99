"""The commands about components: list, show, new and check."""

import json
import textwrap
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

from benchbox.cli.output import say
from benchbox.support.errors import InputError


class Kind(StrEnum):
    models = "models"
    attacks = "attacks"
    defenses = "defenses"
    datasets = "datasets"
    suites = "suites"


def list_(
    kind: Annotated[Kind | None, Argument()] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the installed components and the shipped suites."""
    from tabulate import tabulate

    from benchbox.authoring import catalog
    from benchbox.suite.registry import Registry

    registry = Registry() if kind is Kind.suites else Registry.discover()
    found = catalog.listing(registry) | {"suites": catalog.suites()}
    found = {kind.value: found[kind]} if kind else found
    problems = catalog.problems(registry)
    if as_json:
        typer.echo(json.dumps({**found, "problems": problems}, indent=2))
        return
    for heading, items in found.items():
        say(f"{heading}:")
        rows = [[item[key] for key in ("name", "task", "summary") if key in item] for item in items]
        say(textwrap.indent(tabulate(rows, tablefmt="plain", disable_numparse=True), "  "))
    for problem in problems:
        say(f"Problem: {problem}")


def show(name: str) -> None:
    """Show a component's help, options and source package."""
    from benchbox.authoring import catalog
    from benchbox.suite.registry import Registry

    say(catalog.describe(Registry.discover(), name))


def new(
    name: str,
    task: Annotated[str, Option(metavar="speech|text")],
    kind: Annotated[str, Option(metavar="defense|attack|model")] = "defense",
) -> None:
    """Write a plugin package that is ready to install and publish."""
    from benchbox.authoring.new import create
    from benchbox.suite.registry import Registry

    folder = create(name, task, kind, Registry.discover())
    say(f"Wrote {folder}/. Next:\n  pip install -e ./{folder}\n  benchbox check {name}")


def check(
    name: str,
    options: Annotated[str, Option(help="The component's options as JSON, such as '{\"window\": 7}'.")] = "{}",
) -> None:
    """Test a model, attack or defense against the contract, and run the cheap audit probes."""
    from benchbox.authoring.check import examine, named

    try:
        given = dict(json.loads(options))
    except (TypeError, ValueError) as error:
        raise InputError(f"--options must be a JSON object: {error}") from error
    findings = [item for each in named(name, given) for item in examine(each).items()]
    for title, problem in findings:
        say(f"FAIL  {title}: {problem}" if problem else f"ok    {title}")
    raise typer.Exit(any(problem for _, problem in findings))
