"""Substitutes that keep a text's meaning and its grammar."""

import math
from collections import Counter
from functools import lru_cache

import numpy as np

from benchbox import Pretrained
from benchbox_text.lexicon import inflection, masked, wordnet
from benchbox_text.lexicon.function_words import FUNCTION_WORDS
from benchbox_text.lexicon.inflection import Reading
from benchbox_text.lexicon.similarity import similarities
from benchbox_text.lexicon.words import Text, cased_like, token

LEAST_FIT = -0.75
"""The least sum of the evidence for a candidate. Its weights were set by reading swaps in training texts."""
LEAST_SIMILARITY = 0.4
LEAST_LOG_PROBABILITY = -14.0
UNRANKED, USUAL_RANK = 150, 20
"""The rank of a candidate that is not among the likeliest, and of one where either word is several tokens."""
TELLING_WORDS = 50
"""How many of the likeliest words at a site decide its part of speech."""


class NaturalSubstitutes:
    """WordNet proposes the words of a site's common senses, in the original's part of speech and form. Those are kept
    that a masked language model finds plausible there and a sentence encoder finds alike.
    """

    version = 1
    """Raise it when the candidates change, so that new results share no table with old ones."""

    def __init__(self, checkpoint: Pretrained, encoder: Pretrained) -> None:
        self._checkpoint, self._encoder = checkpoint, encoder

    def split(self, text: str) -> Text:
        return Text.split(text)

    def at(self, text: Text, site: int) -> list[str]:
        word = text.word(site)
        if _is_fixed(text, site) or not (proposed := _proposed(self._encoder, word.lower())):
            return []
        in_view = masked.likeliest_in_view(self._checkpoint, text, site)
        whole = masked.load(self._checkpoint).whole_words
        meanings = {
            key: each + _in_context(key[1], in_view if key[1] in whole else ()) for key, each in proposed.items()
        }
        # The masked pass is the costly part, and is spared where it could save no candidate.
        if max(meanings.values()) + _fluency(0, 0) < LEAST_FIT:
            return []
        words = tuple(dict.fromkeys(each for _, each in proposed))
        part, fluencies = _ask_masked(self._checkpoint, *masked.surroundings(text, site, site), word.lower(), words)
        fits = {each: meaning + fluencies[each] for (its, each), meaning in meanings.items() if its == part}
        article = text.word(site - 1).lower() if site else ""
        kept = (each for each in fits if fits[each] >= LEAST_FIT and _agrees(article, word, each))
        return [cased_like(word, each) for each in sorted(kept, key=lambda each: -fits[each])]


def _is_fixed(text: Text, site: int) -> bool:
    """Whether the word is a function word, a name or part of a set phrase."""
    word = text.word(site)
    previous = text.word(site - 1) if site and text.parts[2 * site] == " " else ""
    following = text.word(site + 1) if 2 * site + 3 < len(text.parts) and text.parts[2 * site + 2] == " " else ""
    if not word.islower():
        # A capital marks a name, unless it is only there to start a sentence.
        starts = not site or text.parts[2 * site].rstrip().endswith((".", "!", "?", "⟧"))
        if not (starts and word.istitle() and following.islower()):
            return True
    word = word.lower()
    in_phrase = wordnet.is_set_phrase(previous.lower(), word) or wordnet.is_set_phrase(word, following.lower())
    return word in FUNCTION_WORDS or in_phrase


def _agrees(article: str, old: str, new: str) -> bool:
    """After "a" or "an", the new word must start with the same kind of sound, as far as its spelling tells."""
    return article not in ("a", "an") or (old[0].lower() in "aeiou") == (new[0] in "aeiou")


@lru_cache(maxsize=1 << 16)
def _proposed(encoder: Pretrained, word: str) -> dict[tuple[str, str], float]:
    """By part of speech and candidate, in the word's own form, the evidence that the two mean the same anywhere."""
    own = {form for reading in _readings(word) for form in inflection.all_forms(reading.lemma)}
    left_out = own | FUNCTION_WORDS | wordnet.antonyms(word)
    near = [
        (part, new, closeness)
        for part, lemma, form in _readings(word)
        for other, closeness in wordnet.near(lemma, part).items()
        if (new := inflection.forms(other, part).get(form, [word])[0]) not in left_out and token(new) == new
    ]
    found: dict[tuple[str, str], float] = {}
    cosines = similarities(encoder, word, [new for _, new, _ in near]) if near else []
    for (part, new, closeness), cosine in zip(near, cosines, strict=True):
        # The encoder hardly knows rare adjectives and adverbs, on which WordNet is at its most reliable.
        alike = max(cosine, 0.75 * closeness) if part in inflection.PLAIN else cosine
        if alike >= LEAST_SIMILARITY:
            found[part, new] = max(found.get((part, new), -math.inf), 2 * (closeness - 0.5) + 5 * (alike - 0.6))
    return found


def _in_context(candidate: str, in_view: tuple[str, ...]) -> float:
    """The evidence from the candidate's rank with the original word in view, which tells that word's sense best."""
    rank = in_view.index(candidate) if candidate in in_view else UNRANKED if in_view else USUAL_RANK
    return 1.5 - 0.6 * math.log1p(rank)


def _fluency(likely: float, own: float) -> float:
    """The evidence from the log-probabilities of a candidate and of the original word at the masked site."""
    if likely < LEAST_LOG_PROBABILITY:
        return -math.inf
    # A word that is far likelier than its synonyms belongs to a turn of phrase.
    return 0.1 * (min(likely, -4) + 7) - 0.25 * max(0, own - likely - 3)


@lru_cache(maxsize=masked.REMEMBERED)
def _ask_masked(
    checkpoint: Pretrained, before: str, after: str, word: str, candidates: tuple[str, ...]
) -> tuple[str, dict[str, float]]:
    """The site's part of speech, and each candidate's fluency. A word of several tokens is judged by its first."""
    model = masked.load(checkpoint)
    expected = model.masked(before, after)
    own, *others = expected[model.first_tokens([word, *candidates])].tolist()
    fluencies = {each: _fluency(likely, own) for each, likely in zip(candidates, others, strict=True)}
    return _part_of_speech(word, model, expected), fluencies


def _readings(word: str) -> list[Reading]:
    plain = [Reading(part, word, form) for part, form in inflection.PLAIN.items() if wordnet.near(word, part)]
    return list(dict.fromkeys([*inflection.readings(word), *plain]))


def _part_of_speech(word: str, model: masked.MaskedModel, expected: np.ndarray) -> str:
    """Of those that the word can be, the one that the words which the model expects in its place mostly are."""
    votes: Counter[str] = Counter()
    for id in np.argpartition(-expected, TELLING_WORDS)[:TELLING_WORDS].tolist():
        if (other := model.words.get(id, "")) not in FUNCTION_WORDS:
            votes.update({part: share * math.exp(expected[id]) for part, share in _parts(other).items()})
    return max(_parts(word).items(), key=lambda pair: (votes[pair[0]] + 1e-3) * math.sqrt(pair[1]))[0]


@lru_cache(maxsize=1 << 16)
def _parts(word: str) -> dict[str, float]:
    """The share of a word's uses that each part of speech has."""
    counts = {each.part: wordnet.frequency(each.lemma, each.part) for each in _readings(word)}
    return {part: count / sum(counts.values()) for part, count in counts.items()}
