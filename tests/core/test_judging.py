import math

import numpy as np
import pytest
import torch

from benchbox import Infeasible
from benchbox_text import TextAttack, TextDefense
from benchbox_text.attacks.pwws import Pwws
from helpers import ranks, run, run_lexicon, value
from toys import Idle, Lexicon, NoisyScores, Restores, Spots


def outcomes(results, attack, defense="none"):
    rows = results.rows
    return rows[(rows["attack"] == attack) & (rows["defense"] == defense)]["outcome"].value_counts().to_dict()


class Liar(TextAttack):
    def run(self, target, example, rng):
        target.claim()
        return example.input.replace("film", "story", 1)


class Rewrites(TextAttack):
    def run(self, target, example, rng):
        return "awful " * 12 if example.label else "great " * 12


class Crashes(Pwws):
    def run(self, target, example, rng):
        if example.id < "4":
            raise RuntimeError("planted")
        return super().run(target, example, rng)


class GivesUp(Pwws):
    def run(self, target, example, rng):
        if example.id < "8":
            raise Infeasible("too short")
        return super().run(target, example, rng)


class Trains(TextAttack):
    def run(self, target, example, rng):
        target.model.head.weight.zero_()
        return example.input


class Blanks(TextDefense):
    def transform(self, text, rng):
        return ""


class FlipsAnswers(TextDefense):
    def predict(self, model, texts, rngs):
        flips = np.array([float(torch.rand((), generator=rng)) < 0.1 for rng in rngs])
        return np.where(flips[:, None], model.predict(texts)[:, ::-1], model.predict(texts))


def test_false_claims_and_inputs_past_the_budget_are_no_successes(suite):
    results = run_lexicon(suite, attacks={"liar": Liar(), "rewrites": Rewrites(), "free": Rewrites(budget={})})
    assert outcomes(results, "liar") == {"failure": 60}
    assert outcomes(results, "rewrites") == {"out_of_budget": 60}
    assert outcomes(results, "free") == {"success": 60}
    assert value(results, "none", "worst", "robust_accuracy") == 1, "an attack with its own budget is not ranked on"
    assert math.isnan(value(results, "none", "liar", "substitution_rate"))
    assert ",liar,substitution_rate,,,,0\n" in (results.folder / "summary.csv").read_text()


def test_errors_are_shown_apart_never_help_and_are_never_cached(suite, capsys):
    options = suite["attacks"]["pwws"]
    attacks = {"sound": Pwws(**options), "crashes": Crashes(**options)}
    results = run_lexicon(suite, attacks=attacks)
    assert results.failed
    assert 0 < outcomes(results, "crashes")["error"] < 30
    assert value(results, "none", "crashes", "robust_accuracy") <= value(results, "none", "sound", "robust_accuracy")
    assert ranks(results) == {"none": None}
    run_lexicon(suite, attacks=attacks, quiet=False)
    log = capsys.readouterr().err
    assert "attack: 3 units cached, 1 left" in log
    assert log.count("RuntimeError: planted") == 1


def test_infeasible_examples_count_for_neither_side(suite):
    results = run_lexicon(suite, attacks={"a": GivesUp(**suite["attacks"]["pwws"])})
    counts = outcomes(results, "a")
    assert value(results, "none", "a", "attack_success") == pytest.approx(
        counts["success"] / (60 - counts["infeasible"])
    )
    assert value(results, "none", "a", "robust_accuracy") == pytest.approx(
        counts["failure"] / (60 - counts["infeasible"])
    )


def test_an_attack_that_changes_the_model_fails_and_harms_no_other(suite):
    results = run(suite, attacks={"trains": Trains(), "idle": Idle()})
    assert outcomes(results, "trains") == {"error": 60}
    assert value(results, "none", "idle", "accuracy") > 0.9


@pytest.mark.parametrize("cap", [1, 5, 12])
def test_running_out_of_queries_is_its_own_outcome(suite, cap):
    suite["attacks"]["pwws"]["max_queries"] = cap
    results = run_lexicon(suite)
    counts = outcomes(results, "pwws")
    assert counts.keys() <= {"out_of_budget", "success"}
    assert results.rows["queries"].max() <= cap
    assert value(results, "none", "worst", "robust_accuracy") == pytest.approx(counts["out_of_budget"] / 60, abs=1e-6)


def test_a_defense_is_really_applied_and_a_constant_one_is_not_ranked(suite):
    results = run_lexicon(suite, defenses={"blanks": Blanks(), "restores": Restores()})
    assert value(results, "blanks", "none", "accuracy") == 0.5
    assert value(results, "blanks", "pwws", "accuracy_shift") == 0
    assert outcomes(results, "pwws", "blanks") == {"failure": 30, "already_wrong": 30}
    assert ranks(results) == {"restores": 1, "none": 2, "blanks": None}


def test_worst_is_taken_example_by_example(suite):
    class Half(Rewrites):
        label: int

        def run(self, target, example, rng):
            return super().run(target, example, rng) if example.label == self.label else example.input

    results = run_lexicon(suite | {"budget": {}}, attacks={"a": Half(label=0), "b": Half(label=1)})
    assert [value(results, "none", attack, "accuracy") for attack in ("a", "b", "worst")] == [0.5, 0.5, 0]


@pytest.mark.slow
def test_noise_on_answers_or_scores_gains_no_rank(suite):
    options = suite["attacks"]["pwws"]
    attacks = {
        "paper": Pwws(**options),
        "eot": Pwws(**options, draws=16),
        "transfer": Pwws(**options, adaptive=False, spend_budget=True),
    }
    results = run_lexicon(suite, attacks=attacks, defenses={"flips": FlipsAnswers(), "noise": NoisyScores()})
    assert ranks(results)["none"] == 1
    assert value(results, "flips", "worst", "robust_accuracy") <= value(results, "none", "worst", "robust_accuracy")
    assert set(results.rows.query("defense != 'none'")["draws"]) == {33}
    assert set(results.rows.query("defense == 'none'")["draws"]) == {1}


def test_the_worst_attack_is_not_the_one_with_the_best_luck(suite):
    class Pads(TextAttack):
        word: str

        def run(self, target, example, rng):
            return f"{example.input} {self.word}"

    class Coin(TextDefense):
        def predict(self, model, texts, rngs):
            # Each text has luck of its own.
            seeds = [
                len(text) + int(torch.randint(2**30, (), generator=rng)) for text, rng in zip(texts, rngs, strict=True)
            ]
            return np.array([np.random.default_rng(seed).normal(size=2) for seed in seeds])

    attacks = {f"a{n}": Pads(word="x" * n) for n in range(1, 9)}
    results = run_lexicon(suite, attacks=attacks, defenses={"coin": Coin()})
    # The least of nine such means would be near 0.37.
    assert value(results, "coin", "worst", "accuracy") == pytest.approx(0.5, abs=0.035)


def test_a_detector_is_judged_on_all_successes_and_a_held_out_threshold(suite):
    results = run(suite, models={"m": Lexicon()}, defenses={"spots": Spots()})
    figures = {
        metric: value(results, "spots", "worst", metric)
        for metric in ("auc", "threshold", "tpr", "fpr", "evasion_rate")
    }
    assert figures == {"auc": 1, "threshold": 0, "tpr": 1, "fpr": 0, "evasion_rate": 0}
    auc = results.summary.query("metric == 'auc' and attack == 'pwws'").iloc[0]
    assert auc["n"] == outcomes(results, "pwws", "spots")["success"] == outcomes(results, "pwws")["success"]
    assert auc["low"] < 0.99


def test_the_worst_of_several_successes_is_the_one_that_changed_least(suite):
    wasteful = suite["attacks"]["pwws"] | {"use": "random", "spend_budget": True}
    results = run_lexicon(suite | {"attacks": {"wasteful": wasteful, **suite["attacks"]}})
    rates = results.rows.query("outcome == 'success'").groupby("example")["substitution_rate"]
    assert value(results, "none", "worst", "substitution_rate") == pytest.approx(rates.min().mean(), abs=1e-6)
    assert rates.min().mean() < rates.first().mean()
