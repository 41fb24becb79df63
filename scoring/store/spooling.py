"""A seekable buffer for large case data, whose memory use does not grow with its size."""

import io
import os
import threading
import weakref
from collections.abc import Buffer
from typing import BinaryIO, Final, cast, override

from scoring.common.errors import UnreachableError

MAX_MEMORY_BYTES: Final = 32 * 2**20
CHUNK_BYTES: Final = 2**20
_AES_BLOCK_BYTES = 16


def create_buffer(expected_size: int) -> BinaryIO:
    """Return an empty read-write buffer: in memory, or spooled above `MAX_MEMORY_BYTES`."""
    return io.BytesIO() if expected_size <= MAX_MEMORY_BYTES else cast(BinaryIO, EncryptedSpool())


class EncryptedSpool(io.RawIOBase):
    """An anonymous temporary file, encrypted with AES-CTR under a key that exists only in memory.

    The operating system deletes the file when the process exits or is killed.
    """

    def __init__(self) -> None:
        import tempfile

        super().__init__()
        self._key, self._lock = os.urandom(32), threading.Lock()
        self._position = self._size = 0
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as this object)
        except OSError as error:
            raise _translate_error(error) from error
        weakref.finalize(self, self._file.close)

    def _apply_keystream(self, data: Buffer, offset: int) -> bytes:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        block_index, skipped_bytes = divmod(offset, _AES_BLOCK_BYTES)
        counter = modes.CTR(block_index.to_bytes(_AES_BLOCK_BYTES))
        cipher = Cipher(algorithms.AES(self._key), counter).encryptor()
        cipher.update(bytes(skipped_bytes))
        return cipher.update(memoryview(data))

    def read_at(self, offset: int, size: int) -> bytes:
        """Return up to `size` bytes from `offset`. Thread-safe."""
        try:
            with self._lock:
                self._file.seek(offset)
                encrypted = self._file.read(max(0, min(size, self._size - offset)))
        except OSError as error:
            raise _translate_error(error) from error
        return self._apply_keystream(encrypted, offset)

    @override
    def read(self, size: int | None = -1, /) -> bytes:
        data = self.read_at(self._position, self._size if size is None or size < 0 else size)
        self._position += len(data)
        return data

    @override
    def readinto(self, buffer: Buffer, /) -> int:
        view = memoryview(buffer)
        data = self.read(view.nbytes)
        view[: len(data)] = data
        return len(data)

    @override
    def write(self, data: Buffer, /) -> int:
        encrypted = self._apply_keystream(data, self._position)
        try:
            with self._lock:
                self._file.seek(self._position)
                self._file.write(encrypted)
                self._file.flush()
        except OSError as error:
            raise _translate_error(error) from error
        self._position += len(encrypted)
        self._size = max(self._size, self._position)
        return len(encrypted)

    @override
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    @override
    def readable(self) -> bool:
        return True

    @override
    def writable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True


def _translate_error(error: OSError) -> UnreachableError:
    return UnreachableError(
        f"A large case needs space in the system's temporary folder: {error.strerror or error}."
    )
