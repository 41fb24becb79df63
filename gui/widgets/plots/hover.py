"""Hit testing of plot marks for hover tooltips."""

from typing import NamedTuple

import numpy as np

from gui.reports.content.figure import Box, Figure, Line, Points
from gui.reports.content.readouts import describe_box, describe_point
from gui.reports.render.plots.geometry import Projection

_MAX_DISTANCE = 10
"""The maximum distance, in pixels, between the pointer and a matching point."""
_MIN_BOX_SIZE = 10
"""The minimum size, in pixels, of a bar's hit area, so that a bar of zero can be hit."""


class Readout(NamedTuple):
    text: str
    x: float | None = None
    """The value of x to mark with a cursor line."""


def _find_point(figure: Figure, projection: Projection, x: float, y: float) -> Readout | None:
    """Return the nearest point. One with a marker is preferred to the vertex of a line."""
    candidates = []
    for order, mark in enumerate(figure.marks):
        if isinstance(mark, Line | Points) and len(mark.x):
            offsets = projection.project_points(mark.x, mark.y) - (x, y)
            distances = np.nan_to_num(np.hypot(*offsets.T), nan=np.inf)
            if distances[index := int(distances.argmin())] <= _MAX_DISTANCE:
                candidates.append((mark.marker is None, distances[index], order, mark, index))
    if not candidates:
        return None
    *_, mark, index = min(candidates)
    return Readout(
        describe_point(figure, mark, index), None if mark.marker else float(mark.x[index])
    )


def _find_box(figure: Figure, projection: Projection, x: float, y: float) -> Readout | None:
    """Return the box that contains the position, or else a thin one beside it."""
    boxes = [mark for mark in figure.marks if isinstance(mark, Box)]
    for margin in (0, _MIN_BOX_SIZE / 2):
        for box in boxes:
            left, top, right, bottom = projection.project_rect(*box.edges)
            dx, dy = (margin * (size < _MIN_BOX_SIZE) for size in (right - left, bottom - top))
            if left - dx <= x <= right + dx and top - dy <= y <= bottom + dy:
                return Readout(describe_box(figure, box))
    return None


def find_readout(figure: Figure, projection: Projection, x: float, y: float) -> Readout | None:
    """Return what to show for the pointer at pixel (`x`, `y`), or None over empty space."""
    if not projection.area.contains(x, y):
        return None
    if figure.describe_score:
        score = round(projection.unproject_x(x))
        return Readout(figure.describe_score(score), score)
    readout = _find_point(figure, projection, x, y) or _find_box(figure, projection, x, y)
    return readout if readout and readout.text else None
