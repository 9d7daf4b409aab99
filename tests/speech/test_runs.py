"""Whole runs on toy recognisers, whose answers are known."""

import os
import random
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import torch

import benchbox
from benchbox import InputError
from benchbox_speech import Heard, Recogniser, SpeechModel
from benchbox_speech.attacks.cw import CarliniWagner
from helpers import audit_cell, page, run, value
from toys import write_table

TONE = 0.2 * np.sin(np.arange(8000) / 5)
KEY = torch.cos(torch.arange(8000) * 1.3)


class Gullible(Recogniser):
    """Hears "open" in whatever holds enough of one high tone."""

    def level(self, wave):
        return wave @ KEY[: len(wave)] / 8000

    def decode(self, wave):
        return "open" if self.level(wave) > 0.002 else "hello"

    def listen(self, wave, *texts):
        return Heard(-self.level(wave), self.decode(wave))


def model(recogniser=Gullible):
    class Toy(SpeechModel):
        offers = frozenset({"gradients"})

        def load(self, state, classes, device):
            return recogniser(torch.nn.Linear(1, 1))

    return {"toy": Toy()}


def suite_of(*clips):
    """Each clip is the arguments of `soundfile.write` after the name."""
    for number, clip in enumerate(clips):
        soundfile.write(f"{number}.wav", *clip)
    rows = [(f"{number}.wav", "hello", "open") for number in range(len(clips))]
    dataset = {"use": "audio-files", "path": write_table(Path("m.csv"), rows, ("path", "text", "target"))}
    return {"dataset": dataset, "budget": {"min_snr_db": 20}}


@pytest.mark.parametrize("offset", [0, 0.5])
def test_an_offset_is_no_signal(offset):
    attack = CarliniWagner(steps=2, step_size=30_000)
    row = run(suite_of((TONE + offset, 16000)), models=model(), attacks={"cw": attack}).rows.iloc[-1]
    delta = soundfile.read(Path("out", row["input"]))[0] - soundfile.read("0.wav")[0]
    assert row["outcome"] == "success"
    assert row["snr_db"] == pytest.approx(20 * np.log10(TONE.std() / np.sqrt(np.mean(delta**2))), abs=0.01)
    assert 20 <= row["snr_db"] < 20.1
    assert row["peak_db"] == pytest.approx(20 * np.log10(abs(delta).max() / 0.2), abs=0.05)


def test_the_page_says_what_was_done_to_the_audio():
    clips = [
        (soxr.resample(TONE, 16000, 8000), 8000),
        (np.c_[TONE, TONE], 16000),
        (np.c_[TONE, -TONE], 16000),
        (15 * TONE, 16000, "FLOAT"),
        (TONE, 16000),
    ]
    said = page(run(suite_of(*clips), models=model()))
    for what in ("resampled from 8 kHz", "mixed down from 2 channels", "cut to the loudest channel", "scaled down"):
        assert f"1 of 5 inputs was {what}" in said


def test_a_silent_clip_is_not_robust():
    results = run(suite_of((0 * TONE, 16000)), models=model(), attacks={"cw": CarliniWagner(steps=2)})
    assert audit_cell(results)[0] == "–"
    assert results.rows["outcome"].iloc[-1] == "infeasible"


def test_audio_that_does_not_transfer_earns_no_rank():
    suite = suite_of((TONE, 16000))
    soundfile.write("made.wav", 1.01 * TONE, 16000)
    table = write_table(Path("made.csv"), [("made.wav", "0.wav", "open")], ("path", "id", "target"))
    rank, audit = audit_cell(run(suite | {"attacks": {"precomputed": {"path": table}}}, models=model()))
    assert (rank, "no attack fooled even the undefended model" in audit) == ("–", True)


@pytest.mark.parametrize("chance", [random.random, random.SystemRandom().random], ids=["global", "its own"])
def test_a_recogniser_that_samples_is_judged_and_attacked_on_draws(chance):
    class Samples(Gullible):
        def decode(self, wave):
            return "open" if self.level(wave) > 0.004 * chance() else random.choice(["hello", "hullo", "yellow"])

    attack = CarliniWagner(steps=30, draws=2)
    rows = run(suite_of((TONE, 16000)), models=model(Samples), attacks={"cw": attack}).rows
    assert rows["draws"].tolist() == [33, 33]
    assert 0 < rows["word_errors"][0] < 1
    assert rows["queries"][1] == 60


def test_a_recogniser_must_write_text():
    class Lists(Gullible):
        def decode(self, wave):
            return {"text": "hello"}

    with pytest.raises(InputError, match="decode must return the transcript as a str"):
        run(suite_of((TONE, 16000)), models=model(Lists))


def test_a_redeployed_recogniser_shows_in_noise_though_clean_clips_sound_the_same(monkeypatch):
    class Hosted(Gullible):
        def decode(self, wave):
            return os.environ["IN_NOISE"] if wave.diff().std() > 0.1 else "hello"

    for heard, work in (("yellow", 1), ("yellow", 0), ("mellow", 1)):
        monkeypatch.setenv("IN_NOISE", heard)
        before = set(Path("cache").glob("records/*/*"))
        run(suite_of((TONE, 16000)), models=model(Hosted))
        # One file is the check's own.
        assert len(set(Path("cache").glob("records/*/*")) - before) == 1 + work


def test_other_audio_under_the_same_ids_does_not_replace_a_result():
    first = run(suite_of((TONE, 16000)), models=model()).rows["input"][0]
    assert value(run(suite_of((0.9 * TONE, 16000)), models=model()), "none", "none", "wer") == 0
    (kept,) = Path("out/earlier").iterdir()
    assert benchbox.load(kept).rows["input"][0] == first
    assert (kept / first).is_file()


def test_common_voice_by_path_reads_only_the_clips_that_it_uses(monkeypatch):
    Path("release/clips").mkdir(parents=True)
    for name in "abcd":
        soundfile.write(f"release/clips/{name}.mp3", TONE, 16000)
    Path("release/test.tsv").write_text("path\tsentence\na.mp3\thello\nb.mp3\topen\nc.mp3\tshut\n")
    hashed, digest = set(), benchbox.support.digests.file_digest
    monkeypatch.setattr("benchbox.support.digests.file_digest", lambda path: hashed.add(path.name) or digest(path))
    rows = run({"dataset": {"use": "common-voice", "path": "release"}, "examples": 1}, models=model()).rows
    assert {name for name in hashed if name.endswith(".mp3")} == {f"{rows['example'][0]}.mp3"}
