"""Printed documents for a blind copy: the cover slip and the reviewer's return report."""

from collections.abc import Sequence

from gui.reports.content.blocks import Banner, Block, KeyValueList, PageBreak, Report, Signatures
from gui.reports.content.review import summary
from gui.reports.content.review.tables import format_result_and_total
from scoring.cases.reviews import Rescoring
from scoring.common.dates import format_timestamp
from scoring.series.chart_terms import ChartTerms
from scoring.series.formats import get_chart_terms
from scoring.series.narrative import build_narrative
from scoring.series.sheet import format_cell
from scoring.store.blind_copies import BlindCopy
from scoring.tables.table import Table

_SLIP_INSTRUCTIONS = (
    "Score the charts that are attached to this slip. Before you start, check that your screen "
    "shows the same code. The charts should carry no name, case number, score or mark by the "
    "examiner: if they do, tell the sender."
)


def build_cover_slips(slips: Sequence[tuple[str, str]]) -> Report:
    """Return one cover page for paper charts per (code, reviewer) in `slips`.

    None identifies a case.
    """
    blocks: list[Block] = []
    for code, reviewer in slips:
        recipient_text = f"For blind review by {reviewer}" if reviewer else "For blind review"
        blocks += [Banner(f"Copy {code}", recipient_text), _SLIP_INSTRUCTIONS, PageBreak()]
    return Report("Cover slip", blocks[:-1], agency="")


def build_return_report(copy: BlindCopy) -> Report:
    """Return a report of the reviewer's locked scores, without any of the examiner's data."""
    rescoring = copy.require_rescoring()
    result = rescoring.compute_result()
    decision_text = build_narrative(result).decision if result else rescoring.unscorable_reason
    facts = [
        ("Reviewer", ", ".join(filter(None, [rescoring.reviewer, rescoring.agency]))),
        ("License", rescoring.licence),
        ("Scores locked", format_timestamp(rescoring.locked_at)),
        ("Test format", copy.question_format),
        ("Protocol", str(rescoring.protocol)),
    ]
    blocks: list[Block] = [
        Banner(f"Copy {copy.code}: {format_result_and_total(result)}", decision_text, "neutral"),
        KeyValueList([fact for fact in facts if fact[1]]),
        _build_scores_table(rescoring, get_chart_terms(copy.question_format)),
        rescoring.notes and f"{summary.SCORING_NOTES_HEADING}: {rescoring.notes}",
        Signatures([f"Reviewer: {rescoring.reviewer}"]),
    ]
    return Report("Returned blind review", blocks, footer=f"Blind copy {copy.code}")


def _build_scores_table(rescoring: Rescoring, terms: ChartTerms) -> Table:
    sheet = rescoring.sheet
    rows: dict[tuple[int, int], list[str]] = {}
    for cell_index, cell in sheet.iter_cells():
        name = (
            sheet.describe_cell(cell_index, terms)
            .removesuffix(sheet.labels[cell_index.question])
            .rstrip(", ")
        )
        rows.setdefault(cell_index[:2], [name.removesuffix(" of")]).append(format_cell(cell))
    return Table("Locked scores", ("", *sheet.labels), list(rows.values()))
