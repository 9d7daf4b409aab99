from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal

from torch import Generator, Tensor

from benchbox import Example, Pretrained
from benchbox_speech.defenses.base import SpeechDefense
from benchbox_speech.models.base import Recogniser
from benchbox_speech.models.hf_ctc import HfCtc
from benchbox_speech.models.whisper import Whisper
from benchbox_speech.transcripts import wer


class MultiAsr(Pretrained, SpeechDefense):
    """Flags a clip that a second recogniser hears differently. Choose another one than the suite's model."""

    identity_name = "MultiAsr"
    paper: ClassVar[str] = "Zeng et al. 2019, A Multiversion Programming Inspired Approach (MVP-EARS)"

    model: Literal["whisper", "hf-ctc"] = "whisper"
    """The kind of the second recogniser."""
    checkpoint: str | Path = "openai/whisper-tiny"

    def check_examples(self, examples: Sequence[Example]) -> None:
        self._model().check_examples([replace(example, target=None) for example in examples])

    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        return wer(model.transcribe(wave), self._second(model).transcribe(wave))

    def evasion_loss(self, model: Recogniser, wave: Tensor, goal: str, rng: Generator) -> Tensor:
        return self._second(model).for_search().loss(wave, goal)

    def _second(self, first: Recogniser) -> Recogniser:
        second = self._model()
        return _load(second, second.identity(), first.device.type)

    def _model(self) -> Whisper | HfCtc:
        kind = Whisper if self.model == "whisper" else HfCtc
        return kind(checkpoint=self.checkpoint, revision=self.revision, trust=self.trust)


@lru_cache(maxsize=2)
def _load(model: Whisper | HfCtc, content: str, device: str) -> Recogniser:
    return model.load({}, (), device)
