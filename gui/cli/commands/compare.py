"""The `compare` command, which compares several scorings, or one case with its own
reviews.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from copy import replace
from pathlib import Path

from gui.cli.case_loading import load_case
from gui.cli.options import (
    add_sheet_options,
    build_import_overrides,
    build_protocol_options,
    build_sheet_protocol_options,
)
from gui.cli.output import CommandOutput
from gui.cli.signing_options import add_signing_options, export_with_signing_options
from gui.reports.content.blocks import Report
from gui.reports.content.review import tables
from gui.reports.content.review.reports import build_comparison_report, build_review_report
from gui.reports.content.review.summary import format_protocol_notice
from gui.reports.render.terminal import format_blocks
from scoring.archive.review_summary import list_series_reviews
from scoring.cases.case import Case
from scoring.cases.policy_comparison import format_policy_deviations
from scoring.cases.reviews import Review
from scoring.common.errors import InputError
from scoring.importing.sheets.protocol_selection import SheetProtocolOptions
from scoring.review.agreement import AGREEMENT_NAMES
from scoring.review.alignment import Scorer
from scoring.review.comparison import (
    Comparison,
    compare_scorings,
    list_peer_reviews,
    list_review_scorers,
)
from scoring.review.sensitivity import ProtocolEvaluation, Sensitivity, compute_sensitivity
from scoring.review.sources import (
    build_case_scorer,
    read_sheet_scorers,
    resolve_reviewer_protocol,
    select_case_series,
)
from scoring.review.workflow import (
    describe_changes_since_review,
    extract_returned_review,
    find_replaced_protocol,
)
from scoring.series.protocol import Protocol, ProtocolOptions
from scoring.series.sheet import CellIndex
from scoring.series.usability import TWO_SENSOR_RULE
from scoring.store.blind_copies import BlindCopy, is_review_file, read_blind_copy
from scoring.store.case_file import is_case_file, read_case

ScorersWithNotes = tuple[list[Scorer], list[str]]


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="sheets, cases or returned reviews, the one under review first; or a case alone, "
        "against the reviews that it holds",
    )
    add_argument("--series", metavar="NAME", help="its name or number, where a file has several")
    add_argument("--review", type=int, metavar="N", help="of a case alone, only its Nth review")
    add_argument("-o", "--output", type=Path, metavar="OUT.pdf", help="also write a PDF")
    add_signing_options(parser)
    add_sheet_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    first_path, initial_protocol = options.files[0], None
    if options.files == [first_path] and _is_case(first_path):
        case = load_case(first_path, options)
        reviews = _select_reviews(case, options)
        comparison = compare_scorings(
            list_review_scorers(case, reviews), _list_change_notes(case, reviews)
        )
        initial_protocol = find_replaced_protocol(case, reviews[0])
        case_review = (case, reviews[0]) if len(reviews) == 1 else None
    elif options.review is not None:
        raise InputError("--review chooses among the reviews of a case that is given alone.")
    else:
        comparison, case_review = compare_scorings(*_load_scorers(options)), None
    check = compute_sensitivity(comparison.scorers[0].result, initial_protocol)
    report = build_comparison_report(comparison, initial_protocol)
    export_notices: list[str] = []
    if options.output or options.sign or options.password:
        message = export_with_signing_options(
            options, _build_review_report(*case_review, options) if case_review else report
        )
        export_notices = message.splitlines()[1:]
    text = "" if options.json else _format_comparison(comparison, report, export_notices)
    notices = [*comparison.notes, *export_notices]
    return CommandOutput(text, _serialize_comparison(comparison, check) | {"notices": notices})


def _build_review_report(case: Case, review: Review, options: Namespace) -> Report:
    return build_review_report(case, review, format_policy_deviations(case, options.unit.policy))


def _is_case(path: Path) -> bool:
    return is_case_file(path) and not is_review_file(path)


def _select_reviews(case: Case, options: Namespace) -> list[Review]:
    """Return the review chosen by --review, or else all reviews of the same scores as the
    latest.
    """
    name = options.files[0].name
    if options.review is not None:
        if not 1 <= options.review <= len(case.reviews):
            raise InputError(f"{name} has no review {options.review}; it has {len(case.reviews)}.")
        reviews = [case.reviews[options.review - 1]]
    else:
        reviews = list_series_reviews(case, select_case_series(case, options.series, name))
        reviews = [review for review in reviews if not review.void_statement]
    reviews = [review for review in reviews if not review.rescoring.unscorable_reason]
    if not reviews:
        raise InputError(f"{name} holds no rescoring to compare with. Give a second file.")
    return list_peer_reviews(reviews[-1], reviews)


def _load_scorers(options: Namespace) -> ScorersWithNotes:
    files: list[Path] = options.files
    has_sheets = any(not is_case_file(path) and not is_review_file(path) for path in files)
    # If any file is a sheet, the protocol options apply to it and may differ from a case's.
    cases = {
        path: read_case(path) if has_sheets else load_case(path, options)
        for path in filter(_is_case, files)
    }
    copies = {path: read_blind_copy(path) for path in filter(is_review_file, files)}
    scorers_by_path: dict[Path, ScorersWithNotes] = {
        path: ([_create_reviewer_scorer(path, c)], []) for path, c in copies.items()
    }
    for path, case in cases.items():
        if copies and path == files[0]:
            scorers_by_path[path] = _get_reviewed_scorer(case, copies.values())
        else:
            scorers_by_path[path] = [build_case_scorer(case, options.series, path.name)], []
    case_protocol = next(
        (scorers_by_path[path][0][0].result.protocol for path in files if path in scorers_by_path),
        None,
    )
    if has_sheets:
        first_case_path = next((path for path in files if path in scorers_by_path), None)
        format_name = ""
        if copies:
            format_name = next(iter(copies.values())).question_format
        elif first_case_path:
            case = cases[first_case_path]
            series_name = options.series if case.series[1:] else None
            format_name = select_case_series(case, series_name, first_case_path.name).format
        sheet_paths = [path for path in files if path not in scorers_by_path]
        scorers_by_path |= _read_sheets(sheet_paths, options, case_protocol, format_name)
    scorers = [scorer for path in files for scorer in scorers_by_path[path][0]]
    return scorers, [note for _, notes in scorers_by_path.values() for note in notes]


def _read_sheets(
    paths: list[Path], options: Namespace, case_protocol: Protocol | None, format_name: str
) -> dict[Path, ScorersWithNotes]:
    """Return each sheet's scorers. All score one series, so DLST labels on one apply to all."""

    def read_scorers(protocol_options: ProtocolOptions | Protocol) -> dict[Path, ScorersWithNotes]:
        usable = case_protocol.usability_rule if case_protocol else TWO_SENSOR_RULE
        return {
            path: read_sheet_scorers(
                path,
                protocol_options,
                options.charts,
                options.series,
                usable,
                overrides=build_import_overrides(options),
            )
            for path in paths
        }

    protocol_options = _resolve_sheet_protocol(options, case_protocol, format_name)
    scorers_by_path = read_scorers(protocol_options)
    terms = {scorer.result.terms for scorers, _ in scorers_by_path.values() for scorer in scorers}
    if isinstance(protocol_options, SheetProtocolOptions) and len(terms) > 1:
        rescored = read_scorers(protocol_options.dlst_options)
        return {
            path: (rescored[path][0], notices) for path, (_, notices) in scorers_by_path.items()
        }
    return scorers_by_path


def _create_reviewer_scorer(path: Path, copy: BlindCopy) -> Scorer:
    try:
        rescoring = copy.require_rescoring()
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    if result := rescoring.compute_result():
        return Scorer(rescoring.reviewer, result)
    raise InputError(
        f"{path.name}: The reviewer could not score the charts: {rescoring.unscorable_reason}"
    )


def _get_reviewed_scorer(case: Case, copies: Iterable[BlindCopy]) -> ScorersWithNotes:
    """Return the examiner's scoring that `copies` reviewed, with notes on later changes."""
    reviews = [extract_returned_review(case, copy) for copy in copies]
    if list_peer_reviews(reviews[0], reviews) != reviews:
        raise InputError("The returned reviews are of different series or versions of the case.")
    return list_review_scorers(case, reviews)[:1], _list_change_notes(case, reviews)


def _list_change_notes(case: Case, reviews: list[Review]) -> list[str]:
    texts = (
        describe(case, review)
        for review in reviews
        for describe in (format_protocol_notice, describe_changes_since_review)
    )
    void_notes = ["This review is void."] * any(review.void_statement for review in reviews)
    return list(dict.fromkeys(filter(None, [*void_notes, *texts])))


def _resolve_sheet_protocol(
    options: Namespace, case_protocol: Protocol | None, format_name: str
) -> ProtocolOptions | Protocol:
    """Return the protocol or options for the sheets, given a compared case's protocol and format.

    With only --system, the sheets are decided as a reviewer's scores on that system would be. With
    other options, only the case's issue is inherited.
    """
    if case_protocol is None or options.protocol or options.format:
        return build_sheet_protocol_options(options)
    protocol_options = build_protocol_options(options)
    if protocol_options == ProtocolOptions(
        system=protocol_options.system, issue=protocol_options.issue
    ) and (options.issue in (None, case_protocol.issue)):
        return resolve_reviewer_protocol(case_protocol, protocol_options.system, format_name)
    return replace(protocol_options, issue=options.issue or case_protocol.issue)


def _format_comparison(comparison: Comparison, report: Report, export_notices: list[str]) -> str:
    """Format `report` with a list of differences, which replaces the printed side-by-side
    sheets.
    """
    differences = tables.build_differences_table(comparison) if comparison.differences else ""
    return format_blocks(*report.blocks, differences, *export_notices)


def _serialize_comparison(comparison: Comparison, check: Sensitivity) -> dict[str, object]:
    scorers, first_sheet = comparison.scorers, comparison.sheets[0]
    decisive_cells = {
        cell_index
        for n in comparison.decisive_changes
        for cell_index in comparison.find_decisive_cells(n)
    }

    def serialize_difference(cell_index: CellIndex) -> dict[str, object]:
        return {
            "cell": first_sheet.describe_cell(cell_index, comparison.terms),
            "chart": None if first_sheet.level == "subtotal" else cell_index.chart + 1,
            "sensor": first_sheet.sensors[cell_index.row] if first_sheet.sensors else None,
            "question": first_sheet.labels[cell_index.question],
            "scores": [sheet.get_cell(cell_index) for sheet in comparison.sheets],
            "turning": cell_index in decisive_cells,
        }

    return {
        "scorers": [name for name, _ in scorers],
        "results": [result.outcome for _, result in scorers],
        "protocols": [str(result.protocol) for _, result in scorers],
        "grand_totals": [result.grand_total for _, result in scorers],
        "level": first_sheet.level,
        "directions_only": comparison.by_sign,
        "cells": len(comparison.compared_cells),
        "cell_agreement": comparison.cell_agreement,
        "weighted_kappa": comparison.weighted_kappa,
        "fleiss_kappa": comparison.fleiss_kappa,
        "decisions": {kind: comparison.agreement_counts[kind] for kind in AGREEMENT_NAMES},
        "pairs": [
            {
                "first": pair.first_index,
                "second": pair.second_index,
                "cell_agreement": pair.cell_agreement,
                "weighted_kappa": pair.weighted_kappa,
                "accord": pair.outcome_agreement,
            }
            for pair in comparison.pairs
        ],
        "differences": [serialize_difference(cell_index) for cell_index in comparison.differences],
        "sensitivity": [
            _serialize_evaluation(evaluation)
            for evaluation in (check.declared, *check.alternatives)
        ],
    }


def _serialize_evaluation(evaluation: ProtocolEvaluation) -> dict[str, object]:
    return {
        "protocol": evaluation.name,
        "cutscores": evaluation.protocol.cutscores,
        "scaled": evaluation.protocol.has_scaled_cutscores,
        "result": evaluation.outcome,
        "margins": [
            {"points": margin.points, "result": margin.outcome} for margin in evaluation.margins
        ],
    }
