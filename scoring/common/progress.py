"""Progress reporting and cancellation for long-running tasks."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""A callback that takes the completed fraction, 0 to 1. It raises `CanceledError` to cancel."""


class CanceledError(Exception):
    """Cancellation of a task by the user."""


def ignore_progress(_fraction: float) -> None:
    """Discard a progress report. This is the default `Progress` callback."""


def create_subtask_progress(
    progress: Progress, offset: float, size: float, total: float
) -> Progress:
    """Return a callback for a subtask that spans `size` units from `offset`, out of `total`."""
    return lambda fraction: progress((offset + fraction * size) / total)
