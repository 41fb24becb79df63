"""Result messages for backup and restore."""

from collections.abc import Sequence

from scoring.common.formatting import format_list, format_plural
from scoring.common.output_guard import INTERNAL_FILE_PREFIX
from scoring.store.backup.creation import UNFINISHED_PREFIX, BackupResult
from scoring.store.backup.restoration import RestoreAction, RestoreResult

_MAX_LISTED_MESSAGES = 5
_ACTION_DESCRIPTIONS: dict[RestoreAction, str] = {
    "failed": "Not restored",
    "both": "Kept as well as a different file in the folder; open both and compare them",
    "restored": "Restored, being missing from the folder",
    "updated": "Restored over an earlier state of the same case",
    "newer": "Left, because the folder's own is newer",
    "same": "Already in the folder",
}


def describe_backup(backup: BackupResult) -> str:
    lines = [
        format_plural(
            "Backed up {count} file to {folder}, and read it back to verify it.",
            "Backed up {count} files to {folder}, and read each one back to verify it.",
            backup.file_count,
            folder=backup.directory,
        )
    ]
    if failed := backup.failure_messages:
        heading = format_plural(
            "The backup is incomplete: {count} file or folder was not copied.",
            "The backup is incomplete: {count} files or folders were not copied.",
            len(failed),
        )
        lines[:0] = [f"{heading} Correct this and back up again.", _format_messages(failed)]
    if backup.directory.name.startswith(UNFINISHED_PREFIX):
        lines.append(
            "The backup's folder could not be renamed, because another program is using it. It "
            f"can be restored as it is. Remove {UNFINISHED_PREFIX.strip()} from its name later."
        )
    if damaged := backup.damage_messages:
        lines += [
            format_plural(
                "{count} file cannot be opened, in the folder or in this backup.",
                "{count} files cannot be opened, in the folder or in this backup.",
                len(damaged),
            )
            + " Keep your earlier backups, and restore from one of them.",
            _format_messages(damaged),
        ]
    if backup.unchecked_count:
        lines.append(
            format_plural(
                "Not checked for damage, for want of a passphrase: {count} file.",
                "Not checked for damage, for want of a passphrase: {count} files.",
                backup.unchecked_count,
            )
        )
    if backup.is_protected:
        lines.append(
            "Its cases are encrypted. They open with the folder's passphrase as it is today, or "
            "with the recovery key. Other files, such as reports, are as they were."
        )
    elif backup.protected_subdirectories:
        lines.append(
            "The cases in these subfolders are encrypted: "
            f"{format_list(backup.protected_subdirectories)}. "
            "Whoever has the backup can read any unprotected case outside them."
        )
    else:
        lines.append("The backup is not protected: whoever has it can read its cases.")
    if backup.skipped_paths:
        lines.append(
            "These links, system folders or special files were skipped: "
            f"{format_list(backup.skipped_paths)}."
        )
    return "\n\n".join(lines)


def _format_messages(messages: Sequence[str]) -> str:
    omitted_count = len(messages) - _MAX_LISTED_MESSAGES
    overflow_lines = [f"And {omitted_count:,} more."] if omitted_count > 0 else []
    return "\n".join([*messages[:_MAX_LISTED_MESSAGES], *overflow_lines])


def describe_restore(steps: Sequence[RestoreResult]) -> str:
    """Return the file count per action, with file names for all but unchanged files."""
    parts = []
    for action, description in _ACTION_DESCRIPTIONS.items():
        if action_steps := [step for step in steps if step.action == action]:
            names = [] if action == "same" else map(_format_step, action_steps)
            heading = format_plural(
                "{done}: {count} file.",
                "{done}: {count} files.",
                len(action_steps),
                done=description,
            )
            parts.append("\n".join([heading, *names]))
    return "\n\n".join(parts)


def _format_step(step: RestoreResult) -> str:
    if step.action == "failed":
        return f"  {step.file}: {step.detail}"
    if step.action == "newer" and step.file.rpartition("/")[2].startswith(INTERNAL_FILE_PREFIX):
        return f"  {step.file}: It differs from the backup's, and is kept whatever its date."
    return f"  {step.file}, as {step.detail}" if step.detail else f"  {step.file}"
