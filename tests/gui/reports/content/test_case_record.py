import pytest

from gui.reports.render.export import render_case_pdf
from scoring.cases.finalization import amend_case, finalize_case, get_case_version
from scoring.cases.fingerprint import format_fingerprint
from scoring.cases.preferences import Preferences
from scoring.common.errors import InputError
from tests.support.cases import TRUTHFUL_SCORES, build_case, rescore_case

FINAL_CASE = finalize_case(build_case(), "Ann")
AMENDED_CASE = finalize_case(
    rescore_case(amend_case(FINAL_CASE, "Ben", "The <wrong> charts"), TRUTHFUL_SCORES), "Ben"
)


def test_draft_pdf_stamps_every_page_and_omits_fingerprint(read_pdf_pages):
    pages = read_pdf_pages(render_case_pdf(Preferences(), build_case()))
    assert all("DRAFT" in page for page in pages)
    assert "has no fingerprint" in " ".join(pages)


def test_final_pdf_prints_fingerprint_and_disclaimer(read_pdf_pages):
    text = " ".join(read_pdf_pages(render_case_pdf(Preferences(), FINAL_CASE)))
    assert format_fingerprint(FINAL_CASE.final.fingerprint) in text
    assert "It does not prove that the scores or the result are right" in text
    assert "DRAFT" not in text


def test_amended_pdf_prints_reason_and_previous_result(read_pdf_pages):
    text = " ".join(read_pdf_pages(render_case_pdf(Preferences(), AMENDED_CASE)))
    for expected in ("AMENDED: version 2", "The <wrong> charts", "Series 1: DI (subtotals -5"):
        assert expected in text.replace("−", "-")
    assert format_fingerprint(FINAL_CASE.final.fingerprint) in text
    assert format_fingerprint(AMENDED_CASE.final.fingerprint) in text


def test_earlier_version_pdf_is_stamped_superseded(read_pdf_pages):
    pages = read_pdf_pages(render_case_pdf(Preferences(), get_case_version(AMENDED_CASE, 1)))
    assert all("SUPERSEDED" in page for page in pages)
    assert "Deception indicated (DI)" in pages[0]


def test_pdf_of_altered_final_case_raises_input_error():
    with pytest.raises(InputError, match="changed since it was finalized"):
        render_case_pdf(Preferences(), rescore_case(FINAL_CASE, TRUTHFUL_SCORES))
