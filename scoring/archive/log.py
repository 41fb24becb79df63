"""The examination log: one row for each series of an archive's cases."""

from collections.abc import Iterable, Iterator

from scoring.archive.case_summary import CaseSummary
from scoring.archive.listing import SHARED_NUMBER_MESSAGE, Archive
from scoring.archive.search import format_status
from scoring.cases.copies import CopyRelation
from scoring.cases.fingerprint import format_fingerprint
from scoring.series.rules import Issue, Outcome, get_outcome_abbreviation
from scoring.tables.table import Table, TableValue

_COLUMNS = (
    "date",
    "case",
    "examinee",
    "examiner",
    "purpose",
    "series",
    "series_name",
    "result",
    "grand_total",
    "charts",
    "protocol",
    "opinion",
    "status",
    "review",
    "ground_truth",
    "fingerprint",
    "file",
    "problem",
    "computed_result",
)
_IDENTIFYING_COLUMNS = {"examinee", "examiner", "purpose", "series_name", "fingerprint", "file"}
"""Free text and file names often identify people, and a fingerprint identifies the report."""
_ANONYMOUS_MESSAGES: dict[CopyRelation, str] = {
    "identical": "An identical copy of a case that is in another file. It is not counted.",
    "earlier": "An earlier copy of a case that is in another file. It is not counted.",
    "set aside": "A copy that was set aside when a conflict was resolved. It is not counted.",
    "conflict": "One of the conflicting copies of a case. None of them is counted.",
}
_ANONYMOUS_SKIPPED_MESSAGE = "A folder link, a hidden folder or a system folder was skipped."


def build_examination_log(
    archive: Archive, entries: Iterable[CaseSummary], *, include_names: bool
) -> Table:
    """Return the log of `entries`, without identifying columns unless `include_names`.

    Every unreadable file, conflicting copy and skipped directory has a row, even if it is not in
    `entries`, so that an incomplete log is recognizable.
    """
    header = [column for column in _COLUMNS if include_names or column not in _IDENTIFYING_COLUMNS]
    logged_entries = {entry.file: entry for entry in (*archive.damaged, *archive.conflicts)}
    logged_entries |= {entry.file: entry for entry in entries}
    rows = [
        row
        for entry in logged_entries.values()
        for row in _iter_rows(archive, entry, include_names)
    ]
    rows += [
        {
            "file": archive.format_name(path),
            "status": "Skipped",
            "problem": message if include_names else _ANONYMOUS_SKIPPED_MESSAGE,
        }
        for path, message in archive.skipped.items()
    ]
    return Table("Examination log", header, [[row.get(name) for name in header] for row in rows])


def _format_outcome(outcome: Outcome | None, issue: Issue) -> str:
    return get_outcome_abbreviation(outcome, issue) if outcome else "No result"


def _iter_rows(
    archive: Archive, entry: CaseSummary, include_names: bool
) -> Iterator[dict[str, TableValue]]:
    """Yield a row for each series, or one row without a result if `entry` is not counted."""
    common_values: dict[str, TableValue] = {
        "file": archive.format_entry_name(entry),
        "status": format_status(archive, entry),
    }
    if entry.problem:
        problem = archive.describe_problem(entry) if include_names else "A file could not be read."
        yield common_values | {"problem": problem}
        return
    common_values |= {
        "date": entry.date.isoformat() if entry.date else None,
        "case": entry.number,
        "examinee": entry.examinee,
        "examiner": entry.examiner,
        "purpose": entry.purpose,
        "fingerprint": format_fingerprint(entry.fingerprint),
    }
    if copy_status := archive.copies.get(entry.file):
        message = (
            archive.describe_copy(entry)
            if include_names
            else _ANONYMOUS_MESSAGES[copy_status.relation]
        )
        yield common_values | {"problem": message}
        return
    if archive.has_shared_number(entry):
        common_values["problem"] = SHARED_NUMBER_MESSAGE
    for number, (review_summary, series) in enumerate(
        zip(entry.review_summaries, entry.series, strict=True), 1
    ):
        yield common_values | {
            "series": number,
            "series_name": series.name,
            "result": _format_outcome(review_summary.reported_outcome, review_summary.issue),
            "computed_result": _format_outcome(review_summary.outcome, review_summary.issue),
            "grand_total": review_summary.total,
            "charts": review_summary.chart_count or None,
            "protocol": series.protocol,
            "opinion": series.conclusion_kind,
            "review": review_summary.state,
            "ground_truth": review_summary.truth,
        }
