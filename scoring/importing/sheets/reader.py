"""Conversion of score sheets to examinations and cases."""

from collections.abc import Iterator, Sequence
from copy import replace
from itertools import chain, count
from pathlib import Path

from scoring.cases.case import (
    MAX_SERIES_COUNT,
    Case,
    CaseDetails,
    GroundTruth,
    Series,
    get_current_time,
)
from scoring.cases.events import Change
from scoring.cases.preferences import Preferences
from scoring.common.errors import InputError
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress
from scoring.importing.sheets.examination import Examination, format_series_name, read_examination
from scoring.importing.sheets.layout import ScoreTable, read_score_tables
from scoring.importing.sheets.overrides import NO_OVERRIDES, ImportOverrides
from scoring.importing.sheets.protocol_selection import resolve_sheet_protocol
from scoring.importing.sheets.tokens import quote_cell_text
from scoring.series.protocol import ProtocolOptions
from scoring.series.reshape import reshape_sheet
from scoring.series.scales import BASE_CHART_COUNT, SCALE_BY_SYSTEM, Scale
from scoring.series.sheet import Sheet, check_chart_count
from scoring.tables.reader import read_grids
from scoring.tables.values import is_missing


def read_examinations(
    path: Path,
    scale: Scale,
    chart_count: int | None = None,
    progress: Progress = ignore_progress,
    overrides: ImportOverrides = NO_OVERRIDES,
) -> Iterator[Examination]:
    """Yield each examination in `path` in order. An invalid one has an `error_message`.

    `chart_count` applies to subtotal-level sheets whose table does not state it.
    """
    layouts = read_score_tables(
        read_grids(path, overrides.encoding),
        path.name,
        create_subtask_progress(progress, 0, 1, 10),
        overrides,
    )
    return iter_examinations(
        layouts, scale, chart_count, create_subtask_progress(progress, 1, 9, 10)
    )


def iter_examinations(
    layouts: Sequence[ScoreTable],
    scale: Scale | None,
    chart_count: int | None = None,
    progress: Progress = ignore_progress,
) -> Iterator[Examination]:
    if chart_count is not None:
        check_chart_count(chart_count)
    read_count, total_count = 0, sum(map(len, layouts))
    for layout in layouts:
        for index in range(len(layout)):
            progress(read_count / total_count)
            read_count += 1
            examination = read_examination(layout, index, scale, chart_count)
            notices = [*layout.columns.notices, *examination.notices]
            if examination.is_deceptive is None and not is_missing(examination.truth_text):
                notices.append(
                    f"The truth {quote_cell_text(examination.truth_text)} is not understood "
                    "and was left out. "
                    "Write deceptive or truthful."
                )
            yield replace(examination, notices=tuple(notices))


def import_case(
    path: Path,
    options: ProtocolOptions,
    chart_count: int | None = None,
    *,
    user_name: str = "",
    allow_incomplete: bool = False,
    overrides: ImportOverrides = NO_OVERRIDES,
) -> Case:
    """Return a case with a series for each examination in `path`.

    Raises InputError on any error.
    """
    layouts = read_score_tables(
        read_grids(path, overrides.encoding), path.name, overrides=overrides
    )
    check_series_limit(layouts, path.name)
    examinations = list(iter_examinations(layouts, SCALE_BY_SYSTEM[options.system], chart_count))
    return build_case(
        examinations, options, path.name, user_name, allow_incomplete=allow_incomplete
    )


def check_series_limit(layouts: Sequence[ScoreTable], source: str) -> None:
    if (total := sum(map(len, layouts))) > MAX_SERIES_COUNT:
        raise InputError(
            f"{source} holds {total:,} examinations, and a case at most {MAX_SERIES_COUNT} series. "
            "Score it as a batch."
        )


def build_case(
    examinations: Sequence[Examination],
    options: ProtocolOptions,
    source: str,
    user_name: str = "",
    *,
    allow_incomplete: bool = False,
) -> Case:
    """Return a case with a series per examination. `allow_incomplete` accepts missing scores."""
    exams = {item.exam for item in examinations}
    series, truths = [], []
    for number, examination in enumerate(examinations, 1):
        if examination.sheet is None or (examination.error_message and not allow_incomplete):
            raise InputError(examination.error_message)
        try:
            selected = resolve_sheet_protocol(
                options, examination.sheet, is_dlst=examination.has_dlst_labels
            )
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
        series_label = ", ".join(
            filter(None, [format_series_name(examination.series), examination.scorer])
        )
        name = series_label if examination.exam and len(exams) == 1 else examination.name
        series.append(
            Series(
                name=name or f"Series {number}",
                protocol=selected.protocol,
                sheet=_pad_charts(examination.sheet),
                format=selected.format_name,
                has_begun=not examination.sheet.is_blank,
                import_notices=examination.notices + selected.notices,
            )
        )
        if examination.is_deceptive is not None:
            truths.append(
                GroundTruth(
                    series_id=series[-1].id,
                    state="deceptive" if examination.is_deceptive else "truthful",
                    basis=f"Given in {source}",
                    timestamp=get_current_time(),
                    user_name=user_name,
                )
            )
    examinees = {item.examinee for item in examinations}
    details = CaseDetails(
        number=_get_single_value(exams - examinees) if len(exams) == 1 else "",
        examinee=_get_single_value(examinees),
        examiner=_get_single_value({item.scorer for item in examinations}),
    )
    return Case(details=details, series=tuple(series), truths=tuple(truths))


def _pad_charts(sheet: Sheet) -> Sheet:
    """Append blank charts to an incomplete `sheet`, up to the minimum chart count."""
    needs_padding = sheet.level != "subtotal" and len(sheet.scores) < BASE_CHART_COUNT
    return reshape_sheet(sheet, chart_count=BASE_CHART_COUNT) if needs_padding else sheet


def prepare_imported_case(case: Case, source: str, preferences: Preferences) -> Case:
    """Return `case` with the user's default details and a history entry that names `source`."""
    change = Change(kind="imported", item=source)
    return apply_default_details(case, preferences).append_history(preferences.user_name, change)


def apply_default_details(case: Case, preferences: Preferences) -> Case:
    """Fill blank examiner details from `preferences`, unless `case` names another examiner."""
    details = case.details
    if details.examiner not in ("", preferences.examiner):
        return case
    field_names = ("examiner", "licence", "agency", "instrument")
    return case.with_details(
        **{name: getattr(details, name) or getattr(preferences, name) for name in field_names}
    )


def append_imported_series(case: Case, imported: Case, source: str, user_name: str) -> Case:
    """Return `case` with the series of `imported` appended, each under a unique name."""
    series = list(case.series)
    for new_series in imported.series:
        names = chain([new_series.name], (f"Series {number}" for number in count(len(series) + 1)))
        name = next(name for name in names if all(name != other.name for other in series))
        series.append(replace(new_series, name=name))
    merged = replace(case, series=tuple(series), truths=case.truths + imported.truths)
    return merged.append_history(user_name, Change(kind="imported", item=source))


def _get_single_value(texts: set[str]) -> str:
    return next(iter(texts)) if len(texts) == 1 else ""
