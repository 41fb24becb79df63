"""Conversion of one examination's rows to a sheet, or to an error message."""

from collections.abc import Callable, Iterator
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural
from scoring.importing.sheets.labels import SPECIFY_LABELS_HINT
from scoring.importing.sheets.layout import ScoreTable
from scoring.importing.sheets.protocol_selection import has_dlst_labels
from scoring.importing.sheets.tokens import (
    AXES,
    CHART_KEY_STRIDE,
    NONE,
    SCALES,
    SENSORS,
    TOTAL,
    UNKNOWN,
    Role,
    normalize_label,
    parse_count,
    parse_scale_key,
    quote_cell_text,
)
from scoring.importing.sheets.totals import WrittenCell, has_trailing_sum, list_total_mismatches
from scoring.series.engine import (
    ARTIFACT_CODE,
    BLANK_CODE,
    INVALID_CODE,
    IncompleteError,
    encode_cells,
    list_missing_cells,
    validate_cells,
)
from scoring.series.scales import CHART_COUNTS, SYSTEM_NAMES, Scale, list_sensors
from scoring.series.sheet import (
    ARTIFACT,
    Cell,
    CellIndex,
    Sheet,
    check_question_count,
    create_blank_sheet,
)
from scoring.tables.values import UNCALCULATED_FORMULA, normalize_keyword, parse_ground_truth

_MAX_ROW_COUNT = 1_000
_EXPECTED_BY_AXIS = {
    "chart": "a chart's number",
    "sensor": "a known sensor (respiration, upper, lower, EDA, cardio or vasomotor)",
    "question": "labeled like the relevant questions",
}


@dataclass(frozen=True)
class Examination:
    """One scoring of one series, as read from a table."""

    name: str
    """The exam, series and scorer that the table provides; otherwise the worksheet or row."""
    exam: str
    series: str
    scorer: str
    examinee: str
    truth_text: str
    sheet: Sheet | None
    error_message: str
    """The file, row and cause that prevent a result; empty if there is no error."""
    notices: tuple[str, ...]
    has_dlst_labels: bool = False
    """Whether its question labels, title, detail line or column mark it as a DLST."""

    @property
    def is_deceptive(self) -> bool | None:
        """Whether the examinee is confirmed as deceptive; None if the table does not state it."""
        return parse_ground_truth(self.truth_text)


class _UnknownLabel(NamedTuple):
    """An unrecognized or missing label. Its cells are accepted only as correct totals."""

    label: str
    error_message: str


class _RowError(InputError):
    def __init__(self, message: str, row_number: int | None) -> None:
        super().__init__(message)
        self.row = row_number


def _raise_error(message: str, row_number: int | None = None) -> NoReturn:
    raise _RowError(message, row_number)


def read_examination(
    layout: ScoreTable, index: int, scale: Scale | None, chart_count: int | None
) -> Examination:
    """Read examination `index` of `layout`. If `scale` is None, its scores are not validated.

    On an error, `error_message` is set, and `sheet` is None unless it is merely incomplete.
    """
    reader = _ExaminationReader(layout, index)
    names = {
        role: layout.body.texts[codes[reader.row_indexes[0]]]
        for role, codes in layout.identity.items()
    }
    exam, series, scorer = (names.get(role, "") for role in ("exam", "series", "scorer"))
    name = ", ".join(filter(None, [exam, format_series_name(series), scorer]))
    sheet, message = None, ""
    try:
        sheet = reader.build_sheet(chart_count)
        if scale:
            reader.validate_scores(sheet, scale)
    except InputError as error:
        row = error.row if isinstance(error, _RowError) else None
        if isinstance(error, IncompleteError) and sheet:
            row = next((reader.row_by_cell.get(key) for key in list_missing_cells(sheet)), None)
        else:
            sheet = None
        if row is None and len(layout) > 1:
            row = reader.row_numbers[0]
        location = layout.body.source + (f", row {row}" if row else "")
        message = f"{location} ({name}): {error}" if name else f"{location}: {error}"
    fallback = f"Row {reader.row_numbers[0]}" if len(layout) > 1 else layout.body.worksheet_name
    examinee, truth = (next(iter(reader.collect_texts(role)), "") for role in ("examinee", "truth"))
    notices = tuple(reader.notices)
    is_dlst = sheet is not None and (
        bool(layout.dlst_mask[index]) or has_dlst_labels(layout, sheet.labels)
    )
    return Examination(
        name or fallback, exam, series, scorer, examinee, truth, sheet, message, notices, is_dlst
    )


def format_series_name(series: str) -> str:
    return f"Series {series}" if series.isdecimal() else series


class _ExaminationReader:
    def __init__(self, layout: ScoreTable, index: int) -> None:
        self.layout = layout
        self.row_indexes = layout.get_row_indexes(index, index + 1)[: _MAX_ROW_COUNT + 1]
        self.row_numbers: list[int] = layout.body.row_numbers[self.row_indexes].tolist()
        self.cells = [layout.body.get_row(row) for row in self.row_indexes.tolist()]
        self.row_by_cell: dict[CellIndex, int] = {}
        self.notices: list[str] = []
        self.unknown_labels: dict[WrittenCell, _UnknownLabel] = {}

    def collect_texts(self, role: Role) -> dict[str, int]:
        """Return the distinct texts in the column for `role`, each with its first row number."""
        first_rows: dict[str, int] = {}
        if (column := self.layout.columns.roles.get(role)) is not None:
            for number, cells in zip(self.row_numbers, self.cells, strict=True):
                if cells[column]:
                    first_rows.setdefault(cells[column], number)
        return first_rows

    def read_single_value(
        self, role: Role, parse: Callable[[str], int], expected: str
    ) -> int | None:
        """Return the value that all rows share in the column for `role`, or None if it is blank."""
        value = NONE
        for text, row in self.collect_texts(role).items():
            heading = quote_cell_text(self.layout.header[self.layout.columns.roles[role]])
            if (parsed := parse(text)) == UNKNOWN:
                _raise_error(f"{quote_cell_text(text)} under {heading} is not {expected}.", row)
            if NONE != value != parsed != NONE:
                _raise_error(
                    f"{quote_cell_text(text)} under {heading} differs from the rows above.", row
                )
            value = max(value, parsed)
        return None if value == NONE else value

    def iter_source_cells(self) -> Iterator[WrittenCell]:
        layout, columns = self.layout, self.layout.columns
        keys = {axis: key[self.row_indexes].tolist() for axis, key in layout.keys.items()}
        for i, values in enumerate(layout.values[self.row_indexes].tolist()):
            row, cells = self.row_numbers[i], self.cells[i]
            if layout.has_unlabeled_number[self.row_indexes[i]]:
                text = next(cells[index] for index in columns.unlabeled_indexes if cells[index])
                _raise_error(
                    f"{quote_cell_text(text)} stands in a column that has no heading.", row
                )
            coords = {
                axis: keys[axis][i] if axis in keys else layout.get_default_key(axis)
                for axis in AXES
            }
            row_label = None
            # An unknown label in any column takes precedence over a blank one.
            for axis in sorted(keys, key=coords.__getitem__, reverse=True):
                if coords[axis] in (NONE, UNKNOWN):
                    row_label = _build_unknown_label(
                        axis, cells[columns.roles[axis]] if coords[axis] != NONE else ""
                    )
                    coords[axis] = TOTAL
            for column, value in zip(columns.score_columns, values, strict=True):
                unknown_label = row_label
                if columns.header_axis:
                    coords[columns.header_axis] = TOTAL if column.key == UNKNOWN else column.key
                    if column.key == UNKNOWN:
                        unknown_label = _build_unknown_label(
                            columns.header_axis, layout.header[column.column_index]
                        )
                chart, sensor, question = coords.values()
                cell = WrittenCell(
                    row,
                    chart,
                    sensor,
                    question,
                    value,
                    cells[column.column_index],
                    "question" in keys,
                )
                if unknown_label:
                    self.unknown_labels[cell] = unknown_label
                yield cell

    def iter_summary_cells(self) -> Iterator[WrittenCell]:
        """Yield the cells of the summary tables, with question keys mapped to this table's."""
        index_by_label = {
            normalize_label(label): i for i, label in enumerate(self.layout.columns.labels)
        }
        for summary in self.layout.summaries:
            keys = [index_by_label[normalize_label(label)] for label in summary.columns.labels]
            reader = _ExaminationReader(summary, 0)
            for cell in reader.iter_source_cells():
                remapped = (
                    cell._replace(question=keys[cell.question]) if cell.question >= 0 else cell
                )
                if cell in reader.unknown_labels:
                    self.unknown_labels[remapped] = reader.unknown_labels[cell]
                yield remapped

    def raise_label_error(self, cell: WrittenCell) -> NoReturn:
        _raise_error(self.unknown_labels[cell].error_message, cell.row)

    def build_sheet(self, chart_count: int | None) -> Sheet:
        if len(self.row_indexes) > _MAX_ROW_COUNT:
            _raise_error(
                f"One examination has over {_MAX_ROW_COUNT:,} rows. Add a column headed Exam."
            )
        source_cells = list(self.iter_source_cells())
        self.read_single_value(
            "truth", lambda text: {True: 1, False: 0, None: NONE}[parse_ground_truth(text)], ""
        )
        declared_count = self.read_single_value("charts", parse_count, "a number of charts")
        scores = self.select_scores(source_cells)
        questions = self.index_questions(scores)
        charts = self.index_charts(scores)
        scores = [c for c in scores if c.question in questions and c.chart in charts]
        labels = [self.layout.columns.labels[question] for question in questions]
        if TOTAL in charts:
            stated_count = chart_count if declared_count is None else declared_count
            sheet = replace(create_blank_sheet(labels, "subtotal"), stated_chart_count=stated_count)
        else:
            used_sensors = {SENSORS[cell.sensor] for cell in scores if cell.sensor >= 0}
            sensors = list_sensors(
                has_two_pneumos=_has_two_pneumos(scores), has_vasomotor="vasomotor" in used_sensors
            )
            sheet = create_blank_sheet(
                labels, "sensor" if used_sensors else "question", len(charts), sensors
            )
            scored_count = len({cell.chart for cell in scores if cell.value != BLANK_CODE})
            if declared_count not in (None, scored_count):
                _raise_error(
                    format_plural(
                        "It is said to have {count} chart, and has scores for {scored}.",
                        "It is said to have {count} charts, and has scores for {scored}.",
                        declared_count,
                        scored=scored_count,
                    )
                )
        sheet = sheet.with_cells(self.map_cells(sheet, scores, charts, questions))
        self.check_not_applicable(sheet, scores, questions)
        self.notices += (
            f"{name} equals the sum of the others, and was read as scores. If it is a total, say "
            "so in the import preview."
            for name, axis in ((f"Chart {len(charts)}", 1), (labels[-1], 3))
            if has_trailing_sum(encode_cells(sheet)[None], axis)[0]
        )
        self.check_totals(
            sheet, [*source_cells, *self.iter_summary_cells()], scores, charts, questions
        )
        return sheet

    def select_scores(self, source_cells: list[WrittenCell]) -> list[WrittenCell]:
        """Return the cells that are scores.

        Subtotals count as scores only if no chart is listed.
        """
        scores = [
            cell
            for cell in source_cells
            if cell.chart >= 0 and cell.sensor != TOTAL and cell.question >= 0
        ]
        if _has_two_pneumos(scores):
            # If both pneumos are present, a respiration row is their combination.
            return [cell for cell in scores if SENSORS[cell.sensor] != "respiration"]
        if scores:
            return scores
        if self.unknown_labels and self.layout.has_axis("chart"):
            self.raise_label_error(next(iter(self.unknown_labels)))
        scores = [e for e in source_cells if e.chart == TOTAL and e.sensor < 0 and e.question >= 0]
        if self.layout.keys and self.layout.columns.header_axis == "question":
            filled_rows = [cell.row for cell in scores if cell.value != BLANK_CODE]
            total_rows = {
                row for row in filled_rows if filled_rows.count(row) == 1 and row != filled_rows[0]
            }
            scores = [cell for cell in scores if cell.row not in total_rows]
        if not scores:
            _raise_error("There are totals here and no scores.", self.row_numbers[0])
        return scores

    def index_questions(self, scores: list[WrittenCell]) -> dict[int, int]:
        """Return the sheet index for each question key."""
        keys = list(dict.fromkeys(cell.question for cell in scores))
        declared_count = self.read_single_value("questions", parse_count, "a number of questions")
        if declared_count is not None:
            check_question_count(declared_count)
            scored = {
                cell.question for cell in scores if cell.value not in (BLANK_CODE, ARTIFACT_CODE)
            }
            if declared_count > len(keys) or declared_count < len(scored):
                _raise_error(
                    format_plural(
                        "It is said to have {count} question, and has scores for {scored}.",
                        "It is said to have {count} questions, and has scores for {scored}.",
                        declared_count,
                        scored=len(scored),
                    )
                )
            unscored = [question for question in keys if question not in scored]
            unused = unscored[declared_count - len(scored) :]
            keys = [question for question in keys if question not in unused]
        return {question: index for index, question in enumerate(keys)}

    def index_charts(self, scores: list[WrittenCell]) -> dict[int, int]:
        """Return the sheet index for each chart key, in order of chart number."""
        keys = sorted({cell.chart for cell in scores})
        filled = {cell.chart for cell in scores if cell.value != BLANK_CODE}
        while len(keys) > CHART_COUNTS[-1] and keys[-1] not in filled:
            keys.pop()
        numbers = [key // CHART_KEY_STRIDE for key in keys]
        if keys != [TOTAL] and numbers != list(range(1, len(keys) + 1)):
            missing = set(range(numbers[0], numbers[-1])) - set(numbers)
            # Instruments' chart names, such as 04A, also count unscored charts.
            if missing and not any(key % CHART_KEY_STRIDE for key in keys):
                next_cell = next(
                    cell for cell in scores if cell.chart > min(missing) * CHART_KEY_STRIDE
                )
                _raise_error(
                    f"Chart {min(missing)} is missing. If it was discarded, number the others "
                    "without a gap.",
                    next_cell.row,
                )
            names = [
                f"{key // CHART_KEY_STRIDE}{chr(64 + key % CHART_KEY_STRIDE)}".rstrip("@")
                for key in keys
            ]
            self.notices.append(f"Charts {format_list(names)} are numbered from 1 here.")
        return {key: index for index, key in enumerate(keys)}

    def map_cells(
        self,
        sheet: Sheet,
        scores: list[WrittenCell],
        charts: dict[int, int],
        questions: dict[int, int],
    ) -> dict[CellIndex, Cell]:
        rows = {SENSORS.index(sensor): row for row, sensor in enumerate(sheet.sensors)}
        cells: dict[CellIndex, Cell] = {}
        for cell in scores:
            # A single upper or lower pneumo maps to the respiration row, which is first.
            index = CellIndex(
                charts[cell.chart], rows.get(cell.sensor, 0), questions[cell.question]
            )
            if index in cells:
                _raise_error(self.format_duplicate_error(sheet, index, cell), cell.row)
            if cell.text == UNCALCULATED_FORMULA:
                _raise_error(
                    f"{sheet.describe_cell(index)} is a formula that was never calculated. "
                    "Open the "
                    "workbook in a spreadsheet and save it.",
                    cell.row,
                )
            if cell.value == INVALID_CODE:
                _raise_error(
                    f"{sheet.describe_cell(index)}: {quote_cell_text(cell.text)} is not a "
                    "score. Write a whole "
                    "number, or A for an artifact.",
                    cell.row,
                )
            special_values: dict[int, Cell] = {BLANK_CODE: None, ARTIFACT_CODE: ARTIFACT}
            cells[index] = special_values.get(cell.value, cell.value)
            self.row_by_cell[index] = cell.row
        return cells

    def format_duplicate_error(self, sheet: Sheet, index: CellIndex, cell: WrittenCell) -> str:
        subject = sheet.describe_cell(index)
        if self.layout.columns.header_axis == "question":
            subject = (
                "This examination" if sheet.level == "subtotal" else subject.rpartition(", ")[0]
            )
            subject = f"Chart {index.chart + 1}" if sheet.level == "question" else subject
        previous_row = self.row_by_cell[index]
        locations = (
            "in two columns" if previous_row == cell.row else f"here and in row {previous_row}"
        )
        return (
            f"{subject} is repeated: it appears twice, {locations}. Correct one, or tell "
            "them apart in a "
            "column headed "
            f"{'Series' if self.layout.has_axis('chart') else 'Chart, Series'} or Scorer."
        )

    def check_not_applicable(
        self, sheet: Sheet, scores: list[WrittenCell], questions: dict[int, int]
    ) -> None:
        for question, index in questions.items():
            cells = [cell for cell in scores if cell.question == question and cell.text]
            if cells and all(normalize_keyword(cell.text) == "na" for cell in cells):
                _raise_error(
                    f"{sheet.labels[index]} has only {quote_cell_text(cells[0].text)}, "
                    "which may mean that "
                    "it was not asked or that every score is an artifact (write A). "
                    + SPECIFY_LABELS_HINT,
                    cells[0].row,
                )

    def check_totals(
        self,
        sheet: Sheet,
        source_cells: list[WrittenCell],
        scores: list[WrittenCell],
        charts: dict[int, int],
        questions: dict[int, int],
    ) -> None:
        score_cells = set(scores)
        totals = {
            cell: cell._replace(
                chart=charts[cell.chart] if cell.chart >= 0 else cell.chart,
                question=questions.get(cell.question, cell.question),
            )
            for cell in source_cells
            if cell not in score_cells
            and (cell.chart < 0 or cell.chart in charts)
            and (cell.question < 0 or cell.question in questions)
        }
        if not totals and not self.unknown_labels:
            return
        first_rows = [min(c.row for c in scores if c.chart == key) for key in charts]
        charts_in_rows = "chart" in self.layout.keys and self.layout.columns.header_axis != "chart"
        for unknown in dict.fromkeys(self.unknown_labels.values()):
            cells = [cell for cell, label in self.unknown_labels.items() if label == unknown]
            filled = [totals[cell] for cell in cells if cell in totals and cell.text]
            labels = list(map(normalize_label, sheet.labels))
            if len(filled) == 1 and normalize_label(unknown.label) in labels:
                question = labels.index(normalize_label(unknown.label))
                filled = [
                    filled[0]._replace(chart=TOTAL, question=question, has_question_label=True)
                ]
            elif not any(0 != cell.value < ARTIFACT_CODE for cell in filled):
                self.raise_label_error(cells[0])
            if any(cell.value >= ARTIFACT_CODE for cell in filled) or list_total_mismatches(
                sheet, filled, first_rows, has_chart_rows=charts_in_rows
            ):
                self.raise_label_error(cells[0])
            name = quote_cell_text(unknown.label) if unknown.label else f"Row {cells[0].row}"
            self.notices.append(f"{name} is the sum of the others, and was checked as a total.")
        labeled_totals = [
            total for cell, total in totals.items() if cell not in self.unknown_labels
        ]
        self.notices += list_total_mismatches(
            sheet, labeled_totals, first_rows, has_chart_rows=charts_in_rows
        )

    def validate_scores(self, sheet: Sheet, scale: Scale) -> None:
        scale_index = self.read_single_value(
            "scale",
            parse_scale_key,
            f"a known scale ({format_list([SYSTEM_NAMES[name] for name in SCALES], 'or')})",
        )
        if scale_index is not None and SCALES[scale_index] != scale:
            _raise_error(
                f"The table gives its scale as {SYSTEM_NAMES[SCALES[scale_index]]}, and "
                f"{SYSTEM_NAMES[scale]} was chosen. Scales cannot be mixed.",
                self.row_numbers[0],
            )
        for index, cell in sheet.iter_cells():
            if message := sheet.get_cell_error(scale, index, cell):
                _raise_error(message, self.row_by_cell[index])
        validate_cells(sheet, scale)


def _build_unknown_label(axis: Role, label: str) -> _UnknownLabel:
    if not label:
        return _UnknownLabel("", f"These scores have no {axis}.")
    advice = SPECIFY_LABELS_HINT if axis == "question" else "Say what it is in the import preview."
    return _UnknownLabel(
        label,
        f"{quote_cell_text(label)} is not {_EXPECTED_BY_AXIS[axis]}, nor the total of the "
        f"others. {advice}",
    )


def _has_two_pneumos(scores: list[WrittenCell]) -> bool:
    return {SENSORS.index("upper"), SENSORS.index("lower")} <= {cell.sensor for cell in scores}
