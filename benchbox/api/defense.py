"""The base class of defenses and detectors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from benchbox.api.certificate import Certificate
from benchbox.api.component import Fittable
from benchbox.api.example import Example
from benchbox.api.measure import Measure

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from benchbox.api.attack import Attack
    from benchbox.api.model import Model
    from benchbox.api.training import State, Training


class Defense(Fittable):
    """Changes how a model is trained or asked, or scores inputs as a detector. Every method is optional.

    All randomness must come from the `rng` argument: that is how the harness knows to judge on many draws.
    """

    uses_baseline: ClassVar[bool] = True
    """Whether `fit` or `train` reads `training.baseline`. If not, they need not wait for it."""
    needs_training_data: ClassVar[bool] = False
    """Whether `fit` needs a training set. If not, it gets calibration examples when there is none."""

    measures: ClassVar[Sequence[Measure]] = ()
    """Figures of this defense's own, which `assess` reports. They get a table to themselves, and decide no rank."""

    def training_attack(self) -> Attack | None:
        """For a defense that learns from adversarial examples, the attack that makes them.

        It is run against the undefended model on the examples that `fit` gets, or on as many as its `examples` says.
        Its successes arrive as `training.adversarial`.
        """
        return None

    def cannot_defend(self, model: Model) -> str | None:
        """Why this defense cannot be used with the model, as in "needs its embeddings". The suite is then refused."""
        return None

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

    def abstains(self, output: Any) -> bool:
        """Whether the system gives no answer for this output of `predict`. That counts as a wrong answer."""
        return False

    def certify(self, model: Any, input: Any, budget: Any, rng: Generator) -> Certificate | None:
        """Prove the system's answer for every input within `budget` of this clean one, or return None."""
        raise NotImplementedError

    def assess(self, model: Any, input: Any, example: Example, rng: Generator) -> dict[str, float]:
        """Further columns for a row, which this defense's `measures` or the task's summarise.

        With `measures`, it is asked about every input that is judged. Otherwise only a detector is asked, and only
        about the attacks' successes.
        """
        return {}

    @property
    def is_detector(self) -> bool:
        """Whether this defense has a `score`."""
        return self.overrides("score", Defense)

    @property
    def fits(self) -> bool:
        """Whether this defense has a `fit`."""
        return self.overrides("fit", Defense)

    @property
    def trains(self) -> bool:
        """Whether this defense retrains the model."""
        return self.overrides("train", Defense)

    @property
    def certifies(self) -> bool:
        """Whether this defense has a `certify`."""
        return self.overrides("certify", Defense)
