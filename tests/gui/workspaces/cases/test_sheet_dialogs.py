"""Tests of File > Import, paste, File > Export and the batch dialog."""

import threading

import pytest
from PySide6.QtGui import QGuiApplication

from gui.actions.batch import BatchDialog
from gui.actions.sheet_import import import_sheet
from scoring.importing.sheets.reader import import_case
from scoring.series.protocol import ProtocolOptions
from scoring.tables.reader import read_table


@pytest.fixture
def queue_import_action(qtbot, dialog_driver):
    """Return a function that queues an action to run in the import dialog after the sheet is
    read.
    """

    def queue_action(action):
        def fill_dialog(dialog):
            qtbot.waitUntil(lambda: not dialog.job_bar.is_running)
            action(dialog)

        dialog_driver.form_handlers.append(fill_dialog)

    return queue_action


def test_import_previews_sheet_and_requires_system(
    shell, trigger_menu_action, dialog_driver, queue_import_action, sheet_directory
):
    def interact(dialog):
        assert dialog.preview.table.table.rows[-1] == ["Subtotal", "-5", "-2", "-4", "+1"]
        assert "written as +2" in dialog.preview.notices.text()
        assert not dialog.accept_button.isEnabled()
        dialog.options.system.select_value("utah")
        assert dialog.preview.result.text() == "Deception indicated (DI), grand total -10"

    dialog_driver.paths.append(sheet_directory / "wrong-total.csv")
    queue_import_action(interact)
    trigger_menu_action("import_sheet")
    series = shell.document.series
    assert (series.protocol.system, series.compute_result().grand_total) == ("utah", -10)
    assert shell.document.is_modified


def test_import_reports_and_blocks_out_of_scale_score(shell, queue_import_action, sheet_directory):
    def interact(dialog):
        dialog.options.system.select_value("utah")
        assert dialog.accept_button.isEnabled()
        dialog.options.protocol_form.system.select_value("ess")
        assert "row 6: Chart 2, EDA, R2" in dialog.preview.error_label.text()
        assert dialog.preview.table.table.rows

    queue_import_action(interact)
    import_sheet(shell, sheet_directory / "bad-eda.csv")
    assert shell.document.series.sheet.is_blank


def test_import_reports_missing_header_row(shell, queue_import_action, tmp_path):
    (tmp_path / "x.csv").write_text("Dear colleague")
    error_messages = []
    queue_import_action(lambda dialog: error_messages.append(dialog.preview.error_label.text()))
    import_sheet(shell, tmp_path / "x.csv")
    assert "x.csv has no header row" in error_messages[0]


def test_paste_fills_current_series_as_one_undo_step(shell, queue_import_action, sheet_directory):
    original_case = shell.document.case
    QGuiApplication.clipboard().setText(
        (sheet_directory / "pasted-from-word.txt").read_text("utf-16")
    )
    queue_import_action(lambda dialog: None)
    shell.get_workspace("score").editor.grid.paste_scores()
    series = shell.document.series
    assert (series.id, series.protocol) == (
        original_case.series[0].id,
        original_case.series[0].protocol,
    )
    assert series.compute_result().subtotals == (-5, -2, -4, 1)
    shell.document.undo()
    assert shell.document.case == original_case


def test_import_adds_exportable_series_and_prompts_before_replacing(
    shell, trigger_menu_action, dialog_driver, queue_import_action, sheet_directory, tmp_path
):
    def add_as_series(dialog):
        dialog.options.system.select_value("ess")
        dialog.options.chart_count.select_value(4)
        dialog.destination.select_value("series")

    queue_import_action(add_as_series)
    import_sheet(shell, sheet_directory / "subtotals.csv")
    case = shell.document.case
    assert [series.name for series in case.series] == ["Series 1", "Series 2"]
    assert shell.document.series.compute_result().chart_count == 4

    dialog_driver.paths.append(tmp_path / "s.xlsx")
    trigger_menu_action("export_sheet")
    reimported_case = import_case(
        tmp_path / "s.xlsx", ProtocolOptions(system="ess"), allow_incomplete=True
    )
    assert [series.sheet for series in reimported_case.series] == [
        series.sheet for series in case.series
    ]

    queue_import_action(lambda dialog: dialog.options.system.select_value("ess"))
    dialog_driver.answers.append(None)
    import_sheet(shell, sheet_directory / "sensors.csv")
    assert "unsaved changes" in dialog_driver.messages[-1]
    assert shell.document.case == case


@pytest.fixture
def batch_dialog(shell, dialog_driver, sheet_directory):
    dialog = BatchDialog(shell)
    dialog.show()
    dialog_driver.paths.append(sheet_directory)
    dialog.choose_directory_button.click()
    return dialog


def test_batch_dialog_scores_displays_and_saves_results(
    batch_dialog, qtbot, dialog_driver, tmp_path
):
    def click_and_wait(button):
        button.click()
        qtbot.waitUntil(lambda: not batch_dialog.job_bar.is_running)

    click_and_wait(batch_dialog.score_button)
    assert "never guessed" in batch_dialog.error_label.text()
    batch_dialog.options.system.select_value("ess")
    click_and_wait(batch_dialog.score_button)
    assert batch_dialog.summary.text().startswith(
        "19 examinations: 12 DI, 2 NDI, 1 INC and 4 with a"
    )
    batch_dialog.problems_only_checkbox.click()
    assert len(batch_dialog.table.table.rows) == 5
    batch_dialog.table.selectRow(1)
    assert "Chart 2, EDA, R2" in batch_dialog.remark_label.text()
    dialog_driver.paths.append(tmp_path / "r.xlsx")
    click_and_wait(batch_dialog.save_button)
    assert len(read_table(tmp_path / "r.xlsx").rows) == 19
    batch_dialog.options.protocol_form.rule.select_value("gtr")
    assert not batch_dialog.save_button.isEnabled()


def test_batch_dialog_close_cancels_running_job(
    batch_dialog, shell, dialog_driver, tmp_path, monkeypatch, wait_for_jobs
):
    started, resume = threading.Event(), threading.Event()

    def render_pdf(_case):
        started.set()
        resume.wait(5)
        return b"%PDF-"

    monkeypatch.setattr("gui.actions.batch.create_batch_renderer", lambda *_: render_pdf)
    batch_dialog.options.system.select_value("ess")
    batch_dialog.reports_checkbox.click()
    dialog_driver.paths.append(tmp_path)
    batch_dialog.score_button.click()
    assert started.wait(5)
    dialog_driver.answers.append(True)
    batch_dialog.reject()
    resume.set()
    wait_for_jobs()
    assert batch_dialog.batch is None
    assert len(list(tmp_path.glob("*.pdf"))) == 1


@pytest.mark.parametrize("format_first", [True, False])
def test_import_uses_protocol_of_selected_format(
    shell, queue_import_action, tmp_path, format_first
):
    (tmp_path / "zone.csv").write_text("R5,R7,R10\n5,4,-3")

    def interact(dialog):
        steps = [
            (dialog.options.format, ("Federal zone", "single")),
            (dialog.options.system, "utah"),
        ]
        for combo, value in steps if format_first else steps[::-1]:
            combo.select_value(value)
        assert dialog.preview.result.text() == "Deception indicated (DI), -3 on R10"

    queue_import_action(interact)
    import_sheet(shell, tmp_path / "zone.csv")
    series = shell.document.series
    assert (series.format, series.protocol.name) == ("Federal zone", "Federal zone comparison")


def test_import_allows_protocol_change_and_rejects_mismatched_format(
    shell, queue_import_action, sheet_directory
):
    def interact(dialog):
        options = dialog.options
        options.system.select_value("ess")
        options.format.select_value(("DLST", "multiple"))
        assert "has 2 relevant questions, not 4" in dialog.preview.error_label.text()
        assert not dialog.accept_button.isEnabled()
        options.format.select_value(("AFMGQT", "single"))
        options.protocol_form.issue.select_value("multiple")
        assert options.protocol_form.protocol_options.name == "ESS-Multinomial subtotal"
        options.protocol_form.system.select_value("ess")

    queue_import_action(interact)
    import_sheet(shell, sheet_directory / "questions.csv")
    series = shell.document.series
    assert (series.format, series.protocol.system, series.protocol.rule) == ("AFMGQT", "ess", "ssr")


def test_batch_selects_format_protocol_by_question_count(
    shell, qtbot, dialog_driver, sheet_directory
):
    dialog = BatchDialog(shell)
    dialog_driver.paths.append(sheet_directory / "many-exams.csv")
    dialog.choose_table_button.click()
    dialog.options.format.select_value(("AFMGQT", "single"))
    dialog.options.system.select_value("ess")
    dialog.score_button.click()
    qtbot.waitUntil(lambda: dialog.batch is not None)
    protocols = dialog.batch.results.get_column("protocol").to_list()
    assert (protocols[0], protocols[-1]) == ("ess single tsr -4/+5/-10", "essm single tsr -3/+3/-7")
