"""Encryption of files that leave a protected directory. They stay encrypted by default."""

import re
from functools import partial
from pathlib import Path

from gui.app.file_dialogs import CASE_FILE_TYPES, choose_save_path
from gui.app.message_boxes import ask_question
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.dialogs.passphrases import prompt_new_passphrase
from gui.reports.content.protection import (
    PASSPHRASE_DELIVERY_NOTICE,
    SEALED_NOTES_WARNING,
    describe_sent_notes,
)
from scoring.cases.case import Case
from scoring.common.paths import CASE_SUFFIX, sanitize_stem
from scoring.store.encryption.file_protection import (
    PLAIN,
    Protection,
    create_file_passphrase,
    get_required_protection,
    is_protected,
    read_directory_protection,
)
from scoring.store.encryption.keyring import FilePassphrase
from scoring.store.encryption.keys import ProtectionKey
from scoring.store.sending import (
    has_private_notes,
    has_sealed_private_notes,
    remove_private_notes,
    send_case,
)

KEEP_PROTECTION_TEXT, NEW_PASSPHRASE_TEXT, UNPROTECTED_TEXT = (
    "Keep it protected",
    "Use its own passphrase…",
    "Save it unprotected",
)


def suggest_anonymous_stem(case: Case, preferred: str = "") -> str:
    """Return a file name stem without any part of the examinee's name. Names are not encrypted."""
    details = case.details
    name_words = {word for word in _split_words(details.examinee) if len(word) > 2}
    stems = (preferred, details.number and sanitize_stem(details.number))
    anonymous_stems = (stem for stem in stems if stem and name_words.isdisjoint(_split_words(stem)))
    return next(anonymous_stems, None) or sanitize_stem(f"case {details.date or ''}")


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def choose_save_protection(shell: Shell, target: Path, source: Path | None) -> Protection | None:
    """Return the protection for a case that is saved as `target`, or None if the user cancels."""
    source_protection = get_required_protection(source)
    if source_protection is PLAIN:
        return PLAIN
    required = run_blocking_task(
        shell, f"Looking in {target.parent}", partial(read_directory_protection, target)
    )
    if isinstance(required, ProtectionKey):
        return required
    if target == source:
        return source_protection
    owner = "the folder's" if isinstance(source_protection, ProtectionKey) else "its present"
    text = (
        f"{target.parent} is not a protected folder. There the case can stay under {owner} "
        "passphrase, or have one of its own, or be saved so that anyone can read it. While a "
        "case under a folder's passphrase is there, nothing unencrypted can be saved beside it."
    )
    answer = ask_question(
        shell,
        text,
        {"keep": KEEP_PROTECTION_TEXT, "own": NEW_PASSPHRASE_TEXT, "drop": UNPROTECTED_TEXT},
    )
    if answer == "own":
        return prompt_file_passphrase(shell, "Save", "Each save will then take a few seconds.")
    return None if answer is None else source_protection if answer == "keep" else PLAIN


def choose_review_protection(
    shell: Shell, directory: Path, source: Path | None
) -> Protection | None:
    """Return the protection for review files written to `directory`, or None on Cancel.

    An external reviewer cannot open files that are encrypted with the directory's key.
    """
    directory_key = run_blocking_task(
        shell, f"Looking in {directory}", partial(read_directory_protection, directory / "copy")
    )
    if isinstance(directory_key, ProtectionKey):
        text = "In that folder, only those who have its passphrase can open what is written."
        alternative_text = "Use the folder's"
    elif source and is_protected(source):
        text = "What you send can hold a protected case's charts, printouts and scores."
        alternative_text = "Send without one"
    else:
        return PLAIN
    answer = ask_question(
        shell, text, {"own": "Set a passphrase for the reviewer…", "other": alternative_text}
    )
    if answer == "own":
        return prompt_file_passphrase(shell, "Write", "What the reviewer returns will have it too.")
    return None if answer is None else PLAIN


def prompt_file_passphrase(shell: Shell, accept_text: str, hint: str) -> FilePassphrase | None:
    text = (
        "Choose a passphrase for this purpose alone, and never use the folder's. "
        f"{PASSPHRASE_DELIVERY_NOTICE}"
    )
    passphrase = prompt_new_passphrase(shell, "A passphrase of its own", accept_text, text, hint)
    return None if passphrase is None else create_file_passphrase(passphrase)


def send_case_copy(shell: Shell) -> None:
    """Save an encrypted copy of the open case. The window stays on the original file."""
    case = shell.document.case
    include_notes = _ask_to_include_notes(shell, case)
    if include_notes is None:
        return
    notes_text = describe_sent_notes(case, included=include_notes)
    if not include_notes:
        case = remove_private_notes(case, shell.preferences.user_name)
    hint = "The copy holds the case with its history and attachments."
    if not (protection := prompt_file_passphrase(shell, "Next", hint)):
        return
    suggested_path = (
        Path.home() / f"{suggest_anonymous_stem(case)} to send{CASE_SUFFIX}"
    )  # In the cases directory, the copy would appear in the case list.
    if path := choose_save_path(shell, "Save the copy to send", CASE_FILE_TYPES, suggested_path):
        run_blocking_task(shell, f"Writing {path.name}", partial(send_case, case, path, protection))
        shell.show_status(
            " ".join(filter(None, (f"Wrote {path.name}.", notes_text, PASSPHRASE_DELIVERY_NOTICE)))
        )


def _ask_to_include_notes(shell: Shell, case: Case) -> bool | None:
    """Return whether the copy includes the private notes of `case`, or None on Cancel."""
    if not has_private_notes(case):
        return False
    if has_sealed_private_notes(case):
        text, exclude_text = SEALED_NOTES_WARNING, "Send a draft without notes"
    else:
        text, exclude_text = "This case has private notes.", "Leave them out"
    return ask_question(shell, text, {False: exclude_text, True: "Include private notes"})
