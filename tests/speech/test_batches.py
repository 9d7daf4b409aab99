"""The path that a GPU takes, many clips in one pass, run here on the CPU."""

import weakref
from pathlib import Path

import pandas as pd
import pytest
import soundfile
import torch
import transformers

from benchbox import Infeasible
from benchbox_speech import SpeechDefense
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.attacks.gradient.passes import Question, together
from benchbox_speech.models import hf_ctc, whisper
from helpers import run, value


class InBatches(hf_ctc.HfCtc):
    def examples_at_once(self, device):
        return 3


class Careless(SpeechDefense):
    """Draws from the global generator, and fails on one clip."""

    def transform(self, wave, rng):
        if wave.requires_grad and len(wave) == 7000:
            raise ValueError("planted")
        return wave + 1e-3 * torch.randn(len(wave))


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(hf_ctc, "BATCH_FRAMES", 96)
    monkeypatch.setattr(hf_ctc, "FEWEST_FRAMES", 32)
    monkeypatch.setattr(whisper, "BATCH_CLIPS", 2)


def ask(model, *waves):
    return together([Question(model, wave.clone().requires_grad_(), "go") for wave in waves])


def assert_heard_as_alone(model, waves):
    for wave, (heard, gradient) in zip(waves, ask(model, *waves), strict=True):
        alone = model.listen(wave.requires_grad_(), "go")
        (exact,) = torch.autograd.grad(alone.loss, wave)
        assert (heard.transcript, heard.frames) == (alone.transcript, alone.frames)
        assert heard.loss.item() == pytest.approx(alone.loss.item(), rel=1e-4)
        assert (gradient - exact).norm() < 1e-2 * exact.norm()


def test_a_batch_hears_each_clip_as_it_is_heard_alone(wav2vec2, clips):
    lengths = [9000, 5000, 20_000, 7000, 3000]
    assert_heard_as_alone(wav2vec2, [clip.input[:length] for clip, length in zip(clips, lengths, strict=False)])


@pytest.mark.parametrize(
    ("kind", "options", "rows"),
    [
        ("hubert", {}, 3),
        ("wavlm", {}, 3),
        ("wav2vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}, 3),
        ("wav2vec2", {"add_adapter": True}, 1),
        ("data2vec-audio", {}, 1),
    ],
)
def test_other_architectures_are_batched_only_where_that_is_exact(wav2vec2, clips, kind, options, rows):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(kind, conv_dim=[16] * 7, **sizes, **options)
    model = hf_ctc.CtcRecogniser(transformers.AutoModelForCTC.from_config(config), wav2vec2.tokenizer, True)
    waves = [clips[0].input[:9000], clips[1].input[:6000]]
    assert model.batch_shape(waves[0])[0] == rows
    assert_heard_as_alone(model, waves)


def test_a_gradient_is_the_same_to_the_bit_whatever_its_batch_mates(wav2vec2, clips):
    wave, mates = clips[0].input[:7000], [clips[1].input[:10_000], 20 * clips[2].input[:3000]]
    for model in (wav2vec2, wav2vec2.for_search()):
        found = [ask(model, wave)[0], ask(model, *mates, wave)[2], ask(model, mates[1], wave)[1]]
        assert all(torch.equal(gradient, found[0][1]) for _, gradient in found)


def test_a_batch_that_does_not_fit_is_halved_and_the_failed_pass_let_go(wav2vec2, clips, monkeypatch):
    sizes, failed = [], []

    def limited(module, arguments):
        assert all(reference() is None for reference in failed)
        sizes.append(len(arguments[0]))
        if sizes[-1] > 2:
            failed.append(weakref.ref(arguments[0]))
            raise torch.OutOfMemoryError

    monkeypatch.setattr(hf_ctc, "BATCH_FRAMES", 8 * 32)
    monkeypatch.setattr(wav2vec2, "most_rows", wav2vec2.most_rows)
    with wav2vec2.network.base_model.encoder.register_forward_pre_hook(limited):
        assert len(ask(wav2vec2, *(clip.input[:5000] for clip in clips[:3]))) == 3
    assert sizes == [8, 4, 2, 2]


@pytest.mark.slow
def test_whisper_in_batches(clips):
    model = whisper.Whisper().load({}, (), "cpu")
    assert_heard_as_alone(model, [clips[0].input.clone(), clips[1].input.clone()])
    quick = model.for_search()
    assert torch.equal(ask(quick, clips[0].input)[0][1], ask(quick, clips[1].input, clips[0].input)[1][1])


@pytest.mark.slow
@pytest.mark.long
def test_a_run_in_batches_succeeds_and_a_clips_result_ignores_its_mates(clips, monkeypatch):
    for name, length in {"a": 9600, "b": 7000, "c": 8000}.items():
        soundfile.write(f"{name}.wav", clips[2].input[:length].numpy(), 16000)
    pd.DataFrame({"path": ["a.wav", "b.wav", "c.wav"], "target": "go"}).to_csv("clips.csv", index=False)
    suite = {"dataset": {"use": "audio-files", "path": str(Path("clips.csv").absolute())}}
    attacks = {"cw": CarliniWagner(steps=25), "aware": CarliniWagner(adaptive=True, steps=2, unaware_steps=25)}
    options = {"models": {"model": InBatches()}, "attacks": attacks, "defenses": {"careless": Careless()}}
    sizes = []
    monkeypatch.setattr(
        "benchbox_speech.attacks.gradient.passes.together", lambda each: sizes.append(len(each)) or together(each)
    )
    monkeypatch.setattr("benchbox.engine.observer.SCORING_DRAWS", 1)
    monkeypatch.setattr("benchbox.engine.observer.SELECTION_DRAWS", 1)

    many = run(suite, **options)
    assert sizes == [3] * 25 + [2] * 2
    assert value(many, "none", "cw", "attack_success") > 0.5
    failed = many.rows[many.rows.outcome == "error"]
    assert failed[["defense", "attack", "example"]].to_numpy().tolist() == [["careless", "aware", "b.wav"]]

    one = run(suite, examples=1, cache_dir="other-cache", out="other", **options)
    same = many.rows[many.rows.example.isin(one.rows.example)]
    assert same.snr_db.dropna().tolist() == one.rows.snr_db.dropna().tolist() != []


def test_an_attack_with_a_run_of_its_own_is_not_batched():
    class Own(CarliniWagner):
        def run(self, target, example, rng):
            raise Infeasible

    assert [each.examples_at_once(hf_ctc.HfCtc(), "cuda") for each in (CarliniWagner(), Own())] == [16, 1]
    assert CarliniWagner().examples_at_once(hf_ctc.HfCtc(), "cpu") == 1
