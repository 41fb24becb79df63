"""The `rescore` command, which locks a reviewer's score sheet into a blind copy for return."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.options import add_import_override_options, build_import_overrides
from gui.cli.output import CommandOutput
from gui.reports.content.blocks import format_notes
from gui.reports.content.review.tables import format_result_and_total
from gui.reports.render.terminal import format_blocks
from scoring.common.errors import InputError
from scoring.importing.sheets.reader import read_examinations
from scoring.review.sources import extract_reviewer_sheet, resolve_reviewer_protocol
from scoring.series.scales import SYSTEM_NAMES
from scoring.store.blind_copies import read_blind_copy, write_blind_copy
from scoring.store.user_data.review_drafts import ReviewDraft


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("copy", type=Path, metavar="COPY", help="the blind copy that you were sent")
    add_argument("sheet", type=Path, metavar="SHEET", help="your own score sheet")
    add_argument(
        "-o", "--output", type=Path, required=True, metavar="RETURNED", help="the file to return"
    )
    add_argument("--reviewer", required=True, metavar="NAME")
    add_argument("--licence", default="", metavar="TEXT")
    add_argument("--agency", default="", metavar="TEXT")
    add_argument("--notes", default="", metavar="TEXT", help="what you noticed while scoring")
    add_argument("--system", type=str.lower, choices=SYSTEM_NAMES, help="default: that of the copy")
    add_argument(
        "--charts", type=int, metavar="N", help="the charts behind subtotals alone; default: 3"
    )
    add_import_override_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    copy = read_blind_copy(options.copy)
    if copy.rescoring:
        raise InputError(f"{options.copy.name} is locked already, by {copy.rescoring.reviewer}.")
    system = options.system or copy.protocol.system
    protocol = resolve_reviewer_protocol(copy.protocol, system, copy.question_format)
    examinations = read_examinations(
        options.sheet, protocol.scale, options.charts, overrides=build_import_overrides(options)
    )
    sheet, notices = extract_reviewer_sheet(examinations, copy.labels, options.sheet.name)
    rescoring = ReviewDraft(
        kind="blind",
        reviewer=options.reviewer,
        licence=options.licence,
        agency=options.agency,
        protocol=protocol,
        sheet=sheet,
        notes=options.notes,
    ).to_rescoring()
    write_blind_copy(options.output, copy.with_scores(rescoring))
    result = rescoring.compute_result()
    text = format_blocks(
        f"Copy {copy.code} is locked: {format_result_and_total(result)} ({protocol}).",
        format_notes(notices),
        f"Return {options.output} to whoever sent the copy.",
    )
    data = {
        "output": str(options.output),
        "result": result and result.outcome,
        "protocol": str(protocol),
        "notices": notices,
    }
    return CommandOutput(text, data)
