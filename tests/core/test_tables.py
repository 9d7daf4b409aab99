import csv
import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbox import InputError, read_table, unquote_cell
from benchbox.report.escape import csv_text

ROWS = [("NA", "1"), ("null", "0"), ("007", "1"), ('two\nlines, "quoted"; café', "0")]


def delimited(rows=(("text", "label"), *ROWS), **options):
    buffer = io.StringIO()
    csv.writer(buffer, **options).writerows(rows)
    return buffer.getvalue()


def read(name, content=None):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(row["text"], row["label"]) for _, row in read_table(Path(name), ["text", "label"])]


JSON_LINES = "".join(json.dumps({"Text": text, "label": int(label)}) + "\r\n\r\n" for text, label in ROWS)
FILES = {
    "plain.csv": delimited(lineterminator="\n"),
    "windows.CSV": delimited().encode("utf-8-sig"),
    "semicolons.csv": delimited(delimiter=";"),
    "hinted.csv": "sep=;\r\n" + delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "blank-rows.csv": delimited([("text", "label"), (), ("", ""), *ROWS, (" ", "")]),
    "header.csv": delimited([(" TEXT ", "Label "), *ROWS]),
    "title.csv": delimited([("Reviews, 2026",), (), ("text", "label"), *ROWS]),
    "more-columns.csv": delimited([("", "label", "text", ""), *((n, b, a, "") for n, (a, b) in enumerate(ROWS))]),
    "lines.jsonl": JSON_LINES.encode("utf-8-sig"),
    "lines.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "zipped.csv.gz": gzip.compress(delimited().encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(name):
    assert read(name, FILES[name]) == ROWS


def test_parquet_and_excel():
    table = pd.DataFrame([(text, float(label)) for text, label in ROWS], columns=["Text", "label"])
    table.to_parquet("t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame(["notes"]).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Data", startrow=2)
    assert read("t.parquet") == read("t.xlsx") == ROWS


def test_a_tsv_that_quotes_nothing():
    assert read("raw.tsv", 'text\tlabel\n"Jaws" is good\t1\n"so bad\t0\n') == [
        ('"Jaws" is good', "1"),
        ('"so bad', "0"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,lable\nx,1", "no column is named 'label'; did you mean 'lable'"),
        ("a.csv", "", "a.csv: the table is empty"),
        ("a.csv", "text,label\nok,1\ngood, bad,1", "a.csv:3: the row has more cells"),
        ("a.csv", 'text,label\n"open,1\nnext,0', "a.csv:2: .*quote"),
        ("a.csv", "text,label,Text\na,1,b", "more than one column is named 'text'"),
        ("a.csv", "text,label\nok,1\ncafé,1".encode("cp1252"), "a.csv:3: not UTF-8"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "b"', "a.jsonl:2: expected one JSON object"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "b"}', "a.jsonl:2: no column is named 'label'"),
        ("a.jsonl.gz", gzip.compress(JSON_LINES.encode(), mtime=0)[:30], "cannot be read"),
        ("a.xlsx", "<html>", "cannot be read"),
        ("a.parquet", "<html>", "cannot be read"),
        ("a.docx", "", "expected a .csv"),
    ],
)
def test_bad_files_name_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


@given(st.text("'=+-@ a", min_size=1))
def test_quoting_against_formulas_can_be_undone(text):
    (cell,) = next(csv.reader(io.StringIO(csv_text([[text]]))))
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert unquote_cell(cell) == text


def test_half_a_character_in_json_does_no_harm():
    assert read("a.jsonl", '{"text": "cut \\ud83d", "label": 1}') == [("cut ?", "1")]


def workbook(cell, change=lambda sheet: sheet):
    """With `cell` as its one text, and the XML of its sheet passed through `change`."""
    book = openpyxl.Workbook()
    for row in (["text", "label", "other"], [cell, 1, "=1+1"]):
        book.active.append(row)
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as source, zipfile.ZipFile("t.xlsx", "w") as changed:
        for name in source.namelist():
            changed.writestr(name, change(source.read(name)) if "sheet1" in name else source.read(name))
    return "t.xlsx"


def test_a_formula_gives_its_stored_result():
    def calculated(sheet):
        return re.sub(rb'<c r="A2">(<f>.*?</f>)<v ?/?>(</v>)?', rb'<c r="A2" t="str">\1<v>good</v>', sheet)

    assert read(workbook('=LOWER("GOOD")', calculated)) == [("good", "1")]


@pytest.mark.parametrize(
    ("cell", "change", "message"),
    [
        ('=LOWER("GOOD")', bytes, r"t\.xlsx:2: the cell A2 holds a formula that was never calculated"),
        ("#REF!", bytes, r"t\.xlsx:2: the cell A2 holds the error #REF!"),
        ("good", lambda sheet: sheet[:300], r"t\.xlsx: cannot be read as a workbook"),
    ],
)
def test_cells_without_a_value_and_broken_workbooks_are_refused(cell, change, message):
    with pytest.raises(InputError, match=message):
        read(workbook(cell, change))


def test_an_archive_that_is_no_workbook_is_refused():
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        archive.writestr("a.txt", "")
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read("t.xlsx")
