"""Figures as plain data, drawn by pyqtgraph in the GUI and by reportlab in documents."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil, floor, isfinite, log10
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from gui.reports.content.palette import Color
from scoring.common.formatting import format_decimal, format_signed

Numbers = Sequence[float] | NDArray[np.floating] | NDArray[np.integer]
Dash = Literal["solid", "dashed", "dotted"]
Marker = Literal["circle", "square", "triangle", "diamond"]
TickStyle = Literal["number", "signed", "decimal", "percent"]


@dataclass(frozen=True)
class Axis:
    """A plot axis. Marks outside `low` to `high` are clamped to the edge."""

    label: str
    low: float
    high: float
    style: TickStyle = "number"
    ticks: Sequence[tuple[float, str]] | None = None
    """Tick positions and labels.

    None selects round numbers, and an empty sequence hides the axis.
    """

    @classmethod
    def from_values(cls, label: str, values: Iterable[float], style: TickStyle = "number") -> Axis:
        """Create an axis that spans the finite `values`, with 6% padding."""
        finite_values = [float(value) for value in values if isfinite(value)] or [0.0]
        padding = 0.06 * (max(finite_values) - min(finite_values)) or 0.5
        return cls(label, min(finite_values) - padding, max(finite_values) + padding, style)

    @classmethod
    def from_names(cls, names: Sequence[str], label: str = "") -> Axis:
        """Create a categorical axis with `names` at positions 0, 1, 2 and so on."""
        return cls(label, -0.5, len(names) - 0.5, ticks=list(enumerate(names)))

    def clamp(self, value: float) -> float:
        """Return `value` limited to the range of the axis. NaN is unchanged."""
        return self.low if value < self.low else self.high if value > self.high else value

    def compute_ticks(self, max_count: int) -> Sequence[tuple[float, str]]:
        """Return `ticks` if set, else up to about `max_count` ticks at round values."""
        if self.ticks is not None:
            return self.ticks
        raw_step = (self.high - self.low) / max(max_count, 2)
        unit = 10.0 ** floor(log10(raw_step))
        step = next(unit * multiple for multiple in (1, 2, 5, 10) if unit * multiple >= raw_step)
        step = max(step, 1) if self.style == "signed" else step
        decimal_places = max(0, -floor(log10(step)))
        steps = range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)
        return [(n * step, self._format_tick(n * step, decimal_places)) for n in steps]

    def _format_tick(self, value: float, decimal_places: int) -> str:
        if self.style == "signed":
            return format_signed(round(value))
        if self.style == "percent":
            return f"{value:.{max(decimal_places - 2, 0)}%}"
        return (
            format_decimal(value, decimal_places)
            if self.style == "decimal"
            else f"{value:,.{decimal_places}f}"
        )


@dataclass(frozen=True)
class Line:
    """A polyline. NaN leaves a gap. A mark with a `label` appears in the legend."""

    x: Numbers
    y: Numbers
    color: Color = "ink"
    dash: Dash = "solid"
    label: str = ""
    width: float = 1.8
    marker: Marker | None = None
    size: ClassVar[float] = 3.5
    """The marker radius, in pixels."""


@dataclass(frozen=True)
class Points:
    x: Numbers
    y: Numbers
    color: Color = "ink"
    marker: Marker = "circle"
    label: str = ""
    size: float = 3.5


@dataclass(frozen=True)
class Band:
    """The filled area between a curve and zero."""

    x: Numbers
    y: Numbers
    color: Color


@dataclass(frozen=True)
class Box:
    """A bar or heat map cell, with optional centered text."""

    left: float
    right: float
    bottom: float
    top: float
    color: Color = "neutral"
    opacity: float = 0.6
    """From 0 to 1."""
    text: str = ""
    hatched: bool = False
    label: str = ""
    tooltip: str = ""
    """Hover text, for values that the axes and `text` do not show."""

    @property
    def edges(self) -> tuple[float, float, float, float]:
        return self.left, self.right, self.bottom, self.top


@dataclass(frozen=True)
class Zone:
    """A shaded range of x or y, with an optional label inside an x range."""

    low: float
    high: float
    color: Color
    text: str = ""
    axis: Literal["x", "y"] = "x"

    def to_box(self, x: Axis, y: Axis, opacity: float) -> Box:
        """Return the zone as a box that spans the other axis."""
        if self.axis == "x":
            return Box(self.low, self.high, y.low, y.high, self.color, opacity)
        return Box(x.low, x.high, self.low, self.high, self.color, opacity)


@dataclass(frozen=True)
class ReferenceLine:
    """A line across the plot at a value of x or y, draggable if it has a `handle`."""

    value: float
    text: str = ""
    color: Color = "muted"
    dash: Dash = "dashed"
    axis: Literal["x", "y"] = "x"
    side: Literal["low", "high"] = "high"
    """The side of the line on which `text` is drawn."""
    is_emphasized: bool = False
    """Whether the line is thick, with its text above the plot area."""
    handle: str = ""
    label: str = ""

    @property
    def width(self) -> float:
        return 2.4 if self.is_emphasized else 1


@dataclass(frozen=True)
class Whisker:
    """A horizontal error bar from `low` to `high` at height `y`."""

    y: float
    low: float
    high: float
    color: Color = "ink"
    width: ClassVar[float] = 1.3


@dataclass(frozen=True)
class TextMark:
    x: float
    y: float
    text: str
    side: Literal["above", "below", "right", "center"] = "above"
    color: Color = "ink"
    bold: bool = False


Mark = Line | Points | Band | Box | Zone | ReferenceLine | Whisker | TextMark


@dataclass(frozen=True)
class Figure:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    description: str = ""
    """The explanation used as the printed caption, tooltip and screen-reader text."""
    notes: Sequence[str] = ()
    """Lines below an exported image of the figure, such as its protocol."""
    describe_score: Callable[[int], str] | None = field(default=None, compare=False)
    """For a score x axis, a callback that returns the hover text of a score."""
