import datetime as dt

import pytest

from scoring.store.case_file import read_case


@pytest.fixture
def write_sheet(tmp_path):
    def write_subtotals(*subtotals):
        path = tmp_path / "sheet.csv"
        labels = ",".join(f"R{n}" for n in range(1, len(subtotals) + 1))
        path.write_text(f",{labels}\nSubtotal,{','.join(map(str, subtotals))}\n")
        return path

    return write_subtotals


@pytest.mark.parametrize(
    ("subtotals", "options", "expected"),
    [
        ((5, 4, -3), "utah", "utah tsr -5 5 -9 NDI"),
        ((5, 4, -3), "utah --format federal-zone", "utah federal -6 6 -3 DI"),
        ((5, 4, -3), "three-position --format federal-zone", "three-position federal -6 6 -3 DI"),
        ((5, 4, -3), "utah --format federal-zone --rule gtr", "utah gtr -6 6 NDI"),
        ((5, 4, -3), "utah --format federal-zone --cutscores=-7,7,-4", "utah federal -7 7 -4 INC"),
        ((5, 4, -3), "utah --format federal-zone --protocol Senter", "utah tsr -6 6 -3 NDI"),
        ((5, 4, -3), "utah --format utah-3 --rule tsr --alpha 0.05", "utah tsr -5 5 -9 NDI"),
        ((5, 5, 4, -7), "ess --format afmgqt --issue multiple", "essm ssr -3 1 DI"),
        ((5, 5, 4, -7), "ess --format afmgqt --issue single", "ess tsr -4 5 -10 NDI"),
        ((5, 5, 4, -7), "essm --format utah-4", "essm tsr -3 3 -7 NDI"),
        ((2, 1), "ess --format afmgqt --issue single", "essm tsr -3 3 -7 NDI"),
        ((2, 1), "ess --format you-phase --alpha 0.01", "essm tsr -4 4 -9 INC"),
        ((2, 1), "utah --format you-phase --rule gtr", "utah gtr -4 4 INC"),
        ((5, -3), "ess --format DLST", "essm ssr -3 1 DI"),
    ],
)
def test_format_option_selects_protocol(run_cli, write_sheet, subtotals, options, expected):
    data = run_cli("score", write_sheet(*subtotals), "--json", "--system", *options.split()).json
    series = data["series"][0]
    cutscores = [str(value) for value in series["cutscores"].values() if value is not None]
    assert " ".join([series["system"], series["rule"], *cutscores, series["result"]]) == expected


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--system ess --format afmgqt", "--issue single or --issue multiple"),
        ("--system ess --format you-phase", "has 2 relevant questions, not 3"),
        ("--system ess --format federal-zone --issue multiple", "only one kind of series"),
        ("--system ess --format zone", '"zone" is not a known format'),
        ("--format federal-zone", "It is never guessed"),
        ("--system three-position --format utah-3", "no published protocol"),
        ("--system utah --format utah-3 --rule tsr-subtotal-first", "has no cutscores for"),
    ],
)
def test_format_option_with_unresolvable_protocol_is_rejected(
    run_cli, write_sheet, options, reason
):
    result = run_cli("score", write_sheet(5, 4, -3), *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in result.stderr


def test_format_option_sets_question_count(run_cli):
    options = ["--system", "utah", "--format", "you-phase", "--json"]
    assert run_cli("accuracy", *options).json["questions"] == 2
    assert run_cli("lookup", *options).json["tables"][0]["questions"] == 2
    assert run_cli("plan", "--costs", "5,5,1", *options).json["rule"] == "federal"


def test_batch_selects_protocol_by_question_count(run_cli, tmp_path):
    table, output_path = tmp_path / "table.csv", tmp_path / "out.csv"
    table.write_text("Exam,Questions,R1,R2,R3,R4\nfour,4,1,1,1,1\nthree,3,2,1,1,\n")
    run_cli(
        "batch",
        table,
        "-o",
        output_path,
        "--system",
        "ess",
        "--format",
        "afmgqt",
        "--issue",
        "single",
    )
    four_question_row, three_question_row = output_path.read_text().splitlines()[1:]
    assert (",INC," in four_question_row, ",NDI," in three_question_row) == (True, True)


def test_audit_does_not_infer_protocol_from_format(run_cli):
    options = ["--subtotals=5,4,-3", "--result", "NDI", "--format", "federal-zone"]
    data = run_cli("audit", *options, "--system", "utah", "--json").json
    assert (data["result"], data["cutscores"], data["faults"]) == (None, None, 0)
    named_protocol_data = run_cli(
        "audit", *options, "--protocol", "Federal zone comparison", "--json"
    ).json
    assert (named_protocol_data["result"], named_protocol_data["faults"]) == ("DI", 1)


def test_import_stores_format_and_us_date(run_cli, write_sheet, tmp_path):
    path, options = tmp_path / "a.cutscore", ["--system", "utah", "--format", "you-phase"]
    result = run_cli("import", write_sheet(1, 2), "-o", path, "--date", "01.03.2027", *options)
    assert "could be January 3 or March 1" in result.stderr
    run_cli("import", write_sheet(1, 2), "-o", path, "--date", "01/03/2027", *options)
    case = read_case(path)
    assert (case.details.date, case.series[0].format) == (dt.date(2027, 1, 3), "You-Phase")
    assert run_cli("score", path, *options).exit_code == 0
    assert "--format cannot overrule" in run_cli("score", path, "--format", "dlst").stderr


def test_protocol_planned_for_four_questions_is_rejected_for_two(run_cli, write_sheet):
    limits = ["--false-positive", "0.1", "--false-negative", "0.1", "--inconclusive", "0.2"]
    assert run_cli("plan", "--system", "ess", *limits, "--save", "Ours").exit_code == 0
    assert run_cli("score", write_sheet(1, 2, 3, 4), "--protocol", "Ours").exit_code == 0
    result = run_cli("score", write_sheet(1, 2), "--protocol", "Ours")
    assert result.exit_code == 2
    assert '"Ours" was planned for 4 questions' in result.stderr
    assert "planned for 4 questions only" in run_cli("protocols", "--questions", "2").stdout
