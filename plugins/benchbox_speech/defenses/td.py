from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Generator, Tensor

from benchbox_speech.defenses.base import SpeechDefense
from benchbox_speech.models.base import Recogniser
from benchbox_speech.transcripts import beginnings, cer, units, wer


class TemporalDependency(SpeechDefense):
    """TD: flags a clip whose first part, heard alone, differs from the start of its whole transcript.

    Both transcripts are cut to the shorter one's number of words, as in the authors' code. Departure: the
    waveform is cut, where they cut features computed from the whole clip.
    """

    identity_name = "TemporalDependency"
    later_options: ClassVar[Mapping[str, Any]] = {"errors": "words"}
    paper: ClassVar[str] = "Yang et al. 2019, Characterizing Audio Adversarial Examples Using Temporal Dependency"

    fraction: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The share of the clip that is heard alone."""
    spread: Annotated[float, Field(ge=0, lt=0.5)] = 0
    """Draw the fraction anew for each clip, from up to this much either side."""
    errors: Literal["words", "characters"] = "words"
    """What the error rate counts; the paper tries both. On clips of a few words, a rate of words is too coarse."""

    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        whole, part = units(model.transcribe(wave)), units(model.transcribe(self._start(wave, rng)))
        if not (shared := min(len(whole), len(part))):
            return float(whole != part)
        rate = wer if self.errors == "words" else cer
        return rate(" ".join(whole[:shared]), " ".join(part[:shared]))

    def evasion_loss(self, model: Recogniser, wave: Tensor, goal: str, rng: Generator) -> Tensor:
        # Any run of the goal's first words scores 0, so aim at whichever is nearest.
        return model.loss(self._start(wave, rng), *beginnings(goal))

    def _start(self, wave: Tensor, rng: Generator) -> Tensor:
        shift = self.spread * (2 * float(torch.rand((), generator=rng)) - 1) if self.spread else 0
        return wave[: max(1, int(len(wave) * (self.fraction + shift)))]
