"""The judge holds every attack to the budget's substitutes and characters, and the attacks keep to them."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbox import InputError, Source
from benchbox.board import leaderboard
from benchbox_text import Text
from benchbox_text.budget import TextBudget
from benchbox_text.lexicon import typos, wordnet
from benchbox_text.lexicon.substitutes import swaps_between
from helpers import cli, page, run_lexicon, save, value
from toys import SYNONYMS, write_table

ORIGINAL = "Good film, good cast"


def outcome(suite, budget, text):
    dataset = {
        "use": "text-files",
        "test": write_table(Path("one.csv"), [(ORIGINAL, "pos")]),
        "classes": ["neg", "pos"],
    }
    made = write_table(Path("made.csv"), [(ORIGINAL, text)], ("original", "text"))
    rows = run_lexicon({"dataset": dataset, "budget": budget, "attacks": {"precomputed": {"path": made}}}).rows
    return rows.loc[rows["attack"] == "precomputed", "outcome"].item()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Decent film, fine cast", "success"),
        ("Decent plot, fine cast", "success"),
        ("Awful film, fine cast", "out_of_budget"),
        ("decent film, fine cast", "out_of_budget"),
        ("Decent film fine cast", "out_of_budget"),
        ("Decent film, fine cast bad", "out_of_budget"),
        ("Decent film, fine actor", "out_of_budget"),
    ],
)
def test_the_judge_accepts_only_the_listed_words(suite, text, expected):
    assert outcome(suite, {"substitutes": "synonyms.json"}, text) == expected
    assert outcome(suite, {}, text) == "success"


def test_the_judge_counts_characters(suite):
    assert outcome(suite, {"max_char_edits": 2}, "Goad film, goad cast") == "success"
    assert outcome(suite, {"max_char_edits": 1}, "Goad film, goad cast") == "out_of_budget"


@pytest.mark.slow
@pytest.mark.long
def test_every_word_attack_takes_the_budgets_words_in_place_of_its_own(suite):
    names = ["auto", "pwws", "random", "textfool", "texthacker"]
    attacks = {name: {} for name in names} | {"textfooler": {"min_similarity": None}}
    budget = suite["budget"] | {"substitutes": "synonyms.json"}
    results = run_lexicon(suite | {"budget": budget, "attacks": attacks | {"deepwordbug": {}}})
    assert "out_of_budget" not in set(results.rows["outcome"])
    assert all(value(results, "none", name, "attack_success") > 0.1 for name in attacks)
    # A typo is no listed word, so that attack has measured nothing.
    assert results.rows.query("attack == 'deepwordbug'")["untried"].all()


def test_a_changed_file_is_another_threat_model_and_its_path_is_not_published(suite):
    Path("secret.json").write_text(json.dumps(SYNONYMS))
    suite |= {"budget": {"substitutes": "secret.json"}, "attacks": {"auto": {}}}
    first = run_lexicon(suite)
    Path("secret.json").write_text(json.dumps({"film": ["plot"]}))
    second = run_lexicon(suite, out="second")
    assert value(first, "none", "auto", "attack_success") == 1
    assert value(second, "none", "auto", "attack_success") == 0
    assert first.entries[0].about.setting() != second.entries[0].about.setting()
    leaderboard.build(Path("board"), [Path("out")])
    published = b"".join(path.read_bytes() for path in Path("board").rglob("*") if path.is_file())
    assert b"substitutes file" in published
    assert b"secret" not in published


def test_a_budget_without_the_later_keys_is_stored_as_released_results_have_it():
    budget = TextBudget(max_substitution_rate=0.25, substitutes="any").resolve(Source(0, None, Path()))
    assert budget.model_dump() == budget.model_dump(mode="json") == {"max_substitution_rate": 0.25}


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("limit", [1, 3])
def test_under_a_limit_on_characters_auto_makes_typos_and_is_the_strongest(suite, limit):
    attacks = {"auto": {}, "deepwordbug": {}, "textbugger": {"min_similarity": None}, "pwws": suite["attacks"]["pwws"]}
    results = run_lexicon(suite | {"budget": {"max_char_edits": limit}, "examples": 8, "attacks": attacks})
    assert results.rows["char_edits"].max() == limit
    assert "out_of_budget" not in set(results.rows["outcome"])
    assert value(results, "none", "auto", "robust_accuracy") == value(results, "none", "worst", "robust_accuracy")
    assert (
        value(results, "none", "auto", "attack_success") >= value(results, "none", "deepwordbug", "attack_success") > 0
    )


@pytest.mark.slow
@pytest.mark.long
def test_validate_says_how_to_get_a_missing_table_or_model(suite, monkeypatch):
    monkeypatch.delenv("BENCHBOX_DATA", raising=False)
    assert "curl -L" in cli("validate", save(suite | {"budget": {"substitutes": "counter-fitted"}}))
    budget = {"substitutes": "natural", "masked_lm": {"checkpoint": "some/model"}}
    said = cli("validate", save(suite | {"budget": budget}), env={"HF_HUB_OFFLINE": 1})
    assert "hf download some/model" in said


def test_a_mistyped_name_is_refused_with_the_names_that_exist(suite):
    with pytest.raises(InputError, match=r"natual.*natural"):
        run_lexicon(suite | {"budget": {"substitutes": "natual"}})


PHRASES = st.text("ab ", min_size=1, max_size=4)


@given(st.lists(st.tuples(st.sampled_from(["a", "ab", "b"]), st.lists(PHRASES, max_size=3)), min_size=1), st.data())
def test_any_choice_of_candidates_is_recognised_and_nothing_else(sites, data):
    text = Text.split(" ".join(word for word, _ in sites))
    made = " ".join(data.draw(st.sampled_from([word, *others])) for word, others in sites)
    swaps = swaps_between(text, made, lambda site: sites[site][1])
    assert " ".join(swaps.get(site, word) for site, (word, _) in enumerate(sites)) == made
    assert swaps_between(text, made + "c", lambda site: sites[site][1]) is None


@given(st.text("abcdé", min_size=1, max_size=40))
def test_a_typo_is_one_slip(word):
    assert all(1 <= typos.char_edits(word, each) <= 2 for each in typos.typos(word))
    assert typos.typos(word)


def test_typos_include_real_words_and_antonyms_include_all_forms():
    assert {"bed", "sad", "band"} <= set(typos.typos("bad"))
    assert {"fell", "falls"} <= wordnet.antonyms("rose")
    assert "good" in wordnet.antonyms("terrible")


def candidates(name, text):
    allowed = TextBudget(substitutes=name).resolve(Source(0, None, Path())).allowed
    split = allowed.split(text)
    return {word: allowed.at(split, site) for site, word in enumerate(split.words)}


@pytest.mark.slow
@pytest.mark.network
def test_natural_keeps_sense_form_and_names():
    found = candidates("natural", "The prime minister said that Bush was trying to watch the movies, an awful idea.")
    assert "attempting" in found["trying"]
    assert "films" in found["movies"]
    assert not {"film", "attempt", "ticker"} & {each for words in found.values() for each in words}
    assert found["prime"] == found["minister"] == found["Bush"] == found["that"] == []
    assert all(each[0] in "aeiou" for each in found["awful"])
    assert "terrible" in candidates("natural", "The acting was awful.")["awful"]


@pytest.mark.slow
@pytest.mark.network
def test_the_masked_model_proposes_whole_words_and_no_antonyms():
    found = candidates(
        "masked-lm",
        "The film was good but the cinematographer was unprofessional. " + "So it goes on. " * 20 + "Great ending.",
    )
    assert "great" in found["good"]
    assert not {"good", "bad", "the"} & set(found["good"])
    assert all(found[word] for word in ("unprofessional", "ending"))
    assert all(each.istitle() for each in found["Great"])


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.network
def test_similarity_is_reported_for_successes_without_forking_the_table(suite):
    plain = run_lexicon(suite | {"examples": 12})
    results = run_lexicon(suite | {"examples": 12, "budget": suite["budget"] | {"similarity": True}}, out="second")
    rows = results.rows.query("attack == 'pwws'")
    assert rows["similarity"].notna().equals(rows["outcome"] == "success")
    assert 0.7 < value(results, "none", "pwws", "similarity") < 1
    assert "Similarity" in page(results)
    assert "Similarity" not in page(plain)
    assert results.entries[0].about.setting() == plain.entries[0].about.setting()


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.network
def test_auto_and_bert_attack_keep_to_the_masked_models_words(suite):
    budget = suite["budget"] | {"substitutes": "masked-lm"}
    results = run_lexicon(suite | {"examples": 6, "budget": budget, "attacks": {"auto": {}, "bert-attack": {}}})
    own = run_lexicon(suite | {"examples": 6, "attacks": {"bert-attack": {}}}, out="second")
    assert "out_of_budget" not in set(results.rows["outcome"])
    assert value(results, "none", "auto", "attack_success") >= value(own, "none", "bert-attack", "attack_success") > 0
    assert value(results, "none", "bert-attack", "accuracy") == value(own, "none", "bert-attack", "accuracy")


def test_the_blind_sheet_hides_which_text_is_the_attacks(suite):
    rows = run_lexicon(suite).rows
    assert "blind: 15 examples" in cli("export", "out", "exported", "--sheet", 15)
    sheet, key = (
        list(csv.DictReader(Path("exported/blind", name).read_text("utf-8-sig").splitlines()))
        for name in ("sheet.csv", "key.csv")
    )
    assert list(sheet[0]) == ["number", "text_a", "text_b", "a_fluent", "b_fluent", "same_meaning"]
    assert {each["adversarial"] for each in key} == {"a", "b"}
    won = rows[rows["outcome"] == "success"].set_index("example")["input"]
    assert [line[f"text_{each['adversarial']}"] for line, each in zip(sheet, key, strict=True)] == [
        won[each["id"]] for each in key
    ]
