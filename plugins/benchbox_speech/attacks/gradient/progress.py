from dataclasses import dataclass

from torch import Tensor

from benchbox_speech.models.base import Heard


@dataclass(frozen=True)
class Progress:
    """Where a search stands in one step. The loop hands it to each of its parts, which share nothing else."""

    step: int
    """Counted from 0."""
    steps: int
    """How many the search has in all."""
    delta: Tensor
    """The variable that the search moves, before the shape is applied. Amplitudes run from -1 to 1."""
    heard: Heard
    """What the model made of this step's audio."""
    success: bool
    """Whether this step's audio is known to reach the goal and, against a defense, to get past it."""
    found: bool
    """Whether this step or an earlier one was a success."""
