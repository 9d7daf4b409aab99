"""The base class of defenses and detectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import PrivateAttr

from benchbox.api.component import Component
from benchbox.api.example import Example

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from benchbox.api.training import State, Training


class Defense(Component):
    """Changes how a model is trained or asked, or scores inputs as a detector. Every method is optional.

    All randomness must come from the `rng` argument: that is how the harness knows to judge on many draws.
    """

    uses_baseline: ClassVar[bool] = True
    """Whether `fit` or `train` reads `training.baseline`. If not, they need not wait for it."""
    needs_training_data: ClassVar[bool] = False
    """Whether `fit` needs a training set. If not, it gets calibration examples when there is none."""

    _state: dict[str, Any] = PrivateAttr(default_factory=dict)

    @property
    def state(self) -> State:
        """What `fit` returned."""
        return self._state

    def fit(self, training: Training) -> State:
        """Learn the defense's own parameters. They are cached, and come back as `self.state`."""
        raise NotImplementedError

    def train(self, training: Training) -> State:
        """Return the weights of a retrained model, usually from `training.retrain`."""
        raise NotImplementedError

    def transform(self, input: Any, rng: Generator) -> Any:
        """Change an input on its way to the model. A detector's transform only feeds its score."""
        return input

    def predict(self, model: Any, inputs: Sequence[Any], rngs: Sequence[Generator]) -> Sequence[Any]:
        """The defended system's outputs, with one generator for each input."""
        if self.is_detector:
            return model.predict(inputs)
        return model.predict([self.transform(*pair) for pair in zip(inputs, rngs, strict=True)])

    def score(self, model: Any, input: Any, rng: Generator) -> float:
        """Makes this a detector: the higher the score, the more likely that the input is adversarial."""
        raise NotImplementedError

    def evasion_loss(self, model: Any, input: Any, goal: Any, rng: Generator) -> Tensor:
        """A differentiable loss that is low when an input that fools the model with `goal` also scores low."""
        raise NotImplementedError

    def assess(self, model: Any, input: Any, example: Example, rng: Generator) -> dict[str, float]:
        """Further measures for an example's row, out of those that the task summarises."""
        return {}

    @property
    def is_detector(self) -> bool:
        return self.overrides("score", Defense)

    @property
    def fits(self) -> bool:
        return self.overrides("fit", Defense)

    @property
    def trains(self) -> bool:
        return self.overrides("train", Defense)

    def with_state(self, state: State) -> Self:
        fitted = self.fresh()
        fitted._state = state
        return fitted
