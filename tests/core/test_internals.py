"""The private parts of torch and transformers that benchbox uses still do what it takes them to do."""

import re
from pathlib import Path

import psutil
import pytest
import torch
import transformers
from torch import nn

from benchbox.toolkit import internals
from helpers import ROOT


def test_a_change_in_place_raises_a_tensors_version():
    layer = nn.BatchNorm1d(2).requires_grad_(False)
    seen = [internals.own_tensor_versions(layer)]
    for tensor in (layer.weight, layer.running_mean):
        tensor.add_(1)
        assert internals.own_tensor_versions(layer) not in seen
        seen.append(internals.own_tensor_versions(layer))


def test_a_copy_with_another_child_leaves_the_original_alone():
    original = nn.Sequential(nn.Identity())
    twin = internals.with_child(original, "0", nn.ReLU())
    assert (twin(-torch.ones(1)).item(), original(-torch.ones(1)).item()) == (0, -1)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_onednn_multiplies_as_torch_does():
    arguments = torch.randn(2, 9, 16), torch.randn(4, 16), torch.randn(4)
    torch.testing.assert_close(internals.onednn_linear(*arguments), nn.functional.linear(*arguments))


@pytest.mark.skipif(not psutil.LINUX, reason="it reads the processor's flags as Linux lists them")
def test_bfloat16_is_seen_where_the_processor_has_it():
    assert internals.cpu_has_bfloat16() == ("avx512_bf16" in Path("/proc/cpuinfo").read_text())


@pytest.fixture
def tiny():
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "conv_dim": [4] * 7}
    return transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**sizes)).eval()


def test_frames_are_counted_without_a_pass(tiny):
    for samples in (400, 719, 720, 4000):
        assert internals.ctc_frames(tiny, samples) == tiny(torch.zeros(1, samples)).logits.shape[1]


def test_the_choice_of_attention_takes_effect(tiny, monkeypatch):
    calls, fused = [], nn.functional.scaled_dot_product_attention
    monkeypatch.setattr(
        nn.functional, "scaled_dot_product_attention", lambda *a, **k: calls.append(1) or fused(*a, **k)
    )
    for name in ("eager", "sdpa"):
        internals.set_attention(tiny, name)
        tiny(torch.zeros(1, 4000))
        assert (internals.attention_of(tiny), bool(calls)) == (name, name == "sdpa")


def test_generation_settings_are_no_longer_marked_as_the_models():
    settings = transformers.GenerationConfig.from_model_config(transformers.WhisperConfig())
    before = settings.to_dict()
    internals.keep_settings(settings)
    # A mark that transformers no longer keeps would show up here as a new key.
    assert settings.to_dict().keys() == before.keys()
    assert settings.to_dict() != before


def test_no_other_module_reaches_into_them():
    private = re.compile(r"torch\.ops|\b(?:torch|transformers|network|config|module)(?:\.\w+)*\._[a-z]|\._modules")
    sources = [*(ROOT / "benchbox").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")]
    assert [path.name for path in sources if private.search(path.read_text("utf-8"))] == ["internals.py"]
