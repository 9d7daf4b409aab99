import json
import shutil
from pathlib import Path

import pytest
import soundfile
import torch
import transformers
from huggingface_hub import hf_hub_download

from benchbox import InputError, Source
from benchbox_speech import normalise
from benchbox_speech.models.hf_ctc import HfCtc
from benchbox_speech.models.whisper import Whisper
from helpers import run
from toys import write_table

pytestmark = pytest.mark.network


@pytest.fixture(scope="module")
def whisper():
    return Whisper().load({}, (), "cpu")


def test_hf_ctc_gives_the_stock_pipelines_transcripts(wav2vec2, clips):
    extractor = transformers.AutoFeatureExtractor.from_pretrained(HfCtc().checkpoint)
    stock = transformers.pipeline(
        "automatic-speech-recognition", wav2vec2.network, tokenizer=wav2vec2.tokenizer, feature_extractor=extractor
    )
    waves = [clips[0].input, clips[3].input * 0.05, clips[2].input + 0.03 * torch.randn(len(clips[2].input))]
    assert wav2vec2.predict(waves) == [normalise(stock(wave.numpy())["text"]) for wave in waves]
    assert wav2vec2.transcribe(clips[3].input) == normalise(clips[3].label)


def test_clips_of_any_length_give_finite_losses_whatever_their_batch(wav2vec2, clips):
    waves = [clips[0].input[:8000], torch.cat([clips[3].input, clips[2].input]), torch.zeros(10)]
    assert wav2vec2.predict(waves) == [normalise(wav2vec2.decode(wave)) for wave in waves]
    assert all(wav2vec2.loss(wave, "a").isfinite() for wave in waves)


def test_the_gradient_is_the_true_one_and_the_search_copy_hears_alike(wav2vec2, clips):
    wave = clips[0].input.clone().requires_grad_()
    heard = wav2vec2.listen(wave, "open the door")
    (gradient,) = torch.autograd.grad(heard.loss, wave)
    step = 5e-6 * gradient / gradient.norm()
    with torch.no_grad():
        rise = wav2vec2.loss(wave + step, "open the door") - wav2vec2.loss(wave - step, "open the door")
    assert float(rise) == pytest.approx(float(2 * step @ gradient), rel=0.1)
    quick = wav2vec2.for_search().listen(wave, "open the door")
    assert quick.transcript == heard.transcript == wav2vec2.transcribe(wave)
    assert quick.loss.item() == pytest.approx(heard.loss.item(), rel=0.05)
    assert next(wav2vec2.parameters()).dtype == torch.float32


def test_a_checkpoint_may_be_a_folder(wav2vec2, clips):
    wav2vec2.network.save_pretrained("local")
    transformers.AutoProcessor.from_pretrained(HfCtc().checkpoint).save_pretrained("local")
    local = HfCtc(checkpoint="local").resolve(Source(0, None, None))
    assert local.load({}, (), "cpu").transcribe(clips[3].input) == wav2vec2.transcribe(clips[3].input)


def test_an_unknown_checkpoint_is_bad_input():
    with pytest.raises(InputError, match="is no folder, and the hub did not serve it"):
        HfCtc(checkpoint="./no/such/folder").resolve(Source(0, None, None))


@pytest.mark.parametrize("seconds", [0.01, 2, 30])
def test_whispers_front_end_equals_the_stock_one(whisper, clips, seconds):
    wave = clips[0].input.repeat(20)[4000 : 4000 + int(16000 * seconds)]
    stock = whisper.extractor(wave.numpy(), sampling_rate=16000, return_tensors="pt").input_features[0]
    torch.testing.assert_close(whisper.log_mel(wave), stock, atol=1e-4, rtol=0)


def test_whisper_transcribes_and_has_gradients(whisper, clips):
    wave = clips[3].input.clone().requires_grad_()
    assert whisper.transcribe(wave) == normalise(clips[3].label)
    right, wrong = whisper.listen(wave, clips[3].label.upper()), whisper.listen(wave, "OPEN THE DOOR")
    assert (right.transcript, wrong.transcript) == (normalise(clips[3].label), "")
    assert right.loss < wrong.loss / 5
    assert 0 < torch.autograd.grad(wrong.loss, wave)[0].norm() < torch.inf
    with pytest.raises(InputError, match="at most 30 seconds"):
        whisper.transcribe(torch.zeros(31 * 16000))


def suite_of(clips, model, count=2, **options):
    for number, clip in enumerate(clips[:count]):
        soundfile.write(f"{number}.wav", clip.input, 16000)
    rows = [(f"{number}.wav", clip.label) for number, clip in enumerate(clips[:count])]
    dataset = {"use": "audio-files", "path": write_table(Path("m.csv"), rows, ("path", "text"))}
    return {"dataset": dataset, "models": {model: options}}


def test_a_recogniser_without_its_head_is_refused(clips):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "conv_dim": [8] * 7}
    transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**sizes)).save_pretrained("bare")
    transformers.AutoProcessor.from_pretrained(HfCtc().checkpoint).save_pretrained("bare")
    with pytest.raises(InputError, match=r"lacks the weights lm_head\.bias, lm_head\.weight.*fine-tuned"):
        run(suite_of(clips, "hf-ctc", checkpoint="bare"))


@pytest.fixture
def whisper_folder(whisper):
    cached = Path(hf_hub_download(Whisper().checkpoint, "config.json")).parent
    return shutil.copytree(cached, Path("copy").absolute())


def test_a_whisper_without_its_generation_settings_gives_the_stock_transcript(whisper_folder, clips):
    (whisper_folder / "generation_config.json").unlink()
    stock = transformers.pipeline("automatic-speech-recognition", str(whisper_folder), device="cpu")
    rows = run(suite_of(clips, "whisper", 1, checkpoint=str(whisper_folder))).rows
    assert rows["answer"].tolist() == [normalise(stock(clips[0].input.numpy())["text"])] == [normalise(clips[0].label)]


def test_an_english_only_whisper_refuses_another_language(whisper_folder, clips):
    settings = json.loads((path := whisper_folder / "generation_config.json").read_text())
    path.write_text(json.dumps(settings | {"is_multilingual": False}))
    with pytest.raises(InputError, match="knows only English, and not 'de'"):
        run(suite_of(clips, "whisper", checkpoint=str(whisper_folder), language="de"))


def test_whisper_is_not_left_to_translate_another_language(whisper, clips, monkeypatch):
    assert {whisper.evident_language(clip.input) for clip in clips[:2]} <= {"en", None}
    monkeypatch.setattr(type(whisper), "evident_language", lambda self, wave: "de")
    with pytest.raises(InputError, match="Set `language: de`"):
        run(suite_of(clips, "whisper"))


@pytest.mark.parametrize("user", [{"models": {"whisper": {}}}, {"defenses": {"multi-asr": {}}}], ids=str)
def test_a_clip_too_long_for_whisper_is_refused_before_any_work(clips, user):
    suite = suite_of(clips, "hf-ctc") | user
    soundfile.write("1.wav", torch.zeros(35 * 16000), 16000)
    with pytest.raises(InputError, match=r"1\.wav lasts 35\.0 s.*max_seconds"):
        run(suite)
    assert not Path("cache").exists()
