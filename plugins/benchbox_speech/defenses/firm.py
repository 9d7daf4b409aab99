from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt, field_validator
from torch import Generator, Tensor

from benchbox_speech.defenses.base import TransformDetector
from benchbox_speech.dsp.recursion import recursive_filter

PAPER = "Tao et al., FIRM: Detecting Adversarial Audios by Recursive Filters with Randomization"


class Firm(TransformDetector):
    """FIRM: flags a clip whose transcript changes under a recursive filter with random coefficients.

    Each output sample is a weighted mean of recent inputs and outputs, with weights drawn for that sample.
    """

    identity_name = "Firm"
    paper: ClassVar[str] = PAPER

    window: Annotated[int, Field(ge=3, le=11)] = 5
    """The number of weights, which is odd: 5 means three inputs and two outputs."""
    distribution: Literal["uniform", "gamma", "normal", "mixture"] = "uniform"
    """U(0, 1), Gamma(1, 1), the folded N(0, 1), or one of the three picked for each draw."""
    block: PositiveInt = 1
    """How many samples share one draw."""

    @field_validator("window")
    @classmethod
    def _odd(cls, window: int) -> int:
        if window % 2 == 0:
            raise ValueError(f"the window must be odd, such as {window - 1} or {window + 1}")
        return window

    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        return recursive_filter(wave, self.weights(-(-len(wave) // self.block), rng), self.block)

    def weights(self, rows: int, rng: Generator) -> Tensor:
        draws = _draw(self.distribution, (rows, self.window), rng).clamp_min_(1e-12)
        # A product with ones sums so short a row several times faster than sum() does.
        return draws.div_(draws @ torch.ones(self.window, 1))


def _draw(distribution: str, shape: tuple[int, int], rng: Generator) -> Tensor:
    if distribution == "uniform":
        return torch.rand(shape, generator=rng)
    if distribution == "gamma":
        return torch.empty(shape).exponential_(generator=rng)
    if distribution == "normal":
        return torch.randn(shape, generator=rng).abs_()
    each = torch.stack([_draw(name, shape, rng) for name in ("uniform", "gamma", "normal")])
    return each[torch.randint(3, shape[:1], generator=rng), torch.arange(shape[0])]
