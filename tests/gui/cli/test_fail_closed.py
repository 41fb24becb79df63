"""Tests that no command writes unencrypted data into a directory that is or was protected."""

import json
import os
import shutil
from copy import replace

import msgspec
import pytest

from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.policy import NO_POLICY, FormatRule, Policy
from scoring.common.atomic_write import TEMP_FILE_SUFFIX
from scoring.common.errors import InputError
from scoring.common.protected_directories import MARKER_FILE_NAME
from scoring.review import sending
from scoring.series.protocol import Cutscores, ProtocolOptions
from scoring.store.attachments import create_attachment
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption import keyring
from scoring.store.encryption.keys import KEY_FILE, find_key
from scoring.store.policies import POLICY_NAME, find_policy, save_policy
from scoring.store.policy_acceptance import ACCEPTED_POLICY_NAME
from tests.support.cases import build_case
from tests.support.encryption import (
    CANARY_NAME,
    PASSPHRASE,
    find_plaintext_leaks,
    is_encrypted,
    protect_test_directory,
)

pytestmark = pytest.mark.usefixtures("fast_key_derivation")

FILE_PASSPHRASE = "only for this file"
NOTE = "zqxj private note"


@pytest.fixture(autouse=True)
def _passphrases(monkeypatch):
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    monkeypatch.setenv("CUTSCORE_FILE_PASSPHRASE", FILE_PASSPHRASE)


@pytest.fixture
def root(tmp_path):
    """A protected directory whose only case is 2026/a.cutscore."""
    root = tmp_path / "protected"
    for year in ("2026", "2027"):
        (root / year).mkdir(parents=True)
    case = replace(
        build_case(examinee=CANARY_NAME),
        attachments=(create_attachment("a.txt", CANARY_NAME.encode()),),
    )
    write_case(root / "2026" / "a.cutscore", case)
    protect_test_directory(root, locked=True)
    return root


@pytest.fixture
def case_path(root):
    return root / "2026" / "a.cutscore"


@pytest.fixture
def import_case(run_cli, sheet_directory):
    sheet = sheet_directory / "questions.csv"
    return lambda path: run_cli(
        "import", sheet, "--system", "ess", "--examinee", CANARY_NAME, "-o", path
    )


@pytest.fixture
def switch_computer(monkeypatch, tmp_path_factory):
    return lambda: monkeypatch.setenv("CUTSCORE_HOME", str(tmp_path_factory.mktemp("other")))


def list_files(directory):
    return {path for path in directory.rglob("*") if path.name != ".cutscore-lock"}


@pytest.mark.parametrize("has_cases", [True, False])
@pytest.mark.parametrize("evidence", ["marker", "record"])
def test_import_is_refused_after_key_file_is_deleted(
    root, case_path, import_case, switch_computer, evidence, has_cases
):
    (root / KEY_FILE).unlink()
    if evidence == "marker":
        switch_computer()
    else:
        (root / MARKER_FILE_NAME).unlink()
    if not has_cases:
        case_path.unlink()
    for directory in (root, root / "2027", root / "2026"):
        result = import_case(directory / "b.cutscore")
        assert (result.exit_code, "has no key file" in result.stderr) == (2, True)
    assert find_plaintext_leaks(root) == []


def test_import_is_encrypted_after_key_file_is_repaired(run_cli, root, import_case, monkeypatch):
    (root / KEY_FILE).unlink()
    assert run_cli("protect", root).exit_code == run_cli("unprotect", root).exit_code == 2
    monkeypatch.setenv("CUTSCORE_RECOVERY_KEY", PASSPHRASE)
    monkeypatch.setenv("CUTSCORE_NEW_PASSPHRASE", PASSPHRASE)
    assert run_cli("protect", root, "--recover").exit_code == 0
    assert import_case(root / "2027" / "b.cutscore").exit_code == 0
    assert is_encrypted(root / "2027" / "b.cutscore")


@pytest.mark.parametrize("command", ["protect", "unprotect"])
def test_lost_key_without_cases_is_resolved_by_command(
    run_cli, root, case_path, import_case, command
):
    (root / KEY_FILE).unlink()
    case_path.unlink()
    assert run_cli(command, root).exit_code == 0
    assert import_case(case_path).exit_code == 0
    assert is_encrypted(case_path) == (command == "protect")


def test_import_succeeds_after_another_computer_unprotects(
    run_cli, root, import_case, switch_computer, user_directory, monkeypatch
):
    switch_computer()
    assert run_cli("unprotect", root).exit_code == 0
    monkeypatch.setenv("CUTSCORE_HOME", str(user_directory))
    assert import_case(root / "2027" / "b.cutscore").exit_code == 0


def test_import_is_refused_while_key_file_says_unprotecting(root, import_case):
    key_file = root / KEY_FILE
    key_file.write_text(key_file.read_text().replace('"protected"', '"unprotecting"'))
    result = import_case(root / "2027" / "b.cutscore")
    assert (result.exit_code, "has not finished" in result.stderr, find_plaintext_leaks(root)) == (
        2,
        True,
        [],
    )


@pytest.mark.parametrize("subdirectory", ["", "2027"])
def test_write_beside_copied_protected_case_is_refused(
    run_cli, case_path, import_case, switch_computer, tmp_path, subdirectory
):
    directory = tmp_path / "copied"
    (directory / "2027").mkdir(parents=True)
    shutil.copy(case_path, directory)
    switch_computer()
    result = import_case(directory / subdirectory / "b.cutscore")
    assert (result.exit_code, "a.cutscore" in result.stderr) == (2, True)
    assert run_cli("export", case_path, "-o", directory / subdirectory / "a.csv").exit_code == 2
    assert list_files(directory) == {directory / "a.cutscore", directory / "2027"}


def test_write_beside_case_with_own_password_succeeds(run_cli, case_path, import_case, tmp_path):
    assert run_cli("send", case_path, "-o", tmp_path / "sent.cutscore").exit_code == 0
    assert import_case(tmp_path / "b.cutscore").exit_code == 0


@pytest.mark.parametrize("has_key_file", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        "report {case} -o {inside}/a.pdf",
        "report {case} -o {inside}/a.docx",
        "log {root} -o {inside}/log.xlsx",
        "export {case} -o {inside}/a.csv",
        "extract {case} -o {inside}/new/files",
        "batch {root} -o {inside}/results.csv",
        "batch {root} -o {outside}/results.csv --reports {inside}",
        "overview {root} -o {inside}/annual.pdf",
        "accuracy --system ess -o {inside}/accuracy.png",
        "blind {case} --no-passphrase -o {outside}/a.cutscore-review --slips {inside}/slips.pdf",
    ],
)
def test_plain_output_into_protected_directory_is_refused(
    run_cli, root, case_path, tmp_path, command, has_key_file
):
    if not has_key_file:
        (root / KEY_FILE).unlink()
    paths = {"case": case_path, "root": root, "inside": root / "2027", "outside": tmp_path}
    files_before = list_files(tmp_path)
    result = run_cli(*(argument.format(**paths) for argument in command.split()))
    expected = "is a protected folder" if has_key_file else "has no key file"
    assert (result.exit_code, expected in result.stderr) == (2, True), result
    assert list_files(tmp_path) == files_before


@pytest.mark.skipif(os.name == "nt", reason="creating a link needs a privilege")
def test_plain_output_through_link_is_refused(run_cli, root, case_path, tmp_path):
    (tmp_path / "link").symlink_to(root / "2027")
    (tmp_path / "link.csv").symlink_to(root / "a.csv")
    for output in (tmp_path / "link" / "a.csv", tmp_path / "link.csv"):
        assert "is a protected folder" in run_cli("export", case_path, "-o", output).stderr


@pytest.mark.parametrize("is_directory", [True, False])
def test_blind_from_protected_case_requires_passphrase_option(
    run_cli, root, case_path, tmp_path, is_directory
):
    output = tmp_path / ("copies" if is_directory else "a.cutscore-review")
    command, before = (
        ("blind", root if is_directory else case_path, "-o", output),
        case_path.read_bytes(),
    )
    result = run_cli(*command)
    assert (result.exit_code, "--no-passphrase" in result.stderr) == (2, True)
    assert (output.exists(), case_path.read_bytes()) == (False, before)
    assert run_cli(*command, "--no-passphrase").exit_code == 0
    assert output.exists()


def test_blind_records_copy_before_writing_it(run_cli, sheet_directory, tmp_path, monkeypatch):
    path, copy, returned = (
        tmp_path / name for name in ("a.cutscore", "b.cutscore-review", "c.cutscore-review")
    )
    write_case(path, build_case())
    write_copy = sending.write_blind_copy

    def write_and_exit(*arguments):
        write_copy(*arguments)
        raise SystemExit

    monkeypatch.setattr(sending, "write_blind_copy", write_and_exit)
    with pytest.raises(SystemExit):
        run_cli("blind", path, "-o", copy)
    run_cli(
        "rescore", copy, sheet_directory / "questions.csv", "--reviewer", "Bo Roe", "-o", returned
    )
    assert run_cli("join", returned, path).exit_code == 0


def test_blind_withdraws_record_when_copy_cannot_be_written(run_cli, tmp_path, monkeypatch):
    def fail_write(*_):
        raise InputError("The disk is full.")

    write_case(path := tmp_path / "a.cutscore", build_case())
    monkeypatch.setattr(sending, "write_blind_copy", fail_write)
    assert run_cli("blind", path, "-o", tmp_path / "b.cutscore-review").exit_code == 2
    assert [bool(link.withdrawn_at) for link in read_case(path).blind_copies] == [True]


def test_protect_deletes_temporary_files_and_lists_hidden_files(run_cli, root):
    temporary_file, hidden_file = (
        root / "2027" / f".0a1b.pdf{TEMP_FILE_SUFFIX}",
        root / ".notes.txt",
    )
    temporary_file.write_text(CANARY_NAME)
    hidden_file.write_text("notes")
    result = run_cli("protect", root, "--json")
    assert (result.exit_code, result.json["other_files"], find_plaintext_leaks(root)) == (
        0,
        [str(hidden_file)],
        [],
    )


def test_protect_reports_temporary_file_that_cannot_be_deleted(run_cli, root, monkeypatch):
    temporary_file, unlink = root / f".0a1b.pdf{TEMP_FILE_SUFFIX}", os.unlink
    temporary_file.write_text(CANARY_NAME)

    def unlink_unless_open(path, **keywords):
        if os.name != "nt" and os.fspath(path) == str(temporary_file):
            raise PermissionError(13, "Permission denied")
        unlink(path, **keywords)

    monkeypatch.setattr(os, "unlink", unlink_unless_open)
    with temporary_file.open():  # Windows itself refuses to delete an open file.
        result = run_cli("protect", root, "--json")
    assert (result.exit_code, temporary_file.name in result.json["problems"][0]) == (1, True)


@pytest.mark.skipif(os.name == "nt", reason="creating a link needs a privilege")
def test_protect_names_directory_link_and_succeeds(run_cli, root, tmp_path):
    (root / "link").symlink_to(tmp_path)
    result = run_cli("protect", root, "--json")
    assert (result.exit_code, str(root / "link") in result.json["skipped_directories"][0]) == (
        0,
        True,
    )


def test_protect_reports_case_and_key_from_second_computer(run_cli, root, tmp_path):
    (other := tmp_path / "other").mkdir()
    write_case(other / "b.cutscore", build_case())
    protect_test_directory(other, locked=True)
    shutil.copy(other / "b.cutscore", root)
    shutil.copy(other / KEY_FILE, root / f"{KEY_FILE} (conflicted copy)")
    result = run_cli("protect", root, "--json")
    case_problem, key_problem = result.json["problems"]
    assert result.exit_code == 1
    assert "b.cutscore is under another key" in case_problem
    assert "two computers have each protected" in key_problem


def send_and_read(cutscore, tmp_path, case, *options):
    source, output = tmp_path / "source.cutscore", tmp_path / "sent.cutscore"
    write_case(source, case)
    result = cutscore("send", source, "-o", output, *options)
    assert result.exit_code == 0, result.stderr
    with keyring.use_prompt(lambda locked: locked.unlock(FILE_PASSPHRASE)):
        return read_case(output)


def test_send_omits_private_notes_unless_requested(run_cli, tmp_path):
    case = build_case(private_notes=NOTE)
    assert send_and_read(run_cli, tmp_path, case) == case.with_details(private_notes="")
    (tmp_path / "sent.cutscore").unlink()
    assert send_and_read(run_cli, tmp_path, case, "--with-private-notes") == case


def test_send_keeps_seal_that_does_not_cover_private_notes(run_cli, tmp_path):
    case = amend_case(finalize_case(build_case(), "Ann"), "Ann", "A slip")
    assert send_and_read(run_cli, tmp_path, case.with_details(private_notes=NOTE)) == case


@pytest.mark.parametrize("is_amended", [True, False])
def test_send_requires_choice_when_seal_covers_private_notes(run_cli, tmp_path, is_amended):
    case = finalize_case(build_case(private_notes=NOTE), "Ann")
    if is_amended:
        case = finalize_case(
            amend_case(case, "Ann", "A slip").with_details(private_notes=""), "Ann"
        )
    write_case(path := tmp_path / "a.cutscore", case)
    result = run_cli("send", path, "-o", tmp_path / "sent.cutscore")
    assert (result.exit_code, "--with-private-notes" in result.stderr) == (2, True)
    sent = send_and_read(run_cli, tmp_path, case, "--without-private-notes")
    assert NOTE.encode() not in msgspec.json.encode(sent)
    assert (sent.final, sent.series, sent.id != case.id) == (None, case.series, True)
    (tmp_path / "sent.cutscore").unlink()
    assert send_and_read(run_cli, tmp_path, case, "--with-private-notes") == case


def create_policy(deceptive_cutscore):
    protocol_options = ProtocolOptions(
        system="ess", rule="gtr", cutscores=Cutscores(deceptive_cutscore, 5)
    )
    return Policy(
        formats=(FormatRule(format="utah-four-question", protocol_options=protocol_options),),
        changed_by="Chief",
    )


@pytest.fixture
def import_with_policy(run_cli, root, sheet_directory):
    """Save a policy under which the sheet's total of -10 is DI, and return an import function."""
    keyring.unlock_key([find_key(root)], PASSPHRASE)
    save_policy(root, create_policy(-4), NO_POLICY, "Chief")

    def import_and_score():
        path = root / "2027" / f"{len(list_files(root))}.cutscore"
        result = run_cli(
            "import",
            sheet_directory / "questions.csv",
            "--system",
            "ess",
            "--format",
            "utah-four-question",
            "-o",
            path,
        )
        assert result.exit_code == 0, result.stderr
        return run_cli("score", path, "--json").json["series"][0]["result"]

    return import_and_score


@pytest.mark.parametrize("subdirectory", ["", "2027"])
@pytest.mark.parametrize(
    ("option", "expected"), [("--accept-policy", "INC"), ("--reject-policy", "DI")]
)
def test_unencrypted_policy_is_ignored_until_accepted(
    run_cli, root, import_with_policy, subdirectory, option, expected
):
    (root / subdirectory / POLICY_NAME).write_bytes(msgspec.json.encode(create_policy(-20)))
    assert import_with_policy() == "DI"
    result = run_cli("protect", root, "--json")
    assert (result.exit_code, "would be -20" in result.json["problems"][0]) == (1, True)
    assert import_with_policy() == "DI"
    assert run_cli("protect", root, option).exit_code == 0
    assert import_with_policy() == expected
    assert all(map(is_encrypted, root.rglob(f"{POLICY_NAME}*")))
    keyring.unlock_key([find_key(root)], PASSPHRASE)
    assert (find_policy(root / "2027").policy.changed_by == "Chief") == (expected == "DI")


@pytest.mark.parametrize("is_deleted", [True, False])
def test_accepted_policy_survives_deleted_or_damaged_file(root, import_with_policy, is_deleted):
    path = root / POLICY_NAME
    if is_deleted:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-1])
    before = find_policy(root)
    assert before.policy.formats == create_policy(-4).formats
    assert bool(before.error_message) != is_deleted
    saved = save_policy(root, replace(before.policy, unit="North"), before.policy, "Ann")
    assert (saved.formats, find_policy(root).policy) == (before.policy.formats, saved)


def test_plain_accepted_copy_does_not_authenticate_policy(run_cli, root, import_with_policy):
    for name in (POLICY_NAME, ACCEPTED_POLICY_NAME):
        (root / name).write_bytes(msgspec.json.encode(create_policy(-20)))
    assert [run_cli("protect", root).exit_code for _ in range(2)] == [1, 1]
    assert find_policy(root).policy == NO_POLICY
    with pytest.raises(InputError, match="is not in use"):
        save_policy(root, Policy(unit="North"), NO_POLICY, "Ann")


def test_unencrypted_policy_above_protected_directory_is_ignored(run_cli, root, tmp_path):
    (tmp_path / POLICY_NAME).write_text(json.dumps({"unit": "North"}))
    assert (find_policy(tmp_path).policy.unit, find_policy(root).policy.unit) == ("North", "")
    assert run_cli("protect", root, "--accept-policy").exit_code == 0
    keyring.unlock_key([find_key(root)], PASSPHRASE)
    assert (find_policy(root).policy.unit, find_policy(root).error_message) == ("North", "")
