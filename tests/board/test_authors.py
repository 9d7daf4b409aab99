"""From nothing to a leaderboard row, as a plugin's author goes."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from benchbox import InputError
from benchbox.authoring import new
from benchbox.authoring.check import examine, named
from benchbox.suite.registry import Registry
from benchbox.testing import check
from benchbox_speech import ScoreDetector, SpeechModel, TransformDetector
from benchbox_speech.models.hf_ctc import HfCtc
from benchbox_text import TextAttack, TextDefense, WordDefense
from benchbox_text.models.word_cnn import WordCnn
from benchbox_text.task import TEXT
from helpers import ROOT, cli, install, save
from speech_toys import Keyed
from toys import Idle, Lexicon, Restores


@pytest.mark.slow
@pytest.mark.long
def test_the_tutorials_commands_put_a_row_on_the_board():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.DOTALL)
    # A file named like the shipped suite takes its place. This one has less to train and to attack.
    shipped = yaml.safe_load((ROOT / "suites/text.yaml").read_text("utf-8"))
    save(shipped | {key: TEXT.trial_suite[key] for key in ("dataset", "models", "examples")}, "text")
    env = {}
    for program, *arguments in (shlex.split(line, comments=True) for line in blocks[0].splitlines()):
        if program == "pip":
            env = install(arguments[-1], "site")
        else:
            cli(*arguments, env=env)
    cli("leaderboard", "--check")
    board = Path("leaderboard/README.md").read_text("utf-8")
    assert re.search(r"\| \d \| word-mask \|", board)
    assert "benchbox-word-mask 0.1.0" in board


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.long
def test_every_starter_installs_and_passes_its_own_test():
    registry, folders = Registry.discover(), []
    for task in ("speech", "text"):
        for kind in new.KINDS:
            folders.append(new.create(f"my-{task}-{kind}", task, kind, registry))
            env = install(folders[-1], "site")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *folders], env=os.environ | env, capture_output=True, text=True
    )
    assert "6 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("name", ["../up", "My Filter", "firm", "speech", "taken"])
def test_new_refuses_bad_names_and_existing_folders(name):
    Path("taken").mkdir()
    with pytest.raises(InputError):
        new.create(name, "text", "defense", Registry.discover())
    assert [path.name for path in Path().rglob("*")] == ["taken"]


ON_WAV2VEC2 = [pytest.mark.slow, pytest.mark.network]


class Unseeded(TextDefense):
    def predict(self, model, texts, rngs):
        return model.predict(texts) + np.random.rand(len(texts), 1)


class Centres(TextDefense):
    def predict(self, model, texts, rngs):
        return model.predict(texts) - 0.1 * model.predict(texts).mean(axis=0)


class Flat(Lexicon):
    def predict(self, texts):
        return np.zeros((len(texts), 6))


class Overspends(TextAttack):
    def run(self, target, example, rng):
        return "other"


class Shuffles(TextAttack):
    def run(self, target, example, rng):
        return f"{example.input} {torch.rand(()):.6f}"


class ReturnsWords(TextAttack):
    def run(self, target, example, rng):
        return example.input.split()


class WrongEdits(WordDefense):
    def substitute(self, words, rng):
        return words[::-1]

    def substitute_edits(self, words, edits, rng):
        return [(words[::-1], edits, list(range(len(edits))))]


class StaleEdits(WordCnn):
    def build(self, *arguments):
        network = super().build(*arguments)
        network.score_edits = lambda ids, edits: network.logits([ids] * len(edits))
        return network


class LazyInBatches(Idle):
    def run(self, target, example, rng):
        return example.input.upper()

    def examples_at_once(self, model, device):
        return 4 if device == "cuda" else 1

    def stepwise(self, target, example, rng):
        return (yield example.input)

    def answer_together(self, questions):
        return questions


class HearsPadding(HfCtc):
    def load(self, *arguments):
        network = super().load(*arguments)
        network.listen_together = lambda waves, texts: [network.listen(max(waves, key=len), text) for text in texts]
        return network


class InPlace(TransformDetector):
    def transform(self, wave, rng):
        return wave.mul_(0.5)


class NoGradient(ScoreDetector):
    def statistic(self, model, wave, rng):
        return wave.detach().std()


class Numb(SpeechModel):
    offers = frozenset({"gradients"})

    def load(self, state, classes, device):
        network = Keyed(torch.nn.Linear(1, 1))
        network.level = lambda wave: 0 * wave.sum()
        return network


@pytest.mark.parametrize(
    ("component", "message"),
    [
        (Unseeded(), "one seed gives one result"),
        (Centres(), "ignores batch mates"),
        (Flat(), "audit: degenerate"),
        (Overspends(), "stays inside the budget"),
        (Shuffles(), "one seed gives one result"),
        (ReturnsWords(), "must return a str"),
        pytest.param(InPlace(), "leaves its input alone", marks=ON_WAV2VEC2),
        pytest.param(NoGradient(), "audit: flat gradients", marks=[*ON_WAV2VEC2, pytest.mark.long]),
        (Numb(), "audit: flat gradients"),
        (Unseeded(), "audit: undeclared randomness"),
        (WrongEdits(), "fast path: single edits"),
        (StaleEdits(epochs=2), "fast path: single edits"),
        (LazyInBatches(), "fast path: several examples at once"),
        pytest.param(HearsPadding(), "fast path: several clips in one pass", marks=ON_WAV2VEC2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_check_finds_each_breach_of_the_contract(component, message):
    with pytest.raises(AssertionError, match=message):
        check(component)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "paths"),
    [
        ("lstm", {"epochs": 2}, 2),
        ("rse", {"votes": 3}, 1),
        pytest.param("hf-ctc", {}, 2, marks=pytest.mark.network),
        pytest.param("cw", {"target": "go"}, 0, marks=pytest.mark.network),
    ],
)
def test_the_built_in_fast_paths_are_checked_and_hold(name, options, paths):
    (component,) = named(name, options)
    findings = examine(component)
    assert sum("fast path" in title for title in findings) == paths
    assert not any(findings.values()), findings


def test_check_reports_no_flag_as_passed_that_it_could_not_raise():
    assert [title for title in examine(Restores()) if "audit" in title] == [
        "audit: undeclared randomness",
        "audit: degenerate",
    ]
