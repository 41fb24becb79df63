"""Tests that unprintable text is replaced and reported, and never makes rendering fail."""

import json
import random
import re
import unicodedata

import docx
import pypdfium2
import pytest

from gui.reports.content.blocks import (
    Banner,
    FigureRow,
    Heading,
    KeyValueList,
    Report,
    SealedBlocks,
    Signatures,
)
from gui.reports.content.figure import Axis, Figure, TextMark
from gui.reports.render import fonts
from gui.reports.render.export import export_report, render_pdf
from gui.reports.render.unprintable import PlaceholderTable
from scoring.cases.finalization import finalize_case
from scoring.cases.preferences import Preferences
from scoring.store.case_file import write_case
from scoring.tables.table import Table
from tests.support.cases import build_case
from tests.support.signatures import PDF_PASSWORD

NAME = "राम"
LEGEND = "[unprintable text 1]: U+0930 U+093E U+092E"
NOTICE = f'"{NAME}" cannot be printed, and appears as [unprintable text 1].'
FIGURE = Figure(NAME, Axis.from_names([NAME]), Axis(NAME, 0, 1), [TextMark(0, 0.5, NAME)], NAME)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. राम शर्मा (Ann)", "Dr. [unprintable text 1] (Ann)"),
        ("राम, สมชาย, राम", "[unprintable text 1], [unprintable text 2], [unprintable text 1]"),
        ("राम\nAnn", "[unprintable text 1]\nAnn"),
        ("ߒߞߏ", "[unprintable text 1]"),
        ("بڵب", "[unprintable text 1]"),
        ("Ann \ud800", "Ann [unprintable text 1]"),
    ],
    ids=["two words", "repeated", "line break", "N'Ko", "Kurdish letter", "surrogate"],
)
def test_substitute_replaces_only_unprintable_words(text, expected):
    assert PlaceholderTable().substitute(text) == expected


@pytest.mark.parametrize(
    "text",
    ["Łukasz Dvořák", "Nguyễn", "Иван", "שָׁלוֹם", "مُحَمَّد عبد الله آل علاء", "پژمان گیلکی", "≥ ±"],
)
def test_substitute_keeps_printable_text(text):
    placeholders = PlaceholderTable()
    assert (placeholders.substitute(text), placeholders.get_notice()) == (text, "")


def test_pdf_has_placeholder_in_every_kind_of_block(read_pdf_pages):
    blocks = [
        NAME,
        Heading(NAME),
        Banner(NAME, NAME),
        KeyValueList([(NAME, NAME)]),
        FigureRow([FIGURE]),
    ]
    blocks += [
        SealedBlocks([Table(NAME, [NAME], [[NAME]], [NAME], [NAME])]),
        Signatures([NAME], NAME),
    ]
    report = Report(NAME, blocks, NAME, NAME, NAME, address=NAME)
    pdf = render_pdf(report, Preferences(agency=NAME))
    text = "".join(read_pdf_pages(pdf))
    assert LEGEND in text
    assert text.count("[unprintable text 1]") >= 24
    assert pdf.notice.startswith(NOTICE)


def test_pdf_contains_every_random_character_or_its_code_point(read_pdf_pages):
    generator = random.Random(20)
    characters = [chr(generator.randrange(0x900, 0x3000)) for _ in range(300)]
    letters = [c for c in characters if c.isalpha() and unicodedata.is_normalized("NFKC", c)]
    report = Report("Title", [Table("", ["Text"], [[character] for character in characters])])
    text = "".join(read_pdf_pages(render_pdf(report, Preferences())))
    assert len(letters) > 50
    assert [c for c in letters if c not in text and f"U+{ord(c):04X}" not in text] == []


def test_word_keeps_text_and_replaces_it_only_in_plots(tmp_path):
    message = export_report(
        tmp_path / "a.docx", Report("Title", [NAME, FigureRow([FIGURE])], editable=True)
    )
    paragraphs = [
        paragraph.text for paragraph in docx.Document(str(tmp_path / "a.docx")).paragraphs
    ]
    assert {NAME, LEGEND} <= set(paragraphs)
    assert NOTICE in message


def test_image_export_has_placeholder_and_legend(tmp_path):
    assert NOTICE in export_report(tmp_path / "a.svg", Report("Title", [FigureRow([FIGURE])]))
    assert LEGEND in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_annual_pdf_is_written_with_one_unprintable_examiner(run_cli, tmp_path, read_pdf_pages):
    (tmp_path / "cases").mkdir()
    for index, name in enumerate([NAME, "Ann Lee"]):
        case = build_case().with_details(examiner=name, number=f"N-{index}")
        write_case(tmp_path / "cases" / f"{index}.cutscore", finalize_case(case, name))
    result = run_cli("overview", tmp_path / "cases", "-o", tmp_path / "a.pdf")
    assert NOTICE in result.stdout
    text = re.sub(r"\s+", " ", "".join(read_pdf_pages((tmp_path / "a.pdf").read_bytes())))
    assert "Ann Lee" in text
    assert LEGEND in text


def test_encrypted_report_names_unprintable_examinee_in_json(run_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CUTSCORE_PDF_PASSWORD", PDF_PASSWORD)
    write_case(tmp_path / "a.cutscore", build_case().with_details(examinee=NAME))
    output = tmp_path / "a.pdf"
    result = run_cli("report", tmp_path / "a.cutscore", "--password", "--json", "-o", output)
    assert NOTICE in json.loads(result.stdout)["notices"][0]
    with pypdfium2.PdfDocument(output.read_bytes(), PDF_PASSWORD) as document:
        assert "[unprintable text 1]" in document[0].get_textpage().get_text_range()


def test_find_system_fonts_searches_both_windows_directories(tmp_path, monkeypatch):
    expected = [tmp_path / "Fonts/msyh.ttc", tmp_path / "Microsoft/Windows/Fonts/malgun.ttf"]
    for path in expected:
        path.parent.mkdir(parents=True)
        path.touch()
    monkeypatch.setenv("WINDIR", str(tmp_path))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    font_paths = fonts.find_system_fonts("王")
    assert [path for path in font_paths if path.is_relative_to(tmp_path)] == expected
    assert fonts.find_system_fonts("र") == []
