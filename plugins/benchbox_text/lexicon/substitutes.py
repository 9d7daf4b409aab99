"""Which words may stand at each site of a text. Attacks, the judge and certificates all ask the same object."""

from collections.abc import Callable, Sequence
from typing import Protocol

from benchbox_text.lexicon.words import Text

Candidates = Callable[[int], Sequence[str]]
"""The words that may stand at a site."""


class Substitutes(Protocol):
    def split(self, text: str) -> Text:
        """The text as the sites that may be swapped, and what lies between them."""

    def at(self, text: Text, site: int) -> Sequence[str]:
        """What may replace a word of the original `text`, the nearest first and in that word's letter case."""


def swaps_between(original: Text, perturbed: str, candidates: Candidates) -> dict[int, str] | None:
    """The swaps that make `perturbed` of the original, or None if none do.

    Candidates may be costly to work out, so a site's are asked for only once its own word has led nowhere.
    """
    parts = original.parts
    # Each is the next part to read, where it starts in `perturbed`, the swaps so far, and whether to try candidates.
    waiting: list[tuple[int, int, dict[int, str], bool]] = [(0, 0, {}, False)]
    seen = set()
    while waiting:
        index, start, swaps, swapping = waiting.pop()
        if swapping:
            fitting = (word for word in candidates(index // 2) if perturbed.startswith(word, start))
            waiting += [(index + 1, start + len(word), swaps | {index // 2: word}, False) for word in fitting]
        elif index == len(parts):
            if start == len(perturbed):
                return swaps
        elif (index, start) not in seen:
            seen.add((index, start))
            if index % 2:
                waiting.append((index, start, swaps, True))
            if perturbed.startswith(parts[index], start):
                waiting.append((index + 1, start + len(parts[index]), swaps, False))
    return None
