"""WordNet 3.0, from the tables that `scripts/build_wordnet.py` makes."""

import json
import lzma
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from benchbox_text.lexicon import inflection
from benchbox_text.lexicon.function_words import FUNCTION_WORDS
from benchbox_text.lexicon.words import token, tokens

ENGLISH_SHARE = 0.55
# WordNet's rules of detachment, as ending>replacement.
_RULES = {
    "noun": "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y",
    "verb": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "adj": "er> est> er>e est>e",
    "adv": "",
}
_ENDINGS = {part: [rule.split(">") for rule in rules.split()] for part, rules in _RULES.items()}


@cache
def table(name: str) -> Any:
    return json.loads(lzma.decompress((Path(__file__).parent / "wordnet_data" / f"{name}.json.xz").read_bytes()))


def _entries(word: str) -> list[tuple[str, str]]:
    """Each base form of a lower-case word, in every part of speech, with its senses."""
    found = []
    for part, data in table("synonyms").items():
        regular = (word.removesuffix(old) + new for old, new in _ENDINGS[part] if word.endswith(old))
        forms = dict.fromkeys([word, *data["exceptions"].get(word, regular)])
        found += [(form, data["senses"][form]) for form in forms if form in data["senses"]]
    return found


def lemmas(word: str) -> list[str]:
    """The one-word lemmas of all the word's senses, as WordNet spells them, the commonest senses first."""
    senses = [pair for _, listed in _entries(word.lower()) for pair in enumerate(listed.split("|"))]
    senses.sort(key=lambda pair: pair[0])
    return list(dict.fromkeys(name for _, sense in senses for name in sense.split()))


def synonyms(word: str) -> list[str]:
    """Other words with one of this word's senses."""
    # With no tagger to tell them apart, "in" would be taken for an inch.
    if word in FUNCTION_WORDS:
        return []
    own = {word, *(form for form, _ in _entries(word))}
    return [name for name in dict.fromkeys(map(token, lemmas(word))) if name and name not in own]


@lru_cache(maxsize=1 << 16)
def antonyms(word: str) -> set[str]:
    """The opposites of a lower-case word in any of its senses, in all their forms."""
    listed = table("meanings")["antonyms"]
    opposites = {each for form, _ in _entries(word) for each in listed.get(form, "").split()}
    return opposites.union(*map(inflection.all_forms, opposites))


def near(lemma: str, part: str) -> dict[str, float]:
    """The lemmas that share a common sense with this one, or nearly, each with its closeness from 0 to 1."""
    pairs = (each.split(":") for each in table("meanings")["near"][part].get(lemma, "").split()[1:])
    return {name: int(closeness) / 10 for name, closeness in pairs}


def frequency(lemma: str, part: str) -> float:
    """Roughly how often WordNet's tagged corpus has the lemma as this part of speech. It is never 0."""
    return float(table("meanings")["near"][part].get(lemma, "0.5").partition(" ")[0])


def is_common(word: str) -> bool:
    """Whether this lower-case word is one that a reader would know."""
    return word in _common()


@cache
def _common() -> frozenset[str]:
    near = table("meanings")["near"]
    return FUNCTION_WORDS | {lemma for part in near for lemma in near[part] if frequency(lemma, part) > 2}


def is_set_phrase(first: str, second: str) -> bool:
    """Whether two lower-case words in a row have a meaning of their own, as "prime minister" and "gave up" do."""
    firsts, seconds = ({word, *(form for form, _ in _entries(word))} for word in (first, second))
    return any(f"{one}_{other}" in _set_phrases() for one in firsts for other in seconds)


@cache
def _set_phrases() -> frozenset[str]:
    return frozenset(table("meanings")["set_phrases"])


def is_english(words: Iterable[str]) -> bool:
    """Whether most of these lower-case words' letters stand in English words.

    Letters are counted, since it is the short words of other languages that happen to be English too.
    """
    counts = Counter(word for word in words if word.isalpha() or not word.isascii())
    known = sum(len(word) * count for word, count in counts.items() if word in FUNCTION_WORDS or _entries(word))
    return known >= ENGLISH_SHARE * sum(len(word) * count for word, count in counts.items())


def are_english(texts: Iterable[str]) -> bool:
    """Whether the texts are English, as far as the starts of the first ones show."""
    return is_english(word for text in islice(texts, 200) for word in tokens(text[:1000]))
