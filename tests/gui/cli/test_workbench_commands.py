import csv
import shutil

import pytest
from python_calamine import load_workbook
from scipy.stats import norm

from montecarlo.metrics import METRICS
from resources import RESOURCE_DIRECTORY

EXAMPLE_TABLE = RESOURCE_DIRECTORY / "examples" / "invented-confirmed-cases.csv"
PLAN_COMMAND = ("plan", "--system", "utah", "--false-positive", 0.05, "--false-negative", 0.05)
STUDY_COMMANDS = {
    "accuracy": ("accuracy", "--system", "essm", "--issue", "multiple", "-o"),
    "simulate": ("simulate", "--system", "ess", "--seed", 2015, "-o"),
    "reproduce": ("reproduce", "--table", 5, "-o"),
    "plan": (*PLAN_COMMAND, "-o"),
    "plan with no answer": (*PLAN_COMMAND[:4], 0, "--false-negative", 0, "-o"),
    "bootstrap": ("bootstrap", EXAMPLE_TABLE, "--system", "ess", "--export"),
}


def test_simulate_matches_exact_accuracy(run_cli):
    options = ("--system", "utah", "--rule", "gtr", "--charts", 5, "--base-rate", 0.3, "--json")
    exact, simulated = run_cli("accuracy", *options).json, run_cli("simulate", *options).json
    assert simulated.keys() >= exact.keys()
    assert simulated["cutscores"] == exact["cutscores"]
    assert simulated["at_base_rate"] == pytest.approx(exact["at_base_rate"], abs=0.006)
    assert len(exact["metrics"]) == len(METRICS) - len(exact["at_base_rate"])
    for name in exact["metrics"]:
        metric = simulated["metrics"][name]
        assert metric["value"] == pytest.approx(exact["metrics"][name]["value"], abs=0.006)
        assert metric["low"] <= metric["value"] <= metric["high"]


def test_simulate_output_for_seed_is_independent_of_thread_count(run_cli):
    options = ("simulate", "--system", "ess", "--correlation", 0.3, "--iterations", 4000)
    results = [run_cli(*options, "--seed", s, "--threads", t) for s, t in ((7, 1), (7, 3), (8, 1))]
    assert results[0] == results[1] != results[2]


def test_simulate_reports_undefined_metric_as_null_with_count(run_cli):
    options = ("simulate", "--system", "ess", "--rule", "gtr", "--cutscores=-200,200")
    accuracy = run_cli(*options, "--json").json["metrics"]["accuracy"]
    assert (accuracy["value"], accuracy["low"], accuracy["undefined"]) == (None, None, 1000)
    assert "no study had an accuracy" in run_cli(*options).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("simulate",), "never guessed"),
        (("simulate", "--system", "ess", "--inferred"), "4 or 5 charts"),
        (("simulate", "--system", "ess", "--inferred", "--noise", 1), "Give it or them"),
        (("simulate", "--system", "ess", "--threads", 0), "at least 1 thread"),
        (("simulate", "--system", "ess", "--plot", 14), "no plot 14"),
        (("reproduce", "--table", 0), "no Table 0"),
        (("lookup", "--questions", 5), "2 to 4"),
        (("plan", "--system", "ess"), "Say what can be tolerated"),
        ((*PLAN_COMMAND, "--costs", "1,1,1"), "not both"),
        ((*PLAN_COMMAND, "--alpha", "0.05"), "Leave out --alpha"),
        ((*PLAN_COMMAND, "--issue", "multiple", "--rule", "tsr"), "refused for a multiple-issue"),
        ((*PLAN_COMMAND, "--save", "Utah traditional"), "published protocol"),
        (("bootstrap", EXAMPLE_TABLE), "never guessed"),
        (("bootstrap", EXAMPLE_TABLE, "--system", "ess", "--resamples", 1), "resamples"),
        (("bootstrap", EXAMPLE_TABLE, "--system", "ess", "--rule", "federal"), "has no alphas"),
    ],
)
def test_study_with_invalid_settings_fails_and_writes_no_file(
    run_cli, tmp_path, arguments, message
):
    result = run_cli(*arguments, "-o", tmp_path / "out.png")
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in result.stderr


@pytest.mark.parametrize("name", STUDY_COMMANDS)
def test_study_exports_include_settings_and_seed(run_cli, tmp_path, read_pdf_pages, name):
    paths = {
        suffix: tmp_path / f"study.{suffix}" for suffix in ("csv", "xlsx", "svg", "png", "pdf")
    }
    assert [run_cli(*STUDY_COMMANDS[name], path).exit_code for path in paths.values()] == [0] * 5
    assert "Seed,2015" in paths["csv"].read_text("utf-8-sig").replace('"', "")
    with load_workbook(paths["xlsx"]) as workbook:
        settings = dict(workbook.get_sheet_by_name("Settings", load_merged_cells=False).to_python())
    assert settings["Seed"].startswith("2015")
    assert "Seed: 2015" in paths["svg"].read_text("utf-8")
    assert paths["png"].read_bytes().startswith(b"\x89PNG")
    pages = read_pdf_pages(paths["pdf"])
    assert "Seed 2015" in pages[0]
    assert "National Research Council" in " ".join(pages)


def test_reproduce_csv_export_has_numeric_cells(run_cli, tmp_path):
    run_cli("reproduce", "--table", 1, "-o", tmp_path / "t.csv")
    header, first = list(csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))[1:3]
    cell = dict(zip(header, first, strict=True))
    assert float(cell["Ours"]) - float(cell["Printed"]) == pytest.approx(float(cell["Difference"]))


def test_reproduce_prints_published_and_computed_values_with_notes(run_cli):
    text = " ".join(run_cli("reproduce").stdout.split())
    assert "Sensitivity .94 (.87 to >.99) .904" in text
    assert all(f"Table {number}." in text for number in range(1, 7))
    assert "repeats the Utah column" in text
    tables = run_cli("reproduce", "--json").json["tables"]
    assert [len(table["cells"]) for table in tables] == [40, 40, 30, 30, 14, 22]


def test_lookup_gives_normal_p_values_for_both_published_references(run_cli):
    tables = run_cli("lookup", "--json").json["tables"]
    distributions = {"utah": ((-11, 9), (13, 10)), "ess": ((-12, 10), (11, 9))}
    assert [table["system"] for table in tables] == list(distributions)
    for table, (deceptive, truthful) in zip(tables, distributions.values(), strict=True):
        for row in table["rows"]:
            assert row["tail_if_truthful"] == pytest.approx(norm.cdf(row["score"], *truthful))
            assert row["tail_if_deceptive"] == pytest.approx(norm.sf(row["score"], *deceptive))
        assert table["rows"][0]["tail_if_truthful"] < 0.001 > table["rows"][-1]["tail_if_deceptive"]
    cutscore_rows = {row["score"]: row["cutscore"] for row in tables[1]["rows"] if row["cutscore"]}
    assert cutscore_rows == {-10: "subtotal", -4: "deceptive", 5: "truthful"}


def test_lookup_for_essm_gives_subtotal_p_values_and_odds(run_cli):
    table = run_cli("lookup", "--system", "essm", "--rule", "ssr", "--json").json["tables"][0]
    rows = {row["score"]: row for row in table["rows"]}
    assert rows[-3]["tail_if_truthful"] == pytest.approx(norm.cdf(-3, 2.75, 4.5))
    assert rows[-3]["odds"]["lower"] > 1 > rows[-2]["odds"]["lower"]


def test_plan_saves_protocol_usable_by_score(run_cli, sheet_directory):
    planned = run_cli(*PLAN_COMMAND, "--save", "Our plan", "--json").json
    assert (planned["found"], planned["saved"]) == (True, "Our plan")
    scored = run_cli(
        "score", sheet_directory / "subtotals.csv", "--protocol", "our plan", "--json"
    ).json
    assert scored["series"][0]["cutscores"] == planned["cutscores"]
    assert "already named" in run_cli(*PLAN_COMMAND, "--save", "Our plan").stderr
    assert run_cli(*PLAN_COMMAND, "--save", "Our plan", "--replace").exit_code == 0


def test_plan_with_infeasible_constraints_saves_no_protocol(run_cli, user_directory):
    result = run_cli(*PLAN_COMMAND, "--inconclusive", 0.01, "--save", "Ours")
    assert result.stdout.startswith("No cutscores within ±20 meet the demand. The nearest")
    assert "No protocol was saved" in result.stdout
    assert not (user_directory / "protocols.json").exists()


def test_score_accuracy_and_report_accept_local_reference(
    run_cli, tmp_path, sheet_directory, read_pdf_pages
):
    path, report = tmp_path / "ours.json", tmp_path / "report.pdf"
    reference_data = run_cli(
        "bootstrap", EXAMPLE_TABLE, "--system", "ess", "-o", path, "--json"
    ).json
    with EXAMPLE_TABLE.open() as file:
        totals = [sum(map(int, row[2:])) for row in csv.reader(file) if row[1] == "truthful"]
    assert reference_data["truthful"]["mean"] == pytest.approx(sum(totals) / len(totals))
    options = ("--system", "ess", "--reference", path)
    scored = run_cli("score", sheet_directory / "subtotals.csv", *options, "--json").json["series"][
        0
    ]
    assert scored["cutscores"] == reference_data["cutscores"]
    assert run_cli("accuracy", *options, "--json").json["metrics"] == reference_data["normal_model"]
    assert run_cli("lookup", "--reference", path, "--json").json["tables"][0]["system"] == "ess"
    assert (
        run_cli("report", sheet_directory / "subtotals.csv", *options, "-o", report).exit_code == 0
    )
    text = " ".join(read_pdf_pages(report))
    assert "130 confirmed local examinations (70 deceptive, 60 truthful)" in text
    assert f"held-out cases, {reference_data['out_of_sample']['accuracy']:.0%}" in text


def write_case_table(tmp_path, *rows, extra_column=("", "")):
    header, *lines = EXAMPLE_TABLE.read_text().splitlines()
    path = tmp_path / "cases.csv"
    path.write_text(
        "\n".join([header + extra_column[0], *(line + extra_column[1] for line in lines), *rows])
    )
    return path


@pytest.mark.parametrize(
    ("row", "extra_column", "message"),
    [
        ("X,deceptive,-22,1,1,1", ("", ""), "-22 is not allowed"),
        ("X,deceptive,-2,1,1,1,Utah", (",Scale", ",ESS"), "all on one scale"),
        ("X,deceptive,-2,,1,1", ("", ""), "blank"),
    ],
)
def test_bootstrap_rejects_table_with_invalid_row(run_cli, tmp_path, row, extra_column, message):
    path = write_case_table(tmp_path, row, extra_column=extra_column)
    result = run_cli("bootstrap", path, "--system", "ess", "-o", tmp_path / "r.json")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [path])
    assert message in result.stderr


def test_bootstrap_counts_excluded_rows(run_cli, tmp_path):
    rows = ("X,,1,1,1,1,3", "Y,maybe,1,1,1,1,3", "Z,truthful,1,1,1,1,5")
    path = write_case_table(tmp_path, *rows, extra_column=(",Charts", ",3"))
    assert run_cli("bootstrap", path, "--system", "ess", "--json").json["left_out"] == [
        "1 with no confirmed truth",
        "1 whose truth is not understood",
        "1 whose first three charts cannot be told from the rest",
    ]


@pytest.mark.parametrize("option", ["-o", "--export"])
def test_bootstrap_does_not_overwrite_input_table(run_cli, tmp_path, option):
    path = shutil.copy(EXAMPLE_TABLE, tmp_path)
    assert "is also an input" in run_cli("bootstrap", path, "--system", "ess", option, path).stderr


@pytest.mark.parametrize(("options", "question_count"), [((), 3), (("--questions", 4), 4)])
def test_bootstrap_headline_and_plot_use_same_question_count(
    run_cli, tmp_path, options, question_count
):
    table, plot = tmp_path / "three.csv", tmp_path / "plot.svg"
    table.write_text(
        "\n".join(line.rsplit(",", 1)[0] for line in EXAMPLE_TABLE.read_text().splitlines())
    )
    result = run_cli(
        "bootstrap", table, "--system", "ess", "--resamples", 100, "--export", plot, *options
    )
    assert result.stdout.startswith(f"Over {question_count} questions, 70 deceptive cases")
    assert f"Grand total of {question_count} questions" in plot.read_text("utf-8")
