"""Plot geometry shared by the screen and print. Lengths are in pixels, and y increases downward."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gui.reports.content.figure import Axis, Dash, Numbers
from gui.reports.content.palette import Color

FONT_SIZE = 11
LINE_HEIGHT = 16
LABEL_HEIGHT = 13
DASHES: dict[Dash, tuple[float, ...]] = {"solid": (), "dashed": (6, 3.5), "dotted": (1.5, 2.5)}
BAND_OPACITY = 0.2
ZONE_OPACITY = 0.09

type PointArray = NDArray[np.float64]
"""Pixel positions, with shape [point, 2]."""
type MeasureText = Callable[[str, bool], float]
"""A function of (text, bold) that returns the text width at `FONT_SIZE`."""


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def center(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def corners(self) -> PointArray:
        left, top, right, bottom = self
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


class Label(NamedTuple):
    """One line of plain text, centered on (`x`, `y`)."""

    x: float
    y: float
    text: str
    color: Color = "ink"
    bold: bool = False
    opaque: bool = False
    """Whether the label needs a background, because every candidate position overlaps a mark."""
    rotated: bool = False
    """Whether the text reads from bottom to top."""


class Projection(NamedTuple):
    """A mapping from the ranges of two axes onto `area`."""

    area: Rect
    x: Axis
    y: Axis

    @classmethod
    def create_identity(cls, width: float, height: float) -> Projection:
        """Return the projection for marks whose coordinates are already pixels."""
        return cls(Rect(0, height, width, 0), Axis("", 0, width), Axis("", 0, height))

    def project_x[T: (float, NDArray[np.float64])](self, x: T) -> T:
        return self.area.left + (x - self.x.low) * (self.area.width / (self.x.high - self.x.low))

    def project_y[T: (float, NDArray[np.float64])](self, y: T) -> T:
        scale = (self.area.top - self.area.bottom) / (self.y.high - self.y.low)
        return self.area.bottom + (y - self.y.low) * scale

    def project_points(self, x: Numbers, y: Numbers) -> PointArray:
        columns = self.project_x(np.asarray(x, float)), self.project_y(np.asarray(y, float))
        return np.array(columns).T

    def project_rect(self, left: float, right: float, bottom: float, top: float) -> Rect:
        x0, x1 = self.project_x(left), self.project_x(right)
        y0, y1 = self.project_y(bottom), self.project_y(top)
        return Rect(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))

    def unproject_x(self, pixel: float) -> float:
        return self.x.low + (pixel - self.area.left) * (self.x.high - self.x.low) / self.area.width
