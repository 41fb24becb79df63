from copy import replace
from xml.etree import ElementTree

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from gui.reports.content.blocks import FigureRow, Report
from gui.reports.content.result import build_score_figure
from gui.reports.render import fonts
from gui.reports.render.export import export_report, render_case_pdf, render_pdf
from scoring.cases.case import Conclusion, Question, generate_id
from scoring.cases.examples import load_example_cases
from scoring.cases.preferences import Preferences
from scoring.common.errors import InputError
from scoring.series.sheet import create_blank_sheet
from scoring.tables.table import Table

DECEPTIVE, FIVE_CHARTS, MULTINOMIAL, SCREENING = (
    example.build_case() for example in load_example_cases().values()
)


def render_report(case, paper="letter"):
    return render_case_pdf(Preferences(paper=paper), case)


def test_first_page_includes_details_result_and_error_rates(read_pdf_pages):
    first_page = read_pdf_pages(render_report(DECEPTIVE))[0]
    details = DECEPTIVE.details
    for expected in (
        *(details.agency, details.number, details.examinee, details.examiner, details.licence),
        *("January 1, 2027", details.purpose, details.instrument),
        "R3 Did you help anyone take that deposit? No",
        "Deception indicated (DI)",
        "about 6 in 100 truthful people would wrongly be found deceptive",
    ):
        assert expected in first_page


@pytest.mark.parametrize(("paper", "size"), [("letter", (612, 792)), ("a4", (595.3, 841.9))])
def test_every_page_has_page_number_case_number_and_stamp(paper, size, read_pdf_pages, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    pdf = render_report(FIVE_CHARTS, paper=paper)
    pages = read_pdf_pages(pdf)
    for number, page in enumerate(pages, 1):
        assert f"Page {number} of {len(pages)}" in page
        assert "Case EXAMPLE-2" in page
        assert "DRAFT" in page
    with pypdfium2.PdfDocument(pdf) as document:
        assert document.get_page_size(0) == pytest.approx(size, abs=0.1)
    assert b"/Subtype /Image" not in pdf
    assert pdf == render_report(FIVE_CHARTS, paper=paper)


def test_full_report_includes_all_calculations(read_pdf_pages):
    text = " ".join(read_pdf_pages(render_report(DECEPTIVE.with_details(base_rate=0.1))))
    for expected in (
        "Subtotal -5 -2 -4 +1 -10",
        "a grand total of -4 or lower is DI",
        "Detection efficiency .800",
        "Reference curves",
        "Running total by chart",
        "Derived from alphas of .05",
        "Sensitivity .811 (",
        ".914 (",
        "Of 1,000 examinees, if 10% are deceptive",
        "Deceptive 100 81 14 5",
        "National Research Council",
        "countermeasures are not modeled",
        "Examiner: Invented examiner",
    ):
        assert expected in text
    assert "validated" not in text


def test_report_includes_one_lie_rates_and_multinomial_note(read_pdf_pages):
    assert "When only one answer is a lie" in " ".join(read_pdf_pages(render_report(SCREENING)))
    assert "alpha is not an error rate" in " ".join(read_pdf_pages(render_report(MULTINOMIAL)))


def test_multi_series_report_summarizes_results_on_first_page(read_pdf_pages):
    second_series = replace(SCREENING.series[0], id=generate_id(), name="Screening")
    first_page = read_pdf_pages(
        render_report(replace(DECEPTIVE, series=(*DECEPTIVE.series, second_series)))
    )[0]
    assert "Series 1 — Deception indicated (DI)" in first_page
    assert "Screening — Significant reactions (SR)" in first_page


def test_report_of_unscored_series_requires_conclusion(read_pdf_pages):
    series = replace(DECEPTIVE.series[0], sheet=create_blank_sheet(("R1", "R2", "R3", "R4")))
    with pytest.raises(InputError, match="Series 1: 36 scores are blank"):
        render_report(DECEPTIVE.with_series(series))
    terminated_series = replace(series, conclusion=Conclusion("terminated", "The examinee left."))
    first_page = read_pdf_pages(render_report(DECEPTIVE.with_series(terminated_series)))[0]
    assert "Terminated: no opinion" in first_page
    assert "Reason: The examinee left. No result was computed" in first_page


def test_pdf_prints_multi_page_text_completely(read_pdf_pages):
    series = replace(DECEPTIVE.series[0], questions=(Question("asked " * 2500 + "END", "No"),))
    case = DECEPTIVE.with_series(series).with_details(
        remarks="said " * 3000, purpose="x" * 900, examiner="long " * 900, agency="big " * 700
    )
    text = " ".join(read_pdf_pages(render_report(case)))
    assert (text.count("asked"), text.count("said"), text.count("END")) == (2500, 3000, 1)


@pytest.mark.parametrize(
    ("field", "word", "count"), [("examiner", "long", 861), ("agency", "big", 756)]
)
def test_pdf_splits_row_slightly_taller_than_page(read_pdf_pages, field, word, count):
    pages = read_pdf_pages(render_report(DECEPTIVE.with_details(**{field: f"{word} " * count})))
    assert " ".join(pages).count(word) >= count


@pytest.mark.parametrize(
    "name",
    ["Łukasz Dvořák", "Иван Щербаков", "Νίκος", "Nguyễn", "R<C & C>R &amp;", '<img src="x"/>'],
)
def test_pdf_prints_names_verbatim(name, read_pdf_pages):
    pages = read_pdf_pages(
        render_report(DECEPTIVE.with_details(examinee=name, number=name, agency=name))
    )
    assert pages[0].count(name) == 5
    assert name in pages[-1]


def test_right_to_left_names_are_shaped_and_reordered():
    assert fonts.to_visual_order("Dr אבג") == "Dr גבא"
    assert fonts.to_visual_order("سلم") == "\ufee2\ufee0\ufeb3"
    assert render_report(DECEPTIVE.with_details(examinee="محمد علي " * 9, number="אבג"))


@settings(max_examples=25)
@given(st.text(st.characters(max_codepoint=0x4FF, categories=("L", "P", "S", "N")), max_size=30))
def test_pdf_prints_arbitrary_text_or_placeholder(read_pdf_pages, cell_text):
    import unicodedata

    report = Report("Title", [Table("", ["Heading"], [[f"[{cell_text}]"]])])
    page_text = read_pdf_pages(render_pdf(report, Preferences()))[0]
    normalize_text = lambda text: "".join(unicodedata.normalize("NFKC", text).split())  # noqa: E731
    assert (
        normalize_text(f"[{cell_text}]") in normalize_text(page_text)
        or "[unprintable text 1]: U+" in page_text
    )


def test_export_writes_figure_as_svg_and_png(tmp_path):
    series = DECEPTIVE.series[0]
    figure = build_score_figure(series.protocol, series.compute_result())
    report = Report("Title", [FigureRow([figure])], caption=["Seed <7> & more"])
    export_report(tmp_path / "plot.svg", report)
    svg_text = "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert "This total -10" in svg_text
    assert "Seed <7> & more" in svg_text
    export_report(tmp_path / "plot.png", report)
    with Image.open(tmp_path / "plot.png") as image:
        assert image.width > 1500
