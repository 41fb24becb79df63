"""The visible range and display settings of a chart.

They are not stored and alter no measurement.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gui.reports.content.tracings import Lane, Tracing, build_tracing
from scoring.charts.cell_locations import CellLocation
from scoring.charts.labels import Channel
from scoring.charts.measurement.chart import WINDOW_SECONDS, Chart, QuestionPresentation
from scoring.charts.measurement.filters import SAMPLE_RATE
from scoring.charts.recording import SampleArray
from scoring.charts.setup import Artifact

TraceLayout = Literal["recorded", "beside", "overlaid"]
LAYOUT_NAMES: dict[TraceLayout, str] = {
    "recorded": "As recorded",
    "beside": "Side by side",
    "overlaid": "Overlaid",
}
AMPLITUDE_CHANNELS: tuple[Channel, ...] = ("eda", "cardio")
"""The channels whose reactions have an onset and a peak."""

_LEAD_IN_SECONDS = 3
_MIN_SECONDS, _DEFAULT_SECONDS = 4, 80
_MAX_CACHED_TRACINGS = 60
"""Enough for six channels of five charts, with raw and filtered EDA."""
_GAIN_LIMITS = (1 / 16, 64)


class Pane(NamedTuple):
    """A time range of the chart, drawn `shift` seconds to the right of its recorded position."""

    begin: float
    end: float
    shift: float = 0
    presentation: QuestionPresentation | None = None
    """The question that the pane shows, or None for a continuous range."""


class TraceScale(NamedTuple):
    """A linear map from signal values to pixels, in which the value `level` is drawn at `y`."""

    level: float
    y: float
    pixels_per_unit: float

    def to_pixels(self, values: SampleArray) -> SampleArray:
        return (self.y - (values - self.level) * self.pixels_per_unit).clip(-5000, 5000)


@dataclass
class ChartViewport:
    chart: Chart
    begin: float = 0
    end: float = _DEFAULT_SECONDS
    spot: CellLocation | None = None
    requested_layout: TraceLayout = "recorded"
    emphasized_channels: tuple[Channel, ...] = ()
    gains: dict[Channel, float] = field(default_factory=dict)
    offsets: dict[Channel, float] = field(default_factory=dict)
    """The vertical offset of each trace, in pixels downward."""
    shows_raw_eda: bool = False
    shows_measurements: bool = True
    shows_shading: bool = True
    calipers: tuple[float, float] | None = None
    suggested_artifacts: Sequence[Artifact] = ()
    _tracing_cache: dict[tuple[Chart, Channel, bool], Tracing] = field(default_factory=dict)

    @property
    def layout(self) -> TraceLayout:
        return self.requested_layout if self.spot else "recorded"

    def show_chart(self, chart: Chart) -> None:
        if chart.recording is not self.chart.recording:
            self.spot = self.calipers = None
        if len(self._tracing_cache) > _MAX_CACHED_TRACINGS:
            self._tracing_cache.clear()
        self.chart = chart
        self.set_time_range(self.begin, self.end)

    def set_time_range(self, begin: float, end: float) -> None:
        """Set the visible range to `begin` through `end` seconds, clamped to the recording."""
        duration = self.chart.recording.duration
        width = min(max(end - begin, _MIN_SECONDS), duration)
        self.begin = min(max((begin + end - width) / 2, 0), duration - width)
        self.end = self.begin + width

    def show_presentations(self, presentations: Sequence[QuestionPresentation]) -> None:
        """Show `presentations`, at the default time scale if they fit, to keep slopes
        comparable.
        """
        begin, end = (
            presentations[0].onset - _LEAD_IN_SECONDS - 1,
            presentations[-1].onset + WINDOW_SECONDS + 7,
        )
        padding = max(_DEFAULT_SECONDS - (end - begin), 0) / 2
        self.set_time_range(begin - padding, end + padding)

    def is_visible(self, presentation: QuestionPresentation) -> bool:
        return any(
            pane.begin - _LEAD_IN_SECONDS < presentation.onset < pane.end - _LEAD_IN_SECONDS
            for pane in self.panes
        )

    def zoom(self, factor: float, center: float) -> None:
        factor = min(factor, (self.end - self.begin) / _MIN_SECONDS)
        self.set_time_range(*(center + (edge - center) / factor for edge in (self.begin, self.end)))

    def adjust_gain(self, channel: Channel, factor: float) -> None:
        self.gains[channel] = min(
            max(self.gains.get(channel, 1) * factor, _GAIN_LIMITS[0]), _GAIN_LIMITS[1]
        )

    def adjust_offset(self, channel: Channel, pixels: float) -> None:
        self.offsets[channel] = self.offsets.get(channel, 0) + pixels

    def reset(self) -> None:
        self.gains.clear()
        self.offsets.clear()

    @property
    def period(self) -> float:
        """The seconds allotted to each question's pane; 0 in the recorded layout."""
        if self.spot is None or self.layout == "recorded":
            return 0
        reactions = (
            (item, self.chart.reactions.get((item, c)))
            for item in self.spot.presentations
            for c in AMPLITUDE_CHANNELS
        )
        is_late = (reaction and reaction.end > item.onset + 21 for item, reaction in reactions)
        return 30 if any(is_late) else 25

    @property
    def panes(self) -> list[Pane]:
        if self.spot is None or not (period := self.period):
            return [Pane(self.begin, self.end)]
        step = period * (self.layout == "beside")
        return [
            Pane(
                item.onset - _LEAD_IN_SECONDS,
                item.onset + period - _LEAD_IN_SECONDS - 1,
                step * index - item.onset,
                item,
            )
            for index, item in enumerate(self.spot.presentations)
        ]

    def list_visible_presentations(self) -> list[tuple[Pane, QuestionPresentation]]:
        """Return the visible question presentations, each with its pane."""
        return [
            (pane, presentation)
            for pane in self.panes
            for presentation in ([pane.presentation] if pane.presentation else self.chart.questions)
            if presentation.onset <= pane.end and presentation.limit >= pane.begin
        ]

    def format_caption(self, pane: Pane, text: str) -> str:
        """Return `text`, prefixed with the question label of `pane` if the panes are overlaid."""
        return (
            f"{pane.presentation.label}: {text}"
            if pane.presentation and self.layout == "overlaid"
            else text
        )

    def get_tracing(self, channel: Channel) -> Tracing:
        key = self.chart, channel, self.shows_raw_eda
        if key not in self._tracing_cache:
            self._tracing_cache[key] = build_tracing(
                self.chart, channel, raw_eda=self.shows_raw_eda
            )
        return self._tracing_cache[key]

    def get_measured_signal(self, channel: Channel) -> SampleArray:
        """Return the signal in which reactions are measured: displayed EDA, or cardio midline."""
        if channel == "eda" and self.shows_raw_eda:
            return self.chart.raw[channel].values
        return self.chart.filtered[channel]

    def compute_scale(self, channel: Channel, lane: Lane, pane: Pane) -> TraceScale:
        """Return the scale that centers the visible part of a trace, so that drift cannot hide
        it.
        """
        pixels_per_unit = lane.height / self.get_tracing(channel).span * self.gains.get(channel, 1)
        y = lane.center + self.offsets.get(channel, 0)
        if channel in AMPLITUDE_CHANNELS and pane.presentation:
            level = get_sample(self.get_measured_signal(channel), pane.presentation.onset)
            return TraceScale(
                level, y + lane.height * (0.3 if channel == "eda" else 0.12), pixels_per_unit
            )
        if channel == "vasomotor" and pane.presentation and self.layout == "overlaid":
            return TraceScale(
                get_sample(self.get_measured_signal(channel), pane.presentation.onset),
                y - lane.height / 6,
                pixels_per_unit,
            )
        values = (
            self.get_measured_signal(channel)
            if channel == "eda"
            else self.chart.raw[channel].values
        )
        start_index = min(max(int(pane.begin * SAMPLE_RATE), 0), len(values) - 1)
        level = float(values[start_index : int(pane.end * SAMPLE_RATE) + 2].mean())
        return TraceScale(level, y + lane.height * 0.17 * (channel == "eda"), pixels_per_unit)


def get_sample(values: SampleArray, seconds: float) -> float:
    return float(values[min(max(round(seconds * SAMPLE_RATE), 0), len(values) - 1)])
