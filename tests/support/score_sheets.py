"""Synthetic score sheets for tests: random valid sheets, table layouts and oversized files."""

import csv
import io
import zipfile
from copy import replace

from hypothesis import strategies as st

from scoring.importing.sheets.layout import read_score_tables
from scoring.importing.sheets.reader import iter_examinations
from scoring.series.engine import compute_presentation_scores, sum_columns, validate_cells
from scoring.series.scales import SENSOR_NAMES, list_sensors
from scoring.series.sheet import create_blank_sheet
from scoring.tables.reader import parse_pasted_text


def parse_examinations(text, scale="ess", chart_count=None):
    return list(
        iter_examinations(
            read_score_tables([parse_pasted_text(text, "s.csv")], "s.csv"), scale, chart_count
        )
    )


def format_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def compute_valid_subtotals(sheet, scale):
    """Return the subtotals of `sheet`. Raises InputError unless it is complete and valid."""
    validate_cells(sheet, scale)
    return sum_columns(compute_presentation_scores(sheet))


def generate_random_sheet(rng, scale, level, labels, *, artifact_rate=0.1):
    sensors = list_sensors(has_two_pneumos=rng.random() < 0.4, has_vasomotor=rng.random() < 0.3)
    sheet = create_blank_sheet(labels, level, rng.choice([3, 3, 4, 5]), sensors)
    artifact_probability = artifact_rate if level != "subtotal" else 0
    return sheet.with_cells(
        {
            cell_index: "A"
            if rng.random() < artifact_probability
            else rng.choice(sheet.get_allowed_scores(scale, cell_index.row))
            for cell_index, _ in sheet.iter_cells()
        }
    )


@st.composite
def sheet_strategy(draw, labels):
    """Generate any sheet that the editor can hold, including incomplete ones."""
    rng = draw(st.randoms(use_true_random=True))
    level = draw(st.sampled_from(["sensor", "question", "subtotal"]))
    sheet = generate_random_sheet(rng, "ess", level, draw(labels))
    blank_probability = draw(st.sampled_from([0, 0, 0.2, 1]))
    sheet = sheet.with_cells(
        {
            cell_index: None
            for cell_index, _ in sheet.iter_cells()
            if rng.random() < blank_probability
        }
    )
    omit_chart_count = sheet.stated_chart_count == 3 and draw(st.booleans())
    return replace(sheet, stated_chart_count=None) if omit_chart_count else sheet


def iter_long_rows(sheet):
    """Yield (chart, sensor, question, score) for each cell of `sheet`."""
    for cell_index, cell in sheet.iter_cells():
        chart = "Subtotal" if sheet.level == "subtotal" else cell_index.chart + 1
        sensor = SENSOR_NAMES[sheet.sensors[cell_index.row]] if sheet.sensors else ""
        yield chart, sensor, sheet.labels[cell_index.question], cell


def pivot_sheets(sheets, column_axis):
    """Return a table of same-level `sheets`, with one column per value of `column_axis`.

    `column_axis` is "Chart", "Sensor" or "Question"; any other value gives a single score column.
    """
    axes = ["Chart", "Sensor", "Question"]
    row_axes = [
        axis for axis in axes if axis != column_axis and (axis != "Sensor" or sheets[0].sensors)
    ]
    headings, rows = {}, {}
    for index, sheet in enumerate(sheets):
        for *keys, cell in iter_long_rows(sheet):
            key_by_axis = dict(zip(axes, keys, strict=True))
            heading = key_by_axis.get(column_axis, "Score")
            heading = f"Chart {heading}" if isinstance(heading, int) else heading
            headings[heading] = None
            examination_columns = (f"E{index}", len(sheet.labels), sheet.stated_chart_count)
            rows.setdefault((*examination_columns, *(key_by_axis[axis] for axis in row_axes)), {})[
                heading
            ] = cell
    header = ["Exam", "Questions", "Charts", *row_axes, *headings]
    return [header, *([*keys, *map(cells.get, headings)] for keys, cells in rows.items())]


def patch_workbook(template, changes):
    """Return the bytes of the workbook `template`, with the parts in `changes` replaced or
    added.
    """
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(template) as source,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name, data in (
            {part_name: source.read(part_name) for part_name in source.namelist()} | changes
        ).items():
            target.writestr(name, data)
    return buffer.getvalue()


def _build_worksheet_part(rows):
    return {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>"}


def _build_understated_workbook(template):
    data = bytearray(patch_workbook(template, {"xl/sharedStrings.xml": bytes(300_000_000)}))
    size_offset = data.rindex(b"PK\x01\x02") + 24
    data[size_offset : size_offset + 4] = (1000).to_bytes(4, "little")
    return data


_FIRST_CELL_XML = '<row r="1"><c r="A1"><v>1</v></c></row>'
_HEADER = b"Exam,R1,R2\n"

# Values are (function from a valid workbook's path to file bytes, expected error substring).
OVERSIZED_FILES = {
    "bytes": (lambda _: bytes(100_000_001), "limit of 100 MB"),
    "rows": (lambda _: _HEADER + b"1\n" * 5_000_001, "limit of 5,000,000 rows"),
    "columns": (lambda _: _HEADER + b"1," * 3000, "limit of 2,000 columns"),
    "cells": (lambda _: _HEADER + (b"," * 1000 + b"\n") * 40_000, "limit of 30,000,000 cells"),
    "ragged": (lambda _: _HEADER + b"," * 1900 + b"\na,1,2" * 99_000, "30,000,000 cells"),
    "texts": (
        lambda _: _HEADER + b"".join(b"%d,%dx,%dy\n" % (n, n, n) for n in range(450_000)),
        "600,000 different texts",
    ),
    "line": (lambda _: _HEADER + b"x" * 90_000_000, "a line of over"),
    "zip bomb": (
        lambda template: patch_workbook(template, {"xl/sharedStrings.xml": bytes(300_000_000)}),
        "unpacks to more than",
    ),
    "understated size": (_build_understated_workbook, "damaged workbook"),
    "parts": (
        lambda template: patch_workbook(template, {f"{n}.xml": "" for n in range(3000)}),
        "parts",
    ),
    "sparse": (
        lambda template: patch_workbook(
            template,
            _build_worksheet_part(
                _FIRST_CELL_XML + '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
            ),
        ),
        "reaches row 1,048,576 and column 16,384",
    ),
    "large and sparse": (
        lambda template: patch_workbook(
            template,
            _build_worksheet_part(
                _FIRST_CELL_XML * 2_400_000 + '<row><c r="Z999999"><v>1</v></c></row>'
            ),
        ),
        "reaches row 999,999",
    ),
    "sparse, address last": (
        lambda template: patch_workbook(
            template,
            _build_worksheet_part(
                _FIRST_CELL_XML + "<row><c t='n' r='BXX999999'><v>1</v></c></row>"
            ),
        ),
        "reaches row 999,999",
    ),
    "sparse, no addresses": (
        lambda template: patch_workbook(
            template,
            _build_worksheet_part(
                _FIRST_CELL_XML + '<row r="900000">' + "<c><v>1</v></c>" * 1500 + "</row>"
            ),
        ),
        "reaches row 900,000",
    ),
    "repeated text": (
        lambda template: patch_workbook(
            template,
            _build_worksheet_part(("<row>" + '<c t="s"><v>0</v></c>' * 100 + "</row>") * 500)
            | {"xl/sharedStrings.xml": f"<sst><si><t>{'x' * 30_000}</t></si></sst>"},
        ),
        "100 MB of text",
    ),
}

MEMORY_LIMITED_SCRIPT = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from main import main
sys.exit(main(["score", sys.argv[1], "--system", "ess"]))
"""
"""A script that scores a file with its address space limited to 1 GB."""
