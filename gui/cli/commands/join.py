"""The `join` command, which merges returned reviews into their cases."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from gui.cli import passphrases
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.blocks import format_notes
from gui.reports.content.review.queue import format_merge_result, format_problems
from gui.reports.content.review.summary import (
    format_protocol_notice,
    format_verdict,
    get_series_name,
)
from gui.reports.content.review.tables import format_result_and_total
from gui.reports.render.terminal import format_blocks
from scoring.archive.listing import read_archive
from scoring.cases.case import Case
from scoring.cases.preferences import read_preferences
from scoring.cases.reviews import Review
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.common.output_guard import is_directory
from scoring.review.queue import build_queue
from scoring.review.returns import (
    CaseLookup,
    MergedReview,
    ReviewFileSet,
    build_case_lookup,
    merge_all_returns,
    read_review_files,
)
from scoring.review.sending import SendResult, send_for_review
from scoring.review.workflow import describe_changes_since_review, merge_returned_review
from scoring.store.blind_copies import BlindCopy, read_blind_copy_metadata
from scoring.store.case_file import read_case_metadata
from scoring.store.encryption.file_protection import (
    PLAIN,
    Protection,
    get_protection,
    get_required_protection,
)
from scoring.store.encryption.keyring import FilePassphrase
from scoring.store.encryption.keys import find_key
from scoring.store.policies import find_policy
from scoring.store.saving import update_case

_MAX_QUOTED_PROBLEMS = 3


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "returned", type=Path, metavar="RETURNED", help="a returned file, or a folder of them"
    )
    add_argument(
        "case", type=Path, metavar="CASE_OR_FOLDER", help="its case, or a folder to find it in"
    )
    add_argument(
        "--comparisons",
        type=Path,
        metavar="FOLDER",
        help="with two folders, also write what the reviewer needs to give each verdict",
    )
    passphrases.add_reviewer_option(parser)


def run_command(options: Namespace) -> CommandOutput:
    if options.comparisons and not (is_directory(options.returned) and is_directory(options.case)):
        raise InputError("--comparisons takes a folder of returns and a folder of cases.")
    return _merge_directory(options) if is_directory(options.returned) else _merge_file(options)


def _merge_file(options: Namespace) -> CommandOutput:
    copy = read_blind_copy_metadata(options.returned)
    copy.require_rescoring()
    is_case_directory = is_directory(options.case)
    cases = (
        build_case_lookup(options.case)
        if is_case_directory
        else CaseLookup({copy.id: options.case})
    )
    if (path := cases.find_case(copy.id)) is None:
        message = f"No case in {options.case} is the one that this review was made from."
        raise InputError(" ".join([message, *cases.problems[:_MAX_QUOTED_PROBLEMS]]))
    is_same_person = find_policy(path).policy.is_same_person
    case = update_case(
        path,
        lambda case: merge_returned_review(case, copy, is_same_person),
        read_preferences().user_name,
    )
    review = _find_review(case, copy)
    text = format_blocks(
        f"Joined the review by {review.rescoring.reviewer} to the series "
        f'"{get_series_name(case, review)}" of {path}.\n'
        f"Examiner: {format_result_and_total(review.revision.compute_result())} "
        f"({review.revision.protocol}).\n"
        f"Reviewer: {format_result_and_total(review.rescoring.compute_result())} "
        f"({review.rescoring.protocol}).",
        describe_changes_since_review(case, review),
        format_protocol_notice(case, review),
        f"Verdict: {format_verdict(case, review)}."
        if review.sign_off
        else "Give the verdict in the Review workspace, or with: cutscore verdict",
        format_problems("Problems:", cases.problems, len(cases.problems)),
        format_notes(cases.notices),
    )
    data = _serialize_merged_review(MergedReview(options.returned, copy, path, case))
    data |= {"problems": cases.problems, "notices": cases.notices}
    return CommandOutput(text, data, EXIT_PARTIAL_FAILURE if cases.problems else 0)


def _merge_directory(options: Namespace) -> CommandOutput:
    file_set, target, user_name = (
        read_review_files([options.returned]),
        options.case,
        read_preferences().user_name,
    )
    if not (file_set.returns or file_set.problems):
        raise InputError(f"{options.returned} holds no review that has been locked and returned.")
    if is_directory(target):
        cases = build_case_lookup(target)
    else:
        cases = CaseLookup({link.id: target for link in read_case_metadata(target).blind_copies})
    is_same_person = find_policy(target).policy.is_same_person
    protections = (
        _resolve_protections(options, file_set, cases.paths) if options.comparisons else {}
    )
    merge_result = merge_all_returns(file_set, cases, user_name, is_same_person)
    dispatch = SendResult([], [])
    if output_directory := options.comparisons:
        output_directory.mkdir(exist_ok=True)
        for line in build_queue(read_archive(target), is_same_person):
            if (
                line.stage == "returned"
                and line.assignment
                and line.assignment.review_id in protections
            ):
                line_dispatch = send_for_review(
                    [line],
                    user_name,
                    "",
                    output_directory,
                    is_same_person,
                    protection=protections[line.assignment.review_id],
                )
                dispatch = SendResult(
                    dispatch.sent + line_dispatch.sent, dispatch.problems + line_dispatch.problems
                )
    problems, notices = (
        merge_result.problems + dispatch.problems,
        [*file_set.notices, *cases.notices],
    )
    text = format_blocks(
        format_merge_result(merge_result),
        "\n".join(f"{merged.copy.code}: {merged.case_file}" for merged in merge_result.merged),
        format_plural(
            "Wrote {count} comparison to {folder}.",
            "Wrote {count} comparisons to {folder}.",
            len(dispatch.sent),
            folder=output_directory,
        )
        if output_directory
        else "",
        format_problems("Problems:", problems, len(problems)),
        format_notes(notices),
    )
    data = {
        "joined": list(map(_serialize_merged_review, merge_result.merged)),
        "already_joined": list(map(str, merge_result.already_merged)),
        "comparisons": [str(sent_copy.file) for sent_copy in dispatch.sent],
        "problems": problems,
        "notices": notices,
    }
    return CommandOutput(text, data, EXIT_PARTIAL_FAILURE if problems else 0)


def _resolve_protections(
    options: Namespace, file_set: ReviewFileSet, cases: Mapping[str, Path]
) -> dict[str, Protection | None]:
    """Return each comparison's protection by review ID; the default is the returned file's
    passphrase.
    """
    requested_protection = passphrases.read_reviewer_passphrase(is_requested=options.passphrase)
    key = find_key(options.comparisons)
    is_unspecified = options.passphrase is None
    protections: dict[str, Protection | None] = {}
    for file, copy in file_set.returns.items():
        file_protection = get_protection(file)
        protection = (
            file_protection
            if is_unspecified and isinstance(file_protection, FilePassphrase)
            else requested_protection
        )
        is_plain_by_default = (
            is_unspecified
            and not (protection or (key and key.is_active))
            and copy.stage == "returned"
        )
        if (
            is_plain_by_default
            and copy.id in cases
            and get_required_protection(cases[copy.id]) is not PLAIN
        ):
            raise InputError(
                f"{cases[copy.id].name} is protected, and a comparison holds its number, questions "
                "and conclusion. Add --passphrase, or --no-passphrase to write it unencrypted."
            )
        protections[copy.require_rescoring().id] = protection
    return protections


def _find_review(case: Case, copy: BlindCopy) -> Review:
    return next(review for review in case.reviews if review.id == copy.require_rescoring().id)


def _serialize_merged_review(merged: MergedReview) -> dict[str, object]:
    review = _find_review(merged.case, merged.copy)
    return {
        "case": str(merged.case_file),
        "series": get_series_name(merged.case, review),
        "kind": review.kind,
        "protocols": [str(review.revision.protocol), str(review.rescoring.protocol)],
        "outdated": describe_changes_since_review(merged.case, review) or None,
        "code": merged.copy.code,
        "review": merged.case.reviews.index(review) + 1,
        "verdict": review.sign_off and review.sign_off.verdict,
    }
