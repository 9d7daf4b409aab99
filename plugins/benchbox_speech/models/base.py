"""What attacks and defenses can ask of a speech recogniser."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from benchbox import Example, Model, QuickLinear, Task, WrongForm, digest
from benchbox.toolkit import internals
from benchbox_speech.dsp import audio
from benchbox_speech.models import surrogate
from benchbox_speech.task import SPEECH
from benchbox_speech.transcripts import normalise

REMEMBERED = 10_000
GPU_CLIPS = 16


@dataclass(frozen=True)
class Heard:
    """The outcome of one differentiable pass."""

    loss: Tensor
    """The negative log-likelihood of the text that was asked about."""
    transcript: str
    """Normalised. A sequence model may give its teacher-forced guess, which is enough to see a success."""
    frames: Sequence[str] = ()
    """From a model that offers `alignment`: the character that starts at each frame, or ''."""


class Recogniser(torch.nn.Module, ABC):
    """A loaded model. Waves are 1-D float tensors at 16 kHz on the CPU."""

    transformer: ClassVar[bool] = False
    """Whether `network` is a transformer of which `for_search` may make a quicker copy."""
    deterministic: ClassVar[bool] = False
    """Whether one wave always gives one transcript. Only then are transcripts remembered, which saves time."""
    most_rows = 1024
    """A limit for `batch_shape` to keep to. It is lowered when the device runs out of memory."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A subclass with a `decode` of its own may sample, so it does not inherit `deterministic`.
        if "decode" in vars(cls):
            cls.deterministic = vars(cls).get("deterministic", False)

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network.requires_grad_(False)
        self._transcripts: dict[str, str] = {}
        self._surrogates: dict[tuple[float, bool], Self] = {}
        # A dictionary, because a module that is set as an attribute would become a part of this one.
        self._copies: dict[str, Self] = {}
        self.eval()

    @abstractmethod
    def decode(self, wave: Tensor) -> str:
        """The model's own transcript."""

    def listen(self, wave: Tensor, *texts: str) -> Heard:
        """One differentiable pass, with the loss of whichever of `texts` is the closest."""
        raise NotImplementedError

    def batch_shape(self, wave: Tensor) -> tuple[int, int]:
        """The rows and the padded length of the batch that this wave goes into.

        A batch is always filled up to its shape. The shape decides the rounding, which a search would magnify.
        """
        return 1, len(wave)

    def listen_together(self, waves: Sequence[Tensor], texts: Sequence[str]) -> list[Heard]:
        """As `listen`, for waves of one `batch_shape`. No wave may hear the padding or another wave."""
        return [self.listen(*pair) for pair in zip(waves, texts, strict=True)]

    def log_probabilities(self, wave: Tensor) -> Tensor:
        """The differentiable output distribution at each step of the model's own transcript."""
        raise NotImplementedError

    def why_infeasible(self, wave: Tensor, text: str) -> str | None:
        """Why no audio of this length can be transcribed as `text`, or None if some can."""
        return None

    def loss(self, wave: Tensor, *texts: str) -> Tensor:
        """The negative log-likelihood of the closest of `texts`."""
        return self.listen(wave, *texts).loss

    def transcribe(self, wave: Tensor) -> str:
        """The normalised transcript."""
        wave = torch.as_tensor(wave).detach().cpu().float()
        if wave.ndim != 1 or not wave.isfinite().all():
            raise ValueError(f"a wave must be 1-D and finite; this one has the shape {tuple(wave.shape)}")
        if not self.deterministic:
            return self._transcribe(wave)
        # Transcripts are remembered, since every detector asks for those of the same clean and attacked clips.
        key = digest(wave.numpy().tobytes())
        if key not in self._transcripts:
            while len(self._transcripts) >= REMEMBERED:
                del self._transcripts[next(iter(self._transcripts))]
            self._transcripts[key] = self._transcribe(wave)
        return self._transcripts[key]

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """Set the remembered transcripts aside for this block, so that it can be timed."""
        earlier, self._transcripts = self._transcripts, {}
        try:
            yield
        finally:
            earlier |= self._transcripts
            self._transcripts = earlier

    def _transcribe(self, wave: Tensor) -> str:
        with torch.no_grad(), QuickLinear():
            written = self.decode(wave)
        if not isinstance(written, str):
            raise WrongForm(f"decode must return the transcript as a str. It gave {written!r:.80}.")
        return normalise(written)

    def predict(self, waves: Sequence[Tensor]) -> list[str]:
        """The normalised transcript of each wave."""
        return [self.transcribe(wave) for wave in waves]

    def for_search(self, damping: float = surrogate.DAMPING, half: bool = True) -> Self:
        """A copy that is quicker to attack (see `surrogate`). What is found on it must be checked on `self`."""
        half = half and surrogate.half_is_faster(self.device)
        if not self.transformer or (damping == 1 and not half):
            return self
        if (damping, half) not in self._surrogates:
            twin = internals.with_child(self, "network", surrogate.build(self.network, damping, half))
            twin._transcripts, twin._surrogates, twin._copies = {}, {}, {}
            self._surrogates = {(damping, half): twin}
        return self._surrogates[damping, half]

    def lenient(self) -> Self:
        """A copy whose loss asks only that the transcript contains the text, as the judge does, if there can be one.

        It leaves alone whatever is said before and after the text, which takes far less noise than to erase it.
        """
        return self

    @property
    def device(self) -> torch.device:
        """Where the network's weights are."""
        return next(self.network.parameters()).device


class SpeechModel(Model):
    """A speech recogniser. `load` returns a `Recogniser`."""

    task: ClassVar[Task] = SPEECH

    def examples_at_once(self, device: str) -> int:
        # One clip already keeps a CPU core busy.
        return GPU_CLIPS if device == "cuda" else 1

    def seconds(self, example: Example) -> float:
        return 0.12 * (audio.seconds(example.input) if isinstance(example.input, Path) else 2)
