"""A dictionary-encoded grid: each distinct text is stored once, and cells are integer codes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, count, islice

import numpy as np

from scoring.common.errors import InputError
from scoring.common.progress import Progress
from scoring.series.engine import BoolArray, IntArray
from scoring.tables.reader import Grid, normalize_cells

MAX_DISTINCT_TEXT_COUNT = 600_000
_CHUNK_ROW_COUNT = 256
"""The rows per chunk: too few to trigger garbage collection, which would double the time."""


@dataclass(frozen=True, eq=False)
class EncodedGrid:
    source: str
    worksheet_name: str
    texts: list[str]
    """The distinct texts, indexed by code. Code 0 is the empty string."""
    codes: IntArray
    """The text codes as [row, column]. No row is empty."""
    row_numbers: IntArray
    """The 1-based number of each row in the file."""
    has_presentation_labels: bool = False
    """Whether the file labels its questions by presentation, as in 1R1 and 2R1."""
    format_statements: tuple[tuple[int, bool], ...] = ()
    """The row number of each title or detail line that names a format, and whether it is DLST."""
    has_format_footer: bool = False
    """Whether the last of `format_statements` is below every score."""

    def __len__(self) -> int:
        return len(self.codes)

    def get_row(self, index: int) -> list[str]:
        return self.decode_texts(self.codes[index])

    def decode_texts(self, codes: IntArray) -> list[str]:
        return list(map(self.texts.__getitem__, codes.tolist()))

    def intern_text(self, text: str) -> int:
        """Return the code of `text`, appending it to `texts` if it is new."""
        if text not in self.texts:
            self.texts.append(text)
        return self.texts.index(text)

    def select_rows(self, rows: slice | BoolArray) -> EncodedGrid:
        return replace(self, codes=self.codes[rows], row_numbers=self.row_numbers[rows])

    def find_unique_codes(self, codes: IntArray) -> IntArray:
        is_present = np.zeros(len(self.texts), bool)
        is_present[codes] = True
        return np.flatnonzero(is_present)

    def map_texts(self, codes: IntArray, convert: Callable[[str], int]) -> IntArray:
        """Return `convert` applied to the text of each code, calling it once per distinct text."""
        unique_codes = self.find_unique_codes(codes)
        lookup = np.zeros(len(self.texts), np.int16)
        lookup[unique_codes] = list(map(convert, self.decode_texts(unique_codes)))
        return lookup[codes]


def read_cells(grid: Grid, progress: Progress) -> EncodedGrid:
    code_by_text: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
    records, chunks, height, width = grid.iter_records(), [], 0, 1
    while rows := list(islice(records, _CHUNK_ROW_COUNT)):
        progress(min(height / max(grid.estimated_row_count, 1), 1))
        lengths = set(map(len, rows))
        height, width = height + len(rows), max(width, *lengths)
        grid.check_size(max(height, grid.estimated_row_count), width)
        if lengths != {width}:
            rows = [row + [""] * (width - len(row)) for row in rows]
        codes = map(code_by_text.__getitem__, chain.from_iterable(rows))
        chunks.append(np.fromiter(codes, np.int32, len(rows) * width).reshape(-1, width))
        if len(code_by_text) > MAX_DISTINCT_TEXT_COUNT:
            raise InputError(
                f"{grid.source} has over the limit of {MAX_DISTINCT_TEXT_COUNT:,} different texts."
            )
    table = np.zeros((height, width), np.int32)
    for start, chunk in zip(count(0, _CHUNK_ROW_COUNT), chunks):
        table[start : start + _CHUNK_ROW_COUNT, : chunk.shape[1]] = chunk
    del chunks
    raw_texts = list(code_by_text)
    texts = normalize_cells(raw_texts)
    if texts != raw_texts:
        merged_codes = dict(zip(dict.fromkeys(texts), count()))
        table = np.fromiter(map(merged_codes.__getitem__, texts), np.int32)[table]
        texts = list(merged_codes)
    cells = EncodedGrid(grid.source, grid.worksheet_name, texts, table, np.arange(1, height + 1))
    is_filled = np.any(table != 0, axis=1)
    return cells if is_filled.all() else cells.select_rows(is_filled)


def factorize_keys(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return `keys` numbered in order of first appearance, and the first index of each number."""
    if (keys[1:] >= keys[:-1]).all():  # The common case, which avoids sorting a large batch.
        starts = np.diff(keys, prepend=keys[:1] - 1) != 0
        return np.cumsum(starts) - 1, np.flatnonzero(starts)
    _, first_indexes, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indexes))[inverse], np.sort(first_indexes)
