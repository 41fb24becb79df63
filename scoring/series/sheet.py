"""The immutable score sheet, which may be incomplete."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from functools import lru_cache
from itertools import chain
from typing import Final, Literal, NamedTuple

from msgspec import Struct

from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_signed
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.scales import (
    BASE_CHART_COUNT,
    CHART_COUNTS,
    QUESTION_COUNTS,
    SENSOR_NAMES,
    SYSTEM_NAMES,
    Scale,
    Sensor,
    compute_subtotal_range,
    get_sensor_scores,
    list_sensors,
)

ARTIFACT: Final = "A"
Cell = int | Literal["A"] | None
"""A score, an artifact, or None for a blank."""

Level = Literal["sensor", "question", "subtotal"]
LEVEL_NAMES: dict[Level, str] = {
    "sensor": "Per sensor",
    "question": CHART_TERMS.level_name,
    "subtotal": "Subtotals alone",
}
MAX_LABEL_LENGTH = 40

_SENSOR_SETS = {
    list_sensors(has_two_pneumos=has_two_pneumos, has_vasomotor=has_vasomotor)
    for has_two_pneumos in (False, True)
    for has_vasomotor in (False, True)
}


class CellIndex(NamedTuple):
    """The zero-based position of a cell in a sheet."""

    chart: int
    row: int
    question: int


class Sheet(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"stated_chart_count": "stated_charts"},
):
    """A score sheet, indexed as `scores[chart][row][question]`.

    A chart has one row per sensor, or a single row at the question level. A subtotal-level sheet
    has one block of one row, which covers `stated_chart_count` charts.
    """

    level: Level
    labels: tuple[str, ...]
    sensors: tuple[Sensor, ...] = ()
    stated_chart_count: int | None = None
    scores: tuple[tuple[tuple[Cell, ...], ...], ...]

    def __post_init__(self) -> None:
        check_labels(self.labels)
        if self.sensors not in (_SENSOR_SETS if self.level == "sensor" else {()}):
            raise InputError(
                "A sheet scored per sensor needs respiration (one row, or upper and lower), EDA "
                "and cardio, and may add vasomotor."
            )
        if self.stated_chart_count is not None:
            check_chart_count(self.stated_chart_count)
        if len(self.scores) > CHART_COUNTS[-1]:
            check_chart_count(len(self.scores))
        if (
            (self.level == "subtotal" and len(self.scores) != 1)
            or not {self.row_count}.issuperset(map(len, self.scores))
            or not {len(self.labels)}.issuperset(map(len, chain.from_iterable(self.scores)))
        ):
            raise InputError("The scores do not fit the sheet's questions and sensors.")

    @property
    def row_count(self) -> int:
        """The number of rows per chart."""
        return len(self.sensors) or 1

    @property
    def is_blank(self) -> bool:
        return all(cell is None for _, cell in self.iter_cells())

    def get_cell(self, index: CellIndex) -> Cell:
        return self.scores[index.chart][index.row][index.question]

    def iter_cells(self) -> Iterator[tuple[CellIndex, Cell]]:
        """Yield the index and value of every cell, in data entry order."""
        for chart, rows in enumerate(self.scores):
            for row, cells in enumerate(rows):
                for question, cell in enumerate(cells):
                    yield CellIndex(chart, row, question), cell

    def describe_cell(self, index: CellIndex, terms: ChartTerms = CHART_TERMS) -> str:
        """Return the location of a cell as text: Chart 2, EDA, R3."""
        label = self.labels[index.question]
        if self.level == "subtotal":
            return f"Subtotal of {label}"
        sensor = f"{SENSOR_NAMES[self.sensors[index.row]]}, " if self.sensors else ""
        return f"{terms.name_template.format(number=index.chart + 1)}, {sensor}{label}"

    def get_allowed_scores(self, scale: Scale, row_index: int) -> Sequence[int]:
        """Return the scores that `scale` allows at `row_index`, in ascending order."""
        if self.sensors:
            return get_sensor_scores(scale, self.sensors[row_index])
        return compute_subtotal_range(
            scale, (self.stated_chart_count or BASE_CHART_COUNT) if self.level == "subtotal" else 1
        )

    def get_cell_error(
        self, scale: Scale, index: CellIndex, cell: Cell, terms: ChartTerms = CHART_TERMS
    ) -> str | None:
        """Return an error message if `cell` is invalid at `index`; otherwise None."""
        allowed = self.get_allowed_scores(scale, index.row)
        if cell is None or cell in allowed or (cell == ARTIFACT and self.level != "subtotal"):
            return None
        if cell == ARTIFACT:
            return f"{self.describe_cell(index)}: a subtotal is a number and cannot be an artifact."
        if len(allowed) <= 3 or allowed[-1] - allowed[0] >= len(allowed):
            allowed_text = format_list([format_signed(score) for score in allowed], "or")
        else:
            allowed_text = f"{format_signed(allowed[0])} to {format_signed(allowed[-1])}"
        if self.level == "subtotal":
            allowed_text += (
                " over "
                f"{terms.count_template.format(count=self.stated_chart_count or BASE_CHART_COUNT)}"
            )
        return (
            f"{self.describe_cell(index, terms)}: {format_cell(cell)} is not allowed. "
            f"{SYSTEM_NAMES[scale]} scores here are {allowed_text}."
        )

    def with_cells(self, cells: Mapping[CellIndex, Cell]) -> Sheet:
        scores = list(self.scores)
        for index, cell in cells.items():
            rows = list(scores[index.chart])
            row = rows[index.row]
            rows[index.row] = (*row[: index.question], cell, *row[index.question + 1 :])
            scores[index.chart] = tuple(rows)
        return replace(self, scores=tuple(scores))


def format_cell(cell: Cell) -> str:
    return format_signed(cell) if isinstance(cell, int) else cell or ""


def check_question_count(count: int) -> None:
    if count not in QUESTION_COUNTS:
        raise InputError(f"A series has 2 to 4 relevant questions, not {count}.")


def check_chart_count(count: int) -> None:
    if count not in CHART_COUNTS:
        raise InputError(f"A series has 3 to 5 charts, not {count}.")


@lru_cache(maxsize=256)
def check_labels(labels: tuple[str, ...]) -> None:
    check_question_count(len(labels))
    seen = set()
    for number, label in enumerate(labels, 1):
        key = label.strip().casefold()
        if not key:
            raise InputError(f"Question {number} has no label.")
        if len(label) > MAX_LABEL_LENGTH:
            raise InputError(
                f"Question {number}'s label is over {MAX_LABEL_LENGTH} characters long."
            )
        if key in seen or key == "total":
            raise InputError(f'The label "{label}" is taken. Give question {number} its own.')
        seen.add(key)


def create_blank_sheet(
    labels: Sequence[str],
    level: Level = "sensor",
    chart_count: int = BASE_CHART_COUNT,
    sensors: tuple[Sensor, ...] = list_sensors(),
) -> Sheet:
    sensors = sensors if level == "sensor" else ()
    chart = ((None,) * len(labels),) * (len(sensors) or 1)
    is_subtotal_level = level == "subtotal"
    return Sheet(
        level=level,
        labels=tuple(labels),
        sensors=sensors,
        stated_chart_count=chart_count if is_subtotal_level else None,
        scores=(chart,) * (1 if is_subtotal_level else chart_count),
    )
