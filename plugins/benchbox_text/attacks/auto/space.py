"""The texts that an attack may make of one original."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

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

    def text(self, swaps: Swaps) -> Text:
        text = self.original
        for site, word in swaps.items():
            text = text.replace(site, word)
        return text

    def allows(self, swaps: Swaps) -> bool:
        """By the judge's count, in which one site of a text without spaces may be several words."""
        return len(swaps) <= self.most and substitutions(str(self.original), str(self.text(swaps))) <= self.most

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
        edits = self.edits(self.candidates if len(swaps) < most else swaps)
        return [(site, word) for site, word in edits if swaps.get(site) != word] + self.undoings(swaps)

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
        # A candidate may be a phrase that begins like another, so every way to read the text so far is kept.
        readings: dict[int, Swaps] = {0: {}}
        for index, part in enumerate(self.original.parts):
            site = index // 2
            options = [*self.candidates.get(site, ()), part] if index % 2 else [part]
            readings = {
                end + len(word): swaps if word == part else {**swaps, site: word}
                for end, swaps in readings.items()
                for word in options
                if text.startswith(word, end)
            }
        return readings.get(len(text))
