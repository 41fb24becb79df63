import pytest

from scoring.cases.finalization import finalize_case
from scoring.store.case_file import read_case, write_case
from tests.support.cases import build_case

FILES = {"chart.txt": b"1\r\n2\r\n", "Zoë's consent.pdf": b"\xff\x00", "empty": b""}


@pytest.fixture
def case_path(tmp_path, run_cli):
    write_case(path := tmp_path / "a.cutscore", build_case())
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
    assert run_cli("attach", path, *(tmp_path / name for name in FILES)).exit_code == 0
    return path


def test_attach_and_extract_preserve_bytes_and_score(case_path, run_cli, tmp_path):
    data = run_cli("attach", case_path, tmp_path / "empty", "--json").json
    assert [attachment["name"] for attachment in data["attachments"]] == list(FILES)
    for _ in range(2):
        assert (
            run_cli(
                "extract", case_path, "-o", output_directory := tmp_path / "new" / "out"
            ).exit_code
            == 0
        )
    assert {path.name: path.read_bytes() for path in output_directory.iterdir()} == FILES
    assert run_cli("score", case_path, "--json").json["series"][0]["grand_total"] == -10
    assert any("chart.txt" in event.description for event in read_case(case_path).history)


def test_extract_with_existing_file_writes_nothing(case_path, run_cli, tmp_path):
    (output_directory := tmp_path / "out").mkdir()
    (output_directory / "empty").write_text("Mine")
    assert "never replaced" in run_cli("extract", case_path, "-o", output_directory).stderr
    assert [path.read_text() for path in output_directory.iterdir()] == ["Mine"]


def test_attach_with_invalid_input_leaves_case_unchanged(case_path, run_cli, tmp_path):
    before = case_path.read_bytes()
    (new_file := tmp_path / "new.txt").write_text("New")
    assert run_cli("attach", case_path, new_file, tmp_path / "absent").exit_code == 2
    assert run_cli("attach", case_path, new_file, case_path).exit_code == 2
    assert case_path.read_bytes() == before
    write_case(case_path, finalize_case(read_case(case_path), "Ann"))
    assert "is final" in run_cli("attach", case_path, new_file).stderr


def test_verify_fails_on_modified_attachment(case_path, run_cli):
    case_path.write_bytes(case_path.read_bytes().replace(b"1\r\n2\r\n", b"1\r\n3\r\n"))
    assert run_cli("verify", case_path).exit_code == 1
