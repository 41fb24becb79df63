import datetime as dt
from copy import replace

import pytest

from scoring.cases.policy import NO_POLICY, FormatRule, Policy
from scoring.charts.formats.ncca_writer import format_ncca_file_name, write_ncca
from scoring.charts.setup import Artifact
from scoring.common.errors import InputError
from scoring.importing.example_charts import create_chart_example
from scoring.series.named_protocols import find_protocol
from scoring.series.reshape import count_filled_cells
from scoring.series.sheet import CellIndex
from scoring.store.case_file import read_case, write_case
from scoring.store.policies import save_policy
from tests.support.cases import build_case
from tests.support.charts import build_recording, build_synthetic_questions, write_charts

FOUR_QUESTION_SEQUENCE = build_synthetic_questions(["N1", "C1", "R2", "R1", "C2", "R3", "R4", "C3"])


def write_chart_file(directory, number=1, questions=FOUR_QUESTION_SEQUENCE, **changes):
    chart_recording = replace(build_recording(questions, number), **changes)
    (path := directory / format_ncca_file_name(chart_recording)).write_bytes(
        write_ncca(chart_recording)
    )
    return path


@pytest.fixture
def scored_case_path(tmp_path):
    write_case(path := tmp_path / "a.cutscore", build_case().with_details(examinee="Jane Doe"))
    return path


def test_import_of_charts_preserves_measurements_and_autoscores(run_cli, tmp_path):
    write_charts(directory := tmp_path / "charts")
    case = tmp_path / "a.cutscore"
    assert "--system" in run_cli("import", directory, "-o", case).stderr
    result = run_cli("import", directory, "-o", case, "--system", "ess", "--kind", "criminal")
    assert "Federal zone" in result.stdout
    assert read_case(case).details.kind == "criminal"
    for command, key, field in (
        ("measure", "measurements", "value"),
        ("autoscore", "series", "oss3"),
    ):
        case_rows, file_rows = (
            run_cli(command, source, "--json").json[key] for source in (case, directory)
        )
        assert [row[field] for row in case_rows] == [row[field] for row in file_rows]


def test_attach_matches_charts_to_scores_in_any_question_order(run_cli, scored_case_path, tmp_path):
    before = read_case(scored_case_path).series[0]
    for number in (1, 2, 3, 4, 4):
        assert (
            run_cli("attach", scored_case_path, write_chart_file(tmp_path, number)).exit_code == 0
        )
    series = read_case(scored_case_path).series[0]
    assert (series.sheet.labels, series.sheet.scores[:3]) == (
        before.sheet.labels,
        before.sheet.scores,
    )
    assert (len(series.charts), len(series.sheet.scores)) == (4, 4)
    assert series.orders[0][:4] == ("N1", "C1", "R2", "R1")
    assert series.compute_result().grand_total == before.compute_result().grand_total


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"number": 2}, "says that it is chart 2"),
        ({"exam": "Doe_John"}, "the examinee is Jane Doe"),
        ({"date": dt.date(2001, 2, 3)}, "The charts are dated"),
    ],
)
def test_attach_with_chart_warning_requires_confirmation(
    run_cli, scored_case_path, tmp_path, changes, message
):
    path, before = write_chart_file(tmp_path, **changes), scored_case_path.read_bytes()
    assert message in run_cli("attach", scored_case_path, path).stderr
    assert scored_case_path.read_bytes() == before
    assert message in run_cli("attach", scored_case_path, path, "--yes").stdout


def test_attach_rejects_charts_of_another_examination(run_cli, scored_case_path, tmp_path):
    assert (
        run_cli("attach", scored_case_path, write_chart_file(tmp_path, exam="DoeJane")).exit_code
        == 0
    )
    assert (
        "different examinations"
        in run_cli(
            "attach", scored_case_path, write_chart_file(tmp_path, exam="B7"), "--issue=single"
        ).stderr
    )


def test_attach_with_different_labels_requires_column_mapping(run_cli, scored_case_path, tmp_path):
    path = write_chart_file(
        tmp_path, questions=build_synthetic_questions(["C4", "R5", "R6", "C7", "R8", "R9", "C10"])
    )
    before = read_case(scored_case_path).series
    assert "beside no score sheet" in run_cli("attach", scored_case_path, path).stdout
    assert (read_case(scored_case_path).series, len(read_case(scored_case_path).attachments)) == (
        before,
        1,
    )
    assert (
        run_cli("measure", scored_case_path, "--json").json["measurements"][0]["question"] == "C4"
    )
    assert "--column" in run_cli("attach", scored_case_path, path, "--series", "1").stderr
    column_options = [f"--column={pair}" for pair in ("R5=R1", "R6=R2", "r8=R4", "R9=R3")]
    assert (
        run_cli(
            "attach", scored_case_path, path, "--series", "1", *column_options, "--yes"
        ).exit_code
        == 0
    )
    assert read_case(scored_case_path).series[0].sheet.labels == ("R5", "R6", "R9", "R8")


def test_attach_leaves_unknown_channel_unmapped(run_cli, scored_case_path, tmp_path):
    signals = build_recording(FOUR_QUESTION_SEQUENCE).signals
    path = write_chart_file(
        tmp_path, signals={n.replace("EDA1", "Aux01"): s for n, s in signals.items()}
    )
    assert "Aux01=eda" in run_cli("attach", scored_case_path, path).stderr
    path = write_chart_file(
        tmp_path, signals={n.replace("PPG1", "Aux01"): s for n, s in signals.items()}
    )
    assert "not shown or measured: Aux01" in run_cli("attach", scored_case_path, path).stdout
    assert "vasomotor" not in read_case(scored_case_path).series[0].charts[0].setup.channels


def test_attach_renumbers_consecutive_charts_without_confirmation(
    run_cli, scored_case_path, tmp_path
):
    paths = [write_chart_file(tmp_path, number, exam="Doe-Retest-PF0104") for number in (2, 3, 4)]
    assert (
        "is numbered 2, and becomes chart 1" in run_cli("attach", scored_case_path, *paths).stdout
    )


def test_attach_of_corrupt_chart_requires_document_kind(run_cli, scored_case_path, tmp_path):
    (path := tmp_path / "D&-X-1.01A").write_bytes(b"\0" * 100)
    assert "line 1" in run_cli("attach", scored_case_path, path).stderr
    assert run_cli("attach", scored_case_path, path, "--kind", "document").exit_code == 0


def test_autoscore_records_view_or_fails_if_case_is_unwritable(run_cli, tmp_path, monkeypatch):
    write_case(path := tmp_path / "a.cutscore", create_chart_example())

    def fail_write(*_):
        raise InputError("The drive is read-only.")

    with monkeypatch.context() as patch:
        patch.setattr("scoring.store.saving.write_case", fail_write)
        result = run_cli("autoscore", path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "early look is recorded" in run_cli("autoscore", path).stdout
    assert [
        count_filled_cells(view.sheet) for view in read_case(path).series[0].autoscore_views
    ] == [18]


def test_autoscore_of_complete_case_uses_artifacts_and_keeps_scores(run_cli, tmp_path):
    case = create_chart_example()
    series, last_chart = case.series[0], case.series[0].charts[2]
    sheet = series.sheet.with_cells({CellIndex(2, r, q): 0 for r in range(3) for q in range(3)})
    artifacts = (Artifact(begin=184, end=188, channels=("eda",), reason="Movement"),)
    charts = (
        *series.charts[:2],
        replace(last_chart, setup=replace(last_chart.setup, artifacts=artifacts)),
    )
    write_case(
        path := tmp_path / "a.cutscore",
        case.with_series(replace(series, sheet=sheet, charts=charts)),
    )
    assert "Chart 3: EDA is not measured at R7" in run_cli("autoscore", path).stdout
    before, saved_series = path.read_bytes(), read_case(path).series[0]
    assert (saved_series.sheet, [view.sheet for view in saved_series.autoscore_views]) == (
        sheet,
        [sheet],
    )
    assert run_cli("autoscore", path).exit_code == 0
    assert "own issue" in run_cli("autoscore", path, "--issue", "multiple").stderr
    assert path.read_bytes() == before


def test_report_includes_charts_when_requested(run_cli, scored_case_path, tmp_path, read_pdf_pages):
    pdf = tmp_path / "a.pdf"
    assert (
        "no recorded charts"
        in run_cli("report", scored_case_path, "-o", pdf, "--with-charts").stderr
    )
    assert run_cli("attach", scored_case_path, write_chart_file(tmp_path)).exit_code == 0
    options = ("--layout", "letter", "--with-charts", "--with-automatic-scores")
    assert run_cli("report", scored_case_path, "-o", pdf, *options).exit_code == 0
    text = " ".join(read_pdf_pages(pdf))
    assert "not been checked against confirmed cases" in text
    assert "Series 1, chart 1, 0:00.0 to" in text
    assert run_cli("report", scored_case_path, "-o", pdf, "--only-charts").exit_code == 0
    assert "eception" not in " ".join(read_pdf_pages(pdf))


def test_import_excludes_acquaintance_chart_from_sheet(run_cli, tmp_path):
    (directory := tmp_path / "charts").mkdir()
    acquaintance_path = write_chart_file(
        directory, 1, build_synthetic_questions(["1", "2", "3", "4"])
    )
    for number in (2, 3, 4):
        write_chart_file(directory, number)
    case = tmp_path / "a.cutscore"
    assert "not scored" in run_cli("import", directory, "-o", case, "--system", "ess").stdout
    assert run_cli("attach", case, acquaintance_path).exit_code == 0
    saved_case = read_case(case)
    assert (
        len(saved_case.attachments),
        len(saved_case.series[0].charts),
        len(saved_case.series),
    ) == (4, 3, 1)
    assert len(saved_case.series[0].sheet.scores) == 3


def test_attach_of_out_of_order_chart_keeps_existing_chart_order(
    run_cli, scored_case_path, tmp_path
):
    assert (
        run_cli(
            "attach",
            scored_case_path,
            write_chart_file(tmp_path, 1),
            write_chart_file(tmp_path, 3),
            "--yes",
        ).exit_code
        == 0
    )
    before, second_chart_path = (
        read_case(scored_case_path).series[0].charts,
        write_chart_file(tmp_path, 2),
    )
    assert (
        "beside the scores of chart 3"
        in run_cli("attach", scored_case_path, second_chart_path).stderr
    )
    assert run_cli("attach", scored_case_path, second_chart_path, "--yes").exit_code == 0
    assert read_case(scored_case_path).series[0].charts[:2] == before


def test_attach_to_new_series_uses_policy_protocol(run_cli, scored_case_path, tmp_path):
    policy_protocol = find_protocol("Utah traditional")
    save_policy(
        tmp_path,
        Policy(formats=(FormatRule(format="federal-zone", protocol_options=policy_protocol),)),
        NO_POLICY,
        "Chief",
    )
    assert (
        run_cli(
            "attach",
            scored_case_path,
            write_chart_file(tmp_path, questions=build_synthetic_questions()),
            "--series=new",
        ).exit_code
        == 0
    )
    first, added = read_case(scored_case_path).series
    assert (first.charts, added.name, added.protocol.name) == ((), "Series 2", policy_protocol.name)


def test_autoscore_of_unmatched_charts_records_view(run_cli, scored_case_path, tmp_path):
    write_charts(directory := tmp_path / "charts")
    assert run_cli("attach", scored_case_path, directory).exit_code == 0
    assert (
        run_cli("autoscore", scored_case_path, "--json").json["series"][0]["oss3"]["result"] == "DI"
    )
    assert len(read_case(scored_case_path).series[0].autoscore_views) == 1
    assert (
        "no charts"
        in run_cli("blind", scored_case_path, "-o", tmp_path / "b.cutscore-review").stdout
    )
