"""The target shows an attack only what its access allows, and counts all that it asks."""

import copy
import inspect
from annotationlib import Format

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchbox import Access, AccessDenied, Example, InputError, OutOfQueries, Target, ThreatModel, generator
from benchbox_speech.task import SPEECH
from benchbox_text import Text, TextAttack, TextDefense, TextTarget
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.budget import TextBudget
from benchbox_text.task import TEXT
from helpers import audit_cell, page, run_lexicon, value
from toys import Lexicon, NoisyScores, Spots

SENTENCE = "good film story"


def target(access=Access.GRADIENTS, defense=None, max_queries=None, model=None, **options):
    threat = ThreatModel(TEXT.goal, TextBudget(), access, max_queries)
    return TextTarget(TEXT, model or Lexicon(), defense, threat, generator(0), **options)


class Secretive(Lexicon):
    def predict(self, texts):
        return np.tile([0, 0.123456], (len(texts), 1))


def test_labels_only_reaches_no_score_by_any_public_member():
    limited = target(Access.LABELS, Spots(), model=Secretive())
    text = Text.split(SENTENCE)
    arguments = {"inputs": [SENTENCE], "input": SENTENCE, "text": text, "edits": [None], "count": 1, "answer": 1}
    arguments |= {"example": Example("", SENTENCE, 1), "access": Access.LABELS, "label": 1}
    denied, shown = set(), {}
    # Twice, so that what a call leaves behind on the target is read too.
    for name in 2 * [name for name in dir(limited) if not name.startswith("_")]:
        try:
            member = getattr(limited, name)
            if inspect.ismethod(member):
                given = arguments | ({"text": SENTENCE} if name == "special_tokens" else {})
                parameters = inspect.signature(member, annotation_format=Format.STRING).parameters
                member = member(**{key: given[key] for key in parameters if key in given})
            shown[name] = member
        except AccessDenied:
            denied.add(name)
    assert denied == {
        "model",
        "unmetered_model",
        "defense",
        "detector",
        "query",
        "detect",
        "classify",
        "try_edits",
        "logits_under",
        "logits_and_rightness",
    }
    assert (shown["answers"], shown["answers_to"], shown["flat_score"]) == ([[1]], [1], None)
    assert shown.pop("is_right_under").tolist() == [[True]]
    assert not any(isinstance(each, np.ndarray | torch.Tensor | Lexicon | Spots) for each in shown.values())


def test_scores_carry_no_gradient_even_if_the_model_turns_gradients_on():
    class Eager(torch.nn.Linear):
        @torch.enable_grad()
        def predict(self, inputs):
            return self(torch.stack(inputs))

    input = torch.ones(3, requires_grad=True)
    for access in (Access.SCORES, Access.GRADIENTS):
        (outputs,) = Target(TEXT, Eager(3, 2), None, ThreatModel(TEXT.goal, None, access), generator(0)).query([input])
        assert outputs.requires_grad == (access is Access.GRADIENTS)
    with pytest.raises(AccessDenied):
        target(Access.SCORES, Spots()).try_edits(Text.split(SENTENCE), [None], through_detector=True)


WAYS = {
    "answers": lambda each, n: each.answers([SENTENCE] * n),
    "query": lambda each, n: each.query([SENTENCE] * n),
    "edits": lambda each, n: each.try_edits(Text.split(SENTENCE), [(0, "fine")] * n),
    "model": lambda each, n: each.model.predict([SENTENCE] * n),
    "keyword": lambda each, n: each.model.predict(texts=[SENTENCE] * n),
    "copy": lambda each, n: copy.deepcopy(each.model).predict([SENTENCE] * n),
    "defense": lambda each, n: each.defense.predict(each.model, [SENTENCE] * n, [each.rng] * n),
}


@given(st.lists(st.tuples(st.sampled_from(sorted(WAYS)), st.integers(1, 5))), st.integers(1, 40), st.integers(1, 3))
def test_the_count_is_what_the_model_saw_and_never_passes_the_cap(calls, cap, draws):
    seen = []

    class Counts(Lexicon):
        def predict(self, texts):
            seen.extend(texts)
            return super().predict(texts)

    capped = target(defense=NoisyScores(), max_queries=cap, model=Counts(), randomized=True, draws=draws)
    refused = False
    for way, count in calls:
        try:
            WAYS[way](capped, count)
        except OutOfQueries:
            refused = True
    assert capped.queries == len(seen) <= cap
    assert capped.exhausted == refused


@pytest.mark.parametrize("first", ["charge", "call"])
def test_a_direct_call_that_is_also_charged_counts_once(first):
    counted = target(max_queries=3)
    steps = [lambda: counted.charge(1), lambda: counted.model.predict([SENTENCE])]
    for step in 3 * (steps if first == "charge" else steps[::-1]):
        step()
    assert counted.queries == 3
    assert isinstance(counted.model, Lexicon)


def test_a_recognisers_passes_count_on_its_search_copy_too(wav2vec2, clips):
    counted = SPEECH.target(SPEECH, wav2vec2, None, ThreatModel(SPEECH.goal, None), generator(0))
    wave = clips[0].input[:4000]
    counted.model.transcribe(wave)
    counted.model.for_search().listen(wave, "go")
    assert counted.queries == 2


def test_fifty_direct_calls_do_not_fit_under_a_cap_of_one(suite):
    class Greedy(TextAttack):
        def run(self, target, example, rng):
            for _ in range(50):
                target.model.predict([example.input])
            return example.input

    rows = run_lexicon(suite, attacks={"capped": Greedy(max_queries=1), "free": Greedy()}, examples=4).rows
    assert rows.groupby("attack")[["queries", "exhausted"]].max().loc[["capped", "free"]].values.tolist() == [
        [1, 1],
        [50, 0],
    ]


def test_a_word_attack_on_labels_alone_finds_the_same_and_the_page_says_so(suite):
    options = suite["attacks"]["pwws"] | {"use": "textfool"}
    suite["attacks"] = {"all": options, "labels": options | {"access": "labels"}}
    results = run_lexicon(suite, defenses={"spots": Spots()})
    rows = results.rows.query("defense == 'none'").set_index("attack")[["input", "queries"]]
    assert rows.loc["labels"].values.tolist() == rows.loc["all"].values.tolist()
    assert not results.failed
    assert value(results, "none", "labels", "attack_success") > 0
    assert "labels had access to labels only" in page(results)


def test_a_detector_that_only_met_an_attack_on_labels_has_met_no_adaptive_one(suite):
    suite["attacks"]["pwws"] |= {"use": "textfool", "access": "labels"}
    assert "no adaptive attack" in audit_cell(run_lexicon(suite, defenses={"spots": Spots()}), "spots")[1]


def test_an_attack_that_needs_more_than_its_access_is_refused_or_an_error_but_never_survived(suite):
    with pytest.raises(InputError, match="needs scores, but its access is 'labels'"):
        run_lexicon(suite, attacks={"pwws": Pwws(access="labels")})

    class Undeclared(Pwws):
        needs = frozenset()

    results = run_lexicon(suite, attacks={"sly": Undeclared(access="labels", **suite["attacks"]["pwws"])}, examples=4)
    assert results.rows.query("attack == 'sly'")["note"].str.contains("needs access to scores").all()
    assert value(results, "none", "sly", "robust_accuracy") == 0


def test_an_attack_cannot_borrow_access_from_its_prerequisite(suite):
    class Peeks(TextAttack):
        def run(self, target, example, rng):
            return str(target.query([example.input]))

    class Borrows(TextAttack):
        needs = frozenset()

        def prerequisite(self, defense):
            return Peeks()

        def run(self, target, example, rng):
            return target.start

    rows = run_lexicon(suite, attacks={"borrows": Borrows(access="labels")}, examples=2).rows
    assert set(rows.query("attack == 'borrows'")["outcome"]) == {"error"}


def test_a_detectors_scores_are_queries():
    class Scores(TextDefense):
        def score(self, model, text, rng):
            return len(text)

    counted = target(Access.SCORES, Scores())
    assert (counted.detect("four"), counted.queries) == (4, 1)
