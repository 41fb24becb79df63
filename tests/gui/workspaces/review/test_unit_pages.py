from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from tests.support.cases import write_archive
from tests.support.tabs import open_tab


def get_label_texts(widget):
    return [label.text() for label in widget.findChildren(QLabel)]


def test_audit_page_checks_only_stated_values(shell, qtbot):
    page = open_tab(shell.show_workspace("review").tabs, "Audit a report")
    for field, text in zip(
        [*page.subtotal_edits[:2], page.total_edit], ("-3", "+9", "6"), strict=True
    ):
        qtbot.keyClicks(field, text)
    page.term_combo.select_value("NDI")
    assert get_label_texts(page.findings_view)[0] == "Result not checked"
    page.rule_combo.select_value("gtr")
    page.issue_combo.select_value("multiple")
    lines = get_label_texts(page.findings_view)
    assert lines[0] == "1 fault found"
    fault_index = next(index for index, line in enumerate(lines) if line.startswith("✗"))
    assert "unsuited to a multiple-issue" in lines[fault_index + 1]
    qtbot.keyClicks(page.cutscore_edits[0], "-4")
    assert "Truthful cutscore is blank." in get_label_texts(page.findings_view)
    qtbot.keyClicks(page.total_edit, "x")
    assert page.audit_result is None
    assert 'Stated total: "6x" is not a number.' in get_label_texts(page.findings_view)


def test_annual_report_applies_date_and_examiner_filters(shell, qtbot, tmp_path, wait_for_jobs):
    (tmp_path / "unit").mkdir()
    shell.set_preferences(archive_directory=str(write_archive(tmp_path / "unit")))
    page = open_tab(shell.show_workspace("review").tabs, "Annual report")

    def read_report_text():
        wait_for_jobs()
        return " ".join(get_label_texts(page.view))

    assert "conducted 3 examinations" in read_report_text()
    page.examiner_combo.select_value(name := page.examiner_combo.itemText(1))
    assert "Results and verdicts, by quarter" in read_report_text()
    assert page.report.title.startswith(f"{name}: ")
    page.examiner_combo.select_value("")
    page.year_combo.select_value(2027)
    assert "conducted 2 examinations from January 1, 2027" in read_report_text()
    assert page.report.title == "Annual report, 2027"
    page.year_combo.select_value("between")
    qtbot.keyClicks(page.date_range_edit.start_field.line_edit, "1/15/2027")
    qtbot.keyClick(page.date_range_edit.start_field.line_edit, Qt.Key.Key_Return)
    assert "conducted 1 examination from January 15, 2027" in read_report_text()


def test_my_reviews_without_archive_asks_for_directory(shell, qtbot):
    shell.set_preferences(examiner="Rita Reviewer", archive_directory="")
    page = open_tab(shell.show_workspace("review").tabs, "My reviews")
    qtbot.waitUntil(lambda: "first choose the unit's folder" in page.advice_label.text())
