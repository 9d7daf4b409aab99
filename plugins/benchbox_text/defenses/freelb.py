from typing import ClassVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Generator, Tensor

from benchbox_text.defenses.base import TextDefense
from benchbox_text.models.training_step import TrainingStep

FIRST_SHIFT = 0.05


class FreeLb(TextDefense):
    """FreeLB++: trains on each batch several times, while a shift of its embeddings climbs the loss without a bound.

    Departures: sizes are multiples of the mean length of a token's vector, so that they suit any embedding. Gradients
    are not clipped.
    """

    identity_name = "FreeLb"
    paper: ClassVar[str] = "Li et al. 2021, Searching for an Effective Defender; Zhu et al. 2020, FreeLB"
    uses_baseline: ClassVar[bool] = False

    steps: PositiveInt = 10
    """Passes over each batch, and so the factor by which training takes longer. The paper has 10 to 30."""
    step_size: PositiveFloat = 0.1
    """How far each pass moves a text's shift. All passes together go about as far as the paper's 30 on AG News."""

    def training_loss(self, step: TrainingStep, rng: Generator) -> Tensor:
        vectors, inside = step.embeddings.detach(), step.mask[..., None]
        scale = vectors[step.mask].norm(dim=-1).mean()
        spread = FIRST_SHIFT * scale / (step.lengths[:, None, None] * vectors.shape[-1]).sqrt()
        shift = (2 * torch.rand(vectors.shape, generator=rng).to(vectors) - 1) * spread * inside
        for _ in range(self.steps - 1):
            (step.loss(shift.requires_grad_()) / self.steps).backward()
            assert shift.grad is not None
            # A text that the model is sure of has a tiny gradient, and must still move by a whole step.
            upward = torch.nn.functional.normalize((shift.grad * inside).flatten(1), eps=1e-20).view_as(shift)
            shift = shift.detach() + self.step_size * scale * upward
        return step.loss(shift) / self.steps
