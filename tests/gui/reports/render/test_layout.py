from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gui.reports.content.figure import Line, ReferenceLine
from gui.reports.content.result import (
    build_running_total_figure,
    build_score_figure,
    build_subtotals_figure,
)
from gui.reports.render.plots.drawing import measure_text
from gui.reports.render.plots.layout import layout_figure
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.result import score_sheet
from scoring.series.sheet import Sheet

SCORES = st.lists(st.tuples(*[st.integers(-4, 4)] * 4), min_size=3, max_size=5)


def get_bounds(label):
    half_width = measure_text(label.text, label.bold) / 2
    return label.x - half_width, label.y - 5, label.x + half_width, label.y + 5


def sample_lines(layout):
    """Yield closely spaced pixel positions along every line, independently of the collision
    test.
    """
    x_axis, y_axis = layout.projection.x, layout.projection.y
    for mark in layout.marks:
        if isinstance(mark, ReferenceLine):
            pair = [mark.value] * 2
            x_range, y_range = [x_axis.low, x_axis.high], [y_axis.low, y_axis.high]
            mark = Line(pair, y_range) if mark.axis == "x" else Line(x_range, pair)
        if isinstance(mark, Line) and len(mark.x):
            steps, indices = np.linspace(0, len(mark.x) - 1, 1500), range(len(mark.x))
            x, y = (np.interp(steps, indices, values) for values in (mark.x, mark.y))
            yield layout.projection.project_points(x, y).T


@given(SCORES, st.sampled_from(["gtr", "tsr", "ssr"]))
def test_layout_labels_never_overlap_lines_or_other_labels(charts, rule):
    protocol = resolve_protocol(ProtocolOptions(system="ess", rule=rule), 4)
    sheet = Sheet(
        labels=("R1", "R2", "R3", "R4"), level="question", scores=tuple((row,) for row in charts)
    )
    result = score_sheet(sheet, protocol)
    for figure, size in (
        (build_score_figure(protocol, result), (610, 215)),
        (build_subtotals_figure(sheet, protocol, result), (300, 180)),
        (build_running_total_figure(protocol, result), (300, 180)),
    ):
        layout = layout_figure(figure, size, measure_text)
        bounds = [get_bounds(label) for label in layout.labels]
        for x, y in sample_lines(layout):
            for left, top, right, bottom in bounds:
                assert not ((left < x) & (x < right) & (top < y) & (y < bottom)).any()
        for a, b in combinations(bounds, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
