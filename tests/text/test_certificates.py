"""A certificate must hold against the best attack there is, which in these small cases can be worked out exactly."""

import json
from collections import Counter
from itertools import combinations, product
from math import prod
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbox import generator
from benchbox_text import Text, TextModel, pair
from benchbox_text.budget import TextBudget
from benchbox_text.defenses.ranmask import RandomMasking
from benchbox_text.defenses.safer import Safer
from helpers import audit_cell, run, value
from toys import BAD, GOOD, write_table

WORDS = [f"w{place}" for place in range(20)]
CHANGED = {word: [f"{word}x"] for word in WORDS[:3]}
PAIRS = list(combinations(WORDS[3:], 2))


class Worst(TextModel):
    """Wrong on every copy that keeps a changed word, and on so many of the 136 that keep two of the others."""

    wrong: int = 44

    def load(self, state, classes, device):
        return self

    def predict(self, texts):
        hard = set(PAIRS[: self.wrong])
        kept = (tuple(word for word in text.split() if word[0] == "w") for text in texts)
        return np.array([[float(words in hard or "x" in "".join(words)), 0.5] for words in kept])


class Sound(RandomMasking):
    rate: float = 0.9
    votes: int = 1001
    samples: int = 5000

    @property
    def trains(self):
        return False


class Released(Sound):
    """The released code's bound, in which the attacker wins only the share of copies that is right in general."""

    def variation(self, text, candidates, swaps):
        return (1 - 44 / 190) * super().variation(text, candidates, swaps)


def budget_of(table, **limits):
    Path("table.json").write_text(json.dumps(table))
    return TextBudget(substitutes=Path("table.json"), **limits)


@pytest.mark.parametrize(
    ("defense", "wrong", "fewest", "most"), [(Sound, 44, 0, 0), (Released, 44, 3, 6), (Sound, 20, 6, 6)]
)
def test_ranmask_certifies_only_where_the_attacker_cannot_win_half_the_copies(defense, wrong, fewest, most):
    # The attacker gets the 54 of 190 copies that keep a changed word. With 44 more, that is the majority.
    budget = budget_of(CHANGED)
    proofs = [defense().certify(Worst(wrong=wrong), " ".join(WORDS), budget, generator(seed)) for seed in range(6)]
    assert fewest <= sum(each is not None for each in proofs) <= most


@pytest.mark.slow
@pytest.mark.long
def test_an_attack_beats_the_released_bound_and_the_run_says_so():
    texts = [(" ".join(WORDS) + " " + "!" * count, "right") for count in range(1, 5)]
    dataset = {"use": "text-files", "test": write_table(Path("t.csv"), texts), "classes": ["fooled", "right"]}
    budget = budget_of(CHANGED).model_dump()
    suite = {"dataset": dataset, "budget": budget, "attacks": {"textfool": {"adaptive": False, "spend_budget": True}}}
    results = run(suite, models={"m": Worst()}, defenses={"sound": Sound(), "released": Released()})
    entries = {entry.about.defense.label: entry for entry in results.entries}
    assert entries["released"].certificates_fail
    assert "certificate" in audit_cell(results, "released")[1]
    assert not entries["sound"].certificates_fail
    assert value(results, "sound", "none", "certified_accuracy") == 0


def test_nothing_is_certified_where_the_number_of_words_may_change():
    defense, model, text = Sound(), Worst(wrong=0), " ".join(WORDS)
    assert defense.certify(model, text, budget_of(CHANGED), generator(0)).answer == 1
    assert defense.certify(model, text, TextBudget(max_substitution_rate=0.05), generator(0)) is None
    assert defense.certify(model, text, budget_of({"w0": ["two words"]}), generator(0)) is None
    assert defense.certify(model, f"{text} <a>", budget_of({"a": ["br"]}), generator(0)) is None


def test_a_pairs_frozen_side_costs_the_certificate_nothing():
    budget, model = budget_of({word: [f"{word}x"] for word in WORDS[:12]}), Worst(wrong=0)
    assert Sound().certify(model, " ".join(WORDS), budget, generator(0)) is None
    assert Sound().certify(model, pair(" ".join(WORDS[:11]), " ".join(WORDS[11:])), budget, generator(0))


def copies(defense, text):
    """The exact distribution of SAFER's copies of a text."""
    options = [defense.neighbourhood(word) for word in text]
    return dict.fromkeys(product(*options), 1 / prod(map(len, options)))


LETTERS = st.sampled_from("abcdef")


@given(
    st.dictionaries(LETTERS, st.lists(LETTERS, min_size=1, max_size=3)),
    st.lists(LETTERS, min_size=1, max_size=3),
    st.integers(1, 3),
)
def test_safers_bound_is_the_exact_variation_of_the_worst_attack(tmp_path_factory, table, words, swaps):
    path = tmp_path_factory.mktemp("safer") / "table.json"
    path.write_text(json.dumps(table | {"y": ["z"]}))
    defense = Safer(synonyms=path, size=3)
    candidates = {site: found for site, word in enumerate(words) if (found := defense.thesaurus[word])}
    clean, worst = copies(defense, words), 0
    for attacked in product(*([word, *candidates.get(site, ())] for site, word in enumerate(words))):
        if sum(old != new for old, new in zip(words, attacked, strict=True)) <= swaps:
            moved = copies(defense, attacked)
            worst = max(worst, 1 - sum(min(share, moved.get(copy, 0)) for copy, share in clean.items()))
    assert defense.variation(Text.split(" ".join(words)), candidates, swaps) == pytest.approx(worst)


def test_the_copies_are_drawn_as_the_proofs_assume():
    rng = generator(0)
    safer = Safer(synonyms=budget_of({"a": ["b"], "b": ["c"]}).substitutes)
    for defense, text, kinds in ((safer, "a b", 6), (RandomMasking(rate=0.5), "a b c d", 6)):
        counts = Counter(defense.transform(text, rng) for _ in range(3000))
        assert len(counts) == kinds
        assert all(420 < count < 580 for count in counts.values())


@pytest.mark.long
@pytest.mark.slow
def test_safer_certifies_closed_sets_of_synonyms_and_no_attack_beats_it(suite):
    sets = [[*list(each)[:3]] for each in (GOOD, BAD)]
    budget_of({word: [other for other in each if other != word] for each in sets for word in each})
    defenses = {"safer": {"synonyms": "table.json", "samples": 300}}
    budget = suite["budget"] | {"substitutes": "table.json"}
    results = run(suite | {"examples": 10, "budget": budget, "attacks": {"auto": {}}, "defenses": defenses})
    assert (
        value(results, "safer", "worst", "robust_accuracy")
        >= value(results, "safer", "none", "certified_accuracy")
        > 0.7
    )
