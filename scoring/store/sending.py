"""Exports a copy of a case or review, encrypted with its own passphrase."""

from collections.abc import Callable
from copy import replace
from pathlib import Path

from scoring.cases.case import PRIVATE_FIELDS, Case, CaseContent, generate_id
from scoring.common.errors import InputError
from scoring.common.output_guard import check_output, detect_record_type
from scoring.common.paths import CASE_SUFFIX
from scoring.store import disk
from scoring.store.blind_copies import read_blind_copy
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption.file_protection import create_file_passphrase
from scoring.store.encryption.keyring import FilePassphrase


def send_file(
    source: Path,
    target: Path,
    get_passphrase: Callable[[], str],
    edit_case: Callable[[Case], Case],
) -> None:
    """Validate `source`, and write an encrypted copy to `target`. `source` is never overwritten.

    A case is written as `edit_case` returns it, and byte for byte if that changes nothing.
    """
    kind = detect_record_type(source)
    if kind is None:
        disk.read_stored_bytes(source, 1)
        raise InputError(f"{source.name} is neither a case nor a blind copy.")
    if target.suffix.lower() != kind:
        raise InputError(f"{target.name} was not written: its name must end in {kind}.")
    check_output(target, kind)
    if kind != CASE_SUFFIX:
        read_blind_copy(source)
    elif (edited := edit_case(case := read_case(source))) != case:
        send_case(edited, target, create_file_passphrase(get_passphrase()))
        return
    protection = create_file_passphrase(get_passphrase())
    data = disk.read_private(source, disk.MAX_ENCRYPTED_BYTES)
    disk.write_file(target, lambda file: file.write(data), target, protection)


def send_case(case: Case, target: Path, protection: FilePassphrase) -> None:
    """Write `case` to `target` under `protection`.

    Raises InputError if `target` is any case file.
    """
    check_output(target, CASE_SUFFIX)
    write_case(target, case, protection)


def has_private_notes(case: Case) -> bool:
    """Return whether any version of `case` has private notes."""
    return any(map(_has_notes, (case, *case.amendments)))


def has_sealed_private_notes(case: Case) -> bool:
    """Return whether the fingerprint of any final version of `case` covers private notes."""
    return any(_has_notes(version) for version in case.versions if version.final)


def remove_private_notes(case: Case, user_name: str) -> Case:
    """Return `case` without private notes in any version.

    If a seal covers them, no fingerprint remains valid. The result is then a draft of the latest
    version with a new identifier, so that it is not mistaken for a later state of `case`.
    """
    result = case.with_details(**dict.fromkeys(PRIVATE_FIELDS, ""))
    if not has_sealed_private_notes(case):
        return result
    return replace(result, id=generate_id(), final=None, amendments=()).append_history(
        user_name,
        f"Copied from version {case.version} without private notes. This copy is a draft, and has "
        "no fingerprint and no earlier versions.",
    )


def _has_notes(content: CaseContent) -> bool:
    return any(getattr(content.details, name) for name in PRIVATE_FIELDS)
