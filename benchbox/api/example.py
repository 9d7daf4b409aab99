"""One input with its true answer and the attacker's aim."""

from dataclasses import dataclass
from typing import Any

from benchbox.api.threat import Goal


@dataclass(frozen=True, slots=True)
class Example:
    """One input to attack, to train on or to calibrate with."""

    id: str
    """Unique within its split. The example's random draws follow from it."""
    input: Any
    """The input itself, or a `Path` that `Task.load` reads in the worker."""
    label: Any = None
    """The true answer. For a classifier, that is the index of the class."""
    target: Any = None
    """Under a targeted goal, the answer to reach. Under an untargeted one, a task may keep here what to move from."""
    source: str | None = None
    """Examples made from the same recording or text name it here, so that intervals resample them together."""
    goal: Goal | None = None
    """Set where this example's goal is not the task's usual one."""
