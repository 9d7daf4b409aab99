"""How a component's options are recorded with its results, and which of them a leaderboard must withhold."""

from enum import Enum
from pathlib import Path
from typing import Literal, get_args, get_origin

from benchbox.api.component import Component


def shown_option(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return {"path": str(value)} if isinstance(value, Path) else f"<{type(value).__name__}>"


def private_options(component: Component) -> list[str]:
    """The options that hold a path, or text other than a default or one of a fixed set of choices."""

    def is_free(name: str, value: object) -> bool:
        field = type(component).model_fields[name]
        chosen = isinstance(value, str) and value in [field.default, *_choices(field.annotation)]
        return _has_text(value) and not chosen and (isinstance(value, Path) or name not in component.public_options)

    return [name for name, value in component.model_dump().items() if is_free(name, value)]


def _has_text(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_text, value.values()))
    return any(map(_has_text, value)) if isinstance(value, list | tuple) else not isinstance(value, int | float | None)


def _choices(annotation: object) -> list[object]:
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return list(annotation)
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]
