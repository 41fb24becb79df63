"""A progress bar with a Cancel button, for one background job at a time."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from gui.app.background_task import BackgroundTask
from gui.app.jobs import JobRunner
from gui.app.tasks import try_unlock
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_row
from scoring.common.errors import InputError
from scoring.common.progress import Progress


class JobBar(QWidget):
    """A progress bar that is visible while its job runs. A new job cancels the previous one."""

    running_changed = Signal(bool)

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        self._jobs = jobs
        self._job: BackgroundTask[Any] | None = None
        self._text = create_label(role="muted", wrap=False)
        self._bar = QProgressBar()
        self._bar.setAccessibleName("Progress")
        self._bar.setTextVisible(False)
        self._bar.setMaximumHeight(10)
        self.setLayout(create_row(self._text, (self._bar, 1), create_button("Cancel", self.cancel)))
        self.hide()

    @property
    def is_running(self) -> bool:
        return self._job is not None

    def start[T](
        self,
        text: str,
        task: Callable[[Progress], T],
        on_success: Callable[[T], object],
        on_input_error: Callable[[str], object] | None = None,
    ) -> None:
        """Run `task` in the background, labeled with `text`.

        `on_input_error` receives the message of an InputError, which is otherwise shown as a
        warning.
        """

        def handle_success(value: T) -> None:
            self._set_job(None)
            on_success(value)

        def handle_error(error: Exception) -> None:
            was_visible = self.isVisible()
            self._set_job(None)
            if was_visible and try_unlock(self, error):
                self.start(text, task, on_success, on_input_error)
            elif on_input_error and isinstance(error, InputError):
                on_input_error(str(error))
            else:
                raise error

        self._text.setText(text)
        self._bar.setRange(0, 0)
        self._set_job(self._jobs.start(task, handle_success, handle_error, self._on_progress))

    def cancel(self) -> None:
        self._set_job(None)

    def _set_job(self, job: BackgroundTask[Any] | None) -> None:
        if self._job:
            self._job.cancel()
        self._job = job
        self.setVisible(self.is_running)
        self.running_changed.emit(self.is_running)

    def _on_progress(self, fraction: float) -> None:
        self._bar.setRange(0, 1000)
        self._bar.setValue(round(1000 * fraction))
