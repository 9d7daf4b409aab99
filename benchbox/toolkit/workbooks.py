"""The cells of Excel workbooks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchbox.support.errors import InputError


@dataclass(frozen=True)
class NoValue:
    """Stands for a cell that holds something, but not what its author saw or meant."""

    reason: str


def sheets(path: Path) -> Iterator[Iterator[list[Any]]]:
    """For each sheet, the values of its rows."""
    import openpyxl

    try:
        # openpyxl gives either a formula or its stored result. Only both tell a missing result from an empty cell.
        results, formulas = (openpyxl.load_workbook(path, data_only=only).worksheets for only in (True, False))
    except Exception as error:
        # openpyxl has no exception of its own for a damaged file: it passes on whatever its readers raise.
        raise InputError(f"{path}: cannot be read as a workbook, or is damaged: {error}") from error
    for shown, typed in zip(results, formulas, strict=True):
        yield ([_value(cell, typed.cell(cell.row, cell.column)) for cell in row] for row in shown.iter_rows())


def _value(shown: Any, typed: Any) -> Any:
    # The type "e" is an error, "f" a formula, and "str" the text that a formula gave, which may be empty.
    if shown.data_type == "e":
        return NoValue(f"the cell {shown.coordinate} holds the error {shown.value}. Correct it or delete the row.")
    if typed.data_type == "f" and shown.value is None and shown.data_type != "str":
        return NoValue(
            f"the cell {shown.coordinate} holds a formula that was never calculated. "
            "Open the workbook in a spreadsheet and save it."
        )
    return shown.value
