"""Whatever loads answers as its stock pipeline does, alone or in a batch, or is refused with the cause."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from benchbox import Example, InputError, ThreatModel, generator
from benchbox_text import TextTarget, TrainingStep
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.attacks.random import Random
from benchbox_text.attacks.textfool import Textfool
from benchbox_text.budget import TextBudget
from benchbox_text.models import transformer
from benchbox_text.models.hf_classifier import HfClassifier
from benchbox_text.task import TEXT
from helpers import page, run, value
from text_toys import save_tokenizer, small
from toys import BAD, GOOD, reviews, write_table

TEXTS = [" ".join(text.split()[: 2 + number % 9]) for number, (text, _) in enumerate(reviews(40, 0))]


def suite_of(rows=None, **options):
    dataset = {"use": "text-files", "test": write_table(Path("t.csv"), rows or reviews(12, 2))}
    return {"dataset": dataset, "models": {"m": {"use": "hf-classifier", "checkpoint": "m"} | options}}


def loaded(**options):
    return HfClassifier(checkpoint="m", **options).load({}, ["neg", "pos"], "cpu")


def stock_logits(network, texts, **options):
    tokenizer = transformers.AutoTokenizer.from_pretrained("m")
    with torch.no_grad():
        return torch.cat([network(**tokenizer(text, return_tensors="pt", **options)).logits for text in texts]).numpy()


@pytest.mark.parametrize("head", ["AutoModel", "AutoModelForMaskedLM"])
def test_a_checkpoint_without_a_head_is_refused_unless_one_is_trained(head, suite):
    small(head=head)
    with pytest.raises(InputError, match=r"lacks the weights .*classifier\.weight.*fine_tune"):
        run(suite_of())
    assert not list(Path("cache").glob("records/*"))
    assert not run(suite | {"models": suite_of(fine_tune=True, epochs=1)["models"], "attacks": {}}).failed


def test_fine_tuning_does_not_excuse_a_missing_layer(suite):
    small()
    config = json.loads(Path("m/config.json").read_text())
    Path("m/config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    with pytest.raises(InputError, match=r"lacks the weights bert\.encoder\.layer\.1"):
        run(suite | {"models": suite_of(fine_tune=True)["models"]})


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta"])
def test_a_folder_without_its_tokenizer_is_refused(kind):
    small(kind)
    for file in [*Path("m").glob("tokenizer*"), *Path("m").glob("special*")]:
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        run(suite_of())


def test_an_answer_that_the_data_has_no_class_for_is_wrong():
    network = small(id2label={0: "negative", 1: "neutral", 2: "positive"})
    network.classifier.bias.data[1] = 100
    network.save_pretrained("m")
    results = run(suite_of())
    assert value(results, "none", "none", "accuracy") == 0
    assert set(results.rows["answer"]) == {"neutral"}
    assert "can also answer neutral" in page(results)


BART = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
ARCHITECTURES = {
    "xlnet": (
        {"d_head": 8, "d_inner": 16},
        {"template": "$A [SEP] [CLS]:2", "inputs": ["input_ids", "token_type_ids"]},
    ),
    "fnet": ({}, {"inputs": ["input_ids", "token_type_ids"]}),
    "gpt2": ({"pad_token_id": None, "eos_token_id": 2, "bos_token_id": 3}, {"template": "$A [SEP]"}),
    "bart": (BART | {"decoder_attention_heads": 2, "eos_token_id": 2, "init_std": 0.5}, {}),
    **{kind: ({}, {}) for kind in transformer.PADDABLE},
}


@pytest.mark.parametrize("kind", sorted(ARCHITECTURES))
def test_a_batch_gives_each_text_the_logits_that_it_gets_alone(kind, monkeypatch):
    settings, tokenizer = ARCHITECTURES[kind]
    if kind == "xlnet":
        # Its configuration knows these sizes under other names, and works out d_head from them.
        monkeypatch.setattr("text_toys.SIZES", {"d_model": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.5})
    network = small(kind, **settings)
    save_tokenizer("m", **tokenizer)
    texts = [*TEXTS, "good [SEP]"]
    stock = stock_logits(network, texts)
    assert stock.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(loaded().predict(texts), stock, atol=1e-4, rtol=1e-4)


def test_an_architecture_that_is_batched_wrongly_is_refused(monkeypatch):
    small("fnet")
    save_tokenizer("m", inputs=["input_ids"])
    monkeypatch.setattr(transformer.TransformerClassifier, "forward", lambda self, ids, _: self._pass(ids, ids, None))
    with pytest.raises(InputError, match="other logits here than in its stock pipeline"):
        run(suite_of())


@pytest.mark.parametrize(("kind", "tokens"), [("bert", 32), ("roberta", 30)])
def test_a_long_text_is_cut_to_the_models_positions(kind, tokens):
    network, long = small(kind, max_position_embeddings=32), "good film " * 100
    assert not run(suite_of([*reviews(12, 2), (long, "pos")])).failed
    cut = stock_logits(network, [long], truncation=True, max_length=tokens)
    np.testing.assert_allclose(loaded().predict([long]), cut, atol=1e-4)
    with pytest.raises(InputError, match=f"positions for only {tokens} tokens"):
        run(suite_of(max_length=64))


def test_a_model_with_many_positions_reads_past_512_tokens():
    network, long = small(max_position_embeddings=1024), "film " * 600 + "good " * 300
    np.testing.assert_allclose(loaded().predict([long]), stock_logits(network, [long]), atol=1e-4)


@pytest.mark.parametrize(("name", "high", "low"), [("LABEL_0", "pos", "neg"), ("abusive", "abusive", "fine")])
def test_one_logit_is_read_as_a_sigmoid(name, high, low):
    network = small(id2label={0: name})
    texts = sorted(set(TEXTS))
    network.classifier.bias.data -= float(np.median(stock_logits(network, texts)) + 1e-3)
    network.save_pretrained("m")
    scores = transformers.pipeline("text-classification", model="m", device="cpu")(texts)
    rows = [(text, high if each["score"] > 0.5 else low) for text, each in zip(texts, scores, strict=True)]
    assert value(run(suite_of(rows)), "none", "none", "accuracy") == 1


def test_a_regression_head_is_refused():
    small(id2label={0: "stars"}, problem_type="regression")
    with pytest.raises(InputError, match="predicts a number, not a class"):
        run(suite_of())


class Plants:
    def __reduce__(self):
        return Path.touch, (Path("planted"),)


def test_a_pickle_gives_its_weights_and_runs_no_code():
    network = small()
    Path("m/model.safetensors").unlink()
    torch.save(network.state_dict(), "m/pytorch_model.bin")
    np.testing.assert_allclose(loaded().predict(TEXTS), stock_logits(network, TEXTS), atol=1e-4)
    Path("m/pytorch_model.bin").write_bytes(pickle.dumps(Plants(), protocol=2))
    with pytest.raises(InputError, match="cannot be loaded"):
        loaded()
    assert not Path("planted").exists()


def test_a_tokenizer_with_only_its_sentencepiece_model_loads():
    import sentencepiece

    # Only the tokenizer is DeBERTa's, since that model of transformers 4 does not import under the current torch.
    small(vocab_size=64, tokenizer_class="DebertaV2Tokenizer")
    for file in [*Path("m").glob("tokenizer*"), *Path("m").glob("special*")]:
        file.unlink()
    pieces = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "vocab_size": 40, "minloglevel": 2}
    pieces |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(TEXTS), model_prefix="m/spm", **pieces)
    own = sentencepiece.SentencePieceProcessor("m/spm.model").encode("good film")
    assert list(loaded().encode(["good film"])[0]) == [1, *own, 2]


def attacked(kind, network, text, **options):
    target = TextTarget(TEXT, network, None, ThreatModel(TEXT.goal, TextBudget()), generator(0))
    example = Example("", text, int(network.predict([text]).argmax()))
    return kind(spend_budget=True, **options).run(target, example, generator(1))


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("kind", [Random, Textfool, Pwws])
def test_only_words_that_the_model_reads_are_swapped(kind, side):
    small()
    save_tokenizer("m", truncation_side=side)
    Path("s.json").write_text(json.dumps({"film": [*GOOD, *BAD]}))
    found = attacked(kind, loaded(max_length=8), " ".join(["film"] * 40), synonyms="s.json").split()
    found = found if side == "right" else found[::-1]
    assert found[:6] != ["film"] * 6
    assert found[6:] == ["film"] * 34


@pytest.mark.parametrize(
    ("kind", "options"), [(Random, {}), (Textfool, {}), (Pwws, {}), (Pwws, {"variant": "textattack"})]
)
def test_special_tokens_are_never_attacked(kind, options):
    small()
    Path("s.json").write_text(json.dumps({word: [*GOOD, *BAD] for word in ("sep", "film", "plot")}))
    found = attacked(kind, loaded(), "film [SEP] plot film [SEP] plot", synonyms="s.json", **options)
    assert found != "film [SEP] plot film [SEP] plot"
    assert found.count("[SEP]") == 2


def test_a_batch_that_does_not_fit_the_device_is_halved():
    network, ours, sizes = small(), loaded(), []

    def limited(module, arguments, keywords):
        sizes.append(len(keywords["input_ids"]))
        if sizes[-1] > 5:
            raise torch.OutOfMemoryError

    ours.network.register_forward_pre_hook(limited, with_kwargs=True)
    np.testing.assert_allclose(ours.predict(TEXTS), stock_logits(network, TEXTS), atol=1e-4)
    assert sizes[0] > 2 * 5


@pytest.mark.parametrize("kind", ["bert", "fnet"], ids=["padded", "by length"])
def test_a_shift_of_the_embeddings_onto_other_words_gives_their_logits(kind):
    small(kind)
    save_tokenizer("m", inputs=["input_ids"])
    network = loaded()
    first, second = (
        TrainingStep(network, texts, *network.padded(network.encode(texts)), torch.tensor([0, 1]))
        for texts in (["good film", "bad plot cast story"], ["dull scene", "great plot cast music"])
    )
    torch.testing.assert_close(first.logits(second.embeddings - first.embeddings), second.logits())
    assert not first.logits().allclose(second.logits())
    torch.testing.assert_close(first.word_embeddings(["good film"])[0], first.embeddings[0, 1:3].mean(0))
