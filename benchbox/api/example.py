"""One input with its true answer and the attacker's aim."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Example:
    """One input with its true `label` and, for a targeted attack, the `target` answer.

    `input` may be a `Path`, which `Task.load` reads in the worker. Examples made from the same recording or
    text name it as their `source`, so that intervals resample them together.
    """

    id: str
    input: Any
    label: Any = None
    target: Any = None
    source: str | None = None
