"""Scores edits of a text against a system, by the quickest way that is exact for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from benchbox import Defense, Target
from benchbox_text.lexicon.words import Text, is_unspaced, token

Edit = tuple[int, str]
"""A site of a `Text`, and the word to put there."""

# Strings per call, so that memory does not grow with the square of a text's length.
CHUNK = 1024


def with_both_classes(logits: np.ndarray) -> np.ndarray:
    """A single column is the logit of a sigmoid. With a 0 for the other class, softmax gives the same."""
    return np.concatenate([np.zeros_like(logits), logits], axis=-1) if logits.shape[-1] == 1 else logits


def probabilities(logits: Any) -> np.ndarray:
    """Softmax over the last axis, in double precision: a confident model still tells candidates apart."""
    logits = with_both_classes(np.asarray(logits, dtype=np.float64))
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class TextTarget(Target):
    """A classifier under attack. Results are probabilities, indexed by draw, then input, then class."""

    _scores_varied = False

    def query(self, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        outputs = super().query(inputs)
        if len(inputs) and not self._scores_varied:
            self._watch(probabilities(outputs))
        return outputs

    def classify(self, text: Text) -> np.ndarray:
        """The system's answer to `text`, indexed by draw and class."""
        return self.try_edits(text, [None])[:, 0]

    def try_edits(self, text: Text, edits: Sequence[Edit | None], through: Any = None) -> np.ndarray:
        """The system's answer to `text` under each single edit, or unedited for None.

        `through` names a detector whose `transform` is to be applied, as if it were the defense.
        """
        defense = through or (None if self.detector else self.defense)
        self.charge(len(edits) * self.draws)
        single: dict[int, tuple[int, str]] = {}
        # A model that samples has to be asked on every draw, which the word path would skip.
        samples = self.randomized and not hasattr(defense, "substitute")
        if text.tokens and hasattr(self.model, "edited_logits") and _works_on_words(defense) and not samples:
            for index, edit in enumerate(edits):
                place, word = (0, text.tokens[0]) if edit is None else (text.places[edit[0]], token(edit[1]))
                if place is not None and word is not None and not is_unspaced(word):
                    single[index] = place, word
        rest = [index for index in range(len(edits)) if index not in single]
        parts = [self._by_words(text.tokens, list(single.values()), defense)] if single else []
        for start in range(0, len(rest), CHUNK):
            chosen = (edits[index] for index in rest[start : start + CHUNK])
            parts.append(self._by_strings([text.edited(*each) if each else str(text) for each in chosen], through))
        logits = np.concatenate(parts, axis=1)
        found = probabilities(logits[:, np.argsort([*single, *rest])] if single and rest else logits)
        if not self._scores_varied:
            self._watch(found)
        return found

    def _watch(self, found: np.ndarray) -> None:
        """Note whether the system is equally sure of every answer, which leaves a search nothing to follow."""
        seen = set(found.mean(axis=0).max(axis=-1).round(12).tolist()) | ({self.flat_score} - {None})
        self._scores_varied = len(seen) > 1
        self.flat_score = None if self._scores_varied else seen.pop()

    def _by_strings(self, texts: list[str], through: Defense | None) -> np.ndarray:
        if through:
            texts = [through.transform(each, self.rng) for each in texts]
        return np.asarray(self.outputs(texts))

    def _by_words(self, words: list[str], edits: list[tuple[int, str]], defense: Any) -> np.ndarray:
        if not hasattr(defense, "substitute"):
            return self.model.edited_logits(words, edits)[None]
        if self.randomized and self.draws == 1:
            edited = ([*words[:place], word, *words[place + 1 :]] for place, word in edits)
            return defense.word_logits(self.model, ((each, self.rng) for each in edited))[None]
        rng = torch.Generator()
        return np.stack([defense.edited_logits(self.model, words, edits, rng.manual_seed(s)) for s in self.shared])


def _works_on_words(defense: Defense | None) -> bool:
    if defense is None:
        return True
    if hasattr(defense, "substitute"):
        return bool(getattr(defense, "only_substitutes", False))
    return not (defense.overrides("transform", Defense) or defense.overrides("predict", Defense))
