import subprocess
import sys
from copy import replace
from pathlib import Path

import pytest

from gui.cli.output import CommandOutput
from main import COMMANDS
from scoring.cases.case import Conclusion
from scoring.series.sheet import create_blank_sheet
from scoring.store.case_file import read_case, write_case

ROOT = Path(__file__).parent.parent


def test_score_json_contains_result_fields(run_cli, sheet_directory):
    (series,) = run_cli(
        "score", sheet_directory / "questions.csv", "--system", "ess", "--json"
    ).json["series"]
    assert series["subtotals"] == {"R1": -5, "R2": -2, "R3": -4, "R4": 1}
    assert series["questions"] == dict.fromkeys(series["subtotals"], "DI")
    assert series["cutscores"] == {"deceptive": -4, "truthful": 5, "subtotal": -10}
    assert (series["result"], series["grand_total"], series["charts"]) == ("DI", -10, 3)
    assert (series["decided_by"], series["notices"]) == ("total", [])
    assert (
        series["deciding_tail"] == series["tail_if_truthful"] == pytest.approx(0.009815, abs=1e-6)
    )
    assert series["tail_if_deceptive"] == pytest.approx(0.42074, abs=1e-5)


def test_score_prints_assumptions(run_cli, sheet_directory):
    stdout = run_cli("score", sheet_directory / "subtotals.csv", "--system", "ESS").stdout
    assert "Single issue" in stdout
    assert "3 charts are assumed" in stdout


def test_score_multiple_issue_json_uses_di_code(run_cli, sheet_directory):
    options = (
        "score",
        sheet_directory / "questions.csv",
        "--system",
        "essm",
        "--issue",
        "multiple",
    )
    (series,) = run_cli(*options, "--json").json["series"]
    assert series["questions"] == {"R1": "DI", "R2": "INC", "R3": "DI", "R4": "INC"}
    assert (series["decided_by"], series["odds"]) == ("R1", pytest.approx(5.47, rel=0.01))
    assert series["odds_lower"] == pytest.approx(2.06, rel=0.015)
    assert "Significant reactions (SR)" in run_cli(*options).stdout


def test_accuracy_command_outputs_metrics_with_intervals(run_cli):
    options = ("accuracy", "--system", "utah", "--rule", "gtr", "--questions", 4, "--charts", 5)
    output = run_cli(*options, "--base-rate", 0.1, "--json").json
    assert output["cutscores"] == {"deceptive": -4, "truthful": 4, "subtotal": None}
    assert len(output["metrics"]) == 11
    assert output["metrics"]["ppv"]["value"] == pytest.approx(0.0904 / (0.0904 + 0.0522), abs=0.003)
    assert all(
        metric["low"] <= metric["value"] <= metric["high"] for metric in output["metrics"].values()
    )
    assert "Detection efficiency .863" in " ".join(run_cli(*options).stdout.split())


def test_report_command_writes_pdf_with_details(run_cli, sheet_directory, tmp_path, read_pdf_pages):
    pdf = tmp_path / "out.pdf"
    result = run_cli(
        *(
            "report",
            sheet_directory / "wrong-total.csv",
            "-o",
            pdf,
            "--protocol",
            "Federal zone comparison",
        ),
        *("--examinee", "Invented examinee", "--date", "2027-01-02"),
    )
    first_page = read_pdf_pages(pdf)[0]
    assert result.exit_code == 0
    for expected in ("Invented examinee", "rests on the Utah 7-position reference", "R2"):
        assert expected in first_page


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        ("questions.csv", "", "never guessed"),
        ("missing.csv", "--system ess", "cannot be read"),
        ("bad-eda.csv", "--system ess", "EDA"),
        ("bad-blank.csv", "--system ess", "blank"),
        ("bad-two-charts.csv", "--system ess", "2 charts"),
        ("questions.csv", "--system ess --rule gtr --cutscores=4,-4", "meet or cross"),
        ("questions.csv", "--system ess --cutscores=a,b", "not understood"),
        ("questions.csv", "--system ess --alpha 5,5", "alpha is a probability"),
        ("questions.csv", "--system ess --alpha nan", "alpha is a probability"),
        ("questions.csv", "--system ess --protocol Senter", "refuses ESS scores"),
        ("questions.csv", "--protocol Senter --rule gtr", "conflicts with --rule"),
        ("questions.csv", "--system ess --issue multiple --rule tsr", "multiple-issue"),
        ("questions.csv", "--system ess --base-rate 2", "base rate"),
        ("questions.csv", "--system ess --color red", "unrecognized"),
        ("questions.csv", "--system ess --examinee Jos\udce9", "not text"),
    ],
)
def test_report_invalid_input_prints_one_error_and_writes_nothing(
    run_cli, sheet_directory, tmp_path, sheet, options, message
):
    result = run_cli(
        "report", sheet_directory / sheet, "-o", tmp_path / "out.pdf", *options.split()
    )
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_report_does_not_overwrite_input_or_case(run_cli, sheet_directory, tmp_path):
    sheet, case = tmp_path / "sheet.csv", tmp_path / "kept.cutscore"
    sheet.write_bytes((sheet_directory / "questions.csv").read_bytes())
    run_cli("import", sheet, "--system", "ess", "-o", case)
    for path in (sheet, case):
        original_bytes = path.read_bytes()
        assert run_cli("report", sheet, "--system", "ess", "-o", path).exit_code == 2
        assert path.read_bytes() == original_bytes


def test_score_rejects_options_conflicting_with_case_protocol(run_cli, sheet_directory, tmp_path):
    case = tmp_path / "a.cutscore"
    run_cli("import", sheet_directory / "questions.csv", "--system", "ess", "-o", case)
    assert run_cli("score", case, "--system", "ess", "--rule", "tsr").exit_code == 0
    assert "carries its own protocol" in run_cli("score", case, "--rule", "gtr").stderr


def test_score_with_terminated_series_outputs_all_series(run_cli, sheet_directory, tmp_path):
    path = tmp_path / "a.cutscore"
    run_cli("import", sheet_directory / "questions.csv", "--system", "ess", "-o", path)
    case = read_case(path)
    first_series = case.series[0]
    terminated_series = replace(
        first_series,
        id="0" * 32,
        name="Retest",
        sheet=create_blank_sheet(first_series.sheet.labels),
    )
    write_case(path, replace(case, series=(first_series, terminated_series)))
    assert run_cli("score", path).exit_code == 2

    terminated_series = replace(
        terminated_series, conclusion=Conclusion("terminated", "The examinee left.")
    )
    write_case(path, replace(case, series=(first_series, terminated_series)))
    assert [series["result"] for series in run_cli("score", path, "--json").json["series"]] == [
        "DI",
        None,
    ]
    assert "The examinee left." in run_cli("score", path).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    from main import main

    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"usage: cutscore {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "forbidden_modules"),
    [
        ("score", {"scipy", "reportlab", "PySide6", "sklearn"}),
        ("report", {"scipy", "PySide6"}),
    ],
)
def test_commands_do_not_import_heavy_libraries(
    sheet_directory, tmp_path, command, forbidden_modules
):
    arguments = [command, str(sheet_directory / "sensors.csv"), "--system", "ess"]
    arguments += ["-o", str(tmp_path / "a.pdf")] * (command == "report")
    script = f"import sys, main; assert main.main({arguments!r}) == 0; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True
    )
    assert not forbidden_modules & set(process.stdout.decode().split())


def test_case_path_without_command_runs_open(run_cli, monkeypatch):
    received_options = []
    monkeypatch.setattr(
        "gui.cli.commands.open.run_command",
        lambda options: received_options.append(options) or CommandOutput("", {}),
    )
    assert run_cli("A case.CUTSCORE").exit_code == 0
    assert "A case.CUTSCORE" in str(received_options)
