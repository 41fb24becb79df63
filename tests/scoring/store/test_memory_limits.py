"""Large attachments are spooled to disk, and insufficient memory is reported as an error."""

import io
import os
import random
import subprocess
import sys
import tracemalloc
from copy import replace

import pytest

from scoring.cases.fingerprint import CaseIntegrityError
from scoring.store import attachments, spooling
from scoring.store.attachments import create_attachment, extract_attachments, read_attachment
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption import directory_protection
from scoring.store.encryption.keys import find_key
from scoring.store.spooling import EncryptedSpool
from tests.conftest import ROOT
from tests.support.cases import build_case
from tests.support.encryption import CANARY_NAME, PASSPHRASE, protect_test_directory

ATTACHMENT_BYTES = 6_000_000


def make_content(seed):
    return random.Random(seed).randbytes(ATTACHMENT_BYTES)


@pytest.fixture
def large_case_path(tmp_path, monkeypatch, fast_key_derivation):
    """An unencrypted case with four attachments, each larger than the lowered memory limit."""
    for module in (spooling, attachments):
        monkeypatch.setattr(module, "MAX_MEMORY_BYTES", 1_000_000)
    (tmp_path / "cases").mkdir()
    files = tuple(create_attachment(f"{seed}.bin", make_content(seed)) for seed in range(4))
    write_case(path := tmp_path / "cases" / "a.cutscore", replace(build_case(), attachments=files))
    return path


@pytest.mark.parametrize("seed", range(5))
def test_spool_matches_bytesio_under_random_operations(seed):
    rng, spool, expected = random.Random(seed), EncryptedSpool(), io.BytesIO()
    for _ in range(200):
        offset = rng.randint(0, len(expected.getvalue()))
        assert spool.seek(offset) == expected.seek(offset)
        data = rng.randbytes(rng.randrange(100))
        if rng.random() < 0.5:
            assert spool.write(data) == expected.write(data)
        else:
            assert spool.read(len(data)) == expected.read(len(data))
        assert spool.tell() == expected.tell()
    assert spool.read_at(0, 10**6) == expected.getvalue()


def test_spool_stores_no_plaintext():
    spool = EncryptedSpool()
    size = spool.write(CANARY_NAME.encode() * 100)
    spool._file.seek(0)
    stored = spool._file.read()
    assert (len(stored), CANARY_NAME.encode() in stored) == (size, False)


def test_large_case_round_trips_in_bounded_memory(large_case_path, tmp_path):
    original = large_case_path.read_bytes()
    tracemalloc.start()
    try:
        protect_test_directory(large_case_path.parent)
        case = read_case(large_case_path)
        write_case(large_case_path, case)
        extracted_paths = extract_attachments(case.attachments, tmp_path / "extracted")
        directory_protection.unprotect_directory(find_key(large_case_path.parent))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2 * ATTACHMENT_BYTES
    assert large_case_path.read_bytes() == original
    assert (
        read_attachment(case.attachments[3]) == extracted_paths[3].read_bytes() == make_content(3)
    )


@pytest.mark.parametrize("is_protected", [True, False])
def test_read_case_detects_damage_in_spooled_attachment(large_case_path, is_protected):
    if is_protected:
        protect_test_directory(large_case_path.parent)
    data = bytearray(large_case_path.read_bytes())
    data[-ATTACHMENT_BYTES // 2] ^= 1
    large_case_path.write_bytes(data)
    with pytest.raises(CaseIntegrityError, match="damaged"):
        read_case(large_case_path)


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space")
@pytest.mark.parametrize("command", ["score", "protect"])
def test_command_reports_insufficient_memory_for_password(tmp_path, command):
    case_path = tmp_path / "a.cutscore"
    if command == "score":
        header = b"age-encryption.org/v1\n-> scrypt %s 19\n%s\n--- %s\n"
        case_path.write_bytes(header % (b"A" * 22, b"A" * 43, b"A" * 43) + bytes(32))
    script = (
        "import resource, sys, main\n"
        "resource.setrlimit(resource.RLIMIT_AS, (500_000_000,) * 2)\n"
        "sys.exit(main.main(sys.argv[1:]))"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, command, case_path if command == "score" else tmp_path],
        cwd=ROOT,
        env=os.environ | {"CUTSCORE_PASSPHRASE": PASSPHRASE, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert (process.returncode, "not enough free memory" in process.stderr) == (2, True), (
        process.stderr
    )
