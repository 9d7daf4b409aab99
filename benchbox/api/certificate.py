"""A defense's proof about one input."""

from collections.abc import Hashable
from dataclasses import dataclass

LEAST_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Certificate:
    """The claim that the system gives one answer for every input that the budget allows."""

    answer: Hashable
    """That answer, in the form that the task's `answer` returns."""
    confidence: float = 1.0
    """For a proof that rests on sampling, the chance that it is right. It must be at least 0.9."""

    def __post_init__(self) -> None:
        if not LEAST_CONFIDENCE <= self.confidence <= 1:
            raise ValueError(f"a certificate's confidence must be from {LEAST_CONFIDENCE} to 1, not {self.confidence}")
