"""Misspellings of a word, and how far two texts are apart in characters."""

import random
from functools import lru_cache
from string import ascii_lowercase

from rapidfuzz.distance import Levenshtein

from benchbox_text.lexicon import wordnet

LONGEST = 24
"""Of a longer word, only so many characters get every kind of typo."""
LOOK_ALIKES = dict(zip("abcdeghijlopqstuvxyz", "аЬсԁеɡһіј1орԛѕτυѵху2", strict=True))


def char_edits(original: str, perturbed: str) -> int:
    """The fewest characters to insert, delete or replace. Swapping two neighbours takes two."""
    # With a hint, the time grows with the distance, and not with the square of a long text's length.
    return Levenshtein.distance(original, perturbed, score_hint=32)


def deleted(word: str, at: int) -> str:
    return word[:at] + word[at + 1 :]


def inserted(word: str, at: int, character: str) -> str:
    return word[:at] + character + word[at:]


def replaced(word: str, at: int, character: str) -> str:
    return word[:at] + character + word[at + 1 :]


def swapped(word: str, at: int) -> str:
    """With the character at this place and the next one exchanged."""
    return word[:at] + word[at : at + 2][::-1] + word[at + 2 :]


@lru_cache(maxsize=1 << 16)
def typos(word: str) -> tuple[str, ...]:
    """A fixed choice among the hundreds of ways to mistype a word once.

    It has each kind of slip at each place, and every slip that gives another English word, since a model takes
    those for what they seem to be.
    """
    rng, places = random.Random(word), range(min(len(word), LONGEST))
    found = [deleted(word, at) for at in places] + [swapped(word, at) for at in places]
    found += [inserted(word, at, " ") for at in places[1:]]
    for change, spots in ((replaced, places), (inserted, range(len(places) + 1))):
        for at in spots:
            slips = [change(word, at, letter) for letter in ascii_lowercase]
            found += [rng.choice(slips), *(each for each in slips if wordnet.is_common(each.lower()))]
    return tuple(each for each in dict.fromkeys(found) if each and each != word)
