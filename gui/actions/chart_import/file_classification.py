"""Classification of selected or dropped files as charts, printouts or other files."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scoring.cases.case import Attachment
from scoring.cases.chart_questions import ChartFile
from scoring.charts.formats.files import (
    MAX_CHART_FILE_COUNT,
    is_chart_candidate,
    list_visible_files,
)
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.output_guard import detect_record_type, is_directory
from scoring.common.paths import CASE_SUFFIX
from scoring.importing.charts import read_charts
from scoring.store.attachments import attach_file, check_attachment_limits, read_attachment

PRINTOUT_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif")
_MAX_LISTED_NAMES = 5


class ClassifiedFiles(NamedTuple):
    groups: dict[str, list[ChartFile]]
    printouts: list[Attachment]
    problems: list[str]
    skipped_notice: str = ""


def _is_printout(path: Path) -> bool:
    return path.suffix.lower() in PRINTOUT_SUFFIXES


def contains_charts(path: Path) -> bool:
    """Return whether `path` is a chart, a printout or a directory that contains charts."""
    if is_directory(path):
        children = (
            candidate
            for candidate in list_visible_files(path)
            if candidate.suffix.lower() not in (CASE_SUFFIX, *PRINTOUT_SUFFIXES)
        )
        return any(map(is_chart_candidate, islice(children, MAX_CHART_FILE_COUNT)))
    return not detect_record_type(path) and (_is_printout(path) or is_chart_candidate(path))


def contains_cases(path: Path) -> bool:
    return is_directory(path) and any(
        candidate.suffix.lower() == CASE_SUFFIX for candidate in list_visible_files(path)
    )


def read_import_files(paths: Sequence[Path]) -> ClassifiedFiles:
    """Read the charts and printouts in `paths`.

    A file in `paths` is read whatever its type. Other types of file within a directory are skipped.
    """
    selected_paths: list[Path] = []
    skipped_names: list[str] = []
    for path in paths:
        children = list_visible_files(path) if is_directory(path) else None
        if len(selected_paths) + len(children or [path]) > MAX_CHART_FILE_COUNT:
            raise InputError(f"There are more than the limit of {MAX_CHART_FILE_COUNT:,} files.")
        for candidate in [path] if children is None else children:
            if children is None or _is_printout(candidate) or is_chart_candidate(candidate):
                selected_paths.append(candidate)
            else:
                skipped_names.append(candidate.name)
    groups, problems = read_charts(
        candidate for candidate in selected_paths if not _is_printout(candidate)
    )
    printouts: dict[str, Attachment] = {}
    for path in filter(_is_printout, selected_paths):
        from gui.reports.render.images import check_printout

        try:
            file = attach_file(path, "printout")
            check_printout(read_attachment(file), file.name)
            printouts.setdefault(file.sha256, file)
        except InputError as error:
            problems.append(str(error))
        check_attachment_limits(printouts.values())
    if len(skipped_names) > _MAX_LISTED_NAMES:
        skipped_names[_MAX_LISTED_NAMES - 1 :] = [
            f"{len(skipped_names) - _MAX_LISTED_NAMES + 1} others"
        ]
    skipped_notice = (
        f"Passed over, as neither chart nor printout: {format_list(skipped_names)}."
        if skipped_names
        else ""
    )
    return ClassifiedFiles(groups, list(printouts.values()), problems, skipped_notice)
