import os
import shutil
import subprocess
import sys
from copy import replace

import pytest

from scoring.common.errors import InputError, LockedError
from scoring.common.progress import CanceledError
from scoring.store.attachments import create_attachment
from scoring.store.backup.creation import MANIFEST_FILE_NAME, create_backup
from scoring.store.backup.restoration import RestoreResult, restore_backup
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption import directory_protection, file_protection, keyring
from scoring.store.encryption.keys import KEY_FILE, read_key
from scoring.store.saving import save_case, update_case
from tests.conftest import ROOT
from tests.support.cases import build_case
from tests.support.encryption import (
    CANARY_NAME,
    PASSPHRASE,
    find_plaintext_leaks,
    is_encrypted,
    protect_test_directory,
)

pytestmark = pytest.mark.usefixtures("fast_key_derivation")


@pytest.fixture
def cases_directory(tmp_path):
    (directory := tmp_path / "cases" / "2027").mkdir(parents=True)
    for path in (directory.parent / "a.cutscore", directory / "b.cutscore"):
        save_case(path, build_case(examinee=CANARY_NAME, number=path.stem), None, "A")
    (directory / "notes.txt").write_text("Invented notes")
    return directory.parent


@pytest.fixture
def destination(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


@pytest.fixture
def empty_directory(tmp_path):
    (tmp_path / "empty").mkdir()
    return tmp_path / "empty"


def read_file_contents(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    excluded_names = (MANIFEST_FILE_NAME, ".cutscore-lock")
    return {
        path.relative_to(directory): path.read_bytes()
        for path in files
        if path.name not in excluded_names
    }


def set_purpose(path, purpose):
    return update_case(path, lambda case: case.with_details(purpose=purpose), "A")


def restore_changed_files(backup, directory):
    return [
        restore_result
        for restore_result in restore_backup(backup, directory)
        if restore_result.action != "same"
    ]


def test_backup_and_restore_round_trip_all_files(cases_directory, destination, empty_directory):
    first, second = (
        create_backup(cases_directory, destination),
        create_backup(cases_directory, destination),
    )
    assert first.directory != second.directory
    assert (first.file_count, read_file_contents(first.directory)) == (
        3,
        read_file_contents(cases_directory),
    )
    assert {
        restore_result.action for restore_result in restore_backup(first.directory, empty_directory)
    } == {"restored"}
    assert read_file_contents(empty_directory) == read_file_contents(cases_directory)
    assert restore_changed_files(first.directory, empty_directory) == []


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_backup_rejects_destination_inside_source(cases_directory, destination):
    (destination / "link").symlink_to(cases_directory / "2027")
    for nested_destination in (
        cases_directory,
        cases_directory / "2027",
        destination / "link",
        destination / ".." / "cases",
    ):
        with pytest.raises(InputError, match="would be lost with it"):
            create_backup(cases_directory, nested_destination)
    (cases_directory / "loop").symlink_to(cases_directory)
    assert create_backup(cases_directory, destination).skipped_paths == ["loop"]


def test_backup_canceled_at_any_step_leaves_no_files(cases_directory, destination):
    proportions = []
    shutil.rmtree(create_backup(cases_directory, destination, proportions.append).directory)
    assert proportions == sorted(proportions)
    for cancel_index in range(len(proportions)):
        steps = iter(range(cancel_index))

        def on_progress(_, steps=steps):
            if next(steps, None) is None:
                raise CanceledError

        with pytest.raises(CanceledError):
            create_backup(cases_directory, destination, on_progress)
        assert not list(destination.iterdir())


@pytest.mark.parametrize("proportion", [0.2, 1])
def test_killed_backup_is_marked_unfinished(
    cases_directory, destination, empty_directory, proportion
):
    script = (
        "import os, sys, pathlib; from scoring.store.backup.creation import create_backup; "
        "create_backup(*map(pathlib.Path, sys.argv[1:]), "
        f"lambda s: s >= {proportion} and os._exit(9))"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", script, cases_directory, destination], cwd=ROOT
        ).returncode
        == 9
    )
    (partial_backup,) = destination.iterdir()
    assert partial_backup.name.startswith("UNFINISHED")
    with pytest.raises(InputError, match="was interrupted"):
        restore_backup(partial_backup, empty_directory)


def test_backup_failing_verification_is_deleted(cases_directory, destination):
    def corrupt_copy(proportion):
        if proportion == 0.75:
            next(destination.glob("*/a.cutscore")).write_text("Spoiled")

    with pytest.raises(InputError, match=r"a\.cutscore did not read back"):
        create_backup(cases_directory, destination, corrupt_copy)
    assert not list(destination.iterdir())


def test_restore_compares_history_not_file_name_or_time(cases_directory, destination):
    old_backup = create_backup(cases_directory, destination).directory
    edited_case = set_purpose(cases_directory / "a.cutscore", "Theft")
    new_backup = create_backup(cases_directory, destination).directory
    moved_path = (cases_directory / "a.cutscore").rename(
        cases_directory / "2027" / "moved.cutscore"
    )
    os.utime(moved_path, (1, 1))
    assert restore_changed_files(old_backup, cases_directory) == [
        RestoreResult("newer", "a.cutscore", "2027/moved.cutscore")
    ]
    assert read_case(moved_path) == edited_case
    shutil.copyfile(old_backup / "a.cutscore", moved_path)
    assert restore_changed_files(new_backup, cases_directory) == [
        RestoreResult("updated", "a.cutscore", "2027/moved.cutscore")
    ]
    assert read_case(moved_path) == edited_case


@pytest.mark.parametrize("scenario", ["diverged", "damaged", "another"])
def test_restore_keeps_both_files_when_target_differs(cases_directory, destination, scenario):
    path = cases_directory / "a.cutscore"
    original_bytes, backed_up_case = path.read_bytes(), set_purpose(path, "Theft")
    backup = create_backup(cases_directory, destination).directory
    path.write_bytes(original_bytes[:-40] if scenario == "damaged" else original_bytes)
    if scenario == "diverged":
        set_purpose(path, "Arson")
    if scenario == "another":
        write_case(path, build_case())
    (cases_directory / "2027" / "notes.txt").write_text("Other notes")
    original_contents = read_file_contents(cases_directory)
    results = {
        restore_result.file: restore_result
        for restore_result in restore_changed_files(backup, cases_directory)
    }
    assert [restore_result.action for restore_result in results.values()] == ["both", "both"]
    assert read_case(cases_directory / results["a.cutscore"].detail) == backed_up_case
    assert original_contents.items() <= read_file_contents(cases_directory).items()
    assert restore_changed_files(backup, cases_directory) == []


def test_restore_distinguishes_reused_copy_from_original(cases_directory, destination):
    first, second = cases_directory / "a.cutscore", cases_directory / "c.cutscore"
    original = read_case(first)
    original_backup = create_backup(cases_directory, destination).directory
    shutil.copy(first, second)
    update_case(second, lambda case: case.with_details(examinee="Invented Other"), "A")
    later_backup = create_backup(cases_directory, destination).directory
    first.unlink()
    assert restore_changed_files(original_backup, cases_directory) == [
        RestoreResult("restored", "a.cutscore")
    ]
    second.unlink()
    assert restore_changed_files(later_backup, cases_directory) == [
        RestoreResult("restored", "c.cutscore")
    ]
    assert read_case(first) == original


def test_restore_adds_copy_beside_case_with_damaged_attachment(cases_directory, destination):
    path, attachment = (
        cases_directory / "a.cutscore",
        create_attachment("a.txt", b"Invented words", "document"),
    )
    intact_case = update_case(path, lambda case: replace(case, attachments=(attachment,)), "A")
    backup = create_backup(cases_directory, destination).directory
    path.write_bytes(path.read_bytes().replace(b"Invented words", b"Invented wards"))
    (restore_result,) = restore_changed_files(backup, cases_directory)
    assert read_case(cases_directory / restore_result.detail) == intact_case


def test_restore_of_damaged_backup_copies_intact_files_and_reports_rest(
    cases_directory, destination, empty_directory, run_cli
):
    backup = run_cli("backup", cases_directory, "--to", destination, "--json").json["folder"]
    (next(destination.iterdir()) / "2027" / "notes.txt").write_text("Changed")
    (next(destination.iterdir()) / "a.cutscore").unlink()
    result = run_cli("restore", backup, "--to", empty_directory)
    assert result.exit_code == 1
    assert "Not restored: 2 files" in result.stdout
    assert [path.name for path in read_file_contents(empty_directory)] == ["b.cutscore"]
    assert "is not a backup" in run_cli("restore", destination, "--to", empty_directory).stderr
    assert "Nothing is restored into" in run_cli("restore", backup, "--to", destination).stderr


def test_restore_rejects_manifest_path_outside_backup(
    cases_directory, destination, empty_directory
):
    manifest_path = create_backup(cases_directory, destination).directory / MANIFEST_FILE_NAME
    manifest_path.write_text(manifest_path.read_text().replace('"a.cutscore"', '"../a.cutscore"'))
    with pytest.raises(InputError, match="is damaged"):
        restore_backup(manifest_path.parent, empty_directory)


@pytest.mark.parametrize("subdirectory", [".", "2027"])
def test_backup_of_locked_directory_includes_key(
    cases_directory, destination, empty_directory, user_directory, subdirectory
):
    case = read_case(cases_directory / "2027" / "b.cutscore")
    protect_test_directory(cases_directory, locked=True)
    backup = create_backup(cases_directory / subdirectory, destination)
    shutil.rmtree(cases_directory)
    with pytest.raises(LockedError) as exc_info:
        restore_backup(backup.directory, empty_directory)
    assert not read_file_contents(empty_directory)
    exc_info.value.unlock(PASSPHRASE)
    restore_backup(backup.directory, empty_directory)
    file_protection.reset_protection_state()
    keyring.unlock_key([read_key(empty_directory)], PASSPHRASE)
    assert read_case(next(empty_directory.rglob("b.cutscore"))) == case
    assert backup.is_protected
    assert find_plaintext_leaks(destination, empty_directory, user_directory) == []


def test_backup_and_restore_encrypt_plain_case_in_protected_directory(
    cases_directory, destination, empty_directory
):
    plain_backup = create_backup(cases_directory, destination).directory
    protect_test_directory(cases_directory)
    (cases_directory / "a.cutscore").unlink()
    assert restore_changed_files(plain_backup, cases_directory) == [
        RestoreResult("restored", "a.cutscore")
    ]
    assert find_plaintext_leaks(cases_directory) == []
    shutil.copy(plain_backup / "a.cutscore", cases_directory / "stray.cutscore")
    assert find_plaintext_leaks(create_backup(cases_directory, empty_directory).directory) == []


def test_restore_of_protected_backup_requires_and_uses_target_key(
    cases_directory, destination, empty_directory
):
    protect_test_directory(cases_directory)
    backup = create_backup(cases_directory, destination).directory
    write_case(empty_directory / "c.cutscore", build_case())
    with pytest.raises(InputError, match="Protect that folder first"):
        restore_backup(backup, empty_directory)
    assert len(read_file_contents(empty_directory)) == 1
    protect_test_directory(empty_directory)
    key = read_key(empty_directory)
    restore_backup(backup, empty_directory)
    file_protection.reset_protection_state()
    keyring.unlock_key([key], PASSPHRASE)
    assert (read_key(empty_directory), is_encrypted(empty_directory / "a.cutscore")) == (key, True)
    assert read_case(empty_directory / "a.cutscore").details.examinee == CANARY_NAME


@pytest.mark.parametrize("damage_key_file", [os.unlink, lambda path: path.write_text("Damaged")])
def test_restore_replaces_missing_or_damaged_key_file(
    cases_directory, destination, damage_key_file
):
    protect_test_directory(cases_directory)
    key, backup = read_key(cases_directory), create_backup(cases_directory, destination).directory
    damage_key_file(cases_directory / KEY_FILE)
    assert restore_changed_files(backup, cases_directory) == [RestoreResult("restored", KEY_FILE)]
    assert read_key(cases_directory) == key


@pytest.mark.parametrize("is_protected", [False, True])
def test_backup_reports_damaged_case(
    cases_directory, destination, run_cli, monkeypatch, is_protected
):
    path, chart = (
        cases_directory / "2027" / "b.cutscore",
        create_attachment("a.txt", bytes(400_000), "document"),
    )
    update_case(path, lambda case: replace(case, attachments=(chart,)), "A")
    if is_protected:
        protect_test_directory(cases_directory, locked=True)
    data = bytearray(path.read_bytes())
    data[-1000] ^= 1
    path.write_bytes(data)
    assert (
        run_cli("backup", cases_directory, "--to", destination, "--json").json["unchecked"]
        == 2 * is_protected
    )
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    result = run_cli("backup", cases_directory, "--to", destination)
    assert result.exit_code == 1
    assert "In 2027: b.cutscore is damaged" in result.stdout
    assert "a.cutscore" not in result.stdout


def test_restore_of_old_backup_keeps_current_passphrase(
    cases_directory, destination, run_cli, monkeypatch
):
    protect_test_directory(cases_directory)
    backup = create_backup(cases_directory, destination).directory
    directory_protection.change_passphrase(read_key(cases_directory), "the present one")
    moved_path = (cases_directory / "a.cutscore").rename(destination / "a.cutscore")
    file_protection.reset_protection_state()
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    assert run_cli("score", backup / "a.cutscore").exit_code == 0
    assert file_protection.find_private_copy_key(None).directory == cases_directory
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", "the present one")
    assert run_cli("score", moved_path).exit_code == 0
    assert run_cli("restore", backup, "--to", cases_directory).exit_code == 0
    assert run_cli("score", cases_directory / "a.cutscore").exit_code == 0
