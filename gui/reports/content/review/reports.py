"""The review report, the comparison report and the sensitivity report."""

from collections.abc import Iterator
from dataclasses import replace

from gui.reports.content.blocks import (
    Banner,
    Block,
    BoldParagraph,
    FigureRow,
    Heading,
    KeyValueList,
    PageBreak,
    PrintOnly,
    Report,
    Signatures,
    SmallPrint,
    Subheading,
    build_detail_list,
)
from gui.reports.content.palette import Color
from gui.reports.content.review import summary, tables
from gui.reports.content.review.plots import (
    build_heat_map,
    build_side_by_side_table,
    build_totals_figure,
)
from scoring.archive.review_summary import matches_revision
from scoring.cases.case import Case
from scoring.cases.fingerprint import format_fingerprint
from scoring.cases.reviews import Review, Verdict, compute_copy_code
from scoring.cases.verdicts import get_effective_verdict, is_examiner_verdict
from scoring.common.dates import format_date, format_timestamp
from scoring.review.comparison import Comparison, compare_scorings, list_review_scorers
from scoring.review.sensitivity import compute_sensitivity
from scoring.review.workflow import (
    describe_changes_since_review,
    find_replaced_protocol,
    find_revision_series,
)
from scoring.series.narrative import build_narrative
from scoring.series.protocol import Protocol
from scoring.series.result import Result
from scoring.series.rules import format_outcome
from scoring.tables.table import Table

VERDICT_COLORS: dict[Verdict, Color] = {
    "supported": "green",
    "not supported": "purple",
    "cannot be reviewed": "amber",
}
_AGREEMENT_LIMIT = (
    "Agreement between scorers is not accuracy: two people can read the same charts alike and "
    "both be wrong about the examinee."
)
_REVIEW_LIMITS = (
    "A verdict says whether the recorded data support the examiner's conclusion. It does not say "
    f"whether the examinee lied. {_AGREEMENT_LIMIT} {summary.SCORES_UNCHANGED_NOTE}",
    "Cutscore withholds the original from a reviewer until the lock. It cannot know what the "
    "reviewer learned elsewhere, such as from marks on the charts. Names are as typed.",
)


def build_review_report(
    case: Case, review: Review, departures: str = "", *, is_extract: bool = False
) -> Report:
    """Return the review report: a self-contained first page, the comparison and the sensitivity
    check.

    `departures` describes how the case deviates from its unit's policy. `is_extract` means that
    `case` is the extract sent to an outside reviewer, which has no examinee, date or version.
    """
    details, reviewer = case.details, review.rescoring.reviewer
    scorers = list_review_scorers(case, [review])
    comparison = compare_scorings(scorers) if scorers[1:] else None
    return Report(
        "Quality-control review",
        [
            *_iter_first_page_blocks(case, review, comparison, departures, is_extract),
            PageBreak(),
            summary.build_questions_table(case, review) or "",
            *summary.describe_protocol_changes(case, review),
            *(_iter_calculation_blocks(comparison, ("Ex.", "Rev.")) if comparison else ()),
            *_iter_sensitivity_blocks(
                review.revision.compute_result(),
                scorers[0].name,
                find_replaced_protocol(case, review),
            ),
            Heading("Limits and signatures", 190),
            *_REVIEW_LIMITS,
            Signatures([f"Reviewer: {reviewer}", "Supervisor"]),
        ],
        footer=f"Case {details.number or '(no number)'}; review by {reviewer}",
        stamp=_get_stamp_text(case, review),
        signable=not _get_stamp_text(case, review),
        agency=details.agency,
        numeric_tables=build_comparison_tables(comparison) if comparison else (),
    )


def _get_stamp_text(case: Case, review: Review) -> str:
    if review.void_statement:
        return "VOID: THIS REVIEW HAS BEEN SET ASIDE"
    if is_examiner_verdict(case, review):
        return "THE EXAMINER SIGNED THIS VERDICT THEMSELVES"
    return "" if review.sign_off else "DRAFT: NO VERDICT HAS BEEN SIGNED"


def build_comparison_report(
    comparison: Comparison, initial_protocol: Protocol | None = None
) -> Report:
    """Return the report of `comparison`.

    `initial_protocol` is the first scorer's originally declared protocol, if it was changed.
    """
    first_scorer = comparison.scorers[0]
    blocks: list[Block] = [
        Banner(tables.format_headline(comparison), tables.format_agreement(comparison), "neutral"),
        *_iter_finding_blocks(comparison),
        *_iter_calculation_blocks(comparison, ("1st", "2nd")),
        *_iter_sensitivity_blocks(first_scorer.result, first_scorer.name, initial_protocol),
        PrintOnly(
            [Heading("Limits"), f"{_AGREEMENT_LIMIT} This comparison is not a signed review."]
        ),
    ]
    return Report(
        "Comparison of scorings", blocks, numeric_tables=build_comparison_tables(comparison)
    )


def build_agreement_tables(comparison: Comparison) -> list[Table]:
    pairs = [tables.build_pairs_table(comparison)] if comparison.scorers[2:] else []
    return [tables.build_agreement_table(comparison), *pairs]


def build_comparison_tables(comparison: Comparison) -> list[Table]:
    """Return the tables of `comparison` for spreadsheet export."""
    builders = tables.build_scorers_table, tables.build_agreement_table, tables.build_pairs_table
    return [build_table(comparison) for build_table in (*builders, tables.build_differences_table)]


def build_sensitivity_report(result: Result, initial_protocol: Protocol | None = None) -> Report:
    check, term = (
        compute_sensitivity(result, initial_protocol),
        format_outcome(result.outcome, result.protocol.issue),
    )
    finding, table = tables.format_sensitivity(check), tables.build_sensitivity_table(check)
    basis = "Under a protocol changed after scoring began" if check.was_changed else "Declared"
    blocks: list[Block] = [Banner(f"{basis}: {term}", finding), table]
    return Report(
        "Sensitivity check", blocks, metadata_tables=[Table("Finding", ["Finding"], [[finding]])]
    )


def _iter_first_page_blocks(
    case: Case, review: Review, comparison: Comparison | None, departures: str, is_extract: bool
) -> Iterator[Block]:
    headline, sign_off = summary.format_verdict(case, review), review.sign_off
    if verdict := get_effective_verdict(case, review):
        yield Banner(headline, summary.VERDICT_MEANINGS[verdict], VERDICT_COLORS[verdict])
    else:
        yield Banner(headline, "The reviewer's scores are locked.", "neutral")
    yield from map(
        BoldParagraph,
        (summary.format_protocol_notice(case, review), describe_changes_since_review(case, review)),
    )
    yield from (departures, *summary.list_review_notes(review))
    yield from (*_iter_detail_blocks(case, review, is_extract), Heading("Findings"))
    yield f"The examiner's scoring: {build_narrative(review.revision.compute_result()).decision}"
    series = find_revision_series(case, review.revision)
    if series and series.conclusion:
        yield f"The examiner's own opinion, as it now stands: {series.conclusion}"
    if case.conclusion:
        yield f"The examiner's conclusion on the examination, as it now stands: {case.conclusion}"
    if comparison:
        yield from _iter_finding_blocks(comparison)
    else:
        yield f"The reviewer could not score the charts: {review.rescoring.unscorable_reason}"
    if notes := review.rescoring.notes:
        yield from (Subheading(summary.SCORING_NOTES_HEADING), notes)
    if sign_off:
        yield from (
            Subheading("Checklist"),
            KeyValueList(summary.list_checklist_findings(sign_off), 2),
        )
        yield from (Subheading("Reasons for the verdict"), sign_off.reasons)
        yield sign_off.notes and f"Notes: {sign_off.notes}"
        yield SmallPrint(summary.format_sign_off(sign_off))


def _iter_detail_blocks(case: Case, review: Review, is_extract: bool) -> Iterator[Block]:
    details, rescoring = case.details, review.rescoring
    withheld_text = "Not sent to the reviewer" * is_extract
    yield build_detail_list(
        [
            ("Case", details.number),
            ("Date", withheld_text or format_date(details.date)),
            ("Examinee", withheld_text or details.examinee),
            ("Series", summary.get_series_name(case, review)),
            ("Examiner", details.examiner),
            ("License", withheld_text or details.licence),
            ("Reviewer", ", ".join(filter(None, [rescoring.reviewer, rescoring.agency]))),
            ("License", rescoring.licence),
        ]
    )
    facts = [
        ("Kind of review", summary.format_review_kind(case, review)),
        ("Scores locked", format_timestamp(rescoring.locked_at)),
        ("Version reviewed", withheld_text or _format_reviewed_version(case, review)),
        ("Protocol", str(review.revision.protocol)),
    ]
    yield KeyValueList(
        facts + [("Blind copy", compute_copy_code(review.copy_id))] * bool(review.copy_id)
    )


def _format_reviewed_version(case: Case, review: Review) -> str:
    """Describe the reviewed version, with its fingerprint only if final and with the reviewed
    scores.
    """
    version = min(review.revision.amendment_count + 1, case.version)
    reviewed_case = case.get_version(version)
    series = find_revision_series(reviewed_case, review.revision)
    if reviewed_case.final and series and matches_revision(review.revision, series):
        return (
            f"Version {version}, final. Fingerprint "
            f"{format_fingerprint(reviewed_case.final.fingerprint)}"
        )
    return f"A draft of version {version}"


def _iter_finding_blocks(comparison: Comparison) -> Iterator[Block]:
    yield tables.build_scorers_table(comparison)
    yield PrintOnly(
        [f"{tables.format_headline(comparison)}. {tables.format_agreement_statistics(comparison)}"]
    )
    yield from tables.list_decisive_differences(comparison)


def _iter_calculation_blocks(comparison: Comparison, roles: tuple[str, str]) -> Iterator[Block]:
    scorers = comparison.scorers
    for other_index in range(1, len(scorers)):
        heading = Heading(f"{scorers[0].name} against {scorers[other_index].name}", 260)
        plot = FigureRow(
            [build_heat_map(comparison, other_index)], 60 + 17 * comparison.sheets[0].row_count
        )
        yield PrintOnly([heading, build_side_by_side_table(comparison, other_index, roles), plot])
    yield FigureRow([build_totals_figure(comparison)], 140)
    yield from build_agreement_tables(comparison)


def _iter_sensitivity_blocks(
    result: Result, scorer_name: str, initial_protocol: Protocol | None = None
) -> Iterator[Block]:
    check = compute_sensitivity(result, initial_protocol)
    yield Heading(f"How firmly {scorer_name}'s result stands", 250)
    yield tables.format_sensitivity(check)
    yield replace(tables.build_sensitivity_table(check), emphasized_rows=[0], is_prose=True)
