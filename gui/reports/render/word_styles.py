"""Word document styles. All formatting is defined in styles, so that an agency can customize it."""

from typing import Any, NamedTuple

from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from gui.reports.content.palette import LIGHT_PALETTE, Color


class _StyleSpec(NamedTuple):
    size: float
    bold: bool = False
    color: Color = "ink"
    space_before: float = 0
    space_after: float = 0
    keep_with_next: bool = False
    """Whether the paragraph stays on the same page as the next one."""


_STYLE_SPECS = {
    "Normal": _StyleSpec(9.5),
    "Body Text": _StyleSpec(9.5, space_after=5),
    "Title": _StyleSpec(17, True, space_after=6),
    "Agency": _StyleSpec(11, True, "muted"),
    "Heading 1": _StyleSpec(12, True, space_before=10, space_after=4, keep_with_next=True),
    "Heading 2": _StyleSpec(9.5, True, space_before=7, space_after=3, keep_with_next=True),
    "Result": _StyleSpec(14, True, space_after=3, keep_with_next=True),
    "Result Text": _StyleSpec(10, space_after=3),
    "Alert": _StyleSpec(9.5, True, space_before=5, space_after=3),
    "Small Print": _StyleSpec(8, color="muted", space_after=4),
    "Caption": _StyleSpec(8, color="muted"),
    "Table Text": _StyleSpec(9),
    "Table Label": _StyleSpec(9, color="muted"),
    "Table Strong": _StyleSpec(9, True),
    "Table Gap": _StyleSpec(3),
    "Signature Line": _StyleSpec(9.5, space_before=26, keep_with_next=True),
    "Signature": _StyleSpec(8, color="muted"),
    "Header": _StyleSpec(8.5, True, space_after=6),
    "Footer": _StyleSpec(8, color="muted"),
}


def create_element(tag: str, *children: Any, **attributes: object) -> Any:
    """Return a WordprocessingML element, for features that python-docx does not expose."""
    element = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(v) for name, v in attributes.items()})
    element.extend(children)
    return element


def to_rgb_color(color: Color) -> RGBColor:
    return RGBColor.from_string(LIGHT_PALETTE[color].removeprefix("#"))


def _create_border(side: str, width_eighths: int, color: Color = "ink", space: int = 0) -> Any:
    return create_element(
        side, val="single", sz=width_eighths, space=space, color=to_rgb_color(color)
    )


def define_styles(document: Document, content_width: float) -> dict[str, str]:
    """Define the styles for a text column `content_width` points wide, and return their IDs by
    name.
    """
    styles = {
        name: _define_paragraph_style(document, name, spec) for name, spec in _STYLE_SPECS.items()
    }
    borders = {"Title": [("bottom", 10)]}
    box = [("top", 6), ("left", 36), ("bottom", 6), ("right", 6)]
    for name, sides in (borders | {"Result": box, "Result Text": box}).items():
        lines = create_element(
            "pBdr", *(_create_border(side, size, space=5) for side, size in sides)
        )
        styles[name].element.pPr.find(qn("w:spacing")).addprevious(lines)
    for name in ("Result", "Result Text"):
        paragraph_format = styles[name].paragraph_format
        paragraph_format.left_indent, paragraph_format.right_indent = Pt(9), Pt(6)
    styles["Header"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["Footer"].paragraph_format.tab_stops.add_tab_stop(
        Pt(content_width), WD_TAB_ALIGNMENT.RIGHT
    )
    styles["Signature"].paragraph_format.tab_stops.add_tab_stop(Pt(0.68 * content_width))
    stops = styles["Signature Line"].paragraph_format.tab_stops
    for ratio, has_lines in ((0.62, True), (0.68, False), (0.99, True)):
        leader = WD_TAB_LEADER.LINES if has_lines else WD_TAB_LEADER.SPACES
        stops.add_tab_stop(Pt(ratio * content_width), leader=leader)
    styles["Report Layout"] = _define_table_style(document, "Report Layout", has_lines=False)
    styles["Report Table"] = _define_table_style(document, "Report Table", has_lines=True)
    return {name: style.style_id for name, style in styles.items()}


def _define_paragraph_style(document: Document, name: str, spec: _StyleSpec) -> Any:
    styles = document.styles
    style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    # Remove the template's theme fonts, borders and tab stops, which would override these settings.
    style.element._remove_rPr()
    level = style.element.xpath("w:pPr/w:outlineLvl")
    style.element._remove_pPr()
    font, paragraph_format = style.font, style.paragraph_format
    font.name, font.size, font.bold = "Arial", Pt(spec.size), spec.bold
    font.color.rgb = to_rgb_color(spec.color)
    paragraph_format.space_before, paragraph_format.space_after = (
        Pt(spec.space_before),
        Pt(spec.space_after),
    )
    paragraph_format.line_spacing, paragraph_format.keep_with_next = 1.05, spec.keep_with_next
    style.element.pPr.extend(level)
    return style


def _define_table_style(document: Document, name: str, *, has_lines: bool) -> Any:
    style = document.styles.add_style(name, WD_STYLE_TYPE.TABLE)
    padding = {"top": 30, "left": 80 if has_lines else 0, "bottom": 30, "right": 80}
    margins = create_element(
        "tblCellMar", *(create_element(s, w=w, type="dxa") for s, w in padding.items())
    )
    lines = create_element(
        "tblBorders", _create_border("bottom", 4, "grid"), _create_border("insideH", 4, "grid")
    )
    style.element.append(create_element("tblPr", *([lines] if has_lines else []), margins))
    if has_lines:
        shading = create_element(
            "tcPr", create_element("shd", val="clear", color="auto", fill="EEF1F5")
        )
        style.element.append(create_element("tblStylePr", shading, type="firstRow"))
    return style
