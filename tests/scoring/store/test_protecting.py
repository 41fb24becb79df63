"""Directory protection: encryption, rejected operations and safety against data loss."""

import errno
import io
import json
import random
import shutil
import subprocess
import sys
import zipfile
from copy import replace
from functools import partial

import pytest

from scoring.archive import listing as archive
from scoring.archive.listing import read_archive
from scoring.cases.fingerprint import CaseIntegrityError
from scoring.cases.preferences import read_preferences, update_preferences
from scoring.cases.templates import create_template
from scoring.common.errors import InputError, LockedError, WrongPassphraseError
from scoring.common.storage import write_atomically
from scoring.store.attachments import create_attachment, read_attachment
from scoring.store.case_file import is_case_file, read_case, read_case_metadata, write_case
from scoring.store.encryption import age, directory_protection, file_protection, keyring
from scoring.store.encryption.age import decrypt_with_passphrase
from scoring.store.encryption.file_protection import PLAIN, create_file_passphrase, get_protection
from scoring.store.encryption.keys import KEY_FILE, DamagedKeyError, find_key
from scoring.store.saving import read_newer_case, save_case
from scoring.store.user_data.private_data_cleanup import clean_up_private_data, refresh_protection
from scoring.store.user_data.recovery import RecoveryFile
from scoring.store.user_data.review_drafts import ReviewDraft, load_drafts, save_draft
from scoring.store.user_data.templates import load_templates, save_template
from tests.conftest import ROOT
from tests.support.cases import build_case, build_review
from tests.support.encryption import (
    CANARY_NAME,
    PASSPHRASE,
    find_plaintext_leaks,
    is_encrypted,
    protect_test_directory,
)

pytestmark = pytest.mark.usefixtures("fast_key_derivation")

CHART_DATA = random.Random(1).randbytes(400_000)


@pytest.fixture
def case():
    return build_case(examinee=CANARY_NAME, private_notes=f"{CANARY_NAME} is invented.")


@pytest.fixture
def directory(tmp_path, case, monkeypatch):
    monkeypatch.setattr(archive, "is_stamp_stable", lambda *_: True)
    directory = tmp_path / "cases"
    (directory / "2026").mkdir(parents=True)
    write_case(directory / "a.cutscore", case)
    case_with_chart = replace(
        build_case(examinee=CANARY_NAME, number="2"),
        attachments=(create_attachment("c", CHART_DATA),),
    )
    write_case(directory / "2026" / "b.cutscore", case_with_chart)
    return directory


def unlock_and_retry(operation, passphrase=PASSPHRASE):
    with pytest.raises(LockedError, match="is locked") as exc_info:
        operation()
    exc_info.value.unlock(passphrase)
    return operation()


def read_file_contents(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != ".cutscore-lock"}


def test_protect_and_unprotect_round_trip_every_case(directory):
    (directory / "cut.cutscore").write_bytes((directory / "a.cutscore").read_bytes()[:900])
    shutil.copy(directory / "a.cutscore", directory / "a.cutscore.1f.bak")
    (directory / "report.pdf").write_bytes(b"%PDF-")
    original_contents = read_file_contents(directory)
    key = directory_protection.begin_protection(directory, PASSPHRASE)
    outcome = directory_protection.protect_directory(key)
    assert (outcome.changed_count, outcome.other_files) == (4, [directory / "report.pdf"])
    assert not find_plaintext_leaks(directory)
    assert directory_protection.unprotect_directory(key).changed_count == 4
    assert read_file_contents(directory) == original_contents


def test_read_case_distinguishes_locked_wrong_passphrase_and_damaged(directory, case):
    protect_test_directory(directory, locked=True)
    path = directory / "a.cutscore"
    with pytest.raises(LockedError, match=r"a\.cutscore is locked") as exc_info:
        read_case(path)
    with pytest.raises(WrongPassphraseError, match="passphrase is wrong"):
        exc_info.value.unlock("another passphrase")
    exc_info.value.unlock(PASSPHRASE)
    assert read_case(path) == case
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(CaseIntegrityError, match=r"a\.cutscore is damaged"):
        read_case(path)


def test_read_case_detects_any_changed_ciphertext_byte(directory):
    protect_test_directory(directory)
    path, rng = directory / "a.cutscore", random.Random(1)
    original_bytes = path.read_bytes()
    for offset in range(len(original_bytes)):
        path.write_bytes(
            original_bytes[:offset]
            + bytes([original_bytes[offset] ^ 1 << rng.randrange(8)])
            + original_bytes[offset + 1 :]
        )
        with pytest.raises(InputError, match="damaged"):
            read_case(path)


def test_metadata_read_skips_attachments_and_full_read_verifies_them(directory):
    protect_test_directory(directory)
    path = directory / "2026" / "b.cutscore"
    assert read_attachment(read_case(path).attachments[0]) == CHART_DATA
    original_bytes = path.read_bytes()
    path.write_bytes(original_bytes[:-9] + bytes(9))
    assert read_case_metadata(path).details.examinee == CANARY_NAME
    with pytest.raises(CaseIntegrityError):
        read_case(path)
    for corrupted_bytes in (
        original_bytes[:1000] + bytes(9) + original_bytes[1009:],
        original_bytes[:40] + b"!" + original_bytes[41:],
    ):
        path.write_bytes(corrupted_bytes)
        with pytest.raises(CaseIntegrityError):
            read_case_metadata(path)


def test_save_in_locked_directory_writes_nothing(directory, case):
    protect_test_directory(directory, locked=True)
    (directory / "new").mkdir()
    path = directory / "new" / "c.cutscore"
    with pytest.raises(LockedError):
        save_case(path, case, None, "Ann")
    assert not path.exists()
    unlock_and_retry(lambda: save_case(path, case, None, "Ann", protection=PLAIN))
    assert is_encrypted(path)


def test_save_merges_after_another_user_protects_directory(
    directory, case, user_directory, monkeypatch
):
    path, recovery = directory / "a.cutscore", RecoveryFile()
    edited = case.with_details(purpose="Theft")
    recovery.write(edited, case, path)
    with monkeypatch.context() as other_computer:
        other_computer.setenv("CUTSCORE_HOME", str(directory.parent / "theirs"))
        protect_test_directory(directory)
        save_case(path, replace(case, reviews=(build_review(case),)), case, "Bob")
        file_protection.reset_protection_state()
    with pytest.raises(LockedError):
        read_newer_case(path, case)
    clean_up_private_data()
    assert not find_plaintext_leaks(user_directory)
    saved = unlock_and_retry(lambda: save_case(path, edited, case, "Ann"))
    assert (saved.was_merged, saved.case.details.purpose, len(saved.case.reviews)) == (
        True,
        "Theft",
        1,
    )
    assert recovery.read().case == edited
    recovery.discard()
    assert not find_plaintext_leaks(directory)


def test_copied_plain_case_is_encrypted_by_save_or_listing(directory, case, user_directory):
    plaintext = (directory / "a.cutscore").read_bytes()
    protect_test_directory(directory)
    for operation in (
        lambda: save_case(directory / "late.cutscore", case, case, "Ann"),
        lambda: read_archive(directory),
    ):
        (directory / "late.cutscore").write_bytes(plaintext)
        operation()
        assert not find_plaintext_leaks(directory, user_directory)
        assert read_case(directory / "late.cutscore") == case


def test_protect_removes_plaintext_from_user_directory(directory, case, user_directory, tmp_path):
    path, series = directory / "a.cutscore", case.series[0]
    read_archive(directory)
    read_archive(tmp_path)
    case_with_note = replace(case, attachments=(create_attachment("note", CANARY_NAME.encode()),))
    files = [RecoveryFile(), RecoveryFile(), RecoveryFile()]
    files[0].write(case_with_note, case, path)
    files[1].write(case, None, None)
    files[2].write(build_case(), None, tmp_path / "elsewhere.cutscore")
    draft = ReviewDraft(
        kind="internal", reviewer=CANARY_NAME, protocol=series.protocol, sheet=series.sheet
    )
    save_draft("subject", draft, path)
    update_preferences(
        recent_files=(str(directory / f"{CANARY_NAME}.cutscore"), "/other/b.cutscore")
    )
    assert len(find_plaintext_leaks(user_directory)) == 7
    protect_test_directory(directory, locked=True)
    assert not find_plaintext_leaks(user_directory)
    assert read_preferences().recent_files == ("/other/b.cutscore",)
    assert files[2].read().case.details.number == "2027-014"
    assert unlock_and_retry(files[0].read).case == case_with_note
    assert load_drafts("subject") == [draft]
    directory_protection.unprotect_directory(find_key(directory))
    file_protection.reset_protection_state()
    assert (files[1].read().case, load_drafts("subject")) == (case, [draft])
    for file in files:
        file.discard()


def test_browsing_locked_directory_does_not_encrypt_own_templates(
    directory, case, user_directory, monkeypatch
):
    template = create_template(case.with_details(purpose=CANARY_NAME, examinee=""), "Theft", {})
    save_template(template)
    with monkeypatch.context() as other_computer:
        other_computer.setenv("CUTSCORE_HOME", str(directory.parent / "theirs"))
        protect_test_directory(directory, locked=True)
    assert refresh_protection([directory])
    assert load_templates() == [template]
    unlock_and_retry(lambda: read_archive(directory))
    assert not find_plaintext_leaks(user_directory)
    keyring.lock_keys()
    unlock_and_retry(lambda: save_template(replace(template, name="Zoo")))
    assert (load_templates()[0], find_plaintext_leaks(user_directory)) == (template, [])


def test_archive_index_never_stores_protected_case_in_plaintext(
    directory, user_directory, tmp_path
):
    protect_test_directory(directory, locked=True)
    assert [entry.status for entry in read_archive(tmp_path).entries] == ["Locked", "Locked"]
    first_archive = unlock_and_retry(lambda: read_archive(directory))
    assert len(list(user_directory.glob("indexes/*"))) == 1
    for listed_directory in (directory, directory / "2026", tmp_path):
        assert {entry.examinee for entry in read_archive(listed_directory).entries} == {CANARY_NAME}
    assert read_archive(directory) == first_archive
    assert not find_plaintext_leaks(user_directory)


def test_recovery_file_is_encrypted_when_share_is_locked_and_offline(
    directory, case, user_directory
):
    protect_test_directory(directory, locked=True)
    update_preferences(archive_directory=str(directory))
    directory.rename(directory.with_name("unplugged"))
    assert find_key(directory) is None
    for case_path in (None, directory / "a.cutscore"):
        recovery = RecoveryFile()
        recovery.write(case, None, case_path)
        assert not find_plaintext_leaks(user_directory)
        assert unlock_and_retry(recovery.read).case == case
        recovery.discard()
        keyring.lock_keys()


def test_case_copied_out_of_directory_stays_encrypted(
    directory, case, tmp_path, user_directory, monkeypatch
):
    recovery_key = protect_test_directory(directory, locked=True)
    path = tmp_path / "copy.dat"
    shutil.copy(directory / "a.cutscore", path)
    assert is_case_file(path)
    with pytest.raises(InputError, match="never replaced"):
        write_atomically(path, b"text")
    assert unlock_and_retry(lambda: read_case(path)) == case
    saved = save_case(path, case.with_details(purpose="Theft"), case, "Ann").case
    assert is_encrypted(path)
    file_protection.reset_protection_state()
    monkeypatch.setenv("CUTSCORE_HOME", str(tmp_path / "another computer"))
    with pytest.raises(WrongPassphraseError, match="apart from its folder's key file"):
        unlock_and_retry(lambda: read_case(path))
    assert (
        unlock_and_retry(
            lambda: read_case(path), f" {recovery_key[:30].lower()} {recovery_key[30:]}"
        )
        == saved
    )


def test_save_keeps_file_passphrase(case, tmp_path, user_directory):
    path = tmp_path / "sent.cutscore"
    write_case(path, case, create_file_passphrase("only for this file"))
    file_protection.reset_protection_state()
    assert unlock_and_retry(lambda: read_case(path), "only for this file") == case
    edited, recovery = case.with_details(purpose="Theft"), RecoveryFile()
    recovery.write(edited, case, path)
    assert keyring.lock_keys()
    assert get_protection(path).text == ""
    saved = unlock_and_retry(
        lambda: save_case(path, edited, case, "Ann"), "only for this file"
    ).case
    assert not find_plaintext_leaks(tmp_path, user_directory)
    file_protection.reset_protection_state()
    assert unlock_and_retry(lambda: read_case(path), "only for this file") == saved
    assert unlock_and_retry(recovery.read, "only for this file").case == edited
    recovery.discard()


def test_change_passphrase_leaves_case_files_unchanged(directory, case):
    expected_recovery_key = protect_test_directory(directory)
    original_bytes = (directory / "a.cutscore").read_bytes()
    directory_protection.change_passphrase(find_key(directory), "a newer passphrase")
    file_protection.reset_protection_state()
    with pytest.raises(WrongPassphraseError):
        unlock_and_retry(lambda: read_case(directory / "a.cutscore"))
    assert (
        unlock_and_retry(lambda: read_case(directory / "a.cutscore"), "a newer passphrase") == case
    )
    assert (directory / "a.cutscore").read_bytes() == original_bytes
    assert directory_protection.get_recovery_key(find_key(directory)) == expected_recovery_key


@pytest.mark.parametrize("key_file", ["sound", "damaged", "gone"])
def test_recovery_key_sets_new_passphrase(directory, case, key_file, tmp_path):
    (tmp_path / "other").mkdir()
    other_recovery_key, recovery_key = (
        protect_test_directory(tmp_path / "other"),
        protect_test_directory(directory, locked=True),
    )
    if key_file == "damaged":
        text = (directory / KEY_FILE).read_text()
        (directory / KEY_FILE).write_text(text.replace('"key": "YWdl', '"key": "YWdm'))
        with pytest.raises(DamagedKeyError):
            save_case(directory / "c.cutscore", case, None, "Ann")
    elif key_file == "gone":
        (directory / KEY_FILE).unlink()
        with pytest.raises(InputError, match="has no key file"):
            directory_protection.begin_protection(directory, PASSPHRASE)
    with pytest.raises(InputError, match="not the recovery key"):
        directory_protection.recover_key(directory, other_recovery_key, "a newer passphrase")
    with pytest.raises(InputError, match="mistyped"):
        directory_protection.recover_key(directory, recovery_key[:-1], "a newer passphrase")
    directory_protection.recover_key(directory, recovery_key, "a newer passphrase")
    file_protection.reset_protection_state()
    assert (
        unlock_and_retry(lambda: read_case(directory / "a.cutscore"), "a newer passphrase") == case
    )


def test_missing_key_file_blocks_unencrypted_save(directory, case):
    protect_test_directory(directory, locked=True)
    (directory / KEY_FILE).unlink()
    with pytest.raises(DamagedKeyError, match="has no key file"):
        save_case(directory / "c.cutscore", case, None, "Ann")
    assert unlock_and_retry(lambda: read_case(directory / "a.cutscore")) == case
    directory_protection.recover_key(directory, PASSPHRASE, PASSPHRASE)
    save_case(directory / "c.cutscore", case, None, "Ann")
    assert not find_plaintext_leaks(directory)


def test_subdirectory_inherits_protection_unless_it_has_own_key(directory):
    protect_test_directory(directory / "2026")
    original_bytes = (directory / "2026" / "b.cutscore").read_bytes()
    key = directory_protection.begin_protection(directory, "another passphrase")
    assert directory_protection.protect_directory(key).separately_protected == [directory / "2026"]
    (directory / "2027").mkdir()
    with pytest.raises(InputError, match="inside the protected folder"):
        directory_protection.begin_protection(directory / "2027", PASSPHRASE)
    directory_protection.unprotect_directory(key)
    assert (directory / "2026" / "b.cutscore").read_bytes() == original_bytes


def test_unprotect_keeps_key_file_when_decryption_fails(directory):
    protect_test_directory(directory)
    path = directory / "a.cutscore"
    path.write_bytes(path.read_bytes()[:-1])
    assert "is damaged" in directory_protection.unprotect_directory(find_key(directory)).problems[0]
    assert find_key(directory).state == "unprotecting"
    path.unlink()
    assert not directory_protection.unprotect_directory(find_key(directory)).problems
    assert find_key(directory) is None


@pytest.mark.parametrize("passphrase", ["short", " " * 20, "two\nlines here", "bad \udc80 bytes"])
def test_invalid_passphrase_leaves_directory_unchanged(directory, passphrase):
    original_contents = read_file_contents(directory)
    with pytest.raises(InputError, match="passphrase"):
        directory_protection.begin_protection(directory, passphrase)
    assert read_file_contents(directory) == original_contents


@pytest.mark.skipif(not shutil.which("age"), reason="the age program is not installed")
def test_age_program_decrypts_case_with_recovery_key(directory, tmp_path):
    (tmp_path / "key.txt").write_text(protect_test_directory(directory) + "\n")

    def decrypt_with_age(path):
        command = ["age", "--decrypt", "-i", "key.txt", path]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    assert (
        json.loads(decrypt_with_age(directory / "a.cutscore"))["case"]["details"]["examinee"]
        == CANARY_NAME
    )
    with zipfile.ZipFile(
        io.BytesIO(decrypt_with_age(directory / "2026" / "b.cutscore"))
    ) as package:
        (attachment,) = json.loads(package.read("case.json"))["case"]["attachments"]
        assert package.read(f"attachments/{attachment['sha256']}") == CHART_DATA


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_protection_loses_no_data_in_200_kills(tmp_path):
    command = [sys.executable, "-m", "tests.scoring.store.kill_while_protecting", tmp_path, "200"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    counts = json.loads(process.stdout)
    assert counts["kills"] == 200
    assert min(counts["half protected"], counts["half unprotected"], counts["saving"]) > 5


def test_protect_killed_at_each_step_leaves_no_plain_copy(tmp_path):
    kill_count = 3 if sys.platform == "win32" else 100  # Windows starts a process for each kill.
    module = "tests.scoring.store.kill_while_protecting"
    command = [sys.executable, "-m", module, tmp_path, str(kill_count), "--protect-only"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout)["kills"] == kill_count


@pytest.mark.parametrize("size", [100, 300_000])
@pytest.mark.parametrize("missing_bytes", [1, 200])
def test_encrypt_into_raises_when_disk_fills_near_end(size, missing_bytes):
    secret = age.SecretKey()
    age.encrypt_into(ciphertext := io.BytesIO(), bytes(size), secret.recipient)
    assert secret.decrypt(ciphertext.getvalue()) == bytes(size)

    class FullDiskFile(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > size + 200 - missing_bytes:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    with pytest.raises(OSError, match="No space"):
        age.encrypt_into(FullDiskFile(), bytes(size), secret.recipient)


def test_passphrase_decryption_retries_on_excessive_work_error(monkeypatch):
    import pyrage

    data = b"age-encryption.org/v1\n-> scrypt %s 40\n%s\n--- %s\n" % (b"A" * 22, *[b"A" * 43] * 2)
    with pytest.raises(age.ExcessiveWorkError, match="much faster computer"):
        decrypt_with_passphrase(data + bytes(32), PASSPHRASE)
    raise_excessive_work = partial(pyrage.passphrase.decrypt, data + bytes(32), PASSPHRASE)
    attempts, data = [raise_excessive_work, lambda: b"opened"], data.replace(b" 40\n", b" 10\n")
    monkeypatch.setattr(
        pyrage.passphrase, "decrypt", lambda *_: (attempts or [raise_excessive_work]).pop(0)()
    )
    assert decrypt_with_passphrase(data, PASSPHRASE) == b"opened"
    with pytest.raises(age.ExcessiveWorkError, match="much faster computer"):
        decrypt_with_passphrase(data, PASSPHRASE)
