"""The `certificate` command, which creates a self-signed PKCS#12 signing certificate."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import CommandOutput
from gui.cli.passphrases import read_passphrase
from gui.cli.signing_options import SIGNING_PASSPHRASE_VARIABLE
from gui.reports.render.signing.certificates import (
    create_self_signed_certificate,
    format_created_message,
)


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "--name", required=True, metavar="TEXT", help="the signer's name, as signatures show it"
    )
    add_argument("--agency", default="", metavar="TEXT")
    add_argument("-o", "--output", type=Path, required=True, metavar="FILE.p12", help="a new file")


def run_command(options: Namespace) -> CommandOutput:
    passphrase = read_passphrase(
        SIGNING_PASSPHRASE_VARIABLE, "a passphrase for the certificate", confirm=True
    )
    certificate = create_self_signed_certificate(
        options.output, options.name, options.agency, passphrase
    )
    data = {
        "output": str(options.output),
        "expires": certificate.expiry_date,
        "sha256": certificate.digest,
    }
    return CommandOutput(format_created_message(certificate, options.output), data)
