from typing import Annotated, ClassVar

import jiwer
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Generator, Tensor

from benchbox import Example, Target, generator
from benchbox_speech.attacks.gradient.attack import GradientAttack
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.dsp import audio
from benchbox_speech.dsp.audio import FULL_SCALE
from benchbox_speech.models.base import Heard

PENALTY, VARIATION = 0.001, 10
DECAY, DECAY_EVERY = 0.8, 50


class WeightedSampling(GradientAttack):
    """WS: perturbs a fixed share of the samples, weights the frames that are still wrong, and penalises energy
    and total variation.

    The paper has no code. Our readings: one random mask for each clip; the variation is averaged over
    samples; the success with the best SNR is returned.
    """

    identity_name = "WeightedSampling"
    needs: ClassVar[frozenset[str]] = frozenset({"gradients", "alignment"})
    paper: ClassVar[str] = "Liu et al. 2020, Weighted-Sampling Audio Adversarial Example Attack"

    share: Annotated[float, Field(gt=0, le=1)] = 0.75
    """The share of the samples that may change."""
    emphasis: PositiveFloat = 1.2
    """The factor on the perturbation where the transcript is still wrong."""
    emphasis_within: NonNegativeInt = 3
    """Weighting starts once at most this many characters are wrong."""

    def search(self, target: Target, example: Example, rng: Generator) -> Search:
        return _WeightedSearch(self, target, example, rng)


class _WeightedSearch(Search):
    attack: WeightedSampling
    original_bound, original_interval = 2.0 * FULL_SCALE, 1

    def __init__(self, attack: WeightedSampling, target: Target, example: Example, rng: Generator) -> None:
        super().__init__(attack, target, example, rng)
        # Fixed by the clip, so that an adaptive search goes on with the samples that the unaware one changed.
        draws = torch.rand(len(self.clip), generator=generator("ws", example.id))
        self.mask = self.factors = (draws < attack.share).float()
        self.weight = 0.0 if self.fast else PENALTY

    def shape(self, delta: Tensor) -> Tensor:
        return self.factors * delta

    def penalty(self, delta: Tensor) -> Tensor:
        variation = (self.clip + delta).diff().abs().mean() * FULL_SCALE
        return (delta * FULL_SCALE).square().mean() + VARIATION * variation

    def cost(self, delta: Tensor) -> float:
        return float(delta.norm())

    def direction(self, gradient: Tensor) -> Tensor:
        return self.adam(gradient) if self.fast else gradient.sign()

    def pace(self) -> float:
        return min(super().pace(), 0.1 * audio.rms(self.delta)) if self.fast and self.found else super().pace()

    def review(self, success: bool, heard: Heard) -> None:
        if self.fast and self.found:
            self.weight = self.rebalanced(success)
        elif self.found and self.step % DECAY_EVERY == 0:
            self.step_size *= DECAY
        if not success:
            self.factors = self.mask * torch.where(self._wrong_samples(heard), self.attack.emphasis, 1.0)

    def _wrong_samples(self, heard: Heard) -> Tensor:
        starts = [index for index, character in enumerate(heard.frames) if character]
        written = "".join(heard.frames)
        starts = starts[len(written) - len(written.lstrip()) :]
        edits = jiwer.process_characters(self.goal, written.strip())
        wrong = torch.zeros(len(heard.frames), dtype=torch.bool)
        if edits.substitutions + edits.deletions + edits.insertions <= self.attack.emphasis_within:
            # With a frame before the first character and after the last, so that a missing one has neighbours.
            edges = [0, *starts, len(wrong)]
            for chunk in edits.alignments[0]:
                if chunk.type != "equal":
                    first = chunk.hyp_start_idx + (chunk.type != "delete")
                    wrong[edges[first] : edges[chunk.hyp_end_idx + 1]] = True
        return wrong[torch.arange(len(self.clip)) * len(wrong) // len(self.clip)]
