from collections.abc import Callable
from typing import Annotated, ClassVar

import jiwer
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor

from benchbox import Example, generator
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.attacks.gradient.objectives import Balanced, Objective
from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.attacks.gradient.shapes import Shape
from benchbox_speech.attacks.gradient.step_rules import Adam, Sign, careful_once_found, falling
from benchbox_speech.attacks.published import FAST_BETAS, FAST_HALF_LIFE, NO_BOUND, PublishedAttack, amplitude
from benchbox_speech.dsp.audio import FULL_SCALE
from benchbox_speech.models.base import Heard
from benchbox_speech.transcripts import normalise

PENALTY, VARIATION = 0.001, 10
DECAY, DECAY_EVERY = 0.8, 50


class WeightedSampling(PublishedAttack):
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

    def fast_search(self, example: Example) -> Search:
        objective = Balanced(example.target, Tensor.norm, _penalty(example.input), noise=amplitude(self.noise, 0))
        size = careful_once_found(falling(self.first_fast_step(example), FAST_HALF_LIFE), share=0.1)
        return Search(objective, Adam(size, FAST_BETAS), _WeightedSamples(self, example))

    def original_search(self, example: Example) -> Search:
        objective = Objective(example.target, Tensor.norm, _penalty(example.input), PENALTY, amplitude(self.noise, 0))
        rule = _DecayingSign(amplitude(self.step_size, 100))
        return Search(objective, rule, _WeightedSamples(self, example), exact=True)


def _penalty(clip: Tensor) -> Callable[[Tensor], Tensor]:
    def energy_and_variation(delta: Tensor) -> Tensor:
        variation = (clip + delta).diff().abs().mean() * FULL_SCALE
        return (delta * FULL_SCALE).square().mean() + VARIATION * variation

    return energy_and_variation


class _DecayingSign(Sign):
    size: float

    def update(self, progress: Progress) -> None:
        if progress.found and progress.step % DECAY_EVERY == 0:
            self.size *= DECAY


class _WeightedSamples(Shape):
    def __init__(self, attack: WeightedSampling, example: Example) -> None:
        super().__init__(amplitude(attack.bound, NO_BOUND))
        self._attack, self._goal = attack, normalise(example.target)
        # Fixed by the clip, so that an adaptive search goes on with the samples that the unaware one changed.
        draws = torch.rand(len(example.input), generator=generator("ws", example.id))
        self._mask = self._factors = (draws < attack.share).float()

    def apply(self, delta: Tensor) -> Tensor:
        return self._factors * delta

    def update(self, progress: Progress) -> None:
        if not progress.success:
            self._factors = self._mask * torch.where(self._wrong_samples(progress.heard), self._attack.emphasis, 1.0)

    def _wrong_samples(self, heard: Heard) -> Tensor:
        starts = [index for index, character in enumerate(heard.frames) if character]
        written = "".join(heard.frames)
        starts = starts[len(written) - len(written.lstrip()) :]
        edits = jiwer.process_characters(self._goal, written.strip())
        wrong = torch.zeros(len(heard.frames), dtype=torch.bool)
        if edits.substitutions + edits.deletions + edits.insertions <= self._attack.emphasis_within:
            # With a frame before the first character and after the last, so that a missing one has neighbours.
            edges = [0, *starts, len(wrong)]
            for chunk in edits.alignments[0]:
                if chunk.type != "equal":
                    first = chunk.hyp_start_idx + (chunk.type != "delete")
                    wrong[edges[first] : edges[chunk.hyp_end_idx + 1]] = True
        return wrong[torch.arange(len(self._mask)) * len(wrong) // len(self._mask)]
