"""The `finalize` command, which finalizes a draft case and prints its fingerprint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.case_loading import list_policy_notes
from gui.cli.output import CommandOutput
from gui.reports.content.case_summary import describe_protocols
from gui.reports.content.marked_scores import MARKED_SCORES_NOTICE, describe_marked_scores
from gui.reports.content.review.summary import describe_adverse_reviews
from gui.reports.render.terminal import format_blocks
from scoring.cases.case import Case
from scoring.cases.conclusions import summarize_result
from scoring.cases.finalization import (
    describe_finalization_status,
    finalize_case,
    format_date_warning,
    list_missing_details,
)
from scoring.cases.fingerprint import format_fingerprint
from scoring.cases.preferences import read_preferences
from scoring.common.formatting import format_list
from scoring.store.policies import find_policy
from scoring.store.saving import update_case


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("case", type=Path, metavar="CASE", help="a case file that is a draft")
    add_argument(
        "--by", metavar="NAME", help="who finalizes it; default your name, or the examiner's"
    )


def run_command(options: Namespace) -> CommandOutput:
    preferences = read_preferences()

    marked_scores: list[str] = []

    def finalize_draft(case: Case) -> Case:
        marked_scores[:] = describe_marked_scores(case)  # Raises if a chart is unreadable.
        return finalize_case(
            case, preferences.get_signer_name(case) if options.by is None else options.by
        )

    case = update_case(options.case, finalize_draft, options.by or preferences.user_name)
    fingerprint_hex, missing_fields = (
        case.final.fingerprint if case.final else "",
        list_missing_details(case),
    )
    notes = list_policy_notes(case, find_policy(options.case))
    text = format_blocks(
        "\n".join(f"{series.name}: {summarize_result(case, series)}" for series in case.series),
        describe_protocols(case.series),
        describe_finalization_status(case),
        f"Fingerprint:\n{format_fingerprint(fingerprint_hex)}",
        f"Not filled in: {format_list(missing_fields)}." if missing_fields else "",
        format_date_warning(case),
        "\n".join([MARKED_SCORES_NOTICE, *marked_scores]) if marked_scores else "",
        *describe_adverse_reviews(case),
        *notes,
    )
    data = {
        "final": True,
        "version": case.version,
        "fingerprint": fingerprint_hex,
        "omissions": missing_fields,
    }
    return CommandOutput(
        text,
        data
        | {
            "date_warning": format_date_warning(case),
            "marked_scores": marked_scores,
            "protocols": [str(series.protocol) for series in case.series],
            "not_supported": describe_adverse_reviews(case),
            "policy": notes,
        },
    )
