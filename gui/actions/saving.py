"""Saving from the window: file name suggestions, and handling of failed saves and conflicts."""

from contextlib import suppress
from functools import partial
from itertools import count, filterfalse
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QApplication

from gui.actions.export_encryption import choose_save_protection, suggest_anonymous_stem
from gui.app.file_dialogs import CASE_FILE_TYPES, choose_save_path
from gui.app.message_boxes import ask_question, report_errors
from gui.app.shell import Shell
from gui.app.tasks import is_blocking_task_running, run_blocking_task
from scoring.cases.case import Case
from scoring.cases.reuse import has_identity_changed, split_into_new_case
from scoring.common.dates import format_date
from scoring.common.errors import InputError, LockedError, UnreachableError
from scoring.common.output_guard import stat_if_exists
from scoring.store.case_file import SUFFIX, read_case
from scoring.store.encryption.file_protection import Protection, is_protected, prepare_private_key
from scoring.store.saving import ConflictError, SaveResult, read_newer_case, save_case

MAX_RECENT_CASES = 10

SAVE_ELSEWHERE_TEXT = "Save under another name…"
OTHER_PERSON_TEXT = "Another person: save a new case…"
SAME_PERSON_TEXT = "Same person: correct this case"
OPEN_THEIRS_TEXT = "Discard mine and open theirs"


def commit_case(shell: Shell, case: Case) -> bool:
    """Save `case`, a modified version of the open case, then display it.

    Return whether it saved.
    """
    return store_case(shell, case, shell.document.path)


def update_recent_cases(shell: Shell, path: Path | None) -> None:
    """Add `path` to the recent cases, and remove protected ones because the list is unencrypted."""
    new_entries = [str(path)] if path and str(path).isprintable() else []
    recent = dict.fromkeys((*new_entries, *shell.preferences.recent_files))
    unprotected = (entry for entry in recent if not is_protected(Path(entry)))
    shell.set_preferences(recent_files=tuple(unprotected)[:MAX_RECENT_CASES])


def load_case(shell: Shell, path: Path) -> Case:
    return run_blocking_task(shell, f"Opening {path.name}", partial(_read_case_file, path))


def _read_case_file(path: Path) -> Case:
    case = read_case(path)
    prepare_private_key(path)
    return case


def store_case(shell: Shell, case: Case, path: Path | None) -> bool:
    """Save `case` to `path`, prompting if it is None, and return whether it was saved.

    The window displays `case` only after the save succeeds.
    """
    document = shell.document
    if document.saved_case and has_identity_changed(
        document.saved_case, document.case, save_as=path is None
    ):
        answer = _ask_if_same_examinee(shell, document.saved_case)
        if answer == "another":
            # Anything that `case` adds, such as a review or finalization, belongs to the original
            # case.
            has_no_additions = case == document.case
            new_case = split_into_new_case(document.saved_case, document.case)
            path = choose_save_path(
                shell, "Save the new case", CASE_FILE_TYPES, _suggest_path(shell, new_case)
            )
            if not (path and (protection := choose_save_protection(shell, path, document.path))):
                return False
            document.load(new_case, is_modified=True)
            return _save_with_retry(shell, new_case, path, protection) and has_no_additions
        if answer is None:
            return False
    return _save_with_retry(shell, case, path)


def _save_with_retry(
    shell: Shell, case: Case, path: Path | None, protection: Protection | None = None
) -> bool:
    while target := path or choose_save_path(
        shell, "Save case", CASE_FILE_TYPES, _suggest_path(shell, case)
    ):
        base, user_name = shell.document.saved_case, shell.preferences.user_name
        try:
            if not (
                path or (protection := choose_save_protection(shell, target, shell.document.path))
            ):
                break
            task = partial(
                save_case,
                target,
                case,
                base,
                user_name,
                save_as=path is None,
                protection=protection,
            )
            saved = run_blocking_task(shell, f"Saving {target.name}", task)
        except InputError as error:
            if not _handle_save_error(shell, target, error):
                break
            path = None
        else:
            _apply_saved_case(shell, saved, target, undoable=case == shell.document.case)
            return True
    return False


def _ask_if_same_examinee(shell: Shell, saved: Case) -> str | None:
    old, new = (
        ", ".join(filter(None, (d.examinee, d.identifier, format_date(d.birth_date), d.number)))[
            :200
        ]
        or "unnamed"
        for d in (saved.details, shell.document.case.details)
    )
    return ask_question(
        shell,
        "What identifies the examinee has changed since this case was saved. Is it now another "
        f"person's case?\n\nSaved as: {old}\nNow: {new}\n\n"
        "A new case keeps the questions, the protocol and what you have typed since. The first "
        "person's details, history, reviews, ground truth and attachments, and any sheet that you "
        "have not rescored, stay in their own file alone.",
        {"another": OTHER_PERSON_TEXT, "same": SAME_PERSON_TEXT},
    )


def _suggest_path(shell: Shell, case: Case) -> Path:
    """Return an unused path in the open case's directory, or else in the default directory."""
    current_path = shell.document.path
    directory = current_path.parent if current_path else _get_default_directory(shell)
    stem = current_path.stem if current_path and case.id == shell.document.case.id else ""
    stem = suggest_anonymous_stem(case, stem)
    candidates = (directory / f"{stem}{f' ({n})' if n > 1 else ''}{SUFFIX}" for n in count(1))
    with suppress(UnreachableError):
        return run_blocking_task(
            shell, f"Looking in {directory}", lambda: next(filterfalse(stat_if_exists, candidates))
        )
    return Path.home() / f"{stem}{SUFFIX}"


def _get_default_directory(shell: Shell) -> Path:
    """Return the cases, most recent or Documents directory.

    The working directory is never used, because it may be the installation directory.
    """
    preferences = shell.preferences
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    recent_directory = (
        Path(preferences.recent_files[0]).parent if preferences.recent_files else None
    )
    return Path(preferences.archive_directory or recent_directory or documents)


def _handle_save_error(shell: Shell, path: Path, error: InputError) -> bool:
    """Report `error`, and return True if the user chooses to save under another name.

    Overwriting is not offered, because it would permanently lose another user's changes.
    """
    document = shell.document
    can_reload = (
        isinstance(error, ConflictError) and path == document.path and _is_readable(shell, path)
    )
    answers = {"elsewhere": SAVE_ELSEWHERE_TEXT} | (
        {"theirs": OPEN_THEIRS_TEXT} if can_reload else {}
    )
    answer = ask_question(shell, f"{error}\n\nYour work is still in this window.", answers)
    if answer == "theirs":
        with report_errors(shell):
            document.load(load_case(shell, path), path)
    return answer == "elsewhere"


def _is_readable(shell: Shell, path: Path) -> bool:
    with suppress(InputError):
        return bool(load_case(shell, path))
    return False


def _apply_saved_case(shell: Shell, saved: SaveResult, path: Path, *, undoable: bool) -> None:
    if saved.was_merged or not undoable:
        shell.document.edit(saved.case, allow_final=True, undoable=False)
    shell.document.mark_saved(saved.case, path)
    update_recent_cases(shell, path)
    merge_notice = " It also holds what someone else saved meanwhile: see Case > History."
    shell.show_status(f"Saved {path.name}.{merge_notice if saved.was_merged else ''}")


def check_file_conflict(shell: Shell, path: Path, saved: Case) -> None:
    """Mark the document as lost if `path` no longer contains `saved`.

    Call before closing a case.
    """
    try:
        run_blocking_task(shell, f"Checking {path.name}", partial(read_newer_case, path, saved))
    except ConflictError as error:
        shell.document.mark_file_stale(str(error))
    except UnreachableError:
        pass
    else:
        shell.document.mark_file_stale("")


def reload_if_changed(shell: Shell, path: Path, saved: Case, *, quiet: bool = False) -> None:
    """Load other users' saves in the background, so that a stale case is not read or printed."""
    document = shell.document

    def on_loaded(newer_case: Case | None) -> None:
        is_busy = (
            shell.is_concealed or is_blocking_task_running() or QApplication.activeModalWidget()
        )
        if newer_case and document.saved_case is saved and not (document.is_modified or is_busy):
            document.edit(newer_case, allow_final=True, undoable=False)
            document.mark_saved(newer_case, path)
            if not quiet:
                shell.show_status(f"Someone else has changed {path.name}: see Case > History.")

    def on_error(error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error
        if isinstance(error, ConflictError) and document.saved_case is saved:
            document.mark_file_stale(str(error))
            shell.show_status(f"{error} Save this case again to keep it.")
        elif isinstance(error, LockedError):
            shell.show_status(f"What you see may be outdated. {error}")

    shell.jobs.start(lambda _: read_newer_case(path, saved), on_loaded, on_error)
