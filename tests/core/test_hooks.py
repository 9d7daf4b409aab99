"""Attacks that learn, and defenses that learn from attacks, abstain, certify or report measures of their own."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import benchbox
from benchbox import Certificate, Channel, InputError, Measure
from benchbox.board import leaderboard
from benchbox.results.statistics import binomial_tail
from benchbox_text import TextAttack, TextDefense, tokens
from benchbox_text.attacks.pwws import Pwws
from helpers import audit_cell, left, page, ranks, run_lexicon, value
from toys import BAD, FILLER, GOOD, Lexicon, Restores, reviews


class Trigger(TextAttack):
    """Learns the word that pushes hardest toward each class, and writes it over a text's first three words."""

    def fit(self, target, examples, rng):
        words = sorted({word for example in examples for word in tokens(example.input)})
        scores = [output[1] for output in target.query(words)[0]]
        ordered = [word for _, word in sorted(zip(scores, words, strict=True))]
        return {"words": [ordered[-1], ordered[0]], "seen": [example.input for example in examples]}

    def run(self, target, example, rng):
        assert example.input not in self.state["seen"]
        return " ".join([self.state["words"][example.label]] * 3 + example.input.split()[3:])


def test_an_attack_is_fitted_once_on_other_examples_and_cached(suite):
    chosen = {"models": {"lexicon": Lexicon()}, "attacks": {"trigger": Trigger(max_queries=1)}}
    assert left(suite, **chosen)["train"] == 1
    results = run_lexicon(suite, attacks=chosen["attacks"])
    assert value(results, "none", "trigger", "attack_success") > 0.5
    assert "on 360 other examples, with 16 queries" in page(results)
    assert left(suite | {"examples": 100}, **chosen) == {"train": 0, "attack": 40, "judge": 80}


def test_without_a_training_set_an_attack_is_fitted_on_the_calibration_examples(suite):
    del suite["dataset"]["train"]
    first, second = (
        run_lexicon(suite | {"calibration": {"examples": count}}, attacks={"trigger": Trigger()}) for count in (30, 40)
    )
    assert not first.failed
    assert first.entries[0].about.attacks[0].identity != second.entries[0].about.attacks[0].identity
    with pytest.raises(InputError, match="learns from other examples"):
        run_lexicon(suite, attacks={"trigger": Trigger()}, examples=200)


def test_fitting_keeps_to_the_attacks_access(suite):
    class Blind(Trigger):
        needs = frozenset()

    rows = run_lexicon(suite, attacks={"blind": Blind(access="labels")}, examples=2).rows
    assert rows.query("attack == 'blind'")["note"].str.contains("needs access to scores").all()


class Learns(TextDefense):
    """Counts the words that only its training attack's successes hold."""

    attack: Pwws

    def training_attack(self):
        return self.attack

    def fit(self, training):
        benign = {each.id: each.input for each in training.examples}
        answers = training.baseline.predict([each.input for each in training.adversarial]).argmax(1)
        assert all(each.id in benign for each in training.adversarial)
        assert all(answers != [each.label for each in training.adversarial])
        hostile = Counter(word for each in training.adversarial for word in tokens(each.input))
        return {"words": sorted(set(hostile) - set(tokens(" ".join(benign.values()))))}

    def score(self, model, text, rng):
        return sum(word in self.state["words"] for word in tokens(text))


@pytest.mark.parametrize("split", ["train", "calibration"])
def test_a_detector_learns_from_the_successes_of_an_attack_on_other_examples(suite, split):
    if split == "calibration":
        del suite["dataset"]["train"]
    results = run_lexicon(suite, defenses={"learns": Learns(attack=Pwws(examples=40, **suite["attacks"]["pwws"]))})
    assert not results.failed
    assert value(results, "learns", "worst", "auc") == 1


def test_a_detector_whose_training_attack_finds_nothing_fails_alone(suite):
    idle = Pwws(budget={"max_substitution_rate": 0}, examples=5)
    results = run_lexicon(suite, defenses={"learns": Learns(attack=idle)}, examples=10)
    assert ranks(results) == {"none": 1}
    assert results.rows.query("defense == 'learns'")["note"].str.contains("never succeeded").all()


class Abstains(TextDefense):
    margin: float

    def abstains(self, output):
        return abs(output[1] - output[0]) < self.margin


def test_abstaining_is_shown_and_gains_nothing(suite):
    results = run_lexicon(suite, defenses={"unsure": Abstains(margin=1.9), "always": Abstains(margin=99)})
    clean = results.rows.query("defense == 'none' and attack == 'none'")["input"]
    unsure = (abs(Lexicon().predict(clean)[:, 1]) < 1.9).mean()
    assert 0 < value(results, "unsure", "none", "abstention_rate") == pytest.approx(unsure, abs=1e-6)
    assert value(results, "unsure", "none", "accuracy") == pytest.approx(1 - unsure, abs=1e-6)
    robust = [value(results, name, "worst", "robust_accuracy") for name in ("always", "unsure", "none")]
    assert 0 == robust[0] <= robust[1] < robust[2]
    assert "Abstained" in page(results)


class Counts(TextDefense):
    """A sound certificate for `Lexicon` under the toy synonyms: more telling words than swaps leave one standing."""

    def certify(self, model, text, budget, rng):
        if sum(word in GOOD | BAD for word in tokens(text)) > budget.swaps(text):
            return Certificate(int(model.predict([text]).argmax()))
        return None


class Boasts(TextDefense):
    def certify(self, model, text, budget, rng):
        return Certificate(int(model.predict([text]).argmax()), confidence=0.95)


def test_a_sound_certificate_bounds_robust_accuracy_and_a_broken_one_gets_no_figure(suite):
    results = run_lexicon(suite, defenses={"counts": Counts(), "boasts": Boasts()})
    certified = value(results, "counts", "none", "certified_accuracy")
    assert 0 < certified <= value(results, "counts", "worst", "robust_accuracy")
    assert "broken certificates" not in audit_cell(results, "counts")[1]
    assert "broken certificates" in audit_cell(results, "boasts")[1]
    assert math.isnan(value(results, "boasts", "none", "certified_accuracy"))
    assert "boasts states a confidence of 95%" in page(results)
    smaller = run_lexicon(suite | {"budget": {"max_substitution_rate": 0.1}}, defenses={"counts": Counts()})
    assert value(smaller, "counts", "none", "certified_accuracy") > certified


@given(st.integers(1, 300).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))), st.sampled_from([0, 0.01, 0.1]))
def test_the_binomial_tail_is_scipys(counts, chance):
    hits, trials = counts
    assert binomial_tail(hits, trials, chance) == pytest.approx(stats.binom.sf(hits - 1, trials, chance), abs=1e-9)


class Reports(Restores):
    measures = (
        Measure(name="filler_words", title="Filler words", over="clean"),
        Measure(name="restored", title="Texts restored", over="attacked", share=True),
    )

    def assess(self, model, text, example, rng):
        filler = sum(word in FILLER for word in tokens(text))
        return {"filler_words": filler, "restored": self.transform(text, rng) != text}


def test_a_defenses_own_measures_reach_the_summary_the_page_and_a_board(suite, tmp_path):
    results = run_lexicon(suite, defenses={"reports": Reports()}, examples=200)
    expected = sum(word in FILLER for text, _ in set(reviews(200, 2)) for word in text.split()) / 200
    assert value(benchbox.load("out"), "reports", "none", "filler_words") == pytest.approx(expected)
    assert 0 < value(results, "reports", "pwws", "restored") <= 1
    leaderboard.build(tmp_path / "board", [results.folder])
    assert "| reports | pwws | Texts restored |" in (tmp_path / "board/README.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["robust_accuracy", "score", "substitution_rate"])
def test_an_own_measure_cannot_pass_for_the_judges(suite, name):
    class Poses(Reports):
        measures = (Measure(name=name, title="Mine", over="attacked", column="restored"),)

    with pytest.raises(InputError, match=f"declares the measure '{name}'"):
        run_lexicon(suite, defenses={"poses": Poses()})


def test_a_channel_is_applied_to_benign_and_attacked_inputs_alike(suite):
    class Cuts(Channel):
        trials = 2

        def deliver(self, text, trial):
            return text if trial == 0 else "film"

        def simulate(self, text, rng):
            return text

    class Through(Pwws):
        @property
        def channel(self):
            return Cuts()

    results = run_lexicon(suite, attacks={"through": Through(**suite["attacks"]["pwws"])})
    rows = results.rows.query("attack == 'through'").groupby("trial")
    assert rows["clean_accuracy"].mean().tolist() == [1, 0.5]
    assert rows["outcome"].agg(lambda outcomes: "success" in set(outcomes)).tolist() == [True, False]
    assert not results.entries[0].about.attacks[0].ranked
