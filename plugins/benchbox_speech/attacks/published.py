"""What the papers' gradient attacks share: each runs under its original rule or under a faster one."""

from abc import abstractmethod
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Generator

from benchbox import Example, Target
from benchbox_speech.attacks.gradient.attack import GradientAttack
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.dsp import audio
from benchbox_speech.dsp.audio import FULL_SCALE

# The fast rule's Adam forgets quickly, since the gradient is rough. Its step size halves within so many steps.
FAST_BETAS, FAST_HALF_LIFE = (0.6, 0.9), 20
# In 16-bit units, as all that the papers state. No perturbation can be larger than from one extreme to the other.
NO_BOUND, ORIGINAL_BOUND = 2 * FULL_SCALE, 2000
ORIGINAL_LOOK_EVERY = 10


class PublishedAttack(GradientAttack):
    rule: Literal["fast", "original"] = "fast"
    """`original` follows the released code or the paper: its optimiser and step sizes, on exact gradients in
    full precision. It needs thousands of steps. `fast` is described in docs/speech.md."""
    step_size: PositiveFloat | None = None
    """The first step, in 16-bit units. The default depends on the rule."""
    bound: PositiveFloat | None = None
    """The first limit on the perturbation's peak, in 16-bit units. The default depends on the rule."""
    noise: NonNegativeFloat | None = None
    """The deviation of noise added in each step, in 16-bit units. The default depends on the rule."""

    def search(self, target: Target, example: Example, rng: Generator) -> Search:
        return self.fast_search(example) if self.rule == "fast" else self.original_search(example)

    @abstractmethod
    def fast_search(self, example: Example) -> Search: ...

    @abstractmethod
    def original_search(self, example: Example) -> Search: ...

    def first_fast_step(self, example: Example, share: float = 0.05) -> float:
        """The option `step_size` as an amplitude, or else a share of the clip's RMS."""
        return self.step_size / FULL_SCALE if self.step_size else share * audio.rms(audio.sound(example.input))


def amplitude(option: float | None, default: float) -> float:
    """An option in 16-bit units, or its default in the same units, on the waves' scale of -1 to 1."""
    return (default if option is None else option) / FULL_SCALE
