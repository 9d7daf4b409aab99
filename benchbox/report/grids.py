"""Lays out rows of text as a Markdown or a LaTeX table."""

from collections.abc import Iterable, Sequence

from tabulate import DataRow, TableFormat, tabulate

from benchbox.report.escape import printable

# Without padding, so that one longer cell does not rewrite every line of a page that is kept in git.
_ROW = DataRow("| ", " | ", " |")
_MARKDOWN = TableFormat(None, lambda widths, _: "|" + "---|" * len(widths), None, None, _ROW, _ROW, 0, None)
# tabulate escapes the rest. None of these occurs in its own markup.
_LATEX = str.maketrans({"–": "--", "|": r"\textbar{}", "[": "{[}", "]": "{]}"})


def markdown(columns: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells must be Markdown already."""
    return tabulate(rows, columns, _MARKDOWN, stralign=None, disable_numparse=True)


def latex(columns: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """A tabular for the booktabs package. The cells are plain text."""
    header, *lines = ([printable(cell) for cell in line] for line in (columns, *rows))
    return tabulate(lines, header, "latex_booktabs", disable_numparse=True).translate(_LATEX) + "\n"
