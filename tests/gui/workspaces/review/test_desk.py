"""Tests of twenty blind reviews through the widgets, counting user actions and file dialogs."""

from copy import replace

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QPlainTextEdit

from gui.window import file_controller
from scoring.archive.review_summary import compute_case_review_state, summarize_case_reviews
from scoring.cases.case import Question
from scoring.cases.policy import NameAlias, Policy
from scoring.common.paths import get_user_directory
from scoring.review.workflow import create_blind_copy
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.rules import Cutscores
from scoring.store.blind_copies import write_blind_copy
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption import age
from scoring.store.encryption.file_protection import create_file_passphrase
from tests.gui.workspaces.review.test_workspace import REVIEWER_KEYS, export_pdf, get_visible_text
from tests.support.case_copies import list_review_files
from tests.support.cases import (
    DECEPTIVE_SCORES,
    INCONCLUSIVE_SCORES,
    TRUTHFUL_SCORES,
    build_case,
    build_review,
    build_series,
)
from tests.support.charts import build_case_from_recordings, build_short_recordings
from tests.support.encryption import CANARY_NAME, find_plaintext_leaks, protect_test_directory
from tests.support.reviews import add_sign_off, write_policy
from tests.support.tabs import open_tab

CASE_COUNT = 20
REVIEWER = "Rita Reviewer"
QUESTION_TEXT = "Did you take the invented deposit?"
CONCEALED_TEXTS = (QUESTION_TEXT, "Invented Examine", "2027-0", "total -10", "total +12")


class ReviewDriver:
    """A driver that counts every user action except the typing of scores and reasons."""

    def __init__(self, shell, dialog_driver, qtbot, wait_for_jobs):
        self._wait_for_jobs = wait_for_jobs
        self.shell, self.dialog_driver, self.qtbot = shell, dialog_driver, qtbot
        self.workspace = shell.show_workspace("review")
        self.action_count = self.file_dialog_count = 0

    def wait_for_jobs(self):
        QApplication.processEvents()
        self._wait_for_jobs()

    def switch_user(self, name, archive=""):
        self.shell.document.load(self.shell.preferences.create_case())
        self.shell.set_preferences(examiner=name, archive_directory=str(archive), recent_files=())
        self.workspace.reviewer = ""
        open_tab(self.workspace.tabs, "This case")

    def select_tab(self, name):
        self.action_count += 1
        page = open_tab(self.workspace.tabs, name)
        self.wait_for_jobs()
        return page

    def click_button(self, button, *, answer=None, reviewer=None, path=None):
        assert button.isVisible()
        assert button.isEnabled()
        self.action_count += 1 + bool(answer) + 2 * bool(reviewer) + bool(path)
        self.file_dialog_count += bool(path)
        self.dialog_driver.answers += [answer] * bool(answer)
        self.dialog_driver.paths += [path] * bool(path)
        if reviewer:
            self.dialog_driver.form_handlers.append(
                lambda form: form.findChild(QComboBox).setCurrentText(reviewer)
            )
        click_position = QPoint(10, button.height() // 2)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton, pos=click_position)
        self.wait_for_jobs()
        assert (
            self.dialog_driver.answers
            == self.dialog_driver.paths
            == self.dialog_driver.form_handlers
            == []
        ), self.dialog_driver.messages

    def drop_files(self, *paths):
        self.action_count += 1
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        event_args = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        event = QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, mime_data, *event_args)
        assert self.shell.file_controller.eventFilter(self.shell, event)
        self.wait_for_jobs()
        return self.workspace.tabs.current_page

    def score_and_lock(self, *, is_first):
        """Enter and lock the reviewer's scores, and return the copy code that the page showed."""
        page, visible_text = self.workspace.rescoring_page, get_visible_text(self.shell)
        assert not [text for text in CONCEALED_TEXTS if text in visible_text]
        self.qtbot.keyClicks(self.shell.focusWidget(), REVIEWER_KEYS)
        self.click_button(page.lock_button, answer=True if is_first else None)
        return visible_text.partition("Copy ")[2][:9]

    def sign_verdict(self, form, verdict):
        assert QUESTION_TEXT in get_visible_text(self.shell)
        self.click_button(form.all_satisfactory_button)
        self.click_button(form.verdict_buttons[verdict])
        self.qtbot.keyClicks(self.shell.focusWidget(), "As scored.")
        self.click_button(
            form.sign_and_next_button if form.sign_and_next_button.isVisible() else form.sign_button
        )


@pytest.fixture
def review_driver(shell, dialog_driver, qtbot, wait_for_jobs):
    return ReviewDriver(shell, dialog_driver, qtbot, wait_for_jobs)


def write_unit_archive(directory, case_count):
    directory.mkdir()
    for index in range(case_count):
        case = build_case((DECEPTIVE_SCORES, TRUTHFUL_SCORES)[index % 2], number=f"2027-{index:03}")
        case = case.with_series(replace(case.series[0], questions=(Question(QUESTION_TEXT, "No"),)))
        write_case(directory / f"{index}.cutscore", case)
    return directory


def assert_all_signed_off(review_driver, archive):
    for path in archive.glob("*.cutscore"):
        (review,) = read_case(path).reviews
        sign_off = review.sign_off
        assert (review.kind, sign_off.user_name, sign_off.reasons) == (
            "blind",
            REVIEWER,
            "As scored.",
        )
        assert sign_off.checklist.data_quality == "satisfactory"
    assert review_driver.action_count <= 5 * CASE_COUNT
    review_driver.switch_user("Sam Supervisor", archive)
    stage_tabs = review_driver.select_tab("Queue").stage_tabs
    assert [stage_tabs.tabText(n).split("(")[1] for n in range(5)] == [
        "0)",
        "0)",
        "0)",
        "2)",
        "18)",
    ]


def get_verdict(index):
    return "not supported" if index < 2 else "supported"


def test_twenty_reviews_in_shared_directory_meet_action_limit(review_driver, tmp_path):
    archive = write_unit_archive(tmp_path / "unit", CASE_COUNT)
    review_driver.switch_user("Sam Supervisor", archive)
    queue_page = review_driver.select_tab("Queue")
    review_driver.click_button(queue_page.select_all_button)
    review_driver.click_button(queue_page.assign_button, reviewer=REVIEWER)
    codes = {row[5] for row in queue_page.table.table.rows}
    assert {row[3:5] + row[7:] for row in queue_page.table.table.rows} == {
        ("Assigned", REVIEWER, 0)
    }

    review_driver.switch_user("reviewer, rita", archive)
    list_page = review_driver.select_tab("My reviews")
    assert not [text for text in CONCEALED_TEXTS if text in get_visible_text(review_driver.shell)]
    review_driver.click_button(list_page.start_button)
    for index in range(CASE_COUNT):
        codes.remove(review_driver.score_and_lock(is_first=index == 0))
        review_driver.workspace.reviews_page.form.signer_edit.setText(REVIEWER)
        review_driver.sign_verdict(review_driver.workspace.reviews_page.form, get_verdict(index))
    assert (codes, review_driver.file_dialog_count, review_driver.dialog_driver.messages[1:]) == (
        set(),
        0,
        [],
    )
    assert_all_signed_off(review_driver, archive)


def test_twenty_reviews_by_file_exchange_meet_action_limit(review_driver, tmp_path, read_pdf_pages):
    archive, output_directory = write_unit_archive(tmp_path / "unit", CASE_COUNT), tmp_path / "out"
    output_directory.mkdir()
    review_driver.switch_user("Sam Supervisor", archive)
    queue_page = review_driver.select_tab("Queue")
    review_driver.click_button(queue_page.select_all_button)
    review_driver.click_button(queue_page.send_button, reviewer=REVIEWER, path=output_directory)

    review_driver.switch_user(REVIEWER)
    list_page = review_driver.drop_files(output_directory)
    review_driver.click_button(list_page.start_button)
    codes = [review_driver.score_and_lock(is_first=index == 0) for index in range(CASE_COUNT)]
    assert {row[:2] for row in list_page.table.table.rows} == {
        (code, "Scores locked") for code in codes
    }
    assert not [
        path for path in list_review_files(output_directory) if QUESTION_TEXT in path.read_text()
    ]

    review_driver.switch_user("Sam Supervisor", archive)
    review_driver.drop_files(output_directory)
    review_driver.click_button(queue_page.disclose_button, path=output_directory)
    assert not [
        path
        for path in list_review_files(output_directory)
        if "Invented Examinee" in path.read_text()
    ]

    review_driver.switch_user(REVIEWER)
    review_driver.click_button(review_driver.drop_files(output_directory).start_button)
    for index in range(CASE_COUNT):
        review_driver.sign_verdict(list_page.file_page.review_view.form, get_verdict(index))
    first_page = read_pdf_pages(
        export_pdf(list_page.file_page, review_driver.dialog_driver, tmp_path / "own.pdf")
    )[0]
    assert f"Supported, by {REVIEWER}" in first_page

    review_driver.switch_user("Sam Supervisor", archive)
    review_driver.drop_files(output_directory)
    assert (review_driver.file_dialog_count, review_driver.dialog_driver.messages[1:]) == (2, [])
    assert_all_signed_off(review_driver, archive)


def assign_all(review_driver, archive):
    review_driver.switch_user("Sam Supervisor", archive)
    queue_page = review_driver.select_tab("Queue")
    review_driver.click_button(queue_page.select_all_button)
    review_driver.click_button(queue_page.assign_button, reviewer=REVIEWER)
    return queue_page


def test_case_stays_concealed_until_all_assigned_series_are_scored(review_driver, tmp_path):
    archive, case = write_unit_archive(tmp_path / "unit", 0), build_case()
    write_case(
        archive / "a.cutscore",
        replace(case, series=(*case.series, build_series(TRUTHFUL_SCORES, "Two"))),
    )
    assign_all(review_driver, archive)
    review_driver.switch_user(REVIEWER, archive)
    review_driver.click_button(review_driver.select_tab("My reviews").start_button)
    review_driver.score_and_lock(is_first=True)
    assert (review_driver.shell.is_concealed, review_driver.shell.document.path) == (True, None)
    review_driver.score_and_lock(is_first=False)
    page = review_driver.workspace.reviews_page
    first_review_id = page.review.id
    review_driver.click_button(page.next_case_button)
    assert {first_review_id, page.review.id} == {
        review.id for review in read_case(archive / "a.cutscore").reviews
    }


def test_queue_exports_slips_searches_withdraws_and_samples(
    review_driver, tmp_path, read_pdf_pages
):
    archive = write_unit_archive(tmp_path / "unit", 12)
    write_policy(archive, Policy(review_rate=0.999999))
    queue_page = assign_all(review_driver, archive)
    review_driver.click_button(queue_page.slips_button, path=tmp_path / "slips.pdf")
    codes = [item.code for item in queue_page.items]
    for code, page in zip(codes, read_pdf_pages(tmp_path / "slips.pdf"), strict=True):
        assert code in page
        assert not [text for text in CONCEALED_TEXTS if text in page]
    queue_page.search_edit.setText(codes[3].replace("-", "").lower())
    assert [item.code for item in queue_page.items] == [codes[3]]
    review_driver.click_button(queue_page.select_all_button)
    review_driver.click_button(queue_page.withdraw_button, answer=True)
    review_driver.click_button(queue_page.sample_button)
    assert [row[:4:3] for row in queue_page.table.table.rows] == [
        ("2027-003", "Not reviewed (random sample)")
    ]
    review_driver.click_button(queue_page.assign_button, reviewer="Examiner, I.")
    assert "cannot be its reviewer" in review_driver.dialog_driver.messages[-1]


def test_returned_review_can_be_reopened_and_exported(
    review_driver, run_cli, tmp_path, read_pdf_pages
):
    archive, output_directory = write_unit_archive(tmp_path / "unit", 1), tmp_path / "out"
    run_cli("blind", archive, "-o", output_directory)
    review_driver.switch_user(REVIEWER)
    list_page = review_driver.drop_files(output_directory)
    review_driver.click_button(list_page.start_button)
    review_driver.workspace.rescoring_page.notes_edit.setPlainText("A deep breath at R2.")
    code = review_driver.score_and_lock(is_first=True)
    review_driver.click_button(list_page.start_button)
    text = read_pdf_pages(
        export_pdf(list_page.file_page, review_driver.dialog_driver, tmp_path / "own.pdf")
    )[0]
    for expected_text in (f"Copy {code}: INC", "Chart 1, EDA -2 0 -2 +2", "A deep breath at R2."):
        assert expected_text in text
    review_driver.click_button(list_page.file_page.back_button)
    file_controller.open_case(review_driver.shell, list_review_files(output_directory)[-1])
    review_driver.wait_for_jobs()
    assert list_page.file_page.isVisible()


def create_statement_filler(text, name):
    def fill_dialog(dialog):
        dialog.findChild(QPlainTextEdit).setPlainText(text)
        dialog.findChild(QLineEdit).setText(name)

    return fill_dialog


def test_examiner_can_answer_but_not_sign_or_void_review(
    review_driver, trigger_menu_action, tmp_path
):
    archive, case, dialog_driver = (
        write_unit_archive(tmp_path / "unit", 0),
        build_case(),
        review_driver.dialog_driver,
    )
    write_policy(archive, Policy(aliases=(NameAlias("Ivy Maiden", "Invented Examiner"),)))
    write_case(
        archive / "a.cutscore",
        replace(case, reviews=(build_review(case, charts=INCONCLUSIVE_SCORES),)),
    )
    review_driver.switch_user("Invented Examiner", archive)
    file_controller.open_case(review_driver.shell, archive / "a.cutscore")
    page = review_driver.workspace.reviews_page
    assert page.form.signer_edit.text() == ""
    page.form.verdict_buttons["not supported"].click()
    page.form.reasons_edit.setPlainText("R2 is an artifact.")
    for name in ("EXAMINER,  invented", "I. Examiner", "Ivy Maiden"):
        page.form.signer_edit.setText(name)
        page.form.sign_button.click()
        assert "cannot give the verdict on their own case" in dialog_driver.messages.pop()
    page.form.signer_edit.setText(REVIEWER)
    page.form.sign_button.click()
    assert "computer set up for the examiner" in page.view.reasons_label.text()

    dialog_driver.form_handlers.append(
        lambda form: (dialog_driver.messages.append(get_visible_text(form)), form.reject())
    )
    trigger_menu_action("finalize")
    assert f"{REVIEWER} found that the data do not support" in dialog_driver.messages.pop()
    dialog_driver.form_handlers += [
        create_statement_filler("Unfair.", "Ivy Maiden"),
        create_statement_filler("Retested.", "Ivy Maiden"),
    ]
    page.void_button.click()
    assert "cannot void" in dialog_driver.messages.pop()
    page.answer_button.click()
    assert "Answered by Ivy Maiden" in page.view.reasons_label.text()
    dialog_driver.form_handlers.append(
        create_statement_filler("The wrong charts.", "Sam Supervisor")
    )
    page.void_button.click()
    assert page.view.verdict_label.text() == f"Void (was: Not supported, by {REVIEWER})"
    assert (
        compute_case_review_state(summarize_case_reviews(read_case(archive / "a.cutscore")))
        == "not reviewed"
    )


def test_review_warns_of_cutscore_changed_after_scoring(review_driver, tmp_path, read_pdf_pages):
    case = build_case(INCONCLUSIVE_SCORES)
    changed_protocol = resolve_protocol(
        ProtocolOptions(system="ess", rule="gtr", cutscores=Cutscores(-4, 0)), 4
    )
    case = case.with_series(
        case.series[0].with_revision("Invented Examiner", protocol=changed_protocol)
    )
    review_driver.shell.document.load(
        replace(case, reviews=(add_sign_off(build_review(case), "supported"),))
    )
    page = review_driver.workspace.reviews_page
    assert "the examiner's scores give INC" in page.view.comparison_view.warning.text()
    pages = read_pdf_pages(export_pdf(page, review_driver.dialog_driver, tmp_path / "review.pdf"))
    assert "changed after scoring began" in pages[0]
    assert "Declared: " not in " ".join(pages)
    review_driver.select_tab("Sensitivity check")
    assert "Under a protocol changed after scoring began" in get_visible_text(review_driver.shell)


def test_file_exchange_with_charts_ends_in_signed_verdict(review_driver, tmp_path):
    charts = build_short_recordings(3, ["C1", "SAFE", "C2", "CASH", "C3", "KEYS"])
    case = build_case_from_recordings(
        charts, kinds=dict.fromkeys(("SAFE", "CASH", "KEYS"), "relevant")
    )
    dialog_driver = review_driver.dialog_driver
    write_case(path := tmp_path / "a.cutscore", case)
    copy_path, returned_path, comparison_path, signed_path = (
        tmp_path / f"{n}.cutscore-review" for n in range(4)
    )
    file_controller.open_case(review_driver.shell, path)
    page = review_driver.workspace.reviews_page
    review_driver.click_button(page.action_buttons["Write blind copy"], path=copy_path)
    review_driver.click_button(
        page.action_buttons["Save its cover slip"], path=tmp_path / "slip.pdf"
    )
    dialog_driver.form_handlers.append(lambda dialog: dialog.name_edit.setText(REVIEWER))
    file_controller.open_case(review_driver.shell, copy_path)
    review_driver.qtbot.keyClicks(review_driver.workspace.rescoring_page.editor.grid, "0" * 27)
    review_driver.click_button(
        review_driver.workspace.rescoring_page.lock_button, answer=True, path=returned_path
    )
    file_controller.open_case(review_driver.shell, returned_path)
    review_driver.click_button(page.disclose_button, path=comparison_path)
    file_controller.open_case(review_driver.shell, comparison_path)
    form = review_driver.workspace.tabs.current_page.file_page.review_view.form
    review_driver.click_button(form.verdict_buttons["supported"])
    form.reasons_edit.setPlainText("As scored.")
    review_driver.click_button(form.sign_button, path=signed_path)
    file_controller.open_case(review_driver.shell, signed_path)
    assert page.view.verdict_label.text() == f"Supported, by {REVIEWER}"
    assert compute_case_review_state(summarize_case_reviews(read_case(path))) == "supported"


def test_finalize_warns_of_concurrently_saved_verdict(
    shell, dialog_driver, trigger_menu_action, tmp_path
):
    case, path = build_case(), tmp_path / "a.cutscore"
    write_case(path, case)
    file_controller.open_case(shell, path)
    shell.document.edit(case.with_details(location="Room 4"))
    write_case(path, replace(case, reviews=(add_sign_off(build_review(case), "not supported"),)))
    dialog_driver.form_handlers.append(
        lambda form: (dialog_driver.messages.append(get_visible_text(form)), form.reject())
    )
    trigger_menu_action("finalize")
    assert "Sam Supervisor found that the data do not support" in dialog_driver.messages[-1]


def test_unsigned_verdict_is_restored_in_new_window(shell, tmp_path, fast_key_derivation):
    (archive := tmp_path / "unit").mkdir()
    case = build_case()
    write_case(
        path := archive / "a.cutscore",
        replace(case, reviews=(build_review(case, REVIEWER, INCONCLUSIVE_SCORES),)),
    )
    protect_test_directory(archive)

    def open_form_in_new_window():
        shell.open_window(path)
        return open_tab(shell.windows[-1].show_workspace("review").tabs, "This case").form

    form = open_form_in_new_window()
    form.verdict_buttons["not supported"].click()
    form.reasons_edit.setPlainText(CANARY_NAME)
    form.signer_edit.setText(REVIEWER)
    assert form.window().close()
    assert not find_plaintext_leaks(get_user_directory())
    form = open_form_in_new_window()
    form.sign_button.click()
    sign_off = read_case(path).reviews[0].sign_off
    assert (sign_off.verdict, sign_off.reasons) == ("not supported", CANARY_NAME)
    assert form.window().close()
    assert not list(get_user_directory().glob("review-*"))


def test_draft_encryption_key_is_derived_before_score_entry(
    review_driver, tmp_path, fast_key_derivation, monkeypatch
):
    case, path = build_case(), tmp_path / "a.cutscore-review"
    write_blind_copy(
        path, create_blind_copy(case, case.series[0]), create_file_passphrase("an invented one")
    )
    review_driver.dialog_driver.form_handlers.append(
        lambda dialog: dialog.name_edit.setText(REVIEWER)
    )
    file_controller.open_case(review_driver.shell, path)
    monkeypatch.delattr(age, "encrypt_with_passphrase")
    review_driver.qtbot.keyClicks(review_driver.workspace.rescoring_page.editor.grid, "0")
    assert review_driver.workspace.rescoring_page.save_draft()
