"""Assignment of rows to examinations, and detection of the rows that total a table."""

import numpy as np

from scoring.common.formatting import format_signed
from scoring.importing.sheets.blocks import TableBlock
from scoring.importing.sheets.cells import EncodedGrid
from scoring.importing.sheets.columns import ColumnLayout
from scoring.importing.sheets.tokens import AXES, TOTAL, Role, is_total, parse_score
from scoring.series.engine import ARTIFACT_CODE, BoolArray, IntArray
from scoring.tables.values import normalize_keyword, normalize_name

_IDENTITY_ROLES: tuple[Role, ...] = ("exam", "series", "scorer")
_MAX_FOOTER_ROWS = 5


def read_identity(
    body: EncodedGrid, columns: ColumnLayout, *, is_row_per_exam: bool
) -> dict[Role, IntArray]:
    """Return the codes of each row's exam, series and scorer, for the columns that exist."""
    roles = columns.roles
    identity = {
        role: body.codes[:, roles[role]].copy() for role in _IDENTITY_ROLES if role in roles
    }
    if "series" in identity:
        _unify_numbers(body, identity["series"])
    for codes in identity.values() if not is_row_per_exam else ():
        _unify_spellings(body, codes)
    return identity


def _unify_numbers(body: EncodedGrid, codes: IntArray) -> None:
    """Give numerically equal texts, such as 1, 01 and 1.0, the same code, in place."""
    code_by_number: dict[int, int] = {}
    unified = np.arange(len(body.texts), dtype=codes.dtype)
    for code in body.find_unique_codes(codes).tolist():
        if 0 <= (number := parse_score(body.texts[code])) < ARTIFACT_CODE:
            if number not in code_by_number:
                code_by_number[number] = len(body.texts)
                body.texts.append(str(number))
            unified[code] = code_by_number[number]
    codes[:] = unified[codes]


def _unify_spellings(body: EncodedGrid, codes: IntArray) -> None:
    """Give texts that differ only in letter case or spacing the same code, in place."""
    unique_codes = body.find_unique_codes(codes)
    texts = body.decode_texts(unique_codes)
    joined = "".join(texts)
    if joined in (joined.upper(), joined.lower()) and len(joined.split()) < 2:
        return
    keys = list(map(normalize_name, texts))
    if len(set(keys)) < len(keys):
        first_codes: dict[str, int] = {}
        unified = np.array(
            list(map(first_codes.setdefault, keys, unique_codes.tolist(), strict=True))
        )
        codes[:] = unified[unique_codes.searchsorted(codes)]


def compute_fill_indexes(mask: BoolArray) -> IntArray:
    """Return, for each row, the index of the last true value of `mask` up to it, or 0 if none."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask), dtype=np.int32), 0))


def fill_identity(identity: dict[Role, IntArray], footers: list[int]) -> BoolArray | None:
    """Forward-fill the exam, series and scorer in place.

    Return a mask of rows where one changes.
    """
    changes = None
    for codes in identity.values():
        codes[footers] = 0
        codes[:] = codes[
            compute_fill_indexes(codes != 0 if changes is None else (codes != 0) | changes)
        ]
        is_changed = np.diff(codes, prepend=-1) != 0
        changes = is_changed if changes is None else changes | is_changed
    return changes


def find_summary_rows(
    body: EncodedGrid, identity: dict[Role, IntArray], values: IntArray, columns: ColumnLayout
) -> list[int]:
    """Return the indexes of the first or last rows that total or average all examinations."""
    if not identity or len(body) < 2:
        return []
    candidates = sorted({0, *range(max(len(body) - _MAX_FOOTER_ROWS, 1), len(body))})
    footers = [
        row
        for row in candidates
        if any(
            is_total(text) or normalize_keyword(text) in ("mean", "average")
            for text in (body.texts[codes[row]] for codes in identity.values())
        )
    ]
    if not footers and len(body) > 2 and not columns.roles.keys() & set(AXES):
        sums = [int(column[column < ARTIFACT_CODE].sum()) for column in values.T]
        for row in (0, len(body) - 1):
            if np.count_nonzero(values[row]) > 1 and [2 * v for v in values[row].tolist()] == sums:
                columns.notices.append(
                    f"Row {body.row_numbers[row]} is the sum of the others, and was not read as an "
                    "examination."
                )
                return [row]
    return footers


def list_sum_mismatches(
    block: TableBlock,
    columns: ColumnLayout,
    keys: dict[Role, IntArray],
    values: IntArray,
    keep_mask: BoolArray,
    footers: list[int],
) -> list[str]:
    is_summed = keep_mask & (keys["chart"] != TOTAL) if keys else keep_mask
    sums = np.where(values < ARTIFACT_CODE, values, 0)[is_summed].sum(axis=0).tolist()
    return [
        f"Row {block.body.row_numbers[row]}: the total of "
        f"{block.header[column.column_index]} is written "
        f"as {format_signed(stated)} and sums to {format_signed(actual)}."
        for row in footers
        if any(map(is_total, block.body.get_row(row)))
        for column, stated, actual in zip(
            columns.score_columns, values[row].tolist(), sums, strict=True
        )
        if actual != stated < ARTIFACT_CODE
    ]
