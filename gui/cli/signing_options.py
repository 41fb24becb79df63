"""Options and export code shared by the commands that sign or encrypt a PDF."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gui.cli.passphrases import read_passphrase
from gui.reports.content.blocks import Report
from gui.reports.render.export import export_report
from gui.reports.render.signing.export import check_secure_export, export_secured_pdf
from scoring.cases.preferences import Preferences, read_preferences
from scoring.common.errors import InputError, WrongPassphraseError
from scoring.common.signed_pdf import SignedPdfError, allow_signed_pdf_replacement

if TYPE_CHECKING:
    from gui.reports.render.signing.certificates import Certificate

SIGNING_PASSPHRASE_VARIABLE = "CUTSCORE_SIGNING_PASSPHRASE"
PDF_PASSWORD_VARIABLE = "CUTSCORE_PDF_PASSWORD"


def add_signing_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("signing and locking the PDF").add_argument
    source_help = "is asked for, or taken from"
    add(
        "--sign",
        type=Path,
        metavar="FILE.p12",
        help=f"its passphrase {source_help} {SIGNING_PASSPHRASE_VARIABLE}",
    )
    add(
        "--password",
        action="store_true",
        help=f"the password {source_help} {PDF_PASSWORD_VARIABLE}",
    )
    add_replace_option(parser)


def add_replace_option(parser: ArgumentParser) -> None:
    parser.add_argument("--replace", action="store_true", help="allow replacing a signed PDF")


@contextmanager
def apply_replace_option(options: Namespace) -> Iterator[None]:
    """Let the output replace a signed PDF if --replace was given, and suggest it otherwise."""
    try:
        with allow_signed_pdf_replacement(options.output if options.replace else None):
            yield
    except SignedPdfError as error:
        raise InputError(f"{error} To replace it, add --replace.") from error


def load_certificate(path: Path) -> Certificate:
    from gui.reports.render.signing.certificates import read_certificate

    with suppress(WrongPassphraseError):  # The file may have no passphrase, or be invalid.
        return read_certificate(path, "")
    return read_certificate(
        path, read_passphrase(SIGNING_PASSPHRASE_VARIABLE, f"the passphrase of {path.name}")
    )


def export_with_signing_options(
    options: Namespace, report: Report, preferences: Preferences | None = None
) -> str:
    """Export `report` to `options.output`, signed and encrypted as `options` specifies."""
    with apply_replace_option(options):
        if not (options.sign or options.password):
            return export_report(options.output, report, preferences)
        if not options.output:
            raise InputError("--sign and --password are for a PDF. Name one with -o.")
        check_secure_export(
            options.output, report, sign=bool(options.sign), encrypted=options.password
        )
        certificate = load_certificate(options.sign) if options.sign else None
        password = (
            read_passphrase(PDF_PASSWORD_VARIABLE, "a password for the PDF", confirm=True)
            if options.password
            else ""
        )
        preferences = preferences or read_preferences()
        return export_secured_pdf(options.output, report, preferences, certificate, password)
