"""A wrapper for the age format. pyrage does all cryptography, and is imported on first use."""

import io
import mmap
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import BinaryIO, override

from scoring.common.errors import UnreachableError
from scoring.common.protected_directories import PASSWORD_HEADER

KEY_PREFIX = "AGE-SECRET-KEY-1"
on_before_key_derivation: ContextVar[Callable[[], object]] = ContextVar(
    "before_pause", default=lambda: None
)
"""A callback run before scrypt key derivation, during which pyrage blocks all threads for seconds.
"""

_MAX_DECRYPT_ATTEMPTS = 50
_WRONG_KEY_MESSAGES = ("No matching keys", "Decryption failed")
_SCRYPT_BYTES_PER_UNIT = 1024
"""scrypt allocates this many bytes, times two to the power of the work factor."""
_MAX_CHOSEN_WORK_FACTOR = 20
"""pyrage chooses the work factor that takes one second on this computer, currently at most 20."""
_MAX_PLAUSIBLE_WORK_FACTOR = 23
_COPY_COUNT = 3
"""pyrage's functions on bytes allocate a vector, which grows by doubling, and then a copy of it."""
_MIN_CHECKED_BYTES = 4 * 2**20
_HEADROOM_BYTES = 16 * 2**20


class WrongKeyError(Exception):
    """The data is encrypted for another key or passphrase, or its recipient stanza is damaged."""


class CorruptDataError(Exception):
    """The ciphertext or key text is corrupt."""


class InsufficientMemoryError(UnreachableError):
    """The memory that pyrage would allocate is not available."""


class ExcessiveWorkError(UnreachableError):
    """The scrypt work factor of a file is more than pyrage accepts on this computer."""


def _check_memory(data_size: int, work_factor: int | None = None) -> None:
    """Raise InsufficientMemoryError unless pyrage can allocate the memory that it needs.

    pyrage aborts the process when an allocation fails. The test mapping is never accessed.
    """
    scrypt_bytes = 0 if work_factor is None else _SCRYPT_BYTES_PER_UNIT << work_factor
    byte_count = max(_COPY_COUNT * data_size, scrypt_bytes)
    if byte_count < _MIN_CHECKED_BYTES:
        return
    try:
        mmap.mmap(-1, byte_count + _HEADROOM_BYTES, access=mmap.ACCESS_COPY).close()
    except (OSError, MemoryError) as error:
        raise InsufficientMemoryError(
            f"There is not enough free memory: encryption needs about {byte_count / 1e6:,.0f} MB "
            "here. Close other programs and try again. No file is damaged."
        ) from error


class _ErrorRecordingSink(io.RawIOBase):
    """A writer that records a write exception, which pyrage wraps or, on the last chunk,
    ignores.
    """

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self.error: BaseException | None = None

    @override
    def write(self, data: bytes) -> int:  # type: ignore[override]
        try:
            self._write(data)
        except BaseException as error:
            self.error = self.error or error
            raise
        return len(data)

    def raise_recorded_error(self) -> None:
        if self.error:
            raise self.error


class _StopDecryptionError(Exception):
    """Raised to stop a streaming decryption once the requested prefix is available."""


def _translate_error(error: Exception) -> Exception:
    return (
        WrongKeyError()
        if str(error).startswith(_WRONG_KEY_MESSAGES)
        else CorruptDataError(str(error))
    )


class SecretKey:
    """An X25519 identity. Its text form is a directory's recovery key."""

    def __init__(self, text: str | None = None) -> None:
        """Parse `text`, or generate a new identity. Raises CorruptDataError on a bad checksum."""
        import pyrage

        self._pyrage, identity_type = pyrage, pyrage.x25519.Identity
        try:
            self._identities = [
                identity_type.generate() if text is None else identity_type.from_str(text)
            ]
        except pyrage.IdentityError as error:
            raise CorruptDataError from error
        self.text = str(self._identities[0])
        self.recipient = str(self._identities[0].to_public())

    def decrypt(self, data: bytes) -> bytes:
        _check_memory(len(data))
        try:
            return bytes(self._pyrage.decrypt(data, self._identities))
        except self._pyrage.DecryptError as error:
            raise _translate_error(error) from error

    def decrypt_part(
        self, file: BinaryIO, extract_part: Callable[[bytearray], bytes | None]
    ) -> bytes:
        """Decrypt `file` until `extract_part` returns a value, and return that value.

        If it returns none, return the whole plaintext.
        """
        plaintext = bytearray()

        def append_chunk(data: bytes) -> None:
            if extract_part(plaintext) is not None:
                raise _StopDecryptionError
            plaintext.extend(data)

        with suppress(_StopDecryptionError):
            self.decrypt_stream(file, append_chunk)
        return extract_part(plaintext) or bytes(plaintext)

    def decrypt_stream(self, file: BinaryIO, write: Callable[[bytes], object]) -> None:
        """Decrypt `file` from its position, passing each chunk to `write`."""
        sink = _ErrorRecordingSink(write)
        try:
            self._pyrage.decrypt_io(file, sink, self._identities)
        except self._pyrage.DecryptError as error:
            raise _translate_error(error) from error
        except OSError as error:
            if error.errno:
                raise
            raise CorruptDataError(
                str(error)
            ) from error  # Here pyrage reports damage as an OSError.
        finally:
            sink.raise_recorded_error()


def encrypt_bytes(data: bytes, recipient: str) -> bytes:
    import pyrage

    _check_memory(len(data))
    return bytes(pyrage.encrypt(data, [pyrage.x25519.Recipient.from_str(recipient)]))


def encrypt_into(file: BinaryIO, data: bytes | BinaryIO, recipient: str) -> None:
    """Encrypt bytes, or a file from its position, into `file` without copying them in memory."""
    import pyrage

    source = io.BytesIO(data) if isinstance(data, bytes) else data
    sink = _ErrorRecordingSink(file.write)
    try:
        pyrage.encrypt_io(source, sink, [pyrage.x25519.Recipient.from_str(recipient)])
    finally:
        sink.raise_recorded_error()


def has_own_passphrase(header: bytes) -> bool:
    return header.startswith(PASSWORD_HEADER)


def encrypt_with_passphrase(data: bytes, passphrase: str) -> bytes:
    """Encrypt `data` with `passphrase`. Key derivation takes one or two seconds by design."""
    import pyrage

    _check_memory(len(data), _MAX_CHOSEN_WORK_FACTOR)
    on_before_key_derivation.get()()
    return bytes(pyrage.passphrase.encrypt(data, _normalize_passphrase(passphrase)))


def decrypt_with_passphrase(data: bytes, passphrase: str) -> bytes:
    import pyrage

    stanza = re.match(re.escape(PASSWORD_HEADER) + rb"\S+ (\d{1,2})\n", data)
    work_factor = int(stanza[1]) if stanza else 0
    if work_factor > _MAX_PLAUSIBLE_WORK_FACTOR:
        raise _create_excessive_work_error()
    _check_memory(len(data), work_factor)
    on_before_key_derivation.get()()
    remaining_attempts = _MAX_DECRYPT_ATTEMPTS
    while True:
        try:
            return bytes(pyrage.passphrase.decrypt(data, _normalize_passphrase(passphrase)))
        except pyrage.DecryptError as error:
            # pyrage's short benchmark can reject a valid work factor on a busy computer, so retry.
            if not str(error).startswith("Excessive work"):
                raise _translate_error(error) from error
            if not (remaining_attempts := remaining_attempts - 1):
                raise _create_excessive_work_error() from error


def _create_excessive_work_error() -> ExcessiveWorkError:
    return ExcessiveWorkError(
        "This password was set on a much faster computer, and checking it would take too long on "
        "this one. Close other programs and try again, or use a faster computer. A protected "
        "folder also opens with its recovery key."
    )


def _normalize_passphrase(passphrase: str) -> str:
    """Return `passphrase` in NFC, because keyboards encode accented letters differently."""
    return unicodedata.normalize("NFC", passphrase)
