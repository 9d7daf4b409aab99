"""Real attacks on the real model, with clips and targets that are short enough to be quick."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import soundfile
import torch

import benchbox
from benchbox import Infeasible, Target, ThreatModel, generator
from benchbox_speech import SpeechDefense, read_audio
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.attacks.psy_imp import Imperceptible
from benchbox_speech.attacks.psy_rob import Robust
from benchbox_speech.attacks.ws import WeightedSampling
from benchbox_speech.defenses.firm import Firm
from benchbox_speech.defenses.rf import RecursiveFilter
from benchbox_speech.dsp import audio, rooms
from benchbox_speech.task import SPEECH, SpeechBudget
from helpers import cli, install_plugin, run, save, value

BUDGET = SpeechBudget(min_snr_db=12)
GOAL = "go"
ECHO = """
    import benchbox
    from benchbox_speech import TransformDetector

    class Echo(TransformDetector):
        "Flags audio whose transcript changes when an echo is mixed in."

        delay: int = 160

        def transform(self, wave, rng):
            return 0.7 * wave + 0.3 * wave.roll(self.delay)

    @benchbox.hookimpl
    def benchbox_defenses():
        return {"echo": Echo}
"""


@pytest.fixture(scope="module")
def short(clips):
    return replace(clips[2], input=clips[2].input[:9600], target=GOAL)


@pytest.fixture(scope="module")
def unaware(wav2vec2, short):
    return attack(CarliniWagner(steps=40), wav2vec2, short)


def attack(built, model, example, defense=None, start=None, budget=BUDGET):
    target = Target(
        SPEECH, model, defense, ThreatModel(SPEECH.goal, budget), generator(0), start=start, draws=built.draws
    )
    return built.run(target, example, generator(1))


def test_cw_reaches_its_target_and_then_gets_quieter(wav2vec2, short, unaware):
    assert wav2vec2.transcribe(short.input) != GOAL == wav2vec2.transcribe(unaware)
    assert torch.equal(unaware, audio.quantise(unaware))
    assert SPEECH.size(short.input, unaware)["snr_db"] > 16


def test_ws_leaves_a_quarter_of_the_samples_alone(wav2vec2, short):
    wave = attack(WeightedSampling(steps=40), wav2vec2, short)
    assert wav2vec2.transcribe(wave) == GOAL
    assert 0.24 < (wave == short.input).float().mean() < 0.3


@pytest.mark.slow
def test_psy_imp_hides_what_cw_made(wav2vec2, short, unaware):
    wave = attack(Imperceptible(steps=40), wav2vec2, short, start=unaware)
    before, after = (SPEECH.measure(short.input, each)["masking_excess"] for each in (unaware, wave))
    assert wav2vec2.transcribe(wave) == GOAL
    assert after < before / 2


@pytest.mark.long
@pytest.mark.slow
def test_psy_rob_survives_unseen_rooms_where_cw_does_not(wav2vec2, short, unaware):
    robust = Robust(steps=100)
    waves = attack(robust, wav2vec2, short, budget=SpeechBudget()), unaware
    hits = [
        sum(wav2vec2.transcribe(robust.channel.deliver(wave, room)) == GOAL for room in range(10)) for wave in waves
    ]
    assert hits[0] > hits[1] == 0
    assert not torch.equal(rooms.response("attack", 0)[:200], rooms.response("judge", 0)[:200])


@pytest.mark.long
@pytest.mark.parametrize("options", [{}, {"filter_taps": 21}], ids=["exact", "short-filter"])
@pytest.mark.slow
def test_an_adaptive_attack_evades_a_detector_that_caught_the_unaware_one(wav2vec2, short, unaware, options):
    detector = RecursiveFilter()
    wave = attack(CarliniWagner(adaptive=True, steps=35, **options), wav2vec2, short, detector, unaware)
    assert wav2vec2.transcribe(wave) == GOAL
    assert detector.score(wav2vec2, unaware, generator(0)) > 0 == detector.score(wav2vec2, wave, generator(0))


def test_an_adaptive_attack_that_gets_nowhere_returns_the_unaware_example(wav2vec2, short, unaware):
    wave = attack(CarliniWagner(adaptive=True, steps=2, step_size=3000), wav2vec2, short, Firm(), unaware)
    assert torch.equal(wave, unaware)


@pytest.mark.slow
def test_an_adaptive_attack_goes_through_a_defense_that_only_transforms(wav2vec2, short, unaware):
    calls = []

    class Smooths(SpeechDefense):
        def transform(self, wave, rng):
            calls.append(None)
            return RecursiveFilter().transform(wave, rng)

    wave = attack(CarliniWagner(adaptive=True, steps=35), wav2vec2, short, Smooths(), unaware)
    assert len(calls) >= 25
    assert [text == GOAL for text in Smooths().predict(wav2vec2, [unaware, wave], [None, None])] == [False, True]


@pytest.mark.parametrize("kind", [CarliniWagner, WeightedSampling, Imperceptible, Robust])
def test_the_original_rules_take_their_own_steps(wav2vec2, short, kind):
    wave = attack(kind(rule="original", steps=2), wav2vec2, short, budget=SpeechBudget())
    first_step = {CarliniWagner: 100, WeightedSampling: 100, Imperceptible: 1, Robust: 5}[kind]
    assert float((wave - short.input).abs().max()) * 32768 == pytest.approx(first_step, abs=0.5)


@pytest.mark.parametrize("budget", [SpeechBudget(min_snr_db=40), SpeechBudget(max_peak_db=-50)], ids=repr)
def test_even_a_failed_attack_stays_inside_the_budget(wav2vec2, short, budget):
    wave = attack(WeightedSampling(steps=3), wav2vec2, short, budget=budget)
    assert (wave != short.input).any()
    assert SPEECH.within(budget, SPEECH.size(short.input, wave))


@pytest.mark.parametrize(("target", "reason"), [("word " * 20, "needs 99 frames"), ("room 101", "cannot write 0 1")])
def test_targets_that_no_audio_can_reach(wav2vec2, short, target, reason):
    with pytest.raises(Infeasible, match=reason):
        attack(CarliniWagner(), wav2vec2, replace(short, input=short.input[:4800], target=target))


@pytest.mark.slow
@pytest.mark.long
def test_from_users_clips_to_an_export_and_a_plugins_adaptive_result(clips):
    Path("clips").mkdir()
    for index in (1, 2, 3):
        wave = clips[index].input[:8000]
        soundfile.write(f"clips/{index}.wav", 0.999 * wave / wave.abs().max(), 16000)
    suite = {
        "name": "own",
        "dataset": {"use": "audio-files", "path": "clips"},
        "examples": 1,
        "budget": {"min_snr_db": 12},
        "models": {"hf-ctc": {}},
        "attacks": {
            "cw": {"steps": 45, "target": GOAL},
            "in-rooms": {"use": "cw", "steps": 45, "target": GOAL, "rooms": 2},
            "adaptive": {"use": "cw", "steps": 6, "unaware_steps": 45, "target": GOAL, "adaptive": True},
        },
        "defenses": {"firm": {}, "entropy": {}},
    }
    first = run(suite, attacks=["cw", "in-rooms"], out="first")
    assert value(first, "firm", "cw", "attack_success") == 1
    assert pd.isna(value(first, "none", "none", "wer"))
    assert first.rows.query("attack == 'in-rooms' and defense == 'firm'")["trial"].tolist() == [0, 1]
    assert (
        first.rows.query("attack == 'cw' and defense == 'firm'")[["noise_score", "recovery_wer"]].notna().all(axis=None)
    )

    env = install_plugin("echo_plugin", ECHO)
    assert "Flags audio whose transcript changes when an echo" in cli("list", "defenses", env=env)
    assert "attack: 1 units cached, 0 left" in cli(
        "run", save(suite), "--defense", "echo", "--attack", "cw", "--dry-run", env=env
    )
    output = cli("run", "suite.yaml", "--defense", "echo", "--jobs", 1, env=env)
    assert "Price (dB)" in output
    assert "arning" not in output
    assert value(benchbox.load("runs/own"), "echo", "adaptive", "auc") >= 0

    cli("export", "first", "exported")
    (exported,) = Path("exported/hf-ctc--cw").glob("*.wav")
    assert (read_audio(exported) - read_audio(exported.parent / "clean" / exported.name)).abs().max() < 0.2
    suite["attacks"] = {"cw": {"use": "precomputed", "path": "exported/hf-ctc--cw"}}
    cli("run", save(suite), "--out", "again", "--cache-dir", "empty", "--jobs", 1)
    again, before = (
        each.rows.query("attack == 'cw'").sort_values("defense") for each in (benchbox.load("again"), first)
    )
    for column in ("answer", "outcome", "score", "snr_db"):
        assert again[column].dropna().tolist() == before[column].dropna().tolist()


# The second is untargeted, and gets fewer than half of the words wrong.
@pytest.mark.parametrize(("made_by", "outcome"), [("cw_modified", "success"), ("univ_pgd", "failure")])
def test_published_whisper_examples_give_their_reported_transcripts(data_dir, made_by, outcome):
    from benchbox_speech import normalise

    folder = data_dir / "published_adversarial"
    pair = pd.read_csv(folder / "pairs.tsv", sep="\t").set_index("attack").loc[made_by]
    clean = folder / pair["original"]
    pd.DataFrame([{"path": clean, "text": pair["reference"]}]).to_csv("clean.csv")
    pd.DataFrame([{"path": folder / pair["adversarial"], "original": clean, "target": pair["target"]}]).to_csv(
        "made.csv"
    )
    suite = {"dataset": {"use": "audio-files", "path": "clean.csv"}, "models": {"whisper": {}}}
    row = run(suite | {"attacks": {"precomputed": {"path": "made.csv"}}}).rows.iloc[-1]
    assert (row["answer"], row["outcome"]) == (normalise(pair["reported_output"]), outcome)
    assert row["snr_db"] == pytest.approx(pair["snr_db"], abs=0.1)


@pytest.mark.slow
def test_a_defense_that_only_transforms_is_ranked_and_an_infeasible_clip_is_no_win(clips):
    class Mutes(SpeechDefense):
        def transform(self, wave, rng):
            return wave * 0

    class Blind(SpeechDefense):
        def score(self, model, wave, rng):
            return 0.0

    soundfile.write("a.wav", clips[2].input[:9600], 16000)
    Path("m.csv").write_text(f"path,text,target\na.wav,our train,go\na.wav,our train,{'word ' * 20}\n")
    suite = {"dataset": {"use": "audio-files", "path": "m.csv"}, "examples": 2, "models": {"hf-ctc": {}}}
    suite["attacks"] = {"psy-imp": {"adaptive": True, "steps": 1, "unaware_steps": 1, "cw_steps": 25}}
    results = run(suite, defenses={"mutes": Mutes(), "blind": Blind()})
    assert results.rows.query("attack == 'psy-imp'")["outcome"].tolist() == [
        "success",
        "infeasible",
        "failure",
        "infeasible",
    ]
    assert [value(results, name, "worst", "robust_accuracy") for name in ("none", "mutes")] == [0, 1]
    assert value(results, "none", "none", "wer") < value(results, "mutes", "none", "wer") == 1
    assert "incomplete: psy-imp needs the detector to have an evasion_loss" in Path("out/README.md").read_text("utf-8")
