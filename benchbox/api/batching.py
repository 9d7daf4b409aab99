"""The capability of an attack to work on several examples at once, which keeps a GPU busy."""

from collections import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Generator

    from benchbox.api.example import Example
    from benchbox.api.model import Model
    from benchbox.api.target import Target


class Batching:
    """An attack that overrides these three methods can pause each example, so that all share one pass of the model.

    It must find what its `run` finds. `benchbox check` compares the two.
    """

    def examples_at_once(self, model: Model, device: str) -> int:
        """Above 1, `stepwise` and `answer_together` take the place of `run`."""
        return 1

    def stepwise(self, target: Target, example: Example, rng: Generator) -> abc.Generator[Any, Any, Any]:
        """`run` as a generator, which yields its questions for the model and is sent the answers."""
        raise NotImplementedError

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        """Answer one question from each of several examples. No answer may depend on the other questions."""
        raise NotImplementedError
