import csv

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QPushButton

from scoring.store.case_file import write_case
from tests.support.cases import build_case, write_archive


@pytest.fixture
def cases_workspace(shell, dialog_driver, wait_for_jobs, tmp_path):
    workspace = shell.show_workspace("cases")
    dialog_driver.paths, dialog_driver.answers = [write_archive(tmp_path)], ["later"]
    click_button(workspace, "Choose folder…")
    wait_for_jobs()
    return workspace


def click_button(workspace, text):
    next(button for button in workspace.findChildren(QPushButton) if button.text() == text).click()


def get_column(cases_workspace, column_index=1):
    return [row[column_index] for row in cases_workspace.list.table.rows]


def get_visible_text(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def test_workspace_without_cases_shows_instructions(shell, wait_for_jobs, tmp_path):
    workspace = shell.show_workspace("cases")
    assert "Choose the folder" in get_visible_text(workspace)
    for directory, expected in ((tmp_path, "no cases yet"), (tmp_path / "gone", "cannot be read")):
        shell.set_preferences(archive_directory=str(directory))
        wait_for_jobs()
        assert expected in get_visible_text(workspace)


def test_list_shows_damaged_file_first_then_newest_cases(cases_workspace):
    assert get_column(cases_workspace) == ["", "10", "9", "11"]
    assert get_column(cases_workspace, 4) == ["", "NDI +12", "DI -10", "INC 0; NDI +12"]
    assert cases_workspace.count_label.text() == "3 cases; 1 file damaged or unreadable"
    cases_workspace.list.selectRow(0)
    assert cases_workspace.error_label.text().startswith("cut.cutscore is damaged")


def test_header_click_sorts_and_preserves_selection(qtbot, cases_workspace):
    cases_workspace.list.selectRow(1)
    header = cases_workspace.list.horizontalHeader()
    qtbot.mouseClick(
        header.viewport(), Qt.LeftButton, pos=QPoint(header.sectionPosition(1) + 20, 8)
    )
    assert (get_column(cases_workspace), cases_workspace.list.selected.number) == (
        ["", "9", "10", "11"],
        "10",
    )


def test_search_then_enter_opens_case(qtbot, shell, cases_workspace):
    qtbot.keyClicks(cases_workspace.filters.search, "dvor")
    assert cases_workspace.count_label.text().startswith("1 of 3 cases")
    qtbot.keyClick(cases_workspace.filters.search, Qt.Key_Return)
    qtbot.keyClick(cases_workspace.list, Qt.Key_Return)
    assert (shell.document.case.details.number, shell.current_workspace) == ("10", "score")


def test_filters_restrict_listed_cases(cases_workspace):
    filters = cases_workspace.filters
    filters.examiner.select_value("Invented Examiner")
    assert get_column(cases_workspace)[1:] == ["9", "11"]
    filters.result.select_value("NDI")
    assert get_column(cases_workspace)[1:] == ["11"]
    filters.result.select_value(None)
    filters.review.select_value("awaiting verdict")
    assert get_column(cases_workspace)[1:] == ["9"]
    filters.review.select_value("")
    filters.period.select_value("between")
    for field, text in (
        (filters.date_range.start_field, "12/1/2026"),
        (filters.date_range.end_field, "Dec 31 2026"),
    ):
        QTest.keyClicks(field.line_edit, text)
        QTest.keyClick(field.line_edit, Qt.Key.Key_Return)
    assert get_column(cases_workspace)[1:] == ["11"]
    field.line_edit.selectAll()
    QTest.keyClicks(field.line_edit, "1/1/2020")
    QTest.keyClick(field.line_edit, Qt.Key.Key_Return)
    assert (
        get_column(cases_workspace),
        "is after the last" in cases_workspace.count_label.text(),
    ) == ([], True)


def test_list_reloads_when_workspace_is_shown_again(
    shell, cases_workspace, wait_for_jobs, tmp_path
):
    shell.show_workspace("score")
    write_case(tmp_path / "new.cutscore", build_case(number="12"))
    shell.show_workspace("cases")
    wait_for_jobs()
    assert "12" in get_column(cases_workspace)


def test_log_export_contains_only_filtered_cases(
    cases_workspace, dialog_driver, wait_for_jobs, tmp_path
):
    cases_workspace.filters.result.select_value("DI")
    for action, includes_names in zip(
        cases_workspace.export_menu.actions(), (True, False), strict=True
    ):
        dialog_driver.paths = [path := tmp_path / "log.csv"]
        action.trigger()
        wait_for_jobs()
        rows = list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
        assert ([row["case"] for row in rows], "examinee" in rows[0]) == (["", "9"], includes_names)


def test_ground_truth_button_updates_selected_case(
    shell, cases_workspace, dialog_driver, wait_for_jobs
):
    def fill_form(dialog):
        dialog.findChildren(QComboBox)[1].select_value("deceptive")
        dialog.findChild(QLineEdit).setText("Invented confession")

    cases_workspace.list.selectRow(2)
    dialog_driver.form_handlers = [fill_form]
    click_button(cases_workspace, "Ground truth…")
    wait_for_jobs()
    assert (shell.current_workspace, cases_workspace.list.table.rows[2][6::2]) == (
        "cases",
        ("Final", "Deceptive"),
    )
