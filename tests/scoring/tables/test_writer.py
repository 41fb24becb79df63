import csv
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from xlsxwriter.packager import Packager

from scoring.common.errors import InputError
from scoring.tables.table import Table
from scoring.tables.writer import (
    CategoricalColumn,
    ColumnarRows,
    format_table_as_tsv,
    write_table,
    write_tables,
)

FORMULA_TEXTS = ["=1+1", "+R1", "-2+3", "@SUM(A1)", "\t=1", "{=A1}", "http://example.invalid"]


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_worksheet_rows(path):
    with CalamineWorkbook.from_path(path) as workbook:
        return {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in workbook.sheet_names
        }


def test_write_csv_escapes_formulas_but_not_negative_numbers(tmp_path):
    rows = [[text, -5] for text in FORMULA_TEXTS[:5]] + [["Łukasz;=1", float("nan")]]
    write_table(tmp_path / "t.csv", Table("Title", ["=name", "score"], rows))
    assert read_csv_rows(tmp_path / "t.csv") == [
        ["'=name", "score"],
        *([f"'{text}", "-5"] for text in FORMULA_TEXTS[:5]),
        ["Łukasz;=1", ""],
    ]
    assert '"Łukasz;=1"' in (tmp_path / "t.csv").read_text("utf-8")


def test_write_workbook_preserves_text_and_number_types(tmp_path):
    rows = [[text, -5] for text in FORMULA_TEXTS]
    write_table(tmp_path / "t.XLSX", Table("Title", ["name", "score"], rows))
    assert read_worksheet_rows(tmp_path / "t.XLSX") == {"Title": [["name", "score"], *rows]}
    with zipfile.ZipFile(tmp_path / "t.XLSX") as workbook:
        xml = workbook.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in xml
    assert b"hyperlink" not in xml


def test_write_tables_includes_titles_explanations_and_notes(tmp_path):
    first = Table("Rates: a/b " + "x" * 30, ["Measure"], [["PPV"]], ["Seed 1"], ["Why."])
    tables = [first, first, Table("History", ["n"], [])]
    write_tables(tmp_path / "t.csv", tables[::2])
    assert read_csv_rows(tmp_path / "t.csv") == [
        [first.title], ["Measure", "Meaning"], ["PPV", "Why."], ["Seed 1"], [], ["History"], ["n"]
    ]  # fmt: skip
    write_tables(tmp_path / "t.xlsx", tables)
    worksheets = read_worksheet_rows(tmp_path / "t.xlsx")
    assert len(worksheets) == 3
    assert [row[0] for row in next(iter(worksheets.values())) if row[0]] == [
        first.title, "Measure", "PPV", "Seed 1"
    ]  # fmt: skip


def test_write_table_rejects_unsupported_suffix_without_writing(tmp_path):
    with pytest.raises(InputError, match=r"\.csv or \.xlsx"):
        write_table(tmp_path / "t.pdf", Table("", ["a"], []))
    assert not list(tmp_path.iterdir())


TEXT_STRATEGY = st.text("a=-'\", \n", max_size=3)


@given(
    st.lists(st.tuples(TEXT_STRATEGY, TEXT_STRATEGY | st.none(), st.integers(-3, 3)), min_size=1)
)
def test_columnar_rows_format_identically_to_row_lists(rows):
    names, *columns = zip(*rows, strict=True)
    columnar = ColumnarRows(
        list(names),
        [CategoricalColumn.from_values(values, np.arange(len(rows))) for values in columns],
    )
    assert list(columnar) == rows
    assert format_table_as_tsv(Table("", "abc", columnar)) == format_table_as_tsv(
        Table("", "abc", rows)
    )


def test_write_large_workbook_on_full_disk_raises_input_error(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Packager, "_write_workbook_file", raise_disk_full)
    with pytest.raises(InputError, match="was not written: No space left"):
        write_table(tmp_path / "t.xlsx", Table("", ["a"], [[1]] * 2001))
    assert not list(tmp_path.iterdir())
