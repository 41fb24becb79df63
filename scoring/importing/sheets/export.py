"""Export of a case's score sheets as tables that can be imported without loss."""

from collections.abc import Sequence
from pathlib import Path

from scoring.cases.case import Series
from scoring.importing.sheets.tokens import QUESTION_PREFIX, parse_question_label
from scoring.series.engine import compute_presentation_scores, sum_columns
from scoring.series.scales import SENSOR_NAMES
from scoring.series.sheet import Sheet
from scoring.tables.table import Table, TableValue
from scoring.tables.writer import write_tables


def export_sheets(path: Path, series: Sequence[Series]) -> None:
    """Write each sheet to its own worksheet, or stacked in a CSV. No case details are included."""
    tables, names = [], set()
    for number, item in enumerate(series, 1):
        name = item.name.strip() or f"Series {number}"
        while name in names:
            name = f"{name} ({number})"
        names.add(name)
        table = build_sheet_table(item.sheet, name)
        if len(series) > 1 or name != "Series 1":
            table = Table(name, ["Series", *table.header], [[name, *row] for row in table.rows])
        tables.append(table)
    write_tables(path, tables, include_titles=False)


def build_sheet_table(sheet: Sheet, title: str = "") -> Table:
    """Return a table of the scores of `sheet`, followed by its subtotals."""
    labels = list(sheet.labels)
    if any(parse_question_label(label) != label for label in labels):
        # A nonstandard label could be parsed as a heading, such as Result or Chart.
        labels = [QUESTION_PREFIX + label for label in labels]
    if sheet.level == "subtotal":
        subtotals = ["Subtotal", sheet.stated_chart_count, *sheet.scores[0][0]]
        return Table(title, ["Chart", "Charts", *labels], [subtotals])
    sensors = [[SENSOR_NAMES[sensor]] for sensor in sheet.sensors] or [[]]
    rows: list[list[TableValue]] = [
        [number, *sensor, *cells]
        for number, chart in enumerate(sheet.scores, 1)
        for sensor, cells in zip(sensors, chart, strict=True)
    ]
    if not sheet.is_blank:
        rows.append(
            [
                "Subtotal",
                *[None] * len(sensors[0]),
                *sum_columns(compute_presentation_scores(sheet)),
            ]
        )
    return Table(title, ["Chart", *(["Sensor"] if sheet.sensors else []), *labels], rows)
