import io
from copy import replace

import pytest
from PIL import Image
from PySide6.QtWidgets import QCheckBox

from gui.reports.content.review.summary import format_review_kind
from gui.workspaces.review.blind_charts import BlindChartsPanel
from scoring.series.sheet import CellIndex
from scoring.store.attachments import create_attachment, read_attachment
from scoring.store.blind_copies import read_blind_copy, write_blind_copy
from scoring.store.case_file import write_case
from tests.support.cases import build_case, build_review
from tests.support.charts import (
    build_blind_copy,
    build_case_from_recordings,
    build_short_recordings,
)


def begin_review(shell, dialog_driver, path):
    dialog_driver.form_handlers.append(lambda dialog: dialog.name_edit.setText("Invented Reviewer"))
    shell.open_case(path)
    page = shell.get_workspace("review").rescoring_page
    return page, page.findChild(BlindChartsPanel)


@pytest.mark.parametrize(("recorded_count", "expected_count"), [(3, 3), (5, 4)])
def test_blind_copy_shows_three_charts_until_more_are_requested(
    shell, dialog_driver, qtbot, tmp_path, recorded_count, expected_count
):
    write_blind_copy(
        path := tmp_path / "a.cutscore-review",
        build_blind_copy(build_case_from_recordings(build_short_recordings(recorded_count))),
    )
    page, charts_panel = begin_review(shell, dialog_driver, path)
    assert (charts_panel.scoring_view.tabs.count(), len(page.draft.sheet.scores)) == (3, 3)
    assert (charts_panel.request_button.isVisible(), charts_panel.request_button.isEnabled()) == (
        True,
        False,
    )
    qtbot.keyClicks(page.editor.grid, "0")
    assert page.editor.grid.current_cell_index == CellIndex(0, 1, 0)
    qtbot.keyClicks(page.editor.grid, "0" * 17)
    assert (charts_panel.request_button.isEnabled(), charts_panel.reply_label.text()) == (True, "")
    charts_panel.request_button.click()
    assert (charts_panel.scoring_view.tabs.count(), len(page.draft.sheet.scores)) == (
        expected_count,
        expected_count,
    )
    assert ("Nothing more" in charts_panel.reply_label.text()) == (recorded_count == 3)
    assert (page.editor.grid.current_cell_index.chart, charts_panel.scoring_view.source) == (
        expected_count - 1,
        expected_count,
    )
    page.editor.grid.select_cell(CellIndex(0, 0, 0))
    qtbot.keyClicks(page.editor.grid, "1")
    rescoring = page.draft.to_rescoring("Stopped")
    assert (rescoring.chart_requests, rescoring.late_change_count) == ((recorded_count > 3,), 1)
    case = build_case()
    review = replace(build_review(case), rescoring=rescoring)
    case = replace(case, reviews=(review,))
    assert "made 1 request for another chart" in format_review_kind(case, review)
    assert "changed 1 earlier score." in format_review_kind(case, review)
    dialog_driver.answers.append("discard")
    page.leave_button.click()


def test_blind_copy_includes_only_checked_printouts(
    shell, dialog_driver, trigger_menu_action, run_cli, tmp_path
):
    printouts = []
    for shade in (0, 255):
        Image.new("L", (9, 9), shade).save(buffer := io.BytesIO(), "PNG")
        printouts.append(create_attachment(f"Smith {shade}.png", buffer.getvalue(), "printout"))
    case = build_case_from_recordings(build_short_recordings(1))
    path, copy_path = tmp_path / "a.cutscore", tmp_path / "b.cutscore-review"
    write_case(path, replace(case, attachments=(*case.attachments, *printouts)))
    assert run_cli("blind", path, "-o", copy_path).exit_code == 0
    assert [attachment.kind for attachment in read_blind_copy(copy_path).attachments] == ["chart"]
    assert "no printout named" in run_cli("blind", path, "-o", copy_path, "--printout", "x").stderr

    shell.open_case(path)
    dialog_driver.form_handlers.append(lambda dialog: dialog.findChildren(QCheckBox)[1].click())
    dialog_driver.paths.append(copy_path := tmp_path / "c.cutscore-review")
    trigger_menu_action("write_blind_copy")
    _, sent_printout = read_blind_copy(copy_path).attachments
    assert read_attachment(sent_printout) == read_attachment(printouts[1])
    assert b"Smith" not in copy_path.read_bytes()
    assert (
        begin_review(shell, dialog_driver, copy_path)[1].scoring_view.tabs.tabText(1)
        == "Printout 1"
    )
