"""Comparing transcripts."""

import json
import lzma
import unicodedata
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import jiwer
import regex
from rapidfuzz.distance import Levenshtein

# What changes a number's meaning: a currency or percent sign next to a digit, and a point or comma between two.
_PUNCTUATION = regex.compile(r"([$£€](?=\d)|(?<=\d)[%¢]|(?<=\d)[.,](?=\d)|(?<=\w)'(?=\w))|[^\p{L}\p{M}\p{N}]")
# In the scripts that put no spaces between words, errors are counted by character, as is usual for them.
_CHARACTER = regex.compile(
    r"(?V1)[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=Complex_Context}]&&\p{L}]\p{M}*"
)
_ENGLISH = regex.compile(r"[\x00-\x7f£€¢]+")


def normalise(text: str) -> str:
    """Lower case and single spaces, with no punctuation but what is part of a word or a number.

    The words are left as they are written, so that a model can be asked to write them.
    """
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    return " ".join(_PUNCTUATION.sub(lambda match: match[1] or " ", text).split())


def units(text: str) -> list[str]:
    """The words of a normalised transcript, or its characters where it is written without spaces."""
    return (text if text.isascii() else _CHARACTER.sub(r" \g<0> ", text)).split()


def beginnings(text: str) -> list[str]:
    """The text up to the end of each of its words, or characters where it is written without spaces."""
    ends = {match.end() for pattern in (regex.compile(r"\S+"), _CHARACTER) for match in pattern.finditer(text)}
    return [text[:end] for end in sorted(ends)]


@lru_cache(maxsize=4096)
def spoken(text: str) -> tuple[str, ...]:
    """What a transcript says, in one spelling: "Mr. Grey's twenty" and "MISTER GRAY'S 20" give the same words."""
    found: list[str] = []
    for english, run in groupby(units(normalise(text)), key=lambda word: bool(_ENGLISH.fullmatch(word))):
        # The normaliser strips accents and vowel signs, which in other languages tell words apart.
        text = " ".join(run)
        found += (_english()(text) if english else text).split()
    return tuple(found)


@cache
def _english() -> Any:
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    table = Path(__file__).parent / "spellings" / "british_to_american.json.xz"
    return EnglishTextNormalizer(json.loads(lzma.decompress(table.read_bytes())))


def same_words(first: str, second: str) -> bool:
    """Whether two transcripts say the same once both are normalised."""
    return first == second or spoken(first) == spoken(second)


def contains(transcript: str, words: str) -> bool:
    """Whether a transcript has these words in a row, however either is spelled. The judge goes by this."""
    # As written too, since the normaliser joins a number at the edge of `words` with one that stands beside it.
    readings = [(spoken(transcript), spoken(words)), (units(normalise(transcript)), units(normalise(words)))]
    return same_words(transcript, words) or any(
        part and f" {' '.join(part)} " in f" {' '.join(whole)} " for whole, part in readings
    )


def word_errors(reference: str, hypothesis: str) -> int:
    if same_words(reference, hypothesis):
        return 0
    counts = jiwer.process_words(" ".join(spoken(reference)), " ".join(spoken(hypothesis)))
    return counts.substitutions + counts.deletions + counts.insertions


def wer(reference: str, hypothesis: str) -> float:
    """The word error rate, however either is spelled. It may exceed 1; an empty reference counts as a word."""
    return word_errors(reference, hypothesis) / max(1, len(spoken(reference)))


def cer(reference: str, hypothesis: str) -> float:
    """The character error rate, however either is spelled. It may exceed 1."""
    wanted, found = (" ".join(spoken(text)) for text in (reference, hypothesis))
    return Levenshtein.distance(wanted, found) / max(1, len(wanted))
