"""The `unprotect` command, which decrypts a protected case directory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.protection import describe_protection_outcome, serialize_protection_outcome
from gui.reports.render.terminal import format_blocks
from scoring.store.encryption import directory_protection
from scoring.store.encryption.keys import clear_protection_records


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="a protected folder")


def run_command(options: Namespace) -> CommandOutput:
    directory: Path = options.folder
    key = directory_protection.read_own_key(directory)
    if (
        key is None
    ):  # Also reached if an earlier run was interrupted just before it reported success.
        directory_protection.check_unencrypted(directory)
        clear_protection_records(directory)
        return CommandOutput(
            f"{directory} is not protected.",
            serialize_protection_outcome(directory, directory_protection.ProtectionOutcome()),
        )
    outcome = directory_protection.unprotect_directory(key)
    text = format_blocks(*describe_protection_outcome(directory, outcome, protected=False))
    return CommandOutput(
        text,
        serialize_protection_outcome(directory, outcome),
        EXIT_PARTIAL_FAILURE if outcome.problems else 0,
    )
