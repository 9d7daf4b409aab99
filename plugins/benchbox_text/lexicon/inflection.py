"""The parts of speech and the forms of English words, from LemmInflect's dictionary."""

from functools import lru_cache
from typing import NamedTuple

PARTS = ("noun", "verb", "adj", "adv")
PLAIN = {"adj": "JJ", "adv": "RB"}


class Reading(NamedTuple):
    """One way to understand a word: "saw" is the verb "see" in the form VBD, among others."""

    part: str
    lemma: str
    form: str
    """A tag of the Penn Treebank."""


@lru_cache(maxsize=1 << 16)
def readings(word: str) -> list[Reading]:
    """Those of a lower-case word. A name or a function word has none."""
    from lemminflect import getAllLemmas

    lemmas = [(part.lower(), lemma) for part, found in getAllLemmas(word).items() for lemma in found]
    return [
        Reading(part, lemma, form)
        for part, lemma in lemmas
        if part in PARTS
        for form, spellings in forms(lemma, part).items()
        # The dictionary also lists a noun as its own plural wherever it can be a mass noun.
        if word in spellings and not (form == "NNS" and word == lemma)
    ]


@lru_cache(maxsize=1 << 16)
def forms(lemma: str, part: str) -> dict[str, tuple[str, ...]]:
    """The spellings of each form, the usual one first."""
    from lemminflect import getAllInflections

    found = getAllInflections(lemma, part.upper())
    if part in PLAIN:
        # The dictionary lacks many adjectives and adverbs, but their plain form needs none.
        return {PLAIN[part]: (lemma,)} | found
    # A regular verb's participle is listed only as its past tense.
    return {"VBN": found["VBD"]} | found if "VBD" in found else found


def all_forms(lemma: str) -> set[str]:
    return {word for part in PARTS for spellings in forms(lemma, part).values() for word in spellings}


def may_share_part(first: str, second: str) -> bool:
    """False only if the dictionary knows both words, and no part of speech that both can be."""
    one, other = ({reading.part for reading in readings(word)} for word in (first, second))
    return not (one and other) or bool(one & other)
