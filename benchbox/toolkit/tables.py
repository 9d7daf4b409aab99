"""Reads users' tables (CSV, TSV, JSON Lines, Parquet, Excel) with every cell as text."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from benchbox.support.cells import spreadsheet
from benchbox.support.errors import InputError, nearest
from benchbox.toolkit import workbooks

HEADER_WITHIN = 20
MAX_CELL = 10_000_000
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"\t]++|"")*+"(?![^\t\r\n])')

Row = tuple[int, dict[str, str]]
_Lines = Iterable[tuple[int, Sequence[Any]]]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = (), quoted: bool = True) -> list[Row]:
    """The named columns of each row that is not blank, with the row's number in the file.

    Column names match in any letter case and with spaces around them. A missing optional column reads as
    empty cells. `quoted=False` is for tab-separated formats in which a quote mark is an ordinary character.
    """
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    wanted = _Columns(path, required, optional)
    try:
        if kind in (".jsonl", ".ndjson", ".json"):
            return wanted.from_records(_json_lines(path))
        if kind == ".parquet":
            import pyarrow.parquet

            return wanted.from_records(enumerate(pyarrow.parquet.read_table(path).to_pylist(), 1))
        if kind in (".xlsx", ".xlsm"):
            return wanted.from_grid(enumerate(sheet, 1) for sheet in workbooks.sheets(path))
        if kind in (".csv", ".tsv", ".txt"):
            text = _text(path)
            return wanted.from_grid(_delimited(path, text, delimiter, quoted) for delimiter in ",;\t|")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8. Save the file with that encoding (CSV UTF-8).") from error
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as {kind}: {error}") from error
    raise InputError(f"{path}: expected a .csv, .tsv, .jsonl, .parquet or .xlsx file")


def unquote_cell(text: str) -> str:
    """Undo the apostrophe with which benchbox's own CSV files keep a spreadsheet from running a cell."""
    return text[1:] if text == spreadsheet(text[1:]) else text


def _text(path: Path) -> str:
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix.lower() == ".gz" else content).decode("utf-8-sig")


def _json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(io.StringIO(_text(path), newline=None), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except ValueError as error:
                raise InputError(f"{path}:{number}: expected one JSON object on each line: {error}") from error
            if not isinstance(record, dict):
                raise InputError(f"{path}:{number}: expected one JSON object on each line")
            yield number, record


def _delimited(path: Path, text: str, delimiter: str, quoted: bool) -> _Lines:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    if quoted and delimiter == "\t":
        # Spreadsheets quote cells in a TSV, and most programs do not. Quote marks that cannot be quoting are text.
        quoted = not re.search(r'(?m)(^|\t)"', _QUOTED_CELL.sub("", text))
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise _BadQuotes(
                f"{path}:{number}: {error}. A cell that starts with a quote mark must be quoted as a whole, "
                'with its own quote marks doubled ("").'
            ) from error


class _BadQuotes(InputError):
    """Also what a file looks like when it is split on the wrong delimiter."""


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # JSON can hold half of a character, as in a tweet that was cut short. Nothing else can store that.
        return value.encode(errors="replace").decode()
    if value is None or value != value:
        return ""
    # Spreadsheets store the label 1 as 1.0.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _fold(name: Any) -> str:
    return _cell(name).strip().casefold()


class _Columns:
    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str]) -> None:
        self.path, self.required, self.names = path, required, [*required, *optional]

    def from_records(self, records: Iterable[tuple[int, dict[str, Any]]]) -> list[Row]:
        rows, found = [], {}
        for number, record in records:
            header = tuple(record)
            if header not in found:
                found[header] = self._positions(header) or self._missing(f"{self.path}:{number}", header)
            rows.append((number, self._pick(list(record.values()), found[header])))
        return rows

    def from_grid(self, readings: Iterable[_Lines]) -> list[Row]:
        """Use the first reading (a delimiter, or a sheet) in which an early line names the required columns."""
        seen: list[Sequence[Any]] = []
        for reading in readings:
            lines = iter(reading)
            try:
                for _, header in islice(lines, HEADER_WITHIN):
                    if positions := self._positions(header):
                        break
                    seen.append(header)
                else:
                    continue
            except _BadQuotes:
                continue
            return list(self._body(lines, header, positions))
        wanted = {_fold(name) for name in self.required}
        closest = max(seen, key=lambda line: (len(wanted & set(map(_fold, line))), any(line)), default=())
        return self._missing(str(self.path), closest)

    def _body(self, lines: _Lines, header: Sequence[Any], positions: dict[str, int]) -> Iterator[Row]:
        width = max(index for index, name in enumerate(header) if _fold(name)) + 1
        for number, line in lines:
            if any(map(_fold, line[width:])):
                raise InputError(
                    f"{self.path}:{number}: the row has more cells than the header. "
                    "Put quote marks around a cell that holds the delimiter."
                )
            if any(_cell(cell).strip() for cell in line) and list(line) != list(header):
                for index in positions.values():
                    if index < len(line) and isinstance(line[index], workbooks.NoValue):
                        raise InputError(f"{self.path}:{number}: {line[index].reason}")
                yield number, self._pick(line, positions)

    def _positions(self, header: Sequence[Any]) -> dict[str, int] | None:
        folded = [_fold(name) for name in header]
        if not all(_fold(name) in folded for name in self.required):
            return None
        for name in self.names:
            if folded.count(_fold(name)) > 1:
                raise InputError(f"{self.path}: more than one column is named '{name}'")
        return {name: folded.index(_fold(name)) for name in self.names if _fold(name) in folded}

    def _pick(self, line: Sequence[Any], positions: dict[str, int]) -> dict[str, str]:
        cells = {name: _cell(line[index]) for name, index in positions.items() if index < len(line)}
        return dict(chain(((name, "") for name in self.names), cells.items()))

    def _missing(self, place: str, header: Sequence[Any]) -> Any:
        present = [_fold(name)[:40] for name in header if _fold(name)]
        if not present:
            raise InputError(f"{place}: the table is empty")
        name = next(name for name in self.required if _fold(name) not in present)
        raise InputError(f"{place}: no column is named '{name}'; {nearest(name, present)}")
