"""The field's attacks and defenses do what their papers say, on every kind of model."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from benchbox import Example, InputError, Source, ThreatModel, Training, generator
from benchbox_text import TextTarget, TrainingStep, fast_paths
from benchbox_text.attacks.misspelling import DeepWordBug
from benchbox_text.attacks.textfooler import VECTORS, TextFooler
from benchbox_text.budget import TextBudget
from benchbox_text.defenses.advfooler import AdvFooler
from benchbox_text.defenses.flooding import Flooding
from benchbox_text.defenses.freelb import FreeLb
from benchbox_text.defenses.ftml import TripletLearning
from benchbox_text.defenses.ranmask import RandomMasking
from benchbox_text.defenses.rde import RobustDensity
from benchbox_text.defenses.safer import Safer
from benchbox_text.lexicon.typos import char_edits
from benchbox_text.models.hf_classifier import HfClassifier
from benchbox_text.models.lstm import BiLstm
from benchbox_text.models.word_cnn import WordCnn
from benchbox_text.task import TEXT
from helpers import page, run, run_lexicon, value
from text_toys import small
from toys import BAD, GOOD, Lexicon, reviews

CLASSES = ["neg", "pos"]
EXAMPLES = [Example(str(n), text, int(label == "pos")) for n, (text, label) in enumerate(reviews(256, 0))]
TEXTS = [each.input for each in EXAMPLES]


def attacked(attack, text, **threat):
    target = TextTarget(TEXT, Lexicon(), None, ThreatModel(TEXT.goal, TextBudget(), **threat), generator(0))
    return attack.run(target, Example("", text, 1), generator(0))


def test_deepwordbug_starts_with_the_word_that_matters_most_and_keeps_its_own_limit():
    text = "the lovely film is great but dull and odd and bad"
    found = attacked(DeepWordBug(), text).split()
    assert [old for old, new in zip(text.split(), found, strict=True) if old != new] == ["great"]
    assert char_edits("great " * 9, attacked(DeepWordBug(max_char_edits=4), "great " * 9)) == 4


def test_textfooler_takes_the_vectors_if_they_are_there_and_says_so_if_not():
    folder, source = Path("counter_fitted").absolute(), Source(0, Path().absolute(), Path())
    folder.mkdir()
    (folder / "neighbors.json").write_text(json.dumps({"good": ["bad", "happen", "fine"]}))
    short = TextFooler(min_similarity=None).resolve(source)
    assert short.candidates("Good") == ["Fine"]
    assert "8 neighbours" in short.note
    (folder / VECTORS).write_text("good 1 0\nbad 1 0.1\nhappen 1 0.1\nfine 1 0.5\ndecent 1 0.2\nodd 0 1\n")
    full = TextFooler(min_similarity=None).resolve(source)
    assert full.candidates("good") == ["decent", "fine"]
    assert not full.note
    assert attacked(full, "a good film") == "a decent film"


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.network
def test_textfooler_passes_over_a_swap_that_changes_the_meaning():
    Path("table.json").write_text(json.dumps({"good": ["cheeky", "dull", "decent"]}))
    loose, strict = (TextFooler(synonyms=Path("table.json"), min_similarity=each) for each in (None, 0.8))
    assert attacked(loose, "it was a good film") == "it was a dull film"
    assert attacked(strict, "it was a good film") == "it was a decent film"


def test_texthacker_needs_only_labels_and_takes_needless_changes_back(suite):
    table = {"synonyms": suite["attacks"]["pwws"]["synonyms"]}
    results = run_lexicon(suite | {"attacks": {"auto": table, "texthacker": table | {"access": "labels"}}})
    for metric in ("robust_accuracy", "substitution_rate"):
        assert value(results, "none", "texthacker", metric) == pytest.approx(
            value(results, "none", "auto", metric), abs=0.02
        )
    assert results.rows.query("attack == 'texthacker'")["queries"].max() <= 2000


@pytest.fixture(params=["word-cnn", "bi-lstm", "bert"])
def model(request):
    if request.param == "bert":
        small(initializer_range=0.1, num_hidden_layers=2, intermediate_size=32)
        return HfClassifier(checkpoint="m", fine_tune=True, epochs=4, learning_rate=0.005)
    return {"word-cnn": WordCnn, "bi-lstm": BiLstm}[request.param](epochs=3, batch_size=16, learning_rate=0.005)


def trained(model, defense=None):
    training = Training(model, EXAMPLES, [], CLASSES, 0, "cpu", Path("checkpoints"))
    return model.load(training.retrain(through=defense), CLASSES, "cpu")


def step_of(network):
    return TrainingStep(
        network, TEXTS, *network.padded(network.encode(TEXTS)), torch.tensor([e.label for e in EXAMPLES])
    )


def test_flooding_keeps_the_loss_near_its_level(model):
    assert step_of(trained(model)).loss() < 0.2 < step_of(trained(model, Flooding(level=0.4))).loss() < 0.6


def test_freelb_climbs_the_loss_and_adds_up_the_gradients_of_all_steps(model):
    step, losses = step_of(trained(model).requires_grad_()), []
    for steps in (1, 3, 6):
        step.network.zero_grad()
        losses.append(steps * FreeLb(steps=steps, step_size=0.1).training_loss(step, generator(0)).item())
        assert any(each.grad is not None for each in step.network.parameters()) == (steps > 1)
    assert losses[0] < losses[1] < losses[2]


def test_ftml_brings_synonyms_together_and_keeps_other_words_apart(model):
    Path("table.json").write_text(json.dumps({"good": ["decent"], "bad": ["odd"]}))
    good, decent, bad = trained(model, TripletLearning(synonyms=Path("table.json"))).word_embeddings(
        ["good", "decent", "bad"]
    )
    assert (good - decent).norm() < 0.4 * (good - bad).norm()


def test_advfooler_draws_from_each_texts_generator_and_costs_what_it_is_told(model):
    network = trained(model)
    training = Training(model, EXAMPLES, [], CLASSES, 0, "cpu", Path(), network)
    defense = AdvFooler(cost=0.1).with_state(AdvFooler(cost=0.1).fit(training))
    texts = [" ".join(text.split()[: 12 - number % 3]) for number, text in enumerate(TEXTS[:6])]
    alone = [defense.predict(network, [text], [generator(text)])[0] for text in texts]
    assert np.allclose(defense.predict(network, texts, [generator(text) for text in texts]), alone, atol=1e-4)
    assert np.allclose(network.predict_noisy(texts, 0, [generator(0)] * 6), network.predict(texts), atol=1e-4)
    noisy = defense.predict(network, TEXTS, [generator("new", each) for each in TEXTS])
    assert 0.03 < np.mean(noisy.argmax(1) != network.predict(TEXTS).argmax(1)) < 0.2


def test_rde_scores_as_scikit_learns_own_steps_do(model):
    from sklearn.covariance import MinCovDet
    from sklearn.decomposition import KernelPCA

    network, defense = trained(model), RobustDensity(components=4)
    defense = defense.with_state(defense.fit(Training(model, EXAMPLES, [], CLASSES, 0, "cpu", Path(), network)))
    pca, odd = KernelPCA(4, kernel="rbf"), ["good bad great awful", "film", TEXTS[0]]
    points = pca.fit_transform(network.summaries(TEXTS).astype(float))
    new, scale = pca.transform(network.summaries(odd).astype(float)), points.std(0)
    distances = [MinCovDet(random_state=0).fit(points[label::2] / scale).mahalanobis(new / scale) for label in (0, 1)]
    assert [defense.score(network, text, None) for text in odd] == pytest.approx(np.min(distances, 0) ** 0.5, rel=0.05)


@pytest.mark.parametrize("defense", [RandomMasking(votes=5), Safer(votes=5, size=6)])
def test_the_smoothed_defenses_quick_ways_agree_with_the_plain_one(defense):
    network = trained(WordCnn(epochs=1), defense)
    assert dict(fast_paths.compare(network, defense, TEXTS[:3])) == {"single edits": True}
    rng = generator(0)
    copies = network.predict([defense.transform("Good film, AWFUL cast and plot", rng) for _ in range(5)])
    assert np.allclose(
        defense.predict(network, ["Good film, AWFUL cast and plot"], [generator(0)]), defense._vote(copies), atol=1e-4
    )


@pytest.mark.long
@pytest.mark.slow
def test_every_defense_runs_on_a_transformer(suite):
    small(initializer_range=0.1, intermediate_size=32)
    table, voting = suite["attacks"]["pwws"], {"votes": 5, "samples": 50}
    defenses = {
        "freelb": {"steps": 2},
        "flooding": {},
        "ftml": table,
        "ranmask": voting | {"rate": 0.3},
        "safer": voting | table | {"size": 2},
    }
    defenses |= {"advfooler": {}, "confidence": {}, "rde": {"components": 4}}
    models = {"m": {"use": "hf-classifier", "checkpoint": "m", "learning_rate": 0.005, "epochs": 4}}
    results = run(suite | {"examples": 8, "models": models, "defenses": defenses})
    assert not results.failed
    assert all(value(results, name, "none", "accuracy") > 0.5 for name in defenses)


@pytest.mark.slow
@pytest.mark.long
def test_noise_gains_nothing_and_a_real_defense_does(suite):
    Path("one.json").write_text(json.dumps({word: [f"{word}ish"] for word in GOOD | BAD}))
    table = {"synonyms": "one.json"}
    defenses = {"advfooler": {}, "ftml": table, "confidence": {}}
    models = {"word-cnn": {"epochs": 8, "batch_size": 16}}
    results = run(suite | {"examples": 30, "models": models, "attacks": {"auto": table}, "defenses": defenses})
    none, noisy, real = (value(results, name, "worst", "robust_accuracy") for name in ("none", "advfooler", "ftml"))
    assert noisy < none + 0.1 < real - 0.1
    assert "| ftml | pos |" in page(results)


def test_a_defense_that_needs_more_than_a_model_offers_is_refused(suite):
    with pytest.raises(InputError, match="needs hidden states"):
        run_lexicon(suite | {"defenses": {"rde": {}}})
    Path("glove.txt").write_text("good 1 0\n")
    with pytest.raises(InputError, match="`vectors` freezes"):
        run(suite | {"models": {"lstm": {"vectors": "glove.txt"}}, "defenses": {"ftml": {}}})


def test_each_class_has_its_own_figures(suite):
    Path("one.json").write_text(json.dumps({word: ["decent"] for word in ("good", "great", "lovely")}))
    results = run_lexicon(suite | {"budget": {}, "attacks": {"auto": {"synonyms": "one.json"}}})
    found = results.entries[0].by_class()
    assert found["pos"][0].value == found["neg"][0].value == 1
    assert found["pos"][1].value == 0
    # No word of a negative text has a synonym, so nothing is known about that class.
    assert np.isnan(found["neg"][1].value)
