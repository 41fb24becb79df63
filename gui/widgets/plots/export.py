"""Export of one plot to the clipboard or a file, unzoomed and in print style."""

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from gui.app.file_dialogs import FileTypes, choose_save_path
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.figure import Figure
from scoring.common.paths import sanitize_stem
from scoring.common.storage import write_atomically

PLOT_FILE_TYPES: FileTypes = {"PNG picture": [".png"], "SVG drawing": [".svg"], "PDF": [".pdf"]}


def _render_image(figure: Figure, suffix: str) -> bytes:
    from gui.reports.render.plots.drawing import render_figure  # reportlab is slow to import.

    return render_figure(figure, suffix)


def _show_status(parent: QWidget, message: str) -> None:
    if isinstance(window := parent.window(), Shell):
        window.show_status(message)


def copy_plot(parent: QWidget, figure: Figure) -> None:
    with report_errors(parent):
        png = run_blocking_task(parent, "Copying the plot", lambda: _render_image(figure, ".png"))
        QGuiApplication.clipboard().setImage(QImage.fromData(png))
        _show_status(parent, "Copied the plot.")


def save_plot(parent: QWidget, figure: Figure, file_type: str) -> None:
    """Ask for a path, and save `figure` there as `file_type`, a key of `PLOT_FILE_TYPES`."""
    file_types = {file_type: PLOT_FILE_TYPES[file_type]}
    with report_errors(parent):
        if path := choose_save_path(
            parent, "Save the plot", file_types, sanitize_stem(figure.title)
        ):
            run_blocking_task(
                parent,
                f"Saving {path.name}",
                lambda: write_atomically(path, _render_image(figure, path.suffix.lower())),
            )
            _show_status(parent, f"Saved {path.name}.")
