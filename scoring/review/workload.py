"""Unit workload: examination counts, reviewer verdicts, turnaround times and confirmed cases."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import ceil
from statistics import median
from typing import Literal, NamedTuple

from scoring.archive.case_summary import CaseSummary
from scoring.archive.review_summary import ReviewSummary, SeriesReviewSummary
from scoring.cases.case import TruthState
from scoring.cases.reviews import Verdict
from scoring.series.rules import Outcome

Purpose = Literal["single issue", "screening"]
CaseResult = Outcome | Literal["mixed"]
"""The outcome of a case: "mixed" if its series differ, or one of them has no result."""


class CountedCase(NamedTuple):
    """A case with its grouping keys for the unit statistics."""

    entry: CaseSummary
    examiner: str
    """The examiner's canonical name."""
    period: str
    series: list[SeriesReviewSummary]
    """The series that have a result, with only their counted reviews."""

    @property
    def purpose(self) -> Purpose:
        entry = self.entry
        is_screening = (
            entry.kind == "pre-employment" or entry.review_summaries[0].issue == "multiple"
        )
        return "screening" if is_screening else "single issue"


class GroupVolume(NamedTuple):
    name: str
    results: Counter[CaseResult]
    admission_count: int
    """The number of examinations with a recorded admission."""

    @property
    def case_count(self) -> int:
        return self.results.total()


class VolumeBreakdown(NamedTuple):
    """The examination counts for one purpose, in total and by group."""

    total: GroupVolume
    by_kind: tuple[GroupVolume, ...]
    """One group for each `ExaminationKind`; the name is empty if no kind was recorded."""
    by_examiner: tuple[GroupVolume, ...]
    by_period: tuple[GroupVolume, ...]
    confirmed: dict[TruthState, Counter[Outcome]]
    """The outcome counts of the series with known ground truth."""


class TurnaroundStats(NamedTuple):
    """Turnaround statistics, in calendar days."""

    completed_count: int
    median: float
    percentile_90: int
    maximum: int


class ReviewerStats(NamedTuple):
    name: str
    verdicts: Counter[Verdict]
    turnaround: TurnaroundStats | None


def compute_volumes(examinations: Sequence[CountedCase]) -> VolumeBreakdown:
    def group_by(key: Callable[[CountedCase], str]) -> tuple[GroupVolume, ...]:
        groups: defaultdict[str, list[CaseSummary]] = defaultdict(list)
        for case in examinations:
            groups[key(case)].append(case.entry)
        names = sorted(groups, key=lambda name: (not name, name.casefold()))
        return tuple(_compute_volume(name, groups[name]) for name in names)

    confirmed: dict[TruthState, Counter[Outcome]] = {"deceptive": Counter(), "truthful": Counter()}
    for series in (series for case in examinations for series in case.series):
        if series.truth and series.reported_outcome:
            confirmed[series.truth][series.reported_outcome] += 1
    return VolumeBreakdown(
        _compute_volume("", [case.entry for case in examinations]),
        group_by(lambda case: case.entry.kind or ""),
        group_by(lambda case: case.examiner),
        group_by(lambda case: case.period),
        confirmed,
    )


def _compute_volume(name: str, entries: Sequence[CaseSummary]) -> GroupVolume:
    results: Counter[CaseResult] = Counter([entry.reported_outcome or "mixed" for entry in entries])
    return GroupVolume(name, results, sum(entry.has_admission for entry in entries))


def compute_turnaround(day_counts: Iterable[int]) -> TurnaroundStats | None:
    """Return the statistics of `day_counts`, excluding negative values from mistyped dates."""
    durations = sorted(days for days in day_counts if days >= 0)
    if not durations:
        return None
    return TurnaroundStats(
        len(durations),
        median(durations),
        durations[ceil(9 * len(durations) / 10) - 1],
        durations[-1],
    )


def compute_final_turnaround(examinations: Iterable[CountedCase]) -> TurnaroundStats | None:
    entries = (case.entry for case in examinations)
    return compute_turnaround(
        (entry.first_finalized_date - entry.date).days
        for entry in entries
        if entry.date and entry.first_finalized_date
    )


def compute_verdict_turnaround(reviews: Iterable[ReviewSummary]) -> TurnaroundStats | None:
    return compute_turnaround(
        (review.verdict_date - review.sent_date).days
        for review in reviews
        if review.verdict and review.verdict_date
    )


def compute_reviewer_stats(
    reviews: Iterable[ReviewSummary], canonical_names: Mapping[str, str]
) -> tuple[ReviewerStats, ...]:
    """Return the verdict counts and turnaround of each verdict signer."""
    reviews_by_signer: defaultdict[str, list[ReviewSummary]] = defaultdict(list)
    for review in reviews:
        if review.verdict:
            reviews_by_signer[canonical_names[review.signer]].append(review)
    return tuple(
        ReviewerStats(
            name,
            Counter(review.verdict for review in signed_reviews if review.verdict),
            compute_verdict_turnaround(signed_reviews),
        )
        for name, signed_reviews in sorted(
            reviews_by_signer.items(), key=lambda item: item[0].casefold()
        )
    )
