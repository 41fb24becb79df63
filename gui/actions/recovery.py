"""Recovery of unsaved changes from a window that did not close properly."""

from pathlib import Path

from gui.app.message_boxes import ask_question, show_warning
from gui.app.shell import Shell
from gui.app.tasks import TaskCanceledError, run_blocking_task
from scoring.common.dates import format_timestamp
from scoring.common.errors import InputError, LockedError
from scoring.store.saving import remove_temporary_files
from scoring.store.user_data.recovery import RecoveryFile, UnsavedWork, iter_abandoned_files

RESTORE_TEXT, DELETE_TEXT = "Restore it", "Delete it"
_READING_TEXT = "Reading unsaved work"


def prompt_recovery(shell: Shell) -> RecoveryFile | None:
    """Offer each orphaned recovery file in turn, and return the one restored, or None.

    Remaining files stay available under File > Open recent.
    """
    has_found_files, files = False, iter_abandoned_files()
    while file := run_blocking_task(shell, _READING_TEXT, lambda: next(files, None)):
        has_found_files = True
        try:
            snapshot = run_blocking_task(shell, _READING_TEXT, file.read)
        except TaskCanceledError, LockedError:
            file.release()
            shell.show_status("Your unsaved work is kept, under File > Open recent.")
            return None
        except InputError as error:
            moved_path = run_blocking_task(shell, _READING_TEXT, file.quarantine)
            show_warning(
                shell, f"Unsaved work could not be restored. {error} It is in {moved_path}."
            )
            continue
        if snapshot.file:
            _remove_temporary_files(shell, snapshot.file.parent)
        answer = ask_question(
            shell, _format_prompt(snapshot), {"restore": RESTORE_TEXT, "delete": DELETE_TEXT}
        )
        if answer == "delete":
            run_blocking_task(shell, "Deleting unsaved work", file.discard)
        elif answer == "restore" and shell.confirm_close_case():
            _restore_snapshot(shell, snapshot)
            return file
        else:
            file.release()
    if not has_found_files:
        shell.show_status("Another Cutscore window has unsaved work.")
    return None


def _remove_temporary_files(shell: Shell, directory: Path) -> None:
    """Delete, in the background, temporary files that an interrupted save left in `directory`."""
    shell.jobs.start(lambda _: remove_temporary_files(directory), lambda _: None)


def _format_prompt(snapshot: UnsavedWork) -> str:
    number = snapshot.case.details.number[:60]
    name = snapshot.file.name if snapshot.file else f"case {number}" if number else "a new case"
    return (
        f"Cutscore did not close properly, and has kept unsaved work on {name} from "
        f"{format_timestamp(snapshot.timestamp)}.\n\nCancel keeps it for the next time."
    )


def _restore_snapshot(shell: Shell, snapshot: UnsavedWork) -> None:
    document = shell.document
    if snapshot.saved_case and snapshot.file:
        document.load(snapshot.saved_case, snapshot.file)
        document.edit(snapshot.case, allow_final=True, undoable=False)
    else:
        document.load(snapshot.case, is_modified=True)
    shell.show_workspace("score").setFocus()
