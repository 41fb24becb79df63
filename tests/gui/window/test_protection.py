"""Tests of a protected directory in the window: the offer, unlocking, Save As and locking."""

import os
import tempfile

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QApplication, QProgressDialog, QPushButton

from gui.actions.directory_protection import RecoveryKeyDialog, print_recovery_sheet
from gui.actions.export_encryption import (
    suggest_anonymous_stem,
)
from gui.app import file_dialogs
from gui.app.tasks import run_blocking_task
from gui.dialogs.passphrases import NewPassphraseForm
from gui.window.lock_screen import LockScreenDialog, is_locked
from scoring.common.errors import LockedError
from scoring.store import list_recovery_files
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption import age, directory_protection, file_protection, keyring
from scoring.store.encryption.keys import find_key
from scoring.store.user_data.recovery import RecoveryFile
from tests.support.cases import build_case
from tests.support.encryption import (
    CANARY_NAME,
    PASSPHRASE,
    find_plaintext_leaks,
    is_encrypted,
    protect_test_directory,
)

pytestmark = pytest.mark.usefixtures("fast_key_derivation")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "cases").mkdir()
    write_case(path := tmp_path / "cases" / "a.cutscore", build_case(examinee=CANARY_NAME))
    return path


@pytest.fixture
def unlocked_shell(shell, dialog_driver, path):
    """Main window with an open case from a protected directory."""
    protect_test_directory(path.parent, locked=True)
    dialog_driver.form_handlers.append(make_passphrase_filler(PASSPHRASE))
    assert shell.open_case(path)
    return shell


def make_passphrase_filler(passphrase):
    return lambda dialog: dialog.passphrase.setText(passphrase)


def make_new_passphrase_filler(passphrase):
    def fill_form(dialog):
        fields = dialog.findChild(NewPassphraseForm)
        fields.entry.setText(passphrase)
        fields.confirmation.setText(passphrase)

    return fill_form


def cancel_dialog(dialog):
    dialog.reject()


def click_button(parent, text):
    next(widget for widget in parent.findChildren(QPushButton) if widget.text() == text).click()


def edit_details(shell, **details):
    shell.document.edit(shell.document.case.with_details(**details))


def show_case_list(wait_for_jobs, shell, directory):
    shell.set_preferences(archive_directory=str(directory))
    workspace = shell.show_workspace("cases")
    wait_for_jobs()
    return workspace


def find_lock_screen(shell):
    return next(widget for widget in shell.findChildren(LockScreenDialog) if widget.isVisible())


def test_protected_workflow_writes_no_plaintext_examinee_name(
    shell,
    dialog_driver,
    trigger_menu_action,
    path,
    user_directory,
    tmp_path,
    monkeypatch,
    wait_for_jobs,
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    shell.open_case(path)
    edit_details(shell, private_notes=CANARY_NAME)
    shell.file_controller.write_recovery()
    workspace = show_case_list(wait_for_jobs, shell, path.parent)
    assert workspace.protection_banner.isVisible()
    assert find_plaintext_leaks(user_directory)
    displayed_keys = []

    def confirm_recovery_key(dialog):
        assert not dialog.accept_button.isEnabled()
        displayed_keys.append(dialog.key.text())
        dialog.saved_checkbox.click()

    dialog_driver.form_handlers += [make_new_passphrase_filler(PASSPHRASE), confirm_recovery_key]
    click_button(workspace.protection_banner, "Protect this folder…")
    wait_for_jobs()
    assert "is protected. Encrypted now: 1 file." in dialog_driver.messages[-1]
    assert displayed_keys == [directory_protection.get_recovery_key(find_key(path.parent))]
    assert not workspace.protection_banner.isVisible()
    assert [entry.examinee for entry in workspace.list.entries] == [CANARY_NAME]
    assert not find_plaintext_leaks(tmp_path, user_directory)
    trigger_menu_action("save")
    trigger_menu_action("new_case")
    edit_details(shell, examinee=CANARY_NAME)
    shell.file_controller.write_recovery()
    shell.show_workspace("report")
    wait_for_jobs()
    assert list_recovery_files()
    assert not find_plaintext_leaks(tmp_path, user_directory)
    dialog_driver.paths.append(path.with_name("b.cutscore"))
    trigger_menu_action("save")
    assert read_case(path.with_name("b.cutscore")).details.examinee == CANARY_NAME
    assert shell.preferences.recent_files == ()
    assert not find_plaintext_leaks(tmp_path, user_directory)


def test_protection_requires_recovery_key_confirmation(
    shell, dialog_driver, trigger_menu_action, path, wait_for_jobs
):
    workspace = show_case_list(wait_for_jobs, shell, path.parent)
    dialog_driver.form_handlers += [make_new_passphrase_filler(PASSPHRASE), cancel_dialog]
    trigger_menu_action("manage_protection")
    wait_for_jobs()
    assert find_key(path.parent) is None
    click_button(workspace.protection_banner, "Not now")
    workspace.refresh()
    wait_for_jobs()
    assert not workspace.protection_banner.isVisible()


def test_case_list_prompts_until_passphrase_is_correct(
    qtbot, shell, dialog_driver, path, wait_for_jobs
):
    protect_test_directory(path.parent, locked=True)

    def enter_wrong_then_correct(dialog):
        dialog.passphrase.setText("not the passphrase")
        dialog.accept_button.click()
        assert dialog.error_label.text() == "That passphrase is wrong."
        dialog.passphrase.setText(PASSPHRASE)

    dialog_driver.form_handlers += [cancel_dialog, enter_wrong_then_correct]
    workspace = show_case_list(wait_for_jobs, shell, path.parent)
    assert not workspace.list.entries
    click_button(workspace, "Try again")
    qtbot.waitUntil(lambda: bool(workspace.list.entries))


@pytest.mark.parametrize(
    ("answer", "passphrase"),
    [
        ("keep", PASSPHRASE),
        ("own", "only for this file"),
        ("drop", None),
    ],
)
def test_save_outside_protected_directory_prompts_for_protection(
    unlocked_shell, dialog_driver, trigger_menu_action, tmp_path, answer, passphrase
):
    target = tmp_path / "out.cutscore"
    dialog_driver.paths += [target, target]
    dialog_driver.answers += [None, answer]
    dialog_driver.form_handlers.append(make_new_passphrase_filler(passphrase))
    trigger_menu_action("save_as")
    assert not target.exists()
    trigger_menu_action("save_as")
    edit_details(unlocked_shell, purpose="Theft")
    trigger_menu_action("save")
    assert is_encrypted(target) == bool(passphrase)
    file_protection.reset_protection_state()
    if passphrase:
        with pytest.raises(LockedError) as exc_info:
            read_case(target)
        exc_info.value.unlock(passphrase)
    assert read_case(target).details.purpose == "Theft"


def test_send_copy_encrypts_with_separate_passphrase(
    unlocked_shell, dialog_driver, trigger_menu_action, path
):
    dialog_driver.form_handlers += [
        make_new_passphrase_filler("only for this file"),
        make_passphrase_filler("only for this file"),
    ]
    dialog_driver.paths.append(sent_path := path.with_name("sent.cutscore"))
    trigger_menu_action("send_encrypted_copy")
    assert unlocked_shell.document.path == path
    trigger_menu_action("new_case")
    file_protection.reset_protection_state()
    assert unlocked_shell.open_case(sent_path)
    assert unlocked_shell.document.case.details.examinee == CANARY_NAME


@pytest.mark.parametrize("answer", ["own", "other"])
def test_blind_copy_is_encrypted_according_to_answer(
    unlocked_shell, dialog_driver, trigger_menu_action, tmp_path, answer
):
    dialog_driver.paths.append(copy := tmp_path / "copy.cutscore-review")
    dialog_driver.answers.append(answer)
    dialog_driver.form_handlers.append(make_new_passphrase_filler("only for the reviewer"))
    trigger_menu_action("write_blind_copy")
    assert is_encrypted(copy) == (answer == "own")
    assert not find_plaintext_leaks(tmp_path)


def test_external_protection_clears_plaintext_and_encrypts_save(
    shell,
    dialog_driver,
    trigger_menu_action,
    path,
    user_directory,
    tmp_path,
    monkeypatch,
    wait_for_jobs,
):
    shell.open_case(path)
    edit_details(shell, purpose="Theft")
    shell.file_controller.write_recovery()
    with monkeypatch.context() as other_computer:
        other_computer.setenv("CUTSCORE_HOME", str(tmp_path / "theirs"))
        protect_test_directory(path.parent, locked=True)
    shell.auto_lock_monitor.check_directory_protection()
    wait_for_jobs()
    assert (find_plaintext_leaks(user_directory), shell.preferences.recent_files) == ([], ())
    dialog_driver.form_handlers.append(make_passphrase_filler(PASSPHRASE))
    trigger_menu_action("save")
    assert is_encrypted(path)
    assert read_case(path).details.purpose == "Theft"


def test_encrypted_recovery_file_is_kept_until_unlocked(shell, dialog_driver, path):
    protect_test_directory(path.parent, locked=True)
    recovery_file = RecoveryFile()
    recovery_file.write(case := build_case(examinee=CANARY_NAME), None, None)
    recovery_file.release()
    dialog_driver.form_handlers += [cancel_dialog, make_passphrase_filler(PASSPHRASE)]
    shell.file_controller.recover_unsaved_work()
    assert list_recovery_files() == {recovery_file.path}
    dialog_driver.answers.append("restore")
    shell.file_controller.recover_unsaved_work()
    assert shell.document.case == case


def test_lock_hides_all_windows_and_preserves_edits(
    qtbot, unlocked_shell, trigger_menu_action, path, wait_for_jobs
):
    workspace = show_case_list(wait_for_jobs, unlocked_shell, path.parent)
    edit_details(unlocked_shell, purpose="Theft")
    unlocked_shell.open_window()
    title = unlocked_shell.windowTitle()
    trigger_menu_action("lock")
    assert not keyring.has_secrets()
    assert not workspace.list.entries
    assert not any(widget.centralWidget().isVisible() for widget in unlocked_shell.windows)
    assert unlocked_shell.windowTitle() != title
    screen = find_lock_screen(unlocked_shell)
    qtbot.keyClick(screen, Qt.Key.Key_Escape)
    screen.passphrase.setText("not the passphrase")
    screen.accept_button.click()
    assert QApplication.activeModalWidget() is screen
    screen.passphrase.setText(PASSPHRASE)
    screen.accept_button.click()
    assert (is_locked(), unlocked_shell.windowTitle()) == (False, title)
    qtbot.waitUntil(lambda: bool(workspace.list.entries))
    assert (unlocked_shell.document.case.details.purpose, unlocked_shell.document.can_undo) == (
        "Theft",
        True,
    )


def test_lock_preserves_input_in_open_dialog(unlocked_shell, dialog_driver, trigger_menu_action):
    def type_then_idle(dialog):
        (field := dialog.fields["agency"]).setText("Invented Agency")
        unlocked_shell.auto_lock_monitor.last_input_time -= 3600
        unlocked_shell.auto_lock_monitor.check_idle_timeout()
        assert dialog.childAt(field.geometry().center()) is not field
        screen = find_lock_screen(unlocked_shell)
        screen.passphrase.setText(PASSPHRASE)
        screen.accept_button.click()
        assert dialog.childAt(field.geometry().center()) is field

    dialog_driver.form_handlers.append(type_then_idle)
    trigger_menu_action("edit_preferences")
    assert unlocked_shell.preferences.agency == "Invented Agency"


def test_idle_timeout_locks_and_key_press_resets_it(
    qtbot, unlocked_shell, dialog_driver, user_directory, monkeypatch
):
    monitor = unlocked_shell.auto_lock_monitor
    monitor.check_idle_timeout()
    monitor.last_input_time -= 14 * 60
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Right)
    monitor.last_input_time -= 14 * 60
    monitor.check_idle_timeout()
    assert not is_locked()
    edit_details(unlocked_shell, purpose=CANARY_NAME)
    monitor.last_input_time -= 2 * 60
    monitor.check_idle_timeout()
    exits = []
    monkeypatch.setattr(QApplication, "exit", lambda: exits.append(0))
    dialog_driver.answers.append(True)
    click_button(screen := find_lock_screen(unlocked_shell), "Quit")
    assert (exits, len(list_recovery_files()), find_plaintext_leaks(user_directory)) == ([0], 1, [])
    screen.hide()


def test_protection_dialog_changes_resets_and_removes_passphrase(
    qtbot, unlocked_shell, dialog_driver, trigger_menu_action, path
):
    unlocked_shell.set_preferences(archive_directory=str(path.parent))
    recovery_key = directory_protection.get_recovery_key(find_key(path.parent))

    def fill_reset_form(dialog):
        dialog.recovery_key_field.setText(recovery_key)
        make_new_passphrase_filler("a third passphrase")(dialog)

    for text, forms in {
        "Change the passphrase…": [
            make_passphrase_filler(PASSPHRASE),
            make_new_passphrase_filler("a second passphrase"),
        ],
        "Forgot the passphrase…": [fill_reset_form],
        "Remove the protection…": [make_passphrase_filler("a third passphrase")],
    }.items():
        dialog_driver.answers = [True]
        dialog_driver.form_handlers += [
            lambda dialog, text=text: dialog.buttons[text].click(),
            *forms,
        ]
        trigger_menu_action("manage_protection")
        assert not dialog_driver.form_handlers
    assert not is_encrypted(path)
    assert "no longer protected" in dialog_driver.messages[-1]


def test_window_reads_passphrase_from_environment(shell, trigger_menu_action, path, monkeypatch):
    protect_test_directory(path.parent, locked=True)
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    assert shell.open_case(path)
    trigger_menu_action("lock")
    assert "CUTSCORE_PASSPHRASE" not in os.environ
    find_lock_screen(shell).hide()


@pytest.mark.skipif(os.name == "nt", reason="the offscreen plugin has no monospace font there")
def test_recovery_sheet_prints_key_on_one_line(qapp, path, tmp_path):
    import pypdfium2

    recovery_key, printer = (
        protect_test_directory(path.parent),
        QPrinter(QPrinter.PrinterMode.HighResolution),
    )
    printer.setOutputFileName(str(tmp_path / "key.pdf"))
    print_recovery_sheet(path.parent, recovery_key, printer)
    with pypdfium2.PdfDocument(tmp_path / "key.pdf") as pdf:
        (page,) = pdf
        assert recovery_key in page.get_textpage().get_text_range().splitlines()


@pytest.mark.parametrize(
    ("number", "preferred", "stem"),
    [
        ("2027-014", "", "2027-014"),
        ("2027-014", "retest", "retest"),
        ("2027-014", "quillfeather_z", "2027-014"),
        ("Quillfeather2", "", "case 2027-01-02"),
    ],
)
def test_suggested_file_name_excludes_examinee_name(number, preferred, stem):
    assert (
        suggest_anonymous_stem(build_case(number=number, examinee=CANARY_NAME), preferred) == stem
    )


@pytest.mark.parametrize("answer", ["protect", "later", None])
def test_choosing_cases_directory_offers_protection(
    shell, dialog_driver, path, answer, wait_for_jobs
):
    dialog_driver.paths.append(path.parent)
    dialog_driver.answers.append(answer)
    dialog_driver.form_handlers += [
        make_new_passphrase_filler(PASSPHRASE),
        lambda dialog: dialog.saved_checkbox.click(),
    ]
    click_button(shell.show_workspace("cases"), "Choose folder…")
    wait_for_jobs()
    assert is_encrypted(path) == (answer == "protect")
    assert bool(shell.preferences.archive_directory) == (answer is not None)
    dialog_driver.form_handlers.clear()


def test_progress_dialog_appears_before_key_derivation(shell):
    def task():
        age.on_before_key_derivation.get()()
        return list(messages)

    messages, poll_timer = [], QTimer(shell, interval=10)
    poll_timer.timeout.connect(
        lambda: messages.extend(d.labelText() for d in shell.findChildren(QProgressDialog))
    )
    poll_timer.start()
    assert "takes a few seconds" in run_blocking_task(shell, "Saving", task)[0]
    poll_timer.stop()


def test_sent_case_derives_key_on_open_not_on_first_edit(shell, dialog_driver, path, monkeypatch):
    write_case(path, read_case(path), file_protection.create_file_passphrase(PASSPHRASE))
    file_protection.reset_protection_state()
    dialog_driver.form_handlers.append(make_passphrase_filler(PASSPHRASE))
    assert shell.open_case(path)
    monkeypatch.delattr(age, "encrypt_with_passphrase")
    edit_details(shell, private_notes=CANARY_NAME)
    shell.file_controller.write_recovery()
    assert list_recovery_files()


def test_printing_recovery_key_to_file_shows_warning(shell, dialog_driver, tmp_path, monkeypatch):
    def print_to_file(dialog):
        dialog.printer().setOutputFileName(str(tmp_path / "key.pdf"))
        return True

    monkeypatch.setattr(QPrintDialog, "exec", print_to_file)
    click_button(RecoveryKeyDialog(shell, tmp_path / "cases", age.SecretKey().text), "Print…")
    assert "key.pdf, and not onto paper" in dialog_driver.messages[-1]


def test_choose_save_refuses_protected_directory_and_asks_again(
    unlocked_shell, dialog_driver, path, monkeypatch
):
    inside, outside = path.with_suffix(".pdf"), path.parent.with_name("a.pdf")
    choices, start_directories = [inside, outside, inside], []

    def pick_path(dialog):
        start_directories.append(dialog.directory().absolutePath())
        return [choices.pop(0)]

    monkeypatch.setattr(file_dialogs, "_run_file_dialog", pick_path)
    assert (
        file_dialogs.choose_save_path(unlocked_shell, "Export", file_dialogs.PDF_FILE_TYPES, inside)
        == outside
    )
    assert "is a protected folder" in dialog_driver.messages[-1]
    assert path.parent.as_posix() not in start_directories
    assert (
        file_dialogs.choose_save_path(
            unlocked_shell, "Export", file_dialogs.PDF_FILE_TYPES, "a", encrypted=True
        )
        == inside
    )
