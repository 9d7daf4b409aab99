from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import torch

from benchbox import InputError, read_table
from benchbox_speech import read_audio
from benchbox_speech.dsp import audio


@pytest.mark.parametrize(
    ("rate", "channels", "subtype"), [(8000, 1, "PCM_16"), (44100, 2, "PCM_24"), (48000, 1, "FLOAT")]
)
def test_one_utterance_in_any_format_gives_one_transcript(wav2vec2, clips, rate, channels, subtype):
    wave = clips[3].input
    soundfile.write("a.wav", np.tile(soxr.resample(wave.numpy(), 16000, rate)[:, None], channels), rate, subtype)
    read = read_audio(Path("a.wav"))
    assert abs(len(read) - len(wave)) <= 2
    assert audio.rms(read) == pytest.approx(audio.rms(wave), rel=0.1)
    assert wav2vec2.transcribe(read) == wav2vec2.transcribe(wave)


def test_stored_audio_clips_instead_of_wrapping_and_then_stays_as_it_is():
    stored = audio.from_wav(audio.to_wav(torch.tensor([0.999, 1.0, 1.2, -1.2, 1e-5])))
    assert (stored * 32768).tolist() == [32735, 32767, 32767, -32768, 0]
    assert torch.equal(audio.from_wav(audio.to_wav(stored)), stored)


def test_unreadable_empty_and_overlong_files_are_named():
    Path("page.wav").write_text("<html>")
    soundfile.write("empty.wav", np.zeros(0), 16000)
    soundfile.write("long.wav", np.zeros(61 * 1000), 1000)
    soundfile.write("unscaled.wav", np.full(100, 3000.0), 16000, "FLOAT")
    for name, reason in {
        "page": "Convert it",
        "empty": "samples",
        "long": "at most 60",
        "unscaled": "from -1 to 1",
    }.items():
        with pytest.raises(InputError, match=f"{name}.wav: .*{reason}"):
            read_audio(Path(f"{name}.wav"))


def test_ordinary_files_are_read_at_the_right_rate_and_level(data_dir):
    folder, levels = data_dir / "audio_formats", []
    for _, row in read_table(folder / "manifest.tsv", ["path", "seconds"]):
        if not row["seconds"]:
            with pytest.raises(InputError, match=Path(row["path"]).name):
                read_audio(folder / row["path"])
            continue
        wave = read_audio(folder / row["path"])
        assert len(wave) / 16000 == pytest.approx(float(row["seconds"]), abs=0.06)
        assert wave.abs().max() <= 1
        levels += [audio.rms(wave)] if row["path"].startswith("speech_recognition") else []
    # Those eight are one recording.
    assert len(levels) == 8
    assert max(levels) < 1.05 * min(levels)


SPEECH = 0.3 * np.sin(np.arange(16000) / 5) * np.hanning(16000)


@pytest.mark.parametrize(
    ("samples", "subtype", "what"),
    [
        (np.c_[SPEECH, -SPEECH], "PCM_16", "loudest channel"),
        (np.c_[-0.8 * SPEECH, SPEECH] + 0.1, "PCM_16", "loudest channel"),
        (np.c_[SPEECH, 0 * SPEECH], "PCM_16", "mixed down"),
        (10 * SPEECH, "FLOAT", "scaled down"),
        (1e-5 * SPEECH, "FLOAT", "scaled up"),
        (1e-3 * SPEECH, "PCM_24", "scaled up"),
    ],
)
def test_reading_keeps_the_sound_and_says_what_it_did(samples, subtype, what):
    soundfile.write("a.wav", samples, 16000, subtype)
    wave, (done,) = audio.convert(Path("a.wav"))
    assert abs(np.corrcoef(wave, SPEECH)[0, 1]) > 0.9999
    assert what in done


@pytest.mark.parametrize("subtype", ["GSM610", "IMA_ADPCM", "MS_ADPCM", "ULAW", "G721_32"])
def test_telephone_formats_are_read(subtype):
    soundfile.write("a.wav", soxr.resample(SPEECH, 16000, 8000), 8000, subtype)
    assert np.corrcoef(read_audio(Path("a.wav"))[:16000], SPEECH)[0, 1] > 0.9
