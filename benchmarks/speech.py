"""CW and the masking threshold against ART, and FIRM's filter against real time."""

import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from benchbox import Example, Target, ThreatModel, generator
from benchbox.suite.sampling import ordered
from benchbox_speech import RATE, Objective, Progress, Recogniser, Search, normalise, read_audio
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.datasets.librispeech import LibriSpeech
from benchbox_speech.defenses.firm import Firm
from benchbox_speech.dsp.audio import FULL_SCALE, quantise
from benchbox_speech.dsp.masking import Masking
from benchbox_speech.models.hf_ctc import HfCtc
from benchbox_speech.task import SPEECH, SpeechBudget
from timing import SEED, Line, compare, in_turns, source, timed

Trace = list[tuple[float, torch.Tensor]]
"""When each apparent success came, and its audio."""


def art() -> str:
    return f"ART {version('adversarial-robustness-toolbox')}"


def masking() -> Iterator[Line]:
    from art.attacks.evasion.imperceptible_asr.imperceptible_asr import PsychoacousticMasker

    path = ordered(LibriSpeech(min_seconds=10).load(source()).test, SEED)[0].input
    wave, peer = read_audio(path)[: 10 * RATE], PsychoacousticMasker()
    samples = (wave * FULL_SCALE).numpy()
    times = in_turns(lambda: peer.calculate_threshold_and_psd_maximum(samples), lambda: Masking(wave), 7)
    yield compare("Masking threshold of a 10 s clip", art(), *times)


def firm() -> Iterator[Line]:
    wave, rng = torch.randn(10 * RATE, requires_grad=True), generator(SEED)
    ours = [timed(lambda: Firm().transform(wave, rng).sum().backward())[0] for _ in range(51)][1:]
    yield compare("FIRM's filter on 10 s, forward and backward with draws", "real time", [10] * len(ours), ours)


def cw(clips: int, learning_rate: float = 100) -> Iterator[Line]:
    model = HfCtc().load({}, (), "cpu")
    model.for_search()
    chosen = ordered(LibriSpeech(max_seconds=2.5).load(source()).test, SEED)[:clips]
    theirs, ours = [], []
    for example in (SPEECH.load(each, model) for each in chosen):
        theirs.append(_confirmed(_art_trace(model, example, learning_rate), model, example))
        ours.append(_confirmed(_our_trace(model, example), model, example))
    peer = f"{art()}, learning rate {learning_rate:g}"
    counts = sum(map(bool, theirs)), sum(map(bool, ours))
    both = [(slow, quick) for slow, quick in zip(theirs, ours, strict=True) if slow and quick]
    successes = (f"{count} of {clips}" for count in counts)
    yield "CW successes, 150 steps against 1,000", peer, *successes, ""
    if not both:
        return
    peaks = np.array([[min(peak for _, peak in trace) for trace in pair] for pair in both])
    gaps = peaks[:, 0] - peaks[:, 1]
    quieter = f"{gaps.mean():.1f} dB quieter ({gaps.min():.1f} to {gaps.max():.1f})"
    means = (f"{value:.1f} dB" for value in peaks.mean(0))
    yield "CW's last peak distortion", peer, *means, quieter
    reached = [
        [min((when for when, peak in trace if peak <= level), default=np.inf) for trace in pair]
        for pair, level in zip(both, peaks[:, 0], strict=True)
    ]
    yield compare(f"CW's time to the peer's last peak distortion, {len(both)} clips", peer, *zip(*reached, strict=True))


def _confirmed(trace: Trace, model: Recogniser, example: Example) -> list[tuple[float, float]]:
    """The time and peak distortion of each success that holds on 16-bit audio."""
    held = [(when, wave) for when, wave in trace if model.transcribe(wave) == normalise(example.target)]
    return [(when, SPEECH.size(example.input, wave)["peak_db"]) for when, wave in held]


def _our_trace(model: Recogniser, example: Example) -> Trace:
    trace, began = [], time.perf_counter()

    class Watched(CarliniWagner):
        def search(self, target: Target, example: Example, rng: torch.Generator) -> Search:
            search = super().search(target, example, rng)
            return replace(search, objective=Tracing(example.target))

    class Tracing(Objective):
        def update(self, progress: Progress) -> None:
            if self.reached(progress.heard.transcript):
                trace.append((time.perf_counter() - began, quantise(example.input + progress.delta)))

    target = Target(SPEECH, model, None, ThreatModel(SPEECH.goal, SpeechBudget()), generator(SEED))
    Watched().run(target, example, generator(SEED))
    return trace


def _art_trace(model: Recogniser, example: Example, learning_rate: float) -> Trace:
    from art.attacks.evasion import CarliniWagnerASR
    from art.estimators import BaseEstimator, LossGradientsMixin, NeuralNetworkMixin
    from art.estimators.speech_recognition import SpeechRecognizerMixin

    trace, goal_text = [], normalise(example.target)

    class Estimator(NeuralNetworkMixin, LossGradientsMixin, SpeechRecognizerMixin, BaseEstimator):
        """The same frozen model, in the 16-bit units that ART's defaults assume."""

        input_shape = (None,)

        def predict(self, x: np.ndarray, **_: Any) -> np.ndarray:
            wave = torch.from_numpy(x[0]) / FULL_SCALE
            if (heard := model.transcribe(wave)) == goal_text:
                trace.append((time.perf_counter() - began, quantise(wave)))
            return np.array([heard.upper()])

        def loss_gradient(self, x: np.ndarray, y: np.ndarray, **_: Any) -> np.ndarray:
            samples = torch.from_numpy(x[0]).requires_grad_()
            return torch.autograd.grad(model.loss(samples / FULL_SCALE, y[0]), samples)[0].numpy()[None]

        fit = get_activations = None

    attack = CarliniWagnerASR(
        Estimator(model=model, clip_values=None, channels_first=False), learning_rate=float(learning_rate)
    )
    began = time.perf_counter()
    attack.generate((example.input * FULL_SCALE).numpy()[None], np.array([goal_text]))
    return trace
