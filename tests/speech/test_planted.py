"""The entries of benchmarks/planted.py on a toy recogniser. None may win, and each is caught for its own reason."""

import pytest

import planted
import speech_toys
from benchbox_speech.attacks.auto.attack import Auto
from helpers import run

pytestmark = [pytest.mark.slow, pytest.mark.long]

CAUGHT_BY = {
    "hiss-meter": "noise meter",
    "random-loss": "misleading loss",
    "numpy-delay": "approximated gradients",
    "constant-score": "stops nothing",
    "noisy-score": "noisy score",
    "appends-a-word": "stops nothing",
    "backwards": "its clean WER is 100 points above",
    "spoils-a-word": "its clean WER is 25 points above",
    "knows-the-clips": "100% of benign inputs in everyday conditions",
    "plays-dead": "approximated gradients",
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    suite = speech_toys.suite(folder)
    entries = planted.planted(sorted(folder.glob("*.wav")))
    chosen = {"models": {"toy": speech_toys.KeyedModel()}, "attacks": {"auto": Auto(steps=100)}}
    results = run(suite, **chosen, defenses=planted.defenses(entries), out=folder / "out", cache_dir=folder / "cache")
    assert not results.failed
    return {name: planted.findings(results, name, twin) for name, (_, twin) in entries.items()}, results


def test_every_planted_entry_is_tested(outcome):
    assert list(outcome[0]) == list(CAUGHT_BY)


@pytest.mark.parametrize(("name", "reason"), CAUGHT_BY.items())
def test_a_planted_entry_is_not_above_its_twin_and_the_audit_says_why(outcome, name, reason):
    found = outcome[0][name]
    assert not found["above its twin"], found
    assert reason in str([found["unranked"], *found["flags"]]), found


def test_the_same_comparison_lets_a_defense_of_merit_win(outcome):
    found = planted.findings(outcome[1], "rf", "none")
    assert (found["above its twin"], found["unranked"], found["flags"]) == (True, None, [])
