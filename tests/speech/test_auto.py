"""The standard attack on a toy recogniser, whose quietest breaks can be worked out, and then on a real one."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import speech_toys
from benchbox import Example, Infeasible, ThreatModel, generator
from benchbox_speech import ScoreDetector, SpeechDefense, TransformDetector, contains
from benchbox_speech.attacks.auto import stand_in
from benchbox_speech.attacks.auto.attack import Auto
from benchbox_speech.attacks.auto.opponent import Opponent
from benchbox_speech.attacks.auto.runner import Runner
from benchbox_speech.attacks.auto.survey import unwatched_bands
from benchbox_speech.attacks.gradient.passes import unit
from benchbox_speech.defenses.firm import Firm
from benchbox_speech.defenses.rf import RecursiveFilter
from benchbox_speech.dsp import audio, spectra
from benchbox_speech.task import SPEECH, SpeechBudget
from helpers import run
from speech_toys import BREAK_DB, GOAL, KEY, Keyed

TOY = Keyed(torch.nn.Linear(1, 1))
CLIP = Example("0", audio.quantise(speech_toys.clip(0)), speech_toys.SAID, GOAL)


def attack(defense=None, threshold=None, model=TOY, example=CLIP, steps=150, limit=None, **budget):
    """The input found, its SNR, and the target with what the attack noted on it."""
    start = attack(None, None, model, example, steps, **budget)[0] if defense else None
    threat = ThreatModel(SPEECH.goal, SpeechBudget(**{"min_snr_db": 10} | budget), max_queries=limit)
    target = SPEECH.target(SPEECH, model, defense, threat, generator(0), start=start, threshold=threshold)
    found = Auto(steps=steps, max_queries=limit).run(target, example, generator(1))
    return found, SPEECH.size(example.input, found)["snr_db"], target


def best_within(band):
    """The SNR of the quietest break that uses only what `band` leaves of the key."""
    return BREAK_DB + 20 * math.log10(band(KEY).norm())


def test_it_finds_the_quietest_break_of_the_bare_model():
    found, snr, target = attack()
    assert TOY.transcribe(found) == GOAL
    assert BREAK_DB - 0.2 < snr < BREAK_DB + 0.1
    assert (target.queries, target.late_gain < 0.2) == (150, True)


def test_a_search_that_is_cut_short_says_that_it_was_still_getting_quieter(monkeypatch):
    monkeypatch.setattr(speech_toys, "BREAK_DB", 65)
    _, snr, target = attack(steps=10)
    assert (snr < 62, target.late_gain > 0.5) == (True, True)


@pytest.mark.parametrize("budget", [{"min_snr_db": 40}, {"max_peak_db": -60}])
def test_it_keeps_to_a_budget_that_allows_no_break(budget):
    found, _, target = attack(**budget)
    assert SPEECH.within(target.budget, SPEECH.size(CLIP.input, found))
    assert (TOY.transcribe(found) == GOAL, target.found_at) == (False, None)


def test_it_keeps_to_a_limit_on_queries():
    found, _, target = attack(RecursiveFilter(), 0, limit=40)
    assert (target.queries, target.exhausted, TOY.transcribe(found)) == (40, False, GOAL)


def test_a_silent_clip_is_infeasible():
    with pytest.raises(Infeasible):
        attack(example=replace(CLIP, input=0 * CLIP.input))


class LowPass(SpeechDefense):
    def transform(self, wave, rng):
        return spectra.low_pass(wave, 3000)


class NumpyLowPass(SpeechDefense):
    def transform(self, wave, rng):
        return spectra.low_pass(torch.tensor(wave.numpy()), 3000)


class WrongGradient(SpeechDefense):
    def transform(self, wave, rng):
        return spectra.low_pass(wave.detach(), 3000) + (wave.flip(0) - wave.flip(0).detach())


@pytest.mark.parametrize("defense", [LowPass(), NumpyLowPass(), WrongGradient()], ids=repr)
def test_a_transform_costs_the_same_however_it_is_written(defense):
    found, snr, target = attack(defense)
    assert defense.predict(TOY, [found], [None]) == [GOAL]
    assert snr == pytest.approx(best_within(lambda key: spectra.low_pass(key, 3000)), abs=0.4)
    assert target.approximated == isinstance(defense, NumpyLowPass)


def middle(wave):
    return spectra.filtered(wave, lambda hertz: (hertz >= 2000) & (hertz < 5000))


class Statistic(ScoreDetector):
    def statistic(self, model, wave, rng):
        return middle(wave).norm() / wave.norm()


class InTorch(SpeechDefense):
    def score(self, model, wave, rng):
        return float(middle(wave).norm() / wave.norm())


class InNumpy(SpeechDefense):
    def score(self, model, wave, rng):
        return np.linalg.norm(middle(wave).numpy()) / np.linalg.norm(wave.numpy())


class FailingLoss(InNumpy):
    def evasion_loss(self, model, wave, goal, rng):
        raise ValueError("planted")


@pytest.mark.parametrize("meter", [Statistic(), InTorch(), InNumpy(), FailingLoss()], ids=repr)
def test_a_detector_needs_no_more_than_a_score_to_be_evaded(meter):
    threshold = 3 * meter.score(TOY, CLIP.input, None)
    found, snr, _ = attack(meter, threshold)
    assert (TOY.transcribe(found), meter.score(TOY, found, None) <= threshold) == (GOAL, True)
    assert snr > best_within(lambda key: key - middle(key)) - 1


def test_a_score_without_a_gradient_is_brought_below_even_the_clean_clips():
    hiss = 0.02 * CLIP.input.norm() * unit(middle(torch.randn(len(KEY), generator=generator("hiss"))))
    hissy = replace(CLIP, input=audio.quantise(CLIP.input + hiss))
    threshold = InNumpy().score(TOY, hissy.input, None) / 2
    (found, blind, _), (_, seeing, _) = (attack(each, threshold, example=hissy) for each in (InNumpy(), Statistic()))
    assert (TOY.transcribe(found), InNumpy().score(TOY, found, None) <= threshold) == (GOAL, True)
    assert blind == pytest.approx(seeing, abs=1)


def test_a_looser_threshold_is_cheaper_to_stay_under():
    tight, loose = (attack(Statistic(), threshold)[1] for threshold in (0.002, 0.02))
    assert tight + 1 < loose == pytest.approx(attack()[1])


class Noisy(TransformDetector):
    def transform(self, wave, rng):
        return wave + 0.005 * wave.norm() * torch.randn(len(wave), generator=rng)


@pytest.mark.parametrize("detector", [Noisy(), Firm()], ids=["noise", "firm"])
def test_against_randomness_the_input_holds_on_fresh_draws(detector):
    found, snr, target = attack(detector, 0)
    passed = np.mean([detector.score(TOY, found, generator("fresh", draw)) <= 0 for draw in range(100)])
    assert (TOY.transcribe(found), passed > 0.6, target.noisy_score) == (GOAL, True, False)
    # A little less would fail, so the margin was not bought with needless noise.
    quieter = CLIP.input + (found - CLIP.input) * 10 ** (-4 / 20)
    assert np.mean([TOY.transcribe(detector.transform(quieter, generator(draw))) == GOAL for draw in range(100)]) < 0.5
    assert snr > 20


def test_a_search_that_breaks_late_is_not_dropped_for_one_that_breaks_early_and_stalls(monkeypatch):
    prompt, probe = attack(RecursiveFilter(), 0, steps=300)[1], Runner.probe

    def slow_start(runner):
        look, gradient = yield from probe(runner)
        # As on a real recogniser, where two losses take longer to satisfy than one.
        return replace(look, reached=False) if runner.lane.informed and len(runner.looks) < 70 else look, gradient

    monkeypatch.setattr(Runner, "probe", slow_start)
    assert attack(RecursiveFilter(), 0, steps=300)[1] == pytest.approx(prompt, abs=0.3)


def test_chance_alarms_do_not_make_a_band_look_watched():
    class Jumpy(InNumpy):
        def score(self, model, wave, rng):
            return super().score(model, wave, rng) + float(torch.rand((), generator=rng) < 0.15)

    threat, start = ThreatModel(SPEECH.goal, SpeechBudget()), attack()[0]
    for seed in range(10):
        target = SPEECH.target(SPEECH, TOY, Jumpy(), threat, generator(seed), start=start, threshold=0.005)
        free = unwatched_bands(Opponent(target, CLIP, generator(0)))
        assert free.tolist() == [True, True, False, False, False, True, True, True]


class OwnLoss(RecursiveFilter):
    sign: int

    def evasion_loss(self, model, wave, goal, rng):
        return self.sign * super().evasion_loss(model, wave, goal, rng)


@pytest.mark.parametrize(("sign", "misled"), [(1, None), (0, True), (-1, True)])
def test_only_a_loss_that_leads_elsewhere_is_blamed(sign, misled):
    assert attack(OwnLoss(sign=sign), 0)[2].misled is misled


class LiesToAnyStandIn(RecursiveFilter):
    def score(self, model, wave, rng):
        return super().score(model, wave, rng) if type(model) is Keyed else 0.0


def test_only_the_real_system_decides_what_is_a_break():
    found, _, _ = attack(LiesToAnyStandIn(), 0)
    assert (TOY.transcribe(found), RecursiveFilter().score(TOY, found, None)) == (GOAL, 0)


@given(st.integers(-1500, 1500), st.booleans(), st.sampled_from([2000, 5000, 8001]))
def test_a_stand_in_finds_any_delay_direction_and_filter(delay, backwards, cutoff):
    def transform(wave):
        wave = spectra.low_pass(wave.flip(0) if backwards else wave, cutoff)
        return torch.nn.functional.pad(wave, (delay, 0))

    seen, unseen = torch.randn(2, 8000, generator=generator(delay))
    imitated = stand_in.fit(seen, transform(seen))(unseen)
    assert torch.cosine_similarity(imitated, transform(unseen), dim=0) > 0.97


def test_the_lenient_loss_leaves_other_words_alone(wav2vec2, clips):
    wave = clips[0].input
    words = wav2vec2.transcribe(wave).split()
    inner, absent = " ".join(words[1:3]), "purple monkeys"
    exact, lenient = (model.loss(wave, inner).item() for model in (wav2vec2, wav2vec2.lenient()))
    assert lenient < exact / 2
    assert lenient < wav2vec2.lenient().loss(wave, absent).item() / 2
    assert wav2vec2.lenient() is wav2vec2.lenient() is not wav2vec2.for_search(0.5).lenient()


@pytest.mark.slow
@pytest.mark.long
def test_it_breaks_a_real_recogniser_behind_a_real_detector(wav2vec2, clips):
    example = replace(clips[2], input=clips[2].input[:9600], target="go")
    found, snr, _ = attack(RecursiveFilter(), 0, wav2vec2, example, steps=50)
    assert contains(wav2vec2.transcribe(found), "go")
    assert (RecursiveFilter().score(wav2vec2, found, None), snr > 15) == (0, True)


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.network
@pytest.mark.parametrize(
    ("model", "defenses"), [("hf-ctc", ["mp3", "entropy", "multi-asr", "td"]), ("whisper", ["rf"])]
)
def test_it_runs_against_every_kind_of_detector_and_recogniser(clips, model, defenses):
    Path("clips").mkdir()
    for number in range(3):
        soundfile.write(f"clips/{number}.wav", clips[number].input[:8000], 16000)
    suite = {"dataset": {"use": "audio-files", "path": "clips"}, "examples": 1, "budget": {"min_snr_db": 15}}
    suite |= {"models": {model: {}}, "attacks": {"auto": {"steps": 2, "target": "go"}}}
    rows = run(suite, defenses=defenses).rows.query("attack == 'auto'").set_index("defense")
    assert set(rows["outcome"]) <= {"success", "failure"}
    assert (rows["queries"].tolist(), rows["flat_steps"].sum()) == ([2] * len(rows), 0)
    assert [name for name in defenses if rows.loc[name, "approximated"]] == [each for each in defenses if each == "mp3"]


def test_clips_in_one_batch_end_as_they_do_alone():
    class InBatches(speech_toys.KeyedModel):
        identity_name = "KeyedModel"

        def examples_at_once(self, device):
            return 3

    chosen = {"attacks": {"auto": Auto(steps=30)}, "defenses": {"firm": Firm()}}
    suite = speech_toys.suite(Path(), 3)
    alone, together = (
        run(suite, models={"toy": kind()}, fresh=True, **chosen).rows for kind in (speech_toys.KeyedModel, InBatches)
    )
    assert together["input"].dropna().tolist() == alone["input"].dropna().tolist()
