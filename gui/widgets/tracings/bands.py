"""Drawing of the overlays that span the traces: questions, annotations, artifacts and calipers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from PySide6.QtCore import Qt

from gui.app import theme
from gui.reports.content.palette import Color
from gui.reports.content.tracings import KIND_COLORS, Lane, format_measurement
from gui.widgets.tracings.items import BoxEdges, Canvas, Polyline, TimeCaption, create_thin_pen
from gui.widgets.tracings.viewport import AMPLITUDE_CHANNELS, ChartViewport, get_sample
from scoring.charts.labels import CHANNEL_NAMES, NON_QUESTION_KINDS, SCORED_KINDS, Channel
from scoring.charts.measurement.chart import LATENCY_SECONDS, POST_ANSWER_SECONDS, WINDOW_SECONDS
from scoring.charts.setup import Artifact

_DASHED = Qt.PenStyle.DashLine
_MAX_REASON_LENGTH = 30
_MIN_PIXELS_PER_SECOND = 1.5
"""The scale below which answers and shaded windows are hidden, because they would overlap."""


def draw_questions(canvas: Canvas, viewport: ChartViewport) -> None:
    """Draw a band for each question, a line for its answer, and their labels in the header."""
    header_height, height = canvas.header_height, canvas.height
    selected = viewport.spot.presentations if viewport.spot else []
    shows_details = canvas.plot.pixels_per_second >= _MIN_PIXELS_PER_SECOND
    bands: dict[tuple[Color, float], list[BoxEdges]] = defaultdict(list)
    answers: list[Polyline] = []
    replies = []
    for pane, presentation in sorted(
        viewport.list_visible_presentations(), key=lambda pair: pair[1] not in selected
    ):
        if viewport.layout == "overlaid" and presentation.kind != "relevant":
            continue
        event, color = (
            viewport.chart.recording.events[presentation.event_index],
            KIND_COLORS.get(presentation.kind),
        )
        onset, end, answer = (
            seconds + pane.shift for seconds in (presentation.onset, event.end, presentation.answer)
        )
        if shows_details and viewport.shows_shading and presentation.kind in SCORED_KINDS:
            windows = {
                onset + WINDOW_SECONDS: 0.05,
                answer + POST_ANSWER_SECONDS: 0.06,
                onset + LATENCY_SECONDS: 0.2,
            }
            for window_end, opacity in windows.items():
                bands["neutral", opacity].append(
                    (onset, min(window_end, presentation.limit + pane.shift), header_height, height)
                )
        bands[color or "neutral", 0.08].append((onset, end, header_height, height))
        bands[color or "neutral", 0.4 if presentation in selected else 0.17].append(
            (onset, end, 0, header_height)
        )
        canvas.captions.append(
            TimeCaption(onset, header_height / 2, presentation.label, bold=presentation in selected)
        )
        if shows_details and event.answer is not None:
            answers.append(([answer, answer], [3, height]))
        if shows_details and event.reply:
            replies.append(TimeCaption(answer, header_height / 2, event.reply, "muted"))
    _draw_annotations(canvas, viewport)
    canvas.captions += replies
    for (color, opacity), boxes in bands.items():
        canvas.draw_boxes((color, opacity), boxes, theme.get_color(color, opacity))
    canvas.draw_lines(
        "answers",
        [*answers, (canvas.plot.time_range, [header_height, header_height])],
        create_thin_pen("neutral", 0.45),
    )


def _draw_annotations(canvas: Canvas, viewport: ChartViewport) -> None:
    lines: list[Polyline] = []
    for pane in viewport.panes:
        for event in viewport.chart.recording.events:
            if (
                pane.begin <= event.begin <= pane.end
                and viewport.chart.get_event_kind(event) in NON_QUESTION_KINDS
            ):
                x, y = event.begin + pane.shift, canvas.header_height / 2
                y += canvas.header_height * (viewport.chart.get_event_kind(event) == "annotation")
                lines.append(([x, x], [y - canvas.line_height / 2, canvas.height]))
                text = viewport.format_caption(pane, event.label)
                canvas.captions.append(TimeCaption(x, y, text, bold=True, has_background=True))
    canvas.draw_lines("annotations", lines, create_thin_pen("muted", 0.8, _DASHED))


def draw_artifacts(canvas: Canvas, viewport: ChartViewport, lanes: Mapping[Channel, Lane]) -> None:
    """Draw marked artifacts as filled boxes, and suggested ones with a dashed outline."""

    def iter_boxes(artifact: Artifact, name: str, color: Color) -> Iterator[BoxEdges]:
        marked_lanes = _merge_adjacent_lanes(
            [lane for channel, lane in lanes.items() if channel in artifact.channels]
        )
        for pane in viewport.panes:
            begin, end = max(artifact.begin, pane.begin), min(artifact.end, pane.end)
            if marked_lanes and begin < end:
                y, text = (
                    marked_lanes[0].top + canvas.header_height * 1.4,
                    viewport.format_caption(pane, name),
                )
                canvas.captions.append(TimeCaption(begin + pane.shift, y, text, color, True, True))
                for top, height in marked_lanes:
                    yield begin + pane.shift, end + pane.shift, top, top + height

    artifacts = viewport.chart.setup.artifacts
    marked_boxes = [
        box for a in artifacts for box in iter_boxes(a, a.reason[:_MAX_REASON_LENGTH], "purple")
    ]
    canvas.draw_boxes(
        "marked", marked_boxes, theme.get_color("purple", 0.2), create_thin_pen("purple"), 1
    )
    suggested_boxes = [
        box for a in viewport.suggested_artifacts for box in iter_boxes(a, f"{a.reason}?", "purple")
    ]
    canvas.draw_boxes(
        "likely",
        suggested_boxes,
        theme.get_color("purple", 0),
        create_thin_pen("purple", 1, _DASHED),
        1,
    )


def _merge_adjacent_lanes(lanes: list[Lane]) -> list[Lane]:
    merged = lanes[:1]
    for lane in lanes[1:]:
        if abs(sum(merged[-1]) - lane.top) < 1:
            merged[-1] = Lane(merged[-1].top, merged[-1].height + lane.height)
        else:
            merged.append(lane)
    return merged


def draw_calipers(canvas: Canvas, viewport: ChartViewport, lanes: Mapping[Channel, Lane]) -> None:
    """Draw two vertical lines, and horizontal lines where they cross the emphasized trace."""
    if viewport.calipers is None or viewport.layout != "recorded":
        return
    begin, end = viewport.calipers
    box = begin, end, canvas.header_height, canvas.height
    canvas.draw_boxes(
        "calipers", [box], theme.get_color("truthful", 0.1), create_thin_pen("ink"), 1
    )
    text = f"{end - begin:.1f} s"
    if channel := next(
        (candidate for candidate in viewport.emphasized_channels if candidate in lanes), None
    ):
        values = (
            viewport.get_measured_signal(channel)
            if channel in AMPLITUDE_CHANNELS
            else viewport.chart.raw[channel].values
        )
        begin_value, end_value = get_sample(values, begin), get_sample(values, end)
        levels = viewport.compute_scale(channel, lanes[channel], viewport.panes[0]).to_pixels(
            np.array([begin_value, end_value])
        )
        canvas.draw_lines(
            "levels",
            [(canvas.plot.time_range, [y, y]) for y in levels],
            create_thin_pen("ink", 0.7, _DASHED),
        )
        sign = "-" if end_value < begin_value else "+"
        text += (
            f"; {CHANNEL_NAMES[channel]} {sign}{format_measurement(abs(end_value - begin_value))}"
        )
    if end > viewport.begin:
        y = canvas.height - canvas.line_height / 2 - 1
        canvas.captions.insert(
            0, TimeCaption(max(begin, viewport.begin), y, text, bold=True, has_background=True)
        )
