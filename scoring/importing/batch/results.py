"""The results table of a batch, filled by row or in bulk, and its summary."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import get_args

import numpy as np

from scoring.cases.case import Case, Series
from scoring.cases.conclusions import compute_reportable_result, find_withholding_conclusion
from scoring.cases.protocol_changes import list_series_notices as series_notices
from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural, format_signed
from scoring.common.output_guard import is_file
from scoring.importing.sheets.cells import EncodedGrid
from scoring.importing.sheets.stacking import SheetStack
from scoring.series import engine
from scoring.series.engine import ARTIFACT_CODE, SHEET_AXES, BoolArray, IntArray
from scoring.series.protocol import Protocol
from scoring.series.result import Result, format_narrower_scale_notice
from scoring.series.rules import (
    DI,
    INC,
    NDI,
    NO,
    OUTCOME_BY_CODE,
    Outcome,
    get_outcome_abbreviation,
)
from scoring.series.scales import BASE_CHART_COUNT, QUESTION_COUNTS
from scoring.series.sheet import ARTIFACT
from scoring.tables.reader import Grid, read_grids
from scoring.tables.table import Table, TableValue
from scoring.tables.writer import CategoricalColumn, ColumnarRows, check_table_path

SUBTOTAL_COLUMNS = tuple(f"subtotal_{number}" for number in range(1, QUESTION_COUNTS[-1] + 1))
RESULTS_HEADER = (
    "exam", "result", "grand_total", "problem", "series", "scorer", "truth", "reported_as",
    "questions", *SUBTOTAL_COLUMNS, "charts", "decided_by", "after_three_charts",
    "artifacts", "notices",
    "protocol", "file", "report", "protocol_name",
)  # fmt: skip
_OUTCOMES = [OUTCOME_BY_CODE[decision] for decision in (INC, NDI, NO, DI)]
"""The outcomes, indexed by the engine's outcome code."""

ResultRow = dict[str, TableValue]


class BatchResults:
    """The results table. Each column stores its distinct values once, and one code per row."""

    def __init__(self) -> None:
        self.exam_names: list[str] = []
        self._codes = np.zeros((len(RESULTS_HEADER) - 1, 0), np.int32)
        self._column_indexes = {name: index for index, name in enumerate(RESULTS_HEADER[1:])}
        self._code_by_value: dict[str, defaultdict[TableValue, int]] = {
            name: defaultdict(count(1).__next__, {None: 0}) for name in self._column_indexes
        }

    def append_rows(self, exam_names: list[str]) -> int:
        """Append an empty row for each of `exam_names`, and return the index of the first."""
        start = len(self.exam_names)
        self.exam_names += exam_names
        if len(self.exam_names) > self._codes.shape[1]:
            resized = np.zeros((len(self._codes), start + len(self.exam_names)), np.int32)
            resized[:, :start] = self._codes[:, :start]
            self._codes = resized
        return start

    def fill_row(self, row_index: int, row: ResultRow) -> None:
        self._codes[:, row_index] = [
            codes[row.get(name)] for name, codes in self._code_by_value.items()
        ]

    def fill_columns(
        self, row_indexes: IntArray, columns: Mapping[str, CategoricalColumn | str]
    ) -> None:
        """Set `columns` at `row_indexes`. A string is a constant value for all of those rows."""
        for name, column in columns.items():
            values, codes = ([column], 0) if isinstance(column, str) else column
            table_codes = np.array([self._code_by_value[name][value] for value in values], np.int32)
            self._codes[self._column_indexes[name]][row_indexes] = table_codes.take(codes)

    def get_column(self, name: str) -> CategoricalColumn:
        return CategoricalColumn.from_values(
            list(self._code_by_value[name]),
            self._codes[self._column_indexes[name], : len(self.exam_names)],
        )

    def count_values(self, name: str) -> dict[TableValue, int]:
        """Return the number of rows that have each value in the column `name`."""
        values, codes = self.get_column(name)
        return dict(zip(values, np.bincount(codes, minlength=len(values)).tolist(), strict=True))

    def to_table(self) -> Table:
        return Table(
            "Results",
            RESULTS_HEADER,
            ColumnarRows(self.exam_names, list(map(self.get_column, self._column_indexes))),
        )


def format_protocol_options(protocol: Protocol) -> str:
    """Format `protocol` with command-line values: ess single tsr -4/+5/-10."""
    cutscores = "/".join(map(format_signed, protocol.cutscores.to_tuple()))
    suffix = " scaled" if protocol.has_scaled_cutscores else ""
    return f"{protocol.system} {protocol.issue} {protocol.rule} {cutscores}{suffix}"


def build_series_row(case: Case, series: Series) -> ResultRow:
    """Return the row for `series`.

    A withheld result is NO, with the computed one in the notices.
    """
    result, withheld = (
        compute_reportable_result(case, series),
        find_withholding_conclusion(case, series),
    )
    notices = (
        [f"Computed result: {get_outcome_abbreviation(result.outcome, series.protocol.issue)}."]
        if result and withheld
        else []
    )
    if result:
        notices += [text for text in series_notices(series, result) if text not in result.notices]
    if series.conclusion:
        notices.append(f"Examiner's own opinion: {series.conclusion}")
    if case.conclusion:
        notices.append(f"Examiner's conclusion on the examination: {case.conclusion}")
    row: ResultRow = build_result_row(result, notices) if result else {"notices": " ".join(notices)}
    return row | {"result": "NO", "reported_as": "NO"} if withheld or not result else row


def build_result_row(result: Result, notices: Sequence[str]) -> ResultRow:
    notices = [result.no_opinion_reason, *notices, result.scale_notice]
    return {
        "result": result.outcome,
        "grand_total": result.grand_total,
        "reported_as": get_outcome_abbreviation(result.outcome, result.protocol.issue),
        "questions": " ".join(result.labels),
        **dict(zip(SUBTOTAL_COLUMNS, result.subtotals, strict=False)),
        "charts": result.chart_count,
        "decided_by": result.deciding_label,
        "after_three_charts": result.interim_result.outcome if result.interim_result else None,
        "artifacts": sum(cell == ARTIFACT for _, cell in result.sheet.iter_cells()),
        "notices": " ".join(filter(None, notices)) or None,
        "protocol": format_protocol_options(result.protocol),
        "protocol_name": str(result.protocol),
    }


def build_stack_columns(
    stack: SheetStack, protocol: Protocol
) -> tuple[dict[str, CategoricalColumn | str], BoolArray]:
    """Return the columns of `build_result_row` for all of `stack`, and a mask of complete rows.

    A row with no opinion is incomplete, because it lacks the reason.
    """
    template, cells, chart_counts = stack.template_sheet, stack.cells, stack.chart_counts
    outcome, subtotals, deciding_index, _ = engine.compute_decision(cells, template, protocol)
    if template.level == "subtotal":
        chart_counts = np.full_like(chart_counts, template.stated_chart_count or BASE_CHART_COUNT)
    is_ambiguous = engine.fits_narrower_scale(cells, template, protocol.scale).astype(np.int8)
    columns: dict[str, CategoricalColumn | str] = {
        "result": CategoricalColumn.from_values(_OUTCOMES, outcome),
        "grand_total": _build_int_column(subtotals.sum(axis=1)),
        "reported_as": CategoricalColumn.from_values(
            [get_outcome_abbreviation(key, protocol.issue) for key in _OUTCOMES], outcome
        ),
        "questions": " ".join(template.labels),
        **dict(zip(SUBTOTAL_COLUMNS, map(_build_int_column, subtotals.T), strict=False)),
        "charts": _build_int_column(chart_counts),
        "decided_by": CategoricalColumn.from_values([*template.labels, "total"], deciding_index),
        "artifacts": _build_int_column((cells == ARTIFACT_CODE).sum(axis=SHEET_AXES)),
        "protocol": format_protocol_options(protocol),
        "protocol_name": str(protocol),
    }
    if is_ambiguous.any():
        columns["notices"] = CategoricalColumn.from_values(
            [None, format_narrower_scale_notice(protocol.scale)], is_ambiguous
        )
    if len(template.scores) > BASE_CHART_COUNT:
        interim = engine.compute_decision(
            cells[:, :BASE_CHART_COUNT], template, protocol
        ).outcome % len(_OUTCOMES)
        interim[chart_counts == BASE_CHART_COUNT] = -1
        columns["after_three_charts"] = CategoricalColumn.from_values([*_OUTCOMES, None], interim)
    return columns, outcome != NO


def build_text_column(cells: EncodedGrid, codes: IntArray) -> CategoricalColumn:
    unique_codes = cells.find_unique_codes(codes)
    return CategoricalColumn.from_values(
        [text or None for text in cells.decode_texts(unique_codes)],
        unique_codes.searchsorted(codes),
    )


def _build_int_column(numbers: IntArray) -> CategoricalColumn:
    minimum = int(numbers.min())
    return CategoricalColumn.from_values(range(minimum, int(numbers.max()) + 1), numbers - minimum)


@dataclass(frozen=True)
class BatchSummary:
    results: BatchResults
    notices: list[str]
    report_count: int
    failed_report_count: int
    """The number of examinations with a result whose report could not be generated."""
    skipped_count: int = 0
    """The number of rows for redundant copies and skipped directories, which are not examinations.
    """

    @property
    def examination_count(self) -> int:
        return len(self.results.exam_names) - self.skipped_count

    @property
    def table(self) -> Table:
        return self.results.to_table()

    @property
    def outcome_counts(self) -> dict[Outcome, int]:
        counts = self.results.count_values("result")
        return {outcome: counts.get(outcome, 0) for outcome in get_args(Outcome)}

    @property
    def problems(self) -> list[str]:
        values, codes = self.results.get_column("problem")
        return CategoricalColumn(values, codes[codes > 0]).to_list()

    @property
    def summary(self) -> str:
        counts = self.results.count_values("reported_as")
        terms = ("DI", "SR", "NDI", "NSR", "INC", "NO")
        parts = [f"{counts[term]:,} {term}" for term in terms if counts.get(term)]
        if problem_count := counts[None] - self.skipped_count:
            parts.append(f"{problem_count:,} with a problem and no result")
        text = format_plural(
            "{count} examination: {results}.",
            "{count} examinations: {results}.",
            self.examination_count,
            results=format_list(parts),
        )
        if self.report_count:
            text += " " + format_plural(
                "{count} report written.", "{count} reports written.", self.report_count
            )
        if self.failed_report_count:
            text += " " + format_plural(
                "{count} report could not be made; the notices say why.",
                "{count} reports could not be made; the notices say why.",
                self.failed_report_count,
            )
        return text

    @property
    def has_remarks(self) -> bool:
        """Whether any row has a problem or a notice, which `build_summary_table` shows last."""
        return any(self.results.get_column(name).codes.any() for name in ("problem", "notices"))

    def build_summary_table(self, *, remarks_only: bool = False) -> Table:
        """Return the main columns. `remarks_only` keeps only the rows with a problem or notice."""
        get_column = self.results.get_column
        problems, notices, totals = (
            get_column("problem"),
            get_column("notices"),
            get_column("grand_total"),
        )
        remarks = np.where(notices.codes > 0, notices.codes + len(problems.values), problems.codes)
        protocols = get_column("protocol_name")  # A single protocol is stated in the notices.
        columns = {
            "Series": get_column("series"),
            "Scorer": get_column("scorer"),
            "Result": get_column("reported_as"),
            "Total": CategoricalColumn.from_values(
                [None, *map(format_signed, totals.values[1:])], totals.codes
            ),
            "Decided by": get_column("decided_by"),
            **({"Protocol": protocols} if len(protocols.values) > 2 else {}),
            "Problem or notice": CategoricalColumn.from_values(
                [*problems.values, *notices.values], remarks
            ),
        }
        row_indexes = np.flatnonzero((remarks > 0) | (not remarks_only))
        visible_columns = {
            heading: CategoricalColumn(values, codes[row_indexes])
            for heading, (values, codes) in columns.items()
            if codes.any()
        }
        exam_names = [self.results.exam_names[row] for row in row_indexes.tolist()]
        return Table(
            "Results",
            ["Examination", *visible_columns],
            ColumnarRows(exam_names, list(visible_columns.values())),
        )


def is_results_table(grids: list[Grid]) -> bool:
    """Return whether `grids` are the output of a previous batch."""
    first_row = next(grids[0].iter_rows(), None)
    return first_row is not None and tuple(first_row.cells[:4]) == RESULTS_HEADER[:4]


def check_batch_output(source: Path, output: Path) -> None:
    """Raise InputError if `output` is invalid, or is an input other than previous results."""
    check_table_path(output)
    is_input = is_file(output) and output.resolve().is_relative_to(source.resolve())
    if is_input and output.stat().st_size and not is_results_table(read_grids(output)):
        raise InputError(f"{output} is also an input. Choose another output name.")
