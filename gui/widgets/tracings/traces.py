"""Drawing of each channel's trace and its measurements."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt

from gui.app import theme
from gui.reports.content.tracings import CHANNEL_COLORS, Lane, downsample_values, format_reaction
from gui.widgets.tracings.items import BoxEdges, Canvas, Polyline, TimeCaption, create_thin_pen
from gui.widgets.tracings.viewport import AMPLITUDE_CHANNELS, ChartViewport, Pane, get_sample
from scoring.charts.labels import Channel
from scoring.charts.measurement.chart import QuestionPresentation, Reaction
from scoring.charts.recording import SampleArray

Reactions = Mapping[tuple[QuestionPresentation, Channel], Reaction]

_PULSE_CHANNELS: tuple[Channel, ...] = ("cardio", "vasomotor")
_COMPARISON_STYLES = (Qt.PenStyle.DashLine, Qt.PenStyle.DotLine)
_MIN_PIXELS_PER_SECOND = 2.5
"""The scale below which measurements are hidden, because they would cover the traces."""
_HANDLE_RADIUS = 2.5


class ReactionHandle(NamedTuple):
    """The draggable marker of a reaction's onset or peak."""

    presentation: QuestionPresentation
    channel: Channel
    is_peak: bool
    x: float
    y: float
    shift: float


class TraceRenderer:
    """The renderer of one frame's traces. After `draw`, `handles` lists the draggable points."""

    def __init__(
        self, canvas: Canvas, viewport: ChartViewport, lanes: Mapping[Channel, Lane]
    ) -> None:
        self._canvas, self._viewport, self._lanes = canvas, viewport, lanes
        self._panes, self._pixels_per_second = viewport.panes, canvas.plot.pixels_per_second
        self._scales = {
            (channel, pane): viewport.compute_scale(channel, lane, pane)
            for channel, lane in lanes.items()
            for pane in self._panes
        }
        self.handles: list[ReactionHandle] = []

    def draw(self, reactions: Reactions) -> None:
        viewport = self._viewport
        for channel in self._lanes:
            (self._draw_overlaid_traces if viewport.layout == "overlaid" else self._draw_trace)(
                channel
            )
        if viewport.shows_measurements and viewport.layout == "overlaid":
            self._draw_measurement_list(reactions)
        elif viewport.shows_measurements and self._pixels_per_second >= _MIN_PIXELS_PER_SECOND:
            self._draw_measurements(reactions)

    def _build_polyline(
        self, channel: Channel, values: SampleArray, pane: Pane, step_pixels: int = 2
    ) -> Polyline:
        """Return `values` within `pane`, downsampled to steps of at most `step_pixels` pixels."""
        column_count = (pane.end - pane.begin) * self._pixels_per_second / step_pixels
        x, y = downsample_values(values, pane.begin, pane.end, int(column_count))
        return x + pane.shift, self._scales[channel, pane].to_pixels(y)

    def _get_masked_signal(self, channel: Channel) -> SampleArray:
        """Return the measured signal of `channel`, with NaN where samples were lost."""
        return np.where(
            self._viewport.chart.raw[channel].is_missing,
            np.nan,
            self._viewport.get_measured_signal(channel),
        )

    def _get_opacity(self, channel: Channel) -> float:
        emphasized = self._viewport.emphasized_channels
        return 1 if channel in emphasized else 0.7 if emphasized else 0.9

    def _draw_trace(self, channel: Channel) -> None:
        viewport, color, has_pulse = (
            self._viewport,
            CHANNEL_COLORS[channel],
            channel in _PULSE_CHANNELS,
        )
        values, is_emphasized = (
            viewport.get_tracing(channel).values,
            channel in viewport.emphasized_channels,
        )
        lines = [
            self._build_polyline(channel, values, pane, 1 if has_pulse else 2)
            for pane in self._panes
        ]
        weight = (1 if has_pulse or channel == "activity" else 1.4) + is_emphasized * (
            0.3 if has_pulse else 0.6
        )
        self._canvas.draw_lines(
            channel, lines, create_thin_pen(color, self._get_opacity(channel)), weight
        )
        if channel == "cardio" and viewport.shows_measurements:
            midline = self._get_masked_signal(channel)
            lines = [self._build_polyline(channel, midline, pane, 4) for pane in self._panes]
            self._canvas.draw_lines(
                "middle",
                lines,
                create_thin_pen("ink", 0.9 if is_emphasized else 0.5),
                1 + is_emphasized,
            )

    def _draw_overlaid_traces(self, channel: Channel) -> None:
        canvas, values = self._canvas, self._viewport.get_tracing(channel).values
        if channel in _PULSE_CHANNELS:
            # Overlaid pulse waves are unreadable, so draw the measured signal instead.
            values = self._get_masked_signal(channel)
        styles = iter(_COMPARISON_STYLES)
        for index, (pane, presentation) in enumerate(self._viewport.list_visible_presentations()):
            is_relevant, opacity = presentation.kind == "relevant", self._get_opacity(channel)
            trace_pen = (
                create_thin_pen(CHANNEL_COLORS[channel])
                if is_relevant
                else create_thin_pen("ink", opacity, next(styles))
            )
            canvas.draw_lines(
                (channel, index),
                [self._build_polyline(channel, values, pane)],
                trace_pen,
                1 + is_relevant,
            )
            if channel == next(iter(self._lanes)):
                x, y = 11 + 3.5 * index, canvas.header_height / 2
                legend_pen = create_thin_pen("ink") if is_relevant else trace_pen
                canvas.draw_lines(
                    ("key", index), [([x, x + 1.2], [y, y])], legend_pen, 1 + is_relevant
                )
                canvas.captions.append(
                    TimeCaption(x + 1.3, y, presentation.label, bold=is_relevant)
                )

    def _draw_measurement_list(self, reactions: Reactions) -> None:
        presentations = self._viewport.list_visible_presentations()
        for channel, lane in self._lanes.items():
            for index, (pane, presentation) in enumerate(presentations):
                if reaction := reactions.get((presentation, channel)):
                    y = (
                        lane.center
                        + (index - (len(presentations) - 1) / 2) * self._canvas.line_height
                    )
                    text, is_relevant = (
                        f"{presentation.label}  {format_reaction(reaction)}",
                        presentation.kind == "relevant",
                    )
                    color = CHANNEL_COLORS[channel] if is_relevant else "ink"
                    self._canvas.captions.append(
                        TimeCaption(pane.end + pane.shift + 0.2, y, text, color, is_relevant)
                    )

    def _draw_measurements(self, reactions: Reactions) -> None:
        canvas, presentations = self._canvas, self._viewport.list_visible_presentations()
        lines: dict[bool, list[Polyline]] = {True: [], False: []}
        for channel in sorted(
            self._lanes, key=lambda candidate: candidate not in self._viewport.emphasized_channels
        ):
            is_emphasized = channel in self._viewport.emphasized_channels
            for pane, presentation in presentations:
                if reaction := reactions.get((presentation, channel)):
                    has_amplitude = channel in AMPLITUDE_CHANNELS and reaction.value is not None
                    build_marker = (
                        self._build_amplitude_marker
                        if has_amplitude
                        else self._build_interval_marker
                    )
                    line, y = build_marker(channel, pane, presentation, reaction)
                    lines[is_emphasized].append(line)
                    y = max(y, canvas.header_height + canvas.line_height / 2)
                    text, x = format_reaction(reaction), reaction.end + pane.shift
                    canvas.captions.append(
                        TimeCaption(
                            x, y, text, "ink" if is_emphasized else "muted", is_emphasized, True
                        )
                    )
        for is_emphasized, polylines in lines.items():
            canvas.draw_lines(
                ("measured", is_emphasized),
                polylines,
                create_thin_pen("ink", 0.9 if is_emphasized else 0.5),
            )
        half_width = _HANDLE_RADIUS / self._pixels_per_second
        squares: list[BoxEdges] = [
            (h.x - half_width, h.x + half_width, h.y - _HANDLE_RADIUS, h.y + _HANDLE_RADIUS)
            for h in self.handles
        ]
        canvas.draw_boxes(
            "handles", squares, theme.get_color("paper"), create_thin_pen("ink", 0.8), 3
        )

    def _build_amplitude_marker(
        self, channel: Channel, pane: Pane, presentation: QuestionPresentation, reaction: Reaction
    ) -> tuple[Polyline, float]:
        """Return a right angle from onset to peak and its caption's y, and add both handles."""
        signal, times = self._viewport.get_measured_signal(channel), (reaction.begin, reaction.end)
        low, high = self._scales[channel, pane].to_pixels(
            np.array([get_sample(signal, t) for t in times])
        )
        begin, end = (seconds + pane.shift for seconds in times)
        self.handles.append(ReactionHandle(presentation, channel, False, begin, low, pane.shift))
        self.handles.append(ReactionHandle(presentation, channel, True, end, high, pane.shift))
        middle = min((low + high) / 2, low - self._canvas.line_height / 2)
        y = middle if channel == "eda" else high - self._lanes[channel].height * 0.36
        return ([begin, end, end], [low, low, high]), y

    def _build_interval_marker(
        self, channel: Channel, pane: Pane, _presentation: QuestionPresentation, reaction: Reaction
    ) -> tuple[Polyline, float]:
        """Return a bracket under the measured interval, and the y of its caption."""
        y = sum(self._lanes[channel]) + self._viewport.offsets.get(channel, 0) - 1
        begin, end = reaction.begin + pane.shift, reaction.end + pane.shift
        return ([begin, begin, end, end], [y - 4, y, y, y - 4]), y
