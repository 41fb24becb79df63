"""Tests of the output guard, backup and restore on encrypted files without their key file."""

import shutil

import pytest

from scoring.common.errors import InputError
from scoring.common.protected_directories import MARKER_FILE_NAME, get_unencrypted_write_error
from scoring.store.backup import restoration
from scoring.store.backup.creation import create_backup
from scoring.store.case_file import write_case
from scoring.store.encryption import keyring
from scoring.store.encryption.keys import KEY_FILE, read_key
from tests.support.cases import build_case
from tests.support.encryption import PASSPHRASE, protect_test_directory

pytestmark = pytest.mark.usefixtures("fast_key_derivation")

PLAIN_PDF = b"%PDF-1.4\nxref\n0 0\ntrailer\n<< /Root 1 0 R >>\nstartxref\n9\n%%EOF\n"


@pytest.fixture(autouse=True)
def _set_passphrase(monkeypatch):
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)


def make_directory(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


@pytest.fixture
def root(tmp_path):
    """A protected directory whose only case is 2026/a.cutscore."""
    root = tmp_path / "parent" / "protected"
    write_case(make_directory(root / "2026") / "a.cutscore", build_case())
    protect_test_directory(root, locked=True)
    return root


@pytest.fixture
def copy_encrypted_case(root):
    return lambda path: shutil.copy(
        root / "2026" / "a.cutscore", make_directory(path.parent) / path.name
    )


@pytest.fixture
def drive(tmp_path):
    return make_directory(tmp_path / "drive")


@pytest.fixture
def import_case(run_cli, sheet_directory):
    return lambda path: run_cli(
        "import", sheet_directory / "questions.csv", "--system", "ess", "-o", path
    )


@pytest.mark.parametrize("subdirectory", ["", "2027"])
def test_import_adjacent_to_cases_without_key_file_is_refused(
    copy_encrypted_case, import_case, tmp_path, subdirectory
):
    stray_path = copy_encrypted_case(tmp_path / "copy" / "2026" / "a.cutscore")
    output = make_directory(tmp_path / "copy" / subdirectory) / "3.cutscore"
    result = import_case(output)
    assert (result.exit_code, str(stray_path) in result.stderr, output.exists()) == (2, True, False)


@pytest.mark.parametrize("inbox", ["Inbox", "Cases/Inbox"])
def test_import_beside_plain_case_ignores_adjacent_stray(
    copy_encrypted_case, import_case, tmp_path, inbox
):
    directory = make_directory(tmp_path / "Documents" / "Cases")
    write_case(directory / "1.cutscore", build_case())
    copy_encrypted_case(tmp_path / "Documents" / inbox / "a.cutscore")
    assert import_case(directory / "2.cutscore").exit_code == 0


def test_import_beside_directory_with_key_file_succeeds(root, copy_encrypted_case, import_case):
    copy_encrypted_case(root / "b.cutscore")
    assert import_case(make_directory(root.parent / "plain") / "1.cutscore").exit_code == 0


def test_unlock_writes_missing_marker(run_cli, root):
    (root / MARKER_FILE_NAME).unlink()
    assert run_cli("score", root / "2026" / "a.cutscore").exit_code == 0
    assert (root / MARKER_FILE_NAME).is_file()


def test_stray_case_in_ancestor_message_starts_with_move(copy_encrypted_case, tmp_path):
    stray_path = copy_encrypted_case(tmp_path / "user" / "a.cutscore")
    message = get_unencrypted_write_error(tmp_path / "user" / "Documents" / "log.csv")
    assert message.startswith(f"Move {stray_path} back")


def test_stray_review_blocks_only_case_writes_in_same_directory(
    run_cli, copy_encrypted_case, tmp_path, drive
):
    outbox = copy_encrypted_case(tmp_path / "outbox" / "a.cutscore-review").parent
    assert "a.cutscore-review" in get_unencrypted_write_error(outbox / "b.cutscore")
    assert run_cli("backup", outbox, "--to", drive).exit_code == 2
    for path in (outbox / "b.cutscore-review", outbox / "slips.pdf", drive / "b.cutscore"):
        assert get_unencrypted_write_error(path) is None


@pytest.mark.parametrize("name", ["a.cutscore", "a.cutscore-review"])
def test_backup_with_stray_file_is_incomplete(run_cli, copy_encrypted_case, tmp_path, drive, name):
    write_case(make_directory(tmp_path / "plain") / "1.cutscore", build_case())
    stray_path = copy_encrypted_case(tmp_path / "plain" / "inbox" / name)
    result = run_cli("backup", tmp_path / "plain", "--to", drive)
    (backup,) = drive.iterdir()
    assert (result.exit_code, str(stray_path) in result.stdout) == (1, True)
    assert backup.name.endswith("INCOMPLETE")
    assert [path.name for path in backup.rglob("*.cutscore*") if path.suffix] == ["1.cutscore"]


def test_backup_of_parent_checks_protected_subdirectory(run_cli, root, drive):
    path = root / "2026" / "a.cutscore"
    path.write_bytes(path.read_bytes()[:-20])
    result = run_cli("backup", root.parent, "--to", drive)
    assert (result.exit_code, "a.cutscore is damaged" in result.stdout) == (1, True)
    assert "subfolders are encrypted: protected." in result.stdout
    assert "Not checked" not in result.stdout
    assert "is not protected" not in result.stdout


def test_backup_of_parent_with_other_passphrase_reports_unchecked(
    run_cli, root, drive, monkeypatch
):
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", "another passphrase")
    result = run_cli("backup", root.parent, "--to", drive, "--json")
    assert (result.exit_code, result.json["unchecked"]) == (0, 1)


@pytest.fixture
def backup(root, drive):
    """A backup of `root` with reports/old.pdf, which `root` no longer has."""
    (make_directory(root / "reports") / "old.pdf").write_bytes(PLAIN_PDF)
    backup = create_backup(root, drive).directory
    shutil.rmtree(root / "reports")
    return backup


@pytest.mark.parametrize("target_kind", ["original", "lost key", "other"])
def test_restore_of_plain_document_into_protected_directory_fails(
    run_cli, root, backup, tmp_path, target_kind
):
    target = root
    if target_kind == "other":
        protect_test_directory(target := make_directory(tmp_path / "other"), locked=True)
    elif target_kind == "lost key":
        (root / KEY_FILE).unlink()
    result = run_cli("restore", backup, "--to", target)
    assert (result.exit_code, "old.pdf" in result.stdout, (target / "reports").exists()) == (
        1,
        True,
        False,
    )
    assert (target / "2026" / "a.cutscore").is_file()


@pytest.mark.parametrize("is_original_path", [True, False])
def test_restore_into_empty_directory_restores_document(
    run_cli, root, backup, tmp_path, is_original_path
):
    shutil.rmtree(root)
    target = make_directory(root if is_original_path else tmp_path / "empty")
    assert run_cli("restore", backup, "--to", target).exit_code == 0
    assert (target / "reports" / "old.pdf").read_bytes() == PLAIN_PDF


def test_restore_resumed_after_key_file_has_every_file(root, backup, tmp_path):
    target = make_directory(tmp_path / "empty")
    keyring.unlock_key([read_key(root)], PASSPHRASE)

    def cancel_after_key_file(_):
        if (target / KEY_FILE).exists():
            raise InputError("Canceled.")

    with pytest.raises(InputError, match="Canceled"):
        restoration.restore_backup(backup, target, cancel_after_key_file)
    actions = {step.file: step.action for step in restoration.restore_backup(backup, target)}
    assert actions == {"reports/old.pdf": "same", "2026/a.cutscore": "restored"}


def test_restore_of_encrypted_pdf_into_protected_directory_succeeds(run_cli, root, drive):
    from pyhanko.pdf_utils.writer import PdfFileWriter

    writer, path = PdfFileWriter(), root / "report.pdf"
    writer.encrypt("owner password", "user password")
    with path.open("wb") as file:
        writer.write(file)
    backup = create_backup(root, drive).directory
    path.unlink()
    assert (run_cli("restore", backup, "--to", root).exit_code, path.is_file()) == (0, True)


def test_restore_names_document_added_to_backup(run_cli, backup, tmp_path):
    for name in ("added.txt", "Thumbs.db"):
        (backup / name).write_text("added")
    result = run_cli("restore", backup, "--to", make_directory(tmp_path / "empty"))
    assert (result.exit_code, "added.txt" in result.stdout, "Thumbs.db" in result.stdout) == (
        1,
        True,
        False,
    )


def test_refused_batch_creates_no_reports_directory(run_cli, root, tmp_path):
    result = run_cli("batch", root, "-o", tmp_path / "results.csv", "--reports", root / "rep")
    assert (result.exit_code, (root / "rep").exists()) == (2, False)


def test_protect_problem_messages_use_passphrase_term(run_cli, root, tmp_path):
    write_case(make_directory(other := tmp_path / "other") / "b.cutscore", build_case())
    protect_test_directory(other, locked=True)
    shutil.copy(other / "b.cutscore", root)
    shutil.copy(other / KEY_FILE, root / f"{KEY_FILE} (conflicted copy)")
    (root / ".cutscore-policy").write_text("{}")
    problems = run_cli("protect", root, "--json").json["problems"]
    assert ["folder's passphrase" in problem for problem in problems] == [True] * 3
    assert not any("password" in problem for problem in problems)
