"""The base class of models."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

from benchbox.api.component import Component
from benchbox.api.example import Example

if TYPE_CHECKING:
    from benchbox.api.training import State, Training


@runtime_checkable
class HasOtherClasses(Protocol):
    """A classifier that can give answers for which the data has no class. Those count as wrong."""

    other_classes: Sequence[str]
    """The names of its further columns, which come after the data's classes."""


@runtime_checkable
class RemembersAnswers(Protocol):
    """A network that answers from memory when it meets an input again, which would falsify a timing."""

    def afresh(self) -> AbstractContextManager[None]:
        """Within this block, what was remembered before it is not used."""


class Model(Component):
    """The system under attack, before any defense."""

    offers: ClassVar[frozenset[str]] = frozenset()
    """What attacks can get besides answers, such as `scores` or `gradients`."""
    gains_from_gpu: ClassVar[bool] = True
    """If not, `--device auto` keeps this model on the CPU, where it can have every core."""

    @abstractmethod
    def load(self, state: State, classes: Sequence[str], device: str) -> Any:
        """Build the network from what `train` returned. It needs `predict(inputs)`, giving one output each."""

    def train(self, training: Training) -> State:
        """Optional: learn from `training.examples`, passed through `training.defense` if there is one."""
        raise NotImplementedError

    def check_network(self, network: Any, examples: Iterable[Example], classes: Sequence[str]) -> None:
        """Raise `InputError` if the loaded network does not suit these examples. Called once, before any attack."""

    def retrainable(self) -> Self:
        """This model as it must be set up when a defense in the suite retrains it."""
        return self

    @property
    def trains(self) -> bool:
        """Whether this model has a `train`."""
        return self.overrides("train", Model)

    @property
    def needs_training_data(self) -> bool:
        """Whether `train` needs a training set. If not, it gets labelled examples to check the model against."""
        return self.trains

    def examples_at_once(self, device: str) -> int:
        """How many examples an attack that can work on several at once should be given."""
        return 1

    def seconds(self, example: Example) -> float:
        """Roughly how long one query takes on one core. It only feeds estimates of the time left."""
        return 0.01

    def training_seconds(self, examples: Sequence[Example]) -> float:
        """Roughly how long `train` takes on one core."""
        return 10 * sum(map(self.seconds, examples))
