from copy import replace

import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from gui.actions.chart_import import commands
from gui.workspaces.charts.pages import export_charts
from scoring.charts.formats.ncca_writer import format_ncca_file_name, write_ncca
from scoring.importing.example_charts import create_chart_example
from scoring.store.attachments import read_attachment
from tests.support.cases import build_case
from tests.support.charts import (
    DLST_LABELS,
    build_recording,
    build_synthetic_questions,
    write_charts,
)

UTAH_LABELS = ["N1", "C4", "R5", "R6", "C7", "R8", "R9", "C10"]


def accept_defaults(dialog):
    pass


def get_first_page(dialog):
    return next(iter(dialog.pages.values()))


@pytest.fixture
def import_chart_files(shell, dialog_driver, trigger_menu_action):
    def import_chart_files(paths, *forms):
        dialog_driver.paths.append(list(paths))
        dialog_driver.form_handlers += forms
        trigger_menu_action("import_charts")
        assert not dialog_driver.form_handlers
        return shell.document.series

    return import_chart_files


def test_drop_directory_creates_case_with_matching_format(shell, dialog_driver, tmp_path, qtbot):
    paths = write_charts(tmp_path / "charts")
    (tmp_path / "charts" / "notes.txt").write_text("Notes")
    (tmp_path / "charts" / "D&-INVENTED-1.04A").write_bytes(paths[0].read_bytes()[:50_000])
    Image.new("L", (20, 20)).save(tmp_path / "charts" / "page.png")

    def check_dialog(dialog):
        assert "D&-INVENTED-1.04A, line" in dialog.read_errors_label.text()
        assert "notes.txt" in dialog.notes_label.text()
        assert get_first_page(dialog).kind_boxes["SY3"].currentText() == "Symptomatic"

    dialog_driver.form_handlers += [check_dialog, accept_defaults]
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(tmp_path / "charts")])
    drop_event = QDropEvent(QPointF(), Qt.CopyAction, mime_data, Qt.LeftButton, Qt.NoModifier)
    assert shell.file_controller.eventFilter(shell, drop_event)
    qtbot.waitUntil(lambda: bool(shell.document.series.charts))
    series, attachments = shell.document.series, shell.document.case.attachments
    assert (series.format, series.sheet.labels) == ("Federal zone", ("R5", "R7", "R10"))
    assert series.protocol.name == "ESS-Multinomial two-stage"
    assert [read_attachment(attachment) for attachment in attachments[:3]] == [
        path.read_bytes() for path in paths
    ]
    assert [attachment.kind for attachment in attachments] == ["chart"] * 3 + ["printout"]
    assert shell.document.is_modified


def test_open_dlst_chart_creates_three_presentations(shell, dialog_driver, tmp_path):
    dialog_driver.form_handlers += [accept_defaults, accept_defaults]
    shell.open_case(
        write_charts(tmp_path, build_synthetic_questions(DLST_LABELS), chart_count=1)[0]
    )
    series = shell.document.series
    assert (series.format, series.protocol.issue) == ("DLST", "multiple")
    assert (series.sheet.labels, len(series.sheet.scores)) == (("R1", "R2"), 3)
    assert " ".join(series.orders[0]) == "N1 N2 SA3 C1 R1 R2 C2 R1 R2 C1 R1 R2 C2"


def test_import_requires_mapping_of_unknown_channel_and_label(import_chart_files, tmp_path):
    chart_recording = build_recording(build_synthetic_questions(["C4", "R5", "KEY", "C6"]))
    signals = {
        name.replace("PPG1", "Aux01"): signal for name, signal in chart_recording.signals.items()
    }
    (path := tmp_path / format_ncca_file_name(chart_recording)).write_bytes(
        write_ncca(replace(chart_recording, signals=signals))
    )

    def assign_channel_and_label(dialog):
        page = get_first_page(dialog)
        page.destination.select_value("new")
        assert "Aux01" in dialog.error_label.text()
        page.channel_boxes["Aux01"].select_value("vasomotor")
        assert "KEY" in dialog.error_label.text()
        assert not dialog.accept_button.isEnabled()
        page.kind_boxes["KEY"].select_value("relevant")

    series = import_chart_files(
        [path],
        assign_channel_and_label,
        lambda dialog: next(iter(dialog.protocol_buttons.values())).click(),
    )
    assert series.charts[0].setup.channels["vasomotor"] == "Aux01"
    assert set(series.sheet.labels) == {"KEY", "R5"}


def test_import_keeps_scores_in_mapped_columns(shell, import_chart_files, tmp_path):
    shell.document.load(case := build_case(), is_modified=True)
    original_series = case.series[0]

    def map_columns(dialog):
        page = get_first_page(dialog)
        assert not dialog.accept_button.isEnabled()
        page.destination.select_value(original_series.id)
        page.refresh()
        for label, column in {"R5": "R2", "R6": "R1", "R8": "R3", "R9": "R3"}.items():
            page.column_boxes[label].select_value(column)
        assert "cannot share" in dialog.error_label.text()
        page.column_boxes["R9"].select_value("R4")
        dialog.confirm_checkbox.setChecked(True)

    series = import_chart_files(
        write_charts(tmp_path, build_synthetic_questions(UTAH_LABELS)), map_columns
    )
    assert series.sheet == replace(original_series.sheet, labels=("R6", "R5", "R8", "R9"))
    assert (series.protocol, series.format) == (original_series.protocol, original_series.format)


def test_remove_chart_requires_confirmation_and_keeps_scores(
    shell, dialog_driver, trigger_menu_action
):
    shell.document.load(case := create_chart_example())
    original_series = case.series[0]

    def remove_chart(dialog):
        get_first_page(dialog).position_boxes[original_series.charts[0].sha256].select_value("out")
        assert "was chart 2, and no score moves with it" in dialog.warnings_label.text()
        assert not dialog.accept_button.isEnabled()
        dialog.confirm_checkbox.click()

    dialog_driver.form_handlers.append(remove_chart)
    trigger_menu_action("set_up_charts")
    series = shell.document.series
    assert (series.charts, series.sheet) == (original_series.charts[1:], original_series.sheet)
    assert series.orders == original_series.orders[1:]
    assert shell.document.case.attachments == case.attachments[1:]
    trigger_menu_action("undo")
    assert shell.document.case == case


def test_import_attaches_acquaintance_test_and_setup_removes_it(
    shell, dialog_driver, trigger_menu_action, import_chart_files, tmp_path
):
    shell.document.load(case := build_case(), is_modified=True)
    import_chart_files(
        write_charts(tmp_path, build_synthetic_questions(["1", "2", "3", "4"]), chart_count=1),
        accept_defaults,
    )
    assert shell.document.case.series == case.series
    assert len(shell.document.case.attachments) == 1

    def remove_chart(dialog):
        get_first_page(dialog).destination.select_value("out")
        dialog.confirm_checkbox.click()

    dialog_driver.form_handlers.append(remove_chart)
    trigger_menu_action("set_up_charts")
    assert not shell.document.case.attachments


def test_import_canceled_at_protocol_leaves_case_unchanged(shell, import_chart_files, tmp_path):
    case = shell.document.case
    import_chart_files(
        write_charts(tmp_path, chart_count=1), accept_defaults, lambda dialog: dialog.reject()
    )
    assert shell.document.case is case


def test_example_button_opens_case_whose_charts_export(
    shell, dialog_driver, tmp_path, read_pdf_pages
):
    score_workspace = shell.get_workspace("score")
    assert score_workspace.tour_button.isVisible()
    score_workspace.tour_button.click()
    assert (shell.current_workspace, len(shell.document.series.charts)) == ("charts", 3)
    dialog_driver.paths.append(pdf := tmp_path / "charts.pdf")
    export_charts(shell)
    assert len(read_pdf_pages(pdf)) == 6
    assert not shell.show_workspace("score").tour_button.isVisible()


@pytest.mark.parametrize("workspace", ["score", "details", "charts", "report"])
def test_chart_drop_is_accepted_across_window(shell, qtbot, tmp_path, monkeypatch, workspace):
    dropped_paths = []
    monkeypatch.setattr(commands, "import_charts", lambda _, paths: dropped_paths.append(paths))
    shell.document.load(create_chart_example())
    shell.show_workspace(workspace)
    QApplication.processEvents()
    mime_data, window = QMimeData(), shell.windowHandle()
    mime_data.setUrls([QUrl.fromLocalFile(path) for path in write_charts(tmp_path, chart_count=2)])
    points = [QPoint(x, y) for x in range(60, 1280, 230) for y in range(40, 700, 55)]
    rejecting_widgets = []
    for point in points:
        event_args = (Qt.CopyAction, mime_data, Qt.LeftButton, Qt.NoModifier)
        for event_type in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
            QApplication.sendEvent(window, event_type(QPointF(point), *event_args))
        QApplication.processEvents()
        if not dropped_paths:
            rejecting_widgets.append(type(shell.childAt(point)).__name__)
        dropped_paths.clear()
    assert not rejecting_widgets


def test_import_dialog_previews_chart(import_chart_files, tmp_path, monkeypatch):
    displayed_labels = []

    def record_labels(dialog):
        displayed_labels.append(
            [presentation.label for presentation in dialog.panel.chart_viewport.chart.questions]
        )
        assert not dialog.grab().isNull()

    def open_viewer(dialog):
        next(iter(get_first_page(dialog).view_buttons.values())).click()
        dialog.reject()

    monkeypatch.setattr("gui.dialogs.chart_viewer.ChartViewerDialog.exec", record_labels)
    import_chart_files(
        write_charts(tmp_path, build_synthetic_questions(["1", "KEY"]), chart_count=1), open_viewer
    )
    assert displayed_labels == [["1", "KEY"]]
