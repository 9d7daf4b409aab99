import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from benchbox import Example, InputError, ThreatModel, Training, generator
from benchbox_text import Classifier, Text, TextTarget, WordDefense, probabilities
from benchbox_text.attacks.pwws import TEXTATTACK_WORD
from benchbox_text.budget import TextBudget
from benchbox_text.defenses.rse import RandomSubstitution
from benchbox_text.defenses.sem import SynonymEncoding
from benchbox_text.models import lstm, trainer
from benchbox_text.models.lstm import BiLstm, Lstm
from benchbox_text.models.word_cnn import WordCnn
from benchbox_text.models.word_model import WordClassifier
from benchbox_text.task import TEXT
from toys import FILLER, GOOD, reviews

MODELS = [WordCnn, Lstm, BiLstm]
VOCABULARY = [*FILLER, *GOOD, "the", "movie", "tale"]


def untrained(kind, width=16):
    network = kind(max_length=40).build(VOCABULARY, ["a", "b", "c"], [width])
    network.tables[0].weight.data[1:].normal_()
    return network.eval().requires_grad_(False)


def training(model, folder="checkpoint"):
    examples = [Example(str(n), text, int(label == "pos")) for n, (text, label) in enumerate(reviews(240, 0))]
    return Training(model, examples[40:], examples[:40], ["neg", "pos"], 0, "cpu", Path(folder))


class Context(WordDefense):
    """Has no quick way for edits."""

    def substitute(self, words, rng):
        shift = int(torch.randint(3, (), generator=rng))
        return words[shift:] + words[:shift]


@pytest.mark.parametrize("kind", MODELS)
def test_padding_cannot_change_a_prediction(kind):
    network = untrained(kind)
    rows = network.encode(["", "good", "the film", "great plot " * 6, "dull story " * 40])
    alone = np.concatenate([network.run_batch([row]) for row in rows])
    np.testing.assert_allclose(network.run_batch(rows), alone, atol=1e-5)
    np.testing.assert_allclose(network.logits(rows), alone, atol=1e-5)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("length", [1, 4, 9, 45])
def test_edits_score_as_the_forward_pass(kind, length):
    network, rng = untrained(kind), random.Random(length)
    words = rng.choices([*VOCABULARY, "unseen"], k=length)
    edits = [(place, word) for place in range(length) for word in rng.sample([*VOCABULARY, "unseen"], 5)]
    rows = [network.encode_words([*words[:place], word, *words[place + 1 :]]) for place, word in edits]
    np.testing.assert_allclose(network.edited_logits(words, edits), Classifier.logits(network, rows), atol=1e-5)


@pytest.mark.parametrize("kind", [Lstm, BiLstm])
def test_lstm_edits_hold_with_saturated_gates_an_odd_width_and_any_batching(kind, monkeypatch):
    network, rng = untrained(kind, width=25), np.random.default_rng(0)
    network.tables[0].weight.data *= 30
    ids = rng.integers(1, len(VOCABULARY), 30).tolist()
    edits = np.stack([rng.integers(30, size=50), rng.integers(1, len(VOCABULARY), 50)], axis=1)
    together = network.score_edits(ids, edits)
    np.testing.assert_allclose(together, WordClassifier.score_edits(network, ids, edits), atol=1e-5)
    monkeypatch.setattr(lstm, "STEPS_PER_BATCH", 1)
    np.testing.assert_array_equal(network.score_edits(ids, edits), together)


@pytest.mark.parametrize(
    "defense",
    [
        RandomSubstitution(),
        RandomSubstitution(min_rate=0, max_rate=1),
        RandomSubstitution(min_rate=0.4, max_rate=0.5, votes=3),
        SynonymEncoding().with_state({"codes": {"movie": "film", "great": "good"}}),
        Context(),
    ],
    ids=["rse", "rse-wide", "rse-votes", "sem", "context"],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_quick_path_equals_the_defended_system_under_shared_draws(defense, seed):
    network, rng = untrained(WordCnn), random.Random(seed)
    text = Text.split(" ".join(rng.choices([*VOCABULARY, "The", "of", "a--b,", "<br />"], k=14)), TEXTATTACK_WORD)
    edits = [None, *((site, word) for site in range(len(text.words)) for word in ("Movie", "the", "[UNK]", "no good"))]
    target = TextTarget(
        TEXT, network, defense, ThreatModel(TEXT.goal, TextBudget()), generator(seed), randomized=True, draws=6
    )
    quick = target.try_edits(text, edits)
    strings = [text.edited(*edit) if edit else str(text) for edit in edits]

    class Strings:
        predict = network.predict

    slow = [
        defense.predict(Strings, strings, [torch.Generator().manual_seed(draw) for _ in strings])
        for draw in target._shared_seeds
    ]
    np.testing.assert_allclose(quick, probabilities(slow), atol=1e-6)
    assert target.queries == 6 * len(edits)


@pytest.mark.parametrize("kind", MODELS)
def test_training_learns_and_resumes_from_its_last_epoch(kind, monkeypatch):
    model = kind(epochs=4, batch_size=16, learning_rate=0.01)
    torch.manual_seed(0)
    unbroken = model.train(training(model, "first"))
    assert model.load(unbroken, ["neg", "pos"], "cpu").predict(["great film", "awful film"]).argmax(1).tolist() == [
        1,
        0,
    ]

    epochs, validate = [], trainer._validate

    def interrupted(*arguments):
        epochs.append(None)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return validate(*arguments)

    monkeypatch.setattr(trainer, "_validate", interrupted)
    torch.manual_seed(0)
    with pytest.raises(KeyboardInterrupt):
        model.train(training(model))
    resumed = model.train(training(model))
    assert len(epochs) == 5
    assert all(torch.equal(value, resumed[name]) for name, value in unbroken.items() if torch.is_tensor(value))


def test_the_checkpoint_is_chosen_on_validation():
    model = WordCnn(epochs=4, learning_rate=0.0003)
    given = training(model)
    # With the validation labels turned round, the least trained epoch is the best.
    turned = replace(
        given, checkpoint=Path("other"), validation=[replace(e, label=1 - e.label) for e in given.validation]
    )
    texts, labels = zip(*((e.input, e.label) for e in given.validation), strict=True)
    right = []
    for each in (given, turned):
        torch.manual_seed(0)
        right.append((model.load(model.train(each), given.classes, "cpu").predict(texts).argmax(1) == labels).sum())
    assert right[0] > right[1]


def test_given_vectors_reach_the_model_and_stay_frozen():
    Path("v.txt").write_text("3 2\ngood 1 2\n. . . 0 0\nFilm 3 4\n")
    model = WordCnn(epochs=1, vectors=Path("v.txt"))
    network = model.load(model.train(training(model)), ["neg", "pos"], "cpu")
    assert network.tables[0].weight[network.encode_words(["good", "film"])[:2]].tolist() == [[1, 2], [3, 4]]
    Path("v.txt").write_text("good 1 2\nfilm 3\n")
    with pytest.raises(InputError, match=r"v\.txt:2: expected a word and 2 numbers"):
        model.train(training(model))


def test_a_second_round_of_training_does_not_resume_from_the_first():
    model = WordCnn(epochs=3)
    given = training(model)
    turned = [replace(example, label=1 - example.label) for example in given.examples]
    given.retrain()
    second, alone = given.retrain(turned), training(model, "other").retrain(turned)
    assert torch.equal(second["head.weight"], alone["head.weight"])
