"""Finds out what a defense does to the audio, by standing in for the model that the defense asks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import torch
import wrapt
from torch import Tensor
from torch.overrides import TorchFunctionMode

from benchbox_speech.attacks.auto import stand_in
from benchbox_speech.attacks.gradient.passes import gradients, unit
from benchbox_speech.models.base import Heard, Recogniser


class Route(Enum):
    """How a gradient gets from a view back to the audio that the defense was given."""

    OWN = auto()
    """Through the defense's own transform where that passes gradients, and else through a stand-in."""
    FITTED = auto()
    """Always through a stand-in."""


@dataclass(frozen=True)
class View:
    """A form of the audio that the defense has put to the model, such as a filtered copy or its first half."""

    wave: Tensor
    gradient: Tensor | None = None
    """That of the model's loss on it, with respect to the defense's input."""
    fitted: bool = False


class Listener(wrapt.ObjectProxy):
    """Answers a defense as the model would, and keeps each view. One pass gives both the answer and the gradient."""

    def __init__(
        self,
        model: Recogniser,
        source: Tensor,
        transcript: str | None,
        route: Route | None,
        aim: Callable[[Tensor], Heard],
    ) -> None:
        """`transcript` is that of `source`, if known. `aim` is the pass on a view. Without a `route`, none is made."""
        super().__init__(model)
        # wrapt passes every other attribute on to the model.
        self._self_source, self._self_transcript, self._self_route, self._self_aim = source, transcript, route, aim
        self._self_views: list[View] = []

    @property
    def views(self) -> list[View]:
        return self._self_views

    def predict(self, waves: Sequence[Tensor]) -> list[str]:
        return [self.transcribe(wave) for wave in waves]

    def transcribe(self, wave: Tensor) -> str:
        wave = torch.as_tensor(wave).cpu().float()
        if self._self_transcript is not None and wave.equal(self._self_source):
            return self._self_transcript
        if self._self_route is None or not wave.numel():
            self.views.append(View(wave.detach()))
            return self.__wrapped__.transcribe(wave)
        with torch.enable_grad():
            heard = self._self_aim(leaf := wave.detach().clone().requires_grad_())
            self.views.append(self._traced_back(wave, gradients(heard.loss, [leaf])[0]))
        # A sequence model's differentiable pass only tells whether it has reached the text.
        return heard.transcript if heard.transcript or heard.frames else self.__wrapped__.transcribe(wave)

    def _traced_back(self, wave: Tensor, at_view: Tensor) -> View:
        source = self._self_source
        if self._self_route is Route.OWN:
            own = unit(gradients((wave * at_view).sum(), [source])[0])
            # Rounding has a gradient in name only, and scaling by the peak adds one for a single sample.
            if (own != 0).float().mean() > 0.01 or not at_view.any():
                return View(wave.detach(), own)
        imitated = stand_in.fit(source, wave)(source)
        return View(wave.detach(), unit(gradients((imitated * at_view).sum(), [source])[0]), fitted=True)


class LastNumber(TorchFunctionMode):
    """Keeps the last tensor with a gradient that was turned into a number. In a `score`, that is the score."""

    tensor: Tensor | None = None

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (Tensor.__float__, Tensor.item) and args[0].requires_grad:
            self.tensor = args[0]
            return function(args[0].detach())
        return function(*args, **(kwargs or {}))
