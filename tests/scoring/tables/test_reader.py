import datetime as dt
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

from scoring.common.errors import InputError
from scoring.tables.reader import extract_table, parse_pasted_text, read_table
from tests.support.score_sheets import MEMORY_LIMITED_SCRIPT, OVERSIZED_FILES, patch_workbook


def list_cells(table):
    return [list(table.header), *(row.cells for row in table.rows)]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "∅ −3"),
        ("utf-8", "Иванов"),
        ("utf-8-sig", "Łukasz"),
        ("utf-16", "哭僚"),
        ("cp1252", "Peña – Müller"),
        ("cp1251", "Иванов"),
    ],
)
def test_read_table_detects_separator_newline_and_encoding(
    tmp_path, separator, newline, encoding, name
):
    rows = [["Name", "a", "b"], [name, "1", "2"], ["x", "3", "4"]]
    path = tmp_path / "table.csv"
    path.write_bytes(newline.join(map(separator.join, rows)).encode(encoding))
    assert list_cells(read_table(path)) == rows


def test_extract_table_drops_titles_and_blanks_and_keeps_row_numbers():
    table = extract_table(
        parse_pasted_text("Study, 2027\n\n; a ;b;c;\n;1,5;2,5;3,5\n;;;\n;4,5;'-5;\n")
    )
    assert list_cells(table) == [["a", "b", "c"], ["1,5", "2,5", "3,5"], ["4,5", "-5", ""]]
    assert [row.number for row in table.rows] == [4, 6]


def test_extract_table_rejects_unclosed_quotation_mark():
    with pytest.raises(InputError, match="quotation mark"):
        extract_table(parse_pasted_text('a,b\n"x,1\ny,2\nz,3\n'))


def test_read_table_returns_only_data_worksheet_as_text(tmp_path):
    with Workbook(tmp_path / "book.xlsx") as workbook:
        workbook.add_worksheet("Notes").write(0, 0, "Read me")
        hidden_sheet = workbook.add_worksheet("Old")
        hidden_sheet.write_column(0, 0, [1, 2, 3])
        hidden_sheet.hide()
        sheet = workbook.add_worksheet("Data")
        sheet.write_row(2, 1, ["a", "b"])
        sheet.write_row(3, 1, [-3, 0.25])
        sheet.write_formula(4, 1, "=1/0", None, "#DIV/0!")
        sheet.write_datetime(4, 2, dt.date(2027, 1, 2), workbook.add_format({"num_format": 14}))
        sheet.write_row(5, 1, [1, 2])
        sheet.write_blank(1_000_000, 16_000, None, workbook.add_format({"bold": True}))
    table = read_table(tmp_path / "book.xlsx")
    assert list_cells(table) == [["a", "b"], ["-3", "0.25"], ["#DIV/0!", "2027-01-02"], ["1", "2"]]
    assert table.rows[0].number == 4


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (b"", "is empty"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old Office file or has a password"),
        (b"PK\x03\x04 cut short", "damaged workbook"),
        (b"%PDF-1.7\n", "is not CSV"),
    ],
)
def test_read_table_rejects_unsupported_file_with_its_name(tmp_path, data, expected_message):
    (tmp_path / "x.xlsx").write_bytes(data)
    with pytest.raises(InputError, match=f"x.xlsx .*{expected_message}"):
        read_table(tmp_path / "x.xlsx")


@given(st.data())
def test_read_table_corrupt_workbook_raises_only_input_error(
    tmp_path_factory, sheet_directory, data
):
    with zipfile.ZipFile(sheet_directory / "workbook.xlsx") as workbook:
        part = data.draw(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml"]))
        xml = bytearray(workbook.read(part))
    offset = data.draw(st.integers(0, len(xml) - 1))
    xml[offset : offset + data.draw(st.integers(0, 9))] = data.draw(
        st.text('09AZsr<>/="', max_size=4)
    ).encode()
    path = tmp_path_factory.getbasetemp() / "damaged.xlsx"
    path.write_bytes(patch_workbook(sheet_directory / "workbook.xlsx", {part: bytes(xml)}))
    with suppress(InputError):
        assert read_table(path).header


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("kind", OVERSIZED_FILES)
def test_read_table_rejects_oversized_file_within_1_gb(tmp_path, sheet_directory, kind):
    build_file, expected_message = OVERSIZED_FILES[kind]
    path = tmp_path / "large"
    path.write_bytes(build_file(sheet_directory / "workbook.xlsx"))
    run = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, path],
        capture_output=True,
        text=True,
        check=False,
    )
    path.unlink()
    assert run.returncode == 2
    assert expected_message in run.stderr
