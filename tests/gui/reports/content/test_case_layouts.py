"""Tests of the letter and full report layouts, using text extracted from the rendered pages."""

import datetime as dt
import re
import time
from copy import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gui.reports.content.case_report import build_case_report
from gui.reports.content.case_report.sections import SECTIONS, resolve_sections
from gui.reports.render.export import render_pdf
from gui.reports.render.terminal import format_blocks
from scoring.cases.case import CaseDetails, Conclusion, generate_id, get_current_time
from scoring.cases.conclusions import set_conclusion
from scoring.cases.examples import load_example_examinations
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.preferences import Preferences
from scoring.cases.questions import prefill_questions
from scoring.cases.report_style import ReportStyle, SectionVisibility, StandardText
from scoring.cases.reviews import Checklist, SignOff
from scoring.common.dates import format_timestamp
from scoring.common.errors import InputError
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.store.attachments import create_attachment
from tests.support.cases import TRUTHFUL_SCORES, build_case, build_review, rescore_case

CASES = CRIMINAL, SCREENING, SUPERVISION, FEDERAL, TERMINATED = [
    example.build_case() for example in load_example_examinations().values()
]
ALL_SECTIONS_HIDDEN = tuple(SectionVisibility(name, False) for name in SECTIONS)
parametrize_layout = pytest.mark.parametrize("layout", ["full", "letter"])


@pytest.fixture
def render_pages(read_pdf_pages):
    def render_case(case, layout="full", **style):
        report = build_case_report(case, ReportStyle(layout=layout, **style))
        return read_pdf_pages(render_pdf(report, Preferences()))

    return render_case


def render_text(case, layout="full", **style):
    return " ".join(
        format_blocks(*build_case_report(case, ReportStyle(layout=layout, **style)).blocks).split()
    )


def add_review(case, verdict, reviewer):
    sign_off = SignOff(
        timestamp=get_current_time(),
        user_name=reviewer,
        checklist=Checklist(),
        verdict=verdict,
        reasons="Noise.",
    )
    return replace(
        case, reviews=(*case.reviews, replace(build_review(case, reviewer), sign_off=sign_off))
    )


@parametrize_layout
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.details.number)
def test_first_page_is_self_contained_without_statistics(case, layout, render_pages):
    pages, details = render_pages(finalize_case(case, "Invented examiner"), layout), case.details
    first_page = pages[0]
    assert details.admissions in first_page
    assert details.requester in first_page
    for series in case.series:
        assert all(question.text[:40] in first_page for question in series.questions)
    assert not re.search(r"\b(tails?|alphas?|odds|efficiency)\b|%|\d to 1\b", first_page, re.I)
    assert first_page.count("How often the method errs") == (case is not TERMINATED)
    for number, text in enumerate(pages, 1):
        footer = f"Case {details.number} Examinee: {details.examinee} Page {number} of {len(pages)}"
        assert footer in text
    assert layout == "full" or len(pages) <= 2
    assert not re.search("Not recorded|None\\b(?!\\. Cutscore)|home-made|the user", " ".join(pages))


def test_first_page_error_rates_match_published_values():
    # ESS two-stage, four questions, three charts: false positives .059, false negatives .050.
    assert (
        "about 6 in 100 truthful people would wrongly be found deceptive, and about 5 in 100 "
        "deceptive people would wrongly be found truthful"
    ) in render_text(CRIMINAL, "letter")
    assert "single-issue tests" not in render_text(CRIMINAL, "letter")


def test_error_rates_cite_source_for_screening_and_omit_3_position(render_pages):
    assert (
        "the rates are estimated from single-issue tests" in render_pages(SUPERVISION, "letter")[0]
    )
    federal_pages = render_pages(FEDERAL)
    assert "no error rate is available" in federal_pages[0]
    assert not re.search(r"in 100|Sensitivity", " ".join(federal_pages))


def test_full_report_includes_every_field_and_question():
    case = replace(CRIMINAL, attachments=(create_attachment("consent.pdf", b"%PDF-1", "document"),))
    text = render_text(case)
    for name in CaseDetails.__struct_fields__:
        if isinstance(value := getattr(case.details, name), str) and name not in ("agency", "kind"):
            assert (value in text) == (name != "private_notes"), name
    for expected in (
        "April 17, 1991",
        "9:05 AM to 11:20 AM",
        "Criminal investigation",
        "C2 Comparison Before this year, did you ever lie to get out of trouble? No",
        "Chart 1: I, SA, N1, C1, R1, R2, C2, R3, R4, C3, N2",
        "Chart 1, Cardio, R2: Arm movement.",
        "consent.pdf Document 6 bytes",
        "How these figures relate to page one",
    ):
        assert expected in text


def test_report_omits_empty_fields():
    text = render_text(replace(build_case(), details=CaseDetails()))
    for absent in ("Examinee:", "Admissions", "Consent", "Reviews", "Attachments", "remarks"):
        assert absent not in text


def test_letter_describes_related_series_together():
    text = render_text(SCREENING, "letter")
    assert "Sub-test B was a further part of the same test as Sub-test A. R2 drew" in text
    assert "Breakdown then tested question R2 of Sub-test B more closely." in text


@parametrize_layout
def test_report_of_terminated_exam_states_no_opinion(layout):
    text = render_text(create_prefilled_terminated_case(), layout)
    assert "Terminated: no opinion" in text
    assert not re.search("incomplete|blank|accuracy", text)
    assert ("Chart 2: Not scored." in text) == (layout == "full")


def create_prefilled_terminated_case():
    return TERMINATED.with_series(prefill_questions(TERMINATED.series[0]))


@pytest.mark.parametrize("reason", ["Paced breathing.", "Paced breathing. " * 900])
@pytest.mark.parametrize("on_series", [True, False])
def test_report_prints_withheld_opinion_before_computed_result(reason, on_series, render_pages):
    conclusion = Conclusion("countermeasures suspected", reason)
    first_page = render_pages(
        set_conclusion(FEDERAL, conclusion, FEDERAL.series[0] if on_series else None)
    )[0]
    conclusion_index = first_page.index("Countermeasures suspected: no opinion")
    assert (
        conclusion_index
        < first_page.index("No deception indicated (NDI)")
        < first_page.index("method errs")
    )


def test_report_shows_differing_conclusion_until_result_changes():
    case = build_case()
    case = set_conclusion(case, Conclusion("differs", "Poor tracings", "INC"), case.series[0])
    text = render_text(case, "letter")
    assert "Computed result: Deception indicated (DI) The examiner differs: Inconclusive" in text
    assert "Reason: Poor tracings." in text
    text = render_text(rescore_case(case, TRUTHFUL_SCORES), "letter")
    assert "examiner differs" not in text
    assert "which no longer stands" in text


@parametrize_layout
def test_report_with_sections_hidden_keeps_required_content(layout, render_pages):
    case = add_review(
        add_review(build_case(), "not supported", "Invented Q"), "supported", "Invented R"
    )
    protocol = resolve_protocol(ProtocolOptions(system="ess", rule="gtr"), 4)
    case = case.with_series(case.series[0].with_revision("Invented Changer", protocol=protocol))
    wording = StandardText(address="a\n" * 4, opening="word " * 120)
    case = case.with_details(purpose="long " * 2000)
    pages = render_pages(
        case, layout, full=ALL_SECTIONS_HIDDEN, letter=ALL_SECTIONS_HIDDEN, standard_text=wording
    )
    for expected in (
        *("Deception indicated (DI)", "in 100 truthful people", "DRAFT", "Not supported"),
        *("Invented Q", "The protocol was changed after scoring began."),
    ):
        assert expected in pages[0]
    text = " ".join(pages)
    assert "Supported, by Invented R" in text
    assert "Invented Changer changed the protocol" in text
    assert "Testing and scoring" not in text


def test_letter_with_max_series_keeps_result_on_first_page(render_pages):
    template = build_case().series[0]
    series = tuple(replace(template, id=generate_id(), name=f"Series {n}") for n in range(50))
    first_page = render_pages(replace(build_case(), series=series), "letter")[0]
    assert "Deception indicated (DI) How often the method errs" in first_page


@parametrize_layout
def test_amended_report_lists_changes(layout):
    first = finalize_case(build_case(private_notes="hush"), "Ann")
    second = amend_case(first, "Ben", "A slip").with_details(number="7", private_notes="hush hush")
    second = second.with_details(date=dt.date(2027, 1, 3))
    text = render_text(finalize_case(rescore_case(second, TRUTHFUL_SCORES), "Ben"), layout)
    assert "This is version 2 of the report." in text
    assert 'Case number changed from "2027-014" to "7".' in text
    assert 'Date changed from "January 2, 2027" to "January 3, 2027".' in text
    assert "Chart 1, R1 from -1 to +1" in text
    assert not re.search("hush|private", text, re.I)


def test_report_applies_custom_section_order_and_wording(render_pages):
    wording = StandardText(**{name: f"Our-{name}" for name in StandardText.__struct_fields__})
    order = (SectionVisibility("pretest", True), SectionVisibility("admissions", True))
    pages = render_pages(CRIMINAL, "letter", letter=order, standard_text=wording)
    text = " ".join(pages)
    assert text.index("Pre-test interview") < text.index("Admissions")
    assert all(f"Our-{name}" in text for name in StandardText.__struct_fields__)
    assert all("Our-notice" in page_text for page_text in pages)
    with pytest.raises(InputError, match="The opening has room for 600 characters"):
        StandardText(opening="x" * 601)


def test_style_for_other_agency_omits_custom_wording():
    preferences = Preferences(
        agency="Ours", report=ReportStyle(standard_text=StandardText(closing="Ours alone"))
    )
    assert preferences.get_report_style("Ours", "full").standard_text.closing
    assert not preferences.get_report_style("Theirs", "full").standard_text.closing


@settings(max_examples=50)
@given(st.lists(st.builds(SectionVisibility, st.sampled_from([*SECTIONS, "later"]), st.booleans())))
def test_section_order_for_any_choices_has_each_section_once(choices):
    sections = resolve_sections(ReportStyle(letter=tuple(choices)), "letter")
    assert sorted(choice.section for choice in sections) == sorted(SECTIONS)
    assert all(choice.is_visible for choice in sections if SECTIONS[choice.section].required)
    assert resolve_sections(ReportStyle(letter=tuple(sections)), "letter") == sections


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set on Windows")
def test_utc_timestamp_is_formatted_in_local_time(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "CST6")
        time.tzset()
        text = format_timestamp(dt.datetime(2027, 1, 2, 3, 4, tzinfo=dt.UTC))
    time.tzset()
    assert text == "January 1, 2027, 9:04 PM (UTC-06:00)"
