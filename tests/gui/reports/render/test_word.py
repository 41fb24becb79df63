import io
import shutil
import subprocess
import zipfile

import docx
import pytest
from PIL import Image

from gui.reports.content.blocks import PageBreak, Report
from gui.reports.content.case_report import build_case_report
from gui.reports.render.export import export_report, render_docx
from scoring.cases.examples import load_example_examinations
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.preferences import Preferences
from scoring.common.errors import InputError
from scoring.store.case_file import write_case
from scoring.tables.table import Table

CASE = next(iter(load_example_examinations().values())).build_case()


def extract_xml(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return "".join(archive.read(n).decode() for n in archive.namelist() if n.endswith(".xml"))


def test_docx_has_native_styles_tables_plots_and_page_numbers():
    logo = io.BytesIO()
    Image.new("RGB", (60, 20)).save(logo, "PNG")
    preferences = Preferences(paper="a4", agency=CASE.details.agency, logo=logo.getvalue())
    data = render_docx(build_case_report(CASE), preferences)
    document = docx.Document(io.BytesIO(data))
    styled_texts = {(paragraph.style.name, paragraph.text) for paragraph in document.paragraphs}
    assert {("Heading 1", "Admissions"), ("Result", "Deception indicated (DI)")} <= styled_texts
    rows = [[cell.text for cell in row.cells] for table in document.tables for row in table.rows]
    assert ["Subtotal", "", "-5", "-5", "-3", "-1", "-14"] in rows
    assert len(document.inline_shapes) == 4
    page = document.sections[0]
    assert page.page_width.mm == pytest.approx(210, abs=0.1)
    assert page.header.paragraphs[0].text.startswith("DRAFT: this case is not final\nEditable copy")
    assert "Case EXAMPLE-5  |  Examinee: Invented Examinee A" in page.footer.paragraphs[0].text
    assert 'w:instr="NUMPAGES"' in extract_xml(data)


def test_docx_omits_fingerprints_of_all_versions(run_cli, tmp_path):
    first_version = finalize_case(CASE, "Ann")
    case = finalize_case(amend_case(first_version, "Ben", "A slip").with_details(number="7"), "Ben")
    write_case(tmp_path / "a.cutscore", case)
    run_cli("report", tmp_path / "a.cutscore", "--layout", "letter", "-o", tmp_path / "a.DOCX")
    text = extract_xml((tmp_path / "a.DOCX").read_bytes()).replace(" ", "")
    assert "AMENDED:version2" in text
    assert "Thisletterisasummary" in text
    assert first_version.final.fingerprint[:12] not in text
    assert case.final.fingerprint[:12] not in text


def test_docx_escapes_markup_in_user_text():
    user_text = '</w:t><w:fldSimple w:instr="DATE"/> R<C & C>R { PAGE } राम'
    case = CASE.with_details(admissions=f"{user_text}\x00\x1b\r\nNext\x0bline", examinee=user_text)
    document = docx.Document(io.BytesIO(render_docx(build_case_report(case), Preferences())))
    assert {user_text, "Next", "line"} <= {paragraph.text for paragraph in document.paragraphs}
    assert not document.element.xpath("//w:fldSimple")


def test_docx_uses_nonbreaking_hyphen_for_minus_sign():
    data = render_docx(Report("Title", ["R2 at -6, on a sub-test"]), Preferences())
    assert docx.Document(io.BytesIO(data)).paragraphs[-1].text == "R2 at -6, on a sub-test"
    assert extract_xml(data).count("<w:noBreakHyphen/>") == 1


def test_docx_export_rejects_non_editable_report(tmp_path):
    with pytest.raises(InputError, match="the name ends in"):
        export_report(tmp_path / "review.docx", Report("Review", ["Fingerprint 1234"]))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_docx_in_libreoffice_has_header_and_footer_on_every_page(tmp_path, read_pdf_pages):
    export_report(tmp_path / "a.docx", build_case_report(CASE), Preferences())
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "a.docx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=180)
    pages = read_pdf_pages(tmp_path / "a.pdf")
    assert CASE.details.admissions in pages[0]
    for number, page in enumerate(pages, 1):
        assert "Editable copy" in page
        assert f"Invented Examinee A Page {number} of {len(pages)}" in page


def test_docx_page_break_precedes_following_table():
    report = Report("Title", ["First", PageBreak(), Table("", ["Second"], [["page"]])])
    body = docx.Document(io.BytesIO(render_docx(report, Preferences()))).element.xml
    assert body.index("First") < body.index("pageBreakBefore") < body.index("Second")
