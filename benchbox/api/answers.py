"""From a system's output to its answer. The judge and the target both go by these rules."""

from collections.abc import Hashable
from enum import Enum
from typing import TYPE_CHECKING, Any

from benchbox.support.values import plain

if TYPE_CHECKING:
    from benchbox.api.defense import Defense
    from benchbox.api.example import Example
    from benchbox.api.task import Task


class NoAnswer(Enum):
    ABSTAINED = "abstained"


ABSTAINED = NoAnswer.ABSTAINED
"""Stands for the answer of a system whose defense abstains."""


def answer_of(task: Task, defense: Defense | None, output: Any) -> Hashable:
    if defense and defense.abstains(output):
        return ABSTAINED
    # A task may answer with a tensor, such as an argmax. Tensors are neither counted by value nor stored as JSON.
    return _hashable(plain(task.answer(output)))


def is_lost(task: Task, answer: Hashable, example: Example) -> bool:
    # If abstaining counted as survival, a defense that never answers would top every table.
    return answer is ABSTAINED or bool(task.fooled(answer, example))


def _hashable(value: Any) -> Hashable:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
