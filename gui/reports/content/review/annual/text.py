"""Sentences and number formats of the annual report."""

import datetime as dt
from collections.abc import Callable, Iterator
from math import ceil, isnan

from gui.reports.content.omissions import format_failures, format_notices
from scoring.cases.case import ConclusionKind
from scoring.common.dates import format_date
from scoring.common.formatting import format_decimal, format_list, format_plural
from scoring.review.unit_statistics import NO_EXAMINER, UnitEstimate, UnitOverview
from scoring.review.workload import (
    CaseResult,
    GroupVolume,
    Purpose,
    TurnaroundStats,
    VolumeBreakdown,
)

MIN_SAMPLE_SIZE = 10
"""Minimum series count for reporting an interval; below it, the interval is uninformative."""
TOO_FEW_REVIEWS_TEXT = "too few reviews"
SELECTION_BIAS = (
    "These figures are not the unit's accuracy. Cases are not confirmed at random: the usual "
    "proof is a confession, which is seldom sought except after a failed test. A deceptive "
    "examinee who passed, or a truthful one who failed, is seldom found out. So errors are "
    "under-counted here, and the figures flatter the test."
)
_RESULT_PHRASES: dict[Purpose, dict[CaseResult, str]] = {
    "single issue": {"DI": "indicated deception", "NDI": "indicated no deception"},
    "screening": {"DI": "showed significant reactions", "NDI": "showed none"},
}
_OTHER_RESULT_PHRASES: dict[CaseResult, str] = {
    "INC": "ended inconclusive",
    "NO": "ended with no opinion",
    "mixed": "had mixed results",
}
_REASONS: dict[ConclusionKind | None, str] = {
    "terminated": "the test was terminated",
    "not cooperating": "the examinee did not cooperate",
    "countermeasures suspected": "countermeasures were suspected",
    "no opinion": "the examiner gave another reason",
    None: "too little of the charts was usable",
}


def format_proportion(proportion: float) -> str:
    """Format `proportion` as a whole percentage. Only exactly 0 and 1 give 0% and 100%."""
    if 0 < proportion < 0.005 or 0.995 <= proportion < 1:
        return "<1%" if proportion < 0.5 else ">99%"
    return f"{proportion:.0%}"


def format_count_with_percent(count: int, total: int) -> str:
    """Format `count` as "12 (8%)", omitting the percentage for 0 or a `total` below
    MIN_SAMPLE_SIZE.
    """
    return (
        f"{count:,} ({format_proportion(count / total)})"
        if count and total >= MIN_SAMPLE_SIZE
        else f"{count:,}"
    )


def format_points(points: float) -> str:
    return f"{points:+.1f}" if round(points, 1) else "0.0"


def format_estimate(estimate: UnitEstimate, format_number: Callable[[float], str]) -> str:
    if estimate.series_count < MIN_SAMPLE_SIZE:
        return TOO_FEW_REVIEWS_TEXT
    if isnan(estimate.low):
        return format_number(estimate.value)
    return (
        f"{format_number(estimate.value)} ({format_number(estimate.low)} to "
        f"{format_number(estimate.high)})"
    )


def format_days(days: float) -> str:
    if days < 1:
        return "less than a day"
    return format_plural("{days:,g} day", "{days:,g} days", ceil(days), days=days)


def format_title(overview: UnitOverview) -> str:
    since, until = overview.since, overview.until
    if since and (since, until) == (dt.date(since.year, 1, 1), dt.date(since.year, 12, 31)):
        return f"Annual report, {since.year}"
    is_one_year = since and until and (until - since).days in (364, 365)
    return "Annual report" if is_one_year else "Unit report"


def format_scope(overview: UnitOverview) -> str:
    since, until, unit = format_date(overview.since), format_date(overview.until), overview.unit
    period_text = f" from {since}" * bool(since) + f" through {until}" * bool(until)
    if not unit.case_count:
        return f"There is no examination with a result{period_text}."
    examiner_count = sum(stats.examiner != NO_EXAMINER for stats in overview.examiners)
    name = overview.policy.unit or "The unit"
    if not examiner_count:
        return format_plural(
            "{unit} conducted {count} examination{when}.",
            "{unit} conducted {count} examinations{when}.",
            unit.case_count,
            unit=name,
            when=period_text,
        )
    return format_plural(
        "{unit} conducted {count} examination{when}, by {examiners}.",
        "{unit} conducted {count} examinations{when}, by {examiners}.",
        unit.case_count,
        unit=name,
        when=period_text,
        examiners=format_plural("{count} examiner", "{count} examiners", examiner_count),
    )


def iter_summary_paragraphs(overview: UnitOverview) -> Iterator[str]:
    """Yield one paragraph per topic: results, reviews, turnaround and ground truth."""
    for purpose, volumes in overview.volumes_by_purpose.items():
        if volumes.total.case_count:
            yield _format_results(purpose, volumes.total)
    yield _format_reviews(overview)
    yield " ".join(_iter_turnaround_sentences(overview))
    yield _format_ground_truth(overview)


def _format_results(purpose: Purpose, volume: GroupVolume) -> str:
    phrases = [
        f"{format_count_with_percent(volume.results[result], volume.case_count)} {phrase}"
        for result, phrase in (_RESULT_PHRASES[purpose] | _OTHER_RESULT_PHRASES).items()
        if volume.results[result] or result == "DI"
    ]
    results = format_plural(
        "Of {count} {purpose} examination, {endings}.",
        "Of {count} {purpose} examinations, {endings}.",
        volume.case_count,
        purpose=purpose.replace(" ", "-"),
        endings=format_list(phrases),
    )
    admissions = f"{volume.admission_count:,}" if volume.admission_count else "none"
    return f"{results} An admission is on record in {admissions}."


def _format_reviews(overview: UnitOverview) -> str:
    unit, review_rate = overview.unit, overview.policy.review_rate
    policy_text = (
        ""
        if review_rate is None
        else f" The unit's policy asks for {format_proportion(review_rate)}."
    )
    if not unit.decided_count:
        return f"No examination has an independent reviewer's verdict.{policy_text}"
    unsupported_count = unit.verdicts["not supported"]
    verdicts = format_plural(
        "Of {count} verdict, {supported} supported the examiner's conclusion and {adverse} did "
        "not.",
        "Of {count} verdicts, {supported} supported the examiner's conclusion and {adverse} did "
        "not.",
        unit.verdicts.total(),
        supported=format_count_with_percent(unit.verdicts["supported"], unit.verdicts.total()),
        adverse=unsupported_count or "none",
    )
    text = (
        "An independent reviewer gave a verdict on "
        f"{format_count_with_percent(unit.decided_count, unit.case_count)} of the "
        f"examinations.{policy_text} {verdicts}"
    )
    if not unsupported_count:
        return text
    return f"{text} Of those that did not, {unit.unanswered_count or 'none'} still had no answer."


def _iter_turnaround_sentences(overview: UnitOverview) -> Iterator[str]:
    turnarounds: dict[str, TurnaroundStats | None] = {
        "A report was typically final {} after the examination.": overview.final_turnaround,
        "A review typically took {}.": overview.verdict_turnaround,
    }
    yield from (
        template.format(format_days(turnaround.median))
        for template, turnaround in turnarounds.items()
        if turnaround
    )


def count_confirmed_results(volumes: VolumeBreakdown) -> tuple[int, int, int]:
    """Return the counts of correct, incorrect and undecided results among the confirmed series."""
    deceptive, truthful = volumes.confirmed["deceptive"], volumes.confirmed["truthful"]
    correct_count, incorrect_count = (
        deceptive["DI"] + truthful["NDI"],
        deceptive["NDI"] + truthful["DI"],
    )
    return (
        correct_count,
        incorrect_count,
        deceptive.total() + truthful.total() - correct_count - incorrect_count,
    )


def _format_ground_truth(overview: UnitOverview) -> str:
    parts = [
        format_plural(
            "In {count} {purpose} series whose truth was later confirmed, the result was right in "
            "{right:,}, wrong in {wrong:,} and undecided in {undecided:,}.",
            "In {count} {purpose} series whose truth was later confirmed, the result was right in "
            "{right:,}, wrong in {wrong:,} and undecided in {undecided:,}.",
            sum(counts),
            purpose=purpose.replace(" ", "-"),
            right=counts[0],
            wrong=counts[1],
            undecided=counts[2],
        )
        for purpose, volumes in overview.volumes_by_purpose.items()
        if sum(counts := count_confirmed_results(volumes))
    ]
    if not parts:
        return "No result has been confirmed by other evidence."
    caveat = "That is not the unit's accuracy: errors are the cases least likely to be confirmed."
    return " ".join([*parts, caveat])


def format_no_opinion_reasons(overview: UnitOverview) -> str:
    reasons = [
        f"{_REASONS[reason]} ({count:,})"
        for reason, count in overview.no_opinion_counts.most_common()
    ]
    return f"Reasons for no opinion: {'; '.join(reasons)}." if reasons else ""


def format_excluded_reviews(overview: UnitOverview) -> str:
    voided_count, unreviewable_count = overview.unit.voided_count, overview.unit.unreviewable_count
    parts = []
    if voided_count:
        parts.append(format_plural("{count} voided review", "{count} voided reviews", voided_count))
    if unreviewable_count:
        parts.append(
            format_plural(
                '{count} verdict of "cannot be reviewed"',
                '{count} verdicts of "cannot be reviewed"',
                unreviewable_count,
            )
        )
    return f"Left out, and held against nobody: {format_list(parts)}." if parts else ""


def format_warning(overview: UnitOverview) -> str:
    """Return why the figures may be incomplete, or "" if every file was used."""
    policy = "The unit's policy cannot be used, so names may be counted under several spellings."
    sentences = (format_failures(overview.omission_counts), policy * bool(overview.policy_problem))
    return " ".join(filter(None, sentences))


def format_omissions(overview: UnitOverview) -> str:
    parts = []
    if count := overview.unscored_count:
        parts.append(
            format_plural(
                "{count} case with no result yet", "{count} cases with no result yet", count
            )
        )
    if count := overview.undated_count:
        parts.append(
            format_plural("{count} case with no date", "{count} cases with no date", count)
        )
    if count := overview.omission_counts.unreadable:
        parts.append(format_plural("{count} unreadable file", "{count} unreadable files", count))
    sentences = [f"Not counted: {format_list(parts)}."] * bool(parts)
    if overview.draft_count:
        sentences.append(
            format_plural(
                "Counted, though not yet final: {count} case.",
                "Counted, though not yet final: {count} cases.",
                overview.draft_count,
            )
        )
    sentences.append(format_notices(overview.omission_counts))
    return " ".join(filter(None, sentences))


def format_merged_spellings(overview: UnitOverview) -> str:
    pairs = [f'"{spelling}" as {name}' for spelling, name in overview.spellings.items()]
    return f"Names counted together: {'; '.join(pairs)}." if pairs else ""


def format_unlisted_examiners(overview: UnitOverview) -> str:
    roster = overview.policy.roster
    names = [
        row.examiner for row in overview.examiners if row.examiner not in (*roster, NO_EXAMINER)
    ]
    if not (roster and names):
        return ""
    return (
        f"Not on the unit's roster: {'; '.join(names)}. If a name is another spelling of an "
        "examiner's, merge the two in the unit's policy."
    )


def format_fleiss_kappa(overview: UnitOverview) -> str:
    if not overview.panel_count:
        return "Fleiss' kappa is undefined: no series has been scored by three or more people."
    if isnan(overview.fleiss_kappa):
        return format_plural(
            "Fleiss' kappa is undefined for the {count} series scored by three or more people: "
            "everyone gave one and the same result.",
            "Fleiss' kappa is undefined for the {count} series scored by three or more people: "
            "everyone gave one and the same result.",
            overview.panel_count,
        )
    kappa = format_plural(
        "Fleiss' kappa is {kappa} for the results of the {count} series scored by three or more "
        "people.",
        "Fleiss' kappa is {kappa} for the results of the {count} series scored by three or more "
        "people.",
        overview.panel_count,
        kappa=format_decimal(overview.fleiss_kappa, 2),
    )
    return f"{kappa} 1 is complete agreement, and 0 is what chance would give."
