"""Printed charts: one time range per page, with its questions, marks and measurements."""

from collections.abc import Iterator, Sequence

import numpy as np

from gui.reports.content.autoscoring import UNITS_NOTE
from gui.reports.content.blocks import Block, FigureRow, PageBreak, SmallPrint
from gui.reports.content.figure import Axis, Box, Figure, Line, Mark, Points, TextMark
from gui.reports.content.tracings import (
    CHANNEL_COLORS,
    Lane,
    build_tracing,
    downsample_values,
    format_measurement,
    layout_lanes,
)
from scoring.cases.case import Series
from scoring.cases.questions import list_questions
from scoring.charts.labels import CHANNEL_NAMES, KIND_NAMES, NON_QUESTION_KINDS, Channel
from scoring.charts.measurement.chart import FAILURE_MESSAGES, Chart, QuestionPresentation, Reaction
from scoring.charts.measurement.filters import SAMPLE_RATE
from scoring.charts.recording import SampleArray
from scoring.charts.setup import format_chart_time, format_time_range
from scoring.common.formatting import format_list
from scoring.tables.table import Table

PageTimeRange = tuple[float, float]

_LEAD_IN_SECONDS = 4
"""The time shown before a page's first question."""
_MAX_LANE_OVERFLOW = 1.3
"""The maximum height of a tracing, as a multiple of its lane height."""
_TOP_MARGIN, _BOTTOM_MARGIN = 0.09, 0.04
_BAND_OPACITIES = {"relevant": 0.3, "comparison": 0.14}
_LEGEND = (
    "A band covers the asking of a question, and is darkest for a relevant one. A dotted line is "
    "the answer. A right angle joins a reaction's onset to its peak, on the filtered EDA and on "
    "the line through the cardio. Hatching is an artifact. Each tracing keeps one scale throughout "
    "the chart."
)


def paginate_chart(chart: Chart, seconds: float) -> list[PageTimeRange]:
    """Split `chart` into ranges of at most `seconds`, breaking before a question where possible."""
    length, break_times = (
        chart.recording.duration,
        [presentation.onset - _LEAD_IN_SECONDS for presentation in chart.questions],
    )
    time_ranges, begin = [], 0.0
    while begin + seconds < length:
        end = max(
            (t for t in break_times if begin + seconds / 2 < t <= begin + seconds), default=None
        )
        time_ranges.append((begin, begin := end or begin + seconds))
    return [*time_ranges, (begin, length)]


def iter_chart_pages(
    series: Series, chart_number: int, chart: Chart, *, landscape: bool
) -> Iterator[Block]:
    """Yield the pages of `chart`, all at the same time scale and separated by page breaks."""
    seconds, height = (165, 290) if landscape else (115, 420)
    time_ranges = paginate_chart(chart, seconds)
    scaled_tracings = {
        channel: _scale_tracing(chart, channel, time_ranges) for channel in chart.channels
    }
    for page, time_range in enumerate(time_ranges):
        begin, end = time_range
        channel_lanes = layout_lanes(chart.channels, _TOP_MARGIN, 1 - _TOP_MARGIN - _BOTTOM_MARGIN)
        marks = [
            *_iter_event_marks(chart, time_range),
            *_iter_artifact_marks(chart, time_range, channel_lanes),
        ]
        for channel, lane in channel_lanes.items():
            marks += _iter_tracing_marks(
                chart, channel, time_range, lane, *scaled_tracings[channel]
            )
        ticks = np.arange(15 * np.ceil(begin / 15), min(end, begin + seconds - 3), 15).tolist()
        figure = Figure(
            f"{series.name}, chart {chart_number}, {format_time_range(begin, end)}",
            Axis("", begin, begin + seconds, ticks=[(t, format_chart_time(t)[:-2]) for t in ticks]),
            Axis(
                "",
                -1,
                0,
                ticks=[(-lane.center, CHANNEL_NAMES[c]) for c, lane in channel_lanes.items()],
            ),
            marks,
            _LEGEND,
        )
        yield from [PageBreak()] * bool(page)
        yield FigureRow([figure], height)
        yield from _iter_question_blocks(series, chart, time_range)


def _slice_valid_values(values: SampleArray, time_range: PageTimeRange) -> SampleArray:
    samples = values[int(time_range[0] * SAMPLE_RATE) : int(time_range[1] * SAMPLE_RATE) + 1]
    return np.asarray(samples[~np.isnan(samples)])


def _scale_tracing(
    chart: Chart, channel: Channel, time_ranges: Sequence[PageTimeRange]
) -> tuple[SampleArray, float]:
    """Return the tracing and the value span of its lane, widened if a page would overflow."""
    values, span = build_tracing(chart, channel)
    page_samples = (
        samples
        for time_range in time_ranges
        if len(samples := _slice_valid_values(values, time_range))
    )
    return values, max(
        [
            span,
            *(
                np.ptp(np.quantile(samples, (0.01, 0.99))) / _MAX_LANE_OVERFLOW
                for samples in page_samples
            ),
        ]
    )


def _iter_tracing_marks(
    chart: Chart,
    channel: Channel,
    time_range: PageTimeRange,
    lane: Lane,
    values: SampleArray,
    span: float,
) -> Iterator[Mark]:
    if not len(samples := _slice_valid_values(values, time_range)):
        return
    middle = float(np.quantile(samples, (0.01, 0.99)).mean())

    def to_plot_y(heights: SampleArray) -> SampleArray:
        return (heights - middle) / span * lane.height - lane.center

    times, heights = downsample_values(values, *time_range, 2000)
    yield Line(
        times, to_plot_y(heights), CHANNEL_COLORS[channel], width=1.3 if channel == "eda" else 0.7
    )
    if channel not in ("eda", "cardio"):
        return
    measured = chart.filtered[channel]
    if channel == "cardio":
        smooth = np.where(np.isnan(values), np.nan, measured)
        times, heights = downsample_values(smooth, *time_range, 2000)
        yield Line(times[::6], to_plot_y(heights[::6]), width=1)
    for (_, reaction_channel), reaction in chart.reactions.items():
        _, onset, peak, _, moved = reaction
        if (
            reaction_channel == channel
            and (reaction.value or moved)
            and time_range[0] <= onset < time_range[1]
        ):
            low, high = to_plot_y(
                measured.take([round(t * SAMPLE_RATE) for t in (onset, peak)], mode="clip")
            )
            yield Line((onset, peak, peak), (low, low, high), width=1)
            yield Points(
                (onset, peak), (low, high), marker="diamond" if moved else "circle", size=2
            )
            if moved:
                yield TextMark(peak, high, "moved", "right", bold=True)


def _iter_event_marks(chart: Chart, time_range: PageTimeRange) -> Iterator[Mark]:
    for event in chart.recording.events:
        if not time_range[0] <= event.begin < time_range[1]:
            continue
        kind = chart.get_event_kind(event)
        if kind == "annotation":
            yield Points([event.begin], [_BOTTOM_MARGIN - 1], marker="triangle", size=3)
            yield TextMark(event.begin, _BOTTOM_MARGIN - 1, event.label, "right")
            continue
        yield Box(event.begin, event.end, -1, -0.05, opacity=_BAND_OPACITIES.get(kind, 0.06))
        middle = (event.begin + event.end) / 2
        yield TextMark(middle, 0, event.label, "center", bold=kind in _BAND_OPACITIES)
        if event.answer is not None and kind not in NON_QUESTION_KINDS:
            yield Line([event.answer] * 2, (-1, -0.05), "muted", "dotted", width=0.8)
            yield TextMark(event.answer - 1, -0.065, event.reply, "right")


def _iter_artifact_marks(
    chart: Chart, time_range: PageTimeRange, channel_lanes: dict[Channel, Lane]
) -> Iterator[Mark]:
    for artifact in chart.setup.artifacts:
        begin, end = max(artifact.begin, time_range[0]), min(artifact.end, time_range[1])
        for lane in (
            channel_lanes[c] for c in artifact.channels if c in channel_lanes and begin < end
        ):
            yield Box(begin, end, -lane.top - lane.height, -lane.top, opacity=0, hatched=True)


def _iter_question_blocks(
    series: Series, chart: Chart, time_range: PageTimeRange
) -> Iterator[Block]:
    begin, end = time_range
    presentations = [
        presentation for presentation in chart.questions if begin <= presentation.onset < end
    ]
    channels = [channel for channel in chart.channels if channel != "activity"]
    text_by_label = {question.label.upper(): question.text for question in list_questions(series)}
    rows, notes = [], []
    for presentation in presentations:
        event = chart.recording.events[presentation.event_index]
        text = event.text if event.text != event.label else ""
        text = (
            text or text_by_label.get(event.label.upper()) or f"({KIND_NAMES[presentation.kind]})"
        )
        reactions = [chart.reactions.get((presentation, channel)) for channel in channels]
        rows.append([presentation.label, text, event.reply, *map(_format_reaction, reactions)])
        notes += _list_unmeasured_notes(presentation, dict(zip(channels, reactions, strict=True)))
    notes += [
        f"Artifact, {format_time_range(artifact.begin, artifact.end)}: {artifact.reason}"
        for artifact in chart.setup.artifacts
        if artifact.begin < end and artifact.end > begin
    ]
    if rows:
        header = ["Label", "Question", "Answer", *(CHANNEL_NAMES[channel] for channel in channels)]
        yield Table("", header, rows, is_prose=True)
    yield SmallPrint("\n".join(notes))
    yield SmallPrint(UNITS_NOTE if rows else "")


def _format_reaction(reaction: Reaction | None) -> str:
    if reaction is None:
        return ""
    if reaction.value is None:
        return "A" if reaction.failure == "artifact" else "–"
    return format_measurement(reaction.value) + " (moved)" * reaction.is_adjusted


def _list_unmeasured_notes(
    presentation: QuestionPresentation, reactions: dict[Channel, Reaction | None]
) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for channel, reaction in reactions.items():
        if reaction and reaction.failure and reaction.failure != "artifact":
            reasons.setdefault(FAILURE_MESSAGES[reaction.failure], []).append(
                CHANNEL_NAMES[channel]
            )
    return [
        f"Not measured at {presentation.label}: {format_list(names)}. {reason}"
        for reason, names in reasons.items()
    ]
