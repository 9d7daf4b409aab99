"""Holds each quicker way to a system's logits against the plain one, for `benchbox check`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from benchbox import generator
from benchbox_text.capabilities import ScoresWords, SwapsWords, TokenEdits, each_edited
from benchbox_text.lexicon.words import tokens


def compare(network: Any, defense: Any, texts: Sequence[str]) -> Iterator[tuple[str, bool]]:
    if not isinstance(network, ScoresWords):
        return
    split = [words for text in texts if (words := tokens(text))]
    cases = [(words, _edits(words, [word for each in split for word in each])) for words in split]
    if defense is None:
        yield "lists of words", _close(network.word_logits(split), _plain(network, split))
        pairs = ((network.edited_logits(*case), _plain(network, each_edited(*case))) for case in cases)
        yield "single edits", all(_close(*pair) for pair in pairs)
    elif isinstance(defense, SwapsWords) and defense.only_substitutes:
        agree = []
        for seed, (words, edits) in enumerate(cases):
            plain = defense.word_logits(network, [(each, generator(seed)) for each in each_edited(words, edits)])
            agree.append(_close(defense.edited_logits(network, words, edits, generator(seed)), plain))
        yield "single edits", all(agree)


def _plain(network: Any, texts: Iterable[list[str]]) -> np.ndarray:
    return np.asarray(network.predict([" ".join(words) for words in texts]))


def _edits(words: list[str], pool: list[str]) -> TokenEdits:
    """A few other words at every place, since a fast path tends to go wrong at a text's edges."""
    return [(place, pool[(3 * place + step) % len(pool)]) for place in range(len(words)) for step in (1, 2, 3)]


def _close(fast: np.ndarray, plain: np.ndarray) -> bool:
    return fast.shape == plain.shape and bool(np.allclose(fast, plain, rtol=1e-3, atol=1e-3))
