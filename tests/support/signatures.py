"""Test certificates, and PDF signature verification with poppler's pdfsig."""

import datetime as dt
import re
import shutil
import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

SIGNING_PASSPHRASE = "invented signing words"
PDF_PASSWORD = "invented pässword"
VALID_SIGNATURE_STATUS = "Signature is Valid."


def write_certificate(
    path,
    name="Invented Examiner",
    validity_days=(-1, 1),
    *,
    include_key=True,
    key_usage=None,
    passphrase=SIGNING_PASSPHRASE,
):
    """Write a PKCS#12 file issued by a test authority, without production code.

    Return the certificate.
    """
    subject_key, issuer_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    start, end = (
        dt.datetime.now(dt.UTC) + dt.timedelta(days=day_offset) for day_offset in validity_days
    )
    issuer, subject = (
        x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
        for common_name in ("Invented Authority", name)
    )
    builder = x509.CertificateBuilder(issuer, subject, subject_key.public_key(), 7, start, end)
    certificate = (builder.add_extension(key_usage, True) if key_usage else builder).sign(
        issuer_key, hashes.SHA256()
    )
    encryption = serialization.NoEncryption()
    if passphrase:
        encryption = serialization.BestAvailableEncryption(passphrase.encode())
    path.write_bytes(
        pkcs12.serialize_key_and_certificates(
            None, subject_key if include_key else None, certificate, None, encryption
        )
    )
    return certificate


def run_pdfsig(path, password=""):
    """Return (signer, validation status) for each signature field, or None for an unsigned
    field.
    """
    if not shutil.which("pdfsig"):
        pytest.skip("poppler-utils is not installed")
    command = ["pdfsig", "-nocert", *(["-upw", password] if password else []), path]
    stdout = subprocess.run(command, capture_output=True, text=True).stdout
    pattern = r"(?s)Common Name: ([^\n]*).*ETSI\.CAdES\.detached.*Signature Validation: ([^\n]*)"
    matches = (re.search(pattern, part) for part in stdout.split("Signature #")[1:])
    return [match and match.groups() for match in matches]
