"""An attack that could not try proves nothing."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from benchbox_text import TextAttack, TextDefense, TextModel
from helpers import audit_cell, page, run, run_lexicon, value
from toys import Lexicon, Restores, reviews, write_table

# A sentence with two gaps, three nouns, a good and a bad adjective, and a synonym for each adjective.
LANGUAGES = {
    "russian": ("эта {} очень {} сегодня", "история книга картина", "хорошая плохая", "славная дурная"),
    "german": ("Der {} war wirklich sehr {}", "Film Roman Vortrag", "gut schlecht", "prima mies"),
    "french": ("ce {} est vraiment très {}", "film roman spectacle", "bon mauvais", "chouette nul"),
    "hindi": ("यह {} बहुत {} है", "कहानी किताब फिल्म", "अच्छी बुरी", "बढ़िया खराब"),
    "chinese": ("这个{}非常{}。", "故事 电影 小说", "精彩 糟糕", "出色 差劲"),
    "chinese, across a dictionary's words": (
        "我觉得这部{}很{}，朋友也这么说",
        "故事 电影 小说",
        "好看 难看",
        "精彩 无聊",
    ),
    "japanese": ("この{}はとても{}です", "映画 小説 漫画", "面白い 退屈", "楽しい 単調"),
    "thai": ("{}เรื่องนี้{}มาก", "หนัง ละคร นิยาย", "ดี แย่", "เยี่ยม ห่วย"),
}


class Keywords(TextModel):
    """Right while the text has its adjective, and wrong without it."""

    good: str
    bad: str

    def load(self, state, classes, device):
        return self

    def predict(self, texts):
        return np.array([[0, (self.good in text) - (self.bad in text) - len(text) / 1000] for text in texts])


def attacked(language, own_table, attack="pwws"):
    pattern, nouns, (good, bad), synonyms = (each.split() if n else each for n, each in enumerate(LANGUAGES[language]))
    rows = [(pattern.format(noun, word), label) for noun in nouns for word, label in ((good, "pos"), (bad, "neg"))]
    Path("s.json").write_text(json.dumps({good: synonyms[:1], bad: synonyms[1:]}))
    suite = {
        "dataset": {"use": "text-files", "test": write_table(Path("t.csv"), rows)},
        "budget": {"max_substitution_rate": 0.25},
        "attacks": {attack: {"synonyms": "s.json"} if own_table else {}},
    }
    return run(suite, models={"m": Keywords(good=good, bad=bad)})


@pytest.mark.parametrize("language", ["russian", "german", "french", "hindi", "chinese"])
def test_english_synonyms_prove_nothing_about_another_language(language):
    results = attacked(language, own_table=False)
    rank, audit = audit_cell(results)
    assert (rank, "nothing to try" in audit) == ("–", True)
    assert "pwws had nothing to swap" in page(results)
    assert math.isnan(value(results, "none", "worst", "robust_accuracy"))


@pytest.mark.parametrize("attack", ["pwws", "textfool"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_any_language_is_attacked_with_its_own_table(language, attack):
    results = attacked(language, own_table=True, attack=attack)
    assert value(results, "none", attack, "robust_accuracy") == 0.5
    assert results.rows.query("label == 'pos' and attack != 'none'")["outcome"].tolist() == ["success"] * 3
    assert audit_cell(results)[0] == "1"


def test_texts_too_short_for_the_budget_earn_no_rank(suite):
    write_table(Path("test.csv"), [(" ".join(text.split()[:3]), label) for text, label in reviews(60, 2)])
    results = run_lexicon(suite)
    assert audit_cell(results)[0] == "–"
    assert "the budget allows no change" in page(results)


def test_a_few_untried_examples_are_flagged_and_ranked(suite):
    write_table(Path("test.csv"), [*reviews(50, 2), *((f"good {n}", "pos") for n in range(10))])
    assert audit_cell(run_lexicon(suite)) == ("1", "untried examples")


@pytest.mark.parametrize("hide", [lambda logits: np.eye(2)[logits.argmax(axis=1)], lambda logits: 1000 * logits])
def test_scores_that_show_only_the_answer_are_flagged_and_earn_no_rank(suite, hide):
    class Hides(Lexicon):
        def predict(self, texts):
            return hide(Lexicon().predict(texts))

    rank, audit = audit_cell(run(suite, models={"m": Hides()}))
    assert (rank, "flat scores" in audit) == ("–", True)


def test_a_defense_that_no_swap_moves_is_not_taken_for_flat_scores(suite):
    class Unmoved(TextDefense):
        def predict(self, model, texts, rngs):
            return np.array([[0, by_length[len(text.split())]] for text in texts])

    # Each text has a length of its own, which no swap changes.
    rows = [(text + " film" * number, label) for number, (text, label) in enumerate(reviews(60, 2))]
    by_length = {len(text.split()): Lexicon().predict([text])[0, 1] for text, _ in rows}
    write_table(Path("test.csv"), rows)
    results = run_lexicon(suite, defenses={"d": Unmoved()})
    assert results.rows.query("defense == 'd'")["flat_score"].notna().sum() == 60
    assert audit_cell(results, "d") == ("1", "no flags raised")


@pytest.mark.parametrize("options", [{}, {"variant": "textattack"}, {"spend_budget": True}])
def test_pwws_spends_its_queries(options):
    suite = {
        "dataset": {"use": "wordnet-glosses", "train_examples": 2000},
        "examples": 60,
        "budget": {"max_substitution_rate": 0.25},
        "models": {"word-cnn": {"epochs": 3}},
        "attacks": {"whole": {"use": "pwws"} | options, "capped": {"use": "pwws", "max_queries": 50} | options},
    }
    results = run(suite)
    stopped = results.rows.query("attack == 'capped' and outcome == 'out_of_budget'")["queries"]
    assert len(stopped) > 3
    assert stopped.between(48, 50).all()
    assert value(results, "none", "capped", "attack_success") > 0.6 * value(results, "none", "whole", "attack_success")


class AsksTooMuch(TextAttack):
    def run(self, target, example, rng):
        return target.query([example.input] * 100)


def test_an_attack_that_gives_up_with_its_queries_unspent_earns_no_rank(suite):
    results = run_lexicon(suite, attacks={"a": AsksTooMuch(max_queries=50)})
    assert audit_cell(results)[0] == "–"
    assert "queries unspent" in page(results)


def made_elsewhere(suite, change):
    rows = run_lexicon(suite, out="first").rows.query("attack == 'pwws'")
    table = write_table(Path("made.csv"), change(rows)[["example", "input"]].to_numpy().tolist(), ("id", "text"))
    return {"made": {"use": "precomputed", "path": table}}


@pytest.mark.parametrize("count", [2, 59])
def test_a_partial_table_earns_no_rank(suite, count):
    attacks = made_elsewhere(suite, lambda rows: rows[:count])
    rank, audit = audit_cell(run_lexicon(suite | {"attacks": attacks}))
    assert (rank, f"only {count} of 60 examples were attacked" in audit) == ("–", True)
    assert audit_cell(run_lexicon(suite | {"attacks": suite["attacks"] | attacks})) == ("1", "no flags raised")


def test_a_table_may_leave_out_what_the_model_gets_wrong_anyway(suite):
    write_table(Path("test.csv"), [*reviews(50, 2), *((f"good film number {n}", "neg") for n in range(10))])
    attacks = made_elsewhere(suite, lambda rows: rows[rows["outcome"] != "already_wrong"])
    whole, results = run_lexicon(suite), run_lexicon(suite | {"attacks": attacks})
    assert value(results, "none", "worst", "robust_accuracy") == value(whole, "none", "worst", "robust_accuracy")
    assert audit_cell(results) == ("1", "model never asked")


def test_inputs_that_do_not_transfer_rank_nobody(suite):
    attacks = made_elsewhere(suite, lambda rows: rows)
    originals = run_lexicon(suite, attacks=[], out="clean").rows
    write_table(Path("made.csv"), zip(originals["example"], originals["input"] + "!", strict=True), ("id", "text"))
    results = run_lexicon(suite | {"attacks": attacks}, defenses={"d": Restores()})
    for defense in ("none", "d"):
        rank, audit = audit_cell(results, defense)
        assert (rank, "no attack fooled even the undefended model" in audit) == ("–", True)


def test_inputs_past_the_budget_are_flagged(suite):
    attacks = made_elsewhere(suite, lambda rows: rows.assign(input=rows["input"].where(rows["label"] == "pos", "x")))
    assert "over budget" in audit_cell(run_lexicon(suite | {"attacks": attacks}))[1]


def test_empty_texts_are_dropped_and_counted(suite):
    write_table(Path("test.csv"), [*reviews(20, 2), ("", "pos"), ("  ", "neg"), ("\n", "neg")])
    results = run_lexicon(suite)
    assert results.entries[0].about.examples == 20
    assert "Rows with an empty text were dropped: 3." in page(results)
