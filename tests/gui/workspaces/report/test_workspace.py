import docx
import pytest
from PySide6.QtCore import Qt

from gui.reports.content.case_report.sections import SECTIONS
from scoring.cases.examples import load_example_examinations
from scoring.cases.preferences import read_preferences
from scoring.cases.report_style import ReportStyle


@pytest.fixture
def report_workspace(shell, wait_for_jobs):
    shell.document.load(next(iter(load_example_examinations().values())).build_case())
    workspace = shell.show_workspace("report")
    wait_for_jobs()
    return workspace


def test_letter_layout_is_previewed_persisted_and_exported(
    report_workspace, dialog_driver, wait_for_jobs, tmp_path, read_pdf_pages
):
    assert report_workspace.preview.page_count > 2
    report_workspace.layout_combo.select_value("letter")
    wait_for_jobs()
    assert report_workspace.preview.page_count == 2
    assert read_preferences().report.layout == "letter"
    dialog_driver.paths += [tmp_path / "letter", tmp_path / "letter"]
    report_workspace.export_button.click()
    wait_for_jobs()
    report_workspace.word_button.click()
    assert len(read_pdf_pages(tmp_path / "letter.pdf")) == 2
    texts = [paragraph.text for paragraph in docx.Document(tmp_path / "letter.docx").paragraphs]
    assert "Admissions" in texts
    assert "Plots" not in texts


def test_custom_sections_and_wording_appear_in_pdf(
    report_workspace, dialog_driver, wait_for_jobs, qtbot, tmp_path, read_pdf_pages
):
    def fill_style_dialog(dialog):
        sections = dialog.sections["full"]
        assert not sections.up_button.isEnabled()
        sections.down_button.click()
        for name in ("plots", "reviews"):
            sections.list.setCurrentRow(list(SECTIONS).index(name))
            qtbot.keyClick(sections.list, Qt.Key.Key_Space)
        assert {
            section_option.section: section_option.is_visible
            for section_option in sections.get_sections()
        }["reviews"]
        dialog.wording.fields["attestation"].setPlainText("I ran <b>this</b> test.")
        dialog.wording.fields["title"].setText("x" * 81)
        dialog.accept_button.click()
        assert "The title has room for 80 characters" in dialog_driver.messages.pop()
        dialog.wording.fields["title"].setText("Our report")

    dialog_driver.form_handlers.append(fill_style_dialog)
    report_workspace.customize_button.click()
    wait_for_jobs()
    dialog_driver.paths.append(tmp_path / "a.pdf")
    report_workspace.export_button.click()
    text = " ".join(read_pdf_pages(tmp_path / "a.pdf"))
    assert text.index("Our report") < text.index("Relevant questions") < text.index("Admissions")
    assert "I ran <b>this</b> test." in text
    assert "Reference curves" not in text
    dialog_driver.form_handlers.append(
        lambda dialog: dialog.sections["full"].restore_button.click()
    )
    report_workspace.customize_button.click()
    saved_style = read_preferences().report
    assert saved_style == ReportStyle(standard_text=saved_style.standard_text) != ReportStyle()
