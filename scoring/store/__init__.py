"""Persistence: the only code that reads or writes case data."""

from contextlib import suppress
from pathlib import Path

from scoring.common.paths import get_user_directory

TEMPLATES_FILE_NAME = "templates.json"


def get_recovery_directory() -> Path:
    return get_user_directory() / "recovery"


def list_recovery_files() -> set[Path]:
    """Return the recovery file paths.

    Defined here so that startup need not import the whole store.
    """
    with suppress(OSError):
        return set(get_recovery_directory().glob("*.json"))
    return set()
