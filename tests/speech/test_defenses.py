import math
import sys

import pytest
import torch

from benchbox import InputError, generator
from benchbox_speech import SpeechDefense, normalise, plugin
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.defenses.firm import Firm
from benchbox_speech.defenses.mp3 import Mp3
from benchbox_speech.defenses.quantize import Quantize
from benchbox_speech.defenses.resample import Resample
from benchbox_speech.defenses.td import TemporalDependency

DETECTORS = plugin.benchbox_defenses()


class ByPeak(SpeechDefense):
    def transform(self, wave, rng):
        return (wave / wave.abs().max() * 8).round() * wave.abs().max() / 8


class InNumpy(SpeechDefense):
    def transform(self, wave, rng):
        return wave.numpy()[:-5] * 0.5


@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_scores_odd_clips_and_gives_the_attacker_a_gradient(wav2vec2, clips, name):
    detector, clip = DETECTORS[name](), clips[1].input
    for wave in (torch.zeros(4000), (clip[:12000] * 100).clamp(-1, 1), clip[:7]):
        assert math.isfinite(detector.score(wav2vec2, wave, generator(0)))
    wave = clip.clone().requires_grad_()
    loss = detector.evasion_loss(wav2vec2.for_search(), wave, "open the door", generator(0))
    assert 0 < torch.autograd.grad(loss, wave)[0].norm() < math.inf


@pytest.mark.parametrize("defense", [Quantize(), Mp3(), ByPeak(), InNumpy()], ids=repr)
def test_a_transform_without_a_gradient_runs_exactly_and_passes_one_straight_through(clips, defense):
    wave = clips[0].input.clone().requires_grad_()
    out = defense.differentiable(wave, generator(0))
    assert torch.equal(out, torch.as_tensor(defense.transform(wave.detach(), generator(0))))
    assert torch.autograd.grad(out.sum(), wave)[0][: len(out)].eq(1).all()


@pytest.mark.parametrize("defense", [Firm(), Resample()], ids=repr)
def test_a_transform_with_a_gradient_keeps_it(clips, defense):
    wave, upstream = clips[0].input.clone().requires_grad_(), torch.randn(len(clips[0].input))
    ours, exact = (
        torch.autograd.grad(call(wave, generator(0)), wave, upstream)[0]
        for call in (defense.differentiable, defense.transform)
    )
    assert torch.equal(ours, exact)


def test_mp3_gives_the_samples_back_in_place(clips):
    wave = clips[0].input
    assert 0 < (Mp3().transform(wave, generator(0)) - wave).norm() < 0.3 * wave.norm()


@pytest.mark.parametrize(
    ("whole", "half", "score"),
    [("a b c d", "a b", 0), ("a b c d", "a x", 0.5), ("a", "x y z", 1), ("a b", "", 1), ("", "", 0)],
)
def test_td_cuts_both_transcripts_to_the_shorter(whole, half, score):
    class Hears:
        def transcribe(self, wave):
            return normalise({10: whole, 5: half}[len(wave)])

    assert TemporalDependency().score(Hears(), torch.zeros(10), generator(0)) == score


def test_a_torchaudio_that_does_not_import_stops_only_what_needs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torchaudio", None)
    assert CarliniWagner().resolve(None)
    with pytest.raises(InputError, match="need torchaudio"):
        CarliniWagner(rooms=1).resolve(None)
