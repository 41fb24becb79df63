"""Exceptions whose messages are shown to the user."""

from collections.abc import Callable


class InputError(ValueError):
    """Invalid user input. The message states the location and the cause."""


class UnreachableError(InputError):
    """A failure to access a file. Whether the file exists is unknown."""


class LockedError(UnreachableError):
    """A failure to open a file because its passphrase has not been supplied."""

    def __init__(
        self,
        message: str,
        target_description: str,
        unlock: Callable[[str], object],
        *,
        is_file_passphrase: bool = False,
    ) -> None:
        super().__init__(message)
        self.owner = target_description
        """What the passphrase unlocks, such as "the folder Cases"."""
        self.unlock = unlock
        """A callback that takes the passphrase or a recovery key. Raises `WrongPassphraseError`."""
        self.is_file_passphrase = is_file_passphrase
        """Whether the passphrase belongs to a single file rather than a directory."""


class WrongPassphraseError(UnreachableError):
    """An incorrect passphrase or recovery key."""


def format_os_error(error: OSError) -> str:
    """Return a user-facing message for `error`, such as a drive or network share failure."""
    return f"{error.filename or 'A file'} cannot be used: {error.strerror or error}."
