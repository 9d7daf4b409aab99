"""Word vectors in GloVe's text format."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from benchbox import InputError

_ENDS_IN_NUMBER = re.compile(r" -?\d+(\.\d+)?(e[-+]?\d+)?$", re.IGNORECASE)


def read_vectors(path: Path, vocabulary: Sequence[str]) -> Tensor:
    """One row for each word. Words that the file lacks share one random vector."""
    wanted, found, width = set(vocabulary), {}, 0
    for number, line in enumerate(_lines(path), 1):
        fields = line.rstrip().replace("\t", " ").split(" ")
        # word2vec's text format opens with two counts.
        if not line.strip() or (number == 1 and len(fields) == 2 and "".join(fields).isdigit()):
            continue
        width = width or len(fields) - 1
        # Some of GloVe's own words hold a space, but none ends in a number: that would be one number too many.
        word = " ".join(fields[:-width]) if width else ""
        try:
            if not word or _ENDS_IN_NUMBER.search(word):
                raise ValueError
            # An exact match wins over one in another letter case.
            if word in wanted or (word.lower() in wanted and word.lower() not in found):
                found[word.lower()] = list(map(float, fields[-width:]))
        except ValueError as error:
            expected = f"{width} numbers, as the first vector has" if width else "its numbers"
            raise InputError(f"{path}:{number}: expected a word and {expected}") from error
    if not found:
        raise InputError(f"{path}: none of the training set's words has a vector here")
    missing = (0.3 * torch.randn(width)).tolist()
    vectors = torch.tensor([found.get(word, missing) for word in vocabulary])
    if not vectors.isfinite().all():
        raise InputError(f"{path}: a vector holds a value that is not finite")
    return vectors


def _lines(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig", errors="replace"
        ) as file:
            yield from file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
