import sys

import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QTabWidget,
    QWidget,
)

from gui.actions.report_export import create_report_renderer
from gui.app import theme
from gui.reports.content.palette import DARK_PALETTE, LIGHT_PALETTE
from gui.widgets.job_bar import JobBar
from gui.widgets.pdf_pages import print_pdf
from gui.widgets.table_view import TableView
from gui.window import system_libraries
from gui.window.error_handler import install_exception_hook
from gui.window.side_bar import WORKSPACE_CAPTIONS
from scoring.cases.examples import load_example_cases
from scoring.cases.preferences import read_preferences
from scoring.common.errors import InputError


@pytest.fixture
def example_shell(shell):
    shell.document.load(next(iter(load_example_cases().values())).build_case())
    return shell


@pytest.mark.parametrize("name", WORKSPACE_CAPTIONS)
def test_workspace_fits_screen_and_has_accessible_names(example_shell, qtbot, wait_for_jobs, name):
    workspace = example_shell.show_workspace(name)
    for tabs in workspace.findChildren(QTabWidget):
        for index in range(tabs.count()):
            tabs.setCurrentIndex(index)
    wait_for_jobs()
    minimum_size = workspace.minimumSizeHint() + example_shell.size() - workspace.size()
    assert minimum_size.width() <= 1280
    assert minimum_size.height() <= 680
    qtbot.waitUntil(lambda: workspace.visibleRegion().boundingRect() == workspace.rect())
    # A 1920x1080 screen at 200% scale, less its title bar and task bar.
    assert example_shell.minimumSizeHint().width() <= 960
    assert example_shell.minimumSizeHint().height() <= 460
    control_types = (QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit, QPlainTextEdit)
    unnamed_widgets = [
        widget
        for widget in workspace.findChildren(QWidget)
        if isinstance(widget, control_types)
        and not isinstance(widget, QHeaderView)
        and not isinstance(widget.parent(), control_types)
        and widget.window() is example_shell
        and not (isinstance(widget, TableView) and not widget.table.rows)
        and not widget.accessibleName()
    ]
    assert unnamed_widgets == []


def test_side_bar_lists_casework_at_top_and_research_at_bottom(shell, qtbot):
    bar = shell.side_bar
    items = [bar.item(index) for index in range(bar.count())]
    item_rects = {item.text(): bar.visualItemRect(item) for item in items if item.text()}
    assert list(item_rects)[:3] == ["Cases", "Score", "Details"]
    assert list(item_rects)[-4:] == ["Review", "Report", "Accuracy", "Research"]
    assert item_rects["Accuracy"].top() - item_rects["Report"].bottom() > 200
    assert bar.verticalScrollBar().maximum() == 0
    shell.show_workspace("report")
    qtbot.keyClick(bar, Qt.Key.Key_Down)
    assert shell.current_workspace == "accuracy"


def test_details_undo_reverts_whole_field_edit(example_shell, qtbot):
    details = example_shell.show_workspace("details")
    field = details.fields["examinee"]
    field.setFocus()
    field.selectAll()
    qtbot.keyClicks(field, "Another invented name")
    qtbot.keyClick(field, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert field.text() == example_shell.document.case.details.examinee == "Invented examinee"


def test_duplicate_label_is_rejected_but_stays_in_field(example_shell, qtbot):
    field = example_shell.show_workspace("details").tabs.current_page.questions.table.rows[1].label
    field.selectAll()
    qtbot.keyClicks(field, "R1")
    assert field.text() == "R1"
    assert example_shell.document.series.sheet.labels[1] != "R1"
    qtbot.keyClicks(field, "0")
    assert example_shell.document.series.sheet.labels == ("R1", "R10", "R3", "R4")


def test_preferences_apply_to_new_cases_and_letterhead(
    shell, dialog_driver, trigger_menu_action, tmp_path
):
    Image.new("RGB", (900, 300), "navy").save(tmp_path / "logo.jpg")

    def fill_form(dialog):
        dialog.fields["agency"].setText("Invented agency")
        dialog.theme.select_value("dark")
        dialog_driver.paths.append(tmp_path / "logo.jpg")
        dialog.choose_logo_button.click()

    assert theme.get_palette() is LIGHT_PALETTE
    dialog_driver.form_handlers.append(fill_form)
    trigger_menu_action("edit_preferences")
    assert theme.get_palette() is DARK_PALETTE
    assert read_preferences().create_case().details.agency == "Invented agency"
    case = next(iter(load_example_cases().values())).build_case()
    shell.document.load(case)
    assert b"/Subtype /Image" in create_report_renderer(shell)()
    shell.document.load(case.with_details(agency="Another agency"))
    assert b"/Subtype /Image" not in create_report_renderer(shell)()


def test_report_preview_updates_when_case_changes(shell, qtbot, wait_for_jobs):
    report = shell.show_workspace("report")
    wait_for_jobs()
    assert "36 scores are blank" in report.error_label.text()
    assert not report.export_button.isEnabled()
    shell.document.load(next(iter(load_example_cases().values())).build_case())
    wait_for_jobs()
    assert report.preview.page_count >= 3
    qtbot.waitUntil(lambda: report.preview.verticalScrollBar().maximum() > 0)
    screenshots = []
    for scroll_position in (0, report.preview.verticalScrollBar().maximum(), 0):
        report.preview.verticalScrollBar().setValue(scroll_position)
        screenshots.append(report.preview.viewport().grab().toImage())
    assert screenshots[0] == screenshots[2] != screenshots[1]
    assert report.export_button.isEnabled()


def test_print_pdf_outputs_all_pages(example_shell, tmp_path, read_pdf_pages):
    pdf, printer = create_report_renderer(example_shell)(), QPrinter()
    printer.setOutputFileName(str(tmp_path / "printed.pdf"))
    print_pdf(pdf, printer)
    assert len(read_pdf_pages(tmp_path / "printed.pdf")) == len(read_pdf_pages(pdf))


def test_job_bar_discards_results_of_superseded_jobs(shell, wait_for_jobs):
    bar, results = JobBar(shell.jobs), []

    def run_forever(progress):
        while True:
            progress(0.5)

    bar.start("First", run_forever, results.append)
    bar.start("Second", lambda _: "stale", results.append)
    bar.start("Third", lambda _: "fresh", results.append)
    wait_for_jobs()
    assert (results, bar.is_running) == (["fresh"], False)


def test_uncaught_exception_is_logged_without_case_data(
    example_shell, dialog_driver, user_directory, monkeypatch, qtbot
):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    install_exception_hook(example_shell.windows)
    example_shell.document.edit(example_shell.document.case.with_details(examinee="Secret Name"))
    try:
        {}[example_shell.document.case.details.examinee]
    except KeyError:
        sys.excepthook(*sys.exc_info())
    qtbot.waitUntil(lambda: bool(dialog_driver.messages))
    log = (user_directory / "errors.log").read_text()
    assert "KeyError" in log
    assert "test_window.py" in log
    assert "Secret" not in log
    assert "unexpected error" in dialog_driver.messages[-1]
    assert any(
        b"Secret Name" in path.read_bytes() for path in user_directory.rglob("*") if path.is_file()
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux leaves these to the system")
def test_system_check_reports_missing_library_and_package(monkeypatch):
    def load_library(name):
        if "icccm" in name:
            raise OSError(name)

    monkeypatch.setattr(system_libraries.ctypes, "CDLL", load_library)
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    with pytest.raises(InputError, match=r"libxcb-icccm\.so\.4.*apt-get install libxcb-icccm4$"):
        system_libraries.check_system_requirements()
