import csv

import pytest

from tests.support.charts import ZONE_LABELS, build_synthetic_questions, write_charts


@pytest.fixture(scope="module")
def chart_paths(tmp_path_factory):
    return write_charts(tmp_path_factory.mktemp("charts"))


def test_measure_writes_one_row_per_measurement(run_cli, chart_paths, tmp_path):
    assert run_cli("measure", *chart_paths, "-o", tmp_path / "out.csv").exit_code == 0
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0] == ["exam", "chart", "position", "question", "kind", "sensor", "value"]
    assert rows[1][:6] == ["INVENTED-1", "1", "4", "C4", "comparison", "upper"]
    assert len(rows) == 1 + 3 * 6 * 5


def test_autoscore_is_equal_for_files_directory_and_table(run_cli, chart_paths, tmp_path):
    run_cli("measure", *chart_paths, "-o", tmp_path / "out.csv")
    from_files, from_directory, from_table = (
        run_cli("autoscore", *paths, "--json").json["series"][0]
        for paths in (chart_paths[::-1], [chart_paths[0].parent], [tmp_path / "out.csv"])
    )
    assert from_files == from_directory
    assert (from_files["name"], from_files["oss3"]["result"], from_files["ess"]["result"]) == (
        "INVENTED-1",
        "DI",
        "DI",
    )
    assert from_table["ess"] == from_files["ess"]
    assert from_table["oss3"]["question_means"] == pytest.approx(
        from_files["oss3"]["question_means"]
    )


def test_autoscore_text_states_that_accuracy_is_unvalidated(run_cli, chart_paths):
    text = " ".join(run_cli("autoscore", *chart_paths, "--issue", "multiple").stdout.split())
    assert "Significant reactions (SR)" in text
    assert "not been checked against confirmed cases" in text


def test_autoscore_with_unknown_label_requires_kind_option(run_cli, tmp_path):
    questions = [
        q._replace(label=q.label.replace("R7", "Q7"))
        for q in build_synthetic_questions(ZONE_LABELS)
    ]
    paths = write_charts(tmp_path, questions)
    result = run_cli("autoscore", *paths)
    assert result.exit_code == 2
    assert '--kind "Q7=relevant"' in result.stderr
    data = run_cli("autoscore", *paths, "--kind", "q7=Relevant", "--json").json["series"][0]
    assert set(data["ess"]["subtotals"]) == {"R5", "Q7", "R10"}


def test_measure_with_channel_option_reports_unused_signal(run_cli, chart_paths):
    data = run_cli("measure", chart_paths[0], "--channel", "Move1=cardio", "--json").json
    assert data["notices"] == ["Not taken for any channel: Cardio1."]
    assert run_cli("measure", chart_paths[0], "--channel", "Aux9=eda").exit_code == 2


def test_chart_commands_with_invalid_input_write_nothing(
    run_cli, chart_paths, sheet_directory, tmp_path
):
    assert "three charts" in run_cli("autoscore", *chart_paths[:2]).stderr
    assert "table of measurements" in run_cli("autoscore", sheet_directory / "sensors.csv").stderr
    result = run_cli(
        "measure", chart_paths[0], sheet_directory / "sensors.csv", "-o", tmp_path / "out.csv"
    )
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "sensors.csv, line 1" in result.stderr


def test_autoscore_lists_scorable_series_first_and_skips_duplicates(run_cli, public_data_directory):
    directory = public_data_directory / "charts"
    data = run_cli("autoscore", directory, directory / "D&-INVENTED-1.01A", "--json").json["series"]
    assert (data[0]["name"], data[0]["oss3"]["result"]) == ("INVENTED-1", "DI")
