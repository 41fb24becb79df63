"""Tests that a score on a tracing marked as an artifact is flagged, listed and printed."""

from copy import replace

import pytest
from PySide6.QtWidgets import QLabel

from scoring.charts.cell_locations import locate_cells
from scoring.charts.marked_scores import find_marked_scores
from scoring.charts.setup import Artifact
from scoring.series.reshape import convert_to_level
from scoring.series.sheet import CellIndex
from scoring.store.case_file import write_case
from scoring.store.charts import load_charts

MARKED_CELL = CellIndex(1, 1, 0)
EXPECTED_LINE = 'Chart 2, EDA, R5 is -2. R5 on chart 2 is marked "Movement" from'


def mark_case(case, select=lambda spot: [spot.relevant], channels=("eda",)):
    """Score every cell, and mark the questions that `select` returns for R5 on chart 2."""
    series = case.series[0]
    spot = locate_cells(load_charts(series.charts, case.attachments), series.sheet.labels)[1, 0]
    artifacts = tuple(
        Artifact(
            begin=presentation.onset + 2,
            end=presentation.onset + 4,
            channels=channels,
            reason="Movement",
        )
        for presentation in select(spot)
    )
    charts = list(series.charts)
    charts[1] = replace(charts[1], setup=replace(charts[1].setup, artifacts=artifacts))
    cells = {index: (0, -2, -1)[index.row] for index, _ in series.sheet.iter_cells()}
    sheet = series.sheet.with_cells(cells)
    return case.with_series(replace(series, sheet=sheet, charts=tuple(charts)))


def find_cells(case, level="sensor"):
    series = case.series[0]
    charts = load_charts(series.charts, case.attachments)
    return list(find_marked_scores(convert_to_level(series.sheet, level), charts))


@pytest.mark.parametrize(
    ("level", "expected"),
    [("sensor", MARKED_CELL), ("question", CellIndex(1, 0, 0)), ("subtotal", CellIndex(0, 0, 0))],
)
def test_find_marked_scores_returns_cell_at_each_level(zone_case, level, expected):
    assert find_cells(mark_case(zone_case), level) == [expected]


def test_find_marked_scores_maps_one_pneumo_to_respiration_row(zone_case):
    assert find_cells(mark_case(zone_case, channels=("lower",))) == [CellIndex(1, 0, 0)]


def test_find_marked_scores_needs_every_comparison_marked(zone_case):
    assert MARKED_CELL in find_cells(mark_case(zone_case, lambda spot: spot.comparisons))
    assert MARKED_CELL not in find_cells(mark_case(zone_case, lambda spot: spot.comparisons[:1]))


def test_sheet_flags_marked_score_until_it_is_an_artifact(shell, open_tracings, zone_case, qtbot):
    grid = open_tracings(mark_case(zone_case)).editor.grid
    assert grid.model().highlights == {MARKED_CELL: "amber"}
    grid = shell.show_workspace("score").editor.grid
    assert 'marked "Movement"' in grid.model().notes[MARKED_CELL]
    grid.select_cell(MARKED_CELL)
    qtbot.keyClick(grid, "A")
    assert (grid.model().highlights, grid.model().notes) == ({}, {})


def test_finalize_dialog_lists_marked_score_and_protocol(
    shell, zone_case, dialog_driver, trigger_menu_action
):
    texts = []

    def read_labels(dialog):
        texts.extend(label.text() for label in dialog.findChildren(QLabel))
        dialog.reject()

    shell.document.load(mark_case(zone_case))
    dialog_driver.form_handlers.append(read_labels)
    trigger_menu_action("finalize")
    assert any(text.startswith(EXPECTED_LINE) for text in texts)
    assert f"Protocol: {zone_case.series[0].protocol}." in texts


@pytest.mark.parametrize("layout", ["full", "letter"])
def test_finalize_command_and_report_state_marked_score_and_protocol(
    zone_case, run_cli, tmp_path, read_pdf_pages, layout
):
    write_case(path := tmp_path / "a.cutscore", mark_case(zone_case))
    output = " ".join(run_cli("finalize", path).stdout.split())
    assert run_cli("report", path, "--layout", layout, "-o", tmp_path / "a.pdf").exit_code == 0
    for text in (output, " ".join(read_pdf_pages(tmp_path / "a.pdf"))):
        assert EXPECTED_LINE in text
        assert f"Protocol: {zone_case.series[0].protocol}." in text
