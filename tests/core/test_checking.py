"""A plugin's outputs are checked once, before any work is spent on them."""

from pathlib import Path

import numpy as np
import pytest
import torch

from benchbox import InputError
from benchbox_text import TextDefense
from helpers import audit_cell, run, run_lexicon, value
from toys import Idle, Lexicon, Spots, reviews, write_table

scores = Lexicon().predict


def reshaped(change):
    class Reshaped(Lexicon):
        def predict(self, texts):
            return change(scores(texts))

    return Reshaped()


class NeverRun(Idle):
    def run(self, target, example, rng):
        Path("attacked").touch()
        return example.input


WRONG = {
    "labels": (lambda logits: logits.argmax(axis=1), r"shape \(n, 2\).*order neg, pos.*gave the shape \(n,\)"),
    "names": (lambda logits: ["pos"] * len(logits), r"shape \(n, 2\).*gave pos"),
    "a class too many": (lambda logits: np.c_[logits, logits[:, :1]], r"gave the shape \(n, 3\)"),
    "transposed": (lambda logits: logits.T, "one output for each input"),
    "first row only": (lambda logits: logits[:1], "one output for each input"),
    "nothing": (lambda logits: None, "one output for each input"),
    "one probability": (lambda logits: 1 / (1 + np.exp(-logits[:, 1:])), "like a probability"),
    "swapped": (lambda logits: logits[:, ::-1], r"another order.*\(0 of 60 right, against 60\)"),
    "moved by its batch": (lambda logits: logits + (len(logits) - 1) * np.array([0, 1]), "given in one batch"),
}


@pytest.mark.parametrize("name", WRONG)
def test_outputs_that_would_be_misread_are_refused_before_any_attack(suite, name):
    change, message = WRONG[name]
    with pytest.raises(InputError, match=message):
        run(suite, models={"m": reshaped(change)}, attacks={"a": NeverRun()})
    assert not Path("attacked").exists()


@pytest.mark.parametrize(
    "change", [lambda logits: logits[:, 1:], np.ndarray.tolist, torch.tensor], ids=["one", "list", "tensor"]
)
def test_one_logit_lists_and_tensors_give_the_figures_of_two_columns(suite, change):
    assert run(suite, models={"lexicon": reshaped(change)}).summary.equals(run_lexicon(suite).summary)


def test_the_dataset_can_list_its_classes_in_the_models_order(suite):
    suite["dataset"]["classes"] = ["pos", "neg"]
    assert value(run(suite, models={"m": reshaped(WRONG["swapped"][0])}), "none", "none", "accuracy") == 1


def test_a_constant_answer_on_skewed_data_is_degenerate_and_not_misordered(suite):
    rows = list(reviews(200, 2))
    write_table(Path("test.csv"), rows[1::2] + rows[:20:2])
    assert "degenerate" in audit_cell(run(suite, models={"m": reshaped(lambda logits: 0 * logits)}))[1]


class Votes(TextDefense):
    def predict(self, model, texts, rngs):
        return model.predict(texts).argmax(axis=1)


class ScoresEachWord(TextDefense):
    def score(self, model, text, rng):
        return [len(word) for word in text.split()]


def reporting(column):
    class Reports(Spots):
        def assess(self, model, text, example, rng):
            return {column: 1.0}

    return Reports()


@pytest.mark.parametrize(
    ("defense", "message"),
    [
        (Votes(), r"lexicon \+ d: predict must return logits"),
        (ScoresEachWord(), "score must be one number"),
        *(
            (reporting(column), f"'{column}', a column that only the judge")
            for column in ("score", "outcome", "substitution_rate")
        ),
    ],
)
def test_a_defenses_outputs_are_checked_too(suite, defense, message):
    with pytest.raises(InputError, match=message):
        run_lexicon(suite, defenses={"d": defense}, attacks={"a": NeverRun()})
    assert not Path("attacked").exists()


def test_an_input_that_the_model_fails_on_fails_alone(suite):
    first = run_lexicon(suite, attacks=[]).rows["input"][0]

    class Chokes(Lexicon):
        def predict(self, texts):
            if first in texts:
                raise KeyError("planted")
            return scores(texts)

    rows = run(suite, models={"m": Chokes()}).rows
    assert rows.loc[rows["outcome"] == "error", "example"].nunique() == 1


@pytest.mark.parametrize("rising", [lambda x: 1 / (1 + np.exp(-x)), lambda x: 1e-30 * (x + 30), np.exp])
def test_any_rising_function_of_a_score_gives_the_same_figures(suite, rising):
    class Logit(Spots):
        def score(self, model, text, rng):
            return super().score(model, text, rng) + len(text) % 5 - 24

    class Rescaled(Logit):
        def score(self, model, text, rng):
            return rising(super().score(model, text, rng))

    results = run_lexicon(suite, defenses={"logit": Logit(), "rescaled": Rescaled()})
    figures = results.summary.set_index(["defense", "attack", "metric"])[["value", "low", "high"]]
    logit, rescaled = figures.loc["logit"], figures.loc["rescaled"]
    assert 0.6 < logit.loc[("worst", "auc"), "value"] < 1
    assert logit.drop("threshold", level="metric").equals(rescaled.drop("threshold", level="metric"))
    assert rescaled.loc[("none", "threshold"), "value"] == rising(logit.loc[("none", "threshold"), "value"])


def test_a_model_that_samples_is_judged_and_attacked_on_draws(suite):
    suite["attacks"]["pwws"]["draws"] = 4
    noisy = reshaped(lambda logits: logits + np.random.normal(size=logits.shape))
    rows = run(suite, models={"m": noisy}, examples=10).rows
    assert set(rows["draws"]) == {33}
    assert (rows["queries"].dropna() % 4 == 0).all()
