"""Tests of import overrides that resolve errors in the import preview and the batch dialog."""

import pytest

from gui.actions.batch import BatchDialog
from gui.actions.sheet_import import import_sheet
from gui.widgets.sheet.override_editor import ImportOverridesEditor
from scoring.importing.sheets.overrides import EXCLUDED, QUESTION


@pytest.fixture
def import_file(qtbot, shell, dialog_driver):
    """Return a function that imports a file, running each step after the previous read finishes."""

    def run_import(path, *steps):
        def fill_dialog(dialog):
            dialog.options.system.select_value("ess")
            for step in steps:
                qtbot.waitUntil(lambda: not dialog.job_bar.is_running)
                step(dialog)
            qtbot.waitUntil(lambda: not dialog.job_bar.is_running)

        dialog_driver.form_handlers.append(fill_dialog)
        import_sheet(shell, path)
        return shell.document

    return run_import


def test_import_applies_column_and_row_overrides(import_file, tmp_path):
    (tmp_path / "s.csv").write_text("Chart,R1,R2,Odd\n1,-1,2,3\n2,0,0,1\n\n3,0,0,0\nold,3,3,3")

    def override_column(dialog):
        assert '"Odd" may or may not' in dialog.preview.error_label.text()
        assert dialog.preview.override_editor.isVisibleTo(dialog)
        dialog.preview.override_editor.cells.setCurrentCell(4, 3)
        dialog.preview.override_editor.column_kind.select_value(QUESTION)

    def override_row(dialog):
        assert 'row 6: "old"' in dialog.preview.error_label.text()
        assert not dialog.accept_button.isEnabled()
        dialog.preview.override_editor.row_kind.select_value(EXCLUDED)

    series = import_file(tmp_path / "s.csv", override_column, override_row).series
    assert (series.sheet.labels, series.compute_result().subtotals) == (
        ("R1", "R2", "Odd"),
        (-1, 2, 4),
    )
    assert series.import_notices == ("Left out as you chose: row 6.",)


def test_import_excludes_hidden_rows_on_request(import_file, sheet_directory):
    def exclude_hidden_rows(dialog):
        assert "hidden from view: row 5" in dialog.preview.error_label.text()
        assert dialog.preview.override_editor.hidden.isVisibleTo(dialog)
        dialog.preview.override_editor.hidden.select_value("exclude")

    assert (
        import_file(
            sheet_directory.parent / "awkward_sheets" / "hidden-row.xlsx", exclude_hidden_rows
        )
        .series.compute_result()
        .outcome
        == "DI"
    )


def test_import_applies_encoding_override(import_file, sheet_directory):
    def choose_encoding(dialog):
        assert "not Unicode" in dialog.preview.notices.text()
        assert dialog.preview.override_editor.encoding.isVisibleTo(dialog)
        dialog.preview.override_editor.encoding.select_value("cp1252")

    case = import_file(
        sheet_directory.parent / "awkward_sheets" / "western-name.csv", choose_encoding
    ).case
    assert case.details.examinee == "Määttä"


def test_batch_applies_column_override(qtbot, shell, dialog_driver, tmp_path):
    (tmp_path / "s.csv").write_text("Exam,R1,R2,Room\nX,-5,-4,12\nY,4,4,3")
    dialog = BatchDialog(shell)
    qtbot.addWidget(dialog)
    dialog_driver.paths.append(tmp_path / "s.csv")
    dialog.choose_table_button.click()
    dialog.options.system.select_value("ess")

    def exclude_column(form):
        editor = form.findChild(ImportOverridesEditor)
        editor.cells.setCurrentCell(0, 3)
        editor.column_kind.select_value(EXCLUDED)

    dialog_driver.form_handlers.append(exclude_column)
    dialog.overrides_button.click()
    dialog.score_button.click()
    qtbot.waitUntil(lambda: dialog.batch is not None)
    assert (dialog.batch.outcome_counts["DI"], dialog.batch.outcome_counts["NDI"]) == (1, 1)
