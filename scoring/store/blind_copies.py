"""The blind copy file, which holds only the data that a reviewer needs to score a series."""

import datetime as dt
from collections.abc import Collection
from copy import replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct, json

from scoring.cases.case import Attachment, Case
from scoring.cases.reviews import Rescoring, SignOff, compute_copy_code
from scoring.common.errors import InputError
from scoring.common.output_guard import (
    FILE_HEADER_BYTES,
    check_output_directory,
    detect_record_type,
    is_directory,
    stat_if_exists,
)
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX
from scoring.common.storage import decode_json
from scoring.series.protocol import Protocol
from scoring.series.sheet import check_labels
from scoring.store.disk import check_plain_write, read_stored_bytes
from scoring.store.encryption.age import has_own_passphrase
from scoring.store.encryption.file_protection import PLAIN, Protection, get_protection
from scoring.store.package import check_package_target, read_package, write_package

SUFFIX = REVIEW_SUFFIX

ReviewFileStage = Literal["blind", "returned", "comparison", "verdict"]
"""The stages of a file-based review, in order: sent, returned with the reviewer's scores, sent with
the examiner's scores, and returned with a verdict.
"""


class BlindCopy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A series for blind review.

    It has no sheet: the reviewer chooses the entry level, sensors and chart count.
    """

    format: Literal["cutscore-review"] = "cutscore-review"
    version: Literal[1] = 1
    id: str
    created: dt.datetime
    question_format: str
    labels: tuple[str, ...]
    protocol: Protocol
    attachments: tuple[Attachment, ...] = ()
    rescoring: Rescoring | None = None
    """The reviewer's locked scores, in a returned copy."""
    disclosed: Case | None = None
    """The series and its review, disclosed to the reviewer after their scores are merged."""
    departures: tuple[str, ...] = ()
    """The series' deviations from the unit policy, which an outside reviewer cannot read."""
    sign_off: SignOff | None = None

    def __post_init__(self) -> None:
        check_labels(self.labels)
        if self.protocol.question_count != len(self.labels):
            raise InputError("Its protocol is for another number of questions")
        if self.rescoring and self.rescoring.sheet.labels != self.labels:
            raise InputError("Its scores are for other questions than its own")
        if (self.disclosed or self.sign_off) and not self.rescoring:
            raise InputError("It holds a comparison or a verdict, but no locked scores")
        if self.disclosed and [review.rescoring for review in self.disclosed.reviews] != [
            self.rescoring
        ]:
            raise InputError("Its comparison is of other scores than its own")

    @property
    def code(self) -> str:
        return compute_copy_code(self.id)

    @property
    def stage(self) -> ReviewFileStage:
        if self.rescoring is None:
            return "blind"
        return "verdict" if self.sign_off else "comparison" if self.disclosed else "returned"

    @property
    def is_return(self) -> bool:
        """Whether the copy is sent from the reviewer to the case owner."""
        return self.stage in ("returned", "verdict")

    def with_scores(self, rescoring: Rescoring) -> BlindCopy:
        """Return a copy with `rescoring` and without attachments, which the sender already has."""
        return replace(self, rescoring=rescoring, attachments=())

    def require_rescoring(self) -> Rescoring:
        if self.rescoring is None:
            raise InputError(
                "This blind copy holds no locked scores. The reviewer scores it, locks it and "
                "returns the file that locking writes."
            )
        return self.rescoring

    @property
    def file_name(self) -> str:
        return self.format_file_name(self.stage)

    def format_file_name(self, stage: ReviewFileStage) -> str:
        """Return the file name for `stage`. It contains no case details."""
        return f"{stage}-{self.code}{SUFFIX}"


def is_review_file(path: Path) -> bool:
    """Return whether `path` is a blind copy at any stage, regardless of its file name."""
    return detect_record_type(path) == REVIEW_SUFFIX


def are_review_paths(paths: list[Path]) -> bool:
    """Return whether every path is a review file or a directory of review files.

    A directory must have review files at its top level and no case file at any depth.
    """

    def has_only_copies(directory: Path) -> bool:
        return any(directory.glob(f"*{SUFFIX}")) and not any(directory.rglob(f"*{CASE_SUFFIX}"))

    return all(
        has_only_copies(path) if is_directory(path) else is_review_file(path) for path in paths
    )


_decode_copy = partial(
    decode_json, value_type=BlindCopy, description="a blind copy that this version reads"
)
_source_paths: dict[str, Path] = {}


def read_blind_copy(path: Path) -> BlindCopy:
    return _record_source_path(
        read_package(path, _decode_copy, lambda copy: copy.attachments), path
    )


def read_blind_copy_metadata(path: Path) -> BlindCopy:
    """Read the blind copy at `path` without its attachment contents."""
    return _record_source_path(read_package(path, _decode_copy), path)


def _record_source_path(copy: BlindCopy, path: Path) -> BlindCopy:
    if not copy.is_return:
        _source_paths[copy.id] = path
    return copy


def write_blind_copy(path: Path, copy: BlindCopy, protection: Protection | None = None) -> None:
    """Write `copy` to `path`. Raises InputError if `path` holds a case or a locked review.

    By default, a returned copy gets the protection of the file that it was read from.
    """
    if protection is None and copy.is_return:
        protection = get_protection(_source_paths.get(copy.id))
    _check_replaceable(path)
    write_package(
        path, REVIEW_SUFFIX, json.format(json.encode(copy)) + b"\n", copy.attachments, protection
    )


def check_copy_target(path: Path, protection: Protection | None = None) -> None:
    """Raise InputError if `write_blind_copy` would reject `path`.

    Call it before a case records the copy.
    """
    _check_replaceable(path)
    check_output_directory(path, is_encrypted=True)
    if check_package_target(path, REVIEW_SUFFIX, protection) is PLAIN:
        check_plain_write(path)


def _check_replaceable(path: Path) -> None:
    file_kind = stat_if_exists(path) and detect_record_type(path)
    if file_kind == CASE_SUFFIX or (file_kind and read_blind_copy_metadata(path).is_return):
        raise InputError(f"{path.name} holds a case or a locked review. Choose another name.")


def is_superseded(file: Path, files: Collection[Path]) -> bool:
    """Return whether `file` has its own passphrase and `files` holds a later stage of it.

    Decrypting it would take seconds, and its passphrase may have been replaced.
    """
    stages, (stage, _, name_suffix) = get_args(ReviewFileStage), file.name.partition("-")
    later_stages = stages[stages.index(stage) + 1 :] if stage in stages else ()
    has_later_file = any(
        file.with_name(f"{later_stage}-{name_suffix}") in files for later_stage in later_stages
    )
    return has_later_file and has_own_passphrase(read_stored_bytes(file, FILE_HEADER_BYTES))
