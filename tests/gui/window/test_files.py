import errno
import os
import subprocess
import sys
from copy import replace

import pytest
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMenu

from gui.window import file_controller
from scoring.cases.finalization import finalize_case
from scoring.cases.preferences import read_preferences
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.store import get_recovery_directory
from scoring.store.case_file import read_case
from scoring.store.saving import save_case, update_case
from scoring.store.user_data.recovery import RecoveryFile
from tests.conftest import ROOT
from tests.support.cases import TRUTHFUL_SCORES, build_case, build_review, rescore_case


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a.cutscore"
    save_case(path, build_case(), None, "Ann")
    return path


@pytest.fixture
def document(shell, path):
    shell.set_preferences(examiner="Cy")
    file_controller.open_case(shell, path)
    return shell.document


def edit_remarks(document, text="Mine"):
    document.edit(document.case.with_details(remarks=text))


def list_recovery_files():
    return list(get_recovery_directory().glob("*"))


def test_save_new_case_prompts_for_path_and_adds_recent_entry(
    shell, trigger_menu_action, dialog_driver, tmp_path
):
    edit_remarks(shell.document)
    dialog_driver.paths = [path := tmp_path / "R&D.cutscore"]
    trigger_menu_action("save")
    assert read_case(path) == shell.document.case
    assert (shell.document.is_modified, read_preferences().recent_files) == (False, (str(path),))
    trigger_menu_action("new_case")
    file_controller.populate_recent_menu(shell, recent := QMenu(shell))
    assert recent.actions()[0].text().startswith("R&&D.cutscore")
    recent.actions()[0].trigger()
    assert shell.document.path == path


def test_save_as_preserves_original_file_and_copies_history(
    document, trigger_menu_action, dialog_driver, path
):
    original_bytes = path.read_bytes()
    edit_remarks(document)
    dialog_driver.paths = [copy := path.with_name("b.cutscore")]
    trigger_menu_action("save_as")
    assert (path.read_bytes(), document.path) == (original_bytes, copy)
    assert [event.user_name for event in read_case(copy).history] == ["Ann", "Ann", "Cy"]


@pytest.mark.parametrize(
    ("answer", "is_closed", "expected_remarks"),
    [("save", True, "Mine"), ("discard", True, ""), (None, False, "")],
)
def test_close_with_unsaved_changes_prompts(
    shell, document, dialog_driver, path, answer, is_closed, expected_remarks
):
    edit_remarks(document)
    shell.file_controller.try_write_recovery()
    dialog_driver.answers = [answer]
    assert shell.close() == is_closed
    assert (read_case(path).details.remarks, bool(list_recovery_files())) == (
        expected_remarks,
        not is_closed,
    )


def test_save_on_full_disk_keeps_edits_and_window_open(
    shell, document, dialog_driver, path, monkeypatch
):
    def raise_disk_full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    edit_remarks(document)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    dialog_driver.answers = ["save", None]
    assert not shell.close()
    assert "a.cutscore was not written: No space left" in dialog_driver.messages[-1]
    assert (document.case.details.remarks, read_case(path).details.remarks) == ("Mine", "")
    shell.file_controller.try_write_recovery()
    assert "would not survive a crash" in shell.statusBar().currentMessage()


def test_open_damaged_file_fails_before_discard_prompt(
    document, trigger_menu_action, dialog_driver, path
):
    edit_remarks(document)
    dialog_driver.paths = [damaged_path := path.with_name("bad.cutscore")]
    damaged_path.write_bytes(path.read_bytes()[:300])
    trigger_menu_action("open_case")
    assert [message[:23] for message in dialog_driver.messages] == ["bad.cutscore is damaged"]
    assert document.case.details.remarks == "Mine"


def test_reopen_current_file_with_save_loads_saved_edits(shell, document, dialog_driver, path):
    edit_remarks(document)
    dialog_driver.answers = ["save"]
    file_controller.open_case(shell, path)
    assert document.case.details.remarks == "Mine"


def test_save_conflict_with_new_name_keeps_both_versions(
    document, trigger_menu_action, dialog_driver, path
):
    other_version = update_case(path, lambda case: rescore_case(case, TRUTHFUL_SCORES), "Ben")
    edit_remarks(document)
    dialog_driver.answers, dialog_driver.paths = (
        ["elsewhere"],
        [copy := path.with_name("b.cutscore")],
    )
    trigger_menu_action("save")
    assert "last saved by Ben" in dialog_driver.messages[0]
    assert (read_case(path), read_case(copy).details.remarks) == (other_version, "Mine")


def test_save_conflict_with_discard_loads_other_version(
    document, trigger_menu_action, dialog_driver, path
):
    other_version = update_case(path, lambda case: rescore_case(case, TRUTHFUL_SCORES), "Ben")
    edit_remarks(document)
    dialog_driver.answers = ["theirs"]
    trigger_menu_action("save")
    assert (document.case, document.is_modified) == (other_version, False)


def test_save_merges_and_reports_concurrent_review(shell, document, trigger_menu_action, path):
    update_case(path, lambda case: replace(case, reviews=(build_review(case),)), "Ben")
    edit_remarks(document)
    trigger_menu_action("save")
    assert (len(document.case.reviews), read_case(path).details.remarks) == (1, "Mine")
    assert "someone else" in shell.statusBar().currentMessage()


def test_window_activation_reloads_external_changes(shell, document, path, wait_for_jobs):
    other_version = update_case(path, lambda case: finalize_case(case, "Ben"), "Ben")
    QApplication.sendEvent(shell, QEvent(QEvent.Type.WindowActivate))
    wait_for_jobs()
    assert (document.case, document.is_modified) == (other_version, False)


def test_undo_preserves_record_of_saved_protocol_change(document, trigger_menu_action, path):
    other_protocol = resolve_protocol(ProtocolOptions(system="ess", rule="gtr"), 4)
    document.edit_series(document.series.with_revision("Cy", protocol=other_protocol))
    trigger_menu_action("save")
    trigger_menu_action("undo")
    trigger_menu_action("save")
    case = read_case(path)
    changes = case.series[0].protocol_changes
    assert [(change.user_name, change.previous_protocol.rule) for change in changes] == [
        ("Cy", "tsr"),
        ("Cy", "gtr"),
    ]
    assert sum("protocol changed" in event.description for event in case.history) == 2


def test_undo_preserves_review(document, trigger_menu_action):
    trigger_menu_action("save")
    document.edit(replace(document.case, reviews=(build_review(document.case),)), undoable=False)
    edit_remarks(document)
    trigger_menu_action("undo")
    assert (len(document.case.reviews), document.case.details.remarks) == (1, "")


def drop_files(shell, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    event_args = (
        QPointF(5, 5),
        Qt.MoveAction | Qt.CopyAction,
        data,
        Qt.LeftButton,
        Qt.ShiftModifier,
    )
    for event in (QDragEnterEvent(*event_args), QDropEvent(*event_args)):
        QApplication.sendEvent(shell, event)
    QApplication.processEvents()
    return event


def test_drop_opens_case_or_directory_and_rejects_multiple_cases(shell, dialog_driver, path):
    assert drop_files(shell, path).dropAction() == Qt.CopyAction
    assert shell.document.path == path
    drop_files(shell, path.parent)
    assert (shell.current_workspace, shell.preferences.archive_directory) == (
        "cases",
        str(path.parent),
    )
    drop_files(shell, path, path)
    assert "one file at a time" in dialog_driver.messages[0]


def test_drop_is_ignored_during_blind_review(shell, path):
    shell.set_concealed(True)
    drop_files(shell, path)
    assert shell.document.path is None


def test_drop_imports_score_sheet(shell, sheet_directory, monkeypatch):
    imported_paths = []
    monkeypatch.setattr(
        "gui.actions.sheet_import.import_sheet", lambda _, path: imported_paths.append(path)
    )
    drop_files(shell, sheet_directory / "sensors.csv")
    assert imported_paths == [sheet_directory / "sensors.csv"]


CRASH_SCRIPT = """
import os, pathlib, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from gui.window.launch import open_main_window
application = QApplication([])
document = open_main_window(pathlib.Path(sys.argv[1])).document
application.processEvents()
document.edit(document.case.with_details(remarks="Typed before the crash"))
QTimer.singleShot(1300, lambda: os._exit(9))
application.exec()
"""


def test_launch_after_crash_offers_recovery(shell, dialog_driver, trigger_menu_action, path):
    QApplication.processEvents()
    assert subprocess.run([sys.executable, "-c", CRASH_SCRIPT, path], cwd=ROOT).returncode == 9
    dialog_driver.answers = ["restore"]
    shell.file_controller.open_initial_file(path)
    assert "unsaved work on a.cutscore" in dialog_driver.messages[0]
    assert (shell.document.is_modified, bool(list_recovery_files())) == (True, True)
    trigger_menu_action("save")
    assert read_case(path).history[-1].description == 'Remarks entered: "Typed before the crash".'
    assert not list_recovery_files()


@pytest.mark.parametrize(("answer", "is_retained"), [("delete", False), (None, True)])
def test_unrestored_recovery_file_is_removed_only_on_delete(
    shell, dialog_driver, answer, is_retained
):
    QApplication.processEvents()
    recovery_file = RecoveryFile()
    recovery_file.write(build_case(), None, None)
    recovery_file.release()
    dialog_driver.answers = [answer]
    shell.file_controller.open_initial_file(None)
    assert not shell.document.is_modified
    shell.close()
    assert recovery_file.path.exists() == is_retained
