"""Detects an unencrypted policy that would apply to a protected directory.

Anyone with write access can supply such a file without the password. It is not used until it is
accepted; an encrypted copy of the last accepted policy applies until then.
"""

from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from scoring.cases.policy import Policy
from scoring.common.atomic_write import replace_file
from scoring.common.errors import InputError, UnreachableError
from scoring.common.paths import AGE_HEADER, POLICY_FILE_NAME
from scoring.common.storage import MEGABYTE, decode_json
from scoring.store import disk
from scoring.store.encryption.keys import ProtectionKey

ACCEPTED_POLICY_NAME: Final = f"{POLICY_FILE_NAME}-accepted"
MAX_POLICY_BYTES: Final = 5 * MEGABYTE


class PendingPolicy(NamedTuple):
    path: Path
    """The unencrypted file."""
    directory: Path
    """The protected directory that the policy would apply to. `path` is in it or above it."""
    proposed: Policy | None
    """None if the file is damaged."""
    accepted: Policy | None
    """The last accepted policy of `directory`, if there is one."""

    @property
    def message(self) -> str:
        return (
            f"The policy file {self.path} is not in use, because it was not saved with this "
            "protected folder's passphrase. Review it under Tools > Unit policy (cutscore protect)."
        )


def read_policy_file(path: Path) -> Policy:
    data = disk.read_private(path, MAX_POLICY_BYTES)
    return decode_json(data, str(path), Policy, "a policy that this version reads")


def is_encrypted_file(path: Path) -> bool:
    """Return whether `path` exists and is an age file."""
    try:
        return disk.read_stored_bytes(path, len(AGE_HEADER)) == AGE_HEADER
    except disk.MissingFileError:
        return False


def find_pending_policy(path: Path, key: ProtectionKey | None) -> PendingPolicy | None:
    """Return the policy file `path` as pending if the directory of `key` has not accepted it."""
    if key is None or is_encrypted_file(path):
        return None
    is_inside = key.covers_path(path) or path.parent.resolve().is_relative_to(
        key.directory.resolve()
    )
    directory = path.parent if is_inside else key.directory
    accepted = read_accepted_policy(directory)
    if accepted is None and is_inside and key.state != "protected":
        return None  # It predates the protection, which is being applied or removed.
    proposed = _read_if_intact(path)
    if is_inside and proposed is not None and proposed == accepted:
        return None
    return PendingPolicy(path, directory, proposed, accepted)


def read_accepted_policy(directory: Path) -> Policy | None:
    """Return the last accepted policy of `directory`, if its copy is encrypted and intact."""
    path = directory / ACCEPTED_POLICY_NAME
    return _read_if_intact(path) if is_encrypted_file(path) else None


def update_accepted_copy(directory: Path) -> None:
    """Copy the policy of `directory`, if it is encrypted and intact, to the accepted copy."""
    path, accepted_path = directory / POLICY_FILE_NAME, directory / ACCEPTED_POLICY_NAME
    if is_encrypted_file(path) and _read_if_intact(path) is not None:
        data = disk.read_stored_bytes(path)
        with suppress(disk.MissingFileError):
            if disk.read_stored_bytes(accepted_path) == data:
                return
        replace_file(accepted_path, lambda file: file.write(data))


def _read_if_intact(path: Path) -> Policy | None:
    try:
        return read_policy_file(path)
    except UnreachableError:
        raise
    except InputError:
        return None
