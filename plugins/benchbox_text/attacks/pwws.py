import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Generator

from benchbox import Defense, Example
from benchbox_text import wordnet
from benchbox_text.attacks.base import WordAttack, WordSearch
from benchbox_text.function_words import FUNCTION_WORDS
from benchbox_text.target import Edit, probabilities
from benchbox_text.words import UNKNOWN, Text

# TextAttack's words: runs of word characters and a few marks, less the marks at either end.
_EDGE = r"(?:[^\W_]|[`×˗])"
TEXTATTACK_WORD = re.compile(rf"({_EDGE}(?:[\w'*@`×˗-]*{_EDGE})?)")


class Pwws(WordAttack):
    """PWWS: swaps words in the order of their saliency times the effect of their best synonym.

    In the paper's algorithm every synonym is chosen on the original text, and applied even if it does harm.
    TextAttack's variant, the averaging attacker (`draws` above 1) and `spend_budget` choose it again on the
    current text, and skip a swap that does not help. Named entities get no special treatment.
    """

    identity_name = "Pwws"
    paper: ClassVar[str] = "Ren et al. 2019, Generating Natural Language Adversarial Examples through PWWS"

    variant: Literal["paper", "textattack"] = "paper"
    """`textattack` has that library's words, stop words, WordNet candidates and order, and gives its results."""

    def split(self, text: str) -> Text:
        return Text.split(text, TEXTATTACK_WORD) if self.variant == "textattack" else Text.split(text)

    def candidates(self, word: str) -> Sequence[str]:
        if self.variant == "textattack" and self.synonyms == "wordnet":
            return _textattack_candidates(word)[: self.max_synonyms]
        return super().candidates(word)

    def swaps(self, search: WordSearch, rng: Generator) -> Iterator[Edit]:
        careful = self.variant == "textattack" or self.draws > 1 or self.spend_budget
        for site, word in self._ranked(search):
            if careful:
                found = self.candidates(search.text.word(site))
                # The unedited text goes into the same call, and so meets the same draws and the same rounding.
                scores = search.confidence([None, *((site, each) for each in found)])
                if not (best := int(scores.argmin())):
                    continue
                word = found[best - 1]
            yield site, word

    def effort(self, example: Example, defense: Defense | None) -> float:
        return len(example.input.split()) * self.draws

    def _ranked(self, search: WordSearch) -> list[Edit]:
        """Each site that has synonyms with its best one, the most promising first."""
        words, textattack = search.text.words, self.variant == "textattack"
        if textattack:
            sites = [site for site, word in enumerate(words) if word not in FUNCTION_WORDS]
        else:
            sites = [site for site, _ in search.sites()]
        options = [self.candidates(words[site]) for site in sites]
        if not any(options):
            return []
        swaps = [(site, each) for site, found in zip(sites, options, strict=True) for each in found]
        scores = search.confidence([None, *((site, UNKNOWN) for site in sites), *swaps])
        clean, masked, swapped = scores[0], scores[1 : len(sites) + 1], scores[len(sites) + 1 :]
        best, gains, start = {}, np.zeros(len(sites)), 0
        for index, found in enumerate(options):
            if found:
                choice = start + int(swapped[start : start + len(found)].argmin())
                best[index], gains[index] = swaps[choice], (1 if textattack else clean) - swapped[choice]
                start += len(found)
        if textattack:
            # Single precision and an unstable sort, as there: both decide the order of near ties.
            order = (-torch.tensor(1 - masked, dtype=torch.float32).softmax(0).numpy() * gains).argsort()
        else:
            order = (-probabilities(clean - masked) * gains).argsort(kind="stable")
        return [best[index] for index in order.tolist() if index in best]


@lru_cache(maxsize=1 << 17)
def _textattack_candidates(word: str) -> tuple[str, ...]:
    return tuple(
        sorted(each for each in wordnet.lemmas(word) if each != word and len(TEXTATTACK_WORD.findall(each)) == 1)
    )
