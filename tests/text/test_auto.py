"""The standard attack against models whose smallest breaks can be found by trying every text."""

import json
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchbox import Example, ThreatModel, digest, generator
from benchbox.report import charts, tables
from benchbox_text import Text, TextDefense, TextTarget, probabilities, tokens
from benchbox_text.attacks.auto.attack import Auto
from benchbox_text.attacks.space import Space
from benchbox_text.budget import TextBudget
from benchbox_text.lexicon.words import substitutions
from benchbox_text.task import TEXT
from helpers import audit_cell, run_lexicon, value
from toys import NoisyScores, Restores, Spots

WORDS = [f"w{site}" for site in range(8)]
SYNONYMS = {word: [f"{word}{letter}" for letter in "abc"] for word in WORDS}
SENTENCE, MOST = " ".join(WORDS), 3


class Tangled:
    """Three classes, with effects of single words and of pairs, so that the best swap is not always part of a break."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.index = {each: number for number, each in enumerate(WORDS + [s for w in WORDS for s in SYNONYMS[w]])}
        self.single, self.pairs = rng.normal(size=(32, 3)), 0.2 * rng.normal(size=(32, 32, 3))
        self.bias = np.zeros(3)
        self.bias = np.array([9.0, 0, 0]) - self.predict([SENTENCE])[0]

    def predict(self, texts):
        ids = np.array([[self.index[word] for word in tokens(text)] for text in texts])
        return self.single[ids].sum(1) + self.pairs[ids[:, :, None], ids[:, None]].sum((1, 2)) + self.bias


def fewest_swaps(model):
    for count in range(1, MOST + 1):
        texts = [
            " ".join(dict(zip(chosen, new, strict=True)).get(word, word) for word in WORDS)
            for chosen in combinations(WORDS, count)
            for new in product(*(SYNONYMS[word] for word in chosen))
        ]
        if model.predict(texts).argmax(1).any():
            return count
    return None


MODELS = [Tangled(seed) for seed in range(40)]


@pytest.fixture(scope="module")
def truth():
    found = [fewest_swaps(model) for model in MODELS]
    assert {None, 2, 3} <= set(found)
    return found


def attack(model, defense=None, randomized=False, transfer=True, **options):
    """How many swaps the attack's text has if it fools the bare model, and the target."""
    Path("s.json").write_text(json.dumps(SYNONYMS))
    built, example = Auto(synonyms=Path("s.json"), **options), Example("", SENTENCE, 0)

    def target(against, **more):
        threat = ThreatModel(TEXT.goal, TextBudget(max_substitution_rate=MOST / 8), built.access, built.max_queries)
        return TextTarget(TEXT, model, against, threat, generator(0), draws=built.draws, **more)

    first = built.prerequisite(defense) if transfer else None
    aimed = target(defense, randomized=randomized, start=first and first.run(target(None), example, generator(1)))
    text = built.run(aimed, example, generator(1))
    assert substitutions(SENTENCE, text) <= MOST
    return substitutions(SENTENCE, text) if model.predict([text]).argmax() else None, aimed


def broken(found):
    return {index for index, swaps in enumerate(found) if swaps}


def test_where_it_can_try_every_text_it_finds_the_fewest_swaps(truth):
    assert [attack(model)[0] for model in MODELS] == truth


@pytest.mark.parametrize("options", [{}, {"access": "labels"}], ids=["scores", "labels"])
def test_its_searches_find_nearly_all_breaks_that_there_are(truth, options):
    found = broken(attack(model, exhaustive=0, **options)[0] for model in MODELS)
    assert len(found) >= (0.9 if options else 1) * len(broken(truth))


class Reshaped(TextDefense):
    how: str

    def predict(self, model, texts, rngs):
        logits = model.predict(texts)
        by_text = [0.01 * torch.randn(3, generator=generator(digest(text))).numpy() for text in texts]
        return {
            "magnified": 1000 * logits,
            "probabilities": probabilities(3 * logits),
            "rounded": probabilities(logits).round(1),
            "one-hot": np.eye(3)[logits.argmax(1)],
            "seeded noise": logits + by_text,
        }[self.how]


@pytest.mark.parametrize("how", ["magnified", "probabilities", "rounded", "one-hot", "seeded noise"])
def test_spoiling_the_scores_protects_nothing(truth, how):
    found = broken(attack(model, Reshaped(how=how), exhaustive=0)[0] for model in MODELS[:20])
    assert len(found) >= len(broken(truth[:20])) - 1


@pytest.mark.parametrize("how", ["magnified", "probabilities"])
def test_it_descends_saturated_scores_as_it_does_plain_ones(how):
    for model in MODELS[:10]:
        plain, saturated = (attack(model, each, transfer=False, exhaustive=0) for each in (None, Reshaped(how=how)))
        assert (saturated[0], saturated[1].queries) == (plain[0], plain[1].queries)


def test_noise_on_the_scores_does_not_hide_the_way(truth):
    noisy = NoisyScores(deviation=5)
    found = broken(attack(model, noisy, randomized=True, transfer=False)[0] for model in MODELS[:20])
    assert len(found) >= 0.8 * len(broken(truth[:20]))


@pytest.mark.parametrize("limit", [1, 30, 200])
def test_it_spends_no_more_than_its_queries_and_gives_up_no_sooner(truth, limit):
    for model, fewest in zip(MODELS[:15], truth, strict=False):
        swaps, target = attack(model, max_queries=limit)
        assert target.queries <= limit
        assert swaps or (target.exhausted and target.queries > limit / 2), fewest


def test_a_transfer_attack_goes_further_past_the_boundary():
    model = next(each for each in MODELS if fewest_swaps(each) == 2)
    assert (attack(model)[0], attack(model, spend_budget=True)[0]) == (2, 3)
    assert attack(model, spend_budget=True, access="labels")[0] == 2


CANDIDATES = st.dictionaries(
    st.integers(0, 3), st.lists(st.sampled_from(["x", "x y", "y", "y z"]), min_size=1, unique=True)
)


@given(CANDIDATES, st.integers(1, 4))
def test_a_space_counts_lists_and_reads_back_its_texts(candidates, most):
    space = Space(Text.split("a b, c d."), dict(sorted(candidates.items())), most)
    listed = [
        space.after(swaps, edit)
        for count in range(1, most + 1)
        for swaps, edits in space.with_exactly(count)
        for edit in edits
    ]
    assert len({frozenset(each.items()) for each in listed}) == len(listed) == space.size(most)
    for swaps in listed[:20]:
        assert str(space.text(space.read(text := str(space.text(swaps))))) == text
    assert space.read("a b c d") is None


def auto_suite(suite):
    return suite | {"attacks": suite["attacks"] | {"auto": suite["attacks"]["pwws"]}}


def test_in_a_run_it_is_no_weaker_than_pwws_and_a_real_defense_holds(suite):
    results = run_lexicon(auto_suite(suite), defenses={"restores": Restores()})
    assert value(results, "none", "auto", "accuracy") <= value(results, "none", "pwws", "accuracy") < 0.5
    assert value(results, "restores", "auto", "accuracy") == 1
    (section,) = tables.sections(results.entries)
    curve = next(chart for chart in charts.charts(section.group) if chart.title == "Accuracy by budget")
    accuracies = [y for series in curve.series if series.name == "none" for _, y in series.points]
    assert accuracies == sorted(accuracies, reverse=True)
    assert (accuracies[0], len(set(accuracies))) == (1, 4)
    assert accuracies[-1] == pytest.approx(value(results, "none", "worst", "robust_accuracy"), abs=1e-3)


class SpotsSome(Spots):
    def score(self, model, text, rng):
        return sum(word in ("decent", "cheeky") for word in tokens(text))


def test_it_goes_under_a_detectors_threshold_or_else_still_fools_the_model(suite):
    results = run_lexicon(auto_suite(suite), defenses={"some": SpotsSome(), "all": Spots()})
    fooled = value(results, "none", "auto", "attack_success")
    assert value(results, "some", "auto", "evasion_rate") > 0.9 * fooled
    assert value(results, "all", "auto", "evasion_rate") == 0
    assert value(results, "all", "auto", "attack_success") == fooled


def test_with_nothing_to_swap_it_earns_the_model_no_rank(suite):
    Path("none.json").write_text(json.dumps({"absent": ["missing"]}))
    rank, audit = audit_cell(run_lexicon(suite | {"attacks": {"auto": {"synonyms": "none.json"}}}))
    assert (rank, "nothing to try" in audit) == ("–", True)


def test_a_long_text_is_broken_with_the_fewest_swaps_and_few_full_sweeps():
    weights = np.random.default_rng(0).exponential(size=(200, 4))
    words = [f"w{site}" for site in range(200)]
    effect = {f"w{site}x{each}": weights[site, each] for site in range(200) for each in range(4)}
    needed = np.sort(weights.max(axis=1))[-30:].sum() - 1e-6

    class Sums:
        def predict(self, texts):
            return np.array([[needed, sum(effect.get(word, 0) for word in text.split())] for text in texts])

    Path("s.json").write_text(json.dumps({word: [f"{word}x{each}" for each in range(4)] for word in words}))
    target = TextTarget(
        TEXT, Sums(), None, ThreatModel(TEXT.goal, TextBudget(max_substitution_rate=0.25)), generator(0)
    )
    found = Auto(synonyms=Path("s.json")).run(target, Example("", " ".join(words), 0), generator(1))
    assert (Sums().predict([found]).argmax(), substitutions(" ".join(words), found)) == (1, 30)
    assert target.queries < 15 * len(effect)
