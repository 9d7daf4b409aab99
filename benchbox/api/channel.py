"""What lies between an attacker and the system."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Generator


class Channel(ABC):
    """Changes every input on its way to the system, benign or not, as a room or a phone line does."""

    @property
    def trials(self) -> int:
        """Under how many conditions the judge delivers each input. Each of them gives a row."""
        return 1

    @abstractmethod
    def deliver(self, input: Any, trial: int) -> Any:
        """The input as it arrives under one of the judge's conditions. The same trial gives the same condition."""

    @abstractmethod
    def simulate(self, input: Any, rng: Generator) -> Any:
        """For attacks: the input under a random condition that the judge does not use, with its gradient kept."""
