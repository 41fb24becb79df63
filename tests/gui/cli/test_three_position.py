import csv
from copy import replace

import pytest

from gui.reports.content.case_report import build_case_report
from gui.reports.render.terminal import format_blocks
from scoring.store.case_file import read_case, write_case

SYSTEM_OPTIONS = ("--system", "three-position")
ZONE_OPTIONS = (*SYSTEM_OPTIONS, "--protocol", "Federal zone comparison")
NO_REFERENCE_MESSAGE = "no reference data for Federal 3-position scores"


@pytest.fixture
def sheet_path(sheet_directory):
    return sheet_directory.parent / "awkward_sheets/three-position.csv"


def normalize_whitespace(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "options",
    [
        ZONE_OPTIONS,
        (*SYSTEM_OPTIONS, "--format", "Federal zone"),
        (*SYSTEM_OPTIONS, "--rule", "federal", "--cutscores=-6,6,-3"),
    ],
)
def test_three_position_score_has_no_p_values(run_cli, sheet_path, options):
    (series,) = run_cli("score", sheet_path, *options, "--json").json["series"]
    assert (series["system"], series["result"]) == ("three-position", "NDI")
    assert series["subtotals"] == {"R5": 8, "R7": 3, "R10": 4}
    assert series["tail_if_truthful"] is series["tail_if_deceptive"] is None
    assert series["deciding_tail"] is None
    text = normalize_whitespace(run_cli("score", sheet_path, *options).stdout)
    assert NO_REFERENCE_MESSAGE in text
    assert not any(term in text for term in ("Utah", "%", "in 100"))


def test_three_position_requires_cutscores_and_rejects_other_scales(
    run_cli, sheet_path, sheet_directory
):
    assert "or give the cutscores" in run_cli("score", sheet_path, *SYSTEM_OPTIONS).stderr
    assert (
        "refuses"
        in run_cli("score", sheet_path, *SYSTEM_OPTIONS, "--protocol", "Utah traditional").stderr
    )
    assert "-1, 0 or +1" in run_cli("score", sheet_directory / "sensors.csv", *ZONE_OPTIONS).stderr


def test_three_position_sheet_scored_as_utah_gives_notice(
    run_cli, sheet_path, sheet_directory, tmp_path
):
    def has_notice(path):
        (series,) = run_cli("score", path, "--system", "utah", "--json").json["series"]
        return any("3-position" in notice for notice in series["notices"])

    assert has_notice(sheet_path)
    assert not has_notice(sheet_directory / "sensors.csv")
    header, *rows = sheet_path.read_text().splitlines()
    exams = [f"{exam},{row}" for exam in "abc" for row in rows]
    exams[-1] = "c,3,Cardio,2,0,0"
    (tmp_path / "many.csv").write_text("\n".join([f"Exam,{header}", *exams]))
    for source, expected in ((tmp_path / "many.csv", [True, True, False]), (sheet_path, [True])):
        output = tmp_path / f"{len(expected)}.csv"
        run_cli("batch", source, "-o", output, "--system", "utah")
        results = csv.DictReader(output.read_text("utf-8-sig").splitlines())
        assert ["3-position" in row["notices"] for row in results] == expected


@pytest.mark.parametrize("command", ["accuracy", "simulate", "plan", "lookup"])
def test_accuracy_commands_reject_three_position(run_cli, command):
    tolerances = ("--false-positive", 0.05, "--false-negative", 0.05) if command == "plan" else ()
    assert NO_REFERENCE_MESSAGE in run_cli(command, *ZONE_OPTIONS, *tolerances).stderr


def test_three_position_case_supports_report_and_review(run_cli, sheet_path, tmp_path):
    case, blind, returned = (tmp_path / name for name in ("a.cutscore", "blind", "back"))
    run_cli("import", sheet_path, *ZONE_OPTIONS, "-o", case)
    text = normalize_whitespace(format_blocks(*build_case_report(read_case(case)).blocks))
    assert NO_REFERENCE_MESSAGE in text
    assert "Utah" not in text
    run_cli("report", case, "-o", tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    run_cli("blind", case, "-o", blind)
    run_cli("rescore", blind, sheet_path, "--reviewer", "B", "-o", returned)
    data = run_cli("compare", case, returned, "-o", tmp_path / "b.pdf", "--json").json
    assert data["results"] == ["NDI", "NDI"]
    assert [row["result"] for row in data["sensitivity"]] == ["NDI"] * 3


def test_three_position_audit_suggests_only_same_scale_protocols(run_cli):
    options = ("--protocol", "Federal zone comparison")
    out = normalize_whitespace(
        run_cli("audit", "--subtotals=2,2,1", "--result", "NDI", *ZONE_OPTIONS, *options).stdout
    )
    assert "which does not follow" in out
    assert "would give NDI: Federal You-Phase, TES (made for 2 questions)." in out


def test_three_position_rescore_requires_format_with_cutscores(run_cli, sheet_path, tmp_path):
    def rescore_case(name, format_name):
        case, blind = tmp_path / f"{name}.cutscore", tmp_path / f"{name}-blind"
        run_cli("import", sheet_path, "--system", "utah", "-o", case)
        imported = read_case(case)
        write_case(
            case, replace(imported, series=(replace(imported.series[0], format=format_name),))
        )
        run_cli("blind", case, "-o", blind)
        return run_cli(
            "rescore", blind, sheet_path, *SYSTEM_OPTIONS, "--reviewer", "B", "-o", tmp_path / name
        )

    result = rescore_case("a", "Federal zone")
    assert "Federal zone comparison: Federal 3-position" in normalize_whitespace(result.stdout)
    assert "Review it on another scale" in rescore_case("b", "").stderr
