"""Background tasks whose callbacks run on the GUI thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from gui.app.background_task import BackgroundTask
from gui.app.message_boxes import report_errors
from gui.app.tasks import run_blocking_task
from scoring.common.progress import Progress, ignore_progress


class JobRunner(QObject):
    """The background tasks of one window. A canceled task invokes no callback, even if finished."""

    _message_posted = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._window = parent
        self._jobs: list[BackgroundTask[Any]] = []
        self._message_posted.connect(self._dispatch_message, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    def start[T](
        self,
        task: Callable[[Progress], T],
        on_success: Callable[[T], object],
        on_error: Callable[[Exception], object] | None = None,
        on_progress: Progress = ignore_progress,
    ) -> BackgroundTask[T]:
        """Run `task` in a thread and return its job. `task` must not access widgets.

        Without `on_error`, an InputError is shown as a warning.
        """

        def deliver_outcome(job: BackgroundTask[T]) -> None:
            if on_error and (error := job.pop_error()) is not None:
                on_error(error)
            else:
                on_success(job.pop_result())

        return self.submit_task(task, deliver_outcome, on_progress)

    def submit_task[T](
        self,
        task: Callable[[Progress], T],
        on_finished: Callable[[BackgroundTask[T]], object],
        on_progress: Progress,
    ) -> BackgroundTask[T]:
        """Run `task` as `start` does, but leave its result or exception in the returned job."""
        job = BackgroundTask[T]()
        self._jobs.append(job)
        job.start(
            "job",
            task,
            lambda fraction: self._message_posted.emit(
                (job, partial(on_progress, fraction), False)
            ),
            lambda: self._message_posted.emit((job, partial(on_finished, job), True)),
        )
        return job

    def _dispatch_message(
        self, message: tuple[BackgroundTask[Any], Callable[[], object], bool]
    ) -> None:
        job, callback, is_final = message
        if is_final and job in self._jobs:
            self._jobs.remove(job)
            job.join()
        if job.is_canceled:
            job.clear_outcome()
        else:
            with report_errors(self._window):
                callback()

    def close(self) -> None:
        """Cancel every job and join its thread. The user can cancel the wait if a drive stalls."""
        jobs, self._jobs = self._jobs, []
        for job in jobs:
            job.cancel()
        with report_errors(self._window):
            for job in jobs:
                run_blocking_task(self._window, "Ending work in progress", job.join)
