"""Detection of the format that a sheet states in a title, a detail line or a column."""

import re
from collections.abc import Sequence
from copy import replace
from functools import cache

import numpy as np

from scoring.importing.sheets.cells import EncodedGrid
from scoring.importing.sheets.tokens import parse_heading_keyword, parse_score
from scoring.series.engine import BLANK_CODE, BoolArray, IntArray
from scoring.series.formats import load_formats
from scoring.tables.values import normalize_keyword

_UNSTATED, _OTHER, _DLST = range(3)
_DLST_NAME = re.compile(
    r"(?<![a-z])d\.?l\.?s\.?t(?![a-z])|directed[\W_]*lie[\W_]*screening", re.IGNORECASE
)
_FORMAT_KEY = re.compile(
    r"(test|exam|examination|question|series|polygraph)?(format|technique|type|protocol)(name|used)?"
)
_IDENTITY_KEYWORDS = ("exam", "examination", "test", "series")
_REMARK_KEYWORDS = ("note", "notes", "remark", "remarks", "comment", "comments")


@cache
def _get_format_keywords() -> tuple[str, ...]:
    return tuple(
        normalize_keyword(name)
        for question_format in load_formats().values()
        for name in (question_format.name, *question_format.aliases)
    )


def _classify_text(text: str) -> int:
    """Return _DLST if `text` names the DLST, _OTHER if only another format, else _UNSTATED."""
    if _DLST_NAME.search(text):
        return _DLST
    normalized_text = normalize_keyword(text)
    return (
        _OTHER
        if any(n in normalized_text for n in _get_format_keywords() if n != "dlst")
        else _UNSTATED
    )


def _is_format_key(text: str) -> bool:
    return bool(_FORMAT_KEY.fullmatch(normalize_keyword(text.partition(":")[0])))


def _has_dlst_keyword(texts: Sequence[str]) -> bool:
    joined_text = "\n".join(texts).casefold().replace(".", "")
    return "dlst" in joined_text or "directed" in joined_text


def _parse_row(texts: list[str], *, is_title: bool) -> tuple[bool, int]:
    """Return whether the non-empty `texts` hold a format entry, and the format that they state."""
    for text, next_text in zip(texts, [*texts[1:], ""], strict=True):
        value = text.partition(":")[2].strip() or next_text
        if _is_format_key(text) and (stated_format := _classify_text(value)):
            return True, stated_format
    is_remark = normalize_keyword(texts[0].partition(":")[0]) in _REMARK_KEYWORDS
    return False, max(map(_classify_text, texts)) if is_title and not is_remark else _UNSTATED


def add_format_statements(cells: EncodedGrid, header_number: int) -> EncodedGrid:
    """Return `cells` with `format_statements` from its worksheet name, titles and detail lines.

    A format entry such as "Format: You-Phase" overrides a title that no score separates from it.
    """
    if not _has_dlst_keyword([cells.worksheet_name, *cells.texts]):
        return cells
    is_above = cells.row_numbers <= header_number
    has_score = cells.map_texts(cells.codes, lambda text: parse_score(text) < BLANK_CODE).any(
        axis=1
    )
    has_score &= ~is_above
    has_key = cells.map_texts(cells.codes, _is_format_key).any(axis=1)
    has_name = cells.map_texts(cells.codes, _classify_text).any(axis=1)
    sections = np.cumsum(has_score)
    statements = {0: (False, _classify_text(cells.worksheet_name), 0)}
    for index in np.flatnonzero(has_name & (has_key | ~has_score)).tolist():
        texts = list(filter(None, cells.get_row(index)))
        is_entry, stated_format = _parse_row(texts, is_title=not has_score[index])
        if stated_format:
            section, statement = int(sections[index]), (is_entry, stated_format)
            statements[section] = max(
                statements.get(section, (False, _UNSTATED, 0)),
                (*statement, int(cells.row_numbers[index])),
            )
    result = [(number, kind == _DLST) for _, kind, number in statements.values() if kind]
    last_score_number = int(cells.row_numbers[has_score].max(initial=0))
    has_footer = bool(result) and result[-1][0] > last_score_number
    return replace(cells, format_statements=tuple(result), has_format_footer=has_footer)


def find_stated_dlst(
    header: Sequence[str], body: EncodedGrid, examination: IntArray, first_rows: IntArray
) -> BoolArray:
    """Return, for each examination, whether its own column or else a statement names the DLST.

    A statement applies until the next one. If the worksheet ends in one, each also applies upward.
    """
    is_dlst = np.zeros(len(first_rows), bool)
    if not body.format_statements and not _has_dlst_keyword(body.texts):
        return is_dlst
    if body.format_statements:
        numbers, values = zip(*body.format_statements, strict=True)
        last_numbers = np.zeros(len(first_rows), np.int64)
        np.maximum.at(last_numbers, examination, body.row_numbers)
        indexes = np.searchsorted(numbers, last_numbers, side="right")
        is_dlst = np.array([False, *values])[indexes]
        if body.has_format_footer:
            is_dlst |= np.array([*values, False])[indexes]
    column_formats = np.zeros(len(first_rows), np.int16)
    for index, heading in enumerate(header):
        if _is_format_key(heading) or parse_heading_keyword(heading) in _IDENTITY_KEYWORDS:
            row_formats = body.map_texts(body.codes[:, index], _classify_text)
            np.maximum.at(column_formats, examination, row_formats)
    return np.where(column_formats == _UNSTATED, is_dlst, column_formats == _DLST)
