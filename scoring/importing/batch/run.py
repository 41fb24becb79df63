"""Batch scoring of a table or directory into one result row per examination, in input order."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scoring.cases.case import Case
from scoring.common.errors import InputError
from scoring.common.output_guard import (
    check_unencrypted_output,
    is_directory,
    is_file,
    unregister_input,
)
from scoring.common.paths import sanitize_stem
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress
from scoring.common.rendered import get_render_notice
from scoring.common.storage import write_atomically
from scoring.importing.batch.files import BatchFiles, FileNameAllocator, Omission, list_batch_files
from scoring.importing.batch.results import (
    BatchResults,
    BatchSummary,
    ResultRow,
    build_result_row,
    build_series_row,
    build_stack_columns,
    build_text_column,
    check_batch_output,
    is_results_table,
)
from scoring.importing.sheets.examination import read_examination
from scoring.importing.sheets.layout import ScoreTable, read_score_tables
from scoring.importing.sheets.overrides import NO_OVERRIDES, ImportOverrides
from scoring.importing.sheets.protocol_selection import (
    SheetProtocol,
    SheetProtocolOptions,
    has_dlst_labels,
    resolve_sheet_protocol,
)
from scoring.importing.sheets.reader import build_case
from scoring.importing.sheets.stacking import iter_stacks
from scoring.series.formats import get_chart_terms
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reshape import count_charts
from scoring.series.result import score_sheet
from scoring.series.rules import ISSUE_NAMES
from scoring.series.scales import QUESTION_COUNTS, SCALE_BY_SYSTEM
from scoring.series.sheet import Sheet, check_chart_count
from scoring.store.case_file import is_case_file, read_case
from scoring.tables.reader import read_grids
from scoring.tables.writer import write_table

_CHUNK_SIZE = 10_000
_MAX_LISTED_PROTOCOLS = 12
_ASSUMED_CHARTS_NOTICE = (
    "Where subtotals stand alone and the number of charts is not given, 3 are assumed."
)
_CASE_PROTOCOL_NOTICE = "Each case file is decided by its own protocol."


class BatchReportOptions(NamedTuple):
    """The output directory and the render function for each examination's PDF report."""

    directory: Path
    render_pdf: Callable[[Case], bytes]


def run_batch(
    source: Path,
    output: Path,
    get_options: Callable[[], ProtocolOptions],
    chart_count: int | None = None,
    *,
    overrides: ImportOverrides = NO_OVERRIDES,
    report_options: BatchReportOptions | None = None,
    progress: Progress = ignore_progress,
) -> BatchSummary:
    """Score `source` and write the results table to `output`, which must not be an input."""
    check_batch_output(source, output)
    # Writing a workbook takes much longer than scoring.
    scoring_fraction = 0.1 if output.suffix.lower() == ".xlsx" and not report_options else 0.9
    batch = score_batch(
        source,
        get_options,
        chart_count,
        overrides=overrides,
        report_options=report_options,
        progress=create_subtask_progress(progress, 0, scoring_fraction, 1),
    )
    write_table(
        output,
        batch.table,
        create_subtask_progress(progress, scoring_fraction, 1 - scoring_fraction, 1),
    )
    return batch


def score_batch(
    source: Path,
    get_options: Callable[[], ProtocolOptions],
    chart_count: int | None = None,
    *,
    overrides: ImportOverrides = NO_OVERRIDES,
    report_options: BatchReportOptions | None = None,
    progress: Progress = ignore_progress,
) -> BatchSummary:
    """Score the file or directory `source`.

    `get_options` is called only if there is a score sheet, since a case stores its protocol.
    """
    if chart_count is not None:
        check_chart_count(chart_count)
    in_directory = is_directory(source)
    files, omissions = (
        list_batch_files(source, progress) if in_directory else BatchFiles([source], {})
    )
    has_sheets = not all(is_case_file(path) for path in files if path not in omissions)
    scorer = _BatchScorer(
        get_options() if has_sheets else None, chart_count, report_options, overrides
    )
    for index, path in enumerate(files):
        file_progress = create_subtask_progress(progress, index, 1, len(files))
        file_progress(0)
        name = path.relative_to(source if in_directory else source.parent).as_posix()
        if path in omissions:
            scorer.add_omission(path.stem, name, omissions[path])
            continue
        try:
            content = scorer.read_input(path, name, file_progress, in_directory=in_directory)
        except InputError as error:
            if not in_directory:
                raise
            scorer.add_row(path.stem, {"problem": str(error), "file": name})
            continue
        if isinstance(content, Case):
            scorer.add_case(content, path.stem, name)
        else:
            scorer.add_tables(content, path.stem, name, file_progress)
    if len(scorer.results.exam_names) == scorer.skipped_count:
        raise InputError(f"{source} holds no score sheets or case files.")
    return scorer.build_summary()


class _BatchScorer:
    def __init__(
        self,
        options: ProtocolOptions | None,
        chart_count: int | None,
        report_options: BatchReportOptions | None,
        overrides: ImportOverrides,
    ) -> None:
        self.overrides = overrides
        self.options, self.chart_count, self.report_options = options, chart_count, report_options
        if options:
            _check_options(options, allow_dlst=True)
        self.sheet_protocols: dict[Protocol, None] = {}
        self.case_protocols: dict[Protocol, None] = {}
        self.results = BatchResults()
        self.notices: dict[str, None] = {}
        self.name_allocator: FileNameAllocator | None = None
        self.report_count = self.failed_report_count = self.skipped_count = 0

    def read_input(
        self, path: Path, name: str, progress: Progress, *, in_directory: bool
    ) -> Case | list[ScoreTable]:
        if in_directory and not is_file(path):
            raise InputError(f"{name} is not a readable file.")
        if is_case_file(path):
            return read_case(path)
        grids = read_grids(path, self.overrides.encoding)
        if is_results_table(grids):
            if not in_directory:
                raise InputError(f"{name} holds the results of a batch, not score sheets.")
            unregister_input(path)
            self.notices[f"{name} holds the results of a batch and was left out."] = None
            return []
        return read_score_tables(
            grids,
            path.name,
            create_subtask_progress(progress, 0, self.read_fraction, 1),
            self.overrides,
        )

    @property
    def read_fraction(self) -> float:
        return 0.01 if self.report_options else 0.6

    def add_row(self, exam_name: str, row: ResultRow) -> None:
        self.results.fill_row(self.results.append_rows([exam_name]), row)

    def add_omission(self, stem: str, file_name: str, omission: Omission) -> None:
        """Add a row without a result that records why `file_name` was not scored."""
        column = "problem" if omission.is_failure else "notices"
        self.add_row(stem, {column: omission.message, "file": file_name})
        if not omission.is_failure:
            self.notices[omission.message] = None
            self.skipped_count += 1

    def add_case(self, case: Case, stem: str, file_name: str) -> None:
        self.notices[_CASE_PROTOCOL_NOTICE] = None
        exam_name, rows = case.details.number or stem, []
        for series in case.series:
            truth = case.find_truth(series)
            row: ResultRow = {"series": series.name, "scorer": case.details.examiner}
            row |= {"truth": truth.state if truth else None, "file": file_name}
            try:
                row |= build_series_row(case, series)
                if "protocol" in row:
                    self.case_protocols[series.protocol] = None
            except InputError as error:
                row["problem"] = f"{file_name}, {error}"
            rows.append(row)
        self.write_report(case, exam_name, [row for row in rows if "result" in row])
        for row in rows:
            self.add_row(exam_name, row)

    def add_tables(
        self, layouts: list[ScoreTable], stem: str, file_name: str, progress: Progress
    ) -> None:
        progress = create_subtask_progress(progress, self.read_fraction, 1 - self.read_fraction, 1)
        scored_count, total_count = 0, sum(map(len, layouts))
        for layout in layouts:
            assert self.options
            allow_dlst = layout.body.has_presentation_labels or has_dlst_labels(
                layout, layout.columns.labels
            )
            _check_options(self.options, allow_dlst=allow_dlst)
            for notice in layout.columns.notices:
                self.notices[f"{layout.body.source}: {notice}"] = None
            start = self.results.append_rows(_list_exam_names(layout, stem))
            for chunk_start in range(0, len(layout), _CHUNK_SIZE):
                progress(scored_count / total_count)
                chunk = range(chunk_start, min(chunk_start + _CHUNK_SIZE, len(layout)))
                remaining = self.add_stacks(layout, chunk, start, file_name)
                for i, index in enumerate(remaining):
                    progress((scored_count + len(chunk) * i / len(remaining)) / total_count)
                    row = self.score_examination(
                        layout, index, self.results.exam_names[start + index]
                    )
                    self.results.fill_row(start + index, row | {"file": file_name})
                scored_count += len(chunk)

    def add_stacks(
        self, layout: ScoreTable, chunk: range, start: int, file_name: str
    ) -> Sequence[int]:
        """Score the stackable examinations of `chunk` in bulk, and return the remaining indexes."""
        assert self.options
        if len(chunk) == 1 or self.report_options:
            return chunk
        is_remaining = np.ones(len(chunk), bool)
        for stack in iter_stacks(
            layout, chunk, SCALE_BY_SYSTEM[self.options.system], self.chart_count
        ):
            is_dlst = has_dlst_labels(layout, stack.template_sheet.labels)
            try:
                selected = resolve_sheet_protocol(
                    self.options, stack.template_sheet, is_dlst=is_dlst
                )
            except InputError:
                continue
            if count_charts(stack.template_sheet) > get_chart_terms(selected.format_name).max_count:
                continue
            columns, is_complete = build_stack_columns(stack, selected.protocol)
            columns |= {
                "file": file_name,
                "truth": build_text_column(layout.body, stack.truth_codes),
            }
            for role in layout.identity.keys() - {"exam"}:
                codes = layout.identity[role][layout.first_rows[stack.exam_indexes]]
                columns[role] = build_text_column(layout.body, codes)
            self.results.fill_columns(start + stack.exam_indexes, columns)
            is_remaining[stack.exam_indexes - chunk.start] = ~is_complete
            self.record_protocol(stack.template_sheet, selected)
        return [chunk[index] for index in np.flatnonzero(is_remaining)]

    def record_protocol(self, sheet: Sheet, selected: SheetProtocol) -> None:
        self.sheet_protocols[selected.protocol] = None
        self.notices |= dict.fromkeys(selected.notices)
        if sheet.level == "subtotal" and sheet.stated_chart_count is None:
            self.notices[_ASSUMED_CHARTS_NOTICE] = None

    def score_examination(self, layout: ScoreTable, index: int, exam_name: str) -> ResultRow:
        assert self.options
        examination = read_examination(
            layout, index, SCALE_BY_SYSTEM[self.options.system], self.chart_count
        )
        texts = {
            "series": examination.series,
            "scorer": examination.scorer,
            "truth": examination.truth_text,
        }
        row: ResultRow = {name: text for name, text in texts.items() if text}
        if examination.error_message or not examination.sheet:
            return row | {"problem": examination.error_message}
        try:
            selected = resolve_sheet_protocol(
                self.options, examination.sheet, is_dlst=examination.has_dlst_labels
            )
        except InputError as error:
            return row | {"problem": f"With {len(examination.sheet.labels)} questions: {error}"}
        result = score_sheet(
            examination.sheet, selected.protocol, get_chart_terms(selected.format_name)
        )
        row |= build_result_row(result, examination.notices)
        self.record_protocol(examination.sheet, selected)
        if self.report_options:
            case = build_case([examination], self.options, layout.body.source)
            if not case.details.number and not case.details.examinee:
                case = case.with_details(number=exam_name)
            self.write_report(
                case, " ".join([exam_name, examination.series, examination.scorer]), [row]
            )
        return row

    def write_report(self, case: Case, name: str, rows: list[ResultRow]) -> None:
        if not self.report_options or not rows:
            return
        try:
            pdf = self.report_options.render_pdf(case)
        except InputError as error:
            self.failed_report_count += 1
            for row in rows:
                row["notices"] = f"{row['notices'] or ''} No report: {error}".strip()
            return
        if self.name_allocator is None:  # The allocator creates the directory, so validate first.
            check_unencrypted_output(self.report_options.directory / f"{sanitize_stem(name)}.pdf")
            self.name_allocator = FileNameAllocator(self.report_options.directory)
        file_name = self.name_allocator.allocate_name(name, ".pdf")
        write_atomically(self.report_options.directory / file_name, pdf)
        self.report_count += 1
        for row in rows:
            row["report"] = file_name
            if notice := get_render_notice(pdf):
                row["notices"] = f"{row['notices'] or ''} {notice}".strip()

    def build_summary(self) -> BatchSummary:
        lines = [
            *_list_protocols("Sheets of {count} questions: {issue}; {name}.", self.sheet_protocols),
            *_list_protocols("Cases of {count} questions: {issue}; {name}.", self.case_protocols),
        ]
        if len(lines) > _MAX_LISTED_PROTOCOLS:
            lines[_MAX_LISTED_PROTOCOLS:] = ["The table names the protocol of every result."]
        notices = [*lines, *self.notices]
        return BatchSummary(
            self.results, notices, self.report_count, self.failed_report_count, self.skipped_count
        )


def _list_exam_names(layout: ScoreTable, stem: str) -> list[str]:
    """Return each examination's name, falling back to its row number or to the file stem."""
    body, exam_codes = layout.body, layout.identity.get("exam")
    table_name = ", ".join(filter(None, [stem, body.worksheet_name]))
    if exam_codes is None and (layout.identity or len(layout) == 1):
        return [table_name] * len(layout)
    codes = np.zeros(len(layout), np.intp) if exam_codes is None else exam_codes[layout.first_rows]
    names = body.decode_texts(codes)
    for index in np.flatnonzero(codes == 0).tolist():
        names[index] = f"Row {body.row_numbers[layout.first_rows[index]]}"
    return names


def _list_protocols(template: str, protocols: Iterable[Protocol]) -> list[str]:
    """Return `template` filled in for each distinct protocol, in order of question count."""
    lines = (
        template.format(count=p.question_count, issue=ISSUE_NAMES[p.issue].lower(), name=p)
        for p in sorted(protocols, key=lambda protocol: protocol.question_count)
    )
    return list(dict.fromkeys(lines))


def _check_options(options: ProtocolOptions, *, allow_dlst: bool) -> None:
    """Raise InputError if `options` fit no question count, nor a DLST sheet if `allow_dlst`."""
    candidates = [(options, question_count) for question_count in QUESTION_COUNTS[:-1]]
    if allow_dlst and isinstance(options, SheetProtocolOptions):
        candidates.append((options.dlst_options, QUESTION_COUNTS[0]))
    for candidate, question_count in candidates:
        with suppress(InputError):
            resolve_protocol(candidate, question_count)
            return
    resolve_protocol(options, QUESTION_COUNTS[-1])
