import datetime as dt
import re

import pypdfium2
import pytest
from bidi import algorithm

from gui.reports.content.blocks import Report
from gui.reports.render import fonts
from gui.reports.render.export import render_pdf
from scoring.cases.preferences import Preferences


def render_blocks(*blocks):
    return render_pdf(Report("Title", blocks), Preferences())


def read_creation_time(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        creation_date = document.get_metadata_value("CreationDate")
    return dt.datetime.strptime(creation_date.replace("'", ""), "D:%Y%m%d%H%M%S%z").timestamp()


def read_file_id(pdf):
    return re.search(rb"/ID\s*\[<(\w+)>", pdf)[1]


def test_pdf_has_current_creation_time_and_unique_file_id(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    first, second = render_blocks("Same words"), render_blocks("Same words")
    assert read_creation_time(first) == pytest.approx(dt.datetime.now().timestamp(), abs=120)
    assert read_file_id(first) != read_file_id(second)


def test_pdf_with_fixed_clock_depends_only_on_content(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    assert read_creation_time(render_blocks("Case 1")) == 1_800_000_000
    assert render_blocks("Case 1") == render_blocks("Case 1")
    assert read_file_id(render_blocks("Case 1")) != read_file_id(render_blocks("Case 2"))


def test_long_hebrew_text_is_reordered_per_line_without_shaping(monkeypatch, read_pdf_pages):
    """Guard against per-word processing, which makes Hebrew 100 times slower than Latin text."""
    reordered_lines, get_display = [], algorithm.get_display
    monkeypatch.setattr(
        algorithm, "get_display", lambda line: reordered_lines.append(line) or get_display(line)
    )
    monkeypatch.setattr(fonts, "_get_arabic_shaper", None)
    pages = read_pdf_pages(render_blocks("שלום " * 10_000))
    assert sum(page.count("ש") for page in pages) == 10_000
    assert len(reordered_lines) < 500
