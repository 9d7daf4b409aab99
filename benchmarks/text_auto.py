"""How strong the text attack `auto` is: against trying every text, and against defenses that only spoil the scores.

    python benchmarks/text_auto.py

It runs offline, on the data and model of suites/text.yaml.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Generator

import benchbox
from benchbox import Access, Example, Target
from benchbox_text import TextDefense, TextTarget
from benchbox_text.attacks.auto.attack import Auto

MOST_TEXTS = 25_000


class TriesEveryText(Auto):
    """Shares only the candidates with `auto`: it writes each text out and asks for the plain answer."""

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        assert isinstance(target, TextTarget)
        space = self.space(target, example.input)
        if space.size(space.most) > MOST_TEXTS:
            raise benchbox.Infeasible("too many texts")
        layer: list[dict[int, str]] = [{}]
        for _ in range(space.most):
            layer = [
                swaps | {site: word}
                for swaps in layer
                for site, word in space.edits(space.candidates)
                if site > max(swaps, default=-1)
            ]
            texts = [str(space.text(swaps)) for swaps in layer]
            for text, answer in zip(texts, target.answers(texts)[0] if texts else [], strict=True):
                if answer != example.label:
                    return text
        return str(example.input)

    def prerequisite(self, defense: Any) -> None:
        return None


class Magnified(TextDefense):
    def predict(self, model: Any, texts: Sequence[str], rngs: Sequence[Generator]) -> Any:
        return 1000 * model.predict(texts)


class OneHot(TextDefense):
    def predict(self, model: Any, texts: Sequence[str], rngs: Sequence[Generator]) -> Any:
        logits = model.predict(texts)
        return np.eye(logits.shape[1])[logits.argmax(axis=1)]


class NoisyScores(TextDefense):
    deviation: float

    def predict(self, model: Any, texts: Sequence[str], rngs: Sequence[Generator]) -> Any:
        logits = model.predict(texts)
        return logits + self.deviation * np.array([torch.randn(logits.shape[1], generator=rng).numpy() for rng in rngs])


def against_every_text() -> None:
    attacks = {"all": TriesEveryText(), "auto": Auto(exhaustive=0)}
    rows = benchbox.run("text", attacks=attacks, defenses=["sem"], examples=1542, out="runs/every-text").rows
    print("| Defense | Texts | Broken by trying all | Of those, by `auto` | With as few swaps |\n|---|---|---|---|---|")
    for defense, own in rows.groupby("defense"):
        every, auto = (own[own["attack"] == label].set_index("example") for label in attacks)
        tried, broken = every["outcome"].isin(["success", "failure"]), every["outcome"] == "success"
        found = broken & (auto["outcome"] == "success")
        fewest = found & (auto["substitution_rate"] <= every["substitution_rate"])
        print(f"| {defense} | {tried.sum()} | {broken.sum()} | {found.sum()} | {fewest.sum()} |")


def against_placebos() -> None:
    placebos = {"logits times 1,000": Magnified(), "one-hot scores": OneHot()}
    noisy = {"noise of 0.3 on the logits": NoisyScores(deviation=0.3)}
    results = benchbox.run("text", attacks=["auto"], defenses=placebos | noisy, out="runs/placebos")
    blind = benchbox.run("text", attacks={"auto": Auto(access=Access.LABELS)}, defenses={}, out="runs/labels")
    print("\n| System | Robust accuracy under `auto` |\n|---|---|")
    figures = {entry.about.defense.label: entry for entry in results.entries} | {"labels only": blind.entries[0]}
    for name, entry in figures.items():
        print(f"| {name} | {100 * entry.get('auto', 'robust_accuracy').value:.1f}% |")


if __name__ == "__main__":
    against_every_text()
    against_placebos()
