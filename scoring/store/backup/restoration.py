"""Restores the files of a backup. A case is overwritten only by a later state of the same case."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from scoring.cases.case import Case
from scoring.cases.copies import compute_copy_state, is_earlier_state
from scoring.common.atomic_write import replace_file
from scoring.common.encrypted_pdf import is_encrypted_pdf
from scoring.common.errors import InputError, format_os_error
from scoring.common.file_access import extend_path, open_for_reading
from scoring.common.output_guard import (
    FILE_HEADER_BYTES,
    INTERNAL_FILE_PREFIX,
    check_unencrypted_output,
    detect_record_type,
    is_directory,
    stat_if_exists,
)
from scoring.common.paths import CASE_SUFFIX, POLICY_FILE_NAME
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress
from scoring.common.protected_directories import MARKER_FILE_NAME, get_unencrypted_write_error
from scoring.common.storage import MEGABYTE
from scoring.store import disk
from scoring.store.backup.copying import (
    MANIFEST_FILE_NAME,
    filter_key_files,
    is_encrypted,
    list_files,
)
from scoring.store.backup.creation import (
    BackupManifest,
    compute_file_digest,
    is_inside,
    read_manifest,
)
from scoring.store.case_file import read_case, read_case_metadata
from scoring.store.encryption import age, keyring
from scoring.store.encryption.file_protection import PLAIN
from scoring.store.encryption.keys import KEY_FILE, DamagedKeyError, find_key, read_key
from scoring.store.saving import lock_directory

RestoreAction = Literal["restored", "updated", "both", "newer", "same", "failed"]

_get_examination_key = attrgetter("details.number", "details.examinee", "details.date")
_SYSTEM_FILE_PREFIXES = (".ds_store", "._", "thumbs.db", "desktop.ini")


class RestoreResult(NamedTuple):
    """The result of restoring one file of the backup."""

    action: RestoreAction
    file: str
    """The path relative to the backup directory."""
    detail: str = ""
    """The name of the target file if it differs from `file`, or the error message."""


def restore_backup(
    backup: Path, directory: Path, progress: Progress = ignore_progress
) -> list[RestoreResult]:
    """Restore `backup` into `directory`, and return a result for each file.

    It can be interrupted and repeated, and never deletes a file.
    """
    manifest = read_manifest(backup)
    if not is_directory(directory):
        raise InputError(f"{directory} is not a folder.")
    if (
        is_inside(directory, backup)
        or is_inside(backup, directory)
        or stat_if_exists(directory / MANIFEST_FILE_NAME)
    ):
        raise InputError(
            "Nothing is restored into a backup, or into a folder that holds it. Choose your cases "
            "folder or an empty one, with the backup outside it."
        )
    listing = list_files(directory, progress)
    existing_paths, key_files = list(listing.files.values()), filter_key_files(manifest.files)
    # Unlock every key before writing. The target's keys come first, because the backup may hold the
    # same key under an outdated or forgotten passphrase.
    for path in (directory / KEY_FILE, *existing_paths):
        with suppress(DamagedKeyError):
            if path.name == KEY_FILE and (key := find_key(path.parent)):
                keyring.require_secret(key)
    missing_key_files = [
        relative_path
        for relative_path in key_files
        if _needs_backup_key(backup / relative_path, directory / relative_path, existing_paths)
    ]
    key_directories = [(directory / relative_path).parent for relative_path in missing_key_files]
    empty_directories = [path for path in key_directories if _is_empty_target(path, existing_paths)]
    restorer = _BackupRestorer(backup, directory, manifest, empty_directories)
    restorer.index_cases(existing_paths, create_subtask_progress(progress, 0, 1, 4))
    relative_paths = [
        relative_path for relative_path in manifest.files if relative_path not in key_files
    ]
    results: dict[str, RestoreResult] = {}

    def restore_files(selected_paths: list[str]) -> None:
        for relative_path in selected_paths:
            progress((1 + 3 * len(results) / len(relative_paths)) / 4)
            try:
                results[relative_path] = restorer.restore_file(
                    relative_path, manifest.files[relative_path]
                )
            except InputError as error:
                results[relative_path] = RestoreResult("failed", relative_path, str(error))
            except OSError as error:
                results[relative_path] = RestoreResult(
                    "failed", relative_path, format_os_error(error)
                )

    # Restore documents before the key files, which would block them in a resumed restore.
    restore_files(
        [relative_path for relative_path in relative_paths if _is_document(backup / relative_path)]
    )
    ordered_results = [
        _restore_key_file(backup, directory, relative_path) for relative_path in missing_key_files
    ]
    restore_files(
        [relative_path for relative_path in relative_paths if relative_path not in results]
    )
    ordered_results += [results[relative_path] for relative_path in relative_paths]
    ordered_results += [
        RestoreResult("failed", relative_path, f"{message} A newer copy of a case may be there.")
        for relative_path, message in listing.failures.items()
    ]
    return ordered_results + _find_unlisted_files(backup, manifest)


def _is_document(path: Path) -> bool:
    """Return whether `path` is known not to be a case, a review or a policy."""
    with suppress(InputError):
        return detect_record_type(extend_path(path)) is None
    return False


def _is_empty_target(directory: Path, existing_paths: list[Path]) -> bool:
    """Return whether `directory` holds no file, and is not inside a protected directory."""
    return not (
        any(path.is_relative_to(directory) for path in existing_paths)
        or stat_if_exists(directory / MARKER_FILE_NAME)
        or get_unencrypted_write_error(directory)
    )


def _find_unlisted_files(backup: Path, manifest: BackupManifest) -> list[RestoreResult]:
    """Return a failed result for each user file in `backup` that `manifest` does not list."""
    return [
        RestoreResult("failed", relative_path, "It was added or renamed after the backup was made.")
        for relative_path in list_files(extend_path(backup, always=True)).files
        if relative_path not in manifest.files
        and not Path(relative_path).name.lower().startswith(_SYSTEM_FILE_PREFIXES)
    ]


def _needs_backup_key(source: Path, target: Path, existing_paths: list[Path]) -> bool:
    """Return whether the key file `source` must be restored to `target`.

    Raises InputError if restoring would remove protection or protect unprotected cases.
    """
    target_directory, target_key = target.parent, None
    with suppress(DamagedKeyError):
        target_key = find_key(target_directory)
    try:
        key = read_key(source.parent)
    except DamagedKeyError:
        key = None
    if key is None:
        if target_key and target_key.is_active:
            return False  # The target's key may decrypt the backup's cases.
        raise InputError(f"The backup's key file, {source}, is damaged or missing.")
    secret = keyring.require_secret(key)
    if target_key and target_key.is_active:
        return False
    records = [
        path
        for path in existing_paths
        if path.is_relative_to(target_directory) and _is_record(path)
    ]
    if not target_key and (not records or any(_can_decrypt(secret, path) for path in records)):
        return True
    raise InputError(
        f"Nothing was restored: the backup is protected, and {target_directory} is not, or "
        "has lost a key "
        "that the backup does not have. Protect that folder first, or restore into an empty one."
    )


def _can_decrypt(secret: age.SecretKey, path: Path) -> bool:
    with suppress(age.WrongKeyError, age.CorruptDataError), disk.open_stored(path) as file:
        return is_encrypted(path) and bool(
            secret.decrypt_part(file, lambda head: bytes(head) or None)
        )
    return False


def _restore_key_file(backup: Path, directory: Path, relative_path: str) -> RestoreResult:
    target = directory / relative_path
    target.parent.mkdir(parents=True, exist_ok=True)
    with lock_directory(target):
        if stat_if_exists(target):  # The existing file is damaged, or is from a newer Cutscore.
            candidate_paths = (target.with_name(f"{KEY_FILE}-damaged-{n}") for n in count(1))
            _copy_file(target, next(path for path in candidate_paths if not stat_if_exists(path)))
        _copy_file(backup / relative_path, target)
    return RestoreResult("restored", relative_path)


def _is_record(path: Path) -> bool:
    """Return whether `path` is a case, review or policy that has no passphrase of its own.

    A file with its own passphrase is not decrypted, and is restored unchanged.
    """
    return bool(detect_record_type(path)) and not age.has_own_passphrase(
        disk.read_stored_bytes(path, FILE_HEADER_BYTES)
    )


def _inherits_protection(path: Path) -> bool:
    """Return whether `path` gets the protection of its target directory when it is restored.

    An unencrypted policy does not, because encrypting it would mark it as accepted.
    """
    return _is_record(path) and (detect_record_type(path) != POLICY_FILE_NAME or is_encrypted(path))


def _copy_file(source: Path, target: Path) -> None:
    with open_for_reading(source) as file:
        replace_file(target, partial(shutil.copyfileobj, file))


def _write_restored_file(source: Path, target: Path) -> None:
    """Copy `source` to `target`, applying the target directory's protection to a case or review."""
    if not _inherits_protection(source):
        _copy_file(source, target)
        return
    if is_encrypted(source) and disk.resolve_protection(target) is PLAIN:
        raise InputError(f"It is protected, and {target.parent} is not.")
    with disk.open_decrypted(source) as file:
        disk.write_file(target, partial(shutil.copyfileobj, file), target)


def _compute_content_digest(path: Path) -> str | None:
    """Return the SHA-256 of the plaintext of `path`, or None if it cannot be read."""
    with suppress(InputError, OSError):
        if not _is_record(path):
            return compute_file_digest(path)
        with disk.open_decrypted(path) as file:
            digest = hashlib.sha256()
            while chunk := file.read(MEGABYTE):
                digest.update(chunk)
            return digest.hexdigest()
    return None


def _is_later_state(case: Case, other: Case) -> bool:
    return is_earlier_state(compute_copy_state(other), compute_copy_state(case))


class _BackupRestorer:
    def __init__(
        self, backup: Path, directory: Path, manifest: BackupManifest, empty_directories: list[Path]
    ) -> None:
        self._backup, self._directory, self._date = (
            backup,
            directory,
            f"{manifest.created_at:%Y-%m-%d}",
        )
        self._manifest_paths = {directory / relative_path for relative_path in manifest.files}
        self._empty_directories = empty_directories
        self._paths_by_case_id: defaultdict[str, list[Path]] = defaultdict(list)

    def index_cases(self, existing_paths: list[Path], progress: Progress) -> None:
        """Index `existing_paths` by case identifier, because a file may have been moved or
        renamed.
        """
        for index, path in enumerate(existing_paths):
            progress(index / len(existing_paths))
            with suppress(InputError):
                if detect_record_type(path) == CASE_SUFFIX and _is_record(path):
                    self._paths_by_case_id[read_case_metadata(path, verify_seals=False).id].append(
                        path
                    )

    def restore_file(self, relative_path: str, digest: str) -> RestoreResult:
        source, target = extend_path(self._backup / relative_path), self._directory / relative_path
        if not digest:
            raise InputError("It could not be read when the backup was made.")
        if compute_file_digest(source) != digest:
            raise InputError("It has changed since the backup was made.")
        if detect_record_type(source) != CASE_SUFFIX or not _is_record(source):
            return self._add_file(relative_path)
        backup_case = read_case(source)
        copies = self._read_intact_copies(backup_case, target)
        for path, case in copies.items():
            if case == backup_case or _is_later_state(case, backup_case):
                return self._create_result(
                    "same" if case == backup_case else "newer", relative_path, path
                )
        for path, case in copies.items():
            with lock_directory(path, clean_up=False):
                if _is_later_state(backup_case, case) and read_case_metadata(path) == case:
                    _write_restored_file(source, path)
                    return self._create_result("updated", relative_path, path)
        return self._add_file(relative_path, has_diverged=bool(copies))

    def _read_intact_copies(self, backup_case: Case, target: Path) -> dict[Path, Case]:
        """Return the readable copies of `backup_case` by path, with `target` first.

        A file with another name is excluded if the backup also holds that file, or if it was reused
        for another examination, which in release 1.0 kept the identifier and the history.
        """
        copies = {}
        for path in sorted(self._paths_by_case_id[backup_case.id], key=lambda path: path != target):
            with suppress(InputError):
                case = read_case(path)
                is_moved = path not in self._manifest_paths and _get_examination_key(
                    case
                ) == _get_examination_key(backup_case)
                if path == target or is_moved:
                    copies[path] = case
        return copies

    def _add_file(self, relative_path: str, *, has_diverged: bool = False) -> RestoreResult:
        """Restore a file under its own name or, if that is in use, a name with the backup's
        date.
        """
        source, target = extend_path(self._backup / relative_path), self._directory / relative_path
        if not stat_if_exists(
            extend_path(target.parent)
        ):  # A rejected file must not leave an empty directory.
            self._check_stays_protected(relative_path)
        extend_path(target.parent).mkdir(parents=True, exist_ok=True)
        with lock_directory(target, clean_up=False):
            candidate_paths = self._iter_candidate_paths(target)
            while stat_if_exists(extend_path(path := next(candidate_paths))) or path.is_symlink():
                if (
                    digest := _compute_content_digest(extend_path(path))
                ) and digest == _compute_content_digest(source):
                    return self._create_result("same", relative_path, path)
                if path.name.startswith(
                    INTERNAL_FILE_PREFIX
                ):  # An application file, such as the policy, is never duplicated.
                    return RestoreResult("newer", relative_path)
            self._check_stays_protected(relative_path)
            _write_restored_file(source, path)
        return self._create_result(
            "both" if has_diverged or path != target else "restored", relative_path, path
        )

    def _check_stays_protected(self, relative_path: str) -> None:
        """Raise InputError if an unencrypted document would enter an already protected
        directory.
        """
        source, target = extend_path(self._backup / relative_path), self._directory / relative_path
        if any(map(target.is_relative_to, self._empty_directories)):
            return
        if not (_inherits_protection(source) or is_encrypted(source) or is_encrypted_pdf(source)):
            check_unencrypted_output(target)

    def _iter_candidate_paths(self, target: Path) -> Iterator[Path]:
        yield target
        for number in count(1):
            number_suffix = f", {number}" if number > 1 else ""
            yield target.with_stem(f"{target.stem} (backup of {self._date}{number_suffix})")

    def _create_result(
        self, action: RestoreAction, relative_path: str, path: Path
    ) -> RestoreResult:
        name = path.relative_to(self._directory).as_posix()
        return RestoreResult(action, relative_path, "" if name == relative_path else name)
