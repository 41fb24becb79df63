"""The application core: document, shell, background tasks, message boxes and theme."""

from gui.app.exception_guard import guard_overrides

guard_overrides()
