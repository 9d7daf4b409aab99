"""The threat model: what an attacker wants, may change and can see."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from benchbox.api.channel import Channel


class Goal(StrEnum):
    """What counts as the attacker's success. The task's `fooled` spells it out for its own kind of answer."""

    TARGETED = "targeted"
    """The system gives the example's `target`."""
    UNTARGETED = "untargeted"
    """The system gives any wrong answer."""


class Access(StrEnum):
    """How much of the system an attacker can see. Each level includes the ones before it."""

    LABELS = "labels"
    """Only the answers, such as a class or a transcript."""
    SCORES = "scores"
    """The system's outputs and a detector's score, but nothing of how they come about."""
    GRADIENTS = "gradients"
    """The model and the defense themselves."""

    def includes(self, other: Access) -> bool:
        """Whether an attacker with this access also has the other."""
        levels = list(Access)
        return levels.index(self) >= levels.index(other)


@dataclass(frozen=True)
class ThreatModel:
    """The rules for one attack on one example. The target enforces `access` and `max_queries`, the judge the rest."""

    goal: Goal
    """Whether the attacker must reach one given answer, or any wrong one."""
    budget: Any
    """The limit on the perturbation, as an instance of the task's `budget` class."""
    access: Access = Access.GRADIENTS
    """What the attacker can see of the system."""
    max_queries: int | None = None
    """The most queries, or None for no limit."""
    channel: Channel | None = None
    """What inputs pass through on their way to the system, or None if they arrive unchanged."""
