"""The `verify` command, which checks a case file's integrity and fingerprint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec import to_builtins

from gui.cli.output import CommandOutput
from gui.reports.render.terminal import format_blocks
from scoring.cases.finalization import describe_finalization_status, verify_fingerprint
from scoring.cases.fingerprint import (
    FINGERPRINT_GUARANTEE_TEXT,
    FINGERPRINT_LIMITS_TEXT,
    CaseIntegrityError,
    format_fingerprint,
)
from scoring.common.dates import format_timestamp
from scoring.store.case_file import read_case

EXIT_VERIFICATION_FAILED = 1


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("case", type=Path, metavar="CASE", help="a case file")
    add_argument(
        "fingerprint",
        nargs="*",
        metavar="FINGERPRINT",
        help="as printed on the report; leave it out to see the file's own",
    )
    add_argument("--history", action="store_true", help="also list who changed what and when")
    parser.epilog = "The exit status is 1 if it does not match or the file has been altered."


def run_command(options: Namespace) -> CommandOutput:
    try:
        case = read_case(options.case)
    except CaseIntegrityError as error:
        return CommandOutput(
            format_blocks(str(error)), {"intact": False, "matches": False}, EXIT_VERIFICATION_FAILED
        )
    stored_fingerprint = case.final.fingerprint if case.final else None
    data: dict[str, object] = {
        "intact": True,
        "final": bool(case.final),
        "version": case.version,
        "fingerprint": stored_fingerprint,
        "matches": None,
        "matched_version": None,
    }
    if options.fingerprint:
        check = verify_fingerprint(case, " ".join(options.fingerprint))
        data |= {"matches": check.version is not None, "matched_version": check.version}
        blocks = [f"{check.headline} {check.message}"]
    else:
        blocks = [
            describe_finalization_status(case),
            f"Compare with the report:\n{format_fingerprint(stored_fingerprint)}"
            if stored_fingerprint
            else "",
        ]
    if stored_fingerprint or data["matches"]:
        blocks.append(f"{FINGERPRINT_GUARANTEE_TEXT} {FINGERPRINT_LIMITS_TEXT}")
    if options.history:
        data["history"] = [
            to_builtins(event) | {"what": event.description} for event in case.history
        ]
        lines = (
            f"{format_timestamp(event.timestamp)}, {event.user_name}: {event.description}"
            for event in case.history
        )
        blocks.append("\n".join(lines) or "The case has no history.")
    return CommandOutput(
        format_blocks(*blocks), data, EXIT_VERIFICATION_FAILED if data["matches"] is False else 0
    )
