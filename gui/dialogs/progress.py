"""Blocking execution of a background task behind a modal progress dialog."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QProgressBar

from gui.app.shell import Shell
from gui.app.tasks import retry_after_unlock
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_column, create_row
from scoring.common.progress import Progress

_PROGRESS_MAXIMUM = 1000


def run_with_progress[T](shell: Shell, description: str, task: Callable[[Progress], T]) -> T | None:
    """Run `task` and return its result, or None if the user cancels. Its exceptions propagate.

    If `task` fails on a locked file, prompt for the passphrase and retry.
    """
    return retry_after_unlock(shell, lambda: _run_task_once(shell, description, task))


def _run_task_once[T](shell: Shell, description: str, task: Callable[[Progress], T]) -> T | None:
    dialog, progress_bar = (
        QDialog(shell),
        QProgressBar(maximum=_PROGRESS_MAXIMUM, textVisible=False),
    )
    progress_bar.setAccessibleName("Progress")
    dialog.setWindowTitle("Cutscore")
    dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
    dialog.setMinimumWidth(460)
    dialog.setLayout(
        create_column(
            create_label(f"{description}…"),
            progress_bar,
            create_row(None, create_button("Cancel", dialog.reject)),
            margin=16,
        )
    )
    job = shell.jobs.submit_task(
        task,
        lambda _job: dialog.accept(),
        lambda fraction: progress_bar.setValue(round(_PROGRESS_MAXIMUM * fraction)),
    )
    is_accepted = dialog.exec() == QDialog.DialogCode.Accepted
    job.cancel()
    dialog.deleteLater()
    return job.pop_result() if is_accepted and job.has_outcome else None
