from typing import ClassVar

from pydantic import PositiveFloat
from torch import Generator, Tensor

from benchbox_text.defenses.base import TextDefense
from benchbox_text.models.training_step import TrainingStep


class Flooding(TextDefense):
    """Flooding: climbs the loss of any batch that has fallen below a level, so that training never settles.

    As in Flooding-X's released scripts, it floods from the first step at a fixed level. The paper's criterion for
    finding that level is not used.
    """

    identity_name = "Flooding"
    paper: ClassVar[str] = "Liu et al. 2022, Flooding-X; Ishida et al. 2020"
    uses_baseline: ClassVar[bool] = False

    level: PositiveFloat = 0.1
    """The loss to hover at. It has no effect unless training would go below it."""

    def training_loss(self, step: TrainingStep, rng: Generator) -> Tensor:
        return (step.loss() - self.level).abs() + self.level
