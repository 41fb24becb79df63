"""Passphrase input for the command line, from environment variables or a hidden prompt."""

import io
import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scoring.common.errors import InputError, LockedError, WrongPassphraseError
from scoring.store.encryption import keyring

DIRECTORY_PASSPHRASE_VARIABLE = keyring.PASSPHRASE_VARIABLE
FILE_PASSPHRASE_VARIABLE = "CUTSCORE_FILE_PASSPHRASE"
NEW_PASSPHRASE_VARIABLE = "CUTSCORE_NEW_PASSPHRASE"
RECOVERY_KEY_VARIABLE = "CUTSCORE_RECOVERY_KEY"

_MAX_ATTEMPTS = 3


def _is_interactive() -> bool:
    """Return whether standard input is a terminal. On Windows, NUL is a tty but not a console."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    if sys.platform == "win32":
        from scoring.common.windows_api import is_console

        with suppress(io.UnsupportedOperation):
            return is_console(sys.stdin.fileno())
    return True


def _prompt_secret(prompt: str) -> str | None:
    """Prompt for input without echo. Return None at end of file or without a terminal."""
    from getpass import getpass

    with suppress(EOFError):
        if _is_interactive():
            return getpass(repr(prompt)[1:-1].replace("\\\\", "\\"))
    return None


def read_passphrase(variable: str, description: str, *, confirm: bool = False) -> str:
    """Return the value of the environment variable `variable`, or else prompt for it.

    `description` names it in messages, as in "the new passphrase". With `confirm`, a typed
    passphrase is validated and prompted for twice.
    """
    if text := os.environ.get(variable):
        return text
    if (text := _prompt_secret(f"Type {description}: ")) is None:
        raise InputError(f"This needs {description}. Run it in a terminal, or set {variable}.")
    if confirm:
        keyring.check_passphrase(text)
        if _prompt_secret("Type it again: ") != text:
            raise InputError("The two passphrases differ. Nothing was changed.")
    return text


def add_reviewer_option(parser: ArgumentParser) -> None:
    help_text = f"set one for the reviewer: asked for, or from {FILE_PASSPHRASE_VARIABLE}"
    parser.add_argument("--passphrase", action=BooleanOptionalAction, help=help_text)


def read_reviewer_passphrase(*, is_requested: bool | None) -> keyring.FilePassphrase | None:
    from scoring.store.encryption.file_protection import create_file_passphrase

    return (
        create_file_passphrase(
            read_passphrase(FILE_PASSPHRASE_VARIABLE, "the reviewer's passphrase", confirm=True)
        )
        if is_requested
        else None
    )


def _unlock_with_passphrase(locked_error: LockedError) -> None:
    variable = (
        FILE_PASSPHRASE_VARIABLE
        if locked_error.is_file_passphrase and os.environ.get(FILE_PASSPHRASE_VARIABLE)
        else DIRECTORY_PASSPHRASE_VARIABLE
    )
    if text := os.environ.get(variable):
        try:
            locked_error.unlock(text)
        except WrongPassphraseError as error:
            raise WrongPassphraseError(
                f"{error} {variable} does not unlock {locked_error.owner}."
            ) from error
        return
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        if not (text := _prompt_secret(f"Passphrase of {locked_error.owner}: ")):
            message = f"{locked_error} Type it in a terminal, or set {variable}."
            raise LockedError(
                message,
                locked_error.owner,
                locked_error.unlock,
                is_file_passphrase=locked_error.is_file_passphrase,
            )
        try:
            locked_error.unlock(text)
            return
        except WrongPassphraseError as error:
            if attempt == _MAX_ATTEMPTS:
                raise
            print(error, file=sys.stderr)


@contextmanager
def prompt_when_locked() -> Iterator[None]:
    """Within the context, request the passphrase once when a protected case is accessed.

    On exit, delete temporary private data and clear the keyring.
    """
    try:
        with keyring.use_prompt(_unlock_with_passphrase):
            yield
    finally:
        if keyring.has_secrets():
            from scoring.store.user_data.private_data_cleanup import clean_up_private_data

            with suppress(InputError, OSError):
                clean_up_private_data()
            keyring.clear_keyring()
