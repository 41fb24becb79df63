"""Tests that the Plan page's default lie count depends on the issue type."""

from gui.workspaces.accuracy.page import AccuracyContext, AccuracyModel, ModelPanel
from montecarlo.design import Design
from scoring.series.protocol import ProtocolOptions, resolve_protocol


def test_planning_panel_defaults_to_one_lie_for_multiple_issues(shell, qtbot):
    context = AccuracyContext(
        shell,
        AccuracyModel(resolve_protocol(ProtocolOptions(system="ess"), 4), Design(), 0.5),
        list,
    )
    plan_panel, explore_panel = ModelPanel(context, planning=True), ModelPanel(context)
    qtbot.addWidget(plan_panel)
    qtbot.addWidget(explore_panel)
    assert plan_panel.lies.currentText() == "To every question"
    plan_panel.form.issue.select_value("multiple")
    assert plan_panel.lies.currentText() == "To 1 question"
    plan_panel.lies.select_value(4)
    assert (plan_panel.lies.currentText(), plan_panel.design.lie_count) == ("To every question", 4)
    explore_panel.show_model(context.model)
    assert explore_panel.lies.currentText() == "To every question"
    assert explore_panel.design.lie_count is None
