"""Parsing of a labeled table into columns, and detection of non-feature columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from montecarlo.validation.folds import FloatArray
from montecarlo.validation.sample import MAX_MAGNITUDE, MAX_ROW_COUNT, MIN_MAGNITUDE
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.progress import Progress, ignore_progress
from scoring.tables.reader import TextTable, extract_table, read_grids, read_table
from scoring.tables.values import detect_decimal_mark, is_missing, normalize_keyword, parse_number

_BOOKKEEPING_HEADINGS = "start end window frame timestamp voiceshare faceshare"
_BOOLEAN_CODES = {"yes": 1.0, "true": 1.0, "present": 1.0, "no": 0.0, "false": 0.0, "absent": 0.0}
_PLAIN_NUMBER_PATTERN = re.compile(r"[-+0-9.eE]*")
_NUMBER_LIKE_PATTERN = re.compile(r"[-+<>~$€£]? ?\d[\d.,]* ?(%|[^\W\d]{0,4})")
LABEL_HEADINGS = (
    "label",
    "class",
    "truth",
    "groundtruth",
    "veracity",
    "deceptive",
    "lie",
    "outcome",
)
_MIN_SEQUENCE_LENGTH = 10
_MAX_LISTED_COLUMNS = 12

_PERSON_HEADINGS = (
    "group speaker subject subj participant pp person examinee suspect witness author"
)
_RECORDING_HEADINGS = "source clip video recording file interview statement exam case"
_ROW_HEADINGS = "row index unnamed0"
_ID_AFFIX_PATTERN = re.compile(r"^id|(id|no|nr|num|number|code|name)$")
_ID_HEADING_PATTERN = re.compile(
    r"id.*|.*id|.+(no|nr|code|name)|(speaker|subj|participant|examinee|clip|video|recording|file)"
    r"(num|number)?"
)
_GENERIC_ID_HEADINGS = ("no", "nr", "num", "number", "row", "index")
_MIN_DISTINCT_IDS = 8
# The interquartile range spans half of uniformly used codes, and about 0.3 of a count's values.
_MIN_ID_IQR_RATIO = 0.4


class NonFeatureReason(Enum):
    """The reason a column is not a feature by default. Values are displayed to the user."""

    EMPTY = "empty"
    IDENTIFIER = "identifier"
    TEXT = "text"
    BOOKKEEPING = "bookkeeping"
    ROW_NUMBER = "row number"


@dataclass(frozen=True, eq=False)
class DataColumn:
    name: str
    cells: Sequence[str]
    values: FloatArray
    """NaN where a cell is missing or is not a number."""
    error_message: str
    """The location and cause of an invalid cell; empty if the column can be a feature."""
    exclusion_reason: NonFeatureReason | None

    @property
    def title(self) -> str:
        return (
            f"{self.name} ({self.exclusion_reason.value})" if self.exclusion_reason else self.name
        )

    @property
    def is_source_identifier(self) -> bool:
        """Whether the column identifies people or recordings."""
        return bool(self.exclusion_reason) and is_source_heading(self.name)


@dataclass(frozen=True, eq=False)
class LabeledTable:
    source: str
    row_numbers: Sequence[int]
    columns: Sequence[DataColumn]

    def format_location(self, row_index: int, column: DataColumn) -> str:
        return _format_location(self.source, self.row_numbers[row_index], column.name)

    def find_column(self, name: str) -> DataColumn | None:
        """Return the unique column with `name`, else with `name` ignoring case and punctuation."""
        exact_matches = [column for column in self.columns if column.name == name]
        matches = exact_matches or [
            column
            for column in self.columns
            if _normalize_heading(column.name) == _normalize_heading(name)
        ]
        return matches[0] if len(matches) == 1 else None

    def require_column(self, name: str, purpose: str) -> DataColumn:
        if column := self.find_column(name):
            return column
        names = [column.name for column in self.columns]
        listed_names = (
            names if len(names) <= _MAX_LISTED_COLUMNS else [*names[:6], "...", *names[-5:]]
        )
        raise InputError(
            f'{self.source} has no column "{name}" {purpose}. Its columns are '
            f"{', '.join(listed_names)}."
        )

    def match_columns(self, terms: Iterable[str], purpose: str) -> list[DataColumn]:
        """Return the columns that match `terms`, in table order.

        Each term is a name, or a comma-separated list of names, glob patterns and FIRST:LAST
        ranges.
        """
        parts = [part for term in terms for part in self._split_term(term)]
        matches = {column for part in parts for column in self._expand_term(part, purpose)}
        return [column for column in self.columns if column in matches]

    def _split_term(self, term: str) -> list[str]:
        if any(column.name == term for column in self.columns):
            return [term]
        return list(filter(None, map(str.strip, term.split(","))))

    def _expand_term(self, term: str, purpose: str) -> Sequence[DataColumn]:
        if exact_matches := [column for column in self.columns if column.name == term]:
            return exact_matches
        if "*" in term:
            matches = [c for c in self.columns if fnmatchcase(c.name.casefold(), term.casefold())]
            if not matches:
                raise InputError(f'{self.source} has no column like "{term}" {purpose}.')
            return matches
        end_indices = sorted(
            self.columns.index(self.require_column(end, purpose)) for end in term.split(":", 1)
        )
        return self.columns[end_indices[0] : end_indices[-1] + 1]


def read_columns(
    path: Path, progress: Progress = ignore_progress, label: str | None = None
) -> LabeledTable:
    """Read the table at `path` as columns.

    Of several worksheets, use the only one with the `label` column, or a standard label heading.
    """
    table = _find_labeled_table(path, [_normalize_heading(label)] if label else LABEL_HEADINGS)
    if not table.rows:
        raise InputError(f"{table.source} has a header and no rows.")
    if len(table.rows) > MAX_ROW_COUNT:
        raise InputError(f"{table.source} has more than the limit of {MAX_ROW_COUNT:,} rows.")
    if _lacks_header(table):
        raise InputError(
            f"{table.source} seems to have no header: its first row "
            f"({', '.join(cell[:20] for cell in table.header[:5])}) is like the rows below it. "
            "Add a row above it that names each column."
        )
    names = [
        " ".join(name.split()) or f"column {position}"
        for position, name in enumerate(table.header, 1)
    ]
    if duplicates := [f'"{name}"' for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{table.source} has more than one column headed {format_list(duplicates[:5])}. "
            "The header row must give each column a name of its own."
        )
    row_numbers = [row.number for row in table.rows]
    column_cells = list(zip(*(row.cells for row in table.rows), strict=True))
    has_commas = any("," in "".join(cells) for cells in column_cells)
    decimal_separator = (
        detect_decimal_mark(cell for cells in column_cells for cell in cells) if has_commas else ""
    )
    columns = []
    for name, cells in zip(names, column_cells, strict=True):
        values, unparsed_rows = _parse_cells(cells, decimal_separator)
        error_message = _describe_invalid_cell(
            cells, values, unparsed_rows, table.source, row_numbers, name
        )
        columns.append(
            DataColumn(
                name,
                cells,
                values,
                error_message,
                _find_exclusion_reason(name, cells, values, unparsed_rows),
            )
        )
        progress(len(columns) / len(names))
    return LabeledTable(table.source, row_numbers, columns)


def _find_labeled_table(path: Path, headings: Sequence[str]) -> TextTable:
    grids = read_grids(path)
    if len(grids) == 1:
        return extract_table(grids[0])
    tables = (extract_table(grid) for grid in grids if any(grid.iter_rows()))
    labeled_tables = [
        table
        for table in tables
        if any(_normalize_heading(name) in headings for name in table.header)
    ]
    return labeled_tables[0] if len(labeled_tables) == 1 else read_table(path)


def _lacks_header(table: TextTable) -> bool:
    """Return whether the first row has non-consecutive numbers and no recognizable heading."""
    numbers = [parse_number(cell, ".") for cell in table.header]
    parsed_numbers = [number for number in numbers if number is not None]
    if not parsed_numbers or (len(parsed_numbers) > 2 and (np.diff(parsed_numbers) == 1).all()):
        return False

    def is_heading(index: int) -> bool:
        first_cell, data_cells = table.header[index], table.get_column(index)
        if numbers[index] is not None or is_missing(first_cell) or first_cell in data_cells:
            return False
        # For free text or unique codes, a heading is indistinguishable from a value.
        return (
            2 * len(set(data_cells)) <= len(data_cells)
            or parse_number(data_cells[0], ".") is not None
        )

    return not any(map(is_heading, range(len(numbers))))


def _parse_cells(cells: Sequence[str], decimal_separator: str) -> tuple[FloatArray, list[int]]:
    """Return the numeric values of `cells`, and the indices of the non-numeric rows."""
    normalized_cells = ["" if cell in ("NA", "NaN", "nan") else cell for cell in cells]
    if decimal_separator != "," and _PLAIN_NUMBER_PATTERN.fullmatch("".join(normalized_cells)):
        with suppress(ValueError):
            return np.array([cell or "nan" for cell in normalized_cells], dtype=float), []
    values_by_cell = {cell: parse_number(cell, decimal_separator) for cell in set(cells)}
    text_cells = {
        cell for cell, value in values_by_cell.items() if value is None and not is_missing(cell)
    }
    if all(normalize_keyword(text) in _BOOLEAN_CODES for text in text_cells):
        values_by_cell |= {text: _BOOLEAN_CODES[normalize_keyword(text)] for text in text_cells}
        text_cells = set()
    unparsed_rows = [row for row, cell in enumerate(cells) if cell in text_cells]
    return np.array([values_by_cell[cell] for cell in cells], dtype=float), unparsed_rows


def _describe_invalid_cell(
    cells: Sequence[str],
    values: FloatArray,
    unparsed_rows: list[int],
    source: str,
    row_numbers: Sequence[int],
    name: str,
) -> str:
    magnitudes = np.abs(values)
    out_of_range_rows = np.flatnonzero(
        (magnitudes > MAX_MAGNITUDE) | ((magnitudes > 0) & (magnitudes < MIN_MAGNITUDE))
    )
    if unparsed_rows:
        row = unparsed_rows[0]
        cause = "is not a number. Correct it, empty the cell or leave the column out."
        if parse_number(cells[row], ",") is not None:
            cause = "could have a decimal comma or a thousands separator. Write it with a point."
    elif len(out_of_range_rows):
        row = int(out_of_range_rows[0])
        cause = f"is outside the limits of {MIN_MAGNITUDE:g} to {MAX_MAGNITUDE:g}."
    else:
        return ""
    return f'{_format_location(source, row_numbers[row], name)}: "{cells[row][:40]}" {cause}'


def _find_exclusion_reason(
    name: str, cells: Sequence[str], values: FloatArray, unparsed_rows: list[int]
) -> NonFeatureReason | None:
    finite_values = values[np.isfinite(values)]
    if not len(finite_values) and not unparsed_rows:
        return NonFeatureReason.EMPTY
    if is_identifier(
        name, finite_values[:0] if len(unparsed_rows) > len(finite_values) else finite_values
    ):
        return NonFeatureReason.IDENTIFIER
    number_like_count = sum(
        bool(_NUMBER_LIKE_PATTERN.fullmatch(cells[row])) for row in unparsed_rows
    )
    if 2 * (len(finite_values) + number_like_count) < len(finite_values) + len(unparsed_rows):
        return NonFeatureReason.TEXT
    if normalize_keyword(name) in _BOOKKEEPING_HEADINGS.split():
        return NonFeatureReason.BOOKKEEPING
    if len(finite_values) == len(cells) >= _MIN_SEQUENCE_LENGTH and _is_row_sequence(finite_values):
        return NonFeatureReason.ROW_NUMBER
    return None


def _is_row_sequence(values: FloatArray) -> bool:
    """Return whether `values` are consecutive integers from 0 or 1, in any order.

    Tables are often sorted by class, so a row number would leak the label.
    """
    return values.min() in (0, 1) and bool((np.diff(np.sort(values)) == 1).all())


def _normalize_heading(name: str) -> str:
    return normalize_keyword(name) or name


def _format_location(source: str, row_number: int, name: str) -> str:
    return f'{source}, row {row_number}, column "{name}"'


def is_person_heading(heading: str) -> bool:
    return _strip_id_affix(heading) in _PERSON_HEADINGS.split()


def is_source_heading(heading: str) -> bool:
    """Return whether `heading` could denote people or recordings."""
    return _strip_id_affix(heading) in ("", *_PERSON_HEADINGS.split(), *_RECORDING_HEADINGS.split())


def is_identifier(heading: str, numbers: FloatArray) -> bool:
    """Return whether a column identifies rows, people or recordings. `numbers` are in row order.

    The heading alone is ambiguous: linguistic studies count "num", "person" and "no" as features.
    """
    if (
        not (is_source_heading(heading) or _strip_id_affix(heading) in _ROW_HEADINGS.split())
        or (numbers % 1).any()
    ):
        return False
    if not len(numbers) or _ID_HEADING_PATTERN.fullmatch(normalize_keyword(heading)):
        return True
    values, ranks, frequencies = np.unique(numbers, return_inverse=True, return_counts=True)
    if _has_contiguous_values(numbers, frequencies.astype(float)):
        return True
    is_generic = normalize_keyword(heading) in _GENERIC_ID_HEADINGS
    if len(values) < _MIN_DISTINCT_IDS and (is_generic or values[0] <= 0):
        return False
    if is_generic:
        return bool(frequencies.min() > 1 and np.ptp(frequencies) <= 1)
    return bool(np.ptp(np.quantile(ranks, [0.25, 0.75])) >= _MIN_ID_IQR_RATIO * (len(values) - 1))


def _has_contiguous_values(numbers: FloatArray, frequencies: FloatArray) -> bool:
    """Return whether adjacent equal values are at least halfway from chance to their maximum."""
    expected_repeats, max_repeats = (
        (frequencies * (frequencies - 1)).sum() / len(numbers),
        len(numbers) - len(frequencies),
    )
    return bool(np.count_nonzero(np.diff(numbers) == 0) >= (expected_repeats + max_repeats) / 2)


def _strip_id_affix(heading: str) -> str:
    """Return the keyword of `heading` without "id", "number", etc.: "Subject ID" -> "subject"."""
    return _ID_AFFIX_PATTERN.sub("", normalize_keyword(heading))
