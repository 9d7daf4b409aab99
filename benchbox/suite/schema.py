"""A suite as its file states it, and as it is once every name in it has been looked up."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from benchbox.api.attack import Attack
from benchbox.api.dataset import Dataset
from benchbox.api.defense import Defense
from benchbox.api.model import Model
from benchbox.api.options import Options

SECTIONS = ("models", "attacks", "defenses")


class SuiteFile(Options):
    """The keys of a suite file."""

    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """Names the output folder and the tables. The default is the file's name."""
    dataset: Any
    """A dataset's name, or `use` with the name and the dataset's options."""
    calibration: dict[str, Any] | None = None
    """Benign examples that fix thresholds: the dataset options that differ, and `examples` for how many."""
    examples: PositiveInt | None = None
    """How many examples to attack. The default is all that calibration leaves."""
    sampling: Literal["proportional", "balanced"] = "proportional"
    """Whether a sample of any size keeps the data's shares of the classes, or has equally many of each."""
    seed: NonNegativeInt = 0
    """Fixes the sample, the targets, the training and every draw."""
    budget: dict[str, Any] | None = None
    """The limit on perturbations. Its keys depend on the task."""
    models: dict[str, Any] | None = None
    """Labels, each with `use` (the label by default) and the component's options."""
    attacks: dict[str, Any] | None = None
    """As `models`. Clean input is always judged, as attack `none`."""
    defenses: dict[str, Any] | None = None
    """As `models`. The undefended model is always judged, as defense `none`."""


@dataclass(frozen=True)
class Suite:
    name: str
    dataset: Dataset
    calibration: Dataset | None
    calibration_examples: int | None
    examples: int | None
    sampling: str
    seed: int
    budget: Options
    models: dict[str, Model]
    attacks: dict[str, Attack]
    defenses: dict[str, Defense]

    def budget_of(self, attack: Attack) -> Options:
        return self.budget if attack.budget is None else attack.task.budget(**attack.budget)
