"""Word vectors in GloVe's text format."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence, Set
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchbox import InputError, digest
from benchbox_text.lexicon.words import token

_ENDS_IN_NUMBER = re.compile(r" -?\d+(\.\d+)?(e[-+]?\d+)?$", re.IGNORECASE)


def read_vectors(path: Path, vocabulary: Sequence[str]) -> Tensor:
    """One row for each word. Words that the file lacks share one random vector."""
    if not (found := _read(path, set(vocabulary))):
        raise InputError(f"{path}: none of the training set's words has a vector here")
    missing = (0.3 * torch.randn(len(next(iter(found.values()))))).numpy()
    return torch.from_numpy(np.stack([found.get(word, missing) for word in vocabulary]))


class Neighbours:
    """The words that are nearest to each word of a file of vectors."""

    def __init__(self, path: Path) -> None:
        if not (found := _read(path, None)):
            raise InputError(f"{path}: the file holds no vectors")
        self._words, self._rows = list(found), {word: row for row, word in enumerate(found)}
        self._vectors = torch.nn.functional.normalize(torch.from_numpy(np.stack([*found.values()])))
        self.of = cache(self._nearest)

    def _nearest(self, word: str, most: int, least_cosine: float) -> list[str]:
        if word not in self._rows:
            return []
        cosines, rows = (self._vectors @ self._vectors[self._rows[word]]).topk(min(most + 1, len(self._words)))
        near = (self._words[row] for row in rows[cosines >= least_cosine].tolist())
        return [each for each in near if each != word and token(each)][:most]


def neighbours(path: Path) -> Neighbours:
    return _neighbours(path, digest(path))


@lru_cache(maxsize=1)
def _neighbours(path: Path, content: str) -> Neighbours:
    return Neighbours(path)


def _read(path: Path, wanted: Set[str] | None) -> dict[str, np.ndarray]:
    """The vectors of these lower-case words, or of all."""
    found, width = {}, 0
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
            if (wanted is None or word.lower() in wanted) and (word == word.lower() or word.lower() not in found):
                found[word.lower()] = np.array(fields[-width:], np.float32)
        except ValueError as error:
            expected = f"{width} numbers, as the first vector has" if width else "its numbers"
            raise InputError(f"{path}:{number}: expected a word and {expected}") from error
    if not all(np.isfinite(vector).all() for vector in found.values()):
        raise InputError(f"{path}: a vector holds a value that is not finite")
    return found


def _lines(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig", errors="replace"
        ) as file:
            yield from file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
