"""The sections and plots of the annual report."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

from gui.reports.content.blocks import (
    Block,
    BoldParagraph,
    FigureRow,
    Heading,
    PageBreak,
    Report,
    SmallPrint,
)
from gui.reports.content.figure import Axis, Box, Figure, Mark, Points, ReferenceLine, Whisker
from gui.reports.content.omissions import format_notices
from gui.reports.content.palette import OUTCOME_COLORS, Color
from gui.reports.content.review.annual import tables, text
from gui.reports.content.review.annual.tables import PURPOSE_NAMES, RESULT_NAMES
from scoring.common.dates import format_date
from scoring.review.unit_statistics import GroupStatistics, UnitOverview
from scoring.review.workload import CaseResult, GroupVolume, Purpose

_MAX_PLOT_ROW_COUNT = 24
_DEFINITIONS = (
    "Screening is a pre-employment examination, or any that began with a series on several issues. "
    "It is kept apart because its results and error rates are not comparable. An "
    "examination is mixed if its series had different results, as when a retest follows an "
    "inconclusive. A result is a test's finding, and not proof that someone lied."
)

_FILLS: dict[CaseResult, tuple[Color, float]] = {
    "DI": (OUTCOME_COLORS["DI"], 0.85),
    "NDI": (OUTCOME_COLORS["NDI"], 0.45),
    "INC": (OUTCOME_COLORS["INC"], 0.2),
    "NO": ("amber", 0.2),
    "mixed": ("purple", 0.55),
}


def build_annual_report(overview: UnitOverview) -> Report:
    title, unit = text.format_title(overview), overview.policy.unit
    blocks: list[Block] = [BoldParagraph(text.format_scope(overview)), *_build_warning(overview)]
    omissions_text = text.format_omissions(overview)
    if overview.unit.case_count:
        blocks += [
            *text.iter_summary_paragraphs(overview),
            omissions_text,
            *_iter_volume_blocks(overview),
            *_iter_review_blocks(overview),
        ]
        blocks += [
            *_iter_turnaround_and_truth_blocks(overview),
            *_iter_methodology_blocks(overview),
        ]
    else:
        blocks.append(omissions_text)
    footer = ", ".join(filter(None, (unit, f"prepared {format_date(dt.date.today())}")))
    return Report(
        title,
        blocks,
        f"{title}; {footer}",
        numeric_tables=tables.build_workbook_tables(overview),
    )


def build_examiner_report(overview: UnitOverview, examiner_stats: GroupStatistics) -> Report:
    """Return the per-period report for `examiner_stats`, an item of `overview.examiners`."""
    title = f"{examiner_stats.examiner}: {text.format_title(overview)}"
    table = tables.build_examiner_table(overview, examiner_stats)
    notes = filter(None, (text.format_warning(overview), format_notices(overview.omission_counts)))
    table = replace(table, notes=(*notes, *table.notes))
    return Report(
        title, [table], f"{title}; prepared {format_date(dt.date.today())}", numeric_tables=[table]
    )


def _build_warning(overview: UnitOverview) -> list[Block]:
    return [BoldParagraph(warning)] if (warning := text.format_warning(overview)) else []


def _split_batches[T](rows: Sequence[T]) -> list[Sequence[T]]:
    return [rows[n : n + _MAX_PLOT_ROW_COUNT] for n in range(0, len(rows), _MAX_PLOT_ROW_COUNT)]


def _iter_volume_blocks(overview: UnitOverview) -> Iterator[Block]:
    yield from tables.build_volume_tables(overview, "kind")
    yield text.format_no_opinion_reasons(overview)
    yield from (SmallPrint(_DEFINITIONS), PageBreak(first_page_only=True))
    yield Heading("Examiners' work")
    yield "Examiners test different people, so a difference in their results need not be a fault."
    yield from tables.build_volume_tables(overview, "examiner")
    yield Heading(f"By {overview.period}", 200)
    yield from tables.build_volume_tables(overview, "period")
    for purpose, volumes in overview.volumes_by_purpose.items():
        if len(recent_periods := volumes.by_period[-_MAX_PLOT_ROW_COUNT:]) > 1:
            yield FigureRow(
                [build_volume_figure(purpose, recent_periods)], 62 + 14 * len(recent_periods)
            )


def _iter_review_blocks(overview: UnitOverview) -> Iterator[Block]:
    yield Heading("Quality control", min(200 + 16 * len(overview.examiners), 480))
    if not (overview.unit.concurrence.series_count or overview.reviewers):
        yield from (
            "No independent review counts for these dates.",
            text.format_excluded_reviews(overview),
        )
        return
    yield (
        "A verdict says whether the recorded data support the examiner's conclusion. "
        + text.format_excluded_reviews(overview)
    )
    yield tables.build_verdicts_table(overview)
    eligible_examiners = [
        stats for stats in overview.examiners if stats.bias.series_count >= text.MIN_SAMPLE_SIZE
    ]
    for rows in _split_batches(eligible_examiners):
        yield FigureRow([build_difference_figure(rows)], 62 + 13 * len(rows))
    if overview.reviewers:
        yield tables.build_reviewers_table(overview)
    if overview.panel_count >= text.MIN_SAMPLE_SIZE:
        yield SmallPrint(text.format_fleiss_kappa(overview))


def _iter_turnaround_and_truth_blocks(overview: UnitOverview) -> Iterator[Block]:
    if (turnaround := tables.build_turnaround_table(overview)).rows:
        yield from (Heading("Turnaround"), replace(turnaround, title="In calendar days"))
    if (truth := tables.build_ground_truth_table(overview)).rows:
        yield Heading(truth.title, 180)
        yield from truth.notes
        yield replace(truth, title="", notes=())


def _iter_methodology_blocks(overview: UnitOverview) -> Iterator[Block]:
    yield Heading("How cases were counted")
    yield (
        "Each case in the folder counts once, under the date of its examination. Where the "
        "examiner gave no opinion, that is its result, whatever the scores say. An admission "
        'counts if the case has one written under Admissions; "None" does not count.'
    )
    yield from (text.format_merged_spellings(overview), text.format_unlisted_examiners(overview))


def build_volume_figure(purpose: Purpose, rows: Sequence[GroupVolume]) -> Figure:
    marks: list[Mark] = []
    for y, row in enumerate(reversed(rows)):
        start = 0
        for result, name in RESULT_NAMES[purpose].items():
            if count := row.results[result]:
                edges = (start, start + count, y - 0.38, y + 0.38)
                marks.append(Box(*edges, *_FILLS[result], f"{count:,}", result == "NO", name))
                start += count
    return Figure(
        f"{PURPOSE_NAMES[purpose]}: examinations and their results",
        Axis("", 0, max(5, *(row.case_count for row in rows)) * 1.02),
        Axis.from_names([row.name for row in reversed(rows)]),
        marks,
    )


def build_difference_figure(rows: Sequence[GroupStatistics]) -> Figure:
    """Plot each examiner's mean difference from reviewers.

    Each of `rows` must have enough reviews.
    """
    estimates = [row.bias for row in reversed(rows)]
    axis_limit = 1.2 * max(
        2, *(abs(bound) for estimate in estimates for bound in estimate[:3] if not isnan(bound))
    )
    marks: list[Mark] = [ReferenceLine(0, dash="solid")]
    marks += [
        Whisker(y, estimate.low, estimate.high)
        for y, estimate in enumerate(estimates)
        if not isnan(estimate.low)
    ]
    marks.append(Points([estimate.value for estimate in estimates], range(len(estimates))))
    return Figure(
        "Average difference from reviewers",
        Axis("Points. Left is nearer to deception.", -axis_limit, axis_limit, "signed"),
        Axis.from_names([row.examiner for row in reversed(rows)]),
        marks,
        "A line that stays clear of zero is worth a conversation, though by chance alone about 1 "
        "in 20 will. Examiners with too few reviews are not shown.",
    )
