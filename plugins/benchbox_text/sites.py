"""Which of a text's words an attack may swap."""

import re
from typing import Any

from benchbox_text import pairs
from benchbox_text.capabilities import CutsTexts, CutsWords, HasSpecialTokens
from benchbox_text.lexicon.words import Text, words

USUAL_SPECIAL_TOKENS = ("[SEP]", "[CLS]", "[MASK]", "[PAD]", "<s>", "</s>", "<mask>", "<pad>")
"""Left alone for a model that does not list its own as `special_tokens`."""


def special_tokens(model: Any, text: str) -> list[str]:
    """Those in this text. They are the form of the model's input and no words, as `[SEP]` between two sentences."""
    known = model.special_tokens if isinstance(model, HasSpecialTokens) else USUAL_SPECIAL_TOKENS
    return [each for each in known if each in text]


def open_sites(model: Any, text: Text, read_only: bool = True) -> list[int]:
    """The sites outside special tokens and a pair's frozen side. With `read_only`, just those that the model reads."""
    whole, sites = str(text), list(range(len(text.words)))
    closed = [(at, at + len(each)) for each in special_tokens(model, whole) for at in _occurrences(whole, each)]
    reads_part = read_only and isinstance(model, CutsTexts)
    for start, end in [pairs.open_span(whole), *([model.span_read(whole)] if reads_part else [])]:
        closed += [(-1, start), (end, len(whole) + 1)] if (start, end) != (0, len(whole)) else []
    if closed:
        spans = text.spans
        sites = [site for site in sites if not any(spans[site][0] < to and at < spans[site][1] for at, to in closed)]
    if not (read_only and isinstance(model, CutsWords)):
        return sites
    # The model spends part of its length on a frozen side that comes first.
    return sites[: max(0, model.words_read - len(words(whole[: pairs.open_span(whole)[0]])))]


def unfrozen(text: Text) -> list[int]:
    """The sites that the judge lets change: all, or those of a pair's open side."""
    start, end = pairs.open_span(str(text))
    return [site for site, span in enumerate(text.spans) if start <= span[0] < end]


def _occurrences(text: str, part: str) -> list[int]:
    return [match.start() for match in re.finditer(re.escape(part), text)]
