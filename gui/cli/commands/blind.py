"""The `blind` command, which writes blind copies of a case or a directory of cases for review."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli import passphrases
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.blocks import format_notes
from gui.reports.content.protection import describe_export_encryption
from gui.reports.content.review.blind_copies import build_cover_slips
from gui.reports.content.review.queue import build_dispatch_table, format_problems
from gui.reports.render.export import check_export_path, export_report
from gui.reports.render.terminal import format_blocks
from scoring.archive.listing import read_archive
from scoring.cases.preferences import read_preferences
from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural
from scoring.common.output_guard import is_directory, stat_if_exists
from scoring.review.blind_charts import list_printouts
from scoring.review.queue import build_queue, is_sampled
from scoring.review.sending import send_copy, send_for_review
from scoring.review.sources import select_case_series
from scoring.store.blind_copies import SUFFIX
from scoring.store.case_file import is_case_file, read_case
from scoring.store.encryption.file_protection import (
    PLAIN,
    get_protection,
    is_protected,
    read_directory_protection,
)
from scoring.store.encryption.keys import ProtectionKey
from scoring.store.policies import find_policy


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "case", type=Path, metavar="CASE_OR_FOLDER", help="a case file, or a folder of them"
    )
    add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="COPY_OR_FOLDER",
        help=f"the copy, best named *{SUFFIX}; or a folder for the copies",
    )
    add_argument("--series", metavar="NAME", help="its name or number, if the case has several")
    add_argument("--reviewer", default="", metavar="NAME", help="whom it goes to, for the queue")
    help_text = "also send this printout of the case, uncleaned; may be repeated"
    add_argument("--printout", action="append", default=[], metavar="NAME", help=help_text)
    add_argument("--sample", action="store_true", help="of a folder, only the unit's random share")
    add_argument(
        "--slips", type=Path, metavar="OUT.pdf", help="also write cover slips for paper charts"
    )
    passphrases.add_reviewer_option(parser)


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.slips, [".pdf"])
    return _send_directory(options) if is_directory(options.case) else _send_case(options)


def _send_case(options: Namespace) -> CommandOutput:
    path = options.case
    if stat_if_exists(path) and not is_case_file(path):
        raise InputError(
            f"{path.name} is not a case file, and a review needs a case to return to. "
            "Make one from a score sheet with: cutscore import"
        )
    if options.sample:
        raise InputError("--sample chooses among the cases of a folder.")
    case = read_case(path)
    series = select_case_series(case, options.series, path.name)
    user_name, is_same_person = (
        read_preferences().user_name,
        find_policy(path).policy.is_same_person,
    )
    printouts = list_printouts(case)
    if missing_names := [
        name for name in options.printout if all(name != printout.name for printout in printouts)
    ]:
        names = format_list([printout.name for printout in printouts]) or "none"
        raise InputError(
            f"{path.name} has no printout named {missing_names[0]}. Its printouts: {names}."
        )
    selected_printouts = [printout for printout in printouts if printout.name in options.printout]
    _require_passphrase_choice(options, [path])
    copy, output = send_copy(
        path,
        case,
        series,
        user_name,
        options.reviewer,
        options.output,
        is_same_person,
        printouts=selected_printouts,
        protection=passphrases.read_reviewer_passphrase(is_requested=options.passphrase),
    )
    text = format_blocks(
        f'Wrote {output}, a blind copy of the series "{series.name}". Its code is {copy.code}. '
        f"{path.name} has recorded it, so that the review can be joined when it returns.",
        "Send it under a file name that says nothing of the case, and leave any paper charts "
        "unmarked.",
        "It carries the charts, written afresh." * bool(series.charts),
        "It carries no charts: those of the case do not stand beside this series' score sheet."
        * (
            not series.charts and any(attachment.kind == "chart" for attachment in case.attachments)
        ),
        "A printout cannot be cleaned, and goes only with --printout."
        * (selected_printouts != printouts),
        describe_export_encryption(
            get_protection(output), from_protected=get_protection(path) is not PLAIN
        ),
        _export_cover_slips(options, [copy.code]),
    )
    return CommandOutput(text, {"output": str(output), "id": copy.id, "code": copy.code})


def _send_directory(options: Namespace) -> CommandOutput:
    directory, output, policy = options.case, options.output, find_policy(options.case).policy
    if options.series or options.printout:
        option = "--series" if options.series else "--printout"
        raise InputError(f"{option} chooses within one case, and not a folder.")
    if options.sample and not policy.review_rate:
        raise InputError("The unit's policy sets no share of cases for review.")
    if stat_if_exists(output) and not is_directory(output):
        raise InputError(f"{output} is a file. The copies of a folder of cases go into a folder.")
    archive = read_archive(directory)
    lines = [
        line
        for line in build_queue(archive, policy.is_same_person)
        if line.stage == "unsent"
        and (not options.sample or is_sampled(line.entry, policy.review_rate or 0))
    ]
    _require_passphrase_choice(options, [line.entry.path for line in lines])
    protection = passphrases.read_reviewer_passphrase(is_requested=options.passphrase)
    if lines:
        output.mkdir(exist_ok=True)
    dispatch = send_for_review(
        lines,
        read_preferences().user_name,
        options.reviewer,
        output,
        policy.is_same_person,
        protection=protection,
    )
    problems = [*archive.problems, *dispatch.problems]
    text = format_blocks(
        format_plural(
            "Wrote {count} blind copy to {output}.",
            "Wrote {count} blind copies to {output}.",
            len(dispatch.sent),
            output=output,
        )
        if lines
        else f"No series in {directory} is waiting to be sent for review.",
        build_dispatch_table(dispatch) if dispatch.sent else "",
        *(
            describe_export_encryption(
                get_protection(sent_copy.file), from_protected=archive.is_protected
            )
            for sent_copy in dispatch.sent[:1]
        ),
        _export_cover_slips(options, [sent_copy.copy.code for sent_copy in dispatch.sent]),
        format_problems("Not sent:", problems, len(problems)),
        format_notes(archive.notices),
    )
    copies = [
        {
            "case": line.entry.file,
            "series": line.series_name,
            "output": str(file),
            "id": copy.id,
            "code": copy.code,
        }
        for line, copy, file in dispatch.sent
    ]
    notices = archive.notices
    data = {"output": str(output), "copies": copies, "problems": problems, "notices": notices}
    return CommandOutput(text, data, EXIT_PARTIAL_FAILURE if problems else 0)


def _require_passphrase_choice(options: Namespace, case_paths: list[Path]) -> None:
    """Raise InputError if a copy of a protected case would be unencrypted by default."""
    if options.passphrase is not None:
        return
    protected_path = next(filter(is_protected, case_paths), None)
    output = options.output / "copy" if is_directory(options.output) else options.output
    if protected_path and not isinstance(read_directory_protection(output), ProtectionKey):
        raise InputError(
            f"{protected_path.name} is protected, and a blind copy holds its charts and any "
            "printouts. Add --passphrase, or --no-passphrase to write it unencrypted."
        )


def _export_cover_slips(options: Namespace, codes: list[str]) -> str:
    slips = [(code, options.reviewer) for code in sorted(codes)]
    return export_report(options.slips, build_cover_slips(slips)) if slips else ""
