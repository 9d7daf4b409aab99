import json
from pathlib import Path

import numpy as np
import pytest

from benchbox import Example, ThreatModel, generator
from benchbox_text import TextTarget
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.attacks.random import Random
from benchbox_text.attacks.textfool import Textfool
from benchbox_text.budget import TextBudget
from benchbox_text.models.word_cnn import WordCnn
from benchbox_text.task import TEXT
from helpers import run, run_lexicon, value
from toys import SYNONYMS, Lexicon, NoisyScores, Restores, reviews, write_table


def attack(kind, text, synonyms=SYNONYMS, defense=None, rate=None, seed=0, cap=None, **options):
    Path("synonyms.json").write_text(json.dumps(synonyms))
    built = kind(synonyms="synonyms.json", **options)
    budget = TextBudget(max_substitution_rate=rate)
    target = TextTarget(
        TEXT,
        Lexicon(),
        defense,
        ThreatModel(TEXT.goal, budget, max_queries=cap),
        generator(seed),
        randomized=defense is not None,
        draws=built.draws,
    )
    return built.run(target, Example("", text, 1), generator(seed, 1)), target


@pytest.mark.parametrize("name", ["random", "textfool", "pwws"])
def test_each_attack_lowers_accuracy_within_the_budget(suite, name):
    results = run_lexicon(suite | {"attacks": {name: suite["attacks"]["pwws"]}})
    assert value(results, "none", name, "accuracy") < 0.9
    assert results.rows["substitution_rate"].max() <= 0.25
    assert value(results, "none", name, "attack_success") == value(results, "none", name, "accuracy_shift")


@pytest.mark.parametrize("kind", [Random, Textfool, Pwws])
def test_only_the_substituted_word_changes(kind):
    text = "I can't stay restrained in a GOOD well-known  café.<br />'OK'"
    found = {attack(kind, text, {"good": ["no decent"]}, seed=seed)[0] for seed in range(6)}
    assert found - {text} == {text.replace("GOOD", "NO DECENT")}


def test_pwws_takes_the_best_swap_first_and_stops_at_the_flip():
    found, target = attack(Pwws, "Lovely film, great cast, dull plot")
    assert found == "Lovely film, decent cast, dull plot"
    assert target.found_at == target.queries == 1 + (1 + 6 + 8) + 1


def test_only_the_papers_pwws_applies_a_harmful_swap():
    assert attack(Pwws, "good film", {"good": ["great"]})[0] == "great film"
    assert attack(Pwws, "good film", {"good": ["great"]}, variant="textattack")[0] == "good film"


def test_a_transfer_attack_spends_its_whole_budget():
    text = "good dull dull good film film film film"
    synonyms = {"good": ["awful"], "dull": ["awful"]}
    assert attack(Pwws, text, synonyms, rate=0.4)[0].count("awful") == 1
    assert attack(Pwws, text, synonyms, rate=0.4, spend_budget=True)[0].count("awful") == 3


def test_the_averaging_attacker_goes_on_until_the_flip_holds():
    text, synonyms, noise = "lovely " + "film " * 20, {"film": ["decent"]}, NoisyScores()
    margins = {
        draws: Lexicon().predict([attack(Pwws, text, synonyms, noise, seed=seed, draws=draws)[0] for seed in range(8)])[
            :, 1
        ]
        for draws in (1, 16)
    }
    assert margins[1].mean() > -0.5
    assert margins[16].max() < -1.5


@pytest.mark.parametrize("cap", [1, 5, 100])
def test_the_query_cap_holds_on_a_50_word_text(cap):
    _, target = attack(Pwws, "great " * 50, cap=cap)
    assert target.exhausted
    assert target.queries <= cap


def test_an_attack_on_a_detector_is_never_worse_than_the_unaware_one(suite):
    options = suite["attacks"]["pwws"]
    suite["attacks"]["unaware"] = options | {"use": "pwws", "adaptive": False}
    rows = run_lexicon(suite | {"defenses": {"fgws": options | {"percentile": 0}}}).rows.query("defense == 'fgws'")
    adaptive, unaware = (rows[rows["attack"] == name].set_index("example") for name in ("pwws", "unaware"))
    hits = unaware.index[unaware["outcome"] == "success"]
    assert len(hits) > 10
    assert (adaptive.loc[hits, "outcome"] == "success").all()
    assert (adaptive.loc[hits, "score"] <= unaware.loc[hits, "score"]).all()


def test_queries_are_batched_and_grow_linearly_with_length(suite):
    calls = []

    class Counts(Restores):
        def predict(self, model, texts, rngs):
            calls.append(len(texts))
            return model.predict(texts)

    short, long = (attack(Pwws, "great film " * size, defense=Counts(), rate=0.01)[1].queries for size in (50, 500))
    assert long == pytest.approx(10 * short, rel=0.02)
    assert np.max(calls) >= 1000
    write_table(Path("test.csv"), [*reviews(9, 2), ("great film " * 1000, "pos")])
    assert not run(suite, examples=10).failed


@pytest.mark.parametrize("kind", [Random, Textfool, Pwws])
def test_no_budget_goes_to_words_that_the_model_does_not_read(kind):
    network = WordCnn(max_length=6).build(["film"], ["a", "b"], [4]).eval()
    text = " ".join(["film"] * 40)
    target = TextTarget(TEXT, network, None, ThreatModel(TEXT.goal, TextBudget()), generator(0))
    found = kind().run(target, Example("", text, int(network.predict([text]).argmax())), generator(0)).split()
    assert found[:6] != ["film"] * 6
    assert found[6:] == ["film"] * 34
