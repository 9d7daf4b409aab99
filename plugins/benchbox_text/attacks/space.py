"""The texts that an attack may make of one original."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from benchbox_text.lexicon.substitutes import swaps_between
from benchbox_text.lexicon.typos import char_edits
from benchbox_text.lexicon.words import Text, substitutions
from benchbox_text.target import Edit

Swaps = Mapping[int, str]
"""For each site that differs from the original, the word that stands there."""


@dataclass(frozen=True)
class Space:
    original: Text
    candidates: Mapping[int, Sequence[str]]
    """By site, in the order of the text. They follow from the original alone, so that swaps never pile up."""
    most: int
    """How many words may change."""
    chars: float = math.inf
    """How many characters may change."""

    @classmethod
    def of(cls, original: Text, proposed: Mapping[int, Sequence[str]], most: int, chars: float) -> Space:
        """Without the candidates that change nothing or too much, and without the sites that then have none."""
        kept = {
            site: [each for each in words if 0 < char_edits(original.word(site), each) <= chars]
            for site, words in proposed.items()
        }
        return cls(original, {site: words for site, words in kept.items() if words}, most, chars)

    def text(self, swaps: Swaps) -> Text:
        text = self.original
        for site, word in swaps.items():
            text = text.replace(site, word)
        return text

    def allows(self, swaps: Swaps) -> bool:
        """By the judge's count, in which one site of a text without spaces may be several words."""
        if len(swaps) > self.most or self._cost(swaps) > self.chars:
            return False
        return substitutions(str(self.original), str(self.text(swaps))) <= self.most

    def after(self, swaps: Swaps, edit: Edit | None) -> Swaps:
        if edit is None:
            return swaps
        site, word = edit
        others = {each: new for each, new in swaps.items() if each != site}
        return others if word == self.original.word(site) else others | {site: word}

    def edits(self, sites: Iterable[int]) -> list[Edit]:
        return [(site, word) for site in sites for word in self.candidates[site]]

    def undoings(self, swaps: Swaps) -> list[Edit]:
        return [(site, self.original.word(site)) for site in swaps]

    def neighbours(self, swaps: Swaps, most: int) -> list[Edit]:
        """Every single edit after which at most so many words have changed."""
        return self.affordable(swaps, self.edits(self.candidates if len(swaps) < most else swaps)) + self.undoings(
            swaps
        )

    def affordable(self, swaps: Swaps, edits: Iterable[Edit]) -> list[Edit]:
        """Those that change the text, and leave it within the limit on characters."""
        new = [(site, word) for site, word in edits if swaps.get(site) != word]
        return new if math.isinf(self.chars) else [e for e in new if self._cost(self.after(swaps, e)) <= self.chars]

    def random(self, count: int, rng: random.Random) -> Swaps:
        return {site: rng.choice(self.candidates[site]) for site in rng.sample(list(self.candidates), count)}

    def size(self, most: int) -> int:
        """How many texts have from one to so many swaps."""
        ways = [1] + [0] * most
        for words in self.candidates.values():
            for count in range(most, 0, -1):
                ways[count] += ways[count - 1] * len(words)
        return sum(ways) - 1

    def with_exactly(self, count: int) -> Iterator[tuple[Swaps, list[Edit]]]:
        """Each text with so many swaps once, as a single edit of one with a swap less. Models score those fastest."""
        for sites in combinations(self.candidates, count - 1):
            if later := self.edits(site for site in self.candidates if not sites or site > sites[-1]):
                for words in product(*(self.candidates[site] for site in sites)):
                    yield dict(zip(sites, words, strict=True)), later

    def read(self, text: str) -> Swaps | None:
        """The swaps that make this text, or None if none do."""
        return swaps_between(self.original, text, lambda site: self.candidates.get(site, ()))

    def _cost(self, swaps: Swaps) -> int:
        return sum(char_edits(self.original.word(site), word) for site, word in swaps.items())
