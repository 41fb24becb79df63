"""PAdES signing and AES-256 encryption of PDF bytes.

Uses no network access or timestamp service.
"""

import datetime as dt
import io
import logging
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, override

import tzlocal
from asn1crypto import keys
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.utils import CryptographyDeprecationWarning

from gui.reports.render.signing.certificates import Certificate, convert_to_asn1
from gui.reports.render.signing.signature_lines import SignatureLine, render_signature_appearance
from scoring.common.errors import InputError

with warnings.catch_warnings(action="ignore", category=CryptographyDeprecationWarning):
    # pyHanko imports deprecated algorithms, which are not used here.
    from pyhanko.pdf_utils.content import PdfContent
    from pyhanko.pdf_utils.crypt import AuthStatus
    from pyhanko.pdf_utils.crypt._saslprep import saslprep
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.pdf_utils.layout import AxisAlignment, BoxConstraints, SimpleBoxLayoutRule
    from pyhanko.pdf_utils.reader import PdfFileReader
    from pyhanko.pdf_utils.writer import copy_into_new_writer
    from pyhanko.sign import fields, signers
    from pyhanko.sign.diff_analysis import DiffResult, ModificationLevel
    from pyhanko.sign.general import SigningError
    from pyhanko.sign.validation.errors import SignatureValidationError
    from pyhanko.sign.validation.generic_cms import validate_sig_integrity
    from pyhanko.stamp import StaticStampStyle
    from pyhanko_certvalidator.registry import SimpleCertificateStore

MAX_PASSWORD_BYTES = 127
"""Maximum password length in UTF-8 bytes. PDF ignores any further bytes."""

_MIN_FIELD_SIZE = 24

logging.getLogger("pyhanko").addHandler(logging.NullHandler())  # InputError reports these failures.

# pyHanko takes the time zone from tzlocal, which raises for a POSIX-style TZ or an unlisted Windows
# zone, and has no parameter for it. Only the current UTC offset is needed, so use the system's.
vars(tzlocal)["get_localzone"] = lambda: dt.datetime.now().astimezone().tzinfo


class PasswordNeededError(InputError):
    """The PDF is encrypted, and no password was given."""


def check_pdf_password(password: str) -> None:
    """Raise InputError unless every reader derives the same key from `password`.

    pyHanko applies SASLprep, as the standard requires, but PDFium and poppler do not.
    """
    try:
        is_stable = saslprep(password) == password
    except ValueError, IndexError:  # IndexError: SASLprep removed every character.
        is_stable = False
    if not is_stable:
        raise InputError(
            "Some PDF readers could not open a PDF with that password. Use only letters, digits, "
            "spaces and ordinary punctuation, without symbols such as º, ² or µ."
        )
    if len(password.encode()) > MAX_PASSWORD_BYTES:
        raise InputError(
            f"That password is too long for a PDF, which takes {MAX_PASSWORD_BYTES} Latin letters, "
            "or fewer of other kinds."
        )


def needs_password(pdf: bytes) -> bool:
    """Return whether `pdf` is encrypted with a user password that is not empty."""
    reader = PdfFileReader(io.BytesIO(pdf))
    return bool(reader.encrypted and reader.decrypt("").status == AuthStatus.FAILED)


def secure_pdf(
    pdf: bytes, lines: Sequence[SignatureLine], certificate: Certificate | None, password: str
) -> bytes:
    """Return `pdf` encrypted with `password` and signed with `certificate`, each only if given.

    With a `certificate`, adds a signature field for each of `lines` and signs the first.
    """
    writer, buffer = copy_into_new_writer(PdfFileReader(io.BytesIO(pdf))), io.BytesIO()
    if password:
        check_pdf_password(password)
        # A reader without ISO 32004 support would invalidate the MAC by adding the second
        # signature.
        writer.encrypt(password, pdf_mac=False)
    for number, (role, page, box) in enumerate(lines if certificate else (), 1):
        field = fields.SigFieldSpec(f"Signature{number}", page, box, readable_field_name=role)
        fields.append_signature_field(writer, field)
    writer.write(buffer)
    if not certificate:
        return buffer.getvalue()
    incremental_writer = _open_pdf(buffer.getvalue(), password)
    return _sign_and_verify(
        incremental_writer, _find_empty_fields(incremental_writer)[0], certificate, password
    )


def countersign_pdf(pdf: bytes, name: str, certificate: Certificate, password: str) -> bytes:
    """Sign an empty field of the signed `pdf` as an incremental update, and return the new
    bytes.
    """
    try:
        writer = _open_pdf(pdf, password, name)
        signatures = writer.prev.embedded_regular_signatures
        is_unchanged = _are_signatures_valid(signatures)
        empty_fields = _find_empty_fields(writer)
        unlocked_fields = [
            field for field in empty_fields if not _is_field_locked(field[0], signatures)
        ]
    except InputError:
        raise
    except SignatureValidationError as error:
        raise InputError(
            f"The signature on {name} cannot be checked, so none was added."
        ) from error
    except Exception as error:  # The parser has no common exception class for damaged files.
        raise InputError(f"{name} is not a PDF, or it is damaged.") from error
    if not signatures:
        raise InputError(f"{name} has no digital signature yet, so it cannot take a second one.")
    if not is_unchanged:
        raise InputError(
            f"{name} has been changed since it was signed. Ask the signer for it again."
        )
    if not empty_fields:
        raise InputError(f"{name} has no empty signature field left.")
    if not unlocked_fields:
        raise InputError(
            f"{name} was certified or locked against changes by its signer, so a second signature "
            "would invalidate the first. Ask the signer to sign it again without locking it."
        )
    if certificate.public.public_bytes(Encoding.DER) in (s.signer_cert.dump() for s in signatures):
        raise InputError(
            f"{name} is already signed with this certificate. The second signature is another "
            "person's."
        )
    return _sign_and_verify(writer, unlocked_fields[0], certificate, password)


def _are_signatures_valid(signatures: Sequence[Any]) -> bool:
    """Return whether every signature is intact, and permits the revisions that follow it.

    Only validation data and timestamps may follow the last signature.
    """
    for signature in signatures:
        if not _is_intact(signature):
            return False
        signature.compute_integrity_info()
        is_last = signature is signatures[-1]
        max_level = ModificationLevel.LTA_UPDATES if is_last else ModificationLevel.FORM_FILLING
        if not (
            isinstance(signature.diff_result, DiffResult)
            and signature.diff_result.modification_level <= max_level
            and signature.summarise_integrity_info()["docmdp_ok"]
        ):
            return False
    return True


def _is_field_locked(field_name: str, signatures: Sequence[Any]) -> bool:
    """Return whether a DocMDP or FieldMDP setting of any signature forbids filling the field."""
    return any(
        signature.docmdp_level == fields.MDPPerm.NO_CHANGES
        or (signature.fieldmdp and signature.fieldmdp.is_locked(field_name))
        for signature in signatures
    )


def _sign_and_verify(
    writer: IncrementalPdfFileWriter,
    field: tuple[str, int, int],
    certificate: Certificate,
    password: str,
) -> bytes:
    """Return the PDF with `field` signed. Raises InputError unless all its signatures are valid."""
    try:
        pdf = _sign_field(writer, field, certificate)
        is_valid = _are_signatures_valid(_open_pdf(pdf, password).prev.embedded_regular_signatures)
    except InputError:
        raise
    except (SigningError, ValueError, TypeError, KeyError, NotImplementedError) as error:
        raise InputError(
            f"Nothing was signed: the certificate of {certificate.name} cannot sign this PDF. "
            f"The signing library reported: {error}"
        ) from error
    if not is_valid:
        raise InputError("Nothing was signed: the PDF would have had a signature that is invalid.")
    return pdf


def _find_empty_fields(writer: IncrementalPdfFileWriter) -> list[tuple[str, int, int]]:
    """Return (name, width, height) of each empty signature field large enough to show a
    signature.
    """
    empty_fields = []
    for name, _, field in fields.enumerate_sig_fields(writer, filled_status=False):
        widget = field.get_object()  # Only __getitem__ decrypts values.
        left, bottom, right, top = map(int, widget["/Rect"]) if "/Rect" in widget else [0] * 4
        if min(right - left, top - bottom) >= _MIN_FIELD_SIZE:
            empty_fields.append((name, right - left, top - bottom))
    return empty_fields


def _is_intact(signature: Any) -> bool:
    digest = signature.compute_digest()
    return all(validate_sig_integrity(signature.signer_info, signature.signer_cert, "data", digest))


def _open_pdf(pdf: bytes, password: str, name: str = "The PDF") -> IncrementalPdfFileWriter:
    writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
    if not writer.prev.encrypted:
        return writer
    # Other programs may encrypt without SASLprep, which pyHanko skips for bytes.
    for candidate in (password, password.encode(errors="replace"), ""):
        with suppress(ValueError, IndexError):
            writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
            if writer.encrypt(candidate).status != AuthStatus.FAILED:
                return writer
    if not password:
        raise PasswordNeededError(f"{name} needs its password.")
    raise InputError(f"That is not the password of {name}.")


class _SignatureAppearance(PdfContent):
    """An in-memory PDF page used as a signature's appearance."""

    def __init__(self, pdf: bytes, width: int, height: int) -> None:
        super().__init__(box=BoxConstraints(width, height))
        self._page = PdfFileReader(io.BytesIO(pdf))

    @override
    def render(self) -> bytes:
        assert self.writer
        self.resources.xobject["/Drawn"] = self.writer.import_page_as_xobject(self._page)
        return b"/Drawn Do"


def _sign_field(
    writer: IncrementalPdfFileWriter, field: tuple[str, int, int], certificate: Certificate
) -> bytes:
    """Sign the empty `field`, given as (name, width, height), and return the PDF bytes."""
    name, width, height = field
    now = dt.datetime.now().astimezone()
    appearance_pdf = render_signature_appearance(
        certificate.name, certificate.issuer, now, width, height
    )
    style = StaticStampStyle(
        border_width=0,
        background=_SignatureAppearance(appearance_pdf, width, height),
        background_layout=SimpleBoxLayoutRule(AxisAlignment.ALIGN_MIN, AxisAlignment.ALIGN_MIN),
    )
    metadata = signers.PdfSignatureMetadata(
        name, md_algorithm="sha256", name=certificate.name, subfilter=fields.SigSeedSubFilter.PADES
    )
    signer = signers.PdfSigner(metadata, _create_signer(certificate), stamp_style=style)
    return bytes(signer.sign_pdf(writer, existing_fields_only=True).getvalue())


def _create_signer(certificate: Certificate) -> signers.SimpleSigner:
    chain = (certificate.public, *certificate.issuers)
    signer_certificate, *issuers = map(convert_to_asn1, chain)
    key = certificate.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    store = SimpleCertificateStore.from_certs(issuers)
    return signers.SimpleSigner(signer_certificate, keys.PrivateKeyInfo.load(key), store)
