import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QLineEdit, QScrollArea

from gui.workspaces.accuracy.bootstrap import EXAMPLE_PATH
from gui.workspaces.accuracy.workspace import PAGE_FACTORIES
from montecarlo.design import Design
from scoring.cases.examples import load_example_cases
from scoring.series.named_protocols import find_protocol
from scoring.series.reference import read_reference
from scoring.series.rules import Cutscores
from tests.support.tabs import get_built_page, open_tab
from tests.support.waiting import wait_for_layout


@pytest.fixture
def open_page(shell, qtbot):
    def open_named_page(name):
        page = open_tab(shell.show_workspace("accuracy").tabs, name)
        qtbot.waitUntil(page.isVisible)
        return page

    return open_named_page


@pytest.fixture
def click_and_wait(shell, wait_for_jobs):
    def run_until_idle(button=None):
        if button:
            button.click()
        wait_for_jobs()

    return run_until_idle


def get_cell_value(view, name, column=1):
    return next(row[column] for row in view.table.rows if row[0] == name)


def test_workspace_builds_only_visible_page(shell):
    tabs = shell.show_workspace("accuracy").tabs
    assert list(tabs.built_pages.values()) == [get_built_page(tabs, "Explore")]


def test_explore_metrics_update_when_controls_change(open_page):
    explore = open_page("Explore")
    assert get_cell_value(explore.table, "Sensitivity").startswith(".811")
    explore.panel.form.system.select_value("utah")
    explore.panel.form.rule.select_value("gtr")
    explore.panel.charts.select_value(Design(5))
    assert get_cell_value(explore.table, "Sensitivity").startswith(".904")
    assert not explore.subtotal.isVisible()
    explore.panel.base_rate.setValue(10)
    assert get_cell_value(explore.table, "PPV").startswith(".63")


def test_explore_multiple_issue_adds_one_lie_column(open_page):
    explore = open_page("Explore")
    form = explore.panel.form
    form.system.select_value("utah")
    form.issue.select_value("multiple")
    form.correction.select_value("both")
    assert [get_cell_value(explore.table, "Sensitivity", column)[:4] for column in (1, 2)] == [
        ".467",
        ".185",
    ]


def test_explore_drag_moves_cutscore_without_editing_case(shell, open_page):
    explore, original_case = open_page("Explore"), shell.document.case
    wait_for_layout(shell)
    view = explore.curves

    def get_score_position(score):
        projection = view.figure_layout.projection
        return QPointF(projection.project_x(score), projection.area.bottom - 30).toPoint()

    QTest.mouseMove(view.viewport(), get_score_position(-4))
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=get_score_position(-4))
    for score in (-6, -8, -9):
        QTest.qWait(15)  # pyqtgraph drops mouse moves that are under 10 ms apart.
        QTest.mouseMove(view.viewport(), get_score_position(score))
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=get_score_position(-9))
    assert explore.exploration.accuracy.protocol.cutscores == Cutscores(-9, 5, -10)
    assert shell.document.case == original_case

    QTest.qWait(15)  # pyqtgraph drops mouse moves that are under 10 ms apart.
    axis_end, beyond_edge = view.figure.x.high, get_score_position(500)
    QTest.mouseMove(view.viewport(), get_score_position(5))
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=get_score_position(5))
    for offset in range(5):
        QTest.qWait(15)  # pyqtgraph drops mouse moves that are under 10 ms apart.
        QTest.mouseMove(view.viewport(), beyond_edge + QPoint(offset, 0))
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=beyond_edge)
    assert explore.exploration.accuracy.protocol.cutscores.truthful == round(axis_end)


def test_explore_marks_open_case_total_only_on_matching_reference(shell, open_page):
    shell.document.load(next(iter(load_example_cases().values())).build_case())
    explore = open_page("Explore")

    def get_marked_scores():
        return [
            mark.text
            for mark in explore.curves.figure.marks
            if getattr(mark, "is_emphasized", False)
        ]

    assert get_marked_scores() == ["Open case -10"]
    explore.panel.form.rule.select_value("ssr")
    assert get_marked_scores() == ["Open case, lowest subtotal -5"]
    explore.panel.questions.select_value(3)
    assert get_marked_scores() == []
    explore.panel.questions.select_value(4)
    shell.document.load(shell.preferences.create_case())
    assert get_marked_scores() == []


def test_explore_drag_clamps_crossing_cutscores(open_page):
    explore = open_page("Explore")
    explore.curves.dragged.emit("deceptive", 30)
    explore.subtotal.dragged.emit("subtotal", 6.2)
    assert explore.exploration.accuracy.protocol.cutscores == Cutscores(4, 5, 0)


def test_explore_invalid_settings_hide_results(open_page):
    explore = open_page("Explore")
    for spin_box in explore.panel.form.alphas:
        spin_box.setValue(0.4)
    assert "meet or cross" in explore.error_label.text()
    assert (explore.table.isVisible(), explore.build_report()) == (False, None)


def test_explore_pin_adds_comparison_column(open_page):
    explore = open_page("Explore")
    explore.pin_button.click()
    assert not explore.pin_button.isEnabled()
    explore.panel.form.system.select_value("utah")
    assert [get_cell_value(explore.table, "Specificity", column)[:4] for column in (1, 2)] == [
        ".829",
        ".765",
    ]
    explore.pins.recall_button.click()
    assert explore.panel.get_model().protocol.system == "ess"
    explore.pins.unpin_button.click()
    assert explore.table.table.header == ["Measure", "Current"]


def test_simulate_page_matches_cli_for_current_model(open_page, click_and_wait, run_cli):
    open_page("Explore").panel.charts.select_value(Design(5))
    simulate = open_page("Simulate")
    simulate.seed.setText(str(2**63))
    simulate.noise.select_value(1 / 3)
    click_and_wait(simulate.run_button)
    options = ("--system", "ess", "--charts", 5, "--inferred", "--seed", 2**63, "--json")
    metrics = run_cli("simulate", *options).json["metrics"]
    assert get_cell_value(simulate.table.view, "NPV") == metrics["npv"]["value"]
    simulate.table.view.selectRow(1)
    assert simulate.plot.view.figure.title == "Sensitivity"
    simulate.case_count.setValue(50)
    assert (simulate.study, simulate.table.isVisible()) == (None, False)


def test_simulate_page_cancels_job_and_rejects_invalid_seed(open_page, click_and_wait):
    simulate = open_page("Simulate")
    simulate.case_count.setValue(1000)
    simulate.iteration_count.setValue(1_000_000)
    simulate.run_button.click()
    assert simulate.job_bar.isVisible()
    simulate.job_bar.cancel()
    click_and_wait()
    assert simulate.study is None
    simulate.seed.setText("x")
    simulate.run_button.click()
    assert "whole number" in simulate.error_label.text()


def test_plan_page_saves_protocol_and_opens_it_in_explore(open_page, click_and_wait, dialog_driver):
    plan = open_page("Plan")
    plan.rates[2].setValue(10)
    click_and_wait(plan.search_button)
    assert "No cutscores" in plan.summary_label.text()
    assert not plan.save_button.isEnabled()
    plan.panel.charts.select_value(Design(5))
    click_and_wait(plan.search_button)
    dialog_driver.form_handlers.append(lambda dialog: dialog.findChild(QLineEdit).setText("Ours"))
    plan.save_button.click()
    assert find_protocol("Ours").cutscores == Cutscores(-6, 7, -12)
    plan.explore_button.click()
    explore = open_page("Explore")
    assert explore.exploration.accuracy.metrics == plan.cutscore_plan.optimum.metrics
    assert explore.panel.form.named_protocol.findText("Ours (local)") > 0
    assert open_page("Plan").save_button.isEnabled()


def test_plan_page_high_cost_lowers_false_positive_rate(open_page, click_and_wait):
    plan = open_page("Plan")
    plan.objective.select_value("costs")
    plan.costs[0].setValue(100)
    click_and_wait(plan.search_button)
    metrics = plan.cutscore_plan.optimum.metrics
    assert metrics["false_positive"].value < metrics["false_negative"].value / 5


def test_bootstrap_page_builds_saves_and_explores_reference(
    open_page, click_and_wait, dialog_driver, tmp_path
):
    bootstrap = open_page("Bootstrap")
    dialog_driver.paths += [EXAMPLE_PATH, tmp_path / "ours.json"]
    bootstrap.table_button.click()
    bootstrap.build_button.click()
    assert "never guessed" in bootstrap.error_label.text()
    bootstrap.system.select_value("ess")
    click_and_wait(bootstrap.build_button)
    bootstrap.save_button.click()
    assert read_reference(tmp_path / "ours.json") == bootstrap.result.reference
    bootstrap.explore_button.click()
    explore = open_page("Explore")
    assert "held-out" in explore.notes.text()
    explore.panel.charts.select_value(Design(5))
    assert "earlier settings" in explore.summary_label.text()
    explore.panel.base_rate.setValue(20)
    click_and_wait()
    accuracy = explore.exploration.accuracy
    assert (accuracy.design, accuracy.base_rate) == (Design(5), 0.2)


def test_bootstrap_page_rejects_table_with_too_few_cases(
    open_page, click_and_wait, dialog_driver, sheet_directory
):
    bootstrap = open_page("Bootstrap")
    dialog_driver.paths.append(sheet_directory / "many-exams.csv")
    bootstrap.table_button.click()
    bootstrap.system.select_value("ess")
    click_and_wait(bootstrap.build_button)
    assert "too few confirmed cases" in bootstrap.error_label.text()
    assert not bootstrap.save_button.isEnabled()


@pytest.mark.parametrize("name", PAGE_FACTORIES)
def test_page_fits_window_has_accessible_names_and_exports(
    shell, open_page, click_and_wait, dialog_driver, tmp_path, name
):
    page = open_page(name)
    start_button_names = {
        "Simulate": "run_button",
        "Plan": "search_button",
        "Bootstrap": "example_button",
    }
    click_and_wait(getattr(page, start_button_names[name]) if name in start_button_names else None)
    wait_for_layout(shell)
    assert (shell.width(), shell.height()) == (1280, 720)
    for area in page.findChildren(QScrollArea):
        assert area.horizontalScrollBar().maximum() == 0
    for widget_type in (QComboBox, QAbstractSpinBox):
        assert all(control.accessibleName() for control in page.findChildren(widget_type))
    dialog_driver.paths += [tmp_path / f"study.{extension}" for extension in ("pdf", "csv", "svg")]
    for action in page.export_button.populate_menu().actions()[:3]:
        action.trigger()
    assert (tmp_path / "study.pdf").read_bytes().startswith(b"%PDF")
    name, value = page.study.settings[0]
    assert f"{name}: {value}"[:25] in (tmp_path / "study.svg").read_text("utf-8")
    assert f"{name},{value}"[:25] in (tmp_path / "study.csv").read_text("utf-8").replace('"', "")
