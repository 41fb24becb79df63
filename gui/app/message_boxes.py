"""Plain-text message boxes for information, warnings and questions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QMessageBox,
    QWidget,
)

from gui.app.tasks import TaskCanceledError
from scoring.common.errors import InputError, format_os_error

_CANCEL_TEXT = "Cancel"


def _show_message_box[T](
    parent: QWidget | None, text: str, answers: Mapping[T | None, str], icon: QMessageBox.Icon
) -> T | None:
    box = QMessageBox(icon, "Cutscore", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    roles = QMessageBox.ButtonRole
    buttons = {
        answer: box.addButton(button_text, roles.RejectRole if answer is None else roles.AcceptRole)
        for answer, button_text in answers.items()
    }
    box.setDefaultButton(next(iter(buttons.values())))
    box.exec()
    box.deleteLater()
    return next(
        (answer for answer, button in buttons.items() if button is box.clickedButton()), None
    )


def show_information(parent: QWidget | None, text: str) -> None:
    _show_message_box(parent, text, {None: "OK"}, QMessageBox.Icon.Information)


def show_warning(parent: QWidget | None, text: str) -> None:
    _show_message_box(parent, text, {None: "OK"}, QMessageBox.Icon.Warning)


def ask_question[T](parent: QWidget | None, text: str, answers: Mapping[T, str]) -> T | None:
    """Show a question and return the key of the clicked button, or None for Cancel.

    `answers` maps each key to its button text. The first is the default button.
    """
    buttons: dict[T | None, str] = dict([*answers.items(), (None, _CANCEL_TEXT)])
    return _show_message_box(parent, text, buttons, QMessageBox.Icon.Question)


def confirm_action(parent: QWidget | None, text: str, accept_text: str) -> bool:
    """Return whether the user clicks the button labeled `accept_text` instead of Cancel."""
    return bool(ask_question(parent, text, {True: accept_text}))


@contextmanager
def report_errors(parent: QWidget | None) -> Iterator[None]:
    """Show an InputError or OSError raised within the context as a warning."""
    try:
        yield
    except TaskCanceledError:
        pass
    except InputError as error:
        show_warning(parent, str(error))
    except OSError as error:
        show_warning(parent, format_os_error(error))


def confirm_change(parent: QWidget, sentences: Sequence[str]) -> bool:
    """Return True if `sentences` is empty or the user accepts them.

    Cancel is the default button, so that an Enter typed after a score changes nothing.
    """
    buttons: dict[bool | None, str] = {None: "Cancel", True: "OK"}
    return not sentences or bool(ask_question(parent, "\n\n".join(sentences), buttons))
