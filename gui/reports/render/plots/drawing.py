"""Drawing of figures as reportlab vector graphics, for a PDF page or an image file."""

import io
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import pairwise
from math import cos, sin, tau

import numpy as np
from reportlab.graphics import renderPDF, shapes
from reportlab.lib.colors import HexColor
from reportlab.pdfbase.pdfmetrics import stringWidth

from gui.reports.content.figure import (
    Band,
    Box,
    Dash,
    Figure,
    Line,
    Mark,
    Marker,
    Points,
    ReferenceLine,
    Whisker,
    Zone,
)
from gui.reports.content.palette import LIGHT_PALETTE, Color
from gui.reports.render.fonts import (
    get_font_name,
    measure_text_width,
    split_font_runs,
    to_visual_order,
)
from gui.reports.render.plots.geometry import (
    BAND_OPACITY,
    DASHES,
    FONT_SIZE,
    LABEL_HEIGHT,
    LINE_HEIGHT,
    ZONE_OPACITY,
    Label,
    PointArray,
    Projection,
    Rect,
)
from gui.reports.render.plots.layout import FigureLayout, layout_figure

POINTS_PER_PIXEL = 0.68

_PLOT_SIZE = (500, 280)
_MARGIN = 12
_HATCH_SPACING = 7
_MARKER_OUTLINES: dict[Marker, PointArray] = {
    "circle": np.array([(cos(tau * i / 16), sin(tau * i / 16)) for i in range(16)]),
    "square": np.array([(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)]),
    "triangle": np.array([(0, -1.25), (1.2, 0.9), (-1.2, 0.9)]),
    "diamond": np.array([(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)]),
}

type Shapes = Iterator[shapes.Shape]


def measure_text(text: str, bold: bool = False) -> float:
    return measure_text_width(to_visual_order(text), FONT_SIZE, bold)


def _flatten_points(points: PointArray | Sequence[tuple[float, float]]) -> list[float]:
    """Return pixel positions as reportlab's flat list, in which y grows upward."""
    return list(np.multiply(points, (1, -1)).round(2).ravel().tolist())


def _draw_polyline(
    points: PointArray | Sequence[tuple[float, float]],
    color: Color,
    width: float = 1,
    dash: Dash = "solid",
) -> shapes.PolyLine:
    return shapes.PolyLine(
        _flatten_points(points),
        strokeColor=HexColor(LIGHT_PALETTE[color]),
        strokeWidth=width,
        strokeDashArray=DASHES[dash],
    )


def _draw_polygon(points: PointArray, color: Color, opacity: float = 1) -> shapes.Polygon:
    return shapes.Polygon(
        _flatten_points(points),
        fillColor=HexColor(LIGHT_PALETTE[color]).clone(alpha=opacity),
        strokeColor=None,
    )


def _draw_label(label: Label) -> Shapes:
    if label.rotated:
        group = shapes.Group(*_draw_label(label._replace(x=-label.y, y=label.x, rotated=False)))
        group.rotate(90)
        yield group
        return
    width, color = measure_text(label.text, label.bold), HexColor(LIGHT_PALETTE[label.color])
    x, top = label.x - width / 2, label.y - LABEL_HEIGHT / 2
    if label.opaque:
        yield _draw_polygon(Rect(x - 2, top, x + width + 2, top + LABEL_HEIGHT).corners, "paper")
    for font, run in split_font_runs(to_visual_order(label.text), label.bold):
        yield shapes.String(
            x, -label.y - 4, run, fontName=font, fontSize=FONT_SIZE, fillColor=color
        )
        x += stringWidth(run, font, FONT_SIZE)


def _draw_series(mark: Line | Points, projection: Projection) -> Shapes:
    points = projection.project_points(mark.x, mark.y)
    is_missing = np.isnan(points.sum(axis=1))
    if isinstance(mark, Line):
        for gap_index, end in pairwise([-1, *is_missing.nonzero()[0].tolist(), len(points)]):
            if end - gap_index > 2:
                yield _draw_polyline(points[gap_index + 1 : end], mark.color, mark.width, mark.dash)
    if mark.marker:
        for center in points[~is_missing]:
            yield _draw_polygon(center + mark.size * _MARKER_OUTLINES[mark.marker], mark.color)


def _draw_box(box: Box, projection: Projection) -> Shapes:
    left, top, right, bottom = rect = projection.project_rect(*box.edges)
    yield _draw_polygon(rect.corners, box.color, box.opacity)
    if box.hatched:
        for offset in np.arange(left + top + 4, right + bottom, _HATCH_SPACING).tolist():
            ends = (max(left, offset - bottom), min(right, offset - top))
            yield _draw_polyline([(x, offset - x) for x in ends], box.color)


def _draw_marks(marks: Iterable[Mark], projection: Projection) -> Shapes:
    x_range, y_range = ((axis.low, axis.high) for axis in (projection.x, projection.y))
    for mark in marks:
        match mark:
            case Line() | Points():
                yield from _draw_series(mark, projection)
            case Band():
                x, y = np.r_[mark.x, mark.x[::-1]], np.r_[mark.y, np.zeros(len(mark.x))]
                points = projection.project_points(x, y)
                if len(points := points[~np.isnan(points.sum(axis=1))]):
                    yield _draw_polygon(points, mark.color, BAND_OPACITY)
            case Box():
                yield from _draw_box(mark, projection)
            case Zone():
                yield from _draw_box(
                    mark.to_box(projection.x, projection.y, ZONE_OPACITY), projection
                )
            case ReferenceLine():
                pair = (mark.value, mark.value)
                ends = (pair, y_range) if mark.axis == "x" else (x_range, pair)
                yield _draw_polyline(
                    projection.project_points(*ends), mark.color, mark.width, mark.dash
                )
            case Whisker():
                points = projection.project_points((mark.low, mark.high), (mark.y, mark.y))
                yield _draw_polyline(points, mark.color, mark.width)
                for end_x, end_y in points.tolist():
                    yield _draw_polyline(
                        [(end_x, end_y - 3), (end_x, end_y + 3)], mark.color, mark.width
                    )


def _draw_axes(layout: FigureLayout) -> Shapes:
    left, top, right, bottom = layout.projection.area
    lines = [[(left, bottom), (right, bottom)]] if layout.x_ticks else []
    lines += [[(left, top), (left, bottom)]] if layout.y_ticks else []
    for value, text in layout.x_ticks:
        x = layout.projection.project_x(value)
        lines.append([(x, bottom), (x, bottom + 4)])
        yield from _draw_label(Label(x, bottom + 12, text, "muted"))
    for value, text in layout.y_ticks:
        y = layout.projection.project_y(value)
        lines.append([(left - 4, y), (left, y)])
        yield from _draw_label(Label(left - 7 - measure_text(text) / 2, y, text, "muted"))
    yield from (_draw_polyline(ends, "muted", 0.8) for ends in lines)


def draw_figure(figure: Figure, width: float, height: float) -> shapes.Drawing:
    """Return `figure` as a drawing of `width` by `height` points."""
    size = (width / POINTS_PER_PIXEL, height / POINTS_PER_PIXEL)
    layout = layout_figure(figure, size, measure_text)
    group = shapes.Group(
        *_draw_marks(layout.swatches, Projection.create_identity(*size)),
        *_draw_marks(layout.marks, layout.projection),
        *(shape for label in layout.labels for shape in _draw_label(label)),
        *_draw_axes(layout),
    )
    group.transform = (POINTS_PER_PIXEL, 0, 0, POINTS_PER_PIXEL, 0, height)
    return shapes.Drawing(width, height, group, initialFontName=get_font_name())


def _draw_captioned_figure(figure: Figure, notes: Sequence[str]) -> shapes.Drawing:
    paragraphs = (figure.description, *(notes or figure.notes))
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 115)]
    caption_height = POINTS_PER_PIXEL * LINE_HEIGHT * len(lines)
    width, height = _PLOT_SIZE[0] + 2 * _MARGIN, _PLOT_SIZE[1] + caption_height + 2 * _MARGIN
    labels = [
        Label(measure_text(line) / 2, LINE_HEIGHT * number - 4, line, "muted")
        for number, line in enumerate(lines, 1)
    ]
    caption = shapes.Group(*(shape for label in labels for shape in _draw_label(label)))
    caption.scale(POINTS_PER_PIXEL, POINTS_PER_PIXEL)
    content = shapes.Group(*draw_figure(figure, *_PLOT_SIZE).contents, caption)
    content.translate(_MARGIN, _MARGIN + caption_height)
    background = _draw_polygon(Rect(0, -height, width, 0).corners, "paper")
    return shapes.Drawing(width, height, background, content, initialFontName=get_font_name())


def render_figure(figure: Figure, suffix: str, notes: Sequence[str] = ()) -> bytes:
    """Return `figure` as .png, .svg or .pdf bytes, per `suffix`, with `notes` below the plot."""
    drawing = _draw_captioned_figure(figure, notes)
    if suffix == ".pdf":
        return _render_pdf(drawing)
    if suffix == ".svg":
        from reportlab.graphics import renderSVG

        # reportlab writes a placeholder title, and "fill: None", which some viewers render as
        # black.
        svg: str = renderSVG.drawToString(drawing).replace("fill: None", "fill: none")
        svg = svg.replace("<title>...<", f"<title>{escape(figure.title)}<").replace(
            "<desc>...<", "<desc><"
        )
        for bold, weight in ((True, "bold"), (False, "normal")):
            family = f"font-family: 'DejaVu Sans', Verdana, sans-serif; font-weight: {weight};"
            svg = svg.replace(f"font-family: {get_font_name(bold)};", family)
        return svg.encode()
    return render_png(drawing)


def _render_pdf(drawing: shapes.Drawing) -> bytes:
    pdf = io.BytesIO()
    renderPDF.drawToFile(drawing, pdf)
    return pdf.getvalue()


def render_png(drawing: shapes.Drawing) -> bytes:
    from gui.reports.render.images import (
        render_pdf_page,  # Lazy import: PDF output does not need PDFium.
    )

    png = io.BytesIO()
    render_pdf_page(_render_pdf(drawing), 0, 216).save(png, "PNG")
    return png.getvalue()
