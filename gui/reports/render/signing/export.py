"""Export of a report as a signed or encrypted PDF. The signing libraries are imported lazily."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gui.reports.content.blocks import Block, Report, Signatures, flatten_blocks
from gui.reports.render.export import check_export_path
from scoring.cases.preferences import Preferences
from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE, read_input_file, write_atomically
from scoring.store.encryption.keyring import check_passphrase

if TYPE_CHECKING:
    from gui.reports.render.signing.certificates import Certificate

MAX_PDF_BYTES = 200 * MEGABYTE
NOT_SIGNABLE_MESSAGE = (
    "Only the report of a final case in its present version, or a review whose verdict stands, "
    "can be signed."
)


def check_secure_export(path: Path, report: Report, *, sign: bool, encrypted: bool) -> None:
    """Raise InputError if the PDF cannot be signed or encrypted.

    Call before asking for a passphrase.
    """
    if path.suffix.lower() != ".pdf":
        raise InputError(f"{path.name}: only a PDF can be signed or given a password.")
    check_export_path(path, encrypted=encrypted)
    if sign and not report.signable:
        raise InputError(f"Nothing was signed. {NOT_SIGNABLE_MESSAGE}")


def check_new_pdf_password(password: str) -> None:
    """Raise InputError if `password` is too weak, or would not open the PDF in every reader."""
    from gui.reports.render.signing.pades import check_pdf_password

    check_passphrase(password)
    check_pdf_password(password)


def export_secured_pdf(
    path: Path,
    report: Report,
    preferences: Preferences,
    certificate: Certificate | None,
    password: str,
) -> str:
    """Write `report` as a signed or encrypted PDF, and return a status message.

    With a `password`, no unencrypted copy is written to disk.
    """
    from gui.reports.render.pdf import build_pdf_with_signature_lines
    from gui.reports.render.signing.pades import secure_pdf

    check_secure_export(path, report, sign=certificate is not None, encrypted=bool(password))
    if password:
        check_new_pdf_password(password)
    if certificate:
        report = replace(
            report, blocks=[*map(_add_second_signature_line, flatten_blocks(report.blocks))]
        )
    pdf, lines = build_pdf_with_signature_lines(report, preferences)
    write_atomically(
        path, secure_pdf(pdf, lines, certificate, password), is_encrypted=bool(password)
    )
    applied_steps = [f"signed by {certificate.name}"] if certificate else []
    applied_steps += ["locked with a password"] if password else []
    return f"Wrote {path}, {' and '.join(applied_steps)}.\n{pdf.notice}".rstrip()


def _add_second_signature_line(block: Block) -> Block:
    """Add a second role to a single-role signature block, since none can be added after signing."""
    if isinstance(block, Signatures) and len(block.roles) == 1:
        return block._replace(roles=[*block.roles, "Reviewer or supervisor"])
    return block


def countersign_file(source: Path, path: Path, certificate: Certificate, password: str) -> str:
    """Write a copy of the signed PDF `source` to `path` with a second signature, keeping
    encryption.
    """
    from gui.reports.render.signing.pades import countersign_pdf, needs_password

    pdf = countersign_pdf(
        read_input_file(source, MAX_PDF_BYTES), source.name, certificate, password
    )
    encrypted = needs_password(pdf)
    check_export_path(path, [".pdf"], encrypted=encrypted)
    write_atomically(path, pdf, is_encrypted=encrypted)
    return f"Wrote {path}, with a second signature by {certificate.name}."
