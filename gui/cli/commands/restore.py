"""The `restore` command, which restores a backup into a case directory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.backups import describe_restore
from scoring.store.backup.restoration import restore_backup


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("backup", type=Path, metavar="BACKUP", help="one dated folder that backup wrote")
    add_argument("-o", "--to", type=Path, required=True, metavar="FOLDER", help="the cases folder")


def run_command(options: Namespace) -> CommandOutput:
    steps = restore_backup(options.backup, options.to)
    has_failures = any(step.action == "failed" for step in steps)
    return CommandOutput(
        describe_restore(steps),
        {
            "files": [
                {"action": step.action, "file": step.file, "detail": step.detail} for step in steps
            ]
        },
        EXIT_PARTIAL_FAILURE if has_failures else 0,
    )
