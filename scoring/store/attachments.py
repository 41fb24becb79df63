"""Storage of attachment bytes, added by `create_attachment` and read by `read_attachment`.

Bytes are retained while any `Attachment` created here or read from a file is referenced, by the
open case or by an undo step, so Save As, merging and undo do not need the original file. Beyond
`MAX_MEMORY_BYTES` in total, they are stored in encrypted temporary files.
"""

import io
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from hashlib import file_digest, sha256
from pathlib import Path
from typing import IO

from scoring.cases.case import Attachment, AttachmentKind
from scoring.common.atomic_write import replace_file
from scoring.common.errors import InputError
from scoring.common.file_access import open_for_reading
from scoring.common.output_guard import check_unencrypted_output, stat_if_exists
from scoring.common.paths import sanitize_file_name
from scoring.common.storage import MEGABYTE, read_input_file
from scoring.store.spooling import CHUNK_BYTES, MAX_MEMORY_BYTES, EncryptedSpool

MAX_ATTACHMENT_COUNT = 200
MAX_ATTACHMENT_BYTES = 100 * MEGABYTE
MAX_TOTAL_ATTACHMENT_BYTES = 250 * MEGABYTE
_MIN_SPOOLED_BYTES = 256 * 1024
"""Smaller attachments stay in memory, since each spool takes a file descriptor."""


@dataclass
class _AttachmentContent:
    data: bytes | EncryptedSpool


_contents: weakref.WeakValueDictionary[str, _AttachmentContent] = weakref.WeakValueDictionary()


def create_attachment(name: str, data: bytes, kind: AttachmentKind = "document") -> Attachment:
    """Return an attachment for a case or blind copy.

    To rename one, create it again from its bytes.
    """
    attachment = Attachment(name=name, sha256=sha256(data).hexdigest(), size=len(data), kind=kind)
    check_attachment_limits([attachment])
    cache_file_if_intact(attachment, io.BytesIO(data))
    return attachment


def attach_file(path: Path, kind: AttachmentKind = "document") -> Attachment:
    return create_attachment(path.name, read_input_file(path, MAX_ATTACHMENT_BYTES), kind)


def read_attachment(attachment: Attachment) -> bytes:
    """Return the cached bytes of `attachment`, whose hash was verified when they were cached."""
    data = _get_content(attachment).data
    return data if isinstance(data, bytes) else data.read_at(0, attachment.size)


def write_content(attachment: Attachment, file: IO[bytes]) -> None:
    """Write the bytes of `attachment` to `file`, without loading spooled bytes all at once."""
    data = _get_content(attachment).data
    if isinstance(data, bytes):
        file.write(data)
    else:
        for offset in range(0, attachment.size, CHUNK_BYTES):
            file.write(data.read_at(offset, CHUNK_BYTES))


def _get_content(attachment: Attachment) -> _AttachmentContent:
    if content := _contents.get(attachment.sha256):
        return content
    raise InputError(f"The attachment {attachment.name} has not been read from its file.")


def cache_if_intact(attachment: Attachment, data: bytes) -> bool:
    """Cache `data` for `attachment`. Return False if its size or hash differs."""
    return cache_file_if_intact(attachment, io.BytesIO(data))


def cache_file_if_intact(attachment: Attachment, file: IO[bytes]) -> bool:
    """Cache the content of `file` for `attachment`. Return False if its size or hash differs."""
    content = _contents.get(attachment.sha256)
    cached_data = [entry.data for reference in _contents.valuerefs() if (entry := reference())]
    memory_bytes = sum(len(data) for data in cached_data if isinstance(data, bytes))
    fits_in_memory = attachment.size <= max(MAX_MEMORY_BYTES - memory_bytes, _MIN_SPOOLED_BYTES)
    if content is None and fits_in_memory:
        content = _AttachmentContent(data := file.read(attachment.size + 1))
        digest, size = sha256(data), len(data)
    else:
        spool = None
        if content is None:
            content = _AttachmentContent(spool := EncryptedSpool())
        digest, size = sha256(), 0
        while size <= attachment.size and (chunk := file.read(CHUNK_BYTES)):
            digest.update(chunk)
            size += len(chunk)
            if spool:
                spool.write(chunk)
    if (size, digest.hexdigest()) != (attachment.size, attachment.sha256):
        return False
    content = _contents.setdefault(attachment.sha256, content)
    retain_content(attachment)
    return True


def retain_content(attachment: Attachment) -> None:
    """Keep the bytes cached under the hash of `attachment` alive for as long as it exists."""
    weakref.finalize(attachment, id, _get_content(attachment))


def check_attachment_limits(attachments: Iterable[Attachment]) -> None:
    sizes = {attachment.sha256: attachment.size for attachment in attachments}.values()
    if (
        len(sizes) > MAX_ATTACHMENT_COUNT
        or sum(sizes) > MAX_TOTAL_ATTACHMENT_BYTES
        or not all(0 <= size <= MAX_ATTACHMENT_BYTES for size in sizes)
    ):
        raise InputError(
            f"A case holds at most {MAX_ATTACHMENT_COUNT} attachments, of "
            f"{MAX_ATTACHMENT_BYTES // MEGABYTE} MB each and "
            f"{MAX_TOTAL_ATTACHMENT_BYTES // MEGABYTE} MB in all."
        )


def extract_attachments(attachments: Iterable[Attachment], directory: Path) -> list[Path]:
    """Write `attachments` into `directory` under sanitized names, and return their paths.

    Raises InputError instead of overwriting a file with different content.
    """
    files: dict[str, tuple[Path, Attachment]] = {}
    for attachment in attachments:
        path = base_path = directory / sanitize_file_name(attachment.name)
        number = 1
        while path.name.casefold() in files:
            number += 1
            path = base_path.with_stem(f"{base_path.stem} ({number})")
        files[path.name.casefold()] = path, attachment
    pending = []
    for path, attachment in files.values():
        if not (status := stat_if_exists(path)):
            check_unencrypted_output(path)
            pending.append((path, attachment))
        elif status.st_size != attachment.size or _compute_digest(path) != attachment.sha256:
            raise InputError(f"{path} exists, and is never replaced. Choose another folder.")
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {directory} cannot be made: {error.strerror}.") from error
    for path, attachment in pending:
        replace_file(path, partial(write_content, attachment))
    return [path for path, _ in files.values()]


def _compute_digest(path: Path) -> str:
    with open_for_reading(path) as file:
        return file_digest(file, "sha256").hexdigest()
