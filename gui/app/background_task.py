"""The worker thread behind background jobs, blocking calls and the progress dialog."""

import threading
import time
from collections.abc import Callable

from scoring.common.progress import CanceledError, Progress, ignore_progress

_PROGRESS_INTERVAL_SECONDS = 0.05


class BackgroundTask[T]:
    """One function call in a daemon thread, with its cancellation flag and result or exception."""

    def __init__(self) -> None:
        self.is_canceled = False
        self._thread: threading.Thread
        self._results: list[T] = []
        self._errors: list[Exception] = []

    def start(
        self,
        thread_name: str,
        function: Callable[[Progress], T],
        on_progress: Progress = ignore_progress,
        on_finished: Callable[[], object] = lambda: None,
    ) -> None:
        """Call `function` in a new thread. The callbacks run in that thread too.

        `on_progress` is throttled to one call per `_PROGRESS_INTERVAL_SECONDS`.
        """
        last_report_time = 0.0

        def report_progress(fraction: float) -> None:
            nonlocal last_report_time
            if self.is_canceled:
                raise CanceledError
            if time.monotonic() - last_report_time > _PROGRESS_INTERVAL_SECONDS:
                last_report_time = time.monotonic()
                on_progress(fraction)

        def run_function() -> None:
            try:
                self._results.append(function(report_progress))
            except Exception as error:
                self._errors.append(error)
            on_finished()

        self._thread = threading.Thread(target=run_function, name=thread_name, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def has_outcome(self) -> bool:
        """Whether a result or an exception is stored."""
        return bool(self._results or self._errors)

    def cancel(self) -> None:
        """Set `is_canceled`, so that the function's next progress report raises CanceledError."""
        self.is_canceled = True

    def join(self, timeout_seconds: float | None = None) -> None:
        self._thread.join(timeout_seconds)

    def pop_error(self) -> Exception | None:
        """Remove and return the function's exception, or return None if it raised none."""
        return self._errors.pop() if self._errors else None

    def pop_result(self) -> T:
        """Remove and return the result, or raise the function's exception.

        Removal keeps a long-lived reference to the task from holding case data in memory.
        """
        if self._errors:
            raise self._errors.pop()
        return self._results.pop()

    def clear_outcome(self) -> None:
        self._results.clear()
        self._errors.clear()
