"""Conflicting copies in the Cases workspace and the review queue."""

import pytest
from PySide6.QtWidgets import QPushButton

from gui.workspaces.review.queue_page import QueuePage
from gui.workspaces.review.session import show_review_session
from scoring.archive.search import COLUMNS
from scoring.store.saving import update_case
from tests.support.case_copies import (
    COPY_NAME,
    ORIGINAL_NAME,
    build_case_with_attachment,
    damage_attachment,
    save_new_case,
    write_conflict,
    write_two_copies,
)
from tests.support.cases import build_case


@pytest.fixture
def show_cases(shell, tmp_path, wait_for_jobs):
    def show_workspace():
        shell.set_preferences(archive_directory=str(tmp_path), unprotected_directory=str(tmp_path))
        workspace = shell.show_workspace("cases")
        wait_for_jobs()
        return workspace

    return show_workspace


@pytest.fixture
def compare_copies(shell, dialog_driver, wait_for_jobs):
    def click_compare(workspace, *forms):
        dialog_driver.form_handlers = list(forms)
        buttons = workspace.findChildren(QPushButton)
        (button,) = [button for button in buttons if button.text() == "Compare copies…"]
        assert button.isVisible()
        button.click()
        wait_for_jobs()

    return click_compare


def get_column(workspace, name):
    return [row[COLUMNS.index(name)] for row in workspace.list.table.rows]


def test_list_shows_conflict_and_protocol_under_any_filter(show_cases, tmp_path):
    write_conflict(tmp_path)
    workspace = show_cases()
    workspace.filters.result.select_value("INC")
    assert get_column(workspace, "Status") == ["Conflict", "Conflict"]
    assert set(get_column(workspace, "Protocol")) == {
        "ESS, two-stage rule, alphas .05/.05, cutscores -4, +5, -10"
    }
    assert workspace.count_label.text() == "0 cases; 2 files in conflict"
    workspace.list.selectRow(0)
    assert workspace.error_label.text().startswith(
        f"{COPY_NAME} and {ORIGINAL_NAME} are conflicting"
    )


def test_dialog_shows_differences_and_replaces_the_open_rejected_copy(
    shell, show_cases, compare_copies, tmp_path
):
    original, copy = write_conflict(tmp_path)
    shell.open_case(original)
    rows = {}

    def choose_second_copy(dialog):
        for row in range(dialog.table.rowCount()):
            label, *values = (dialog.table.item(row, column).text() for column in range(3))
            rows[label] = values
        dialog.keep_second_radio.click()

    compare_copies(workspace := show_cases(), choose_second_copy)
    assert rows["File"] == [ORIGINAL_NAME, COPY_NAME]
    assert (rows["Result"], rows["Chart 1, R1"]) == (["DI -10", "NDI +12"], ["-1", "+1"])
    assert "Chart 1, R4" not in rows
    assert workspace.count_label.text() == "1 case; 1 copy not counted"
    assert (shell.document.path, shell.document.is_modified) == (copy, False)
    assert shell.document.series.compute_result().outcome == "NDI"


def test_dialog_without_a_choice_changes_no_file(
    dialog_driver, show_cases, compare_copies, tmp_path
):
    contents = {path: path.read_bytes() for path in write_conflict(tmp_path)}
    compare_copies(show_cases(), lambda dialog: None)
    assert dialog_driver.messages == ["Choose the copy to keep."]
    assert {path: path.read_bytes() for path in contents} == contents


def test_dialog_keep_both_counts_two_cases(show_cases, compare_copies, tmp_path):
    write_conflict(tmp_path)
    compare_copies(workspace := show_cases(), lambda dialog: dialog.keep_both_radio.click())
    assert workspace.count_label.text() == "2 cases"


@pytest.mark.parametrize("is_damaged_after_listing", [False, True])
def test_dialog_with_a_damaged_copy_keeps_only_the_intact_one(
    shell, dialog_driver, show_cases, compare_copies, tmp_path, is_damaged_after_listing
):
    original, copy = write_conflict(tmp_path, build_case_with_attachment())
    if is_damaged_after_listing:
        workspace = show_cases()
        damaged_bytes = damage_attachment(original)
    else:
        damaged_bytes = damage_attachment(original)
        workspace = show_cases()
        assert get_column(workspace, "Status") == ["Damaged", "Final"]
        assert (
            f"has changes that the intact copy, {COPY_NAME}, lacks" in workspace.error_label.text()
        )
    enabled_states = []

    def choose_second_copy(dialog):
        choices = (dialog.keep_first_radio, dialog.keep_second_radio, dialog.keep_both_radio)
        enabled_states.extend(choice.isEnabled() for choice in choices)
        dialog.keep_second_radio.click()

    compare_copies(workspace, choose_second_copy)
    assert (enabled_states, dialog_driver.messages) == ([False, True, False], [])
    assert (tmp_path / "14 (set aside).cutscore").read_bytes() == damaged_bytes
    assert workspace.count_label.text() == "1 case; 1 file damaged or unreadable"
    assert workspace.error_label.text() == ""
    assert shell.open_case(copy)
    assert shell.document.series.compute_result().outcome == "NDI"


def test_compare_rejects_copy_with_unsaved_edits(
    shell, dialog_driver, show_cases, compare_copies, tmp_path
):
    original, copy = write_two_copies(tmp_path)
    update_case(original, lambda case: case.with_details(remarks="One"), "Ann")
    update_case(copy, lambda case: case.with_details(remarks="Two"), "Ben")
    shell.open_case(copy)
    shell.document.edit(shell.document.case.with_details(remarks="Unsaved"))
    compare_copies(show_cases())
    assert dialog_driver.messages == [
        f"{COPY_NAME} is open with unsaved changes. Save or close it first."
    ]
    assert shell.document.case.details.remarks == "Unsaved"


def test_queue_export_reports_conflict(qtbot, shell, tmp_path, wait_for_jobs):
    write_conflict(tmp_path)
    save_new_case(tmp_path / "other.cutscore", build_case(number="7"))
    shell.set_preferences(archive_directory=str(tmp_path))
    qtbot.addWidget(page := QueuePage(shell, show_review_session(shell)))
    page.reload_queue()
    wait_for_jobs()
    (table,) = page._build_export_report().tables
    assert [row[0] for row in table.rows] == ["7"]
    assert table.notes == [
        "Cases may be missing. 2 files are conflicting copies, and none of them is used. See Cases."
    ]
