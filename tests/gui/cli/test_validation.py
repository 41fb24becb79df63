import csv
import random
import subprocess
import sys
from pathlib import Path

import pytest

from scoring.tables.reader import read_grids

ROOT = Path(__file__).parents[3]
EXAMPLE_TABLE = ROOT / "resources" / "examples" / "invented-statements.csv"
TEST_TABLE = EXAMPLE_TABLE.with_stem("invented-statements-new")
GROUPED_COMMAND = ("validate", EXAMPLE_TABLE, "--label", "truth", "--group", "speaker")
TRIAL_OPTIONS = ("--label", "class", "--group", "speaker", "--json")
SCHEMES = ("training", "leave_one_out", "leave_group_out")


@pytest.mark.parametrize(
    ("model", "correct_counts"),
    [(["lda"], [110, 94, 94]), (["knn", "--k", "5", "--no-scale"], [119, 89, 77])],
)
def test_validate_on_gesture_data_matches_reference_values(
    run_cli, public_data_directory, model, correct_counts
):
    table = public_data_directory / "trial-gestures.csv"
    data = run_cli("validate", table, *TRIAL_OPTIONS, "--ignore", "id", "--model", *model).json
    assert [data[scheme]["accuracy"] for scheme in SCHEMES] == [n / 121 for n in correct_counts]
    assert data["headline"] == "leave_group_out"


def test_validate_on_window_data_matches_reference_values(run_cli, public_data_directory):
    table = public_data_directory / "trial-windows.csv"
    data = run_cli("validate", table, *TRIAL_OPTIONS, "--model", "knn", "--k", "5").json
    assert data["k_fold"]["accuracy"] == pytest.approx(0.77, abs=0.015)
    assert data["leave_group_out"]["accuracy"] == pytest.approx(0.56, abs=0.015)
    assert data["k_fold"]["shuffled_accuracy"] > 0.7
    assert not data["leave_group_out"]["beats_chance"]
    assert [feature_set["name"] for feature_set in data["feature_sets"]] == [
        "verbal",
        "nonverbal",
        "both",
    ]


def test_validate_without_group_reports_leave_one_out_as_headline(run_cli):
    data = run_cli(
        "validate", EXAMPLE_TABLE, "--label", "truth", "--ignore", "id,speaker", "--json"
    ).json
    assert data["headline"] == "leave_one_out"
    assert "leave_group_out" not in data
    for scheme in ("training", "leave_one_out", "k_fold"):
        assert data[scheme]["low"] < data[scheme]["accuracy"] < data[scheme]["high"]
        assert sum(data[scheme]["confusion"].values()) == 160


def test_validation_lists_undeclared_group_warning_first(run_cli):
    result = run_cli("validate", EXAMPLE_TABLE, "--label", "truth", "--model", "knn")
    assert result.stdout.startswith('Note: "speaker" looks like a group')
    assert "Accuracy on an unseen speaker: 76%" in result.stdout


def test_validate_is_independent_of_row_order(run_cli, tmp_path):
    header, *rows = EXAMPLE_TABLE.read_text().splitlines()
    random.Random(0).shuffle(rows)
    (tmp_path / EXAMPLE_TABLE.name).write_text("\n".join([header, *rows]))
    options = ("--label", "truth", "--model", "knn", "--json")
    assert run_cli("validate", tmp_path / EXAMPLE_TABLE.name, *options) == run_cli(
        "validate", EXAMPLE_TABLE, *options
    )


def test_validate_is_independent_of_column_order(run_cli, tmp_path):
    lines = [",".join(line.split(",")[::-1]) for line in EXAMPLE_TABLE.read_text().splitlines()]
    (tmp_path / "turned.csv").write_text("\n".join(lines))
    reversed_data = run_cli(
        "validate", tmp_path / "turned.csv", *GROUPED_COMMAND[2:], "--json"
    ).json
    assert reversed_data["k_fold"] == run_cli(*GROUPED_COMMAND, "--json").json["k_fold"]


@pytest.mark.parametrize("model", ["lda", "knn"])
def test_saved_classifier_reproduces_independent_test_result(run_cli, tmp_path, model):
    classifier_path = tmp_path / "classifier.json"
    trained = run_cli(
        *GROUPED_COMMAND,
        "--model",
        model,
        "--test",
        TEST_TABLE,
        "--save",
        classifier_path,
        "--json",
    ).json
    tested = run_cli("validate", TEST_TABLE, "--classifier", classifier_path, "--json").json
    assert tested["independent"] == trained["independent"]
    assert tested["headline"] == trained["headline"] == "independent"
    assert tested["plan"] == trained["plan"]
    assert "Invented 01" not in classifier_path.read_text()


def test_saved_classifier_on_training_rows_has_no_headline(run_cli, tmp_path):
    classifier_path = tmp_path / "classifier.json"
    run_cli(*GROUPED_COMMAND, "--model", "knn", "--save", classifier_path)
    assert (
        run_cli("validate", EXAMPLE_TABLE, "--classifier", classifier_path, "--json").json[
            "headline"
        ]
        is None
    )
    text = run_cli("validate", EXAMPLE_TABLE, "--classifier", classifier_path).stdout
    assert "Overlapping sample" in text
    assert "quote this" not in text


def test_validate_exports_contain_same_accuracy(run_cli, tmp_path, read_pdf_pages):
    feature_options = (
        "--set",
        "verbal=details:corrections",
        "--set",
        "<b>nonverbal=gaze_away:nods",
    )
    for suffix in ("csv", "xlsx", "pdf"):
        data = run_cli(
            *GROUPED_COMMAND, *feature_options, "-o", tmp_path / f"out.{suffix}", "--json"
        ).json
    accuracy = data["leave_group_out"]["accuracy"]
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [float(row["accuracy"]) for row in rows if row["headline"] == "yes"] == [accuracy]
    assert [row["features"] for row in rows[-2:]] == ["verbal", "<b>nonverbal"]
    header, *cells = (row.cells for row in read_grids(tmp_path / "out.xlsx")[0].iter_rows())
    assert float(cells[3][header.index("accuracy")]) == accuracy
    text = " ".join(read_pdf_pages(tmp_path / "out.pdf"))
    for expected_text in ("unseen speaker: 78%", "Confusion matrix", "ROC curve", "<b>nonverbal"):
        assert expected_text in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "verdict"], 'no column "verdict" for the label'),
        (["--label", "smiles"], "is a third class"),
        (["--group", "truth"], "both the label and the group"),
        (["--folds", "200"], "fewer cases than folds"),
        (["--k", "3"], "only the knn model"),
        (["--model", "knn", "--k", "0"], "at least 1"),
        (["--features", "id"], '"invented-01-1" is not a number'),
        (["--set", "verbal"], "write it like"),
        (["--seed", "-1"], "seed"),
        (["--save", "classifier.pickle"], "ends in .json"),
        (["--save", "nowhere/classifier.json"], "no folder"),
        (["--classifier", EXAMPLE_TABLE], "is not a classifier"),
        (["--classifier", EXAMPLE_TABLE, "--k", "3"], "--k does not go with --classifier"),
    ],
)
def test_validate_with_invalid_input_writes_nothing(run_cli, tmp_path, options, message):
    result = run_cli(*GROUPED_COMMAND, *options, "-o", tmp_path / "out.csv")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_validate_imports_no_unneeded_libraries():
    script = (
        "import sys, main; main.main(sys.argv[1:]);"
        "sys.exit(bool({'sklearn', 'reportlab', 'PySide6', 'scipy.stats'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, *map(str, GROUPED_COMMAND)]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "Accuracy" in process.stdout


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [("40:60:10", [40, 50, 60]), ("40:65:20", [40, 60, 65]), ("80,41", [41, 80])],
)
def test_optimism_size_range_includes_both_endpoints(run_cli, sizes, expected):
    rows = run_cli("optimism", "--sizes", sizes, "--runs", 3, "--json").json["rows"]
    assert [row["n"] for row in rows] == expected
    assert {"training", "leave_one_out", "independent"} < rows[0].keys()


def test_optimism_is_deterministic_for_seed(run_cli):
    first, repeated, other_seed = (
        run_cli("optimism", "--sizes", 40, "--seed", seed) for seed in (1, 1, 2)
    )
    assert first == repeated != other_seed


@pytest.mark.parametrize("reported", ["75", "75%", "0.75"])
def test_optimism_with_reported_accuracy_prints_inflation_first(run_cli, reported):
    result = run_cli("optimism", "--cases", 80, "--reported", reported)
    assert result.stdout.startswith("Expect about 19 points of the 75% to be inflation.")


def test_optimism_exports_both_figures(run_cli, tmp_path, read_pdf_pages):
    for name in ("out.pdf", "out.csv"):
        result = run_cli("optimism", "--runs", 2, "--first-figure", "-o", tmp_path / name, "--json")
    assert [len(curve["rows"]) for curve in result.json["first_figure"]] == [97] * 6
    first_page = read_pdf_pages(tmp_path / "out.pdf")[0]
    for expected_text in (
        "Stability corridor",
        "Stable from",
        "Useless predictors",
        "up to 240 cases",
    ):
        assert expected_text in first_page
    assert repr(result.json["rows"][0]["independent"]) in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sizes", "240:40:10"], "write it like"),
        (["--sizes", "40:240:0"], "write it like"),
        (["--sizes", "6:99999999999999999999:1"], "1,000 sample sizes"),
        (["--correlation", "1"], "correlation must be"),
        (["--reported", "75"], "needs --cases"),
        (["--cases", "80", "--reported", "30"], "from 50% to 100%"),
        (["-o", "out.doc"], "ends in .pdf"),
    ],
)
def test_optimism_rejects_invalid_options(run_cli, options, message):
    result = run_cli("optimism", *options)
    assert result.exit_code == 2
    assert message in result.stderr
