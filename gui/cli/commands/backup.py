"""The `backup` command, which writes a dated copy of a case directory."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from gui.cli import passphrases
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.backups import describe_backup
from scoring.common.errors import WrongPassphraseError
from scoring.store.backup.creation import create_backup, list_nested_keys
from scoring.store.encryption import keyring
from scoring.store.encryption.directory_protection import unlock_directory_key


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("folder", type=Path, metavar="FOLDER", help="a folder of cases")
    add_argument(
        "-o", "--to", type=Path, required=True, metavar="FOLDER", help="where the dated copy goes"
    )


def run_command(options: Namespace) -> CommandOutput:
    if os.environ.get(
        passphrases.DIRECTORY_PASSPHRASE_VARIABLE
    ):  # A scheduled backup has no passphrase and must not prompt.
        unlock_directory_key(options.folder)
        for key in list_nested_keys(options.folder):
            with suppress(WrongPassphraseError):  # Its cases are then reported as unchecked.
                keyring.require_secret(key)
    backup = create_backup(options.folder, options.to)
    data = {
        "folder": str(backup.directory),
        "files": backup.file_count,
        "protected": backup.is_protected,
        "left_out": backup.skipped_paths,
        "damaged": backup.damage_messages,
        "unchecked": backup.unchecked_count,
        "failed": backup.failure_messages,
        "protected_subfolders": backup.protected_subdirectories,
    }
    return CommandOutput(
        describe_backup(backup), data, EXIT_PARTIAL_FAILURE if backup.has_problems else 0
    )
