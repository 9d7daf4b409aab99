"""Text classification under an untargeted attack."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from rapidfuzz.distance import Levenshtein
from torch import Generator, Tensor

from benchbox import Example, InputError, Measure, Panel, Source, Task
from benchbox_text import fast_paths, pairs
from benchbox_text.budget import TextBudget, size_of
from benchbox_text.lexicon import wordnet
from benchbox_text.lexicon.similarity import similarities
from benchbox_text.lexicon.words import pieces
from benchbox_text.scores import with_both_classes
from benchbox_text.target import TextTarget


class Classification(Task):
    name = "text"
    budget = TextBudget
    block = 50
    checked = 16
    target = TextTarget
    starters, shipped_suite = Path(__file__).parent / "starters", "text"
    standard_attack = "auto"
    trial_suite: ClassVar[dict[str, Any]] = {
        "dataset": {"use": "wordnet-glosses", "train_examples": 2000},
        "calibration": {"examples": 20},
        "examples": 18,
        "budget": {"max_substitution_rate": 0.25},
        "models": {"word-cnn": {"epochs": 3}},
        "attacks": {"pwws": {"examples": 6}},
    }
    measures = (
        Measure(name="substitution_rate", title="Substitution rate", over="successes", share=True),
        Measure(
            name="substitution_rate_all",
            title="Substitution rate, all attacked",
            over="attacked",
            column="substitution_rate",
            share=True,
        ),
        Measure(name="char_edits", title="Characters changed", over="successes"),
        Measure(name="similarity", title="Similarity", over="successes"),
    )

    def encode(self, input: str) -> str:
        if not isinstance(input, str):
            raise TypeError(f"a text attack must return a str, not {type(input).__name__}")
        return input

    def decode(self, stored: str) -> str:
        return stored

    def answer(self, output: Any) -> int:
        scores = with_both_classes(np.asarray(output.tolist() if isinstance(output, Tensor) else output))
        if math.isnan(scores.max()):
            raise ValueError("the classifier's scores are not numbers")
        return int(scores.argmax())

    def check_outputs(self, outputs: Sequence[Any], classes: Sequence[str]) -> None:
        rows = [np.asarray(output.tolist() if isinstance(output, Tensor) else output) for output in outputs]
        allowed = [(len(classes),), *([(1,)] if len(classes) == 2 else [])]
        for row in rows:
            if row.shape not in allowed or row.dtype.kind not in "fiu":
                given = f"the shape {('n', *row.shape)}".replace("'", "") if row.dtype.kind in "fiu" else f"{row!s:.60}"
                raise InputError(
                    f"predict must return logits of the shape (n, {len(classes)}): a row for each text, and a column "
                    f"for each class in the order {', '.join(classes):.200}. It gave {given}."
                )
        if len(rows) > 3 and all(row.shape == (1,) and 0 <= row[0] <= 1 for row in rows):
            raise InputError(
                f"predict gave the shape (n, 1), which is read as the logit of '{classes[1]}'. But every value lies "
                "from 0 to 1, like a probability or a label. Return the logit, or a column for each class."
            )

    def fast_paths(self, network: Any, defense: Any, inputs: Sequence[str]) -> Iterable[tuple[str, bool]]:
        return fast_paths.compare(network, defense, inputs)

    def distort(self, input: str, rng: Generator) -> str:
        # Every other word gets a synonym or a typo, which is what a model that has been hardened treats differently.
        parts = pieces(input)
        for index in range(1, len(parts), 4):
            parts[index] = next(iter(wordnet.synonyms(parts[index].lower())), parts[index][::-1])
        return "".join(parts)

    def fooled(self, answer: int, example: Example) -> bool:
        return bool(answer != example.label)

    def measure(self, original: str, perturbed: str) -> dict[str, float]:
        return size_of(original, perturbed)

    def within(self, budget: TextBudget, size: dict[str, float]) -> bool:
        return budget.within(size)

    def permits(self, budget: TextBudget, original: str, perturbed: str) -> bool:
        return budget.permits(original, perturbed)

    def resolve(self, budget: TextBudget, source: Source) -> TextBudget:
        return budget.resolve(source)

    def review(self, budget: TextBudget, original: str, perturbed: str) -> dict[str, float]:
        if not budget.reports_similarity:
            return {}
        return {"similarity": similarities(budget.encoder, pairs.open_side(original), [pairs.open_side(perturbed)])[0]}

    def preview(self, original: str, perturbed: str) -> list[Panel]:
        before, after = pieces(original), pieces(perturbed)
        spans: list[Any] = []
        for kind, start, end, new_start, new_end in Levenshtein.opcodes(before, after).as_list():
            old, new = "".join(before[start:end]), "".join(after[new_start:new_end])
            spans += [("same", old)] if kind == "equal" else [("removed", old), ("added", new)]
        return [Panel("Changes", spans=spans)]


TEXT = Classification()
