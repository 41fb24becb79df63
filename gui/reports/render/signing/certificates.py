"""Reading and creation of the user's PKCS#12 signing certificate.

The passphrase is never stored.
"""

import datetime as dt
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from asn1crypto.pkcs12 import Pfx, SafeContents
from asn1crypto.x509 import Certificate as Asn1Certificate
from asn1crypto.x509 import Name
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.x509.oid import NameOID

from gui.reports.render.signing.certificate_checks import (
    check_signing_certificate,
    get_key_usages,
    is_for_signing,
)
from scoring.cases.fingerprint import format_fingerprint
from scoring.common.dates import format_date
from scoring.common.errors import InputError, WrongPassphraseError
from scoring.common.output_guard import check_output
from scoring.common.storage import MEGABYTE, read_input_file
from scoring.store.encryption.keyring import check_passphrase

SUFFIXES = (".p12", ".pfx")
VALIDITY_YEARS = 5
SELF_SIGNED_NOTICE = (
    "A signature made with a self-signed certificate shows that the PDF has not changed since "
    "the holder of that certificate signed it. It does not prove who that is: anyone can make a "
    "certificate in any name, so PDF readers call the signer unknown until the recipient chooses "
    "to trust it. Nor does it prove when, since the time comes from the signer's own computer."
)

_MAX_NAME_BYTES = 64
"""Maximum name length in UTF-8 bytes, per RFC 5280 as cryptography enforces it."""
_PARSE_ERRORS = (ValueError, TypeError, KeyError, RecursionError, UnsupportedAlgorithm)


@dataclass(frozen=True)
class Certificate:
    """A currently valid signing certificate, with its private key and issuer certificates."""

    public: x509.Certificate
    key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey = field(repr=False)
    issuers: tuple[x509.Certificate, ...] = ()

    @property
    def name(self) -> str:
        return _format_name(self.public.subject)

    @property
    def issuer(self) -> str:
        """The issuer's name, or "" for a self-signed certificate."""
        return "" if self.public.issuer == self.public.subject else _format_name(self.public.issuer)

    @property
    def expiry_date(self) -> dt.date:
        return self.public.not_valid_after_utc.astimezone().date()

    @property
    def digest(self) -> str:
        """The SHA-256 digest, which distinguishes certificates that have the same name."""
        return format_fingerprint(self.public.fingerprint(hashes.SHA256()).hex())


def _format_name(name: x509.Name) -> str:
    common_names = name.get_attributes_for_oid(NameOID.COMMON_NAME)
    return " ".join(str(common_names[-1].value if common_names else name.rfc4514_string()).split())


def read_certificate(path: Path, passphrase: str) -> Certificate:
    """Load the signing certificate from the PKCS#12 file at `path`.

    Raises WrongPassphraseError, or InputError with the specific reason why it cannot sign.
    """
    data = read_input_file(path, MEGABYTE)
    if _is_public_only(data):
        raise _create_missing_key_error(path)
    try:
        _ = [content["content_type"].native for content in Pfx.load(data).authenticated_safe]
    except _PARSE_ERRORS as error:
        raise InputError(
            f"{path.name} is not a certificate file in the PKCS#12 format (.p12 or .pfx), or it "
            "is damaged."
        ) from error
    password = _encode_passphrase(passphrase) or None
    try:
        key, public, other_certificates = pkcs12.load_key_and_certificates(data, password)
    except ValueError:
        raise WrongPassphraseError(
            f"That is not the passphrase of {path.name}, unless the file is damaged."
        ) from None
    except (UnsupportedAlgorithm, x509.InvalidVersion) as error:
        raise _create_unreadable_error(path.name) from error
    if key is None:
        raise _create_missing_key_error(path)
    certificates = [public, *other_certificates] if public else other_certificates
    try:
        return _select_certificate([key, *_read_keys(data, password)], certificates, path.name)
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        raise _create_unreadable_error(path.name) from error


def convert_to_asn1(certificate: x509.Certificate) -> Asn1Certificate:
    """Return `certificate` as asn1crypto's type, with its encoding unchanged."""
    return Asn1Certificate.load(certificate.public_bytes(serialization.Encoding.DER))


def _create_unreadable_error(file_name: str) -> InputError:
    return InputError(
        f"The certificate in {file_name} has a field or an algorithm that Cutscore cannot read. "
        "Use another certificate, or export an ordinary PDF and sign it in your PDF reader."
    )


def _read_keys(data: bytes, password: bytes | None) -> Iterator[PrivateKeyTypes]:
    """Yield each readable private key of a PKCS#12 file; cryptography returns only one."""
    for content in Pfx.load(data).authenticated_safe:
        if content["content_type"].native != "data":
            continue
        for bag in SafeContents.load(content["content"].native):
            bag_passwords = {"key_bag": None, "pkcs8_shrouded_key_bag": password}
            if (bag_type := bag["bag_id"].native) in bag_passwords:
                with suppress(*_PARSE_ERRORS):
                    encoded_key = bag["bag_value"].untag().dump()
                    yield serialization.load_der_private_key(encoded_key, bag_passwords[bag_type])


def _select_certificate(
    keys: Sequence[PrivateKeyTypes], certificates: Sequence[x509.Certificate], file_name: str
) -> Certificate:
    """Return the certificate that has a matching key and can sign, whatever its index in the
    file.
    """
    candidates: list[Certificate] = []
    errors: list[InputError] = []
    # Try signature certificates first, so that their error is the one reported.
    for public in sorted(
        certificates, key=lambda entry: not is_for_signing(convert_to_asn1(entry))
    ):
        if key := _find_key(keys, public):
            other_certificates = [other for other in certificates if other != public]
            try:
                candidates.append(_create_certificate(public, key, other_certificates, file_name))
            except InputError as error:
                errors.append(error)
    if len({candidate.name for candidate in candidates}) > 1:
        raise InputError(
            f"{file_name} holds the signature keys of more than one name. Export your own "
            "certificate alone, with its private key."
        )
    if candidates:
        return max(candidates, key=_get_priority)
    if not errors:
        raise InputError(f"{file_name} holds a private key, but not the certificate for it.")
    keyless = (convert_to_asn1(entry) for entry in certificates if not _find_key(keys, entry))
    if any(get_key_usages(entry) and is_for_signing(entry) and not entry.ca for entry in keyless):
        raise InputError(
            f"{file_name} holds several certificates, and the key of the signature certificate "
            "cannot be read. Export that certificate alone, with its private key."
        )
    raise errors[0]


def _find_key(keys: Sequence[PrivateKeyTypes], public: x509.Certificate) -> PrivateKeyTypes | None:
    with suppress(UnsupportedAlgorithm):
        return next((key for key in keys if key.public_key() == public.public_key()), None)
    return None


def _create_certificate(
    public: x509.Certificate,
    key: PrivateKeyTypes,
    other_certificates: Sequence[x509.Certificate],
    file_name: str,
) -> Certificate:
    if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise InputError(f"{file_name} holds neither an RSA nor an ECDSA key, as PDF readers need.")
    check_signing_certificate(
        convert_to_asn1(public), [*map(convert_to_asn1, other_certificates)], file_name
    )
    certificate = Certificate(public, key, tuple(other_certificates))
    _ = certificate.name, certificate.issuer  # Names are parsed lazily, and may be malformed.
    return certificate


def _get_priority(certificate: Certificate) -> tuple[bool, dt.datetime]:
    """Return a sort key that prefers non-repudiation, and then the later expiry."""
    usages = get_key_usages(convert_to_asn1(certificate.public)) or set()
    return "non_repudiation" in usages, certificate.public.not_valid_after_utc


def _encode_passphrase(passphrase: str) -> bytes:
    if "\0" in passphrase or any("\ud800" <= character <= "\udfff" for character in passphrase):
        raise InputError("The passphrase holds a character that is not text.")
    return passphrase.encode()


def _is_public_only(data: bytes) -> bool:
    """Return whether `data` is a DER or PEM certificate (.cer or .pem) without a private key."""
    load = x509.load_pem_x509_certificate if b"-BEGIN " in data else x509.load_der_x509_certificate
    try:
        load(data)
    except ValueError, x509.InvalidVersion:
        return False
    return b"PRIVATE KEY-" not in data


def _create_missing_key_error(path: Path) -> InputError:
    return InputError(
        f"{path.name} holds a certificate without its private key, so it cannot sign. Export the "
        "certificate again, with its private key, as a .p12 or .pfx file."
    )


def create_self_signed_certificate(
    path: Path, name: str, agency: str, passphrase: str
) -> Certificate:
    """Write a new self-signed certificate to `path`, with its key encrypted by `passphrase`."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path.name}: the name ends in .p12 or .pfx.")
    check_new_certificate(name, agency, passphrase)
    check_output(path)
    parts = ((NameOID.ORGANIZATION_NAME, agency.strip()), (NameOID.COMMON_NAME, name.strip()))
    subject = x509.Name([x509.NameAttribute(oid, value) for oid, value in parts if value])
    key, now = rsa.generate_private_key(65537, 3072), dt.datetime.now(dt.UTC)
    key_usage = x509.KeyUsage(True, True, *[False] * 7)
    public = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - dt.timedelta(hours=1))  # Allow for a recipient's clock skew.
        .not_valid_after(now + dt.timedelta(days=365.25 * VALIDITY_YEARS))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(key_usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    encryption = serialization.BestAvailableEncryption(_encode_passphrase(passphrase))
    _write_new_file(
        path, pkcs12.serialize_key_and_certificates(None, key, public, None, encryption)
    )
    return Certificate(public, key)


def check_new_certificate(name: str, agency: str, passphrase: str) -> None:
    if not name.strip():
        raise InputError("A certificate needs the signer's name.")
    for value in (name.strip(), agency.strip()):
        if len(value.encode()) > _MAX_NAME_BYTES:
            raise InputError(
                f'"{value}" is too long for a certificate, which takes {_MAX_NAME_BYTES} Latin '
                "letters, or fewer of other kinds."
            )
        try:
            _ = Name.build({"common_name": value}).hashable if value else ""
        except ValueError as error:  # Signature validators compare names by RFC 4518.
            raise InputError(
                f'"{value}" cannot be a name in a certificate. Leave out symbols, and do not mix '
                "left-to-right and right-to-left letters."
            ) from error
    check_passphrase(passphrase)


def _write_new_file(path: Path, data: bytes) -> None:
    """Write `data` to `path` in exclusive-create mode, because an overwritten key is
    unrecoverable.
    """
    try:
        file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    except FileExistsError as error:
        raise InputError(
            f"{path} already exists, and a certificate never replaces a file. Choose another name."
        ) from error
    try:
        with file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise


def format_created_message(certificate: Certificate, path: Path) -> str:
    return (
        f"Wrote {path}, a self-signed certificate for {certificate.name} that is valid until "
        f"{format_date(certificate.expiry_date)}. Keep the file and its passphrase to "
        "yourself: whoever "
        f"has both can sign as you.\n\n{SELF_SIGNED_NOTICE}\n\nRecipients can recognize the "
        "certificate "
        f"by its SHA-256 digest, if you give them that in person or by phone:\n{certificate.digest}"
    )
