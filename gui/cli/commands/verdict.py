"""The `verdict` command, which signs a verdict on a review."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from gui.cli.output import CommandOutput
from gui.reports.content.review.summary import format_protocol_notice, format_verdict
from gui.reports.render.terminal import format_blocks
from scoring.cases.case import Case, get_current_time
from scoring.cases.preferences import read_preferences
from scoring.cases.reviews import CHECKLIST_LABELS, Checklist, Finding, SignOff, Verdict
from scoring.common.errors import InputError
from scoring.review.verdicts import (
    find_pending_review,
    get_review_by_number,
    load_person_matcher,
    sign_review,
)
from scoring.review.workflow import describe_changes_since_review, sign_comparison_copy
from scoring.store.blind_copies import is_review_file, read_blind_copy_metadata, write_blind_copy
from scoring.store.saving import update_case

_VERDICTS: dict[str, Verdict] = {
    verdict.replace(" ", "-"): verdict for verdict in get_args(Verdict)
}
_CHECKS = {key.replace("_", "-"): key for key in CHECKLIST_LABELS}


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "case", type=Path, metavar="CASE", help="a case file, or a comparison that you were sent"
    )
    add_argument("--verdict", required=True, type=str.lower, choices=_VERDICTS)
    add_argument("--reasons", required=True, metavar="TEXT")
    add_argument(
        "--by", required=True, metavar="NAME", help="who gives it; never the case's examiner"
    )
    add_argument(
        "--review", type=int, metavar="N", help="from 1; default: the one that awaits a verdict"
    )
    add_argument("--notes", default="", metavar="TEXT")
    for finding in ("satisfactory", "unsatisfactory"):
        help_text = f"of the checklist: {', '.join(_CHECKS)}"
        add_argument(
            f"--{finding}", nargs="+", default=[], choices=_CHECKS, metavar="ITEM", help=help_text
        )


def run_command(options: Namespace) -> CommandOutput:
    path, preferences = options.case, read_preferences()
    sign_off = SignOff(
        timestamp=get_current_time(),
        user_name=options.by.strip(),
        checklist=_build_checklist(options),
        verdict=_VERDICTS[options.verdict],
        reasons=options.reasons.strip(),
        notes=options.notes.strip(),
        profile_name=preferences.examiner,
    )
    data: dict[str, object] = {"verdict": sign_off.verdict, "by": sign_off.user_name}
    if is_review_file(path):
        copy = sign_comparison_copy(read_blind_copy_metadata(path), sign_off)
        write_blind_copy(output := path.with_name(copy.file_name), copy)
        text = f"Signed. Return {output} to whoever sent the comparison."
        return CommandOutput(text, data | {"output": str(output)})
    is_same_person, review_number = load_person_matcher(path), options.review

    def add_verdict(case: Case) -> Case:
        nonlocal review_number
        review = (
            find_pending_review(case, is_same_person)
            if review_number is None
            else get_review_by_number(case, review_number)
        )
        review_number = case.reviews.index(review) + 1
        return sign_review(case, review, sign_off, is_same_person)

    case = update_case(path, add_verdict, preferences.examiner or sign_off.user_name)
    review = get_review_by_number(case, review_number)
    text = format_blocks(
        f"Review {review_number} of {path.name}: {format_verdict(case, review)}.",
        describe_changes_since_review(case, review),
        format_protocol_notice(case, review),
    )
    return CommandOutput(text, data | {"case": str(path), "review": review_number})


def _build_checklist(options: Namespace) -> Checklist:
    if conflicting_items := set(options.satisfactory) & set(options.unsatisfactory):
        raise InputError(
            f"{min(conflicting_items)} is given as both satisfactory and unsatisfactory."
        )
    findings: dict[str, Finding] = {_CHECKS[item]: "satisfactory" for item in options.satisfactory}
    findings.update((_CHECKS[item], "unsatisfactory") for item in options.unsatisfactory)
    return Checklist(**findings)
