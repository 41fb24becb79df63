"""Placement of plot labels so that they avoid lines, bars and other labels."""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan

import numpy as np

from gui.reports.content.figure import (
    Box,
    Line,
    Mark,
    Points,
    ReferenceLine,
    TextMark,
    Whisker,
    Zone,
)
from gui.reports.content.palette import Color
from gui.reports.render.plots.geometry import (
    LABEL_HEIGHT,
    Label,
    MeasureText,
    PointArray,
    Projection,
    Rect,
)

type Position = tuple[float, float]

_GAP = 5
_MIN_OBSTACLE_OPACITY = 0.2
"""A box with lower opacity counts as background, and a label may overlap it."""
_DIRECTIONS = {"above": (0, -1), "below": (0, 1), "right": (1, 0), "center": (0, 0)}
_FALLBACK_DIRECTIONS = ((0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1))
_NOTE_DISTANCES = (4, 6, 9, 13, 19)


def _get_segments(points: PointArray) -> PointArray:
    return np.hstack((points[:-1], points[1:]))


class Obstacles:
    """The segments and rectangles that a label must not intersect, each as [x0, y0, x1, y1]."""

    def __init__(self, marks: Iterable[Mark], projection: Projection) -> None:
        segments, rects = [np.empty((0, 4))], [np.empty((0, 4))]
        left, top, right, bottom = projection.area
        for mark in marks:
            match mark:
                case Line() | Points():
                    points = projection.project_points(mark.x, mark.y)
                    if isinstance(mark, Line):
                        segments.append(_get_segments(points))
                    if mark.marker:
                        rects.append(np.hstack((points - mark.size, points + mark.size)))
                case ReferenceLine(axis="x"):
                    x = projection.project_x(mark.value)
                    segments.append(np.array([(x, top, x, bottom)]))
                case ReferenceLine():
                    y = projection.project_y(mark.value)
                    segments.append(np.array([(left, y, right, y)]))
                case Whisker():
                    ends = projection.project_points((mark.low, mark.high), (mark.y, mark.y))
                    segments.append(_get_segments(ends))
                case Box() if mark.hatched or mark.opacity >= _MIN_OBSTACLE_OPACITY:
                    rects.append(np.array([projection.project_rect(*mark.edges)]))
        self._segments, self._rects = np.concatenate(segments).T, np.concatenate(rects).T
        starts, ends = self._segments[:2], self._segments[2:]
        self._bounds = np.concatenate((np.minimum(starts, ends), np.maximum(starts, ends)))

    def add_rect(self, rect: Rect) -> None:
        self._rects = np.column_stack((self._rects, rect))

    def count_collisions(self, rect: Rect) -> int:
        """Return the number of obstacles that intersect `rect`."""
        left, top, right, bottom = rect
        rects, nearby = (
            (x0 < right) & (x1 > left) & (y0 < bottom) & (y1 > top)
            for x0, y0, x1, y1 in (self._rects, self._bounds)
        )
        count = np.count_nonzero(rects)
        if nearby.any():
            # Separating-axis test on each segment's normal.
            (x0, y0, x1, y1), (x, y) = self._segments[:, nearby], rect.center
            distance = abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0))
            projected_radius = abs(x1 - x0) * (bottom - y) + abs(y1 - y0) * (right - x)
            count += np.count_nonzero(distance < projected_radius)
        return int(count)


class _LabelPlacer:
    def __init__(self, marks: Sequence[Mark], projection: Projection, measure: MeasureText) -> None:
        self.labels: list[Label] = []
        self._projection, self._measure, self._area = projection, measure, projection.area
        self._obstacles = Obstacles(marks, projection)

    def _place_label(
        self,
        text: str,
        color: Color,
        bold: bool,
        candidates: Iterable[Position],
        *,
        optional: bool = False,
    ) -> None:
        """Add a label at the first free candidate, or else the one with the fewest collisions."""
        half_width, half_height = self._measure(text, bold) / 2 + 2, LABEL_HEIGHT / 2
        area, best = self._area, None
        for x, y in candidates:
            x = max(area.left + half_width, min(x, area.right - half_width))
            y = max(area.top + half_height, min(y, area.bottom - half_height))
            rect = Rect(x - half_width, y - half_height, x + half_width, y + half_height)
            collision_count = self._obstacles.count_collisions(rect)
            if best is None or collision_count < best[0]:
                best = (collision_count, rect)
            if not collision_count:
                break
        if best and not (best[0] and optional):
            self._obstacles.add_rect(best[1])
            self.labels.append(Label(*best[1].center, text, color, bold, opaque=bool(best[0])))

    def _get_rows(self) -> range:
        return range(round(self._area.top) + 9, round(self._area.bottom), LABEL_HEIGHT)

    def place_level(self, level: ReferenceLine) -> None:
        area, sign = self._area, 1 if level.side == "high" else -1
        half_width = self._measure(level.text, level.axis == "x") / 2
        candidates: Iterator[Position]
        if level.axis == "x":
            x = self._projection.project_x(level.value)
            is_visible = area.contains(x, area.top)
            candidates = (
                (x + side * (half_width + gap), row)
                for gap in (_GAP, 2 * _GAP, 4 * _GAP)
                for side in (sign, -sign)
                for row in self._get_rows()
            )
        else:
            y = self._projection.project_y(level.value)
            is_visible = area.contains(area.left, y)
            candidates = (
                (column - half_width, y - side * (LABEL_HEIGHT / 2 + 1.5))
                for column in range(round(area.right), round(area.left), -20)
                for side in (sign, -sign)
            )
        if is_visible:
            self._place_label(level.text, level.color, level.axis == "x", candidates)

    def place_note(self, note: TextMark) -> None:
        x, y = self._projection.project_x(note.x), self._projection.project_y(note.y)
        if isnan(x + y) or not self._area.contains(round(x), round(y)):
            return
        half_width = self._measure(note.text, note.bold) / 2 + 2
        candidates = (
            (x + dx * (half_width + distance), y + dy * (LABEL_HEIGHT / 2 + distance))
            for distance in _NOTE_DISTANCES
            for dx, dy in (_DIRECTIONS[note.side], *_FALLBACK_DIRECTIONS)
        )
        self._place_label(note.text, note.color, note.bold, candidates)

    def place_zone(self, zone: Zone) -> None:
        """Label `zone` near the center of its visible part, unless every candidate position
        collides.
        """
        left = max(self._projection.project_x(zone.low), self._area.left)
        right = min(self._projection.project_x(zone.high), self._area.right)
        slack = round((right - left - self._measure(zone.text, False)) / 2 - 2)
        candidates = (
            ((left + right) / 2 + sign * offset, row)
            for row in self._get_rows()[:2]
            for offset in range(0, min(slack, 60) + 1, 6)
            for sign in (-1, 1)
        )
        self._place_label(zone.text, zone.color, False, candidates, optional=True)


def _label_boxes(
    boxes: Iterable[Box], projection: Projection, measure: MeasureText
) -> Iterator[Label]:
    """Yield a label for each box whose visible part is wide enough for its text."""
    area = projection.area
    for box in boxes:
        left, top, right, bottom = projection.project_rect(*box.edges)
        rect = Rect(max(left, area.left), top, min(right, area.right), bottom)
        if measure(box.text, False) + 2 <= rect.width and area.contains(*rect.center):
            color: Color = "paper" if box.opacity > 0.7 and not box.hatched else "ink"
            yield Label(*rect.center, box.text, color, opaque=box.hatched)


def is_flag(mark: Mark) -> bool:
    """Return whether `mark` is labeled above the plot area, where no line can cross its text."""
    return (
        isinstance(mark, ReferenceLine)
        and mark.is_emphasized
        and mark.axis == "x"
        and bool(mark.text)
    )


def place_labels(
    marks: Sequence[Mark], projection: Projection, measure: MeasureText
) -> list[Label]:
    """Return the labels inside the plot area, placed in priority order: levels, notes, zones."""
    levels = [
        mark
        for mark in marks
        if isinstance(mark, ReferenceLine) and mark.text and not is_flag(mark)
    ]
    notes = [mark for mark in marks if isinstance(mark, TextMark)]
    zones = [mark for mark in marks if isinstance(mark, Zone) and mark.text and mark.axis == "x"]
    boxes = [mark for mark in marks if isinstance(mark, Box) and mark.text]
    box_labels = list(_label_boxes(boxes, projection, measure))
    if not (levels or notes or zones):
        return box_labels
    placer = _LabelPlacer(marks, projection, measure)
    for level in levels:
        placer.place_level(level)
    for note in notes:
        placer.place_note(note)
    for zone in zones:
        placer.place_zone(zone)
    return box_labels + placer.labels


def place_flags(
    flags: Sequence[ReferenceLine], projection: Projection, measure: MeasureText
) -> list[Label]:
    """Return a label above each visible level.

    Its `y` is a row index: 0 is nearest the plot area.
    """
    area, labels = projection.area, list[Label]()
    row_ends: list[float] = []
    for flag in sorted(flags, key=lambda flag: flag.value):
        x, half_width = projection.project_x(flag.value), measure(flag.text, True) / 2
        if not area.contains(x, area.top):
            continue
        if len(flags) > 1:
            x += (half_width - 2) * (1 if flag.side == "high" else -1)
        x = max(half_width, min(x, area.right - half_width))
        free_rows = (row for row, end in enumerate(row_ends) if end + _GAP <= x - half_width)
        row = next(free_rows, len(row_ends))
        row_ends[row : row + 1] = [x + half_width]
        labels.append(Label(x, row, flag.text, flag.color, bold=True))
    return labels
