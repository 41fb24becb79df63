"""The keys that this process has unlocked, and the functions that unlock them.

Code that needs a locked key raises `LockedError`, which accepts the passphrase. The window prompts
for it and retries. The command line sets a prompt with `use_prompt`, which is called immediately.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, partial

from scoring.common.errors import InputError, LockedError, WrongPassphraseError
from scoring.common.output_guard import temp_files_disabled
from scoring.common.protected_directories import write_marker
from scoring.store.encryption import age
from scoring.store.encryption.keys import BACKUP_PREFIX, ProtectionKey, read_key, record_key

MIN_PASSPHRASE_LENGTH = 8
PASSPHRASE_VARIABLE = "CUTSCORE_PASSPHRASE"

PassphrasePrompt = Callable[[LockedError], object]
"""A callback that unlocks the error's key, or raises that error or `WrongPassphraseError`."""

_current_prompt: ContextVar[PassphrasePrompt | None] = ContextVar("asker", default=None)
_prompt_errors: dict[str, InputError] = {}
_unlocked_keys: dict[str, tuple[ProtectionKey, age.SecretKey]] = {}
_file_passphrases: list[FilePassphrase] = []


class FilePassphrase:
    """The protection of a file that is encrypted with its own passphrase for sending."""

    def __init__(self, text: str) -> None:
        self.text = text
        """Empty while the program is locked."""
        self.cached_pair: tuple[bytes, bytes] | None = None
        """The last ciphertext and its plaintext, cached because each decryption takes seconds."""
        _file_passphrases.append(self)

    @cached_property
    def key(self) -> ProtectionKey:
        """An X25519 key under the same passphrase, for fast encryption of unsaved work."""
        return create_key(self.text)


def check_passphrase(passphrase: str) -> None:
    """Raise InputError if `passphrase` is unprintable, too short or a recovery key."""
    _check_printable(passphrase)
    if len(passphrase.strip()) < MIN_PASSPHRASE_LENGTH:
        raise InputError(
            f"A passphrase needs at least {MIN_PASSPHRASE_LENGTH} characters. Four or five "
            "unrelated words make a good one."
        )
    if is_recovery_key(passphrase):
        raise InputError("That is a recovery key. Choose a passphrase that you can remember.")


def _check_printable(passphrase: str) -> None:
    if not passphrase.replace("\N{NO-BREAK SPACE}", " ").isprintable():
        raise InputError("The passphrase holds a line break or another character that is not text.")


def is_recovery_key(text: str) -> bool:
    return "".join(text.split()).upper().startswith(age.KEY_PREFIX[:-2])


def parse_recovery_key(text: str) -> age.SecretKey:
    """Parse a recovery key, ignoring case and whitespace.

    Raises WrongPassphraseError if invalid.
    """
    try:
        return age.SecretKey("".join(text.split()).upper().encode("ascii", "replace").decode())
    except age.CorruptDataError as error:
        raise WrongPassphraseError(
            "That recovery key is mistyped. It has 74 characters, and after "
            f"{age.KEY_PREFIX} it has no 1, B, I or O."
        ) from error


def create_key(passphrase: str, secret: age.SecretKey | None = None) -> ProtectionKey:
    """Create an unlocked key that wraps `secret`, or a new secret, with `passphrase`."""
    secret = secret or age.SecretKey()
    key = ProtectionKey(
        recipient=secret.recipient,
        wrapped_secret=age.encrypt_with_passphrase(f"{secret.text}\n".encode(), passphrase),
    )
    add_unlocked_key(key, secret)
    return key


def add_unlocked_key(key: ProtectionKey, secret: age.SecretKey) -> None:
    _unlocked_keys.pop(key.recipient, None)
    _unlocked_keys[key.recipient] = key, secret
    temp_files_disabled.set()
    if key.directory_bytes:
        with suppress(InputError, OSError):
            record_key(key, was_unlocked=True)


def list_unlocked_keys() -> list[tuple[ProtectionKey, age.SecretKey]]:
    """Return the unlocked keys and their secrets, most recent first."""
    return list(_unlocked_keys.values())[::-1]


def is_unlocked(key: ProtectionKey) -> bool:
    return key.recipient in _unlocked_keys


def has_secrets() -> bool:
    return bool(_unlocked_keys) or any(
        file_passphrase.text for file_passphrase in _file_passphrases
    )


def unlock_key(keys: Sequence[ProtectionKey], passphrase: str) -> None:
    """Unlock the first of `keys` that matches `passphrase`, which may be a recovery key."""
    _check_printable(passphrase)
    if is_recovery_key(passphrase):
        secret = parse_recovery_key(passphrase)
        if not (
            key := next(
                (candidate for candidate in keys if candidate.recipient == secret.recipient), None
            )
        ):
            raise WrongPassphraseError("That is the recovery key of another folder.")
        add_unlocked_key(key, secret)
        _add_missing_marker(key)
        return
    for key in map(_reload_key, keys):
        with suppress(age.WrongKeyError):
            if key.wrapped_secret:
                add_unlocked_key(key, _unwrap_secret(key, passphrase))
                _add_missing_marker(key)
                for file_passphrase in _file_passphrases:
                    if vars(file_passphrase).get("key") == key:
                        file_passphrase.text = passphrase
                return
    raise WrongPassphraseError("That passphrase is wrong.")


def _add_missing_marker(key: ProtectionKey) -> None:
    """Write the marker file beside the key file of `key`, unless it is read-only or a backup."""
    with suppress(InputError, OSError):
        is_candidate = key.directory_bytes and not key.directory.name.startswith(BACKUP_PREFIX)
        if is_candidate and (stored_key := read_key(key.directory)) and stored_key.is_active:
            write_marker(key.directory)


def _reload_key(key: ProtectionKey) -> ProtectionKey:
    """Return `key` as it is now on disk, because another user may have changed the passphrase."""
    with suppress(InputError):
        if (
            key.directory_bytes
            and (current_key := read_key(key.directory))
            and current_key.recipient == key.recipient
        ):
            return current_key
    return key


def _unwrap_secret(key: ProtectionKey, passphrase: str) -> age.SecretKey:
    try:
        secret = age.SecretKey(
            age.decrypt_with_passphrase(key.wrapped_secret, passphrase)
            .decode(errors="replace")
            .strip()
        )
    except age.CorruptDataError as error:
        raise InputError(f"The key cannot be opened ({error}). Use the recovery key.") from error
    if secret.recipient != key.recipient:
        raise InputError(f"The key file in {key.directory} has been altered. Use the recovery key.")
    return secret


def require_secret(key: ProtectionKey, file_name: str = "") -> age.SecretKey:
    """Return the secret of `key`. If it is locked, prompt for the passphrase or raise
    `LockedError`.

    `file_name` names the file that needs the key, for the message.
    """
    if not is_unlocked(key):
        request_unlock(create_locked_error(key, file_name))
    return _unlocked_keys[key.recipient][1]


def create_locked_error(key: ProtectionKey, file_name: str = "") -> LockedError:
    owner = (
        f"the folder {key.directory}"
        if key.directory_bytes
        else "the file that was being worked on"
    )
    message = f"The folder {key.directory} is locked, and needs its passphrase."
    if file_name or not key.directory_bytes:
        message = f"{file_name or 'This'} is locked, and needs the passphrase of {owner}."
    return LockedError(
        message, owner, partial(unlock_key, [key]), is_file_passphrase=not key.directory_bytes
    )


def request_unlock(error: LockedError) -> None:
    """Call the current prompt to resolve `error`, or raise `error` if there is no prompt.

    A failed prompt is not repeated for the same owner; its exception is raised again.
    """
    prompt = _current_prompt.get()
    if prompt is None:
        raise error
    if error.owner in _prompt_errors:
        raise _prompt_errors[error.owner].with_traceback(None)
    try:
        prompt(error)
    except InputError as prompt_error:
        _prompt_errors[error.owner] = prompt_error
        raise


@contextmanager
def use_prompt(prompt: PassphrasePrompt | None) -> Iterator[None]:
    """Set the passphrase prompt of this thread within the context. None disables prompting."""
    token = _current_prompt.set(prompt)
    try:
        yield
    finally:
        _current_prompt.reset(token)
        if prompt:
            _prompt_errors.clear()


def lock_keys() -> list[ProtectionKey]:
    """Discard every secret, and return the keys that were unlocked, most recent first."""
    for file_passphrase in _file_passphrases:
        if file_passphrase.text:
            record_key(
                file_passphrase.key
            )  # Derive the key now: it is needed to verify the passphrase later.
        file_passphrase.text, file_passphrase.cached_pair = "", None
    keys = [key for key, _ in list_unlocked_keys()]
    _unlocked_keys.clear()
    return keys


def clear_keyring() -> None:
    """Discard all keys and file passphrases at the end of a run."""
    _unlocked_keys.clear()
    while _file_passphrases:
        file_passphrase = _file_passphrases.pop()
        file_passphrase.text, file_passphrase.cached_pair = "", None
    temp_files_disabled.clear()
