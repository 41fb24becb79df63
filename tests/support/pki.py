"""An offline test certificate authority, unusual PKCS#12 files, and PDF validation by pyHanko."""

import datetime as dt
import hashlib
import hmac
import io
import warnings
from functools import cache

from asn1crypto import pkcs12 as asn1_pkcs12
from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.utils import CryptographyDeprecationWarning

from tests.support.signatures import SIGNING_PASSPHRASE

with warnings.catch_warnings(action="ignore", category=CryptographyDeprecationWarning):
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.pdf_utils.reader import PdfFileReader
    from pyhanko.sign import fields, signers
    from pyhanko.sign.validation import DocumentSecurityStore, validate_pdf_signature
    from pyhanko_certvalidator import ValidationContext

SIGNING_USAGE = x509.KeyUsage(True, True, *[False] * 7)
LOGON_USAGE = x509.KeyUsage(True, False, True, *[False] * 6)
ENCRYPTION_USAGE = x509.KeyUsage(False, False, True, *[False] * 6)


def create_key():
    return ec.generate_private_key(ec.SECP256R1())


def create_builder(name, key, validity_days=(-1, 1)):
    issuer, subject = (
        x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
        for common_name in ("Invented Authority", name)
    )
    start, end = (dt.datetime.now(dt.UTC) + dt.timedelta(days=offset) for offset in validity_days)
    serial_number = x509.random_serial_number()
    return x509.CertificateBuilder(issuer, subject, key.public_key(), serial_number, start, end)


@cache
def get_authority():
    """Return the key and the certificate of the root authority."""
    key = rsa.generate_private_key(65537, 2048)
    builder = create_builder("Invented Authority", key)
    builder = builder.add_extension(x509.BasicConstraints(True, None), True)
    return key, builder.sign(key, hashes.SHA256())


def issue_certificate(
    *extensions,
    name="Invented Examiner",
    key=None,
    validity_days=(-1, 1),
    critical=False,
    padding=None,
):
    """Return a key and its certificate, signed by the root authority."""
    key = key or create_key()
    builder = create_builder(name, key, validity_days)
    for extension in extensions:
        builder = builder.add_extension(extension, critical)
    return key, builder.sign(get_authority()[0], hashes.SHA256(), rsa_padding=padding)


def convert_certificate(certificate):
    return asn1_x509.Certificate.load(certificate.public_bytes(serialization.Encoding.DER))


def write_pkcs12(path, *identities):
    """Write a PKCS#12 file that contains each (key, certificate) of `identities`, in order."""
    encryption = serialization.BestAvailableEncryption(SIGNING_PASSPHRASE.encode())
    contents = []
    for key, certificate in identities:
        data = pkcs12.serialize_key_and_certificates(None, key, certificate, None, encryption)
        contents += asn1_pkcs12.Pfx.load(data).authenticated_safe
    if len(identities) > 1:
        authenticated_safe = asn1_pkcs12.AuthenticatedSafe(contents).dump()
        pfx = {
            "version": "v3",
            "auth_safe": {"content_type": "data", "content": authenticated_safe},
        }
        data = add_mac(asn1_pkcs12.Pfx(pfx), authenticated_safe)
    path.write_bytes(data)


def add_mac(pfx, authenticated_safe):
    """Return `pfx` with an HMAC-SHA-256 over `authenticated_safe`, keyed by one round of RFC 7292,
    B.2.
    """

    salt, password = b"12345678", (SIGNING_PASSPHRASE + "\0").encode("utf-16-be")
    key = hashlib.sha256(b"\3" * 64 + salt * 8 + (password * 2)[:64]).digest()
    digest = {
        "digest_algorithm": {"algorithm": "sha256"},
        "digest": hmac.digest(key, authenticated_safe, "sha256"),
    }
    pfx["mac_data"] = {"mac": digest, "mac_salt": salt, "iterations": 1}
    return pfx.dump()


def validate_signatures(path, password=""):
    """Return whether pyHanko accepts each signature, with only the root authority trusted."""
    reader = PdfFileReader(io.BytesIO(path.read_bytes()))
    if password:
        reader.decrypt(password)
    context = ValidationContext(trust_roots=[convert_certificate(get_authority()[1])])
    return [
        validate_pdf_signature(signature, context).bottom_line
        for signature in reader.embedded_regular_signatures
    ]


def sign_externally(path, certificate_path, field_options=None, **metadata):
    """Add two signature fields to the PDF at `path` and sign the first, using pyHanko directly."""
    writer = IncrementalPdfFileWriter(io.BytesIO(path.read_bytes()))
    for spec in (
        fields.SigFieldSpec("First", 0, (50, 100, 500, 130), **(field_options or {})),
        fields.SigFieldSpec("Second", 0, (50, 60, 500, 90)),
    ):
        fields.append_signature_field(writer, spec)
    signer = signers.SimpleSigner.load_pkcs12(
        certificate_path, passphrase=SIGNING_PASSPHRASE.encode()
    )
    signed_pdf = signers.sign_pdf(writer, signers.PdfSignatureMetadata("First", **metadata), signer)
    path.write_bytes(signed_pdf.getvalue())


def append_validation_data(path):
    """Append a revision with a document security store that contains the root certificate."""
    with path.open("r+b") as file:
        DocumentSecurityStore.add_dss(file, None, certs=[convert_certificate(get_authority()[1])])


def append_page_change(path):
    """Append a revision that changes the first page's media box."""
    with path.open("r+b") as file:
        writer = IncrementalPdfFileWriter(file)
        page = writer.find_page_for_modification(0)[0]
        page.get_object()["/MediaBox"].reverse()
        writer.mark_update(page)
        writer.write_in_place()
