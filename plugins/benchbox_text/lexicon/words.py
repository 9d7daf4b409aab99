"""Splitting text into words without losing a byte of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import regex
from rapidfuzz.distance import Levenshtein

UNKNOWN = "[UNK]"
"""Stands for a word that no model knows."""
PHRASE = 4
"""The most words and punctuation marks that one substitution may put in a word's place."""

# The scripts that put no spaces between words. A run of their letters is split with ICU's dictionaries.
_UNSPACED = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=Complex_Context}]&&\p{L}]"
_RUN = rf"{_UNSPACED}[{_UNSPACED}\p{{M}}]*"
# A mark belongs to its word: in many scripts the vowels are marks. Emoji end in a variation selector, which is one too.
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}\p{{Variation_Selector}}\p{{Me}}]]"
# Persian and the scripts of India have joiners of no width inside words.
_SPACED = rf"{_LETTER}+(?:['’\-\u200c\u200d]{_LETTER}+)*"
_BREAK = r"br\s*/?>"
_WORD = regex.compile(rf"(?V1)((?<!{_LETTER})(?:\[UNK\]|(?!(?<=<){_BREAK}){_SPACED})|{_RUN})")
_ANYTHING = regex.compile(rf"(?V1)<{_BREAK}|{_SPACED}|{_RUN}|\S")
_ANY_UNSPACED = regex.compile(rf"(?V1){_UNSPACED}")


def is_unspaced(text: str) -> bool:
    """Whether the text has letters of a script that is written without spaces."""
    return not text.isascii() and bool(_ANY_UNSPACED.search(text))


def _segments(run: str) -> Sequence[str]:
    if not is_unspaced(run):
        return [run]
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, ""))


def _find(pattern: Any, text: str) -> list[str]:
    found = pattern.findall(text)
    return [word for run in found for word in _segments(run)] if is_unspaced(text) else found


def words(text: str) -> list[str]:
    """The text's words as they are written, without punctuation or `<br />`."""
    return _find(_WORD, text)


def pieces(text: str) -> list[str]:
    """Gaps and words in turn, starting and ending with a gap. Joined, they are the text."""
    parts = _WORD.split(text)
    if not is_unspaced(text):
        return parts
    finer = parts[:1]
    for run, gap in zip(parts[1::2], parts[2::2], strict=True):
        finer += [piece for word in _segments(run) for piece in (word, "")]
        finer[-1] = gap
    return finer


def tokens(text: str) -> list[str]:
    """The words that the native models and word defenses see, which are in lower case."""
    return [word.lower() for word in words(text)]


@lru_cache(maxsize=1 << 18)
def token(word: str) -> str | None:
    """The one token that `word` is, or None if it is several or none."""
    return word.lower() if words(word) == [word] else None


def cased_like(original: str, word: str) -> str:
    if not original[:1].isupper():
        return word
    return word.upper() if original.isupper() and len(original) > 1 else word[:1].upper() + word[1:]


@dataclass(frozen=True)
class Text:
    """A text with numbered sites, one for each word. Replacing a site by a phrase shifts no other site."""

    parts: list[str]
    """Gaps and sites in turn, starting and ending with a gap."""
    tokens: list[str]
    """The text's words in lower case, as a word model reads them."""
    places: list[int | None]
    """For each site, its index in `tokens`, or None if a swap there may change more than that one token."""

    @classmethod
    def split(cls, text: str, pattern: Any = None) -> Text:
        """With a site for each word, or for each match of a `pattern` that has one group."""
        parts = pattern.split(text) if pattern else pieces(text)
        if pattern or is_unspaced(text):
            return cls.of(parts)
        return cls(parts, [word.lower() for word in parts[1::2]], list(range(len(parts) // 2)))

    @classmethod
    def of(cls, parts: list[str]) -> Text:
        """From gaps and sites that are split already."""
        native = pieces(text := "".join(parts))
        # Without spaces, where a word ends depends on its neighbours, so a swap may move other words' ends.
        index = {} if is_unspaced(text) else {span: place for place, span in enumerate(_spans(native))}
        return cls(parts, [word.lower() for word in native[1::2]], [index.get(span) for span in _spans(parts)])

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each site starts and ends in the text."""
        return _spans(self.parts)

    @property
    def words(self) -> list[str]:
        """What stands at each site."""
        return self.parts[1::2]

    def word(self, site: int) -> str:
        """What stands at this site."""
        return self.parts[2 * site + 1]

    def replace(self, site: int, word: str) -> Text:
        """A copy with another word at this site."""
        parts = self.parts.copy()
        parts[2 * site + 1] = word
        place, new = self.places[site], token(word)
        # A word in place of the brackets of UNKNOWN may join up with its neighbours.
        if place is None or new is None or self.word(site) == UNKNOWN or is_unspaced(word):
            return self.of(parts)
        return Text(parts, [*self.tokens[:place], new, *self.tokens[place + 1 :]], self.places)

    def keeps_places(self, site: int, word: str) -> bool:
        """Whether the text with this word at a site splits into the same gaps and the same other words."""
        around = self.parts[2 * site], word, self.parts[2 * site + 2]
        plain = self.places[site] is not None and self.word(site) != UNKNOWN and not is_unspaced(word)
        return plain and tuple(pieces("".join(around))) == around

    def edited(self, site: int, word: str) -> str:
        """As `replace`, but quicker, giving only the string."""
        return "".join([*self.parts[: 2 * site + 1], word, *self.parts[2 * site + 2 :]])

    def __str__(self) -> str:
        return "".join(self.parts)


def _spans(parts: list[str]) -> list[tuple[int, int]]:
    ends = list(accumulate(map(len, parts)))
    return list(zip(ends[0::2], ends[1::2], strict=False))


def substitutions(original: str, perturbed: str) -> int:
    """How many words and punctuation marks were changed. A short phrase in a word's place counts once."""
    if original == perturbed:
        return 0
    before, after = _find(_ANYTHING, original), _find(_ANYTHING, perturbed)
    count = sum(max(_really_removed(old, new), -(-len(new) // PHRASE)) for old, new in _differences(before, after))
    if len(before) == len(after):
        count = min(count, sum(old != new for old, new in zip(before, after, strict=True)))
    # A change of spacing alone is still a change.
    return max(count, 1)


def _differences(before: list[str], after: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each stretch in which the two differ, as it was and as it is."""
    old: list[str] = []
    new: list[str] = []
    for kind, start, end, new_start, new_end in [*Levenshtein.opcodes(before, after), ("equal", 0, 0, 0, 0)]:
        if kind != "equal":
            old, new = old + before[start:end], new + after[new_start:new_end]
        elif old or new:
            yield old, new
            old, new = [], []


def _really_removed(old: list[str], new: list[str]) -> int:
    """Without spaces, a new word may join up with a neighbour, which is then still there."""
    left, written = list(old), "".join(new)
    while left and is_unspaced(left[0]) and written.startswith(left[0]):
        written = written.removeprefix(left.pop(0))
    while left and is_unspaced(left[-1]) and written.endswith(left[-1]):
        written = written.removesuffix(left.pop())
    return len(left)


def is_short_phrase(text: str) -> bool:
    return 0 < len(_find(_ANYTHING, text)) <= PHRASE
