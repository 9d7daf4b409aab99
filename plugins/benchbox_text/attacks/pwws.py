import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Generator

from benchbox import Defense, Example
from benchbox_text.attacks.base import WordAttack
from benchbox_text.attacks.search import WordSearch
from benchbox_text.lexicon import wordnet
from benchbox_text.lexicon.function_words import FUNCTION_WORDS
from benchbox_text.lexicon.words import UNKNOWN, Text
from benchbox_text.scores import probabilities
from benchbox_text.target import Edit

# TextAttack's words: runs of word characters and a few marks, less the marks at either end.
_EDGE = r"(?:[^\W_]|[`×˗])"
TEXTATTACK_WORD = re.compile(rf"({_EDGE}(?:[\w'*@`×˗-]*{_EDGE})?)")


class Pwws(WordAttack):
    """PWWS: swaps words in the order of their saliency times the effect of their best synonym.

    In the paper's algorithm every synonym is chosen on the original text, and applied even if it does harm.
    TextAttack's variant, the averaging attacker (`draws` above 1) and `spend_budget` choose it again on the
    current text, and skip a swap that does not help. Named entities get no special treatment.

    If `max_queries` does not cover every synonym, it scores the nearest synonyms of the most salient words.
    """

    identity_name = "Pwws"
    paper: ClassVar[str] = "Ren et al. 2019, Generating Natural Language Adversarial Examples through PWWS"

    variant: Literal["paper", "textattack"] = "paper"
    """`textattack` has that library's words, stop words, WordNet candidates and order, and gives its results."""

    def split(self, text: str) -> Text:
        return Text.split(text, TEXTATTACK_WORD) if self.variant == "textattack" else super().split(text)

    def candidates(self, word: str) -> Sequence[str]:
        if self.variant == "textattack" and self.synonyms == "wordnet":
            return _textattack_candidates(word)[: self.max_synonyms]
        return super().candidates(word)

    def swaps(self, search: WordSearch, rng: Generator) -> Iterator[Edit]:
        ranked = self._ranked(search)
        careful = self.variant == "textattack" or self.draws > 1 or self.spend_budget
        # Choosing again costs queries, which a ranking that was cut short has used up.
        careful = careful and not search.cut_short
        for site, word in ranked:
            if careful:
                found = search.candidates(site)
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
            anywhere = search.target.open_sites(search.text, read_only=False)
            sites = [site for site in anywhere if words[site] not in FUNCTION_WORDS]
        else:
            sites = [site for site, _ in search.sites()]
        options = [search.candidates(site) for site in sites]
        if not any(options):
            return []
        swaps = [(site, each) for site, found in zip(sites, options, strict=True) for each in found]
        if 1 + len(sites) + len(swaps) > search.affordable - _kept_back(search, options):
            return _ranked_within_queries(
                search, {site: found for site, found in zip(sites, options, strict=True) if found}
            )
        scores = search.confidence([None, *((site, UNKNOWN) for site in sites), *swaps])
        clean, masked, swapped = scores[0], scores[1 : len(sites) + 1], scores[len(sites) + 1 :]
        best, gains, start = {}, np.zeros(len(sites)), 0
        for index, found in enumerate(options):
            if found:
                choice = start + int(swapped[start : start + len(found)].argmin())
                best[index], gains[index] = swaps[choice], (1 if textattack else clean) - swapped[choice]
                start += len(found)
        if textattack:
            # TextAttack uses single precision and an unstable sort. Both decide the order of near ties, so we do too.
            order = (-torch.tensor(1 - masked, dtype=torch.float32).softmax(0).numpy() * gains).argsort()
        else:
            order = (-probabilities(clean - masked) * gains).argsort(kind="stable")
        return [best[index] for index in order.tolist() if index in best]


def _kept_back(search: WordSearch, options: Iterable[Sequence[str]]) -> int:
    """The queries to keep for seeing, after each swap, whether the answer has flipped."""
    return int(min(search.swaps_left, sum(map(bool, options)), search.affordable / 4))


def _ranked_within_queries(search: WordSearch, options: dict[int, Sequence[str]]) -> list[Edit]:
    """As `Pwws._ranked`, for queries that do not reach to every word and synonym. It spends all that it has."""
    sites, synonyms = list(options), sum(map(len, options.values()))
    spare = int(search.affordable) - _kept_back(search, options.values())
    search.cut_short = 1 + len(sites) + synonyms > spare
    # Saliency gets a third, or what the synonyms leave, spread evenly over the text. Other words count as not salient.
    count = min(len(sites), max(spare // 3, spare - 1 - synonyms))
    masked = [sites[index] for index in np.linspace(0, len(sites) - 1, count, dtype=int)]
    clean, *without = search.confidence([None, *((site, UNKNOWN) for site in masked)])
    saliency = dict.fromkeys(sites, 0.0) | {site: clean - each for site, each in zip(masked, without, strict=True)}
    places = enumerate(sorted(sites, key=lambda site: -saliency[site]), 1)
    queue = sorted((place * rank, site, word) for place, site in places for rank, word in enumerate(options[site], 1))
    swaps = [(site, word) for _, site, word in queue[: max(1, spare - 1 - len(masked))]]
    best: dict[int, str] = {}
    for index in search.confidence(swaps).argsort(kind="stable"):
        best.setdefault(*swaps[index])
    return list(best.items())


@lru_cache(maxsize=1 << 17)
def _textattack_candidates(word: str) -> tuple[str, ...]:
    return tuple(
        sorted(each for each in wordnet.lemmas(word) if each != word and len(TEXTATTACK_WORD.findall(each)) == 1)
    )
