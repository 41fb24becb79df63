"""Tests of DLST, which has one chart with three or four presentations."""

import pytest

from gui.actions.series import BreakdownDialog
from scoring.series.reshape import reshape_sheet


@pytest.fixture(autouse=True)
def _dlst_format(shell, dialog_driver):
    dialog_driver.form_handlers.append(lambda _: None)
    shell.case_bar.format.select_value("DLST")


def test_dlst_grid_and_messages_use_presentation_term(score_workspace, type_scores):
    editor = score_workspace.editor
    type_scores("001")
    assert editor.grid.model().index(0, 0).data() == "Presentation 1"
    assert editor.message.text().startswith("Presentation 1, EDA, R1: +1 is not allowed")
    assert "Presentation 1, EDA, R1. A result needs at least 3 complete presentations" in (
        score_workspace.result_panel.summary_label.text()
    )
    type_scores("/" + "0" * 16)
    assert "allows a fourth on the same chart" in score_workspace.result_panel.notices_label.text()
    type_scores("0" * 7)
    assert (len(editor.sheet.scores), editor.add_chart_button.isEnabled()) == (4, False)
    assert "The sheet ends here" in editor.message.text()


def test_dlst_report_uses_presentation_term(
    type_scores, dialog_driver, trigger_menu_action, tmp_path, read_pdf_pages
):
    type_scores("0" * 18 + "*12211")
    dialog_driver.paths.append(tmp_path / "report.pdf")
    trigger_menu_action("export_pdf")
    text = " ".join(read_pdf_pages(tmp_path / "report.pdf"))
    for expected in (
        "Over 4 presentations on one chart",
        "After three presentations",
        "Presentation 4, Respiration, R1",
        "3 presentations, then up to 4",
    ):
        assert expected in text
    assert "Chart " not in text
    assert "up to 5" not in text


def test_breakdown_of_inconclusive_series_defaults_to_lowest_question(
    shell, type_scores, dialog_driver
):
    type_scores("002000" * 3)
    assert shell.document.series.compute_result().question_outcomes == ("NDI", "INC")
    dialog_driver.form_handlers += [lambda _: None] * 2
    BreakdownDialog(shell).run()
    assert shell.document.series.relation.question == 1


@pytest.mark.parametrize(
    ("score_count", "expected_format", "expected_chart_count"),
    [(24, "DLST", 4), (30, "You-Phase", 5)],
)
def test_change_to_dlst_rejects_five_scored_charts(
    shell,
    score_workspace,
    type_scores,
    dialog_driver,
    score_count,
    expected_format,
    expected_chart_count,
):
    dialog_driver.form_handlers += [lambda _: None] * 2
    shell.case_bar.format.select_value("You-Phase")
    type_scores("0" * score_count)
    shell.document.edit_series(
        shell.document.series.with_revision(
            "", sheet=reshape_sheet(score_workspace.editor.sheet, chart_count=5)
        )
    )
    shell.case_bar.format.select_value("DLST")
    series = shell.document.series
    assert (series.format, len(series.sheet.scores)) == (expected_format, expected_chart_count)
    assert any("at most 4 presentations" in message for message in dialog_driver.messages) == (
        expected_chart_count == 5
    )
