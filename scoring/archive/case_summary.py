"""The summary of a case file, which an archive uses to list, search and count without opening
it.
"""

import datetime as dt
import re
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple

from scoring.archive.review_summary import (
    SeriesReviewSummary,
    compute_case_review_state,
    summarize_case_reviews,
)
from scoring.cases.case import Case, ConclusionKind, ExaminationKind, Series
from scoring.cases.conclusions import find_withholding_conclusion, summarize_result
from scoring.cases.copies import CopyState, compute_copy_state
from scoring.common.dates import format_date
from scoring.series.rules import Outcome
from scoring.tables.values import is_missing

_NO_ADMISSION_PATTERN = re.compile(
    r"^\W*(no|nil|none|nothing|not applicable)\b|\bno (\w+ )?(admission|confession)"
    r"|\b(not|never) (admit|confess|make any)",
    re.IGNORECASE,
)
_ADMISSION_PATTERN = re.compile(
    r"(?<!never )\b(admitted|confessed|disclosed)\b(?! no)", re.IGNORECASE
)
_format_protocol = lru_cache(maxsize=256)(str)
"""Cached, because thousands of cases share a few protocols."""


class SeriesSummary(Struct, frozen=True, array_like=True, gc=False):
    name: str
    protocol: str
    conclusion_kind: ConclusionKind | None
    result: str
    """The reported result, with the deciding score."""


class CaseSummary(Struct, frozen=True, array_like=True, gc=False):
    """The listing data of one case file.

    An unreadable file has only a `problem`, and a `copy_state` if its JSON is readable.
    """

    file: str
    problem: str = ""
    id: str = ""
    number: str = ""
    date: dt.date | None = None
    examinee: str = ""
    examiner: str = ""
    purpose: str = ""
    version: int = 0
    fingerprint: str = ""
    """Empty unless the case is final."""
    review_summaries: tuple[SeriesReviewSummary, ...] = ()
    series: tuple[SeriesSummary, ...] = ()
    search_text: str = ""
    """Text for searching. It is never displayed, because it includes the private notes."""
    is_locked: bool = False
    """Whether the only problem is that the file needs a passphrase."""
    kind: ExaminationKind | None = None
    withholding_kind: ConclusionKind | None = None
    """The kind of the conclusion that replaces the result of the whole case, if any."""
    has_admission: bool = False
    first_finalized_date: dt.date | None = None
    copy_state: CopyState | None = None
    """Required only if another file of the archive has the same `id`."""
    is_verified: bool = False
    """Whether the seals and attachments were verified, which happens if the case has other files.
    """

    @property
    def reported_outcome(self) -> Outcome | None:
        """The outcome reported for the whole case, or None if its series differ."""
        outcomes = {summary.reported_outcome for summary in self.review_summaries}
        return "NO" if self.withholding_kind else outcomes.pop() if len(outcomes) == 1 else None

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def is_final(self) -> bool:
        return bool(self.fingerprint)

    @property
    def status(self) -> str:
        if self.problem:
            return "Locked" if self.is_locked else "Damaged"
        status = "Final" if self.is_final else "Draft"
        return f"{status}, version {self.version}" if self.version > 1 else status

    @property
    def results(self) -> str:
        return "; ".join(series.result for series in self.series)

    @property
    def protocols(self) -> str:
        """The protocol of each series, in the order of `results`, or the one that they share."""
        protocols = [series.protocol for series in self.series]
        return protocols[0] if len(set(protocols)) == 1 else "; ".join(protocols)

    @property
    def review(self) -> str:
        return compute_case_review_state(self.review_summaries) if self.review_summaries else ""

    @property
    def truth(self) -> str:
        truths = [summary.truth for summary in self.review_summaries]
        return "; ".join(truth or "unknown" for truth in truths) if any(truths) else ""


def summarize_case(case: Case, file: str, *, with_copy_state: bool = True) -> CaseSummary:
    details, conclusion = case.details, find_withholding_conclusion(case)
    seal = case.amendments[0].final if case.amendments else case.final
    return CaseSummary(
        file,
        id=case.id,
        number=details.number,
        date=details.date,
        examinee=details.examinee,
        examiner=details.examiner,
        purpose=details.purpose,
        version=case.version,
        fingerprint=case.final.fingerprint if case.final else "",
        review_summaries=summarize_case_reviews(case),
        series=tuple(_summarize_series(case, series) for series in case.series),
        search_text=_build_search_text(case),
        kind=details.kind,
        withholding_kind=conclusion.kind if conclusion else None,
        has_admission=_is_admission(details.admissions),
        first_finalized_date=seal.timestamp.date() if seal else None,
        copy_state=compute_copy_state(case) if with_copy_state else None,
    )


def _is_admission(text: str) -> bool:
    """Return whether `text` records an admission, and is not a statement that there was none."""
    if not text or is_missing(text):
        return False
    return not _NO_ADMISSION_PATTERN.search(text) or bool(_ADMISSION_PATTERN.search(text))


def _summarize_series(case: Case, series: Series) -> SeriesSummary:
    conclusion = find_withholding_conclusion(case, series) or series.conclusion or case.conclusion
    kind = conclusion.kind if conclusion else None
    return SeriesSummary(
        series.name, _format_protocol(series.protocol), kind, summarize_result(case, series)
    )


def _build_search_text(case: Case) -> str:
    """Return the distinct words of the details and conclusions of `case`, joined by spaces."""
    details = case.details
    conclusions = filter(None, (case.conclusion, *(series.conclusion for series in case.series)))
    texts = [value for value in astuple(details) if isinstance(value, str)] + list(
        map(str, conclusions)
    )
    if birth_date := details.birth_date:
        texts += [
            f"{birth_date} {birth_date:%m/%d/%Y} "
            f"{birth_date.month}/{birth_date.day}/{birth_date.year}",
            format_date(birth_date),
        ]
    return " ".join(dict.fromkeys(" ".join(texts).split()))
