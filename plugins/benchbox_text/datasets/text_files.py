import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self
from unicodedata import normalize

from pydantic import field_validator, model_validator

from benchbox import InputError, Source, nearest, read_table
from benchbox_text import pairs
from benchbox_text.datasets.base import Corpus, TextDataset

MAX_CHARACTERS = 200_000

# What programs write for a missing value, and what people write where they know no label. The latter may be classes.
_MISSING = {"n/a", "#n/a", "na", "<na>", "nan", "null", "?", "-", "--", "\\n"}
_UNSURE = {"none", "unknown", "unlabeled", "unlabelled", "missing", "tbd", "todo"}
_NUMBER = re.compile(r"-?\d{1,9}")

_Row = tuple[str, str, str]


class TextFiles(TextDataset):
    """Your own labelled texts, as CSV, TSV, JSON Lines, Parquet or Excel. Labels may be names or numbers."""

    later_options: ClassVar[Mapping[str, Any]] = {"attack_column": None}

    test: Path
    """The table of texts to attack."""
    train: Path | None = None
    """The table to train on. Needed only if a model or a defense learns."""
    text_column: str | tuple[str, str] = "text"
    """The name of the column of texts, or a list of two for pairs, such as a premise and a hypothesis."""
    attack_column: str | None = None
    """The side of a pair that attacks may change. The default is the second."""
    label_column: str = "label"
    """The name of the column of labels."""
    classes: list[str] | None = None
    """Every class, in the order of a plugin model's columns. The default is the labels found, sorted."""

    @property
    def _columns(self) -> list[str]:
        return [self.text_column] if isinstance(self.text_column, str) else list(self.text_column)

    @field_validator("text_column", mode="before")
    @classmethod
    def _one_or_two(cls, value: object) -> object:
        if isinstance(value, list | tuple) and not 1 <= len(value) == len(set(map(str, value))) <= 2:
            raise ValueError("give the name of one column, or a list of two different ones")
        return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value

    @model_validator(mode="after")
    def _attacks_a_text_column(self) -> Self:
        if self.attack_column not in (None, *self._columns):
            raise ValueError(f"attack_column must be one of text_column: {', '.join(self._columns)}")
        return self

    def read(self, source: Source) -> Corpus:
        train, test = self._rows(self.train) if self.train else [], self._rows(self.test)
        spelled: dict[str, str] = {}
        for place, _, label in [*train, *test]:
            if (first := spelled.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)) != label:
                raise InputError(f"{place}: the label '{label}' is elsewhere spelled '{first}'. Spell it one way.")
        classes = list(dict.fromkeys(self.classes)) if self.classes else _found_classes(train or test)
        index = {name: number for number, name in enumerate(classes)}
        for place, text, label in [*train, *test]:
            if text and label not in index:
                who = "`classes` does not list" if self.classes else "training never saw"
                raise InputError(f"{place}: {who} the label '{label}'; {nearest(label, classes)[:200]}")
        if len(classes) < 2:
            raise InputError(f"{self.train or self.test}: classification needs at least two different labels")
        learned, tested = ([(text, index.get(label, 0)) for _, text, label in rows] for rows in (train, test))
        return Corpus(classes, learned, tested)

    def _rows(self, path: Path) -> list[_Row]:
        rows = []
        for number, row in read_table(path, [*self._columns, self.label_column]):
            place = f"{path}:{number}"
            text = self._input(
                place, [normalize("NFC", row[name]).replace("\r\n", "\n").strip() for name in self._columns]
            )
            # A spreadsheet may write the label 1 as 1.0.
            label = re.sub(r"^(-?\d+)[.,]0+$", r"\1", row[self.label_column].strip())
            if text and not label:
                raise InputError(f"{place}: the label is empty")
            if len(text) > MAX_CHARACTERS:
                raise InputError(f"{place}: a text may have at most {MAX_CHARACTERS:,} characters")
            rows.append((place, text, label))
        if not any(text for _, text, _ in rows):
            raise InputError(f"{path}: the table has no rows with a text")
        return rows

    def _input(self, place: str, sides: list[str]) -> str:
        if len(sides) == 1 or not any(sides):
            return sides[0]
        if not all(sides):
            raise InputError(f"{place}: the column '{self._columns[sides.index('')]}' is empty")
        if any(bracket in side for side in sides for bracket in pairs.BRACKETS):
            raise InputError(f"{place}: a pair's texts cannot hold {' or '.join(pairs.BRACKETS)}, which mark its sides")
        return pairs.pair(sides[0], sides[1], attack_first=self.attack_column == self._columns[0])


def _found_classes(rows: list[_Row]) -> list[str]:
    """The sorted labels. One stray label would become a class, and shift the columns of all the others."""
    counts = Counter(label for _, text, label in rows if text)
    for label in sorted(counts, key=counts.__getitem__) if len(counts) > 2 else []:
        if _is_stray(label, counts):
            place = next(place for place, text, each in rows if text and each == label)
            raise InputError(
                f"{place}: the label '{label}' ({counts[label]:,} of {counts.total():,} rows) looks like a slip or a "
                "missing value. Correct or delete such rows or, if it is a class, list all classes in `classes`."
            )
    numeric = all(map(_NUMBER.fullmatch, counts))
    return sorted(counts, key=lambda name: (int(name) if numeric else 0, name))


def _is_stray(label: str, counts: Counter[str]) -> bool:
    others = [other for other in counts if other != label]
    among_numbers = all(map(_NUMBER.fullmatch, others))
    smallest = min(counts[other] for other in others)
    if not _NUMBER.fullmatch(label) and among_numbers:
        return True
    if label.casefold() in _MISSING:
        # Among many short codes, such as those of languages or regions, "na" is one more.
        return not label.isalpha() or counts[label] < smallest or len(label) > 2
    if label.casefold() in _UNSURE or (among_numbers and int(label) < 0 <= min(map(int, others))):
        # The classes -1, 0 and 1 are common, so it takes a small share to tell.
        return counts[label] < smallest / 3
    return counts[label] == 1 and smallest >= 20
