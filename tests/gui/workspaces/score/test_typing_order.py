from copy import replace

from gui.widgets.sheet.model import list_cells_in_typing_order
from scoring.cases.preferences import read_preferences
from scoring.series.sheet import CellIndex, create_blank_sheet


def test_downward_entry_fills_by_question_and_is_persisted(shell, score_workspace, type_scores):
    score_workspace.editor.direction.select_value("down")
    type_scores("-1-20" + "021" + "*0-1" + "12//" + "121" + "1")
    first_chart, second_chart, _ = shell.document.series.sheet.scores
    assert first_chart == ((-1, 0, "A", 1), (-2, 2, 0, 2), (0, 1, -1, 1))
    assert (second_chart[0][0], score_workspace.editor.grid.current_cell_index) == (
        1,
        CellIndex(1, 1, 0),
    )
    assert read_preferences().series_defaults.direction == "down"


def test_downward_entry_follows_question_order_per_chart(shell, score_workspace, type_scores):
    orders = ["R1 R2 R3 R4", "R2 R3 R4 R1", "R3 R4 R1 R2", "R4 R1 R2 R3"]
    series = replace(shell.document.series, orders=tuple(tuple(order.split()) for order in orders))
    shell.document.edit_series(series)
    score_workspace.editor.direction.select_value("down")
    type_scores(("121" + "000" * 3) * 4)
    eda_rows = [chart[1] for chart in shell.document.series.sheet.scores]
    assert eda_rows == [(2, 0, 0, 0), (0, 2, 0, 0), (0, 0, 2, 0), (0, 0, 0, 2)]


def test_entry_order_with_mismatched_questions_skips_no_cell():
    sheet = create_blank_sheet(("R1", "R2"), "question")
    cell_indexes = list_cells_in_typing_order(sheet, "down", [(1, 0), (2, 1, 0)])
    assert [cell_index.question for cell_index in cell_indexes] == [1, 0, 0, 1, 0, 1]
