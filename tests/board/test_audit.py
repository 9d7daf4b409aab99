"""Each flag is tripped by a planted flaw."""

import random
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from benchbox.results import audit
from benchbox_speech import ScoreDetector
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.defenses.rf import RecursiveFilter
from benchbox_text import TextDefense
from benchbox_text.attacks.pwws import Pwws
from helpers import run, run_lexicon
from toys import NoisyScores, Restores, Spots


class GlobalNoise(TextDefense):
    def predict(self, model, texts, rngs):
        return model.predict(texts) + np.array([0, random.gauss(0, 0.01)])


class Constant(TextDefense):
    def transform(self, text, rng):
        return "good"


class HidesScores(TextDefense):
    def predict(self, model, texts, rngs):
        return np.eye(2)[model.predict(texts).argmax(axis=1)]


class Capped(TextDefense):
    def score(self, model, text, rng):
        return 1.0


def flags(suite, defense, examples=60, **attacks):
    options = suite["attacks"]["pwws"]
    usual = {"eot": {"draws": 16}, "transfer": {"adaptive": False, "spend_budget": True}}
    built = {label: Pwws(**options, **more) for label, more in (attacks or usual).items()}
    return audit.flags(run_lexicon(suite, attacks=built, defenses={"d": defense}, examples=examples).entries[-1])


GAINED_NOTHING = "adaptive attack gained nothing"


@pytest.mark.parametrize("sound", [Restores(), Spots()], ids=repr)
def test_a_perfect_defense_is_only_doubted_for_being_perfect(suite, sound):
    assert flags(suite, sound) == [GAINED_NOTHING]


def test_a_defense_that_is_fairly_beaten_raises_no_flag(suite):
    assert flags(suite, NoisyScores(deviation=0.1)) == []


@pytest.mark.parametrize(
    ("flag", "defense", "setup"),
    [
        ("undeclared randomness", GlobalNoise(), {}),
        ("degenerate", Constant(), {}),
        ("weak adaptive attack", HidesScores(), {}),
        ("success still rising", Restores(), {"capped": {"max_queries": 20}}),
        ("unconfirmed successes", NoisyScores(deviation=3), {"paper": {}}),
        ("no adaptive attack", Restores(), {"transfer": {"adaptive": False}}),
        ("few successes", Spots(), {"examples": 8}),
        ("unreachable threshold", Capped(), {}),
    ],
)
def test_a_planted_flaw_trips_its_flag(suite, flag, defense, setup):
    # A constant answer and a hidden score both leave the search nothing to follow.
    also = ["flat scores"] if isinstance(defense, Constant | HidesScores) else []
    assert [each for each in flags(suite, defense, **setup) if each != GAINED_NOTHING] == [*also, flag]


@pytest.mark.parametrize(("factor", "draws"), [(0, 1), (torch.nan, 3)])
def test_gradients_that_are_zero_or_not_finite(clips, factor, draws):
    class Masked(ScoreDetector):
        def statistic(self, model, wave, rng):
            return torch.nan_to_num((wave * factor).sum()) + wave.detach().std()

    Path("clips").mkdir()
    soundfile.write("clips/a.wav", clips[0].input[:4000], 16000)
    suite = {"dataset": {"use": "audio-files", "path": "clips"}, "models": {"hf-ctc": {}}}
    attack = CarliniWagner(adaptive=True, steps=2, unaware_steps=1, target="go", draws=draws)
    results = run(suite, attacks={"cw": attack}, defenses={"rf": RecursiveFilter(), "masked": Masked()})
    assert ["flat gradients" in audit.flags(entry) for entry in results.entries] == [False, False, True]
