"""Measurement rows, extracted from charts or read from a table, and their grouping."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from scoring.charts.labels import (
    CHANNEL_NAMES,
    SCORED_KINDS,
    Channel,
    EventKind,
    normalize_question_labels,
)
from scoring.charts.measurement.chart import Chart
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.tables.values import detect_decimal_mark, is_missing, normalize_keyword, parse_number

MEASURED_CHANNELS: tuple[Channel, ...] = tuple(
    channel for channel in CHANNEL_NAMES if channel != "activity"
)


MEASUREMENT_COLUMNS = ("exam", "chart", "position", "question", "kind", "sensor", "value")
"""The CSV header and JSON keys of a `Measurement`, in the order of its fields."""


class Measurement(NamedTuple):
    exam: str
    chart: int
    position: int
    """The position among all of the chart's questions; gaps are unscored questions."""
    question: str
    kind: EventKind
    sensor: Channel
    value: float | None


class MeasuredQuestion(NamedTuple):
    """The measurements of one relevant or comparison question on one chart."""

    chart: int
    position: int
    question: str
    """The label without its presentation prefix: R1 for 1R1 and 2R1."""
    kind: EventKind
    values: dict[Channel, float | None]


def list_measurements(exam: str, charts: Mapping[int, Chart]) -> list[Measurement]:
    return [
        Measurement(
            exam, number, question.position, question.label, question.kind, channel, reaction.value
        )
        for number, chart in charts.items()
        for (question, channel), reaction in chart.reactions.items()
    ]


def group_by_chart(rows: Sequence[Measurement]) -> list[list[MeasuredQuestion]]:
    """Group the `rows` of one series by chart, with questions in presentation order."""
    questions_by_chart: dict[int, dict[int, MeasuredQuestion]] = {}
    for row in sorted(rows, key=lambda row: (row.chart, row.position)):
        new = MeasuredQuestion(row.chart, row.position, row.question, row.kind, {})
        existing = questions_by_chart.setdefault(row.chart, {}).setdefault(row.position, new)
        if existing[:4] != new[:4] or row.sensor in existing.values:
            raise InputError(
                f"{row.exam}: position {row.position} of chart {row.chart} is given twice."
            )
        existing.values[row.sensor] = row.value
    charts = []
    for chart in questions_by_chart.values():
        names = normalize_question_labels([question.question for question in chart.values()])
        charts.append([e._replace(question=n) for e, n in zip(chart.values(), names, strict=True)])
    return charts


def split_presentations(chart: Sequence[MeasuredQuestion]) -> list[dict[str, MeasuredQuestion]]:
    """Split a chart's relevant questions into presentations, several only if all repeat (DLST).

    If only some questions are repeated, the last occurrence of each is used.
    """
    relevant = [question for question in chart if question.kind == "relevant"]
    question_counts = Counter(question.question for question in relevant)
    if min(question_counts.values(), default=0) < 2:
        return [{question.question: question for question in relevant}] if relevant else []
    presentations: list[dict[str, MeasuredQuestion]] = [
        {} for _ in range(max(question_counts.values()))
    ]
    for question in relevant:
        next(
            presentation for presentation in presentations if question.question not in presentation
        )[question.question] = question
    return presentations


def list_relevant_labels(presentations: Iterable[Mapping[str, object]]) -> list[str]:
    """Return the question labels of `presentations`, sorted with R5 before R10."""
    return sorted(
        {label for presentation in presentations for label in presentation},
        key=lambda text: (len(text), text),
    )


def read_measurements(path: Path) -> dict[str, list[Measurement]]:
    """Read a table that has `MEASUREMENT_COLUMNS`, and return its rows by examination."""
    from scoring.tables.reader import read_table

    table = read_table(path)
    header = [normalize_keyword(name) for name in table.header]
    if missing_columns := [name for name in MEASUREMENT_COLUMNS if header.count(name) != 1]:
        raise InputError(
            f"{table.source} is not a chart, a case or a table of measurements, which has one "
            f"column each for {format_list(missing_columns)}."
        )
    columns = [header.index(name) for name in MEASUREMENT_COLUMNS]
    separator = detect_decimal_mark(table.get_column(columns[-1]))
    exams: dict[str, list[Measurement]] = {}
    for number, cells in table.rows:
        try:
            row = _parse_row([cells[index] for index in columns], separator)
        except InputError as error:
            raise InputError(f"{table.source}, row {number}: {error}") from error
        exams.setdefault(row.exam, []).append(row)
    if not exams:
        raise InputError(f"{table.source} has no measurements under its header.")
    return exams


def _parse_row(cells: Sequence[str], separator: str) -> Measurement:
    exam, chart, position, question, kind, sensor, text = cells
    if not (exam and question):
        raise InputError("the exam or the question is blank.")
    value = None if is_missing(text) else parse_number(text, separator)
    if not is_missing(text) and (value is None or value < 0):
        raise InputError(f'the value "{text}" is not a number of 0 or more.')
    kinds = [name for name in SCORED_KINDS if name == normalize_keyword(kind)]
    sensors = [name for name in MEASURED_CHANNELS if name == normalize_keyword(sensor)]
    if not kinds:
        raise InputError(f'the kind is {format_list(SCORED_KINDS, "or")}, not "{kind}".')
    if not sensors:
        raise InputError(f'the sensor is {format_list(MEASURED_CHANNELS, "or")}, not "{sensor}".')
    coordinates = _parse_integer(chart, "chart"), _parse_integer(position, "position")
    return Measurement(exam, *coordinates, question, kinds[0], sensors[0], value)


def _parse_integer(text: str, column_name: str) -> int:
    number = parse_number(text)
    if number is None or not number.is_integer():
        raise InputError(f'the {column_name} is a whole number, not "{text}".')
    return int(number)
