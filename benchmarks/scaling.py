"""Time and peak memory at a usual size and at ten times that. Each case runs in a process of its own."""

import resource
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import loky
import torch

import benchbox
from benchbox import ThreatModel
from benchbox_speech import RATE
from benchbox_speech.models.hf_ctc import HfCtc
from benchbox_text import TextTarget
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.budget import TextBudget
from benchbox_text.models.word_cnn import WordCnn
from benchbox_text.task import TEXT
from timing import Line, seconds, timed

WORDS = ["a", "long", "film", "with", "good", "music", "and", "an", "old", "story"]


def gradient_step(length: int) -> Callable[[], Any]:
    model, wave = HfCtc().load({}, (), "cpu").for_search(), (0.05 * torch.randn(length * RATE)).requires_grad_()
    return lambda: model.loss(wave, "open the door").backward()


def word_attack(words: int) -> Callable[[], Any]:
    """A hard case: the model never changes its answer, so the attack goes on for as long as it can."""
    network = WordCnn().build(WORDS, ["a", "b"], [100]).eval().requires_grad_(False)
    text, budget, attack = " ".join(WORDS * (words // 10)), TextBudget(max_substitution_rate=0.25), Pwws()
    example = benchbox.Example("", text, int(network.predict([text]).argmax()))
    return lambda: attack.run(
        TextTarget(TEXT, network, None, ThreatModel(TEXT.goal, budget), benchbox.generator(0)), example, None
    )


def whole_run(examples: int) -> Callable[[], Any]:
    suite = {"dataset": {"use": "wordnet-glosses", "train_examples": 1000}, "models": {"word-cnn": {"epochs": 1}}}

    def run() -> None:
        with tempfile.TemporaryDirectory() as scratch:
            places = {"out": f"{scratch}/out", "cache_dir": scratch}
            benchbox.run(suite | {"attacks": {"pwws": {}}}, examples=examples, jobs=1, quiet=True, **places)

    return run


CASES = {
    "A gradient step on wav2vec2, {} s of audio": (gradient_step, 2),
    "PWWS on Word-CNN, a text of {} words": (word_attack, 200),
    "A text suite with {} examples": (whole_run, 200),
}


def measure(prepare: Callable[[int], Callable[[], Any]], size: int) -> tuple[float, float]:
    work = prepare(size)
    work()
    return timed(work)[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def tenfold() -> Iterator[Line]:
    for title, (prepare, size) in CASES.items():
        found = []
        for each in (size, 10 * size):
            with loky.ProcessPoolExecutor(1) as fresh:
                found.append(fresh.submit(measure, prepare, each).result())
        small, large = (f"{seconds(time)}, {memory:.1f} GB" for time, memory in found)
        growth = found[1][0] / found[0][0]
        yield (title.format(10 * size), f"a tenth ({size})", small, large, f"{growth:.1f}x the time")
