import pytest

from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.fingerprint import format_fingerprint
from scoring.store.case_file import write_case
from scoring.store.saving import save_case
from tests.support.cases import build_case


@pytest.fixture
def finalized_case(tmp_path):
    path = tmp_path / "a.cutscore"
    return path, save_case(path, finalize_case(build_case(), "Ann"), None, "Ann").case


def test_verify_accepts_fingerprint_in_printed_format(run_cli, finalized_case):
    path, case = finalized_case
    result = run_cli("verify", path, *format_fingerprint(case.final.fingerprint).split())
    assert result.exit_code == 0
    assert result.stdout.startswith("The fingerprint matches. This case was finalized by Ann")
    assert "does not prove" in " ".join(result.stdout.split())
    mismatch = run_cli("verify", path, "0" * 64, "--json")
    assert (mismatch.exit_code, mismatch.json["matches"]) == (1, False)
    assert run_cli("verify", path, "1234").exit_code == 2


def test_verify_reports_earlier_fingerprint_as_superseded(run_cli, finalized_case):
    path, case = finalized_case
    write_case(path, amend_case(case, "Ben", "A slip"))
    data = run_cli("verify", path, case.final.fingerprint, "--json").json
    assert (data["matched_version"], data["version"], data["final"]) == (1, 2, False)


def test_verify_with_history_prints_fingerprint_and_events(run_cli, finalized_case):
    path, case = finalized_case
    result = run_cli("verify", path, "--history")
    assert format_fingerprint(case.final.fingerprint) in result.stdout
    assert "Ann: First saved." in result.stdout


def test_commands_reject_tampered_final_case(run_cli, finalized_case, tmp_path):
    path, case = finalized_case
    path.write_bytes(path.read_bytes().replace(b"[-1, 0, -2, 1]", b"[4, 4, 4, 4]"))
    result = run_cli("verify", path, case.final.fingerprint, "--json")
    assert (result.exit_code, result.json["intact"], result.json["matches"]) == (1, False, False)
    for command in (["score"], ["report", "-o", tmp_path / "a.pdf"]):
        result = run_cli(*command, path)
        assert result.exit_code == 2
        assert "altered or damaged since it was finalized" in result.stderr
