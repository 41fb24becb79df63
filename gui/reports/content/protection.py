"""Messages about directory protection, and the recovery sheet."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from scoring.cases.case import Case
from scoring.cases.policy import NO_POLICY
from scoring.cases.policy_comparison import describe_policy_differences
from scoring.common.dates import format_date
from scoring.common.formatting import format_plural
from scoring.store.encryption.directory_protection import ProtectionOutcome
from scoring.store.encryption.file_protection import PLAIN, Protection
from scoring.store.encryption.keys import ProtectionKey
from scoring.store.policy_acceptance import PendingPolicy
from scoring.store.sending import has_private_notes, has_sealed_private_notes

PROTECTION_PROMPT = (
    "Anyone who can read this folder can read its cases. Cutscore can encrypt them all under one "
    "passphrase."
)
KEY_FILE_WARNING = (
    "The recovery key went into the file {}, and not onto paper. Whoever can read that file can "
    "open every case. Print it or move it off this computer, and leave no copy here."
)
DATA_LOSS_WARNING = (
    "If both the passphrase and the recovery key are lost, these cases are lost for good. Nobody "
    "can open them, not even Cutscore's makers."
)
KEY_STORAGE_INSTRUCTIONS = (
    "Print the recovery key and lock it away, apart from this computer. It opens every case "
    f"without the passphrase, for whoever holds it. {DATA_LOSS_WARNING}"
)
PROTECTION_LIMITS_NOTICE = (
    "Protection does not hide the names, sizes and dates of files, reports and tables that you "
    "export, or backups and copies made before now. Name case files by number, never by examinee."
)
PASSPHRASE_CHANGED_MESSAGE = (
    "The passphrase is changed, for everyone who uses the folder. The recovery key stays the "
    "same. Earlier backups still open with the old passphrase."
)
PASSPHRASE_DELIVERY_NOTICE = (
    "Give its passphrase by another route, such as the telephone. It has no recovery key."
)
NOTES_OMITTED_MESSAGE = "The private notes were left out."
NOTES_INCLUDED_MESSAGE = "The copy includes the private notes."
SEALED_NOTES_WARNING = (
    "This case was finalized with private notes, so its fingerprint covers them. A copy without "
    "them is a draft of the latest version, and cannot be verified against a report."
)
DRAFT_COPY_MESSAGE = (
    "The private notes were left out, so the copy is a draft and has no fingerprint."
)

_MAX_LISTED_NAMES = 5


def _format_file_names(paths: Sequence[Path]) -> str:
    names = ", ".join(path.name for path in paths[:_MAX_LISTED_NAMES])
    omitted_count = len(paths) - _MAX_LISTED_NAMES
    return f"{names}, and {omitted_count:,} more" if omitted_count > 0 else names


def describe_protection_outcome(
    directory: Path, outcome: ProtectionOutcome, *, protected: bool
) -> list[str]:
    """Return paragraphs that describe the result of encrypting or decrypting `directory`."""
    state = "protected" if protected else "no longer protected"
    count_text = (
        format_plural(
            "Encrypted now: {count} file.", "Encrypted now: {count} files.", outcome.changed_count
        )
        if protected
        else format_plural(
            "Decrypted now: {count} file.", "Decrypted now: {count} files.", outcome.changed_count
        )
    )
    if outcome.unchanged_count:
        count_text += f" Already so: {outcome.unchanged_count:,}."
    paragraphs = [f"{directory} is {state}. {count_text}"]
    if problems := outcome.problems:
        omitted_count = len(problems) - _MAX_LISTED_NAMES
        paragraphs = [
            f"The work on {directory} is not finished. {count_text} Mend the following, "
            "then do it again.",
            "\n".join(
                [
                    *problems[:_MAX_LISTED_NAMES],
                    *[f"And {omitted_count:,} more."] * (omitted_count > 0),
                ]
            ),
        ]
    if protected and outcome.other_files:
        paragraphs.append(
            "Only cases and reviews are encrypted. Anyone who can read the folder can still read "
            f"these: {_format_file_names(outcome.other_files)}. Attach them to their cases, "
            "or move them away."
        )
    if outcome.skipped_directories:
        paragraphs.append("\n".join(outcome.skipped_directories))
    if outcome.separately_protected:
        paragraphs.append(
            "These keep a passphrase of their own: "
            f"{_format_file_names(outcome.separately_protected)}."
        )
    if not protected and not outcome.problems:
        paragraphs.append(
            "Keep the recovery key: backups made while it was protected stay encrypted."
        )
    return paragraphs


def describe_pending_policy(pending: PendingPolicy) -> list[str]:
    """Return a heading, then a line for each difference from the last accepted policy."""
    heading = (
        f"The policy file {pending.path} was not saved with this protected folder's passphrase, "
        "so anyone could have written it. It is not in use."
    )
    if pending.proposed is None:
        return [heading, "The file is damaged."]
    differences = describe_policy_differences(pending.accepted or NO_POLICY, pending.proposed)
    return [heading, *(differences or ["It changes no setting."])]


def describe_sent_notes(case: Case, *, included: bool) -> str:
    """Describe whether an exported copy includes the private notes; "" if `case` has none."""
    if not has_private_notes(case):
        return ""
    if included:
        return NOTES_INCLUDED_MESSAGE
    return DRAFT_COPY_MESSAGE if has_sealed_private_notes(case) else NOTES_OMITTED_MESSAGE


def describe_export_encryption(protection: Protection, *, from_protected: bool) -> str:
    """Return the message on how an exported review file is encrypted."""
    if isinstance(protection, ProtectionKey):
        return "What was written opens only with the protected folder's passphrase."
    if protection is not PLAIN:
        return PASSPHRASE_DELIVERY_NOTICE
    return "What was written is not encrypted." * from_protected


def serialize_protection_outcome(directory: Path, outcome: ProtectionOutcome) -> dict[str, object]:
    def serialize_paths(paths: Sequence[Path]) -> list[str]:
        return [str(path).encode(errors="replace").decode() for path in paths]

    pending_policies = map(describe_pending_policy, outcome.pending_policies)
    problems = [*outcome.problems, *map(" ".join, pending_policies)]
    return {
        "folder": str(directory),
        "changed": outcome.changed_count,
        "unchanged": outcome.unchanged_count,
        "other_files": serialize_paths(outcome.other_files),
        "own_passphrase": serialize_paths(outcome.separately_protected),
        "skipped_directories": [
            message.encode(errors="replace").decode() for message in outcome.skipped_directories
        ],
        "problems": [message.encode(errors="replace").decode() for message in problems],
    }


def build_recovery_sheet(directory: Path, key: str) -> list[str]:
    """Return the paragraphs of the printable recovery sheet. The second is `key`."""
    return [
        f"Cutscore recovery key for the folder {directory}, printed {format_date(dt.date.today())}",
        key,
        "It is one line of 74 characters. After AGE-SECRET-KEY-1 it has no 1, B, I or O.",
        "Lock this page away. Whoever holds it can open every case in the folder. "
        f"{DATA_LOSS_WARNING}",
        "If the passphrase is forgotten: in Cutscore, choose Tools > Folder protection, then "
        '"Forgot the passphrase", and type this key.',
        "Without Cutscore: install the free program age (age-encryption.org), type the key as one "
        "line in a text file named key.txt, and run",
        "age --decrypt -i key.txt -o opened CASE.cutscore",
        'The file "opened" is JSON text or, with attachments, a zip that holds case.json.',
    ]
