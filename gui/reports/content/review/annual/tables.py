"""The annual report's tables, formatted for reading or with one number per cell for export."""

from collections.abc import Mapping, Sequence
from typing import get_args

from gui.reports.content.review.annual import text
from scoring.archive.review_summary import compute_case_review_state
from scoring.review.unit_statistics import WHOLE_UNIT, GroupStatistics, UnitOverview
from scoring.review.workload import CaseResult, GroupVolume, Purpose, TurnaroundStats
from scoring.series.rules import Outcome
from scoring.tables.table import Table, TableValue

PURPOSE_NAMES: dict[Purpose, str] = {"single issue": "Single issue", "screening": "Screening"}
_OTHER_RESULTS: dict[CaseResult, str] = {
    "INC": "Inconclusive",
    "NO": "No opinion",
    "mixed": "Mixed",
}
RESULT_NAMES: dict[Purpose, dict[CaseResult, str]] = {
    "single issue": {
        "DI": "Deception indicated",
        "NDI": "No deception indicated",
        **_OTHER_RESULTS,
    },
    "screening": {
        "DI": "Significant reactions",
        "NDI": "No significant reactions",
        **_OTHER_RESULTS,
    },
}
COLUMN_DEFINITIONS = (
    "Same result: how often a reviewer who scored the charts again reached the examiner's result. "
    "Average difference from reviewers: the examiner's total less the reviewer's, in points. Below "
    "zero, the examiner scores nearer to deception than the reviewers do."
)
_INTERVAL_NOTE = (
    "Parentheses hold the range in which the true figure probably lies (a 95% interval), given "
    f"from {text.MIN_SAMPLE_SIZE} reviewed series up. Where two ranges overlap widely, the "
    "difference may "
    "be chance. Agreement is not accuracy."
)
_HEADINGS = {"bias": "average difference from reviewers"}


def build_volume_table(
    title: str,
    purpose: Purpose,
    group_heading: str,
    rows: Sequence[GroupVolume],
    total: GroupVolume,
    *,
    numeric: bool,
) -> Table:
    """Return examination counts by result.

    If `numeric`, omit percentages so that counts are numbers.
    """
    names = RESULT_NAMES[purpose]

    def format_cell(row: GroupVolume, result: CaseResult) -> TableValue:
        count = row.results[result]
        return count if numeric else text.format_count_with_percent(count, row.case_count)

    cells = [
        (
            row.name,
            row.case_count,
            *(format_cell(row, result) for result in names),
            row.admission_count,
        )
        for row in (*rows, total._replace(name="All"))
    ]
    return Table(
        title,
        (group_heading, "Exams", *names.values(), "Admissions"),
        cells,
        emphasized_rows=[len(rows)],
    )


def build_volume_tables(
    overview: UnitOverview, group_by: str, *, numeric: bool = False
) -> list[Table]:
    """Return one table per purpose. `group_by` is "kind", "examiner" or "period"."""
    tables = []
    for purpose, volumes in overview.volumes_by_purpose.items():
        kinds = [
            volume._replace(name=volume.name.capitalize() or "Not recorded")
            for volume in volumes.by_kind
        ]
        rows = {"kind": kinds, "examiner": volumes.by_examiner, "period": volumes.by_period}[
            group_by
        ]
        group_name = overview.period if group_by == "period" else group_by
        if rows:
            title = f"{PURPOSE_NAMES[purpose]}, by {group_name}"
            tables.append(
                build_volume_table(
                    title, purpose, group_name.capitalize(), rows, volumes.total, numeric=numeric
                )
            )
    return tables


def build_verdicts_table(overview: UnitOverview) -> Table:
    header = ("Examiner", "Exams", "Reviewed", "Supported", "Not supported", "Same result")
    rows = [
        (
            row.examiner,
            row.case_count,
            row.decided_count,
            row.verdicts["supported"],
            row.verdicts["not supported"],
            text.format_estimate(row.concurrence, text.format_proportion),
            text.format_estimate(row.bias, text.format_points),
        )
        for row in (*overview.examiners, overview.unit)
    ]
    count_note = "Reviewed counts examinations. Each series of one gets its own verdict."
    return Table(
        "Verdicts by examiner",
        (*header, "Average difference from reviewers"),
        rows,
        (f"{count_note} {COLUMN_DEFINITIONS}", _INTERVAL_NOTE),
        emphasized_rows=[len(rows) - 1],
    )


def build_examiner_table(overview: UnitOverview, examiner_stats: GroupStatistics) -> Table:
    """Return one examiner's results and verdicts, with a row per period."""
    periods = [row for row in overview.examiner_periods if row.examiner == examiner_stats.examiner]
    rows: list[tuple[TableValue, ...]] = [
        (
            row.period,
            row.case_count,
            *(row.results[outcome] for outcome in get_args(Outcome)),
            row.verdicts["supported"],
            row.verdicts["not supported"],
            text.format_estimate(row.concurrence, text.format_proportion),
            text.format_estimate(row.bias, text.format_points),
        )
        for row in (*periods, examiner_stats._replace(period="All"))
    ]
    header = (overview.period.capitalize(), "Exams", *get_args(Outcome), "Supported")
    count_note = "Results and verdicts count series of every kind. DI and NDI include SR and NSR."
    return Table(
        f"Results and verdicts, by {overview.period}",
        (*header, "Not supported", "Same result", "Average difference from reviewers"),
        rows,
        (f"{count_note} {COLUMN_DEFINITIONS}", _INTERVAL_NOTE),
        emphasized_rows=[len(rows) - 1],
    )


def _format_days_cell(days: float) -> TableValue:
    return int(days) if days == int(days) else f"{days:g}"


def build_reviewers_table(overview: UnitOverview, *, numeric: bool = False) -> Table:
    reviewer_rows = [
        *overview.reviewers,
        (WHOLE_UNIT, overview.unit.verdicts, overview.verdict_turnaround),
    ]
    rows = [
        (
            name,
            verdicts.total(),
            verdicts["supported"],
            verdicts["not supported"],
            turnaround and (turnaround.median if numeric else _format_days_cell(turnaround.median)),
        )
        for name, verdicts, turnaround in reviewer_rows
    ]
    header = ("Reviewer", "Verdicts", "Supported", "Not supported", "Typical days to a verdict")
    return Table("Verdicts by reviewer", header, rows, emphasized_rows=[len(rows) - 1])


def build_turnaround_table(overview: UnitOverview, *, numeric: bool = False) -> Table:
    turnarounds: Mapping[str, TurnaroundStats | None] = {
        "From examination to final report": overview.final_turnaround,
        "From sending for review to verdict": overview.verdict_turnaround,
    }
    rows = [
        (
            name,
            turnaround.completed_count,
            turnaround.median if numeric else _format_days_cell(turnaround.median),
            *turnaround[2:],
        )
        for name, turnaround in turnarounds.items()
        if turnaround
    ]
    header = ("Step", "Completed", "Typical", "9 in 10 within", "Longest")
    note = "Typical is the median. Work that is still open is not included."
    return Table("Turnaround, in calendar days", header, rows, (note,))


def build_ground_truth_table(overview: UnitOverview) -> Table:
    rows = []
    for purpose, volumes in overview.volumes_by_purpose.items():
        for truth, outcome_counts in volumes.confirmed.items():
            call_counts = (outcome_counts["DI"], outcome_counts["NDI"])
            correct_count, incorrect_count = (
                call_counts if truth == "deceptive" else call_counts[::-1]
            )
            if outcome_counts:
                name = f"{PURPOSE_NAMES[purpose]}, confirmed {truth}"
                rows.append(
                    (
                        name,
                        outcome_counts.total(),
                        correct_count,
                        incorrect_count,
                        outcome_counts["INC"],
                        outcome_counts["NO"],
                    )
                )
    header = ("Ground truth", "Series", "Right", "Wrong", "Inconclusive", "No opinion")
    return Table("Results against confirmed ground truth", header, rows, [text.SELECTION_BIAS])


def flatten_statistics(row: GroupStatistics) -> dict[str, TableValue]:
    """Return the unrounded values of `row` by export column name.

    Results are counted per series.
    """
    columns: dict[str, TableValue] = {
        "examiner": row.examiner,
        "period": row.period,
        "cases": row.case_count,
        "series": row.results.total(),
        **{outcome: row.results[outcome] for outcome in get_args(Outcome)},
        "reviewed": row.concurrence.series_count,
        "same_result": row.agreement_counts["same"],
        "opposite_calls": row.agreement_counts["opposite"],
        "call_against_inconclusive": row.agreement_counts["inconclusive"],
        "against_no_opinion": row.agreement_counts["no opinion"],
        "supported": row.verdicts["supported"],
        "not_supported": row.verdicts["not supported"],
        "cannot_be_reviewed": row.unreviewable_count,
        "bias_series": row.bias.series_count,
    }
    for name in ("inconclusive", "concurrence", "bias"):
        value, low, high, _ = getattr(row, name)
        columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return columns | {
        "cases_with_verdict": row.decided_count,
        "unanswered": row.unanswered_count,
        "voided": row.voided_count,
    }


def _format_heading(key: str) -> str:
    text = " ".join(_HEADINGS.get(word, word) for word in key.split("_"))
    return text[0].upper() + text[1:]


def _build_queue_table(overview: UnitOverview) -> Table:
    rows = [
        (
            entry.number,
            str(entry.date or ""),
            entry.examiner,
            entry.status,
            compute_case_review_state(entry.review_summaries),
            entry.path.name,
        )
        for entry in overview.queue
    ]
    header = ("Case", "Date", "Examiner", "Case state", "Review state", "File")
    return Table("Without a verdict", header, rows, ("Oldest first.",))


def build_workbook_tables(overview: UnitOverview) -> list[Table]:
    sentences = (
        text.format_scope(overview),
        text.format_warning(overview),
        *text.iter_summary_paragraphs(overview),
        text.format_omissions(overview),
    )
    header = list(map(_format_heading, flatten_statistics(overview.unit)))
    notes = (
        "These count series, of every kind together. DI and NDI include SR and NSR.",
        COLUMN_DEFINITIONS.replace("Same result", "Concurrence"),
        f"Low and high bound a 95% interval. Under {text.MIN_SAMPLE_SIZE} series are too "
        "few to judge by.",
    )
    groups = {
        "Series by examiner": overview.examiners,
        f"Series by {overview.period}": overview.periods,
        f"Series by examiner and {overview.period}": overview.examiner_periods,
    }
    series_tables = [
        Table(
            title,
            header,
            [[*flatten_statistics(row).values()] for row in (*rows, overview.unit)],
            notes,
        )
        for title, rows in groups.items()
    ]
    kappa = [(overview.panel_count, overview.fleiss_kappa)]
    omissions = Table("Not counted", ("Reason",), [(message,) for message in overview.omissions])
    return [
        Table(
            "Summary",
            (text.format_title(overview),),
            [(sentence,) for sentence in sentences if sentence],
        ),
        *(
            table
            for group_by in ("kind", "examiner", "period")
            for table in build_volume_tables(overview, group_by, numeric=True)
        ),
        build_reviewers_table(overview, numeric=True),
        build_turnaround_table(overview, numeric=True),
        build_ground_truth_table(overview),
        *series_tables,
        Table("Fleiss' kappa", ("Series", "Kappa"), kappa, (text.format_fleiss_kappa(overview),)),
        _build_queue_table(overview),
        *([omissions] if omissions.rows else []),
    ]
