"""The `open` command, which starts the window, optionally with a file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.gc_tuning import pause_gc
from gui.cli.output import CommandOutput
from gui.window.system_libraries import check_system_requirements
from scoring.common.errors import InputError
from scoring.common.output_guard import stat_if_exists
from scoring.store.encryption.keyring import use_prompt


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "case", type=Path, nargs="?", metavar="CASE", help="a case, a blind copy or a score sheet"
    )


def run_command(options: Namespace) -> CommandOutput:
    if options.case and not stat_if_exists(options.case):
        raise InputError(f"{options.case} cannot be opened: there is no such file.")
    check_system_requirements()
    with pause_gc():
        from gui.window.launch import create_application

        application = create_application(options.case)
    with use_prompt(None):  # The window prompts with dialogs, never in the terminal.
        return CommandOutput("", {}, application.exec())
