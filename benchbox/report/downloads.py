"""A table as CSV, LaTeX or Markdown."""

from benchbox.report import escape, grids
from benchbox.report.cells import Cell, Table


def csv(table: Table) -> str:
    """Each estimate becomes three columns of plain numbers."""
    wide = [any(row[index].estimate for row in table.rows) for index in range(len(table.columns))]
    header = [
        name + end
        for name, is_wide in zip(table.columns, wide, strict=True)
        for end in ("", " low", " high")[: 3 if is_wide else 1]
    ]
    lines = ([value for pair in zip(row, wide, strict=True) for value in _values(*pair)] for row in table.rows)
    return escape.csv_text([header, *lines])


def _values(cell: Cell, wide: bool) -> list[object]:
    if not wide:
        return [cell.text]
    if not cell.estimate:
        return [""] * 3
    # A cell's own value is left unrounded where its scale is a plugin's.
    exact = cell.value != round(cell.estimate.value, 6)
    return [value if exact else round(value, 6) for value in cell.estimate[:3]]


def latex(table: Table) -> str:
    return grids.latex(table.columns, ([str(cell) for cell in row] for row in table.rows))


def markdown(table: Table) -> str:
    rows = ([escape.markdown(str(cell)) for cell in row] for row in table.rows)
    return grids.markdown([escape.markdown(name) for name in table.columns], rows)
