"""The four kinds of plugin. A component's fields are its YAML options, and its docstring is its help."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections import abc
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import PositiveInt, PrivateAttr, field_validator

from benchbox.digests import digest
from benchbox.options import Options
from benchbox.task import Data, Example, Source, Task

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from benchbox.target import Target
    from benchbox.training import State, Training


class Component(Options):
    """What datasets, models, attacks and defenses share."""

    task: ClassVar[Task]
    paper: ClassVar[str] = ""
    """The publication to credit beside results."""
    public_options: ClassVar[frozenset[str]] = frozenset()
    """Options whose free text may be published. A leaderboard withholds that of the others."""
    identity_name: ClassVar[str]
    """The name in this component's identity, so that the class can be renamed. The default is the class's name."""
    identity_version: ClassVar[int]
    """Raise it from 1 when the method changes, so that its new results share no table with its old ones."""
    later_options: ClassVar[Mapping[str, Any]] = {}
    """The options added since results were published, each with the value that keeps the earlier behaviour."""

    @property
    def note(self) -> str:
        """A sentence that every page with this component's results must show."""
        return ""

    def resolve(self, source: Source) -> Self:
        """Pin whatever lies outside the options, such as a hub revision. Called once, before any work."""
        return self

    def check_examples(self, examples: Sequence[Example]) -> None:
        """Raise `InputError` if one of these is past this component's limits. Called once, before any work."""

    def identity(self) -> str:
        """A digest of what this component does. It fixes seeds and decides which results are comparable."""
        # A class speaks for itself alone: a subclass of a declared method is another method. It does build on that
        # one's code, so it follows every version and later option of its bases.
        bases = [vars(base) for base in type(self).__mro__]
        versions = [base["identity_version"] for base in bases if base.get("identity_version", 1) != 1]
        later = {name: value for base in reversed(bases) for name, value in base.get("later_options", {}).items()}
        options = {name: value for name, value in self._identifying().items() if (name, value) not in later.items()}
        return digest(bases[0].get("identity_name", type(self).__name__), options, *versions)

    def _identifying(self) -> dict[str, Any]:
        return self.model_dump()

    def fresh(self) -> Self:
        """A copy with the same options, without what this one's cached properties remember of files or data."""
        made = copy.copy(self)
        for name in vars(made).keys() - type(self).model_fields.keys():
            del vars(made)[name]
        # A private attribute that the caller set is part of the component, as much as an option is.
        for name, value in (self.__pydantic_private__ or {}).items():
            setattr(made, name, copy.copy(value) if isinstance(value, dict | list | set) else value)
        # One that the component works out from its options is worked out again, as a file may have changed.
        made.model_post_init(None)
        return made

    def overrides(self, method: str, base: type[Component]) -> bool:
        return getattr(type(self), method) is not getattr(base, method)


class Dataset(Component):
    """A source of examples."""

    public: ClassVar[bool] = False
    """Whether its examples' ids may be published. If not, a leaderboard gets numbers in their place."""

    @abstractmethod
    def load(self, source: Source) -> Data:
        """Read the examples, downloading them into `source.downloads` if need be."""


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
        return self.overrides("train", Model)

    @property
    def needs_training_data(self) -> bool:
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


class Attack(Component):
    """Proposes an adversarial input. The harness checks the budget and asks the system again."""

    needs: ClassVar[frozenset[str]] = frozenset()
    """What the model must offer."""

    adaptive: bool = False
    """Attack each defended system. If false, attack the undefended model once and judge all on its inputs."""
    examples: PositiveInt | None = None
    """Run on fewer examples than the suite has. The attack is then shown but not ranked on."""
    budget: dict[str, Any] | None = None
    """A budget in place of the suite's (`{}` for none). The attack is then shown but not ranked on."""
    max_queries: PositiveInt | None = None
    """The most queries for one example. Each draw counts as one."""
    draws: PositiveInt = 1
    """How many random draws of a defense the attacker averages over."""

    @field_validator("budget")
    @classmethod
    def _check_budget(cls, budget: dict[str, Any] | None) -> dict[str, Any] | None:
        return None if budget is None else cls.task.budget.model_validate(budget).model_dump()

    @abstractmethod
    def run(self, target: Target, example: Example, rng: Generator) -> Any:
        """Return the best input found, or the original. Raise `Infeasible` if the goal cannot be reached."""

    def examples_at_once(self, model: Model, device: str) -> int:
        """Above 1, `stepwise` and `answer_together` take the place of `run`."""
        return 1

    def stepwise(self, target: Target, example: Example, rng: Generator) -> abc.Generator[Any, Any, Any]:
        """`run` as a generator, which yields its questions for the model and is sent the answers."""
        raise NotImplementedError

    def answer_together(self, questions: Sequence[Any]) -> Sequence[Any]:
        """Answer one question from each of several examples. No answer may depend on the other questions."""
        raise NotImplementedError

    def aim(self, example: Example) -> Example:
        """The example with the goal that this attack pursues."""
        return example

    def mismatch(self, examples: Sequence[Example]) -> str:
        """Why this attack does not suit the sample as a whole, as in "has English synonyms only", or nothing.

        It still runs, but the examples that survive it count as untried.
        """
        return ""

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        """An attack on the undefended model whose cached result this one receives as `target.start`.

        `defense` is the one that this attack is about to face.
        """
        return None

    def cannot_adapt(self, defense: Defense) -> str:
        """Why this attack cannot be run against the defended system, or nothing if it can."""
        return ""

    @property
    def trials(self) -> int:
        """Under how many conditions `play` delivers each input. With 0, inputs reach the system unchanged."""
        return 0

    def play(self, input: Any, trial: int) -> Any:
        """Deliver an input under one condition that the attack never saw. Benign inputs take the same way."""
        raise NotImplementedError

    @property
    def query_limit(self) -> int | None:
        """The queries after which the attack stops whatever happens. This informs the audit."""
        return self.max_queries

    def effort(self, example: Example, defense: Defense | None) -> float:
        """Roughly how many queries' worth of time one example takes."""
        return 100

    def _identifying(self) -> dict[str, Any]:
        return self.model_dump(exclude={"examples"})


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


KINDS: dict[str, type[Component]] = {"datasets": Dataset, "models": Model, "attacks": Attack, "defenses": Defense}
