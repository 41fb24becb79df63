"""Struck-out and date-formatted cells in workbooks, and web pages saved as .xls."""

import datetime as dt
import re

import pytest
from xlsxwriter import Workbook

from scoring.common.errors import InputError
from scoring.importing.sheets.overrides import ImportOverrides
from scoring.importing.sheets.reader import import_case
from scoring.series.protocol import ProtocolOptions
from scoring.tables.reader import parse_pasted_text, read_grids

ROWS = [
    ["Invented title"],
    ["Chart", "R1", "R2", "R3", "Note"],
    [1, -2, 1, 1, "first"],
    [2, -1, 2, 1],
    [3, -3, 0, 1],
    [4, 2, 2, 2],
]


def write_workbook(path, styled_cells, style=None, rows=ROWS):
    with Workbook(path) as workbook:
        sheet, cell_format = (
            workbook.add_worksheet(),
            workbook.add_format(style or {"font_strikeout": 1}),
        )
        for number, row in enumerate(rows, 1):
            for letter, value in zip("ABCDEFG", row, strict=False):
                address = f"{letter}{number}"
                sheet.write(
                    address, value, cell_format if address in styled_cells.split() else None
                )
    return path


def import_series(path, hidden=None):
    (series,) = import_case(
        path, ProtocolOptions(system="ess"), overrides=ImportOverrides(hidden_policy=hidden)
    ).series
    return series


@pytest.mark.parametrize(
    ("struck_cells", "expected_name", "expected_subtotals"),
    [
        ("A6 B6 C6 D6", "row 6", (-6, 3, 3)),
        ("B6 C6 D6", "row 6", (-6, 3, 3)),
        ("A6", "row 6", (-6, 3, 3)),
        ("D2", "column D", (-4, 5)),
        ("D3 D4 D5 D6", "column D", (-4, 5)),
        ("D2 D3 D4 D5 A6 B6 C6 D6", "row 6 and column D", (-6, 3)),
    ],
)
def test_struck_range_is_reported_and_can_be_included_or_excluded(
    tmp_path, struck_cells, expected_name, expected_subtotals
):
    path = write_workbook(tmp_path / "s.xlsx", struck_cells)
    with pytest.raises(InputError, match=rf"struck out: {expected_name}\."):
        import_series(path)
    assert import_series(path, "exclude").compute_result().subtotals == expected_subtotals
    included_series = import_series(path, "include")
    assert included_series.compute_result().subtotals == (-4, 5, 5)
    assert f"What is struck out in the workbook was read: {expected_name}." in (
        included_series.import_notices
    )


def test_excluded_single_struck_score_is_missing(tmp_path):
    path = write_workbook(tmp_path / "s.xlsx", "C4")
    with pytest.raises(InputError, match=r"struck out: cell C4\."):
        import_series(path)
    with pytest.raises(InputError, match=r"row 4.*R2"):
        import_series(path, "exclude")


def test_struck_title_and_note_are_ignored(tmp_path):
    series = import_series(write_workbook(tmp_path / "s.xlsx", "A1 E3"))
    assert (series.compute_result().subtotals, series.import_notices) == ((-4, 5, 5), ())


def test_struck_score_inside_rich_text_is_reported(tmp_path):
    with Workbook(tmp_path / "s.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["Exam", "R1", "R2"])
        sheet.write_row("A2", ["X", -4])
        sheet.write_rich_string("C2", workbook.add_format({"font_strikeout": True}), "1", "2")
    with pytest.raises(InputError, match="struck out: cell C2"):
        import_series(tmp_path / "s.xlsx")


@pytest.mark.parametrize("number_format", ["d-mmm", "h:mm", "[h]:mm:ss", "yyyy-mm-dd hh:mm", 14])
def test_date_formatted_scores_are_read_as_numbers(tmp_path, number_format):
    cells = " ".join(f"{letter}{number}" for letter in "ABCD" for number in range(3, 7))
    path = write_workbook(tmp_path / "s.xlsx", cells, {"num_format": number_format})
    assert import_series(path).compute_result().subtotals == (-4, 5, 5)


def test_date_value_is_read_as_iso_date(tmp_path):
    rows = [["R1", "R2"], [-4, 1], [dt.date(2027, 1, 2)]]
    path = write_workbook(tmp_path / "s.xlsx", "A2 A3", {"num_format": "d-mmm"}, rows)
    assert [row.cells[0] for row in read_grids(path)[0].iter_rows()] == ["R1", "-4", "2027-01-02"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_html_table_keeps_merged_cells_in_their_columns(tmp_path, encoding):
    page = (
        "<html><head><title>Export</title><style>td {color: red}</style></head><body>"
        "<h1>Examen de José</h1><TABLE><tr><th colspan=2>Chart<th>R1<th>R2"
        '<tr><td rowspan="2">1</td><td>EDA</td><td><b>&minus;</b>2</td><td>&nbsp;</td></tr>'
        "<tr><td>Cardio</td><td>1<sup>2</sup></td><td>1<br>0</td></tr></TABLE></body></html>"
    )
    (tmp_path / "s.xls").write_text(page, encoding)
    assert [row.cells for row in read_grids(tmp_path / "s.xls")[0].iter_rows()] == [
        ["Examen de José"],
        ["Chart", "", "R1", "R2"],
        ["1", "EDA", "−2", ""],
        ["", "Cardio", "1 2", "1 0"],
    ]


@pytest.mark.parametrize(
    ("page", "expected_message"),
    [
        ("<table><tr><td><s>1</s></td></tr></table>", "hidden or struck-out"),
        ('<table><tr style="display: none"><td>1</td></tr></table>', "hidden or struck-out"),
        ("<table><tr hidden><td>1</td></tr></table>", "hidden or struck-out"),
        ("<table><tr><td>R1</td><td>R2</td></tr><tr><td>1</td><td>-1", "cut off"),
        ("<table><tr><td><table></table></td></tr></table>", "one table inside another"),
        ("<html><frameset></frameset></html>", "no table"),
        ("<table><tr><td colspan=9999>1</td></tr></table>", "too large"),
    ],
)
def test_unsupported_html_is_rejected_as_web_page(page, expected_message):
    with pytest.raises(InputError, match=re.escape(expected_message)) as error:
        parse_pasted_text(page)
    assert "web page" in str(error.value)
