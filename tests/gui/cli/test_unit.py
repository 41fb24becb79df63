import datetime as dt
import shutil
from copy import replace

from python_calamine import CalamineWorkbook

from scoring.cases.policy import NO_POLICY, FormatRule, Policy
from scoring.cases.report_style import ReportStyle, StandardText
from scoring.common.dates import format_date
from scoring.series.protocol import ProtocolOptions
from scoring.series.rules import Cutscores
from scoring.store.case_file import write_case
from scoring.store.policies import POLICY_NAME, save_policy
from tests.support.cases import (
    DECEPTIVE_SCORES,
    INCONCLUSIVE_SCORES,
    TRUTHFUL_SCORES,
    build_case,
    build_review,
)


def is_rejected(result, message):
    return result.exit_code == 2 and message in result.stderr and not result.stdout


def test_audit_reports_faults_and_rejects_invalid_input(run_cli, tmp_path, read_pdf_pages):
    arguments = ("--subtotals=-3,-1,2,0", "--total=-6", "--result", "di", "--system", "ess")
    protocol = ("--rule", "tsr", "--alpha", "0.05")
    data = run_cli("audit", *arguments, *protocol, "--json", "-o", tmp_path / "audit.pdf").json
    assert (data["faults"], data["grand_total"], data["result"]) == (2, -2, "INC")
    assert "2 faults found" in read_pdf_pages(tmp_path / "audit.pdf")[0]
    screening = ("--subtotals=-3,9", "--format", "dlst", "--system", "ess", "--rule", "gtr")
    assert "unsuited to a multiple-issue" in run_cli("audit", *screening).stdout
    assert is_rejected(run_cli("audit", "--subtotals=1,x", "--system", "ess"), "not understood")
    assert is_rejected(run_cli("audit", "--subtotals=1,1", "--cutscores=4,-4"), "meet or cross")


def test_audit_pdf_shows_details_and_marks_unstated_values(run_cli, tmp_path, read_pdf_pages):
    details = ("--title", "Case <b>7", "--examiner", "Invented Examiner", "--auditor", "Amy Lin")
    arguments = ("--subtotals=-3,2,2", "--total=1", "--result", "DI", "--system", "utah")
    result = run_cli(
        "audit", *arguments, *details, "--date", "3/4/2026", "-o", tmp_path / "a.pdf", "--json"
    )
    assert (result.json["faults"], result.json["checks"]["result"]["status"]) == (0, "not checked")
    text = " ".join(read_pdf_pages(tmp_path / "a.pdf")[0].split())
    for expected_text in (
        *details[1::2],
        "March 4, 2026",
        format_date(dt.date.today()),
        "Result not checked",
    ):
        assert expected_text in text
    assert text.split("What the report states")[1].split("Findings")[0].count("Not stated") == 6


def test_audit_flags_unpublished_cutscores_and_impossible_subtotal(run_cli):
    arguments = (
        "--total=-1",
        "--result",
        "DI",
        "--system",
        "ess",
        "--cutscores=-1,1",
        "--rule",
        "gtr",
    )
    data = run_cli("audit", "--subtotals=-1,0,0", *arguments, "--json").json
    assert (data["faults"], data["checks"]["cutscores"]["status"]) == (1, "fault")
    result = run_cli("audit", "--subtotals=-41,40,0", *arguments, "--json")
    assert (result.exit_code, result.json["checks"]["subtotals"]["status"]) == (0, "fault")


def test_overview_summarizes_directory_and_exports_xlsx_and_pdf(run_cli, tmp_path, read_pdf_pages):
    directory, case = tmp_path / "unit", build_case(DECEPTIVE_SCORES, admissions="Took the ring.")
    directory.mkdir()
    write_case(
        directory / "a.cutscore",
        replace(case, reviews=(build_review(case, charts=INCONCLUSIVE_SCORES),)),
    )
    shutil.copy(directory / "a.cutscore", directory / "backup.cutscore")
    write_case(directory / "b.cutscore", build_case(TRUTHFUL_SCORES, examiner="=1+1", number="B"))
    data = run_cli("overview", directory, "--json", "-o", tmp_path / "o.xlsx").json
    assert (data["unit"]["cases"], data["unit"]["bias"], data["unit"]["concurrence"]) == (2, -10, 0)
    assert sorted(entry["state"] for entry in data["queue"]) == ["awaiting verdict", "not reviewed"]
    assert (data["single_issue"]["admissions"], data["screening"]["cases"]) == (1, 0)
    workbook = CalamineWorkbook.from_path(tmp_path / "o.xlsx")
    sheets = (
        workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names
    )
    rows = [row for sheet in sheets for row in sheet.to_python()]
    assert ["=1+1", "All dates", 1] in [row[:3] for row in rows]
    (directory / "broken.cutscore").write_text("{")
    result = run_cli("overview", directory, "-o", tmp_path / "o.pdf")
    assert (result.exit_code, "broken.cutscore" in result.stdout) == (1, True)
    pages = read_pdf_pages(tmp_path / "o.pdf")
    assert "Not counted: 1 unreadable file" in pages[0]
    all_text = f"{pages} {rows} {result.stdout}".lower()
    assert "too few reviews" in all_text
    assert not [word for word in ("bias", "the ring", "invented examinee") if word in all_text]
    empty_result = run_cli("overview", directory, "--from", "2030-01-01", "-o", tmp_path / "e.pdf")
    assert "no examination with a result from January 1, 2030" in empty_result.stdout
    assert is_rejected(run_cli("overview", directory, "-o", tmp_path / "o.doc"), ".pdf, .xlsx")


def test_case_commands_apply_directory_policy(run_cli, tmp_path, read_pdf_pages):
    unit_protocol = ProtocolOptions(
        name="County", system="ess", rule="gtr", cutscores=Cutscores(-12, 12), is_local=True
    )
    policy = Policy(
        roster=("Amy Lin",),
        protocols=(unit_protocol,),
        formats=(FormatRule(format="utah-four-question", protocol_options=unit_protocol),),
        report=ReportStyle(standard_text=StandardText(opening="The county's own opening.")),
    )
    (directory := tmp_path / "unit").mkdir()
    save_policy(directory, policy, NO_POLICY, "Chief")
    sheet, first, second = tmp_path / "s.csv", directory / "a.cutscore", directory / "b.cutscore"
    sheet.write_text("R1,R2,R3,R4\n-5,-2,-4,1\n")
    import_command = (
        "import",
        sheet,
        "--system",
        "ess",
        "--format",
        "utah-four-question",
        "--json",
    )
    imported = run_cli(*import_command, "--examiner", "A. Lin", "-o", first).json
    assert (imported["series"][0]["result"], imported["policy"]) == ("INC", [])
    assert run_cli("score", first, "--protocol", "county").exit_code == 0
    imported = run_cli(
        *import_command, "--examiner", "Bo Diaz", "--rule", "tsr", "--alpha", ".05", "-o", second
    )
    assert (imported.json["series"][0]["result"], len(imported.json["policy"])) == ("DI", 2)
    for command in ("score", "finalize"):
        assert 'where the unit uses "County"' in " ".join(run_cli(command, second).stdout.split())
    run_cli("report", first, "-o", tmp_path / "r.pdf")
    assert "The county's own opening." in read_pdf_pages(tmp_path / "r.pdf")[0]
    run_cli("batch", directory, "-o", tmp_path / "b.csv", "--reports", reports := tmp_path / "all")
    pages = [read_pdf_pages(path)[0] for path in reports.glob("*.pdf")]
    assert ["The county's own opening." in page for page in pages] == [True, True]

    (directory / POLICY_NAME).write_text("{")
    for command in (("score", first), ("report", first, "-o", tmp_path / "r.pdf")):
        result = run_cli(*command, "--json")
        assert (result.exit_code, POLICY_NAME in result.json["policy"][0]) == (0, True)
    assert run_cli("overview", directory).exit_code == 1
