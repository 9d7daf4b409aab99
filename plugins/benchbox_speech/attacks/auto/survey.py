"""What a few looks at a defense tell of its workings, before any search begins."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from benchbox import Defense
from benchbox_speech.attacks.auto.listener import Route, View
from benchbox_speech.attacks.auto.opponent import Look, Opponent
from benchbox_speech.attacks.gradient.passes import unit
from benchbox_speech.defenses.base import ScoreDetector, TransformDetector
from benchbox_speech.dsp import audio, spectra

BANDS, BAND_DRAWS = 8, 4


@dataclass(frozen=True)
class Survey:
    """Each look is at the input that fools the undefended model."""

    own: Look
    fitted: Look
    """At the same draw as `own`, so that their gradients can be compared."""
    again: Look
    """At another draw."""
    loss_gradient: Tensor | None
    """That of the defense's own `evasion_loss`, if it has one, at the same draw as `own`."""

    @classmethod
    def of(cls, opponent: Opponent) -> Self:
        source, state = opponent.start.clone().requires_grad_(), opponent.draws.get_state()
        transcript = None if opponent.answerer else opponent.real.transcribe(opponent.start)
        own = opponent.look(source, transcript, Route.OWN)
        opponent.draws.set_state(state)
        loss_gradient = _loss_gradient(opponent, source)
        opponent.draws.set_state(state)
        return cls(
            own, opponent.look(source, transcript, Route.FITTED), opponent.look(source, transcript), loss_gradient
        )

    @property
    def approximated(self) -> bool:
        return any(view.fitted for view in self.own.views)

    @property
    def agreement(self) -> float:
        """The cosine between the transform's own gradient and that of its stand-in."""
        return float(joint(self.own.views) @ joint(self.fitted.views)) if self.own.views and self.fitted.views else 0

    @property
    def loss_agreement(self) -> float:
        """The cosine between the gradients of the defense's own loss and of its transform, or NaN without both."""
        if not self.own.views or self.loss_gradient is None:
            return math.nan
        return float(self.loss_gradient @ joint(self.own.views))

    @property
    def noisy_score(self) -> bool:
        """Whether the score changed from one draw to the next although the model was shown the same audio."""
        first, second = ([view.wave for view in look.views] for look in (self.fitted, self.again))
        same_views = len(first) == len(second) and all(map(torch.equal, first, second, strict=True))
        return same_views and self.fitted.excess != self.again.excess

    @property
    def excess(self) -> float:
        """How far above the threshold the input scored."""
        return max(self.fitted.excess, self.again.excess)


def joint(views: list[View]) -> Tensor:
    return unit(torch.stack([view.gradient for view in views if view.gradient is not None]).sum(0))


def unwatched_bands(opponent: Opponent) -> Tensor:
    """For each band of frequencies, whether the detector lets noise in it pass that is as loud as the known break."""
    noise, size = torch.randn(len(opponent.clip), generator=opponent.rng), (opponent.start - opponent.clip).norm()
    probes = [audio.quantise(opponent.clip + size * unit(part)) for part in spectra.bands(noise, BANDS)]
    # A random detector flags some harmless inputs by chance, and would seem to watch whichever band that befell.
    draws = range(BAND_DRAWS if opponent.random else 1)
    return torch.tensor([any(opponent.look(probe).passed for _ in draws) for probe in probes])


def _loss_gradient(opponent: Opponent, source: Tensor) -> Tensor | None:
    """The losses that the base classes supply are the transform's and the score's gradients, which race already."""
    assert opponent.defense
    if all(opponent.defense.overrides("evasion_loss", base) for base in (Defense, TransformDetector, ScoreDetector)):
        # A loss that fails must not spare its defense the other searches.
        with suppress(Exception):
            return opponent.evasion_gradient(source)
    return None
