"""Tests that each quoted rate and scaled-cutscore label agrees with its definition."""

import re
from copy import replace
from zipfile import ZipFile

import pytest

from gui.reports.content.accuracy.cutscores import build_analysis_study
from gui.reports.content.accuracy.protocol_comparison import describe_rate_sources, format_rates
from gui.reports.content.case_report import build_case_report
from gui.reports.content.case_report.sections import SECTIONS
from gui.reports.content.review.tables import build_sensitivity_table
from gui.reports.render.export import export_report, render_pdf
from gui.reports.render.terminal import format_blocks
from montecarlo.accuracy import compute_accuracy
from montecarlo.assessment import Assessment
from montecarlo.design import Design
from montecarlo.planner import analyze_protocol
from resources import RESOURCE_DIRECTORY
from scoring.cases.case import Series
from scoring.cases.preferences import Preferences
from scoring.cases.report_style import ReportStyle, SectionVisibility
from scoring.review.sensitivity import compute_sensitivity
from scoring.series.named_protocols import find_protocol
from scoring.series.narrative import build_narrative, list_limitations, list_protocol_details
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import get_published_reference
from scoring.series.result import score_sheet
from scoring.series.rules import Cutscores
from scoring.series.sheet import Sheet
from tests.support.cases import build_case

FEDERAL_ZONE = ("--system", "utah", "--format", "federal-zone", "--base-rate", 0.1)
SECTION_7_PHRASES = (
    "model estimates from 100 confirmed field examinations of a single event",
    "had three relevant questions, and the four-question references were imputed from them",
    "Confirmed samples may overstate accuracy, and countermeasures are not modeled",
    "National Research Council (2003)",
    "evidentiary: 90% accuracy; investigative: 80%; each with at most 20% inconclusive",
)


def normalize_spaces(text):
    return " ".join(text.split())


def create_sheet(question_count):
    labels = ("R1", "R2", "R3", "R4")[:question_count]
    return Sheet(level="question", labels=labels, scores=(((-2,) * question_count,),) * 3)


def create_screening_protocol(name, question_count):
    return resolve_protocol(replace(find_protocol(name), issue="multiple"), question_count)


@pytest.mark.parametrize("command", ["accuracy", "simulate"])
def test_command_at_base_rate_one_tenth_quotes_weighted_results(run_cli, command):
    text = normalize_spaces(run_cli(command, *FEDERAL_ZONE).stdout)
    assert re.search(r"58% of decided results [a-z ]+ right and 30% of results", text)
    assert re.search(r"Unweighted accuracy \.75\d .*Unweighted inconclusive \.20\d", text)
    at_base_rate = run_cli(command, *FEDERAL_ZONE, "--json").json["at_base_rate"]
    assert at_base_rate == pytest.approx({"correct": 0.58, "inconclusive": 0.30}, abs=0.007)


def test_plan_finding_quotes_weighted_results_and_labels_the_unweighted_rate(run_cli):
    options = ("plan", *FEDERAL_ZONE, "--false-positive", 0.1, "--false-negative", 0.02)
    metrics = run_cli(*options, "--json").json["metrics"]
    deceptive, truthful = (metrics[f"inconclusive_{n}"]["value"] for n in ("deceptive", "truthful"))
    text = normalize_spaces(run_cli(*options).stdout)
    assert f"{0.1 * deceptive + 0.9 * truthful:.0%} of results would be inconclusive" in text
    assert f"The unweighted inconclusive rate is {(deceptive + truthful) / 2:.0%}." in text


def test_bootstrap_finding_quotes_weighted_results_and_labels_unweighted_accuracy(run_cli):
    path = RESOURCE_DIRECTORY / "examples" / "invented-confirmed-cases.csv"
    options = ("bootstrap", path, "--system", "ess", "--base-rate", 0.02, "--resamples", 100)
    rates = {
        name: metric["value"]
        for name, metric in run_cli(*options, "--json").json["held_out"].items()
    }
    correct = 0.02 * rates["sensitivity"] + 0.98 * rates["specificity"]
    incorrect = 0.02 * rates["false_negative"] + 0.98 * rates["false_positive"]
    text = normalize_spaces(run_cli(*options).stdout)
    assert f"{correct / (correct + incorrect):.0%} of decided results would be right" in text
    assert f"unweighted accuracy was {rates['accuracy']:.0%}" in text


def test_score_summary_uses_the_case_base_rate():
    result = score_sheet(
        create_sheet(3), resolve_protocol(find_protocol("Federal zone comparison"), 3)
    )
    summary = Assessment(result, 0.1).summary
    assert "58% of decided results would be right and 30% of results" in summary
    assert "Unweighted accuracy is 75%" in summary


@pytest.mark.parametrize(("base_rate", "expected"), [(0.5, "27%"), (0.1, "29%")])
def test_dlst_inconclusive_rate_is_equal_in_chooser_score_and_explore(base_rate, expected):
    protocol = create_screening_protocol("ESS-Multinomial subtotal", 2)
    assert format_rates(protocol, base_rate)[-1] == expected
    summary = Assessment(score_sheet(create_sheet(2), protocol), base_rate).summary
    finding = build_analysis_study(analyze_protocol(protocol, Design(), base_rate)).finding
    for text in (summary, finding):
        assert re.search(r"(\d+%) of results would be inconclusive", text)[1] == expected


def test_pinned_multinomial_notes_name_their_columns_in_the_pdf(read_pdf_pages):
    pinned = resolve_protocol(ProtocolOptions(system="essm"), 4)
    dragged = resolve_protocol(ProtocolOptions(system="essm", cutscores=Cutscores(-8, 3, -7)), 4)
    explored = analyze_protocol(dragged, Design(), 0.5)
    study = build_analysis_study(explored, [compute_accuracy(pinned, Design())])
    text = " ".join(read_pdf_pages(render_pdf(study.to_report(), Preferences())))
    notes = re.findall(r"Column (\w+): An ESS-Multinomial alpha [^.]+ rate is (\.\d+)", text)
    current_rate = explored.accuracy.metrics["false_positive"].value
    assert notes == [("Current", f"{current_rate:.3f}"[1:]), ("A", ".087")]


def test_note_shared_by_pinned_columns_is_printed_once():
    explored = analyze_protocol(resolve_protocol(ProtocolOptions(system="essm"), 4), Design(), 0.5)
    (note,) = build_analysis_study(explored, [explored.accuracy]).cautions
    assert note.startswith("Columns Current and A: ")


@pytest.mark.parametrize("question_count", [2, 3, 4])
def test_sensitivity_table_marks_exactly_the_scaled_cutscores(question_count):
    result = score_sheet(
        create_sheet(question_count),
        resolve_protocol(ProtocolOptions(system="essm"), question_count),
    )
    names = [row[0] for row in build_sensitivity_table(compute_sensitivity(result)).rows]
    assert any(name.startswith("Raskin") for name in names)
    for name in names:
        is_scaled = question_count < 4 and "Multinomial" not in name
        assert name.endswith("(scaled from 4 questions)") == is_scaled


def test_scaled_protocol_is_marked_in_its_name_facts_and_narrative():
    protocol = resolve_protocol(find_protocol("Raskin ESS grand total"), 3)
    assert str(protocol).startswith("Raskin ESS grand total (scaled from 4 questions): ")
    cutscores = dict(list_protocol_details(protocol))["Cutscores"]
    assert cutscores.startswith("-5, +6 (scaled from 4 questions).")
    assert "not printed in Raskin" in cutscores
    assert "not published ones" in build_narrative(score_sheet(create_sheet(3), protocol)).paragraph


def test_published_name_is_qualified_on_a_local_reference():
    reference = replace(
        get_published_reference("ess"), name="Ours", origin="our cases", is_local=True
    )
    protocol = resolve_protocol(
        replace(find_protocol("Raskin ESS two-stage"), reference=reference), 4
    )
    assert protocol.display_name == "Raskin ESS two-stage on a local reference"
    assert "not printed in Raskin" in dict(list_protocol_details(protocol))["Cutscores"]
    assert "imputed" not in " ".join(list_limitations([protocol]))


def test_protocols_command_marks_scaled_cutscores(run_cli):
    entries = run_cli("protocols", "--questions", 3, "--json").json["protocols"]
    assert all(entry["scaled"] == entry["name"].startswith("Raskin") for entry in entries)
    assert run_cli("protocols", "--questions", 3).stdout.count("(scaled from 4 questions)") == 5
    assert "scaled" not in run_cli("protocols").stdout


@pytest.mark.parametrize("layout", ["full", "letter"])
def test_report_states_every_limit_in_pdf_and_word(layout, tmp_path, read_pdf_pages):
    report = build_case_report(build_case(), ReportStyle(layout=layout))
    export_report(tmp_path / "report.docx", report)
    with ZipFile(tmp_path / "report.docx") as archive:
        word_text = re.sub("<[^>]+>", "", archive.read("word/document.xml").decode())
    pdf_text = " ".join(read_pdf_pages(render_pdf(report, Preferences())))
    for phrase in SECTION_7_PHRASES:
        assert phrase in word_text
        # PDFium marks a hyphen at a line end with U+FFFE.
        assert phrase in pdf_text.replace("\ufffe", "-")


@pytest.mark.parametrize("layout", ["full", "letter"])
def test_report_style_cannot_hide_the_limits(layout):
    hidden = tuple(SectionVisibility(name, False) for name in SECTIONS)
    report = build_case_report(build_case(), ReportStyle(layout=layout, full=hidden, letter=hidden))
    assert SECTION_7_PHRASES[1] in normalize_spaces(format_blocks(*report.blocks))


@pytest.mark.parametrize("layout", ["full", "letter"])
@pytest.mark.parametrize(
    ("name", "page_one_rates", "survey_rates"),
    [
        ("ESS-Multinomial subtotal", "11 in 100 truthful people failed and 9 in 100", "88%"),
        ("Federal AFMGQT", "82 in 100 decisions on federal 7-position scores", "82%"),
    ],
)
def test_screening_report_prints_survey_beside_model(
    layout, name, page_one_rates, survey_rates, read_pdf_pages
):
    protocol = create_screening_protocol(name, 4)
    series = Series(name="Series 1", format="AFMGQT", protocol=protocol, sheet=create_sheet(4))
    report = build_case_report(replace(build_case(), series=(series,)), ReportStyle(layout=layout))
    pages = read_pdf_pages(render_pdf(report, Preferences()))
    for phrase in (page_one_rates, "Raskin and others, 2015", "2011 AFMGQT survey"):
        assert phrase in pages[0]
    expected = f"{survey_rates} unweighted accuracy"
    assert expected in " ".join(pages)
    assert ('rates in the column "3 charts, one lie"' in " ".join(pages)) == (layout == "full")
    assert expected in Assessment(series.compute_result()).summary
    assert expected in describe_rate_sources([protocol], 0.5)


def test_accuracy_json_has_published_rates_only_for_the_subtotal_rule(run_cli):
    screening = run_cli("accuracy", "--system", "essm", "--issue", "multiple", "--json").json
    assert screening["metrics"]["false_positive"]["value"] == pytest.approx(0.405, abs=0.0005)
    assert screening["published_rates"]["false_positive"] == 0.11
    assert run_cli("accuracy", "--system", "essm", "--json").json["published_rates"] is None
