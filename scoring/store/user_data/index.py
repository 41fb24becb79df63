"""A private cache of an archive's entries. It can be rebuilt by reading the case files."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from resources import __version__
from scoring.common.errors import InputError
from scoring.common.paths import get_user_directory
from scoring.common.storage import MEGABYTE
from scoring.store.disk import read_private, write_private
from scoring.store.encryption.keyring import use_prompt

FileStamp = tuple[int, int, int, int]
type ArchiveIndex[T] = dict[str, tuple[FileStamp, T]]

_MAX_INDEX_BYTES = 200 * MEGABYTE
_MAX_INDEX_COUNT = 5
MIN_STABLE_AGE_NS = 2_500_000_000
"""File times can have a two-second resolution, so a newer file may change without a new stamp."""


def to_file_stamp(stat_result: os.stat_result) -> FileStamp:
    return (
        stat_result.st_mtime_ns,
        stat_result.st_ctime_ns,
        stat_result.st_size,
        stat_result.st_ino % 2**63,
    )


def is_stamp_stable(stamp: FileStamp, listed_at: int) -> bool:
    return min(abs(listed_at - stamp[0]), abs(listed_at - stamp[1])) > MIN_STABLE_AGE_NS


def _get_index_path(directory: Path) -> Path:
    name = hashlib.sha256(os.fsencode(directory)).hexdigest()[:32]
    return get_user_directory() / "indexes" / name


def _compute_checksum(data: bytes) -> bytes:
    """Return a CRC-32 of `data` and the version, since another release may summarize
    differently.
    """
    return zlib.crc32(data, zlib.crc32(__version__.encode())).to_bytes(4)


def read_index[T](
    directory: Path, index_type: type[dict[str, tuple[FileStamp, T]]]
) -> ArchiveIndex[T]:
    with suppress(OSError, InputError, msgspec.DecodeError), use_prompt(None):
        content = read_private(_get_index_path(directory), _MAX_INDEX_BYTES)
        if content[:4] == _compute_checksum(data := content[4:]):
            return msgspec.msgpack.decode(data, type=index_type)
    return {}


def write_index[T](directory: Path, index: ArchiveIndex[T]) -> None:
    """Write the index of `directory`, and delete all but the latest `_MAX_INDEX_COUNT` indexes.

    The number is limited because an index contains personal names.
    """
    with suppress(OSError, InputError, OverflowError):
        data = msgspec.msgpack.encode(index)
        index_path = _get_index_path(directory)
        write_private(index_path, _compute_checksum(data) + data, owner_path=directory)
        for stale_path in sorted(index_path.parent.iterdir(), key=os.path.getmtime)[
            :-_MAX_INDEX_COUNT
        ]:
            stale_path.unlink()
