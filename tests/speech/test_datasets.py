import functools
import hashlib
import http.server
import io
import shutil
import socket
import tarfile
import threading
from pathlib import Path

import jiwer
import numpy as np
import pytest
import soundfile

from benchbox import InputError, Source
from benchbox_speech import normalise
from benchbox_speech.datasets.audio_files import AudioFiles
from benchbox_speech.datasets.common_voice import CommonVoice
from benchbox_speech.datasets.librispeech import LibriSpeech
from benchbox_speech.datasets.sample_speech import MANIFEST, SampleSpeech
from benchbox_speech.dsp import audio

HERE = Source(0, Path(), Path("downloads"))


def tone(path, seconds=1.0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.1 * np.sin(np.arange(int(16000 * seconds))), 16000)


def test_the_embedded_clips():
    examples = SampleSpeech().load(HERE).test
    assert len(examples) == 80
    assert all(1.5 <= audio.seconds(example.input) <= 2.2 for example in examples)
    assert sum(path.stat().st_size for path in MANIFEST.parent.iterdir()) < 4e6
    assert "synthetic" in SampleSpeech().note


def test_targets_are_other_transcripts_of_similar_length():
    examples = SampleSpeech(targets=3).load(HERE).test
    said = {example.label for example in examples}
    assert len({(example.source, example.target) for example in examples}) == len(examples) == 240
    assert all(example.target in said - {example.label} for example in examples)
    assert np.mean([abs(len(example.target) - len(example.label)) for example in examples]) < 1.5
    reseeded = SampleSpeech(targets=3).load(Source(1, None, Path())).test
    assert [example.target for example in reseeded] != [example.target for example in examples]


def test_clips_and_targets_can_be_pinned():
    (example,) = SampleSpeech(clips={"01-john.flac": "00-ljspeech.flac"}).load(HERE).test
    assert (example.label, example.target) == ("Please close the garden gate.", "The kettle is almost ready.")
    with pytest.raises(InputError, match=r"did you mean '01-john\.flac'"):
        SampleSpeech(clips=["01-john"]).load(HERE)


def test_pins_may_be_a_table():
    def load(table):
        Path("pins.csv").write_text(table, "utf-8-sig")
        return SampleSpeech(clips="pins.csv").load(HERE).test

    assert load("Clip;Target\r\n01-john.flac; 00-ljspeech.flac\r\n") == (
        SampleSpeech(clips={"01-john.flac": "00-ljspeech.flac"}).load(HERE).test
    )
    assert [example.id for example in load("clip\n01-john.flac\n")] == ["01-john.flac"]
    with pytest.raises(InputError, match=r"pins\.csv:3: give a target for every clip or for none"):
        load("clip,target\n01-john.flac,00-ljspeech.flac\n00-ljspeech.flac,\n")
    with pytest.raises(InputError, match=r"pins\.csv:3: the clip '01-john\.flac' is listed twice"):
        load("clip\n01-john.flac\n01-john.flac\n")


def test_a_manifest_as_windows_writes_it():
    tone("data/clips/a.wav")
    Path("data/m.csv").write_bytes(
        "Path;Text;Target\r\nclips\\a.wav;NA;open it\r\nclips/a.wav;;shut it\r\n".encode("utf-8-sig")
    )
    first, second = AudioFiles(path="data/m.csv").load(HERE).test
    assert (first.label, first.target, second.label, second.target) == ("NA", "open it", None, "shut it")
    assert first.source == second.source
    Path("data/m.csv").write_text("path\nclips/a.wav\nclips/b.wav\n")
    with pytest.raises(InputError, match=r"m\.csv:3: no audio file at 'clips/b\.wav'"):
        AudioFiles(path="data/m.csv").load(HERE)


def test_a_folder_without_transcripts_takes_targets_from_other_clips():
    tone("data/a.wav")
    tone("data/deep/b.FLAC", 3)
    Path("data/._a.wav").write_text("a resource fork")
    first, second = AudioFiles(path="data").load(HERE).test
    assert (first.label, first.target, second.target) == (None, second.input, first.input)
    assert [example.id for example in AudioFiles(path="data", max_seconds=2).load(HERE).test] == ["a.wav"]


def test_common_voice_in_both_layouts():
    for name in ("common_voice/clips/a.mp3", "common_voice/clips/b.mp3", "old/cv-valid-test/a.mp3"):
        tone(name)
    Path("common_voice/test.tsv").write_text('client_id\tpath\tsentence\n1\ta.mp3\t"Wait\n2\tb.mp3\tno more"\n')
    Path("old/cv-valid-test.csv").write_text("filename,text,up_votes\ncv-valid-test/a.mp3,hello,1\n")
    assert [example.label for example in CommonVoice().load(HERE).test] == ['"Wait', 'no more"']
    assert [example.label for example in CommonVoice(path="old").load(HERE).test] == ["hello"]
    with pytest.raises(InputError, match="Mozilla Data Collective"):
        CommonVoice(split="dev").load(HERE)


def test_librispeech_is_downloaded_once_and_never_half(mirror):
    tone("LibriSpeech/test-clean/1/2/1-2-0.flac")
    Path("LibriSpeech/test-clean/1/2/1-2.trans.txt").write_text("1-2-0 HELLO THERE\n")
    with tarfile.open("whole", "w:gz") as archive:
        archive.add("LibriSpeech")
    shutil.rmtree("LibriSpeech")
    whole, served = Path("whole").read_bytes(), Path("test-clean.tar.gz")
    dataset = LibriSpeech(mirror=mirror)
    wrong_sum = whole[:-8] + bytes(4) + whole[-4:]
    for broken in (b"<html>Blocked</html>", whole[: len(whole) // 2], wrong_sum):
        served.write_bytes(broken)
        with pytest.raises(InputError, match="unpack the archive yourself"):
            dataset.load(HERE)
    served.write_bytes(whole)
    downloaded = dataset.load(HERE)
    assert downloaded.test[0].label == "HELLO THERE"
    assert "partial copy" in downloaded.note
    assert dataset.load(HERE) == downloaded


def test_real_speech_is_recognised(data_dir, wav2vec2):
    source = Source(0, data_dir, Path("downloads"))
    assert len(LibriSpeech(max_seconds=2.5).load(source).test) >= 97
    for dataset in (LibriSpeech(clips=["61-70968-0016"]), CommonVoice(clips=["sample-000001"])):
        (example,) = dataset.load(source).test
        assert jiwer.cer(normalise(example.label), wav2vec2.transcribe(audio.read_audio(example.input))) < 0.3


@pytest.fixture
def mirror():
    """Serves the working directory on loopback."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path.cwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def archive_of(name, path="test-clean.tar.gz"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_a_download_must_have_its_checksum(mirror):
    checksum = archive_of("LibriSpeech/test-clean/a", "resources/12/test-clean.tar.gz")
    with pytest.raises(InputError, match=f"checksum is {checksum}, not 39fde525"):
        LibriSpeech(mirror=f"{mirror}/resources/12").find(HERE)
    LibriSpeech(mirror=f"{mirror}/resources/12", sha256=checksum).find(HERE)
    assert Path("downloads/LibriSpeech/test-clean/a").is_file()


@pytest.mark.parametrize("name", ["../../outside", "LibriSpeech/../../outside"])
def test_an_archive_cannot_write_outside_its_folder(mirror, name):
    archive_of(name)
    with pytest.raises(InputError, match="outside the destination"):
        LibriSpeech(mirror=mirror).find(HERE)
    assert not list(Path().rglob("outside"))


def test_a_server_that_stays_silent_is_given_up(monkeypatch):
    monkeypatch.setattr("benchbox_speech.datasets.download.SILENT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="timed out"):
        LibriSpeech(mirror=f"http://127.0.0.1:{silent.getsockname()[1]}").find(HERE)
