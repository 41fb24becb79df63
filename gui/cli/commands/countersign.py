"""The `countersign` command, which adds a second digital signature to a signed PDF."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from gui.cli.output import CommandOutput
from gui.cli.passphrases import read_passphrase
from gui.cli.signing_options import (
    PDF_PASSWORD_VARIABLE,
    add_replace_option,
    apply_replace_option,
    load_certificate,
)
from gui.reports.render.signing.export import countersign_file


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "file", type=Path, metavar="SIGNED.pdf", help="a report or a review with one signature"
    )
    add_argument("--sign", type=Path, required=True, metavar="FILE.p12", help="your certificate")
    add_argument("-o", "--output", type=Path, required=True, metavar="OUT.pdf")
    add_replace_option(parser)


def run_command(options: Namespace) -> CommandOutput:
    from gui.reports.render.signing.pades import PasswordNeededError

    write_signed_pdf = partial(
        countersign_file, options.file, options.output, load_certificate(options.sign)
    )
    with apply_replace_option(options):
        try:
            message = write_signed_pdf("")
        except PasswordNeededError:
            message = write_signed_pdf(
                read_passphrase(PDF_PASSWORD_VARIABLE, f"the password of {options.file.name}")
            )
    return CommandOutput(message, {"output": str(options.output)})
