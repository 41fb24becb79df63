"""The `send` command, which writes a passphrase-protected copy of a case or review file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli import passphrases
from gui.cli.output import CommandOutput
from gui.reports.content.protection import (
    PASSPHRASE_DELIVERY_NOTICE,
    SEALED_NOTES_WARNING,
    describe_sent_notes,
)
from gui.reports.render.terminal import format_blocks
from scoring.cases.case import Case
from scoring.cases.preferences import read_preferences
from scoring.common.errors import InputError
from scoring.store.sending import has_sealed_private_notes, remove_private_notes, send_file


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "file", type=Path, metavar="FILE", help="a case, a blind copy or a returned review"
    )
    add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="with the same ending"
    )
    add_argument = parser.add_mutually_exclusive_group().add_argument
    add_argument(
        "--with-private-notes", action="store_true", help="include them; by default they stay out"
    )
    add_argument(
        "--without-private-notes",
        action="store_true",
        help="leave them out of a case that was finalized with them; the copy is then a draft",
    )
    parser.epilog = (
        f"The copy's passphrase is asked for, or taken from {passphrases.FILE_PASSPHRASE_VARIABLE}."
    )


def run_command(options: Namespace) -> CommandOutput:
    def read_passphrase() -> str:
        return passphrases.read_passphrase(
            passphrases.FILE_PASSPHRASE_VARIABLE, "a passphrase for the copy", confirm=True
        )

    def apply_notes_option(case: Case) -> Case:
        notes_texts.append(describe_sent_notes(case, included=options.with_private_notes))
        if options.with_private_notes:
            return case
        if has_sealed_private_notes(case) and not options.without_private_notes:
            raise InputError(
                f"{SEALED_NOTES_WARNING} Add --with-private-notes or --without-private-notes."
            )
        return remove_private_notes(case, read_preferences().user_name)

    notes_texts: list[str] = []
    send_file(options.file, options.output, read_passphrase, apply_notes_option)
    text = format_blocks(f"Wrote {options.output}. {PASSPHRASE_DELIVERY_NOTICE}", *notes_texts)
    return CommandOutput(text, {"output": str(options.output)})
