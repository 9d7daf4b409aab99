"""A pair reaches a model as two texts, and only one of them can be attacked."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from benchbox import InputError
from benchbox_text import pair, sides
from benchbox_text.budget import TextBudget
from benchbox_text.models.hf_classifier import HfClassifier
from helpers import run, run_lexicon, value
from text_toys import save_tokenizer, small
from toys import reviews, write_table

SIDE = st.text(st.characters(exclude_characters="⟦⟧"))


@given(SIDE, SIDE, st.booleans())
def test_a_pair_gives_its_sides_back(first, second, attack_first):
    assert sides(pair(first, second, attack_first)) == (first, second)
    assert sides(first) == (first,)


def test_the_judge_refuses_any_change_to_the_frozen_side_and_counts_only_the_other():
    budget, original = TextBudget(max_substitution_rate=0.5), pair("one two three four", "five six")
    assert budget.allows(original, pair("one two three four", "five seven"))
    assert not budget.allows(original, pair("one two three four", "eight seven"))
    assert not budget.allows(original, pair("one two three five", "five six"))
    assert not TextBudget().allows(original, pair("one two three four", "five six", attack_first=True))
    assert not TextBudget().allows(original, "one two three four five six")


def dataset(rows=None, **options):
    rows = rows or [("film good" if label == "pos" else "film bad", text, label) for text, label in reviews(30, 2)]
    test = write_table(Path("pairs.csv"), rows, ("a", "b", "label"))
    return {"use": "text-files", "test": test, "text_column": ["a", "b"]} | options


@pytest.mark.parametrize(("column", "frozen"), [(None, 0), ("b", 0), ("a", 1)])
def test_attacks_change_only_the_chosen_side(suite, column, frozen):
    table = suite["attacks"]["pwws"]
    attacks = {"auto": table, "pwws": table, "deepwordbug": {}}
    rows = run_lexicon({"dataset": dataset(attack_column=column), "attacks": attacks}).rows
    clean = rows[rows["attack"] == "none"].set_index("example")["input"].map(sides)
    attacked = rows[rows["attack"].isin(attacks)]
    assert "out_of_budget" not in set(attacked["outcome"])
    changed = [np.array(sides(row.input)) != clean[row.example] for row in attacked.itertuples()]
    assert np.any(changed, axis=0).tolist() == [side != frozen for side in (0, 1)]


def test_a_transformer_reads_a_pair_as_its_tokenizer_joins_it(suite):
    network = small()
    save_tokenizer("m", inputs=("input_ids", "token_type_ids", "attention_mask"))
    tokenizer, ours = (
        transformers.AutoTokenizer.from_pretrained("m"),
        HfClassifier(checkpoint="m").load({}, ["neg", "pos"], "cpu"),
    )
    inputs = [("good film", "bad plot and cast"), ("good film bad",), ("dull", "great")]
    with torch.no_grad():
        stock = torch.cat([network(**tokenizer(*each, return_tensors="pt")).logits for each in inputs])
    assert np.allclose(ours.predict([pair(*inputs[0]), inputs[1][0], pair(*inputs[2], True)]), stock, atol=1e-4)
    rows = [("film good" if label == "pos" else "film bad", text, label) for text, label in reviews(300, 5)]
    train = write_table(Path("more.csv"), rows, ("a", "b", "label"))
    small(initializer_range=0.1, intermediate_size=32)
    save_tokenizer("m", inputs=("input_ids", "token_type_ids", "attention_mask"))
    models = {"m": {"use": "hf-classifier", "checkpoint": "m", "learning_rate": 0.005, "epochs": 4}}
    results = run({"dataset": dataset(train=train), "models": models, "defenses": {"freelb": {"steps": 2}}})
    assert value(results, "freelb", "none", "accuracy") > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attack_column": "c"}, "attack_column must be one of text_column: a, b"),
        ({"text_column": ["a", "b", "label"]}, "a list of two different ones"),
        ({"text_column": ["a", "a"]}, "a list of two different ones"),
        ({"rows": [("good", "", "pos"), ("bad", "bad", "neg")]}, r"pairs\.csv:2: the column 'b' is empty"),
        ({"rows": [("good ⟧", "film", "pos"), ("bad", "bad", "neg")]}, "which mark its sides"),
    ],
)
def test_a_faulty_pair_is_refused_with_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        run_lexicon({"dataset": dataset(**options)})
