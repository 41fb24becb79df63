"""Examination and review statistics of a unit, by examiner and period, with 95% intervals."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import replace
from functools import cache
from math import fsum, nan, sqrt
from typing import Literal, NamedTuple, get_args

from scoring.archive.case_summary import CaseSummary
from scoring.archive.listing import Archive, OmissionCounts
from scoring.archive.review_summary import (
    PENDING_STATES,
    SeriesReviewSummary,
    compute_case_review_state,
)
from scoring.cases.case import ConclusionKind
from scoring.cases.person_names import normalize_person_name
from scoring.cases.policy import NO_POLICY, Policy
from scoring.cases.reviews import Verdict
from scoring.cases.verdicts import PersonMatcher
from scoring.common.errors import InputError
from scoring.common.intervals import TAIL_PROBABILITY, compute_clopper_pearson_interval
from scoring.review.agreement import OutcomeAgreement, classify_agreement, compute_fleiss_kappa
from scoring.review.workload import (
    CountedCase,
    Purpose,
    ReviewerStats,
    TurnaroundStats,
    VolumeBreakdown,
    compute_final_turnaround,
    compute_reviewer_stats,
    compute_verdict_turnaround,
    compute_volumes,
)
from scoring.series.rules import Outcome

Period = Literal["month", "quarter", "year"]
WHOLE_UNIT = "Whole unit"
ALL_DATES = "All dates"
NO_DATE = "No date"
NO_EXAMINER = "No examiner named"


class UnitEstimate(NamedTuple):
    """An estimate with its confidence interval and sample size. An undefined value is NaN."""

    value: float
    low: float
    high: float
    series_count: int


class GroupStatistics(NamedTuple):
    """The statistics of one examiner or the whole unit, for one period or all dates."""

    examiner: str
    period: str
    case_count: int
    results: Counter[Outcome]
    inconclusive: UnitEstimate
    concurrence: UnitEstimate
    bias: UnitEstimate
    """The mean difference from the reviewers' totals, in points."""
    agreement_counts: Counter[OutcomeAgreement]
    verdicts: Counter[Verdict]
    decided_count: int
    """The number of cases with a counted verdict."""
    unanswered_count: int
    """The number of unanswered "not supported" verdicts."""
    unreviewable_count: int
    """The number of "cannot be reviewed" verdicts.

    Like void reviews, they are excluded elsewhere.
    """
    voided_count: int


class UnitOverview(NamedTuple):
    period: Period
    since: dt.date | None
    until: dt.date | None
    policy: Policy
    volumes_by_purpose: dict[Purpose, VolumeBreakdown]
    no_opinion_counts: Counter[ConclusionKind | None]
    """The number of no-opinion examinations by reason. The key None means too few usable charts."""
    queue: tuple[CaseSummary, ...]
    """The cases that await review, oldest first."""
    unit: GroupStatistics
    examiners: tuple[GroupStatistics, ...]
    periods: tuple[GroupStatistics, ...]
    examiner_periods: tuple[GroupStatistics, ...]
    reviewers: tuple[ReviewerStats, ...]
    final_turnaround: TurnaroundStats | None
    verdict_turnaround: TurnaroundStats | None
    panel_count: int
    """The number of series with three or more scorers."""
    fleiss_kappa: float
    spellings: dict[str, str]
    """The canonical name for each abbreviated or merged name."""
    draft_count: int
    unscored_count: int
    """Unscored, undated and omitted cases are excluded from all other statistics."""
    undated_count: int
    omission_counts: OmissionCounts
    omissions: tuple[str, ...]
    """A message for each file or directory that was not counted, failures first."""
    policy_problem: str = ""
    """The reason why `policy` is not the directory's policy, or empty."""


def format_period(date: dt.date | None, period: Period) -> str:
    """Return the name of the period of `date`, in a form that sorts by date: 2027, 2027 Q1,
    2027-01.
    """
    if date is None:
        return NO_DATE
    if period == "year":
        return str(date.year)
    return f"{date.year} Q{(date.month + 2) // 3}" if period == "quarter" else date.isoformat()[:7]


def compute_overview(
    archive: Archive,
    period: Period = "quarter",
    since: dt.date | None = None,
    until: dt.date | None = None,
    policy: Policy = NO_POLICY,
    policy_problem: str = "",
) -> UnitOverview:
    """Compute the unit statistics of the cases dated from `since` to `until`, inclusive."""
    if since and until and since > until:
        raise InputError(f"The first date, {since}, is after the last, {until}.")
    # Resolve initials against the whole archive, so that names do not depend on the date range.
    canonical_names = policy.canonicalize_names(iter_person_names(archive))
    person_matcher = cache(policy.is_same_person)
    entries = [entry for entry in archive.cases if _is_in_date_range(entry.date, since, until)]
    counted_cases = [
        CountedCase(
            entry,
            canonical_names[entry.examiner] or NO_EXAMINER,
            format_period(entry.date, period),
            series,
        )
        for entry in entries
        if (
            series := [
                _drop_self_reviews(summary, entry.examiner, person_matcher)
                for summary in entry.review_summaries
                if summary.reported_outcome
            ]
        )
    ]
    groups: defaultdict[tuple[str, str], list[CountedCase]] = defaultdict(list)
    for case in counted_cases:
        for key in (("", case.period), (case.examiner, ""), (case.examiner, case.period)):
            groups[key].append(case)
    pooled_sd = _compute_pooled_sd(
        [
            _compute_total_differences(_list_reviewed_series(group))
            for (_, period_name), group in groups.items()
            if not period_name
        ]
    )
    rows = {
        (examiner, period_name): _compute_group_statistics(
            examiner or WHOLE_UNIT,
            period_name or ALL_DATES,
            groups[examiner, period_name],
            pooled_sd,
        )
        for examiner, period_name in sorted(
            groups, key=lambda key: (key[0] != NO_EXAMINER, key[0].casefold(), key[1])
        )
    }
    reviews = [
        review for series in _list_reviewed_series(counted_cases) for review in series.reviews
    ]
    panels = [
        outcomes
        for series in _list_reviewed_series(counted_cases)
        if len(outcomes := _list_panel_outcomes(series, canonical_names)) > 2
    ]
    entered_names = {item.entry.examiner for item in counted_cases} | {
        item.signer for item in reviews
    }
    return UnitOverview(
        period=period,
        since=since,
        until=until,
        policy=policy,
        volumes_by_purpose={
            purpose: compute_volumes([case for case in counted_cases if case.purpose == purpose])
            for purpose in get_args(Purpose)
        },
        no_opinion_counts=Counter(
            case.entry.withholding_kind
            for case in counted_cases
            if case.entry.reported_outcome == "NO"
        ),
        queue=_list_pending_cases(counted_cases),
        unit=_compute_group_statistics(WHOLE_UNIT, ALL_DATES, counted_cases, pooled_sd),
        examiners=tuple(row for (_, period_name), row in rows.items() if not period_name),
        periods=tuple(row for (examiner, _), row in rows.items() if not examiner),
        examiner_periods=tuple(row for key, row in rows.items() if all(key)),
        reviewers=compute_reviewer_stats(reviews, canonical_names),
        final_turnaround=compute_final_turnaround(counted_cases),
        verdict_turnaround=compute_verdict_turnaround(reviews),
        panel_count=len(panels),
        fleiss_kappa=compute_fleiss_kappa(panels),
        spellings={
            name: canonical_names[name]
            for name in sorted(entered_names)
            if name and normalize_person_name(name) != normalize_person_name(canonical_names[name])
        },
        draft_count=sum(not case.entry.is_final for case in counted_cases),
        unscored_count=len(entries) - len(counted_cases),
        undated_count=sum(not entry.date for entry in archive.cases) if since or until else 0,
        omission_counts=archive.omission_counts,
        omissions=(*archive.problems, *archive.notices),
        policy_problem=policy_problem,
    )


def iter_person_names(archive: Archive) -> Iterator[str]:
    """Yield the name of every examiner, reviewer and verdict signer, including repeats."""
    for entry in archive.cases:
        yield entry.examiner
        for series in entry.review_summaries:
            for review in series.reviews:
                yield from (review.reviewer, review.signer)


def _drop_self_reviews(
    series: SeriesReviewSummary, examiner: str, person_matcher: PersonMatcher
) -> SeriesReviewSummary:
    """Return `series` without reviews and verdicts by the examiner under any known spelling."""
    if not (series.reviews and examiner.strip()):
        return series
    independent_reviews = tuple(
        replace(review, verdict=None) if person_matcher(review.signer, examiner) else review
        for review in series.reviews
        if not person_matcher(review.reviewer, examiner)
    )
    return replace(series, reviews=independent_reviews)


def _list_reviewed_series(examinations: Iterable[CountedCase]) -> list[SeriesReviewSummary]:
    return [series for case in examinations for series in case.series if series.reviews]


def _list_pending_cases(examinations: Iterable[CountedCase]) -> tuple[CaseSummary, ...]:
    entries = (
        case.entry for case in examinations if any(summary.outcome for summary in case.series)
    )
    pending = (
        entry
        for entry in entries
        if compute_case_review_state(entry.review_summaries) in PENDING_STATES
    )
    return tuple(sorted(pending, key=lambda entry: (entry.date or dt.date.max, entry.number)))


def _is_in_date_range(date: dt.date | None, since: dt.date | None, until: dt.date | None) -> bool:
    if date is None:
        return since is None and until is None
    return (since or date) <= date <= (until or date)


def _compute_group_statistics(
    examiner: str, period: str, group: Sequence[CountedCase], pooled_sd: float
) -> GroupStatistics:
    series = [series for case in group for series in case.series]
    results = Counter([summary.reported_outcome for summary in series if summary.reported_outcome])
    reviewed = _list_reviewed_series(group)
    assignments = [assignment for summary in series for assignment in summary.assignments]
    agreements = [
        [
            classify_agreement(review.original, review.rescored)
            for review in summary.reviews
            if review.rescored
        ]
        for summary in reviewed
    ]
    # Reviews of one series are not independent observations, so they are averaged.
    concurrence_rates = [kinds.count("same") / len(kinds) for kinds in agreements if kinds]
    return GroupStatistics(
        examiner,
        period,
        len(group),
        results,
        _estimate_proportion(results["INC"], results.total()),
        _estimate_proportion(fsum(concurrence_rates), len(concurrence_rates)),
        _estimate_mean(_compute_total_differences(reviewed), pooled_sd),
        Counter(kind for kinds in agreements for kind in kinds),
        Counter(
            review.verdict for summary in reviewed for review in summary.reviews if review.verdict
        ),
        len(
            {
                id(case)
                for case in group
                for summary in case.series
                for review in summary.reviews
                if review.verdict
            }
        ),
        sum(
            assignment.verdict == "not supported" and not assignment.is_answered
            for assignment in assignments
        ),
        sum(assignment.verdict == "cannot be reviewed" for assignment in assignments),
        sum(summary.voided_count for summary in series),
    )


def _estimate_proportion(count: float, total: int) -> UnitEstimate:
    return UnitEstimate(
        count / total if total else nan, *compute_clopper_pearson_interval(count, total), total
    )


def _compute_total_differences(series: Iterable[SeriesReviewSummary]) -> list[float]:
    """Return, for each series, the examiner's total minus the mean of the reviewers' totals."""
    by_series = (
        [
            review.total_difference
            for review in summary.reviews
            if review.total_difference is not None
        ]
        for summary in series
    )
    return [sum(differences) / len(differences) for differences in by_series if differences]


def _compute_pooled_sd(samples: Sequence[Sequence[float]]) -> float:
    sum_of_squares, degrees_of_freedom = 0.0, 0
    for sample in filter(None, samples):
        mean = fsum(sample) / len(sample)
        sum_of_squares += fsum((value - mean) ** 2 for value in sample)
        degrees_of_freedom += len(sample) - 1
    return sqrt(sum_of_squares / degrees_of_freedom) if degrees_of_freedom else 0.0


def _estimate_mean(differences: Sequence[float], min_sd: float) -> UnitEstimate:
    """Return the mean with a t interval.

    `min_sd` prevents a few coincidentally similar differences from giving a narrow interval.
    """
    from scipy.special import stdtrit

    count = len(differences)
    mean = fsum(differences) / count if count else nan
    sd = max(_compute_pooled_sd([differences]), min_sd)
    half_width = (
        -float(stdtrit(count - 1, TAIL_PROBABILITY)) * sd / sqrt(count) if count > 1 and sd else nan
    )
    return UnitEstimate(mean, mean - half_width, mean + half_width, count)


def _list_panel_outcomes(
    series: SeriesReviewSummary, canonical_names: Mapping[str, str]
) -> list[Outcome]:
    """Return the examiner's outcome as first reviewed, then each reviewer's first outcome."""
    outcomes: dict[str, Outcome] = {}
    for review in series.reviews:
        if review.rescored:
            outcomes.setdefault(canonical_names[review.reviewer], review.rescored)
    return [series.reviews[0].original, *outcomes.values()] if outcomes else []
