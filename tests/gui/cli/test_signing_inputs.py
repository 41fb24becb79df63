"""Tests of signing and encryption with passwords, certificates and PDFs from other programs."""

import os
import random
import shutil
import subprocess
import sys

import pypdfium2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from gui.reports.content.blocks import Report
from gui.reports.render.export import render_pdf
from gui.reports.render.signing.pades import secure_pdf
from scoring.cases.finalization import finalize_case
from scoring.cases.preferences import Preferences
from scoring.common import signed_pdf
from scoring.common.errors import InputError
from scoring.common.storage import write_atomically
from scoring.store.case_file import write_case
from scoring.store.encryption import directory_protection
from tests.conftest import ROOT
from tests.support import pki
from tests.support.cases import build_case
from tests.support.pki import (
    ENCRYPTION_USAGE,
    LOGON_USAGE,
    SIGNING_USAGE,
    fields,
    issue_certificate,
)
from tests.support.signatures import (
    PDF_PASSWORD,
    SIGNING_PASSPHRASE,
    VALID_SIGNATURE_STATUS,
    run_pdfsig,
)

REPORT = ("report", "a.cutscore", "--layout", "letter", "-o", "a.pdf")
SIGN = (*REPORT, "--sign", "me.p12")
COUNTERSIGN = ("countersign", "a.pdf", "--sign", "other.p12", "-o", "b.pdf")
CLIENT_OID, LOGON_OID, EFS_OID = (
    "1.3.6.1.5.5.7.3.2",
    "1.3.6.1.4.1.311.20.2.2",
    "1.3.6.1.4.1.311.10.3.4",
)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUTSCORE_SIGNING_PASSPHRASE", SIGNING_PASSPHRASE)
    monkeypatch.setenv("CUTSCORE_PDF_PASSWORD", PDF_PASSWORD)
    write_case(tmp_path / "a.cutscore", finalize_case(build_case(), "Invented Examiner"))
    pki.write_pkcs12(tmp_path / "me.p12", issue_certificate(SIGNING_USAGE))
    reviewer = issue_certificate(SIGNING_USAGE, name="Invented Reviewer")
    pki.write_pkcs12(tmp_path / "other.p12", reviewer)
    return tmp_path


@pytest.fixture
def get_cli_error(run_cli, directory):
    def run_command(*arguments):
        before = {path: path.read_bytes() for path in directory.iterdir()}
        result = run_cli(*arguments)
        assert result.exit_code == 2
        assert before == {path: path.read_bytes() for path in directory.iterdir()}
        return result.stderr

    return run_command


def create_purposes(*identifiers):
    return x509.ExtendedKeyUsage(map(x509.ObjectIdentifier, identifiers))


def create_raw_extension(identifier, value):
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(identifier), value)


def create_policy_notice(tag):
    """Return certificate policies whose user notice is Latin-1 text in an ASCII string type."""

    def encode_der(tag, content):
        return bytes([tag, len(content)]) + content

    notice = encode_der(0x30, encode_der(tag, "Política".encode("latin-1")))
    qualifier = encode_der(0x30, bytes.fromhex("06082b06010505070202") + notice)
    policy = encode_der(0x30, bytes.fromhex("06032a0304") + encode_der(0x30, qualifier))
    return create_raw_extension("2.5.29.32", encode_der(0x30, policy))


def create_plain_pdf():
    return render_pdf(Report("Title", ["Invented text"]), Preferences())


@pytest.mark.parametrize("character", "º²µ´\xa0\ufb01\uff21\u0301😀")
def test_password_that_saslprep_changes_is_refused(get_cli_error, monkeypatch, character):
    monkeypatch.setenv("CUTSCORE_PDF_PASSWORD", f"invented phrase{character}!")
    assert "could not open a PDF with that password" in get_cli_error(*REPORT, "--password")


def test_every_accepted_password_opens_in_pdfium():
    generator, pdf, accepted_count = random.Random(20), create_plain_pdf(), 0
    for _ in range(25):
        password = "password" + "".join(chr(generator.randrange(0x20, 0x500)) for _ in range(2))
        try:
            encrypted_pdf = secure_pdf(pdf, [], None, password)
        except InputError:
            continue
        with pypdfium2.PdfDocument(encrypted_pdf, password) as document:
            assert "Invented text" in document[0].get_textpage().get_text_range()
        accepted_count += 1
    assert accepted_count >= 10


@pytest.mark.parametrize(
    ("extensions", "options"),
    [
        ([create_policy_notice(0x1A)], {}),
        ([create_raw_extension("2.5.29.19", bytes.fromhex("3003010100"))], {}),
        ([], {"padding": padding.PSS(padding.MGF1(hashes.SHA256()), 32)}),
        ([create_purposes(CLIENT_OID)], {}),
        ([create_purposes(LOGON_OID, "1.3.6.1.5.5.7.3.4")], {}),
    ],
    ids=["non-ascii notice", "explicit CA:FALSE", "issued with PSS", "client", "e-mail"],
)
def test_unusual_certificate_signs_validly(run_cli, directory, extensions, options):
    pki.write_pkcs12(directory / "me.p12", issue_certificate(SIGNING_USAGE, *extensions, **options))
    assert run_cli(*SIGN).exit_code == 0
    assert run_cli(*COUNTERSIGN).exit_code == 0
    assert pki.validate_signatures(directory / "b.pdf") == [True, True]
    assert run_pdfsig("b.pdf") == [
        ("Invented Examiner", VALID_SIGNATURE_STATUS),
        ("Invented Reviewer", VALID_SIGNATURE_STATUS),
    ]


def test_certificate_with_non_ascii_ia5_notice_signs(run_cli, directory):
    identity = issue_certificate(SIGNING_USAGE, create_policy_notice(0x16))
    pki.write_pkcs12(directory / "me.p12", identity)
    assert run_cli(*SIGN).exit_code == 0
    assert run_pdfsig("a.pdf") == [("Invented Examiner", VALID_SIGNATURE_STATUS), None]


@pytest.mark.parametrize(
    ("extensions", "options", "message"),
    [
        ([LOGON_USAGE, create_purposes(CLIENT_OID, LOGON_OID)], {}, "not issued for signing"),
        ([LOGON_USAGE, create_purposes(CLIENT_OID)], {}, "not issued for signing"),
        ([LOGON_USAGE, create_purposes(LOGON_OID, "2.5.29.37.0")], {}, "not issued for signing"),
        ([create_purposes(EFS_OID)], {}, "not issued for signing"),
        ([SIGNING_USAGE, create_purposes("1.3.6.1.5.5.7.3.1")], {}, "not issued for signing"),
        ([SIGNING_USAGE], {"key": rsa.generate_private_key(65537, 1024)}, "key of 1,024 bits"),
        ([SIGNING_USAGE], {"key": ec.generate_private_key(ec.SECP192R1())}, "key of 192 bits"),
        ([create_raw_extension("1.2.3.4", b"\5\0")], {"critical": True}, "not standard (1.2.3.4)"),
        ([create_raw_extension("2.5.29.15", b"\5\0")], {}, "that Cutscore cannot read"),
    ],
)
def test_unsuitable_certificate_is_refused(get_cli_error, directory, extensions, options, message):
    pki.write_pkcs12(directory / "me.p12", issue_certificate(*extensions, **options))
    assert message in get_cli_error(*SIGN)


def run_openssl(command):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    environment = os.environ | {"OPENSSL_CONF": ""}  # The default file may not be installed.
    subprocess.run(["openssl", *command.split()], check=True, capture_output=True, env=environment)


EXPORT_PKCS12 = "pkcs12 -export -inkey k -in c -out me.p12 -passout env:CUTSCORE_SIGNING_PASSPHRASE"


def test_key_restricted_to_pss_is_refused(get_cli_error):
    run_openssl("req -x509 -newkey rsa-pss -nodes -subj /CN=A -keyout k -out c")
    run_openssl(EXPORT_PKCS12)
    assert "restricted to RSA-PSS" in get_cli_error(*SIGN)


def test_certificate_issued_with_sha1_is_refused(get_cli_error):
    run_openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=Root -keyout k -out root")
    run_openssl("req -x509 -key k -subj /CN=A -CA root -CAkey k -sha1 -out c")
    run_openssl(EXPORT_PKCS12)
    assert "obsolete SHA1" in get_cli_error(*SIGN)


@pytest.mark.parametrize(
    ("usage", "days"),
    [(ENCRYPTION_USAGE, (-1, 1)), (LOGON_USAGE, (-1, 9)), (SIGNING_USAGE, (-9, -2))],
)
def test_signing_key_is_found_after_another_key(run_cli, directory, usage, days):
    identities = issue_certificate(usage, validity_days=days), issue_certificate(SIGNING_USAGE)
    pki.write_pkcs12(directory / "me.p12", *identities)
    assert run_cli(*SIGN).exit_code == 0
    assert pki.validate_signatures(directory / "a.pdf") == [True]


def test_pkcs12_without_one_usable_signer_is_refused(get_cli_error, directory):
    signer = issue_certificate(SIGNING_USAGE)
    pki.write_pkcs12(directory / "me.p12", signer, issue_certificate(SIGNING_USAGE, name="Other"))
    assert "more than one name" in get_cli_error(*SIGN)
    pki.write_pkcs12(directory / "me.p12", issue_certificate(ENCRYPTION_USAGE), (None, signer[1]))
    assert "holds several certificates" in get_cli_error(*SIGN)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has another syntax for TZ")
def test_posix_time_zone_signs_with_its_offset(directory):
    command = [sys.executable, ROOT / "main.py", *SIGN, "--password"]
    environment = os.environ | {"TZ": "NST3:30"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    with pypdfium2.PdfDocument("a.pdf", PDF_PASSWORD) as document:
        assert document.get_metadata_value("ModDate").endswith("-03'30'")
    assert pki.validate_signatures(directory / "a.pdf", PDF_PASSWORD) == [True]


def test_countersign_accepts_appended_validation_data(run_cli, directory):
    run_cli(*SIGN)
    pki.append_validation_data(directory / "a.pdf")
    assert run_cli(*COUNTERSIGN).exit_code == 0
    assert pki.validate_signatures(directory / "b.pdf") == [True, True]
    assert [verdict for _, verdict in run_pdfsig("b.pdf")] == [
        VALID_SIGNATURE_STATUS,
        VALID_SIGNATURE_STATUS,
    ]


def test_countersign_refuses_page_change_before_validation_data(run_cli, get_cli_error, directory):
    run_cli(*SIGN)
    pki.append_page_change(directory / "a.pdf")
    pki.append_validation_data(directory / "a.pdf")
    assert "changed since it was signed" in get_cli_error(*COUNTERSIGN)


def create_lock(action, names=None, **options):
    return {"field_options": {"field_mdp_spec": fields.FieldMDPSpec(action, names), **options}}


@pytest.mark.parametrize(
    "options",
    [
        {"certify": True, "docmdp_permissions": fields.MDPPerm.NO_CHANGES},
        create_lock(fields.FieldMDPAction.ALL),
        create_lock(fields.FieldMDPAction.INCLUDE, ["Second"]),
        create_lock(fields.FieldMDPAction.EXCLUDE, ["First"]),
        create_lock(
            fields.FieldMDPAction.INCLUDE, ["X"], doc_mdp_update_value=fields.MDPPerm.NO_CHANGES
        ),
    ],
)
def test_countersign_refuses_locked_pdf(get_cli_error, directory, options):
    (directory / "a.pdf").write_bytes(create_plain_pdf())
    pki.sign_externally(directory / "a.pdf", "me.p12", **options)
    assert "certified or locked against changes" in get_cli_error(*COUNTERSIGN)


@pytest.mark.parametrize(
    "options",
    [
        {"certify": True, "docmdp_permissions": fields.MDPPerm.FILL_FORMS},
        create_lock(fields.FieldMDPAction.EXCLUDE, ["Second"]),
    ],
)
def test_countersign_accepts_pdf_that_permits_signing(run_cli, directory, options):
    (directory / "a.pdf").write_bytes(create_plain_pdf())
    pki.sign_externally(directory / "a.pdf", "me.p12", **options)
    assert run_cli(*COUNTERSIGN).exit_code == 0
    assert pki.validate_signatures(directory / "b.pdf") == [True, True]


@pytest.mark.parametrize("options", [(), ("--password",)])
def test_signed_pdf_is_replaced_only_with_replace(run_cli, get_cli_error, directory, options):
    run_cli(*SIGN, *options)
    assert run_cli(*COUNTERSIGN).exit_code == 0
    for command in (REPORT, SIGN, COUNTERSIGN):
        assert "add --replace" in get_cli_error(*command)
    assert "digitally signed PDF" in get_cli_error("accuracy", "--system=ess", "-oa.pdf")
    assert run_cli(*COUNTERSIGN, "--replace").exit_code == 0
    assert run_cli(*REPORT, "--replace").exit_code == 0
    assert b"/ByteRange" not in (directory / "a.pdf").read_bytes()
    assert run_cli(*REPORT).exit_code == 0


def test_write_atomically_refuses_signed_pdf_unless_that_path_is_allowed(run_cli, directory):
    run_cli(*SIGN)
    with (
        signed_pdf.allow_signed_pdf_replacement(directory / "b.pdf"),
        pytest.raises(signed_pdf.SignedPdfError),
    ):
        write_atomically(directory / "a.pdf", create_plain_pdf())


@pytest.mark.parametrize("offset", [0, 1010, 1024 + 2**20 - 12])
def test_is_signed_pdf_finds_byte_range_across_chunks(directory, offset):
    (directory / "a.pdf").write_bytes(b"%PDF-" + b" " * offset + b"/ByteRange [0 10 20 30]")
    assert signed_pdf.is_signed_pdf(directory / "a.pdf")


def test_only_locked_pdfs_enter_protected_directory(run_cli, directory, fast_key_derivation):
    (directory / "protected").mkdir()
    directory_protection.protect_directory(
        directory_protection.begin_protection(directory / "protected", SIGNING_PASSPHRASE)
    )
    for options, expected_status in (((), 2), (("--password",), 0)):
        assert run_cli(*SIGN, *options, "-o", "protected/a.pdf").exit_code == expected_status
        assert run_cli(*SIGN, *options, "--replace").exit_code == 0
        assert run_cli(*COUNTERSIGN, "-o", "protected/b.pdf").exit_code == expected_status
        assert len([*directory.glob("protected/*.pdf")]) == (0 if expected_status else 2)
    assert pki.validate_signatures(directory / "protected/b.pdf", PDF_PASSWORD) == [True, True]
