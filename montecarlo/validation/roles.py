"""Detection and parsing of the label column and the group (person or recording) column."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from montecarlo.validation.columns import (
    LABEL_HEADINGS,
    DataColumn,
    LabeledTable,
    NonFeatureReason,
    is_person_heading,
)
from montecarlo.validation.folds import BoolArray
from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural
from scoring.tables.values import is_missing, normalize_keyword, parse_ground_truth, parse_number

CLASSES = ("truthful", "deceptive")
_MAX_CODE_COUNT = 6
_COPY_SIGNIFICANCE_LEVEL = 0.01

# A column with fewer values is more likely a category, such as sex or condition.
_MIN_NAMED_GROUPS, _MIN_TEXT_GROUPS, _MIN_NUMERIC_GROUPS = 4, 5, 8


class ClassLabels(NamedTuple):
    deceptive: BoolArray
    classes: tuple[str, str]
    notice: str = ""


def guess_label_column(table: LabeledTable) -> DataColumn | None:
    """Return the likeliest label column: by heading, else the last with only truth labels."""
    by_heading = [
        column for column in table.columns if normalize_keyword(column.name) in LABEL_HEADINGS
    ]
    by_content = [
        c
        for c in table.columns
        if all(_normalize_label(cell) in CLASSES for cell in set(c.cells[:50]))
    ]
    return next(
        iter([c for c in by_heading if c in by_content] or by_content[::-1] or by_heading), None
    )


def list_label_values(column: DataColumn) -> list[str]:
    """Return the distinct normalized labels of `column`, most frequent first."""
    counts: Counter[str] = Counter()
    for cell, count in Counter(column.cells).items():
        counts[_normalize_label(cell)] += count
    return [value for value, _ in counts.most_common() if value]


def read_labels(
    table: LabeledTable,
    column: DataColumn,
    deceptive: str | None,
    known_classes: tuple[str, str] | None = None,
) -> ClassLabels:
    """Parse the labels of `column`. `deceptive` is the label of the deceptive class.

    For a test sample, `known_classes` are the training classes, of which one may be absent.
    """
    label_by_cell = {cell: _normalize_label(cell) for cell in set(column.cells)}
    row_labels, values = [label_by_cell[cell] for cell in column.cells], list_label_values(column)
    _validate_labels(
        table, column, row_labels, values, allow_single_class=known_classes is not None
    )
    location = f'"{column.name}" in {table.source}'
    deceptive_label = None if deceptive is None else _normalize_label(deceptive)
    if deceptive_label is not None and deceptive_label not in values and len(values) == 2:
        raise InputError(f'{location} has no "{deceptive}": it holds {_format_quoted(values)}.')
    if known_classes and deceptive_label is None:
        if not set(values) <= set(known_classes) and not set(values) <= set(CLASSES):
            raise InputError(
                f"{location} holds {_format_quoted(values)}, but the classifier knows "
                f"{_format_quoted(list(known_classes))}. Use those labels, or say which is "
                "deceptive."
            )
        deceptive_label = known_classes[1] if set(values) <= set(known_classes) else CLASSES[1]
    notice = ""
    if deceptive_label is None:
        deceptive_label = guess_deceptive_label(column)
        if not set(values) & set(CLASSES):
            notice = (
                f'"{deceptive_label}" in "{column.name}" is taken to mean deceptive. If '
                "that is the wrong "
                "way round, sensitivity and specificity change places: say which label it is."
            )
    classes = known_classes or (
        next(value for value in values if value != deceptive_label),
        deceptive_label,
    )
    return ClassLabels(
        np.array([value == deceptive_label for value in row_labels]), classes, notice
    )


def guess_deceptive_label(column: DataColumn) -> str:
    """Return the likely deceptive label: the greater code, unless the heading denotes truth."""
    values = sorted(list_label_values(column), key=lambda value: (parse_number(value) or 0, value))
    if CLASSES[1] in values:
        return CLASSES[1]
    if CLASSES[0] in values:
        return next((value for value in values if value != CLASSES[0]), CLASSES[1])
    is_truth_heading = (
        parse_ground_truth(column.name) is False or normalize_keyword(column.name) == "veracity"
    )
    return values[0] if is_truth_heading else values[-1]


def count_label_codes(column: DataColumn, deceptive: BoolArray) -> int:
    """Return the number of codes in `column` if they determine the label, otherwise 0.

    A copy has two codes, in any spelling or polarity. A recoding, such as an experiment's arm, has
    a few, each within one class. Blanks are first ignored, then treated as a code.
    """
    pairs = Counter(zip(column.cells, deceptive.tolist(), strict=True))
    if len(pairs) > 4 * _MAX_CODE_COUNT:
        return 0
    for ignored_code in ("", None):
        entries = [
            (_normalize_label(cell), is_lie, n)
            for (cell, is_lie), n in pairs.items()
            if _normalize_label(cell) != ignored_code
        ]
        lie_codes, truth_codes = (
            {code for code, is_lie, _ in entries if is_lie == side} for side in (True, False)
        )
        count = len(lie_codes | truth_codes)
        if lie_codes and truth_codes and not lie_codes & truth_codes and count <= _MAX_CODE_COUNT:
            labeling_count = comb(
                sum(n for *_, n in entries), sum(n for _, is_lie, n in entries if is_lie)
            )
            if (2**count - 2) / labeling_count < _COPY_SIGNIFICANCE_LEVEL:
                return count
    return 0


def find_label_copies(table: LabeledTable, label: str) -> set[str]:
    """Return the names of the feature columns that copy or recode the column `label`."""
    column = table.find_column(label) if label else None
    if column is None or len(values := list_label_values(column)) != 2:
        return set()
    first_class_cells = {cell for cell in set(column.cells) if _normalize_label(cell) == values[0]}
    classes = np.array([cell in first_class_cells for cell in column.cells])
    return {
        c.name
        for c in table.columns
        if c is not column and not c.exclusion_reason and count_label_codes(c, classes)
    }


def _normalize_label(cell: str) -> str:
    """Return the canonical spelling of a label, or "" if it is missing."""
    if (truth := parse_ground_truth(cell)) is not None:
        return CLASSES[truth]
    if (number := parse_number(cell)) is not None:
        return f"{number:z.15g}"
    return "" if is_missing(cell) else " ".join(cell.casefold().split())


def _validate_labels(
    table: LabeledTable,
    column: DataColumn,
    row_labels: list[str],
    values: list[str],
    allow_single_class: bool,
) -> None:
    if missing_count := row_labels.count(""):
        location = table.format_location(row_labels.index(""), column)
        message = (
            format_plural(
                "{place}: the label is missing, as it is in {count} other row.",
                "{place}: the label is missing, as it is in {count} other rows.",
                missing_count - 1,
                place=location,
            )
            if missing_count > 1
            else f"{location}: the label is missing."
        )
        raise InputError(f"{message} Fill it in or remove the row.")
    if len(values) > 2:
        raise InputError(
            f"{table.format_location(row_labels.index(values[2]), column)}: "
            f'"{values[2][:40]}" is a third '
            f"class beside {_format_quoted(values[:2])}. A label has exactly two classes, and this "
            f"column has {len(values):,}."
        )
    if len(values) == 1 and not allow_single_class:
        raise InputError(
            f'{table.source} has only one class: every "{column.name}" is '
            f"{_format_quoted(values)}. "
            "Both deceptive and truthful rows are needed."
        )


def _format_quoted(values: list[str]) -> str:
    return format_list([f'"{value[:40]}"' for value in values])


def read_group_names(table: LabeledTable, column: DataColumn) -> tuple[str, ...]:
    if "" in column.cells:
        raise InputError(
            f"{table.format_location(column.cells.index(''), column)}: the group is missing. "
            "Every row needs one; a row that stands alone gets a name of its own."
        )
    return _normalize_group_names(column)


def guess_group_column(columns: Iterable[DataColumn]) -> DataColumn | None:
    """Return the repeating source column with the fewest values, preferring people to
    recordings.
    """

    def is_eligible(column: DataColumn) -> bool:
        may_be_category = (
            normalize_keyword(column.name) == "group" or not np.isnan(column.values).all()
        )
        return "" not in column.cells and _has_repeated_values(
            column, _MIN_NAMED_GROUPS if may_be_category else 2
        )

    candidates = [
        column for column in columns if column.is_source_identifier and is_eligible(column)
    ]
    return min(
        candidates, key=lambda c: (not is_person_heading(c.name), len(set(c.cells))), default=None
    )


def describe_group_candidate(column: DataColumn) -> str:
    """Return a clause that gives the row and value counts of a group-like `column`."""
    value_count = len(set(_normalize_group_names(column)) - {""})
    row_count = sum(map(bool, column.cells))
    return f'"{column.name}" looks like a group ({row_count:,} rows share {value_count:,} values)'


def list_undeclared_group_notices(
    columns: Sequence[DataColumn], group: DataColumn | None, deceptive: BoolArray
) -> list[str]:
    """Return a notice for each group-like column whose values would span a train/test split."""
    if group is not None:
        return [
            f"{describe_group_candidate(column)}, and some of them fall in more than one "
            f'"{group.name}". '
            "If it is the person, make it the group."
            for column in columns
            if column.is_source_identifier
            and _has_repeated_values(column, 2)
            and _spans_groups(column, group)
        ]
    candidates = [
        column
        for column in columns
        if column.is_source_identifier and _has_repeated_values(column, 2)
    ]
    candidates = candidates or [
        c
        for c in columns
        if c.exclusion_reason is NonFeatureReason.TEXT and _has_repeated_values(c, _MIN_TEXT_GROUPS)
    ]
    candidates = candidates or [c for c in columns if _is_nested_in_label(c, deceptive)][:1]
    return [
        f"{describe_group_candidate(column)} but is not the group. If those rows come from "
        "one person or "
        "recording, accuracy is flattered until their source is made the group."
        for column in candidates
    ]


def _normalize_group_names(column: DataColumn) -> tuple[str, ...]:
    """Return the cells of `column` with letter case and whitespace normalized."""
    return tuple(" ".join(cell.casefold().split()) for cell in column.cells)


def _has_repeated_values(column: DataColumn, min_distinct: int) -> bool:
    cells = list(filter(None, _normalize_group_names(column)))
    return min_distinct <= len(set(cells)) < len(cells)


def _spans_groups(column: DataColumn, group: DataColumn) -> bool:
    pairs = {
        pair
        for pair in zip(_normalize_group_names(column), _normalize_group_names(group), strict=True)
        if pair[0]
    }
    return len(pairs) > len({key for key, _ in pairs})


def _is_nested_in_label(column: DataColumn, deceptive: BoolArray) -> bool:
    """Return whether each value repeats within one class, and the values do not order the classes.

    This pattern results from copying a clip's measure to each of its frames.
    """
    is_present = ~np.isnan(column.values)
    values, groups = np.unique(column.values[is_present], return_inverse=True)
    if not _MIN_NUMERIC_GROUPS <= len(values) <= is_present.sum() / 2:
        return False
    proportions = np.bincount(groups, weights=deceptive[is_present]) / np.bincount(groups)
    return bool(np.isin(proportions, (0, 1)).all() and np.count_nonzero(np.diff(proportions)) > 2)
