"""Saving, protection and backup with real Win32 handles, drives and access lists."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from scoring.common import file_access
from scoring.common.atomic_write import replace_file
from scoring.common.errors import InputError, UnreachableError
from scoring.common.file_access import extend_path, open_for_reading
from scoring.common.output_guard import stat_if_exists
from scoring.store import disk
from scoring.store.backup.creation import create_backup
from scoring.store.backup.restoration import restore_backup
from scoring.store.case_file import read_case
from scoring.store.encryption import directory_protection
from scoring.store.encryption.keys import read_key
from scoring.store.saving import save_case, update_case
from tests.support.cases import build_case
from tests.support.encryption import CANARY_NAME, PASSPHRASE, find_plaintext_leaks
from tests.support.windows_calls import (
    SHARE_ALL,
    SHARE_NONE,
    SHARE_READ_WRITE,
    find_absent_drive,
    get_access_list,
    hold_open,
    set_access_list,
    windows_only,
)

pytestmark = windows_only


@pytest.fixture
def case_path(tmp_path):
    (path := tmp_path / "cases" / "a.cutscore").parent.mkdir()
    save_case(path, build_case(examinee=CANARY_NAME), None, "Ann")
    return path


@pytest.fixture
def destination(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setattr(file_access, "BUSY_TIMEOUT_SECONDS", 0.1)


def set_purpose(path, purpose):
    update_case(path, lambda case: case.with_details(purpose=purpose), "Ann")


@pytest.mark.parametrize("share_mode", [SHARE_READ_WRITE, SHARE_ALL])
def test_save_waits_for_reader_to_close(case_path, share_mode):
    with hold_open(case_path, share_mode, release_after_seconds=1.5):
        set_purpose(case_path, "Theft")
    assert read_case(case_path).details.purpose == "Theft"
    assert set(os.listdir(case_path.parent)) <= {"a.cutscore", ".cutscore-lock"}  # noqa: PTH208


def test_save_blocked_past_timeout_keeps_old_file(case_path, short_timeout):
    expected = case_path.read_bytes()
    with hold_open(case_path), pytest.raises(InputError, match="another program has it open"):
        set_purpose(case_path, "Theft")
    assert case_path.read_bytes() == expected
    assert not list(case_path.parent.glob("*-draft"))


def test_case_open_for_reading_can_be_renamed(case_path):
    with disk.open_decrypted(case_path) as file:
        renamed = case_path.rename(case_path.with_stem("b"))
        assert file.read() == disk.read_stored_bytes(renamed)


def test_open_for_reading_waits_for_exclusive_handle(case_path):
    expected = case_path.read_bytes()
    with hold_open(case_path, SHARE_NONE, 0.2), open_for_reading(case_path) as file:
        assert file.read() == expected


def test_protect_reports_every_plain_file_that_scanner_holds(
    case_path, fast_key_derivation, short_timeout
):
    key = directory_protection.begin_protection(case_path.parent, PASSPHRASE)
    with hold_open(case_path, SHARE_ALL):
        problems = directory_protection.protect_directory(key).problems
        assert len(problems) == len(find_plaintext_leaks(case_path.parent))
    assert directory_protection.protect_directory(read_key(case_path.parent)).problems == []
    assert find_plaintext_leaks(case_path.parent) == []


def test_save_keeps_access_list(case_path):
    default_access_list = get_access_list(case_path)
    set_access_list(case_path, "D:P(A;;FA;;;WD)")
    expected = get_access_list(case_path)
    set_purpose(case_path, "Theft")
    assert get_access_list(case_path) == expected != default_access_list


@pytest.mark.parametrize("read", [stat_if_exists, read_case, lambda path: read_key(path.parent)])
def test_absent_drive_is_unreachable_and_not_missing(read):
    with pytest.raises(UnreachableError):
        read(Path(find_absent_drive(), "cases", "a.cutscore"))


def test_absent_directory_on_present_drive_is_missing(tmp_path):
    path = tmp_path / "absent" / "a.cutscore"
    assert (stat_if_exists(path), read_key(path.parent)) == (None, None)
    with pytest.raises(disk.MissingFileError):
        read_case(path)


def test_extend_path_prefixes_only_long_paths():
    long_name = "x" * 250
    assert str(extend_path(r"C:\a\b")) == r"C:\a\b"
    assert str(extend_path(f"C:/a/../{long_name}")) == rf"\\?\C:\{long_name}"
    assert str(extend_path(rf"\\server\share\{long_name}")) == rf"\\?\UNC\server\share\{long_name}"
    assert extend_path(extend_path(rf"C:\{long_name}")) == extend_path(rf"C:\{long_name}")


def test_temporary_file_beside_259_character_path_has_extended_name(tmp_path):
    directory = tmp_path / ("d" * (247 - len(str(tmp_path)) - 1))
    directory.mkdir()
    names = []
    replace_file(path := directory / "ab.cutscore", lambda file: names.append(str(file.name)))
    assert (len(str(path)), names[0][:4], path.read_bytes()) == (259, "\\\\?\\", b"")


def test_backup_and_restore_handle_259_character_path(tmp_path, destination):
    source, target = tmp_path / "source", tmp_path / "target"
    relative_path = Path("d" * (247 - len(str(source)) - 1), "ab.cutscore")
    (source / relative_path).parent.mkdir(parents=True)
    target.mkdir()
    expected = save_case(source / relative_path, build_case(), None, "Ann").case
    results = restore_backup(create_backup(source, destination).directory, target)
    assert [restore_result.action for restore_result in results] == ["restored"]
    assert read_case(target / relative_path) == expected


def test_backup_inherits_access_list_of_destination(case_path, destination):
    (sibling := destination / "sibling").mkdir()
    backup = create_backup(case_path.parent, destination)
    assert get_access_list(backup.directory) == get_access_list(sibling)


@pytest.mark.parametrize("release_after_seconds", [0.3, None])
def test_verified_backup_survives_blocked_rename(
    case_path, destination, tmp_path, monkeypatch, release_after_seconds
):
    if release_after_seconds is None:
        monkeypatch.setattr(file_access, "BUSY_TIMEOUT_SECONDS", 0.1)
    with ExitStack() as handles:

        def hold_backup(proportion):
            if proportion == 1:  # Wine blocks the rename only for a handle to the directory itself.
                handles.enter_context(
                    hold_open(next(destination.iterdir()), SHARE_READ_WRITE, release_after_seconds)
                )

        backup = create_backup(case_path.parent, destination, hold_backup)
    assert backup.directory.name.startswith("UNFINISHED") == (release_after_seconds is None)
    (target := tmp_path / "target").mkdir()
    assert [
        restore_result.action for restore_result in restore_backup(backup.directory, target)
    ] == ["restored"]


def test_backup_names_exclusively_held_file(case_path, destination, run_cli):
    (document := case_path.with_name("notes.docx")).touch()
    with hold_open(document, SHARE_NONE):
        result = run_cli("backup", case_path.parent, "--to", destination, "--json")
    assert (result.exit_code, result.json["files"]) == (1, 1)
    assert [str(document) in message for message in result.json["failed"]] == [True]
