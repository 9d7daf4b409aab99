"""Keeps users' text as text in each output format. HTML is escaped by the templates."""

import csv
import io
import re
from collections.abc import Iterable

from benchbox.support.cells import spreadsheet

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, lines: bool = False) -> str:
    """Spell out the characters that could steer a terminal."""
    return _CONTROL.sub(lambda m: m[0] if lines and m[0] == "\n" else ascii(m[0])[1:-1], text)


def markdown(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~$#!@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("://", "\\://")


def csv_text(lines: Iterable[Iterable[object]]) -> str:
    """CSV that is safe to open in a spreadsheet, with an empty cell for an undefined number."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [spreadsheet(cell) if isinstance(cell, str) else cell if cell == cell else "" for cell in line]
        for line in lines
    )
    return buffer.getvalue()
