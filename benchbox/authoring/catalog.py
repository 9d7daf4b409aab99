"""What `benchbox list` and `benchbox show` print."""

import textwrap
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from benchbox.suite import shipped
from benchbox.suite.registry import Plugin, Registry


def listing(registry: Registry) -> dict[str, list[dict[str, str]]]:
    found: dict[str, list[dict[str, str]]] = {kind: [] for kind in ("models", "attacks", "defenses", "datasets")}
    for plugin in registry.plugins:
        summary = " ".join(plugin.help.partition("\n\n")[0].split())
        about = {"task": plugin.task, "package": plugin.package, "version": plugin.version, "summary": summary}
        found[plugin.kind].append({"name": plugin.name} | about)
    return found


def suites() -> list[dict[str, str]]:
    """The shipped suites. Each opens with a comment that describes it."""
    return [
        {"name": name, "summary": path.read_text("utf-8").partition("\n")[0].lstrip("# ")}
        for name, path in shipped.suites().items()
    ]


def problems(registry: Registry) -> list[str]:
    return [*registry.broken, *sorted(set(filter(None, map(registry.clash, registry.plugins))))]


def describe(registry: Registry, name: str) -> str:
    return "\n\n".join("\n".join(_description(plugin)) for plugin in registry.named(name))


def options(cls: type[BaseModel]) -> Iterator[tuple[str, str, str]]:
    """Each option's name, default and help."""
    for name, field in cls.model_fields.items():
        yield name, _default(field), " ".join(_help(cls, name).split())


def _description(plugin: Plugin) -> Iterator[str]:
    yield f"{plugin.name}: {plugin.task} {plugin.kind[:-1]} from {plugin.package} {plugin.version}"
    yield f"\n{plugin.help}"
    if plugin.cls.paper:
        yield f"\nPaper: {plugin.cls.paper}"
    yield "\nOptions:" if plugin.cls.model_fields else "\nNo options."
    for name, default, text in options(plugin.cls):
        yield f"  {name}: {default}"
        yield from textwrap.wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)


def _help(cls: type[BaseModel], name: str) -> str:
    # A subclass that only changes a default keeps its parent's help.
    fields = (base.model_fields.get(name) for base in cls.__mro__ if issubclass(base, BaseModel))
    return next((field.description for field in fields if field and field.description), "")


def _default(field: FieldInfo) -> str:
    return "(required)" if field.is_required() else _yaml(field.get_default(call_default_factory=True))


def _yaml(value: Any) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json")
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(each)}" for key, each in value.items()) + "}"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
