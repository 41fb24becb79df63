import datetime as dt

import pytest

from scoring.cases.case import Conclusion
from scoring.common.dates import parse_time
from scoring.store.case_file import read_case


@pytest.fixture
def import_case(run_cli, sheet_directory, tmp_path):
    def run_import(*options, sheet=sheet_directory / "questions.csv"):
        path = tmp_path / "a.cutscore"
        return path, run_cli("import", sheet, "--system", "ess", "-o", path, *options)

    return run_import


def test_import_stores_details_and_finalize_seals_case(run_cli, import_case):
    field_names = ("requester", "pretest", "posttest", "admissions", "consent", "identifier")
    path, _ = import_case(
        *(argument for name in field_names for argument in (f"--{name}", f"The {name}")),
        *("--case-facts", "Facts", "--conclusion", "My words", "--kind", "criminal"),
        *("--birth-date", "1950-03-04", "--start-time", "2:30 pm", "--examiner", "Ann"),
    )
    fingerprint = run_cli("finalize", path, "--json").json["fingerprint"]
    case = read_case(path)
    assert [getattr(case.details, name) for name in field_names] == [
        f"The {name}" for name in field_names
    ]
    assert (case.details.birth_date, case.details.start_time) == (
        dt.date(1950, 3, 4),
        dt.time(14, 30),
    )
    assert (case.conclusion, case.final.user_name) == (Conclusion("other", "My words"), "Ann")
    assert run_cli("verify", path, fingerprint).exit_code == 0
    assert "already final" in run_cli("finalize", path).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--start-time", "25:00"), "not a time of day"),
        (("--date", "2020-01-01", "--birth-date", "2021-01-01"), "not before the examination"),
        (("--conclusion-kind", "differs"), "needs a reason"),
    ],
)
def test_import_with_invalid_detail_writes_nothing(import_case, options, message):
    path, result = import_case(*options)
    assert (result.exit_code, message in result.stderr, path.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0930", (9, 30)),
        ("12 am", (0, 0)),
        ("12:05 P.M.", (12, 5)),
        ("930", (9, 30)),
        ("230p", (14, 30)),
        ("2.30 pm", (14, 30)),
        ("1430 hrs", (14, 30)),
        ("Noon", (12, 0)),
        ("02:30", (2, 30)),
        ("14:30:00", (14, 30)),
        ("11 a", (11, 0)),
    ],
)
def test_parse_time_accepts_common_notations(text, expected):
    assert parse_time(text) == dt.time(*expected)


def test_finalize_of_incomplete_sheet_requires_conclusion(run_cli, import_case, tmp_path):
    sheet = tmp_path / "short.csv"
    sheet.write_text("Chart,R1,R2\n1,1,0\n2,1,\n")
    path, _ = import_case("--unfinished", sheet=sheet)
    assert (run_cli("finalize", path).exit_code, read_case(path).final) == (2, None)
    path.unlink()
    import_case(
        "--unfinished", "--conclusion-kind", "terminated", "--conclusion", "Left", sheet=sheet
    )
    assert "Terminated" in run_cli("finalize", path).stdout


def test_private_note_appears_in_no_output(run_cli, import_case, tmp_path, read_pdf_pages):
    path, import_result = import_case("--private-note", "Zanzibar")
    assert read_case(path).details.private_notes == "Zanzibar"
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    results = [
        import_result,
        run_cli("finalize", path),
        run_cli("score", path),
        run_cli("score", path, "--json"),
        run_cli("verify", path, "--history", "--json"),
        run_cli("export", path, "-o", output_directory / "sheet.csv"),
        run_cli("log", tmp_path, "-o", output_directory / "log.csv"),
        run_cli("blind", path, "-o", output_directory / "copy.cutscore-review"),
        run_cli("report", path, "-o", tmp_path / "report.pdf"),
    ]
    assert [result.exit_code for result in results] == [0] * len(results)
    texts = [result.stdout for result in results] + [
        file.read_text("utf-8") for file in output_directory.iterdir()
    ]
    assert "Zanzibar" not in "".join(texts + read_pdf_pages(tmp_path / "report.pdf"))


def test_score_prints_no_opinion_conclusion_first(run_cli, import_case):
    path, _ = import_case("--conclusion-kind", "no-opinion", "--conclusion", "Movement")
    assert run_cli("score", path).stdout.startswith("Examiner's conclusion: No opinion.")
    data = run_cli("score", path, "--json").json
    assert (data["conclusion"]["kind"], data["series"][0]["result"]) == ("no opinion", "DI")
