"""Default format, protocol and sheet layout of new cases, changed only on explicit request."""

from PySide6.QtWidgets import QWidget

from gui.app.message_boxes import confirm_change
from gui.app.shell import Shell
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_row
from scoring.cases.case import Series
from scoring.cases.preferences import SeriesDefaults
from scoring.series.protocol import Protocol
from scoring.series.rules import ISSUE_NAMES


def describe_method(format_name: str, protocol: Protocol) -> str:
    """Return the format, question count, kind of series and protocol as one line."""
    issue = ISSUE_NAMES[protocol.issue].lower()
    return (
        f"{format_name or 'Other format'}, {protocol.question_count} questions, {issue}. "
        f"{protocol}."
    )


def _describe_default_method(series_defaults: SeriesDefaults) -> str:
    return describe_method(series_defaults.format, series_defaults.create_series().protocol)


def describe_defaults(series_defaults: SeriesDefaults) -> str:
    """Return a sentence that states the format and protocol of new cases."""
    return f"New cases start with: {_describe_default_method(series_defaults)}"


def set_default_series(shell: Shell, series: Series) -> None:
    """Make new cases start with the format, labels, protocol and sheet layout of `series`."""
    series_defaults = shell.preferences.series_defaults.with_series_settings(series)
    shell.show_status(describe_defaults(series_defaults))
    shell.set_preferences(series_defaults=series_defaults, unconfirmed_defaults=None)


def confirm_default_series(shell: Shell) -> None:
    """Ask whether new cases should start as the current series does, and apply the answer."""
    series = shell.document.series
    question = "Do you want new cases to start with this format, protocol and sheet layout?"
    if confirm_change(shell, [question, describe_method(series.format, series.protocol)]):
        set_default_series(shell, series)


class UnconfirmedDefaultsBanner(QWidget):
    """Banner that offers the format and protocol that an earlier release stored automatically."""

    def __init__(self, shell: Shell, parent: QWidget) -> None:
        super().__init__(parent)
        self._shell = shell
        self._initial_case = shell.document.case
        self.text = create_label()
        self.accept_button = create_button("Use for New Cases", self._accept_defaults)
        self.dismiss_button = create_button("Dismiss", self._dismiss_defaults)
        self.setLayout(create_row((self.text, 1), self.accept_button, self.dismiss_button))
        shell.preferences_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        preferences = self._shell.preferences
        unconfirmed = preferences.unconfirmed_defaults
        is_different = unconfirmed is not None and (
            (unconfirmed.labels, _describe_default_method(unconfirmed))
            != (
                preferences.series_defaults.labels,
                _describe_default_method(preferences.series_defaults),
            )
        )
        if unconfirmed and is_different:
            self.text.setText(
                "New cases no longer start with the format and protocol that you used last. "
                f"Those were: {_describe_default_method(unconfirmed)}"
            )
        self.setVisible(is_different)

    def _accept_defaults(self) -> None:
        shell = self._shell
        if unconfirmed := shell.preferences.unconfirmed_defaults:
            set_default_series(shell, unconfirmed.create_series())
            if shell.document.case == self._initial_case and not shell.document.path:
                shell.start_case(shell.preferences.create_case(), "score")

    def _dismiss_defaults(self) -> None:
        self._shell.set_preferences(unconfirmed_defaults=None)
