import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QLabel, QPlainTextEdit

from gui.widgets.table_view import TableView
from gui.window import file_controller
from gui.workspaces.review import actions
from resources import RESOURCE_DIRECTORY
from scoring.cases.finalization import finalize_case
from scoring.common.errors import InputError
from scoring.store.case_file import read_case, write_case
from scoring.store.user_data.review_drafts import load_drafts
from tests.support.cases import TRUTHFUL_SCORES, build_case
from tests.support.tabs import open_tab

EXAMINER_KEYS = "-1000 -20-22 0010  0001 0-200 -11-10  1000 -2000 000-1".replace(" ", "")
REVIEWER_KEYS = "-1000 -20-22 0a10  0000 0000 -1100  1000 -2000 010-1".replace(" ", "")
REVIEWER_FILE = RESOURCE_DIRECTORY / "examples" / "review-reviewer.csv"


def create_name_filler(name="Invented Reviewer"):
    return lambda dialog: dialog.name_edit.setText(name)


def sign_verdict(review_workspace, verdict, reasons="Two cells decide."):
    form = review_workspace.reviews_page.form
    form.checklist_combos["data_quality"].select_value("unsatisfactory")
    form.verdict_buttons[verdict].click()
    if reasons:
        form.reasons_edit.setPlainText(reasons)
    form.signer_edit.setText("Invented Signer")
    form.sign_button.click()


def get_visible_text(shell):
    """Return the window title and all visible label and table text."""
    texts = [shell.windowTitle()]
    texts += [label.text() for label in shell.findChildren(QLabel) if label.isVisible()]
    for view in filter(QAbstractItemView.isVisible, shell.findChildren(QAbstractItemView)):
        texts += [text for row in getattr(view.model(), "texts", ()) for text in row]
    return " | ".join(texts)


def export_pdf(page, dialog_driver, path):
    dialog_driver.paths.append(path)
    page.export_button.populate_menu().actions()[0].trigger()
    return path


@pytest.fixture
def case_path(tmp_path):
    path = tmp_path / "unit" / "secret.cutscore"
    path.parent.mkdir()
    write_case(path, finalize_case(build_case(), "Invented Examiner"))
    return path


@pytest.fixture
def review_workspace(shell, case_path):
    file_controller.open_case(shell, case_path)
    return shell.show_workspace("review")


def begin_review(review_workspace, dialog_driver, name="Invented Reviewer"):
    dialog_driver.form_handlers.append(create_name_filler(name))
    review_workspace.reviews_page.action_buttons["Review this series"].click()
    return review_workspace.rescoring_page


def test_blind_review_workflow_produces_signed_pdf(
    shell, trigger_menu_action, dialog_driver, qtbot, tmp_path, read_pdf_pages, wait_for_jobs
):
    path, copy_path, returned_path = (
        tmp_path / name for name in ("a.cutscore", "b.cutscore-review", "c.cutscore-review")
    )
    qtbot.keyClicks(shell.get_workspace("score").editor.grid, EXAMINER_KEYS)
    dialog_driver.form_handlers.append(lambda dialog: None)
    dialog_driver.paths += [path, copy_path]
    trigger_menu_action("finalize")
    final_case = read_case(path)
    trigger_menu_action("write_blind_copy")
    trigger_menu_action("new_case")

    dialog_driver.paths += [copy_path, returned_path]
    dialog_driver.form_handlers.append(create_name_filler())
    trigger_menu_action("open_case")
    review_workspace = shell.get_workspace("review")
    page = review_workspace.rescoring_page
    assert (page.editor.sheet.is_blank, page.lock_button.isEnabled()) == (True, False)
    qtbot.keyClicks(shell.focusWidget(), REVIEWER_KEYS)
    dialog_driver.answers.append(True)
    page.lock_button.click()
    assert not shell.is_concealed

    dialog_driver.paths.append(returned_path)
    trigger_menu_action("import_review")
    wait_for_jobs()
    view = review_workspace.reviews_page.view.comparison_view
    assert shell.document.path == path
    assert view.headline.text() == "A call against an inconclusive: DI and INC"
    assert "Chart 2, EDA, R2 (-2 to 0)" in view.summary_label.text()
    assert [len(grid.model().highlights) for grid in view.grids] == [5, 5]

    sign_verdict(review_workspace, "not supported")
    assert (
        review_workspace.reviews_page.view.verdict_label.text(),
        review_workspace.reviews_page.form.isVisible(),
    ) == (
        "Not supported, by Invented Signer",
        False,
    )
    first_page = read_pdf_pages(
        export_pdf(review_workspace.reviews_page, dialog_driver, tmp_path / "review.pdf")
    )[0]
    for expected_text in (
        "Not supported",
        "Two cells decide.",
        "Data quality Unsatisfactory",
        "Blind.",
    ):
        assert expected_text in first_page
    assert final_case.final.fingerprint[:4] in first_page
    assert "DRAFT" not in first_page
    saved_case = read_case(path)
    assert (saved_case.series, saved_case.final) == (final_case.series, final_case.final)
    assert saved_case.reviews[0].sign_off.user_name == "Invented Signer"


def test_examiner_scores_are_concealed_until_lock(
    shell, review_workspace, dialog_driver, qtbot, case_path
):
    page = begin_review(review_workspace, dialog_driver)
    shell.show_workspace("score")
    qtbot.keyClick(shell, Qt.Key.Key_2, Qt.KeyboardModifier.ControlModifier)
    visible_text = get_visible_text(shell)
    for concealed_text in (
        "total -10",
        "-5 |",
        "indicated",
        "Examinee",
        "2027-014",
        "secret",
        "Series 1",
    ):
        assert concealed_text not in visible_text
    enabled_conditions = {
        entry.enabled_when for entry, action in shell.menus.actions.items() if action.isEnabled()
    }
    assert enabled_conditions == {"always"}
    with pytest.raises(InputError, match="review in hand"):
        actions.open_review_file(shell, case_path)

    qtbot.keyClicks(page.editor.grid, REVIEWER_KEYS)
    dialog_driver.answers += [None, True]
    page.lock_button.click()
    assert shell.is_concealed
    page.lock_button.click()
    assert "Invented Examiner: DI, total -10" in get_visible_text(shell)
    assert [review.kind for review in read_case(case_path).reviews] == ["internal"]
    assert not shell.document.can_undo
    assert not load_drafts(shell.document.series.id)


def test_lock_with_failed_save_keeps_case_concealed(
    shell, review_workspace, dialog_driver, qtbot, monkeypatch
):
    def raise_disk_full(*_):
        raise InputError("No space left on device.")

    page = begin_review(review_workspace, dialog_driver)
    qtbot.keyClicks(page.editor.grid, REVIEWER_KEYS)
    monkeypatch.setattr("scoring.store.saving.write_case", raise_disk_full)
    dialog_driver.answers += [True, None]
    page.lock_button.click()
    assert (shell.is_concealed, shell.document.case.reviews) == (True, ())
    assert page.lock_button.isEnabled()


def test_draft_is_restored_only_for_same_reviewer(
    shell, review_workspace, dialog_driver, qtbot, case_path
):
    page = begin_review(review_workspace, dialog_driver)
    qtbot.keyClicks(page.editor.grid, REVIEWER_KEYS[:4])
    qtbot.waitUntil(lambda: bool(load_drafts(shell.document.series.id)))
    qtbot.keyClicks(page.editor.grid, "1")
    assert shell.confirm_close_case()
    entered_sheet = page.editor.sheet
    assert load_drafts(shell.document.series.id)[0].sheet == entered_sheet
    dialog_driver.answers.append("keep")
    page.leave_button.click()

    other_page = begin_review(review_workspace, dialog_driver, "Someone Else")
    assert other_page.editor.sheet.is_blank
    other_page.leave_button.click()
    page = begin_review(review_workspace, dialog_driver, "invented reviewer")
    assert page.editor.sheet == entered_sheet
    QGuiApplication.clipboard().setText(REVIEWER_FILE.read_text())
    page.editor.grid.paste_scores()
    assert page.headline_label.text() == "Inconclusive"
    with qtbot.waitActive(shell):
        shell.activateWindow()
    standard_key = QKeySequence.StandardKey
    for key, expected in (
        (standard_key.Undo, "No result yet"),
        (standard_key.Redo, "Inconclusive"),
    ):
        qtbot.keySequence(page.editor.grid, QKeySequence(key))
        assert page.headline_label.text() == expected
    dialog_driver.answers.append(True)
    page.lock_button.click()
    assert "left and resumed" in review_workspace.reviews_page.view.record_label.text()


def test_multiple_reviews_record_kinds_and_show_agreement(
    review_workspace, dialog_driver, qtbot, case_path
):
    for name, system in (("First", "ess"), ("Second", "utah"), ("Invented Examiner", "ess")):
        page = begin_review(review_workspace, dialog_driver, name)
        page.system_combo.select_value(system)
        qtbot.keyClicks(page.editor.grid, REVIEWER_KEYS)
        dialog_driver.answers.append(True)
        page.lock_button.click()
    assert [review.kind for review in read_case(case_path).reviews] == [
        "internal",
        "internal",
        "self",
    ]
    view = review_workspace.reviews_page.view.comparison_view
    view.detail_tabs.setCurrentIndex(2)
    scorers_table, agreement_table, _ = view.statistics.findChildren(TableView)
    assert len(scorers_table.table.rows) == 4
    assert "Fleiss' kappa" in [row[0] for row in agreement_table.table.rows]


def test_unscorable_review_rejects_supported_verdict(
    review_workspace, dialog_driver, tmp_path, read_pdf_pages
):
    page = begin_review(review_workspace, dialog_driver)
    dialog_driver.form_handlers.append(
        lambda dialog: dialog.findChild(QPlainTextEdit).setPlainText("No EDA trace.")
    )
    page.unscorable_button.click()
    sign_verdict(review_workspace, "supported", "Typed once.")
    assert "cannot support" in dialog_driver.messages[-1]
    sign_verdict(review_workspace, "cannot be reviewed", "")
    first_page = read_pdf_pages(
        export_pdf(review_workspace.reviews_page, dialog_driver, tmp_path / "review.pdf")
    )[0]
    assert all(
        expected_text in first_page
        for expected_text in ("Cannot be reviewed", "No EDA trace.", "Typed once.")
    )


def test_review_import_for_other_case_requires_archive_match(
    shell, review_workspace, dialog_driver, run_cli, tmp_path, wait_for_jobs
):
    other_path, copy_path, returned_path = (
        tmp_path / name for name in ("other.cutscore", "copy", "back")
    )
    write_case(other_path, build_case(TRUTHFUL_SCORES))
    run_cli("blind", other_path, "-o", copy_path)
    run_cli("rescore", copy_path, REVIEWER_FILE, "--reviewer", "R", "-o", returned_path)
    actions.import_review(shell, returned_path)
    wait_for_jobs()
    assert "for another case" in dialog_driver.messages[-1]
    assert not shell.document.case.reviews
    shell.set_preferences(archive_directory=str(tmp_path))
    file_controller.open_case(shell, returned_path)
    wait_for_jobs()
    assert (
        review_workspace.reviews_page.view.comparison_view.headline.text()
        == "A call against an inconclusive: NDI and INC"
    )
    assert len(read_case(other_path).reviews) == 1


def test_blind_copy_is_not_written_if_case_save_fails(
    review_workspace, dialog_driver, case_path, tmp_path
):
    case_path.write_text("damaged meanwhile")
    dialog_driver.paths.append(tmp_path / "copy.cutscore-review")
    dialog_driver.answers.append(None)
    review_workspace.reviews_page.action_buttons["Write blind copy"].click()
    assert not (tmp_path / "copy.cutscore-review").exists()


def test_compare_with_files_leaves_case_unmodified(
    shell, review_workspace, dialog_driver, sheet_directory, tmp_path, read_pdf_pages
):
    dialog_driver.paths.append([sheet_directory / "subtotals.csv", REVIEWER_FILE])
    dialog_driver.form_handlers.append(lambda dialog: None)
    review_workspace.reviews_page.action_buttons["Compare with files"].click()
    assert review_workspace.reviews_page.review_combo.count() == 2
    assert (
        "of the 12 scores compared differ"
        in review_workspace.reviews_page.view.comparison_view.summary_label.text()
    )
    assert not shell.document.is_modified
    text = " ".join(
        read_pdf_pages(export_pdf(review_workspace.reviews_page, dialog_driver, tmp_path / "c.pdf"))
    )
    assert "not a signed review" in text


def test_sensitivity_page_updates_when_case_changes(shell, review_workspace, qtbot):
    page = open_tab(review_workspace.tabs, "Sensitivity check")
    qtbot.waitUntil(page.isVisible)
    assert "lies 7 points below INC" in page.view.findChildren(QLabel)[1].text()
    file_controller.create_case(shell)
    shell.show_workspace("review")
    assert (page.view.findChild(QLabel).text(), page.findChild(TableView)) == (
        "Nothing to check yet",
        None,
    )


def test_review_from_queue_opens_case_concealed(
    shell, dialog_driver, qtbot, case_path, wait_for_jobs
):
    shell.set_preferences(archive_directory=str(case_path.parent))
    review_workspace = shell.show_workspace("review")
    page = open_tab(review_workspace.tabs, "Queue")
    wait_for_jobs()
    assert [row[0] for row in page.table.table.rows] == ["2027-014"]
    visible_texts = []
    dialog_driver.form_handlers.append(
        lambda dialog: (visible_texts.append(get_visible_text(shell)), create_name_filler()(dialog))
    )
    page.table.selectRow(0)
    page.review_button.click()
    assert "2027-014" not in visible_texts[0]
    qtbot.keyClicks(review_workspace.rescoring_page.editor.grid, REVIEWER_KEYS)
    dialog_driver.answers.append(True)
    review_workspace.rescoring_page.lock_button.click()
    assert review_workspace.reviews_page.form.signer_edit.text() == "Invented Reviewer"
    sign_verdict(review_workspace, "supported")

    open_tab(review_workspace.tabs, "Queue")
    wait_for_jobs()
    assert (page.items, page.review_button.isEnabled(), page.stage_tabs.tabText(4)) == (
        [],
        False,
        "Done (1)",
    )
