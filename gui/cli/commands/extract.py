"""The `extract` command, which writes the attachments of a case or blind copy to a
directory.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import CommandOutput
from scoring.cases.finalization import get_case_version
from scoring.store.attachments import extract_attachments
from scoring.store.blind_copies import is_review_file, read_blind_copy
from scoring.store.case_file import read_case


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("case", type=Path, metavar="CASE", help="a case file or a blind copy")
    add_argument(
        "-o", "--output", type=Path, required=True, metavar="FOLDER", help="made if need be"
    )
    add_argument("--version", type=int, metavar="N", help="of an amended case; default: the latest")


def run_command(options: Namespace) -> CommandOutput:
    if is_review_file(options.case):
        attachments = read_blind_copy(options.case).attachments
    else:
        case = read_case(options.case)
        version = case.version if options.version is None else options.version
        attachments = get_case_version(case, version).attachments
    files = (
        [str(path) for path in extract_attachments(attachments, options.output)]
        if attachments
        else []
    )
    text = "\n".join(f"Wrote {file}." for file in files) or f"{options.case} has no attachments."
    return CommandOutput(text, {"output": str(options.output), "files": files})
