"""The open case, with its edit operations and undo history."""

from collections import deque
from collections.abc import Callable
from copy import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from scoring.cases.case import Case, Series
from scoring.cases.series_records import AutoscoreView
from scoring.common.errors import InputError

MAX_UNDO_STEPS = 1000
FINAL_CASE_MESSAGE = "This case is final. To change it, choose Case > Amend and give a reason."


class Document(QObject):
    """The open case and its undo history. Each undo step is an earlier immutable case."""

    changed = Signal()
    """Emitted when the case, its file or the current series changes."""
    loaded = Signal()
    """Emitted when another case replaces the open one, before `changed`."""

    def __init__(self, case: Case) -> None:
        super().__init__()
        self.case = case
        self.path: Path | None = None
        self.get_user_name: Callable[[], str] = str
        """A callback that returns the user name recorded when an undo changes the protocol."""
        self.stale_file_reason = ""
        """The reason why the file no longer contains the saved case; empty if none is known."""
        self._saved_case: Case | None = case
        self._recorded_case: Case | None = None
        self._current_series_id = case.series[0].id
        self._undo_stack: deque[tuple[Case, str]] = deque(maxlen=MAX_UNDO_STEPS)
        self._redo_stack: deque[tuple[Case, str]] = deque(maxlen=MAX_UNDO_STEPS)
        self._merge_key: object = None
        self._autoscore_views: dict[str, tuple[AutoscoreView, ...]] = {}

    @property
    def series(self) -> Series:
        """The currently selected series."""
        series = self.case.series
        return next(
            (candidate for candidate in series if candidate.id == self._current_series_id),
            series[-1],
        )

    @property
    def saved_case(self) -> Case | None:
        """The case as last read from or written to its file, or None if it has no file."""
        return self._saved_case if self.path else None

    @property
    def is_modified(self) -> bool:
        return bool(self.stale_file_reason) or self.case != self._saved_case

    @property
    def read_only_reason(self) -> str:
        """The reason why the case cannot be edited; empty if it can."""
        return FINAL_CASE_MESSAGE if self.case.final else ""

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def check_editable(self) -> None:
        if self.read_only_reason:
            raise InputError(self.read_only_reason)

    def select_series(self, series_id: str) -> None:
        self._current_series_id, self._merge_key = series_id, None
        self.changed.emit()

    def load(self, case: Case, path: Path | None = None, *, is_modified: bool = False) -> None:
        """Replace the open case and clear the undo history. The caller handles unsaved changes."""
        self.case, self.path, self._saved_case = case, path, None if is_modified else case
        self._current_series_id, self._recorded_case, self.stale_file_reason = (
            case.series[0].id,
            None,
            "",
        )
        self._clear_undo_history()
        self.loaded.emit()
        self.changed.emit()

    def mark_saved(self, case: Case, path: Path) -> None:
        """Record that `case`, the open case with its updated history, was written to `path`."""
        self.case = self._saved_case = self._recorded_case = case
        self.path, self._merge_key, self.stale_file_reason = path, None, ""
        self.changed.emit()

    def mark_file_stale(self, reason: str) -> None:
        self.stale_file_reason = reason
        self.changed.emit()

    def mark_reported(self) -> None:
        """Record that the case was reported, so that a later undo preserves its records."""
        self._recorded_case = self.case

    def edit(
        self,
        case: Case,
        *,
        merge_key: object = None,
        allow_final: bool = False,
        undoable: bool = True,
    ) -> None:
        """Replace the case. Consecutive edits with an equal `merge_key` form one undo step."""
        if not allow_final:
            self.check_editable()
        if case == self.case:
            return
        if not undoable or case.final != self.case.final:
            self._clear_undo_history()
        elif merge_key is None or merge_key != self._merge_key:
            self._undo_stack.append((self.case, self._current_series_id))
        self._redo_stack.clear()
        self.case, self._merge_key = case, merge_key
        self.changed.emit()

    def edit_series(self, series: Series, *, merge_key: object = None) -> None:
        self.edit(self.case.with_series(series), merge_key=merge_key)

    def undo(self) -> None:
        self._restore_step(self._undo_stack, self._redo_stack)

    def redo(self) -> None:
        self._restore_step(self._redo_stack, self._undo_stack)

    def _restore_step(
        self, source: deque[tuple[Case, str]], destination: deque[tuple[Case, str]]
    ) -> None:
        if not source:
            return
        destination.append((self.case, self._current_series_id))
        (restored, self._current_series_id), self._merge_key = source.pop(), None
        if self._recorded_case:
            from scoring.cases.history import preserve_protocol_changes

            restored = preserve_protocol_changes(
                restored, self._recorded_case, self.get_user_name()
            )
        # The history, reviews, ground truth and autoscore views are records, and are never undone.
        self._autoscore_views |= {
            series.id: series.autoscore_views
            for series in self.case.series
            if series.autoscore_views
        }
        for series in restored.series:
            if series.id in self._autoscore_views:
                restored = restored.with_series(
                    replace(series, autoscore_views=self._autoscore_views[series.id])
                )
        self.case = replace(self.case, **restored.content)
        self.changed.emit()

    def _clear_undo_history(self) -> None:
        self._undo_stack.clear()
        self._redo_stack.clear()
        self._autoscore_views.clear()
        self._merge_key = None
