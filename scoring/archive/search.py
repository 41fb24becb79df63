"""Search, filtering and sorting of an archive's case summaries."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from scoring.archive.case_summary import CaseSummary
from scoring.archive.listing import Archive
from scoring.cases.copies import CopyRelation
from scoring.cases.policy import NO_POLICY, Policy
from scoring.common.errors import InputError
from scoring.series.rules import Outcome

COLUMNS = (
    "Date",
    "Case",
    "Examinee",
    "Examiner",
    "Result",
    "Protocol",
    "Status",
    "Review",
    "Ground truth",
    "File",
)
_RESULT_COLUMN, _REVIEW_COLUMN = COLUMNS.index("Result"), COLUMNS.index("Review")
_PROTOCOL_COLUMN = COLUMNS.index("Protocol")
_COPY_STATUSES: dict[CopyRelation, str] = {
    "identical": "{status} (copy)",
    "earlier": "{status} (earlier copy)",
    "set aside": "Set aside",
    "conflict": "Conflict",
}
_DIGITS = re.compile(r"\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")


class CaseQuery(NamedTuple):
    """Search text and filters. An empty field matches every case."""

    text: str = ""
    """Words that must all appear somewhere in the case's row, details or conclusions."""
    start_date: dt.date | None = None
    end_date: dt.date | None = None
    examiner: str = ""
    result: Outcome | None = None
    """An outcome that at least one series of the case must have."""
    review: str = ""


def _fold_text(text: str) -> str:
    """Return `text` without letter case or accents, so that "dvorak" matches Dvořák."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def _to_natural_key(text: str) -> str:
    """Return a sort key that orders case 9 before case 10."""
    return _DIGITS.sub(lambda match: match[0].zfill(12), _fold_text(text))


def format_status(archive: Archive, entry: CaseSummary) -> str:
    """Return the status of `entry`, with its relation to any other copy in `archive`."""
    copy_status = archive.copies.get(entry.file)
    return (
        _COPY_STATUSES[copy_status.relation].format(status=entry.status)
        if copy_status
        else entry.status
    )


class CaseListing:
    """The rows of an archive, precomputed so that `find_rows` is fast."""

    def __init__(self, archive: Archive, policy: Policy = NO_POLICY) -> None:
        self.archive = archive
        self.entries = archive.entries
        self.rows = [self._build_row(entry) for entry in self.entries]
        # The protocol is not searched: its cutscores would match most short case numbers.
        self._search_texts = [
            _fold_text(
                "\n".join(
                    (*row[:_PROTOCOL_COLUMN], *row[_PROTOCOL_COLUMN + 1 :], entry.search_text)
                )
            )
            for row, entry in zip(self.rows, self.entries, strict=True)
        ]
        self._policy = policy
        canonical_names = policy.canonicalize_names(entry.examiner for entry in self.entries)
        self._examiners = [canonical_names[entry.examiner] for entry in self.entries]
        problem_files = {entry.file for entry in (*archive.damaged, *archive.conflicts)}
        self._has_problem = [entry.file in problem_files for entry in self.entries]
        self._sort_orders: dict[int, list[int]] = {}

    def _build_row(self, entry: CaseSummary) -> tuple[str, ...]:
        return (
            entry.date.isoformat() if entry.date else "",
            f"{entry.number} (shared number)"
            if self.archive.has_shared_number(entry)
            else entry.number,
            entry.examinee,
            entry.examiner,
            entry.results,
            entry.protocols,
            format_status(self.archive, entry),
            entry.review.capitalize(),
            entry.truth.capitalize(),
            self.archive.format_entry_name(entry),
        )

    def list_examiners(self) -> list[str]:
        """Return the sorted examiner names, with spelling variants merged."""
        return sorted(filter(None, set(self._examiners)), key=str.casefold)

    def find_rows(self, query: CaseQuery, column: int = 0, descending: bool = False) -> list[int]:
        """Return the indexes of the rows that match `query`, sorted by `column`.

        Damaged and conflicting files come first. Only the search text excludes them, because their
        filter values are unknown.
        """
        row_indexes = self._get_sort_order(column)[:: -1 if descending else 1]
        for word in _fold_text(query.text).split():
            row_indexes = [row for row in row_indexes if word in self._search_texts[row]]
        problem_rows = [row for row in row_indexes if self._has_problem[row]]
        row_indexes = [row for row in row_indexes if not self._has_problem[row]]
        for predicate in self._build_filters(query):
            row_indexes = list(filter(predicate, row_indexes))
        return problem_rows + row_indexes

    def _build_filters(self, query: CaseQuery) -> list[Callable[[int], bool]]:
        entries, examiner = self.entries, query.examiner.strip()
        start_date, end_date = query.start_date or dt.date.min, query.end_date or dt.date.max
        if start_date > end_date:
            raise InputError(f"The first date, {start_date}, is after the last, {end_date}.")
        review = query.review.capitalize()
        filters: list[Callable[[int], bool]] = []
        if examiner:
            canonical_names = self._policy.canonicalize_names([*self._examiners, examiner])
            filters.append(
                lambda row: canonical_names[self._examiners[row]] == canonical_names[examiner]
            )
        if review:
            filters.append(lambda row: self.rows[row][_REVIEW_COLUMN] == review)
        if query.start_date or query.end_date:
            filters.append(
                lambda row: (day := entries[row].date) is not None and start_date <= day <= end_date
            )
        if query.result:
            filters.append(
                lambda row: (
                    query.result
                    in [summary.reported_outcome for summary in entries[row].review_summaries]
                )
            )
        return filters

    def _get_sort_order(self, column: int) -> list[int]:
        if column not in self._sort_orders:
            keys: list[tuple[str, int]] | list[str]
            if column == _RESULT_COLUMN:
                keys = [_get_result_sort_key(entry) for entry in self.entries]
            else:
                natural_keys = {
                    text: _to_natural_key(text) for text in {row[column] for row in self.rows}
                }
                keys = [natural_keys[row[column]] for row in self.rows]
            self._sort_orders[column] = sorted(range(len(keys)), key=keys.__getitem__)
        return self._sort_orders[column]


def _get_result_sort_key(entry: CaseSummary) -> tuple[str, int]:
    first_series = entry.review_summaries[0] if entry.review_summaries else None
    return (
        (first_series.reported_outcome or "", first_series.total or 0) if first_series else ("", 0)
    )
