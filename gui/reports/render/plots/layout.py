"""Layout of a figure's plot area, ticks, legend and labels, shared by the screen and print."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gui.reports.content.figure import (
    Axis,
    Band,
    Box,
    Figure,
    Line,
    Mark,
    Points,
    ReferenceLine,
    TextMark,
    Whisker,
    Zone,
)
from gui.reports.render.plots.geometry import (
    LABEL_HEIGHT,
    LINE_HEIGHT,
    Label,
    MeasureText,
    Projection,
    Rect,
)
from gui.reports.render.plots.label_placement import is_flag, place_flags, place_labels

_MIN_TICK_SPACING_X = 60
_MIN_TICK_SPACING_Y = 32
_SWATCH_WIDTH = 22
_RIGHT_MARGIN = 14
_MAX_NAME_LENGTH = 100

type Ticks = list[tuple[float, str]]


class FigureLayout(NamedTuple):
    projection: Projection
    marks: list[Mark]
    """The figure's marks, clamped to its axes."""
    x_ticks: Ticks
    y_ticks: Ticks
    swatches: list[Mark]
    """The symbols of the legend, in pixels."""
    labels: list[Label]
    """All text except the tick labels."""


def elide_text(text: str, available_width: float, measure: MeasureText, bold: bool = False) -> str:
    """Return `text`, truncated with an ellipsis if it is wider than `available_width`."""
    if measure(text, bold) <= available_width:
        return text
    while text and measure(f"{text}…", bold) > available_width:
        text = text[:-1]
    return f"{text}…"


def _elide_name(name: str, available_width: float, measure: MeasureText) -> str:
    """Return `name` with its middle elided to fit, since names often differ only at the end."""
    text, length = name, len(name)
    while length and measure(text, False) > available_width:
        length = min(length, _MAX_NAME_LENGTH) - 1
        text = f"{name[: (length + 1) // 2]}…{name[len(name) - length // 2 :]}"
    return text


def _clamp_mark(mark: Mark, x: Axis, y: Axis) -> Mark:
    """Return `mark` with its coordinates clamped to the ranges of axes `x` and `y`."""
    match mark:
        case Line() | Points() | Band():
            return replace(mark, x=np.clip(mark.x, x.low, x.high), y=np.clip(mark.y, y.low, y.high))
        case Box():
            left, right = x.clamp(mark.left), x.clamp(mark.right)
            bottom, top = y.clamp(mark.bottom), y.clamp(mark.top)
            if (left, right, bottom, top) == mark.edges:
                return mark
            return replace(mark, left=left, right=right, bottom=bottom, top=top)
        case Zone():
            axis = x if mark.axis == "x" else y
            return replace(mark, low=axis.clamp(mark.low), high=axis.clamp(mark.high))
        case ReferenceLine():
            return replace(mark, value=(x if mark.axis == "x" else y).clamp(mark.value))
        case Whisker():
            return replace(mark, low=x.clamp(mark.low), high=x.clamp(mark.high))
        case TextMark():
            return replace(mark, x=x.clamp(mark.x), y=y.clamp(mark.y))


def _is_defined(mark: Mark) -> bool:
    """Return False for a box, level or whisker that has a NaN coordinate."""
    match mark:
        case Box():
            return not any(edge != edge for edge in mark.edges)
        case ReferenceLine():
            return not np.isnan(mark.value)
        case Whisker():
            return not np.isnan(mark.y + mark.low + mark.high)
    return True


def _create_swatch(mark: Line | Points | Box | ReferenceLine, x: float, y: float) -> Iterator[Mark]:
    if isinstance(mark, Box):
        yield replace(mark, left=x + 4, right=x + _SWATCH_WIDTH, bottom=y - 5, top=y + 5)
    if isinstance(mark, Line | ReferenceLine):
        yield Line((x, x + _SWATCH_WIDTH), (y, y), mark.color, mark.dash)
    if isinstance(mark, Line | Points) and mark.marker:
        yield Points((x + _SWATCH_WIDTH / 2,), (y,), mark.color, mark.marker)


def _layout_header(
    figure: Figure, width: float, measure: MeasureText
) -> tuple[list[Label], list[Mark], float]:
    """Return the labels and swatches of the title and the wrapped legend, and their height."""
    title = elide_text(figure.title, width, measure, bold=True)
    title_width, y = measure(title, True), LINE_HEIGHT / 2
    labels, swatches = [Label(title_width / 2, y, title, bold=True)], list[Mark]()
    entries = {
        elide_text(mark.label, width - _SWATCH_WIDTH - 4, measure): mark
        for mark in figure.marks
        if isinstance(mark, Line | Points | Box | ReferenceLine) and mark.label
    }
    widths = {text: _SWATCH_WIDTH + 4 + measure(text, False) for text in entries}
    x = title_width + 18 if title else 0.0
    if title and entries and x + sum(widths.values()) + 12 * (len(widths) - 1) > width:
        x, y = 0, y + LINE_HEIGHT
    for text, mark in entries.items():
        if x and x + widths[text] > width:
            x, y = 0, y + LINE_HEIGHT
        swatches += _create_swatch(mark, x, y)
        labels.append(Label(x + widths[text] - measure(text, False) / 2, y, text, "muted"))
        x += widths[text] + 12
    return labels, swatches, y + LINE_HEIGHT / 2 + 5


def _get_visible_ticks(axis: Axis, length: float, spacing: float) -> Ticks:
    ticks = axis.compute_ticks(int(length / spacing) + 1)
    return [(value, text) for value, text in ticks if axis.low - 1e-9 <= value <= axis.high + 1e-9]


def layout_figure(
    figure: Figure,
    size: tuple[float, float],
    measure: MeasureText,
    view: Sequence[Axis] | None = None,
) -> FigureLayout:
    """Lay out `figure` at `size` (width, height). `view` holds zoomed x and y axes, if any."""
    (width, height), (x, y) = size, view or (figure.x, figure.y)
    labels, swatches, top = _layout_header(figure, width - 6, measure)
    marks = [_clamp_mark(mark, figure.x, figure.y) for mark in figure.marks if _is_defined(mark)]
    bottom = round(height - 3 - LINE_HEIGHT * (bool(x.label) + 1.25 * (x.ticks != ())))
    y_ticks = [
        (value, _elide_name(text, width * 0.35, measure))
        for value, text in _get_visible_ticks(y, bottom - top, _MIN_TICK_SPACING_Y)
    ]
    left = max((measure(text, False) + 10 for _, text in y_ticks), default=_RIGHT_MARGIN)
    left = round(left + (LINE_HEIGHT + 2) * bool(y.label))
    area = Rect(left, top, max(width - _RIGHT_MARGIN, left + 1), max(bottom, top + 1))

    levels = [mark for mark in marks if isinstance(mark, ReferenceLine) and is_flag(mark)]
    flags = place_flags(levels, Projection(area, x, y), measure)
    if levels:
        top += LABEL_HEIGHT * (1 + max((flag.y for flag in flags), default=0)) - 2
        area = Rect(area.left, top, area.right, max(bottom, top + 1))
    labels += [flag._replace(y=top - 1 - LABEL_HEIGHT * (flag.y + 0.5)) for flag in flags]

    x_ticks = _get_visible_ticks(x, area.width, _MIN_TICK_SPACING_X)
    if x.ticks and x_ticks:
        tick_width = area.width / len(x_ticks) - 3
        x_ticks = [(value, _elide_name(text, tick_width, measure)) for value, text in x_ticks]
    projection, (center_x, center_y) = Projection(area, x, y), area.center
    labels += [
        Label(center_x, height - 9, x.label, "muted"),
        Label(7, center_y, elide_text(y.label, height, measure), "muted", rotated=True),
        *place_labels(marks, projection, measure),
    ]
    labels = [label for label in labels if label.text]
    return FigureLayout(projection, marks, x_ticks, y_ticks, swatches, labels)
