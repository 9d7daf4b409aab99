"""Scores edits of a text against a system, by the quickest way that is exact for it."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch

from benchbox import Access, Defense, ModelCalls, Target
from benchbox_text import sites
from benchbox_text.capabilities import ScoresWords, SwapsWords, TokenEdits, each_edited
from benchbox_text.lexicon.words import Text, is_unspaced, token
from benchbox_text.scores import probabilities, with_both_classes

Edit = tuple[int, str]
"""A site of a `Text`, and the word to put there."""

# Strings per call, so that memory does not grow with the square of a text's length.
CHUNK = 1024


class TextTarget(Target):
    """A classifier under attack. Probabilities are indexed by draw, then input, then class."""

    model_calls: ClassVar[ModelCalls] = ModelCalls(
        batched=dict.fromkeys(["predict", "forward", "forward_shifted", "logits", "run_batch", "word_logits"], 0)
        | dict.fromkeys(["edited_logits", "score_edits"], 1)
    )
    _scores_varied = False

    def __init__(self, *parts: Any, **options: Any) -> None:
        super().__init__(*parts, **options)
        # Each answer of a large vote is an average already, and every further draw would cost all its copies again.
        # Only benchbox's own defenses are believed, since a plugin could claim voters to get a weaker attack.
        ours = type(self._defense).__module__.startswith("benchbox_text.")
        if ours and self._defense and self._defense.certifies and self.draws > 2:
            self.draws = max(2, self.draws // self._defense.voters)  # type: ignore[attr-defined]
            self.redraw()

    def query(self, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        outputs = super().query(inputs)
        if len(inputs):
            self._watch(outputs)
        return outputs

    def answers_to(self, text: Text) -> list[Hashable]:
        """The system's answer to `text` on each draw. Any access allows this."""
        return [self._answer(logits) for logits in self._edited_logits(text, [None])[:, 0]]

    def classify(self, text: Text) -> np.ndarray:
        """The probabilities for `text`, indexed by draw and class. It needs access to scores."""
        return self.try_edits(text, [None])[:, 0]

    def try_edits(self, text: Text, edits: Sequence[Edit | None], through_detector: bool = False) -> np.ndarray:
        """The probabilities for `text` under each single edit, or unedited for None. It needs access to scores.

        With `through_detector`, the detector's `transform` is applied first. That needs access to gradients.
        """
        return probabilities(self.logits_under(text, edits, through_detector))

    def logits_under(self, text: Text, edits: Sequence[Edit | None], through_detector: bool = False) -> np.ndarray:
        """As `try_edits`, but the logits. They still tell edits apart where the probabilities have saturated."""
        self.require(Access.GRADIENTS if through_detector else Access.SCORES)
        return with_both_classes(self._edited_logits(text, edits, through_detector).astype(np.float64))

    def is_right_under(self, text: Text, edits: Sequence[Edit | None], label: int) -> np.ndarray:
        """Whether the answer is `label`, indexed by draw and then by single edit. Any access allows this."""
        return self._are_right(self._edited_logits(text, edits), label)

    def logits_and_rightness(
        self, text: Text, edits: Sequence[Edit | None], label: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """`logits_under` and `is_right_under`, from one query for each edit and draw."""
        self.require(Access.SCORES)
        logits = self._edited_logits(text, edits)
        return with_both_classes(logits.astype(np.float64)), self._are_right(logits, label)

    def open_sites(self, text: Text, read_only: bool = True) -> list[int]:
        """The sites outside special tokens. With `read_only`, just those that the model reads of a long text."""
        return sites.open_sites(self._model, text, read_only)

    def special_tokens(self, text: str) -> list[str]:
        """The model's special tokens in this text, such as `[SEP]`, which an attack must leave alone."""
        return sites.special_tokens(self._model, text)

    def _edited_logits(self, text: Text, edits: Sequence[Edit | None], through_detector: bool = False) -> np.ndarray:
        self._meter.add(through_target=len(edits) * self.draws)
        applied = through_detector or not self.has_detector
        single: dict[int, tuple[int, str]] = {}
        if text.tokens and self._takes_words[applied]:
            for index, edit in enumerate(edits):
                place, word = (0, text.tokens[0]) if edit is None else (text.places[edit[0]], token(edit[1]))
                if place is not None and word is not None and not is_unspaced(word):
                    single[index] = place, word
        rest = [index for index in range(len(edits)) if index not in single]
        parts = [self._by_words(text.tokens, list(single.values()), applied)] if single else []
        for start in range(0, len(rest), CHUNK):
            chosen = (edits[index] for index in rest[start : start + CHUNK])
            texts = [text.edited(*each) if each else str(text) for each in chosen]
            if through_detector and self._defense:
                texts = [self._defense.transform(each, self.rng) for each in texts]
            parts.append(np.asarray(self._outputs(texts)))
        logits = np.concatenate(parts, axis=1)
        self._watch(logits)
        return logits[:, np.argsort([*single, *rest])] if single and rest else logits

    def _are_right(self, logits: np.ndarray, label: int) -> np.ndarray:
        if self._defense and self._defense.overrides("abstains", Defense):
            return np.array([[self._answer(each) == label for each in draw] for draw in logits])
        return with_both_classes(logits).argmax(axis=-1) == label

    @cached_property
    def _word_defense(self) -> SwapsWords | None:
        return self._defense if isinstance(self._defense, SwapsWords) else None

    @cached_property
    def _takes_words(self) -> dict[bool, bool]:
        """Whether the system can be asked about lists of words: with the defense applied (True), and without it."""
        model = isinstance(self._model, ScoresWords)
        # A model that samples has to be asked on every draw, which the word path would skip.
        bare = model and not self.randomized
        if self._word_defense:
            return {False: bare, True: model and self._word_defense.only_substitutes}
        changes = self._defense and any(self._defense.overrides(each, Defense) for each in ("transform", "predict"))
        return {False: bare, True: bare and not changes}

    def _by_words(self, words: list[str], edits: TokenEdits, applied: bool) -> np.ndarray:
        if not (applied and (defense := self._word_defense)):
            return self._model.edited_logits(words, edits)[None]
        if self.randomized and self.draws == 1:
            edited = each_edited(words, edits)
            return defense.word_logits(self._model, ((each, self.rng) for each in edited))[None]
        rngs = (torch.Generator().manual_seed(seed) for seed in self._shared_seeds)
        return np.stack([defense.edited_logits(self._model, words, edits, rng) for rng in rngs])

    def _watch(self, logits: Any) -> None:
        """Note whether the system is equally sure of every answer, which leaves a search nothing to follow."""
        # The attack can read `flat_score`, so it must stay empty where scores are hidden.
        if self._scores_varied or not self.threat.access.includes(Access.SCORES):
            return
        confidences = probabilities(logits).mean(axis=0).max(axis=-1)
        seen = set(confidences.round(12).tolist()) | ({self.flat_score} - {None})
        self._scores_varied = len(seen) > 1
        self.flat_score = None if self._scores_varied else seen.pop()
