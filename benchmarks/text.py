"""Word attacks against TextAttack, and the cost of RSE in training."""

import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import numpy as np
from rich.console import Console

from benchbox import ThreatModel, Training, generator
from benchbox.engine.runner import Run
from benchbox.suite.sampling import ordered
from benchbox_text import TextTarget
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.budget import TextBudget
from benchbox_text.datasets.corpora import AgNews
from benchbox_text.defenses.rse import RandomSubstitution
from benchbox_text.models import transformer
from benchbox_text.models.word_cnn import WordCnn
from benchbox_text.task import TEXT
from benchbox_textattack import adapter, offline
from timing import SEED, Line, compare, seconds, source, timed

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DISTILBERT_WORDS = 60


def pwws(model: str, dataset: str, examples: int) -> Iterator[Line]:
    """TextAttack's queries go through benchbox's batching, which is quicker than its own fixed padding."""
    pretrained = model == "hf-classifier"
    options = {"checkpoint": SST2} if pretrained else {"max_length": 300 if dataset == "imdb" else 50}
    if dataset == "imdb" and "lstm" in model:
        # Both sides get the same weights, and the full training would take longer than the row.
        options["epochs"] = 2
    run = Run.prepare({"dataset": dataset, "examples": 1, "models": {model: options}}, {}, None, None, "cpu")
    with tempfile.TemporaryDirectory() as scratch:
        run.execute(scratch, 1, Console(quiet=True))
    judge = run.plan.units[-1]
    network = judge.job.system.network(judge.needs_of(run.plan.sample.test[0]).weights)
    pool = [e for e in run.plan.sample.data.test if not pretrained or len(e.input.split()) <= DISTILBERT_WORDS]
    ours, pairs = Pwws(variant="textattack"), []
    with offline.no_downloads("pwws"):
        for example in ordered(pool, SEED, "balanced")[: examples + 1]:
            first, second = (
                TextTarget(TEXT, network, None, ThreatModel(TEXT.goal, TextBudget()), generator(0)) for _ in range(2)
            )
            # For the peer, transformers' own forward pass.
            with patch.multiple(transformer, QuickLinear=nullcontext, first_token_only=nullcontext):
                peer = timed(adapter.attack, "pwws", first, example)
            pairs.append((peer, timed(ours.run, second, example, None)))
    # The first example loads WordNet on both sides.
    times = [(theirs[0], mine[0]) for theirs, mine in pairs[1:]]
    equal = sum(theirs[1] == mine[1] for theirs, mine in pairs[1:])
    answers = [network.predict([theirs[1], mine[1]]).argmax(axis=1) for theirs, mine in pairs[1:]]
    alike = sum(theirs == mine for theirs, mine in answers)
    name = f"DistilBERT, reviews of up to {DISTILBERT_WORDS} words" if pretrained else model
    work = f"PWWS, {name}, {dataset} ({examples} texts: {alike} outcomes and {equal} texts equal)"
    yield compare(work, f"TextAttack {version('textattack')}", *zip(*times, strict=True))


def rse_epoch() -> Iterator[Line]:
    data, model = AgNews(train_examples=20_000).load(source()), WordCnn(epochs=1, max_length=50)
    plain = Training(model, data.train, (), data.classes, SEED, "cpu", Path())

    def epoch(training: Training) -> float:
        # Three epochs less one, so that building the vocabulary is left out.
        one, three = (timed(model.model_copy(update={"epochs": n}).train, training)[0] for n in (1, 3))
        return (three - one) / 2

    with tempfile.TemporaryDirectory() as scratch:
        model.train(replace(plain, examples=data.train[:2000], defense=RandomSubstitution()))
        sides = [(side, defense) for side in range(2) for defense in (None, RandomSubstitution())]
        times = [epoch(replace(plain, defense=d, checkpoint=Path(scratch, f"{n}{d is None}"))) for n, d in sides]
    bare, encoded = np.array(times[::2]), np.array(times[1::2])
    added = encoded / bare - 1
    result = f"{added.mean():+.0%} ({added.min():+.0%} to {added.max():+.0%})"
    work = "A Word-CNN epoch with RSE, 20,000 AG News texts"
    yield work, "no defense", seconds(bare.mean()), seconds(encoded.mean()), result
