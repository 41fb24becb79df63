"""Backup and restore either cover every file, or report the omitted ones and exit with status 1."""

import errno
import random
import shutil
import sys
import threading
from pathlib import Path

import pytest

from scoring.common.paths import POLICY_FILE_NAME
from scoring.store.backup import copying
from scoring.store.backup.creation import create_backup, read_manifest
from scoring.store.backup.restoration import restore_backup
from scoring.store.case_file import read_case
from scoring.store.encryption.keys import KEY_FILE
from scoring.store.saving import save_case, update_case
from tests.scoring.common.test_directories import deny_listing
from tests.support.cases import build_case
from tests.support.encryption import (
    CANARY_NAME,
    find_plaintext_leaks,
    is_encrypted,
    protect_test_directory,
)

CASE_PATHS = ("a.cutscore", "b.cutscore", "2027/c.cutscore", "2027/d.cutscore")
CASE_NUMBERS = ["a", "b", "c", "d"]


@pytest.fixture
def cases_directory(tmp_path):
    (tmp_path / "cases" / "2027").mkdir(parents=True)
    for name in CASE_PATHS:
        save_case(tmp_path / "cases" / name, build_case(number=Path(name).stem), None, "Ann")
    return tmp_path / "cases"


@pytest.fixture
def destination(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


@pytest.fixture
def target(tmp_path):
    (tmp_path / "target").mkdir()
    return tmp_path / "target"


def list_case_numbers(directory):
    return sorted(read_case(path).details.number for path in directory.rglob("*.cutscore"))


def rename_case(cases_directory):
    (cases_directory / "b.cutscore").rename(cases_directory / "renamed.cutscore")


def move_case_up(cases_directory):
    (cases_directory / "2027" / "d.cutscore").rename(cases_directory / "d.cutscore")


def rename_directory(cases_directory):
    try:
        (cases_directory / "2027").rename(cases_directory / "2028")
    except PermissionError:  # Windows denies the rename while the backup reads a file in it.
        assert sys.platform == "win32"


def reuse_name(cases_directory):
    (cases_directory / "a.cutscore").rename(cases_directory / "z.cutscore")
    (cases_directory / "b.cutscore").rename(cases_directory / "a.cutscore")


@pytest.mark.parametrize("change", [rename_case, move_case_up, rename_directory, reuse_name])
def test_backup_holds_each_case_once_after_rename_at_any_step(
    cases_directory, destination, tmp_path, change
):
    proportions = []
    create_backup(cases_directory, destination, proportions.append)
    for change_index in range(len(proportions)):
        source = shutil.copytree(cases_directory, tmp_path / str(change_index))
        indices = iter(range(1000))

        def change_once(_, indices=indices, change_index=change_index, source=source):
            if next(indices) == change_index:
                change(source)

        backup = create_backup(source, destination, change_once)
        assert (list_case_numbers(backup.directory), backup.has_problems) == (CASE_NUMBERS, False)
        assert len(read_manifest(backup.directory).files) == len(CASE_NUMBERS)


@pytest.mark.parametrize("seed", range(3))
def test_backup_during_renames_is_complete_or_reports_failure(cases_directory, destination, seed):
    rng, paths = random.Random(seed), [cases_directory / name for name in CASE_PATHS]

    def rename_random_case(_):
        index, directory = rng.randrange(4), rng.choice([cases_directory, cases_directory / "2027"])
        paths[index] = paths[index].rename(directory / f"{rng.random()}.cutscore")

    backup = create_backup(cases_directory, destination, rename_random_case)
    assert backup.failure_messages or list_case_numbers(backup.directory) == CASE_NUMBERS


def test_backup_during_saves_includes_every_case(cases_directory, destination):
    stopped, saved_cases = threading.Event(), []

    def save_repeatedly():
        while not stopped.is_set():
            path = cases_directory / CASE_PATHS[len(saved_cases) % len(CASE_PATHS)]
            purpose = str(len(saved_cases))
            saved_cases.append(
                update_case(path, lambda case, text=purpose: case.with_details(purpose=text), "Ben")
            )

    (thread := threading.Thread(target=save_repeatedly)).start()
    try:
        backups = [create_backup(cases_directory, destination) for _ in range(20)]
    finally:
        stopped.set()
        thread.join()
    assert saved_cases
    for backup in backups:
        assert (list_case_numbers(backup.directory), backup.has_problems) == (CASE_NUMBERS, False)


def test_unlistable_directory_fails_backup_and_its_restore(
    cases_directory, destination, target, run_cli
):
    with deny_listing(cases_directory / "2027"):
        result = run_cli("backup", cases_directory, "--to", destination)
    (backup,) = destination.iterdir()
    assert (result.exit_code, backup.name.endswith(" INCOMPLETE")) == (1, True)
    assert result.stdout.startswith("The backup is incomplete: 1 file or folder was not copied.")
    assert f"{cases_directory / '2027'} cannot be read" in result.stdout
    result = run_cli("restore", backup, "--to", target)
    assert (result.exit_code, list_case_numbers(target)) == (1, ["a", "b"])
    assert "2027: It could not be read when the backup was made." in result.stdout


def test_unlistable_system_directory_is_named_without_failure(
    cases_directory, destination, run_cli
):
    (directory := cases_directory / "System Volume Information").mkdir()
    with deny_listing(directory):
        result = run_cli("backup", cases_directory, "--to", destination, "--json")
    assert (result.exit_code, result.json["left_out"], result.json["files"]) == (
        0,
        [directory.name],
        4,
    )


def test_unreadable_file_is_named_and_others_are_copied(cases_directory, destination, monkeypatch):
    open_for_reading = copying.open_for_reading

    def fail_on_one_file(path):
        if path.name == "b.cutscore":
            raise OSError(errno.EIO, "Input/output error")
        return open_for_reading(path)

    monkeypatch.setattr(copying, "open_for_reading", fail_on_one_file)
    backup = create_backup(cases_directory, destination)
    assert backup.failure_messages == [
        f"{cases_directory / 'b.cutscore'} cannot be read: Input/output error."
    ]
    assert list_case_numbers(backup.directory) == ["a", "c", "d"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_broken_link_to_case_fails_backup(cases_directory, destination):
    (link := cases_directory / "e.cutscore").symlink_to(cases_directory / "absent")
    assert create_backup(cases_directory, destination).failure_messages == [
        f"{link} is not a readable file."
    ]


def test_restore_names_case_that_manifest_does_not_list(cases_directory, destination, target):
    backup = create_backup(cases_directory, destination).directory
    save_case(backup / "added.cutscore", build_case(), None, "Ann")
    failed = [
        restore_result.file
        for restore_result in restore_backup(backup, target)
        if restore_result.action == "failed"
    ]
    assert failed == ["added.cutscore"]


def test_restore_refuses_plain_document_in_protected_directory(
    cases_directory, destination, target, fast_key_derivation
):
    (cases_directory / "report.txt").write_text(CANARY_NAME)
    backup = create_backup(cases_directory, destination).directory
    protect_test_directory(target)
    failed = [
        restore_result.file
        for restore_result in restore_backup(backup, target)
        if restore_result.action == "failed"
    ]
    assert (failed, list_case_numbers(target), find_plaintext_leaks(target)) == (
        ["report.txt"],
        CASE_NUMBERS,
        [],
    )


def test_backup_refuses_encrypted_cases_without_key_file(
    cases_directory, destination, target, run_cli, fast_key_derivation
):
    protect_test_directory(cases_directory)
    shutil.copytree(
        cases_directory / "2027", target / "copied", ignore=shutil.ignore_patterns(".*")
    )
    result = run_cli("backup", target, "--to", destination)
    assert (result.exit_code, KEY_FILE in result.stderr, list(destination.iterdir())) == (
        2,
        True,
        [],
    )


def test_backup_and_restore_never_encrypt_plain_policy(
    cases_directory, destination, target, fast_key_derivation
):
    protect_test_directory(cases_directory)
    (cases_directory / POLICY_FILE_NAME).write_text("{}")
    backup = create_backup(cases_directory, destination).directory
    restore_backup(backup, target)
    assert [(directory / POLICY_FILE_NAME).read_text() for directory in (backup, target)] == [
        "{}",
        "{}",
    ]
    assert is_encrypted(target / "a.cutscore")
