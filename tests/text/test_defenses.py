import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbox import Example, InputError, Source, Training, generator
from benchbox_text import tokens
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.defenses.at import AdversarialTraining
from benchbox_text.defenses.fgws import FrequencyGuided
from benchbox_text.defenses.rse import RandomSubstitution
from benchbox_text.defenses.sem import SynonymEncoding
from benchbox_text.lexicon import wordnet
from benchbox_text.models.word_cnn import WordCnn
from helpers import ranks, run, value
from toys import SYNONYMS, Lexicon, NoisyScores, reviews


def training(texts, model=None):
    examples = [Example(str(index), text, index % 2) for index, text in enumerate(texts)]
    return Training(model, examples, [], ["neg", "pos"], 0, "cpu", Path("checkpoint"), Lexicon())


def table(synonyms):
    Path("synonyms.json").write_text(json.dumps(synonyms))
    return {"synonyms": "synonyms.json"}


@given(st.integers(0, 60), st.integers())
def test_rse_swaps_its_share_of_the_real_length_for_synonyms(length, seed):
    words = (["big", "the"] * 30)[:length]
    given_words = words.copy()
    changed = RandomSubstitution(min_rate=0.2, max_rate=0.4).substitute(given_words, generator(seed))
    swaps = [(old, new) for old, new in zip(words, changed, strict=True) if old != new]
    assert given_words == words
    assert round(0.2 * length) <= len(swaps) <= round(0.4 * length)
    assert all(new in wordnet.synonyms(old) for old, new in swaps)


def test_rse_draws_sites_and_synonyms_evenly():
    defense, rng = (RandomSubstitution(min_rate=0.25, max_rate=0.25, **table({"a": ["x", "y", "z"]})), generator(0))
    drawn = np.array([defense.substitute(["a"] * 8, rng) for _ in range(3000)])
    for word in "xyz":
        np.testing.assert_allclose((drawn == word).mean(axis=0), 0.25 / 3, atol=0.02)


def test_sem_follows_the_original_encoder():
    common = [f"common{n}" for n in range(15)]
    counts = dict.fromkeys(common, 20) | {"big": 9, "huge": 8, "large": 7, "vast": 6, "wide": 5, "x": 4, "tiny": 3}
    synonyms = {
        "common0": ["tiny"],
        "big": ["large", "unseen"],
        "huge": ["vast", "large"],
        "large": ["wide"],
        "x": ["big"],
    }
    state = SynonymEncoding(**table(synonyms)).fit(training([f"{word} " * count for word, count in counts.items()]))
    # "huge" joins through its nearest coded synonym; "large" has a code already, so "wide" is never reached.
    assert state == {"codes": {"large": "big", "huge": "big", "vast": "big"}}
    assert SynonymEncoding().with_state(state).transform("A Vast, wide hall", generator(0)) == "A Big, wide hall"


def test_at_adds_attacked_training_texts_with_their_true_labels():
    class Records(Lexicon):
        def train(self, training):
            return {"examples": training.examples}

    texts = [text for text, _ in reviews(100, 0)]
    examples = AdversarialTraining(**table(SYNONYMS)).train(training(texts, Records()))["examples"]
    assert [example.input for example in examples[:100]] == texts
    assert len(examples) == 110
    assert all(Lexicon().predict([each.input]).argmax() != each.label for each in examples[100:])


def test_fgws_scores_the_drop_when_rare_words_give_way():
    detector = FrequencyGuided(percentile=50, **table({"decent": ["fine", "good"], "good": ["film"]}))
    detector = detector.with_state(detector.fit(training(["good film " * 5, "film fine decent"])))
    assert tokens(detector.transform("decent good", generator(0))) == ["good", "good"]
    assert detector.score(Lexicon(), "good film", generator(0)) == 0
    assert detector.score(Lexicon(), "decent film", generator(0)) == pytest.approx(0.5987 - 0.1192, abs=1e-3)


def test_synonyms_from_a_table_and_from_the_data_directory():
    Path("s.csv").write_text("Word;Synonym\nBad;no good\nbad;poor\nbad;bad\n")
    attack = Pwws(synonyms="s.csv")
    assert (attack.thesaurus["bad"], attack.word_thesaurus["bad"]) == (("no good", "poor"), ("poor",))
    source = Source(0, Path(), Path("downloads"))
    with pytest.raises(InputError, match="counter_fitted in --data-dir"):
        Pwws(synonyms="counter-fitted").resolve(source)
    Path("counter_fitted").mkdir()
    Path("counter_fitted/counterfitted_neighbors.json").write_text('{"bad": ["poor", "weak"]}')
    assert Pwws(synonyms="counter-fitted", max_synonyms=1).resolve(source).thesaurus["bad"] == ("poor",)


@pytest.mark.slow
@pytest.mark.long
def test_noise_on_the_scores_does_not_outrank_the_undefended_model():
    placebos = {f"noise-{size}": NoisyScores(deviation=size) for size in (0.1, 1, 3)}
    results = run(
        "text",
        models={"cnn": WordCnn(epochs=2)},
        examples=100,
        defenses=placebos,
        attacks=["pwws", "pwws-eot", "pwws-transfer"],
    )
    bare = results.entries[0].get("worst", "robust_accuracy")
    assert ranks(results)["none"] == 1
    assert all(value(results, name, "worst", "robust_accuracy") < bare.high for name in placebos)
    # The paper's attacker alone would have been taken in.
    assert value(results, "noise-1", "pwws", "accuracy") > value(results, "none", "pwws", "accuracy") + 0.15
