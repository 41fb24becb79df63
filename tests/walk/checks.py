"""Checks of the displayed results against an independent scoring implementation."""

import re

import pypdfium2
from PySide6.QtWidgets import QLabel

from gui.widgets.sheet.grid import SheetGrid
from gui.window.lock_screen import is_locked
from gui.workspaces.review.rescoring_page import RescoringPage

OUTCOME_BY_TERM = {
    "deception indicated": "DI",
    "significant reactions": "DI",
    "no deception indicated": "NDI",
    "no significant reactions": "NDI",
    "inconclusive": "INC",
    "no opinion": "NO",
}
SENSOR_SCORES = {"utah": range(-3, 4), "ess": (-1, 0, 1), "three-position": (-1, 0, 1)}


def get_allowed_scores(scale, sensor):
    return (-2, 0, 2) if (scale, sensor) == ("ess", "eda") else SENSOR_SCORES[scale]


def combine_presentation_scores(cells):
    """Return one question's scores on one chart by sensor, without artifacts and with pneumos
    merged.
    """
    scores = {sensor: cell for sensor, cell in cells.items() if cell != "A"}
    if pneumos := [scores.pop(name) for name in ("upper", "lower") if name in scores]:
        scores["respiration"] = 0 if min(pneumos) < 0 < max(pneumos) else max(pneumos, key=abs)
    return scores


def compute_expected_result(sheet, protocol):
    """Return (outcome, subtotals), or (None, None) if `sheet` is incomplete or invalid."""
    charts, sensors = list(sheet.scores), sheet.sensors or ("whole",)
    while charts and all(cell is None for row in charts[-1] for cell in row):
        charts.pop()
    if len(charts) < (1 if sheet.level == "subtotal" else 3):
        return None, None
    rows = [dict(zip(sensors, chart, strict=True)) for chart in charts]
    if all(cell is None for chart in rows for cell in chart.get("vasomotor", ())):
        rows = [
            {sensor_name: row for sensor_name, row in chart.items() if sensor_name != "vasomotor"}
            for chart in rows
        ]
    summed_chart_count = (sheet.stated_chart_count or 3) if sheet.level == "subtotal" else 1
    max_score = summed_chart_count * sum(
        max(get_allowed_scores(protocol.scale, sensor_name)) for sensor_name in ("", "eda", "", "")
    )
    for sensor, cell in (
        (sensor_name, score)
        for chart in rows
        for sensor_name, row in chart.items()
        for score in row
    ):
        allowed_range = range(-max_score, max_score + 1)
        if cell not in (
            "A",
            *(allowed_range if sensor == "whole" else get_allowed_scores(protocol.scale, sensor)),
        ):
            return None, None
    subtotals, is_usable, rule = [], True, protocol.usability_rule
    for question in range(len(sheet.labels)):
        presentations = [
            combine_presentation_scores(
                {sensor_name: row[question] for sensor_name, row in chart.items()}
            )
            for chart in rows
        ]
        subtotals.append(sum(sum(scores.values()) for scores in presentations))
        counted_sensors = [
            [
                sensor_name
                for sensor_name in sensor_names
                if sensor_name != "vasomotor" or rule.includes_vasomotor
            ]
            for sensor_names in presentations
        ]
        usable_count = sum(
            len(sensor_names) >= (rule.min_sensor_count if sheet.sensors else 1)
            for sensor_names in counted_sensors
        )
        is_usable &= sheet.level == "subtotal" or usable_count >= rule.min_presentation_count
    return decide_outcome(subtotals, protocol) if is_usable else "NO", subtotals


def decide_outcome(subtotals, protocol):
    cutscores, rule, lowest = protocol.cutscores, protocol.rule, min(subtotals)
    score = lowest if rule == "ssr" else sum(subtotals)
    is_subtotal_deceptive = cutscores.subtotal is not None and lowest <= cutscores.subtotal
    if score <= cutscores.deceptive or (
        is_subtotal_deceptive and rule in ("tsr-subtotal-first", "federal")
    ):
        return "DI"
    if score >= cutscores.truthful and (rule != "federal" or lowest >= 1):
        return "NDI"
    return "DI" if is_subtotal_deceptive and rule == "tsr" else "INC"


def check_window(window):
    """Assert that the displayed results are correct, and return them (None for an incomplete
    sheet).
    """
    series, outcomes = window.document.series, []
    visible_labels = [label for label in window.findChildren(QLabel) if label.isVisible()]
    headlines = [label for label in visible_labels if label.accessibleName() == "Result"]
    is_hidden = window.is_concealed or is_locked()
    assert not (is_hidden and headlines), "a result is shown during a blind review or while locked"
    assert headlines or window.current_workspace != "score" or is_hidden, "Score shows no result"
    for page in window.findChildren(RescoringPage):
        if page.isVisible():
            outcomes.append(
                _check_result(page.headline_label, page, page.draft.sheet, page.draft.protocol)
            )
    conclusion = series.conclusion or window.document.case.conclusion
    for label in headlines:
        page = window.get_workspace(window.current_workspace)
        outcomes.append(_check_result(label, page, series.sheet, series.protocol, conclusion))
    return outcomes


def _check_result(headline, page, sheet, protocol, conclusion=None):
    outcome, subtotals = compute_expected_result(sheet, protocol)
    displayed_outcome = OUTCOME_BY_TERM.get(headline.text().casefold())
    allowed = (outcome, None, "NO") if conclusion else (outcome,)
    assert displayed_outcome in allowed, (
        f"{headline.text()!r} is shown for {outcome}: {sheet} {protocol}"
    )
    for grid in page.findChildren(SheetGrid):
        assert grid.sheet == sheet, "the grid shows another sheet than the one that is scored"
        model = grid.model()
        last_row = [
            model.index(model.rowCount() - 1, column).data()
            for column in range(model.columnCount())
        ]
        sums = [int(text) for text in last_row if re.fullmatch(r"[-+]?\d+", text or "")]
        assert not subtotals or sums in ([*subtotals, sum(subtotals)], [sum(subtotals)]), last_row
    return outcome


def check_report(pdf, case):
    """Assert that the report `pdf` states the outcome of each series in `case`."""
    with pypdfium2.PdfDocument(pdf) as document:
        text = " ".join(" ".join(page.get_textpage().get_text_range().split()) for page in document)
    reported_outcomes = {
        OUTCOME_BY_TERM[term] for term in re.findall("|".join(OUTCOME_BY_TERM), text.casefold())
    }
    for series in case.series:
        outcome, _ = compute_expected_result(series.sheet, series.protocol)
        assert outcome in reported_outcomes or series.conclusion or case.conclusion, (
            f"the report does not give {outcome}"
        )
