"""The searches that enter the race. They differ in where their gradient comes from and in what they may change."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from benchbox_speech.attacks.auto import bank
from benchbox_speech.attacks.auto.listener import Route
from benchbox_speech.attacks.auto.opponent import Opponent
from benchbox_speech.attacks.auto.slopes import BandSlopes
from benchbox_speech.attacks.auto.survey import Survey, unwatched_bands
from benchbox_speech.attacks.gradient.passes import gradients, unit
from benchbox_speech.dsp import spectra

EVASION_LOSS = "the defense's evasion_loss"
BAND_HERTZ = 5000
ALIKE = 0.6
"""The cosine from which two gradients are so alike that one search will do for both."""
ROUGHLY_ALIKE = 0.4
"""The same for a stand-in, which lacks a transform's random part and so never matches it closely."""
FILLER = "a"
FRAME = 512


@dataclass(frozen=True)
class Lane:
    """Every search descends the model's loss for the target. The fields say what it does besides."""

    name: str
    route: Route | None = None
    """Also descend that loss on each view that the defense shows the model."""
    evade: Callable[[Tensor], Tensor] | None = None
    """Also follow this gradient."""
    shape: Callable[[Tensor], Tensor] = lambda delta: delta
    """Restricts the perturbation."""
    text: str = ""
    """What to make the model write, if not the target itself."""
    informed: bool = False
    """Whether it follows from what was seen of this defense's workings."""


PLAIN = Lane("plain")


def against(opponent: Opponent, survey: Survey, room: int) -> list[Lane]:
    """The searches to run against this defense, the likeliest first. Generic ones fill what `room` there is."""
    particular = [replace(lane, informed=True) for lane in _informed(opponent, survey)] or [PLAIN]
    # Without a transform to compare it to, the agreement is NaN, and the loss enters.
    if survey.loss_gradient is not None and not survey.loss_agreement >= ALIKE:
        particular.append(Lane(EVASION_LOSS, evade=opponent.evasion_gradient))
    robust = [Lane("generic transforms", evade=lambda source: _robustness(opponent, source))]
    hidden = [
        Lane("low band", shape=lambda delta: spectra.low_pass(delta, BAND_HERTZ)),
        Lane("under the speech", shape=_under_the_speech(opponent.clip)),
    ]
    # A defense that shows the model no other audio is likelier to measure the signal than to transform it.
    generic = robust + hidden if survey.own.views else hidden + robust
    return particular + generic[: max(0, room - len(particular))]


def _informed(opponent: Opponent, survey: Survey) -> Iterator[Lane]:
    """Those that use what can be seen of the defense's workings."""
    views = survey.own.views
    has_gradient = any(not view.fitted for view in views)
    if has_gradient:
        yield Lane("the transform's gradient", Route.OWN)
    if survey.fitted.views and (not has_gradient or survey.agreement < ROUGHLY_ALIKE):
        yield Lane("a fitted stand-in", Route.FITTED)
    if opponent.detector and opponent.score_gradient(opponent.start.clone().requires_grad_()).any():
        yield Lane("the score's gradient", Route.OWN if views else None, opponent.score_gradient)
    elif opponent.detector and not views and (slopes := BandSlopes(opponent))(opponent.start).any():
        yield Lane("the score's slope in each band", evade=slopes)
    if opponent.detector and (free := unwatched_bands(opponent)).any() and not free.all():
        yield Lane("unwatched bands", Route.OWN if views else None, shape=lambda delta: spectra.in_bands(delta, free))
    if opponent.answerer and not survey.own.reached and any(view.wave.equal(opponent.start) for view in views):
        # The model heard the start unchanged, so the defense must have cut the target out of its transcript.
        yield Lane("words to spare", Route.OWN, text=f"{FILLER} {opponent.goal} {FILLER}")


def _robustness(opponent: Opponent, source: Tensor) -> Tensor:
    loss = opponent.quick.lenient().loss(bank.distort(source, opponent.rng), opponent.goal)
    return unit(gradients(loss, [source])[0])


def _under_the_speech(clip: Tensor) -> Callable[[Tensor], Tensor]:
    """Keeps a perturbation out of the pauses and bands in which the clip is quiet, where a meter would find it."""
    window = torch.hann_window(FRAME)

    def spectrogram(wave: Tensor) -> Tensor:
        return torch.stft(wave, FRAME, window=window, pad_mode="constant", return_complex=True)

    level = functional.avg_pool2d(spectrogram(clip).abs()[None], 3, 1, 1)[0]
    weights = level / (level + level.mean())
    return lambda delta: torch.istft(weights * spectrogram(delta), FRAME, window=window, length=len(clip))
