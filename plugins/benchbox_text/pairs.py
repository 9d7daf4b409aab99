"""Sentence pairs. A pair travels as one string, in which the side that no attack may change stands in brackets."""

import re

_FIRST_FROZEN = re.compile(r"⟦([^⟦⟧]*)⟧\n(.*)", re.DOTALL)
_SECOND_FROZEN = re.compile(r"(.*)\n⟦([^⟦⟧]*)⟧", re.DOTALL)
BRACKETS = "⟦⟧"


def pair(first: str, second: str, attack_first: bool = False) -> str:
    """The input for two texts. Attacks may change the second, or with `attack_first` the first."""
    return f"{first}\n⟦{second}⟧" if attack_first else f"⟦{first}⟧\n{second}"


def sides(text: str) -> tuple[str, ...]:
    """The two texts of a pair, in the order of the data's columns. Any other input is its own only side."""
    match = _match(text)
    return match.groups() if match else (text,)


def open_span(text: str) -> tuple[int, int]:
    """The start and the end of the characters that an attack may change."""
    match = _match(text)
    return match.span(2 if match.re is _FIRST_FROZEN else 1) if match else (0, len(text))


def open_side(text: str) -> str:
    return text[slice(*open_span(text))]


def keeps_frozen_side(original: str, perturbed: str) -> bool:
    if not _match(original):
        return True
    (start, end), (new_start, new_end) = open_span(original), open_span(perturbed)
    return (original[:start], original[end:]) == (perturbed[:new_start], perturbed[new_end:])


def _match(text: str) -> re.Match[str] | None:
    return _FIRST_FROZEN.fullmatch(text) or _SECOND_FROZEN.fullmatch(text) if "⟧" in text else None
