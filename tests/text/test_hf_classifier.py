from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from benchbox import InputError
from benchbox_text.models.fast.first_token import first_token_only
from benchbox_text.models.hf_classifier import HfClassifier
from helpers import run, value
from toys import reviews, write_table

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = [("a great film", 1), ("an awful film", 0), ("lovely music", 1), ("a dull plot", 0)]


def suite_with(names, **options):
    rows = [(f"{text} {'!' * copy}", names[label]) for text, label in TEXTS for copy in range(3)]
    dataset = {"use": "text-files", "test": write_table(Path("t.csv"), rows)}
    return {"dataset": dataset, "models": {"m": {"use": "hf-classifier", "checkpoint": SST2} | options}}


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (("neg", "pos"), {}),
        ((0, 1), {}),
        (("worse", "better"), {"labels": {"worse": "NEGATIVE", "better": "POSITIVE"}}),
    ],
)
def test_classes_are_matched_by_name(names, options):
    assert value(run(suite_with(names, **options)), "none", "none", "accuracy") == 1


@pytest.mark.parametrize(("names", "message"), [((1, 0), "in another order"), (("worse", "better"), "do not match")])
def test_classes_that_do_not_match_are_refused_before_any_attack(names, message):
    with pytest.raises(InputError, match=message):
        run(suite_with(names) | {"attacks": {"pwws": {}}})
    assert not list(Path("cache").glob("records/*"))


def test_it_answers_as_the_stock_model_and_can_be_attacked():
    texts = ["good", "A long, and in the end rather dull, story.<br />Sorry.", ""]
    network = HfClassifier(checkpoint=SST2).load({}, ["neg", "pos"], "cpu")
    stock = [network.network(**network.tokenizer(text, return_tensors="pt")).logits[0].numpy() for text in texts]
    np.testing.assert_allclose(network.predict(texts), stock, atol=1e-4)
    results = run(suite_with(("neg", "pos")) | {"attacks": {"pwws": {}}, "examples": 4})
    assert value(results, "none", "pwws", "attack_success") > 0
    assert len(results.entries[0].about.model.options["revision"]) == 40


@pytest.mark.parametrize(
    ("kind", "chunk", "cut"),
    [
        *((kind, 0, True) for kind in ("bert", "roberta", "xlm-roberta", "distilbert")),
        ("bert", 2, False),
        ("electra", 0, False),
    ],
)
def test_dropping_the_unread_tokens_changes_no_logit(kind, chunk, cut):
    transformers.set_seed(0)
    sizes = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(kind, **sizes, initializer_range=0.5, chunk_size_feed_forward=chunk)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    batch = {"input_ids": torch.randint(2, 50, (3, 8)), "attention_mask": torch.ones(3, 8).tril(4).long()}
    with first_token_only(network):
        logits, states = network(**batch).logits, network.base_model(**batch)[0]
    assert states.shape[1] == (1 if cut else 8)
    assert network.base_model(**batch)[0].shape[1] == 8
    torch.testing.assert_close(logits, network(**batch).logits, atol=1e-4, rtol=1e-4)


def test_a_training_defense_fine_tunes_every_row_and_new_weights_are_noticed(suite):
    def save_small(seed):
        transformers.set_seed(seed)
        config = transformers.DistilBertConfig(dim=16, hidden_dim=16, n_layers=1, n_heads=1, num_labels=3)
        transformers.DistilBertForSequenceClassification(config).save_pretrained("small")
        transformers.AutoTokenizer.from_pretrained(SST2).save_pretrained("small")

    save_small(0)
    write_table(Path("train.csv"), reviews(300, 1))
    suite["models"] = {"m": {"use": "hf-classifier", "checkpoint": "small", "learning_rate": 0.01, "epochs": 3}}
    suite |= {"defenses": {"sem": suite["attacks"]["pwws"]}, "attacks": {}}
    results = run(suite)
    assert [entry.about.model.options["fine_tune"] for entry in results.entries] == [True, True]
    assert min(value(results, defense, "none", "accuracy") for defense in ("none", "sem")) > 0.9
    before = set(Path("cache/blobs").iterdir())
    save_small(1)
    run(suite, defenses=[])
    assert len(set(Path("cache/blobs").iterdir()) - before) == 1
