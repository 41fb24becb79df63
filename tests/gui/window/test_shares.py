"""Tests of the window with a stalled or failing network share, and moved or replaced files."""

import errno
import gc
import os
import threading
from copy import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication, QProgressDialog, QPushButton

from gui.actions.saving import commit_case
from gui.app import file_dialogs, tasks
from gui.window import file_controller
from scoring.cases.finalization import finalize_case
from scoring.store import disk
from scoring.store.attachments import create_attachment, read_attachment
from scoring.store.case_file import read_case
from scoring.store.saving import save_case, update_case
from tests.support.cases import TRUTHFUL_SCORES, build_case, rescore_case


@pytest.fixture
def path(tmp_path):
    save_case(path := tmp_path / "a.cutscore", build_case(), None, "Ann")
    return path


@pytest.fixture
def document(shell, path):
    file_controller.open_case(shell, path)
    return shell.document


def edit_remarks(document):
    document.edit(document.case.with_details(remarks="Mine"))


def test_case_file_io_never_runs_on_gui_thread(
    shell, trigger_menu_action, dialog_driver, path, monkeypatch
):
    threads = []

    def spy_on(owner, name):
        original = getattr(owner, name)

        def wrapper(file, *arguments, **keywords):
            if str(file).startswith(str(path.parent)) or "recovery" in Path(str(file)).parts:
                threads.append((threading.current_thread(), name, file))
            return original(file, *arguments, **keywords)

        monkeypatch.setattr(owner, name, wrapper)

    for name in ("stat", "lstat", "open", "scandir", "listdir", "unlink"):
        spy_on(os, name)
    spy_on(disk, "open_decrypted")
    file_controller.open_case(shell, path)
    edit_remarks(shell.document)
    shell.file_controller.try_write_recovery()
    trigger_menu_action("save")
    dialog_driver.paths = [
        path.with_name("b"),
        path.with_name("copy.cutscore-review"),
        path.with_name("r"),
    ]
    trigger_menu_action("save_as")
    trigger_menu_action("write_blind_copy")
    trigger_menu_action("export_pdf")
    QApplication.sendEvent(shell, QEvent(QEvent.Type.WindowActivate))
    assert shell.close()
    assert not dialog_driver.messages
    assert threads
    assert [call for call in threads if call[0] is threading.main_thread()] == []


def test_stalled_save_shows_progress_and_cancel_writes_nothing(
    shell, document, trigger_menu_action, dialog_driver, path, monkeypatch
):
    original_bytes, fsync_released, messages = path.read_bytes(), threading.Event(), []

    def cancel_progress():
        if dialog := shell.findChild(QProgressDialog):
            messages.append(dialog.labelText())
            dialog.findChild(QPushButton).click()
            poll_timer.stop()

    edit_remarks(document)
    monkeypatch.setattr(tasks, "_DIALOG_DELAY_MS", 200)
    monkeypatch.setattr(os, "fsync", lambda _: fsync_released.wait(20))
    poll_timer = QTimer(shell, interval=10, timeout=cancel_progress)
    poll_timer.start()
    dialog_driver.answers = [None]
    trigger_menu_action("save")
    fsync_released.set()
    for thread in threading.enumerate():
        if thread.name == "file work":
            thread.join()
    assert messages[0].startswith("Saving a.cutscore")
    assert (document.is_modified, path.read_bytes()) == (True, original_bytes)
    trigger_menu_action("save")
    assert read_case(path).details.remarks == "Mine"


@pytest.mark.parametrize("failure", ["deleted", "gone back", "damaged"])
def test_close_prompts_when_final_case_file_is_lost(shell, document, dialog_driver, path, failure):
    previous_bytes = path.read_bytes()
    commit_case(shell, finalize_case(document.case, "Ann"))
    if failure == "deleted":
        path.unlink()
    else:
        path.write_bytes(previous_bytes if failure == "gone back" else previous_bytes[:100])
    dialog_driver.answers = [None]
    assert not shell.close()
    assert "only copy" in dialog_driver.messages[0]
    dialog_driver.answers, dialog_driver.paths = (
        ["save"],
        [resaved_path := path if failure == "deleted" else path.with_stem("b")],
    )
    assert shell.close()
    assert read_case(resaved_path).final == document.case.final


def test_save_after_rename_does_not_recreate_old_file(
    shell, document, trigger_menu_action, dialog_driver, path, qtbot
):
    renamed = path.rename(path.with_stem("b"))
    QApplication.sendEvent(shell, QEvent(QEvent.Type.WindowActivate))
    qtbot.waitUntil(lambda: "renamed" in shell.statusBar().currentMessage())
    edit_remarks(document)
    dialog_driver.answers, dialog_driver.paths = ["elsewhere"], [renamed]
    trigger_menu_action("save")
    assert not path.exists()
    assert (read_case(renamed).details.remarks, document.is_modified) == ("Mine", False)


def test_save_after_io_error_does_not_overwrite_newer_file(
    document, trigger_menu_action, dialog_driver, path, monkeypatch
):
    other_version = update_case(path, lambda case: rescore_case(case, TRUTHFUL_SCORES), "Ben")
    edit_remarks(document)

    def raise_io_error(*_arguments, **_keywords):
        raise OSError(errno.EIO, "Input/output error")

    for owner, name in ((os, "stat"), (disk, "open")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, raise_io_error, raising=False)
            dialog_driver.answers = [None]
            trigger_menu_action("save")
        assert read_case(path) == other_version


@pytest.mark.parametrize("code", [59, 64, 121, 1326])
def test_save_to_disconnected_share_offers_other_path(
    shell, document, dialog_driver, path, monkeypatch, code
):
    original = os.path.realpath

    def realpath(name, **keywords):
        if Path(name) == path:
            raise OSError(errno.EINVAL, "The network name is no longer available", name, code)
        return original(name, **keywords)

    edit_remarks(document)
    monkeypatch.setattr(os.path, "realpath", realpath)
    dialog_driver.answers, dialog_driver.paths = (
        ["elsewhere"],
        [other_path := path.with_stem("b")],
    )
    assert file_controller.save_case(shell)
    assert "no longer available" in dialog_driver.messages[0]
    assert read_case(other_path).details.remarks == "Mine"


def test_undo_restores_attachment_removed_by_save(document, trigger_menu_action, path):
    document.edit(replace(document.case, attachments=(create_attachment("a.txt", b"Only here"),)))
    document.edit(replace(document.case, attachments=()))
    trigger_menu_action("save")
    gc.collect()
    trigger_menu_action("undo")
    trigger_menu_action("save")
    assert b"Only here" in path.read_bytes()
    assert read_attachment(document.case.attachments[0]) == b"Only here"


def test_save_dialog_starts_in_suggested_directory(shell, path, monkeypatch):
    directories = []
    monkeypatch.setattr(
        file_dialogs.QFileDialog, "setDirectory", lambda _, name: directories.append(name)
    )
    monkeypatch.setattr(file_dialogs, "_run_file_dialog", lambda _: [])
    file_dialogs.choose_save_path(shell, "Save", {"Case": [".cutscore"]}, path)
    assert directories == [str(path.parent)]


def test_job_error_message_names_failed_share(shell, dialog_driver, wait_for_jobs):
    def task(_progress):
        raise OSError(errno.EINVAL, "The semaphore timeout period has expired", "S:", 121)

    shell.jobs.start(task, print)
    wait_for_jobs()
    assert dialog_driver.messages == [
        "S: cannot be used: The semaphore timeout period has expired."
    ]
