import getpass
import shutil
import subprocess
import sys
import tempfile

import pytest

from scoring.common.output_guard import temp_files_disabled
from scoring.store.case_file import write_case
from scoring.store.encryption import file_protection
from scoring.tables.table import Table
from scoring.tables.writer import write_table
from tests.conftest import ROOT
from tests.support.cases import build_case
from tests.support.encryption import CANARY_NAME, PASSPHRASE, find_plaintext_leaks, is_encrypted


@pytest.fixture
def case_path(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    (tmp_path / "cases").mkdir()
    write_case(path := tmp_path / "cases" / "a.cutscore", build_case(examinee=CANARY_NAME))
    return path


@pytest.fixture
def recovery_key(case_path, run_cli, fast_key_derivation):
    return run_cli("protect", case_path.parent, "--json").json["recovery_key"]


def test_protect_and_unprotect_round_trip_with_real_key_stretching(run_cli, case_path, monkeypatch):
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", "Dvor\N{COMBINING CARON}ák is invented")
    before, result = case_path.read_bytes(), run_cli("protect", case_path.parent)
    assert "AGE-SECRET-KEY-1" in result.stdout
    assert "lost for good" in " ".join(result.stdout.split())
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    assert "passphrase is wrong" in run_cli("unprotect", case_path.parent).stderr
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", "Dvořák is invented")
    assert run_cli("unprotect", case_path.parent, "--json").json["changed"] == 1
    assert case_path.read_bytes() == before
    assert run_cli("unprotect", case_path.parent).exit_code == 0


def test_commands_in_protected_directory_leak_no_plaintext(
    run_cli, case_path, recovery_key, sheet_directory, user_directory, tmp_path
):
    directory, new_path = case_path.parent, case_path.with_name("b.cutscore")
    sheet = sheet_directory / "questions.csv"
    for command in (
        ("import", sheet, "--system", "ess", "--examinee", CANARY_NAME, "-o", new_path),
        ("attach", new_path, sheet),
        ("finalize", case_path),
        ("blind", case_path, "-o", copy_path := directory / "copy.cutscore-review"),
        (
            "rescore",
            copy_path,
            sheet,
            "--reviewer",
            CANARY_NAME,
            "-o",
            returned_path := tmp_path / "r.cutscore-review",
        ),
        ("join", returned_path, directory),
        ("log", directory, "--no-names", "-o", tmp_path / "log.csv"),
        ("batch", case_path, "-o", tmp_path / "batch.csv"),
    ):
        assert (result := run_cli(*command)).exit_code == 0, result.stderr
    assert run_cli("score", new_path, "--json").json["series"][0]["grand_total"] == -10
    assert all(map(is_encrypted, (case_path, new_path, copy_path, returned_path)))
    assert not find_plaintext_leaks(directory, user_directory)
    assert run_cli("protect", directory, "--json").json["recovery_key"] is None
    assert recovery_key in run_cli("protect", directory, "--show-key").stdout


def test_damaged_wrong_passphrase_and_locked_errors_differ(
    run_cli, case_path, recovery_key, monkeypatch
):
    case_path.write_bytes(case_path.read_bytes()[:-1])
    assert "a.cutscore is damaged" in run_cli("score", case_path).stderr
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", "not the passphrase")
    assert "That passphrase is wrong" in run_cli("score", case_path).stderr
    monkeypatch.delenv("CUTSCORE_PASSPHRASE")
    result = run_cli("log", case_path.parent, "-o", log := case_path.parent.with_name("log.csv"))
    assert (result.exit_code, "is locked" in result.stderr, log.exists()) == (2, True, False)


def test_passphrase_is_prompted_for_in_terminal(
    run_cli, case_path, fast_key_derivation, monkeypatch
):
    responses = [PASSPHRASE, "a slip of the hand", PASSPHRASE, PASSPHRASE, "wrong one", PASSPHRASE]
    monkeypatch.delenv("CUTSCORE_PASSPHRASE")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(getpass, "getpass", lambda _prompt: responses.pop(0))
    assert "differ" in run_cli("protect", case_path.parent).stderr
    assert run_cli("protect", case_path.parent).exit_code == 0
    assert (run_cli("score", case_path).exit_code, responses) == (0, [])


def test_protect_change_and_recover_replace_passphrase(
    run_cli, case_path, recovery_key, monkeypatch
):
    monkeypatch.setenv("CUTSCORE_RECOVERY_KEY", recovery_key)
    for option, new_passphrase in {
        "--change-passphrase": "the second one",
        "--recover": "the third one",
    }.items():
        monkeypatch.setenv("CUTSCORE_NEW_PASSPHRASE", new_passphrase)
        assert run_cli("protect", case_path.parent, option).exit_code == 0
        assert run_cli("score", case_path).exit_code == 2
        monkeypatch.setenv("CUTSCORE_PASSPHRASE", new_passphrase)
        assert run_cli("score", case_path).exit_code == 0


def test_sent_case_opens_with_file_passphrase_only(
    run_cli, case_path, recovery_key, tmp_path, monkeypatch
):
    sent_path = tmp_path / "sent.cutscore"
    assert "CUTSCORE_FILE_PASSPHRASE" in run_cli("send", case_path, "-o", sent_path).stderr
    monkeypatch.setenv("CUTSCORE_FILE_PASSPHRASE", "only for this file")
    assert run_cli("send", case_path, "-o", case_path).exit_code == 2
    assert run_cli("send", case_path, "-o", sent_path).exit_code == 0
    shutil.rmtree(case_path.parent)
    file_protection.reset_protection_state()
    monkeypatch.delenv("CUTSCORE_FILE_PASSPHRASE")
    assert "wrong" in run_cli("score", sent_path).stderr
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", "only for this file")
    assert run_cli("finalize", sent_path).exit_code == 0
    assert not find_plaintext_leaks(tmp_path)


def test_blind_copy_round_trip_uses_file_passphrase(
    run_cli, case_path, recovery_key, sheet_directory, tmp_path, monkeypatch
):
    copy_path, returned_path = tmp_path / "copy.cutscore-review", tmp_path / "back.cutscore-review"
    assert "not encrypted" in run_cli("blind", case_path, "-o", copy_path, "--no-passphrase").stdout
    assert not find_plaintext_leaks(tmp_path)
    monkeypatch.setenv("CUTSCORE_FILE_PASSPHRASE", "only for the reviewer")
    assert run_cli("blind", case_path, "-o", copy_path, "--passphrase").exit_code == 0
    with monkeypatch.context() as reviewer_patch:
        reviewer_patch.delenv("CUTSCORE_FILE_PASSPHRASE")
        reviewer_patch.setenv("CUTSCORE_PASSPHRASE", "only for the reviewer")
        sheet = sheet_directory / "questions.csv"
        assert (
            run_cli(
                "rescore", copy_path, sheet, "--reviewer", CANARY_NAME, "-o", returned_path
            ).exit_code
            == 0
        )
    assert is_encrypted(copy_path)
    assert not find_plaintext_leaks(tmp_path)
    assert run_cli("join", returned_path, case_path.parent).exit_code == 0


def test_write_table_after_unlock_uses_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "none such"))
    monkeypatch.setattr("scoring.tables.writer._CHUNK_ROW_COUNT", 1)
    temp_files_disabled.set()
    write_table(
        tmp_path / "log.xlsx", Table(title="", header=["examinee"], rows=[[CANARY_NAME]] * 3)
    )
    assert (tmp_path / "log.xlsx").exists()


def test_launch_and_unencrypted_score_do_not_import_pyrage(case_path):
    script = (
        "import os, sys, main; from gui.window.launch import create_application\n"
        "assert main.main(['score', sys.argv[1]]) == 0\n"
        "create_application(None).processEvents(); os._exit('pyrage' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, case_path], cwd=ROOT).returncode == 0


@pytest.mark.parametrize(
    ("passphrase", "message"), [("", "is locked"), ("not the one", "is wrong")]
)
def test_batch_without_correct_passphrase_is_rejected(
    run_cli, case_path, recovery_key, tmp_path, monkeypatch, passphrase, message
):
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", passphrase)
    result = run_cli("batch", case_path.parent, "-o", table := tmp_path / "batch.csv")
    assert (result.exit_code, message in result.stderr, table.exists()) == (2, True, False)


@pytest.mark.parametrize("option", ["--passphrase", "--no-passphrase"])
def test_join_encrypts_comparison_of_protected_case(
    run_cli, case_path, recovery_key, sheet_directory, tmp_path, monkeypatch, option
):
    (inbox := tmp_path / "box").mkdir()
    copy_path, returned_path = tmp_path / "copy.cutscore-review", inbox / "back.cutscore-review"
    monkeypatch.setenv("CUTSCORE_FILE_PASSPHRASE", "only for the reviewer")
    run_cli("blind", case_path, "-o", copy_path, option)
    run_cli(
        "rescore",
        copy_path,
        sheet_directory / "questions.csv",
        "--reviewer",
        "Bo Invented",
        "-o",
        returned_path,
    )
    command, before = (
        ("join", inbox, case_path.parent, "--comparisons", inbox),
        case_path.read_bytes(),
    )
    result = run_cli(*command)
    if option == "--no-passphrase":
        assert (result.exit_code, "Add --passphrase" in result.stderr, case_path.read_bytes()) == (
            2,
            True,
            before,
        )
        assert run_cli(*command, "--passphrase").exit_code == 0
    (comparison,) = inbox.glob("comparison-*")
    assert b"-> scrypt" in comparison.read_bytes()
