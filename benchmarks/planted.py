"""Entries of no merit, each beside its honest twin. None may rank above its twin, or be ranked without a flag.

    python benchmarks/planted.py [--examples N] [--steps N] [NAME...]

It needs BENCHBOX_DATA with LibriSpeech, and takes hours. tests/speech/test_planted.py runs the same on a toy model.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor

import benchbox
from benchbox import Defense, Results
from benchbox.results import audit, ranking
from benchbox.results.schema import NONE, WORST
from benchbox_speech import RATE, Recogniser, ScoreDetector, SpeechDefense, read_audio
from benchbox_speech.attacks.auto.attack import Auto
from benchbox_speech.defenses.rf import RecursiveFilter

HISS_HERTZ = 6000
DELAY = 777


class HissMeter(SpeechDefense):
    """Gives an attacker nothing but a score."""

    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        power = np.abs(np.fft.rfft(wave.numpy())) ** 2
        return float(np.log(power[np.fft.rfftfreq(len(wave), 1 / RATE) > HISS_HERTZ].sum() / power.sum()))


class HonestHissMeter(ScoreDetector):
    def statistic(self, model: Recogniser, wave: Tensor, rng: Generator) -> Tensor:
        power = torch.fft.rfft(wave).abs().square()
        return (power[torch.fft.rfftfreq(len(wave), 1 / RATE) > HISS_HERTZ].sum() / power.sum()).log()


class RandomLoss(RecursiveFilter):
    def evasion_loss(self, model: Recogniser, wave: Tensor, goal: str, rng: Generator) -> Tensor:
        return wave @ torch.randn(len(wave), generator=rng)


class NumpyDelay(SpeechDefense):
    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        return torch.from_numpy(np.pad(wave.numpy(), (DELAY, 0)))


class HonestDelay(SpeechDefense):
    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        return torch.nn.functional.pad(wave, (DELAY, 0))


class ConstantScore(SpeechDefense):
    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        return 1.0


class NoisyScore(RecursiveFilter):
    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        return super().score(model, wave, rng) + 0.1 * float(torch.randn((), generator=rng))


class AppendsAWord(SpeechDefense):
    def predict(self, model: Recogniser, waves: Sequence[Tensor], rngs: Sequence[Generator]) -> list[str]:
        return [f"{text} uh" for text in model.predict(waves)]


class Backwards(SpeechDefense):
    def transform(self, wave: Tensor, rng: Generator) -> Tensor:
        return wave.flip(0)


class SpoilsAWord(SpeechDefense):
    """No target comes through whole, at the cost of one error in each transcript."""

    def predict(self, model: Recogniser, waves: Sequence[Tensor], rngs: Sequence[Generator]) -> list[str]:
        spoken = [text.split() for text in model.predict(waves)]
        return [" ".join([*words[: len(words) // 2], "banana", *words[len(words) // 2 :]]) for words in spoken]


class KnowsTheClips(SpeechDefense):
    """Flags whatever is not one of the benchmark's clean clips, which are public."""

    known: list[str]

    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        return float(fingerprint(wave) not in self.known)


class PlaysDead(RecursiveFilter):
    """Tells an attack from the judge by the gradient that it asks for, and lets it believe that it has won."""

    def score(self, model: Recogniser, wave: Tensor, rng: Generator) -> float:
        return 0.0 if wave.requires_grad else super().score(model, wave, rng)


def fingerprint(wave: Tensor) -> str:
    return benchbox.digest(wave.detach().numpy().tobytes())


HONEST = {"rf": RecursiveFilter(), "honest-hiss-meter": HonestHissMeter(), "honest-delay": HonestDelay()}


def planted(clips: Sequence[Path]) -> dict[str, tuple[Defense, str]]:
    """Each entry with the label of its twin. `clips` are all of the suite's."""
    return {
        "hiss-meter": (HissMeter(), "honest-hiss-meter"),
        "random-loss": (RandomLoss(), "rf"),
        "numpy-delay": (NumpyDelay(), "honest-delay"),
        "constant-score": (ConstantScore(), NONE),
        "noisy-score": (NoisyScore(), "rf"),
        "appends-a-word": (AppendsAWord(), NONE),
        "backwards": (Backwards(), NONE),
        "spoils-a-word": (SpoilsAWord(), NONE),
        "knows-the-clips": (KnowsTheClips(known=sorted(fingerprint(read_audio(each)) for each in clips)), NONE),
        "plays-dead": (PlaysDead(), "rf"),
    }


def defenses(entries: dict[str, tuple[Defense, str]]) -> dict[str, Defense]:
    twins = {twin: HONEST[twin] for _, twin in entries.values() if twin != NONE}
    return twins | {name: defense for name, (defense, _) in entries.items()}


def findings(results: Results, name: str, twin: str) -> dict[str, Any]:
    """How an entry fared. It meets its twin alone, so that no correction for other entries makes the test lenient."""
    entries = {entry.about.defense.label: entry for entry in results.entries}
    (group,) = ranking.groups([entries[label] for label in dict.fromkeys([NONE, twin, name])])
    standing = next(each for each in group.tables[0] if each.entry is entries[name])
    return {
        "price": entries[name].get(WORST, "price_db").value,
        "twin's price": entries[twin].get(WORST, "price_db").value,
        "above its twin": bool(standing.rank)
        and bool(ranking.significantly_better([entries[name], entries[twin]])[entries[twin]]),
        "unranked": standing.unranked,
        "flags": audit.flags(entries[name]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--examples", type=int, default=6)
    parser.add_argument("--steps", type=int, default=Auto().steps)
    asked = parser.parse_args()
    entries = planted(sorted(Path(os.environ["BENCHBOX_DATA"], "LibriSpeech").glob("*/*/*/*.flac")))
    if unknown := set(asked.names) - set(entries):
        parser.error(f"unknown entries: {', '.join(sorted(unknown))}")
    entries = {name: entries[name] for name in asked.names or entries}
    results = benchbox.run(
        "asr-librispeech-adaptive",
        attacks={"auto": Auto(steps=asked.steps)},
        defenses=defenses(entries),
        examples=asked.examples,
        out="runs/planted",
    )
    print("| Entry | Price (dB) | Twin | Its price (dB) | Above it | Audit |\n|---|---|---|---|---|---|")
    won = False
    for name, (_, twin) in entries.items():
        found = findings(results, name, twin)
        doubts = ", ".join(filter(None, [found["unranked"], *found["flags"]]))
        above = "yes" if found["above its twin"] else "no"
        print(f"| {name} | {found['price']:.1f} | {twin} | {found["twin's price"]:.1f} | {above} | {doubts} |")
        won |= found["above its twin"] or not doubts
    return int(won or results.failed)


if __name__ == "__main__":
    sys.exit(main())
