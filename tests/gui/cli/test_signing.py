import json
import subprocess
import sys
from copy import replace

import pypdfium2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from scoring.cases.case import get_current_time
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.reviews import Checklist, ReviewStatement, SignOff
from scoring.store.case_file import write_case
from tests.conftest import ROOT
from tests.support.cases import build_case, build_review
from tests.support.signatures import (
    PDF_PASSWORD,
    SIGNING_PASSPHRASE,
    VALID_SIGNATURE_STATUS,
    run_pdfsig,
    write_certificate,
)

SIGN = ("report", "a.cutscore", "--sign", "me.p12")
COUNTERSIGN = ("countersign", "a.pdf", "--sign", "other.p12", "-o", "b.pdf")
EXAMINER_SIGNATURE, REVIEWER_SIGNATURE = (
    ("Invented Examiner", VALID_SIGNATURE_STATUS),
    ("Invented Reviewer", VALID_SIGNATURE_STATUS),
)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUTSCORE_SIGNING_PASSPHRASE", SIGNING_PASSPHRASE)
    monkeypatch.setenv("CUTSCORE_PDF_PASSWORD", PDF_PASSWORD)
    write_case(tmp_path / "a.cutscore", finalize_case(build_case(), "Invented Examiner"))
    write_certificate(tmp_path / "me.p12")
    write_certificate(tmp_path / "other.p12", "Invented Reviewer")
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


def read_last_page(path):
    """Return the text of the last page, including its signature appearances."""
    with pypdfium2.PdfDocument(path) as pdf:
        pypdfium2.raw.FPDFPage_Flatten(pdf[len(pdf) - 1], 0)
        return pdf[len(pdf) - 1].get_textpage().get_text_range()


@pytest.mark.parametrize("layout", ["full", "letter"])
def test_sign_and_countersign_are_valid_and_detect_tampering(
    run_cli, get_cli_error, directory, layout
):
    assert run_cli(*SIGN, "--layout", layout, "-o", "a.pdf").exit_code == 0
    assert run_pdfsig("a.pdf") == [EXAMINER_SIGNATURE, None]
    assert "Certificate issued by Invented Authority" in read_last_page("a.pdf")
    assert run_cli(*COUNTERSIGN).exit_code == 0
    assert run_pdfsig("b.pdf") == [EXAMINER_SIGNATURE, REVIEWER_SIGNATURE]
    signed_bytes = (directory / "a.pdf").read_bytes()
    assert (directory / "b.pdf").read_bytes().startswith(signed_bytes)
    (directory / "a.pdf").write_bytes(
        signed_bytes.replace(b"/MediaBox [ 0 0", b"/MediaBox [ 1 0", 1)
    )
    assert run_pdfsig("a.pdf") == [("Invented Examiner", "Digest Mismatch."), None]
    assert "changed since it was signed" in get_cli_error(*COUNTERSIGN)
    (directory / "a.pdf").write_bytes(signed_bytes + b"% more\n")
    assert "a.pdf" in get_cli_error(*COUNTERSIGN)


def test_encrypted_pdf_accepts_both_signatures(
    run_cli, get_cli_error, directory, user_directory, monkeypatch
):
    stdout = run_cli(*SIGN, "--password", "-o", "a.pdf").stdout + run_cli(*COUNTERSIGN).stdout
    assert run_pdfsig("b.pdf", PDF_PASSWORD) == [EXAMINER_SIGNATURE, REVIEWER_SIGNATURE]
    data = (directory / "b.pdf").read_bytes()
    assert b"/AESV3" in data
    with pytest.raises(pypdfium2.PdfiumError, match="password"):
        pypdfium2.PdfDocument(data)
    with pypdfium2.PdfDocument(data, PDF_PASSWORD) as pdf:
        assert "Invented Examinee" in pdf[0].get_textpage().get_text_range()
    file_contents = [
        path.read_bytes() for root in (directory, user_directory) for path in root.rglob("*.*")
    ]
    for secret in (SIGNING_PASSPHRASE, PDF_PASSWORD):
        assert not any(secret.encode() in content for content in (*file_contents, stdout.encode()))
    monkeypatch.setenv("CUTSCORE_PDF_PASSWORD", "something else")
    assert "not the password of a.pdf" in get_cli_error(*COUNTERSIGN)


def test_draft_report_can_be_encrypted_but_not_signed(run_cli, get_cli_error, directory):
    final = finalize_case(build_case(), "A")
    write_case(directory / "a.cutscore", finalize_case(amend_case(final, "A", "Typo"), "A"))
    assert "Nothing was signed" in get_cli_error(*SIGN, "--as-of", "1", "-o", "a.pdf")
    assert "only a PDF" in get_cli_error(*SIGN, "-o", "a.docx")
    assert "only a PDF" in get_cli_error("report", "a.cutscore", "--password", "-o", "a.docx")
    write_case(directory / "a.cutscore", build_case())
    assert "Nothing was signed" in get_cli_error(*SIGN, "-o", "a.pdf")
    assert run_cli("report", "a.cutscore", "--password", "-o", "a.pdf").exit_code == 0
    assert b"/AESV3" in (directory / "a.pdf").read_bytes()


def test_review_signing_requires_valid_verdict(run_cli, get_cli_error, directory):
    case = finalize_case(build_case(), "Invented Examiner")
    review = build_review(case)
    decided = replace(
        review,
        sign_off=SignOff(
            timestamp=get_current_time(),
            user_name="R",
            checklist=Checklist(),
            verdict="supported",
            reasons="Yes.",
        ),
    )
    command = ("compare", "a.cutscore", "--review", "1", "--sign", "other.p12", "-o", "a.pdf")
    for invalid_review in (
        review,
        replace(
            decided,
            void_statement=ReviewStatement(
                user_name="A", timestamp=get_current_time(), text="Wrong"
            ),
        ),
    ):
        write_case(directory / "a.cutscore", replace(case, reviews=(invalid_review,)))
        assert "Nothing was signed" in get_cli_error(*command)
    write_case(directory / "a.cutscore", replace(case, reviews=(decided,)))
    assert "Name one with -o" in get_cli_error(*command[:-2])
    assert run_cli(*command).exit_code == 0
    assert run_pdfsig("a.pdf") == [REVIEWER_SIGNATURE, None]


@pytest.mark.parametrize(
    ("certificate_options", "message"),
    [
        ({"passphrase": "other words"}, "not the passphrase of me.p12"),
        ({"validity_days": (-9, -2)}, "expired on"),
        ({"validity_days": (2, 9)}, "not valid until"),
        ({"include_key": False}, "without its private key"),
        ({"key_usage": x509.KeyUsage(False, False, True, *[False] * 6)}, "not issued for signing"),
    ],
)
def test_sign_with_unusable_certificate_reports_reason(
    get_cli_error, directory, certificate_options, message
):
    write_certificate(directory / "me.p12", **certificate_options)
    assert message in get_cli_error(*SIGN, "-o", "a.pdf")


def test_sign_rejects_files_that_are_not_pkcs12(get_cli_error, directory):
    certificate, pkcs12_bytes = (
        write_certificate(directory / "me.p12"),
        (directory / "me.p12").read_bytes(),
    )
    for data in (b"", b"Invented words", pkcs12_bytes[:300], b"%PDF-1.7"):
        (directory / "me.p12").write_bytes(data)
        assert "is not a certificate file" in get_cli_error(*SIGN, "-o", "a.pdf")
    for encoding in (Encoding.PEM, Encoding.DER):
        (directory / "me.p12").write_bytes(certificate.public_bytes(encoding))
        assert "without its private key" in get_cli_error(*SIGN, "-o", "a.pdf")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("Łukasz <b>Иван</b> (R)", "Digitally signed by Łukasz <b>Иван</b> (R)"),
        ("สมชาย", "Digitally signed: see the certificate"),
    ],
)
def test_sign_accepts_non_latin_signer_name(run_cli, directory, monkeypatch, name, line):
    monkeypatch.delenv("CUTSCORE_SIGNING_PASSPHRASE")
    write_certificate(directory / "me.p12", name, passphrase="")
    assert run_cli(*SIGN, "-o", "a.pdf").exit_code == 0
    assert line in read_last_page("a.pdf")
    assert run_pdfsig("a.pdf") == [(name, VALID_SIGNATURE_STATUS), None]


def test_countersign_rejects_ineligible_pdfs(run_cli, get_cli_error, directory):
    run_cli("report", "a.cutscore", "-o", "a.pdf")
    assert "no digital signature yet" in get_cli_error(*COUNTERSIGN)
    run_cli(*SIGN, "-o", "a.pdf")
    assert "already signed with this" in get_cli_error(
        "countersign", "a.pdf", "--sign=me.p12", "-ob.pdf"
    )
    run_cli(*COUNTERSIGN)
    assert "no empty signature" in get_cli_error("countersign", "b.pdf", "--sign=me.p12", "-oc.pdf")
    (directory / "a.pdf").write_bytes(b"%PDF-1.7 and no more")
    assert "not a PDF, or it is damaged" in get_cli_error(*COUNTERSIGN)


def test_self_signed_certificate_signs_and_overwrites_no_file(run_cli, get_cli_error):
    command = ("certificate", "--name", "Invented Dvořák", "-o")
    assert "does not prove who that is" in run_cli(*command, "new.p12").stdout
    assert "never replaces a file" in get_cli_error(*command, "me.p12")
    assert "ends in .p12" in get_cli_error(*command, "new.txt")
    for name, message in (
        (" ", "needs the signer's name"),
        ("x" * 65, "too long"),
        ("A محمد", "mix"),
    ):
        assert message in get_cli_error("certificate", "--name", name, "-o", "b.p12")
    run_cli("report", "a.cutscore", "--sign", "new.p12", "-o", "a.pdf")
    assert "Self-signed certificate" in read_last_page("a.pdf")
    assert run_pdfsig("a.pdf") == [("Invented Dvořák", VALID_SIGNATURE_STATUS), None]


AUDIT_HOOK_SCRIPT = """
import json, socket, sys
events = []
def watch(event, details):
    if event.startswith("socket.") and (event, *details[1:2]) != ("socket.__new__", socket.AF_UNIX):
        events.append(event)
        raise OSError("no sockets here")
sys.addaudithook(watch)
from main import main
loaded = []
for command in json.loads(sys.argv[1]):
    assert main(command) == 0
    loaded.append(sorted({"aiohttp", "asn1crypto", "cryptography", "pyhanko"} & set(sys.modules)))
print(json.dumps([events, loaded]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="there, an event loop's own pipe is a socket")
def test_signing_opens_no_network_socket_and_imports_lazily(directory):
    """Allow only the unnamed local socket pair that asyncio creates to wake its event loop."""
    commands = [("score", "a.cutscore"), ("report", "a.cutscore", "-o", "plain.pdf")]
    commands += [(*SIGN, "--password", "-o", "a.pdf"), COUNTERSIGN]
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{AUDIT_HOOK_SCRIPT}"
    command = [sys.executable, "-c", script, json.dumps(commands)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    events, loaded = json.loads(result.stdout.splitlines()[-1])
    assert (events, loaded[:2]) == ([], [[], []])
    assert "pyhanko" in loaded[2]
