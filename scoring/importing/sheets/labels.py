"""Classification of a table's labels as relevant questions, by adjacent labels and by sums."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.importing.sheets.overrides import ImportOverrides
from scoring.importing.sheets.tokens import (
    is_chart_name,
    is_comparison,
    is_sensor_or_sensor_total,
    normalize_label,
    parse_question_label,
    parse_question_stem,
    parse_sensor_key,
    quote_cell_text,
)
from scoring.series.engine import ARTIFACT_CODE, BoolArray, IntArray
from scoring.series.scales import QUESTION_COUNTS

LabelKind = Literal[
    "question", "custom", "unlike", "coincidental_sum", "total", "comparison", "other", "ambiguous"
]
"""The class of a label. "unlike" and "coincidental_sum" are questions that need a notice."""
QUESTION_LABEL_KINDS: tuple[LabelKind, ...] = ("question", "custom", "unlike", "coincidental_sum")
WORD_LABEL_KINDS: tuple[LabelKind, ...] = ("custom", "coincidental_sum")
"""The kinds of question whose label is an arbitrary word, which `check_word_labels` must confirm.
"""
SPECIFY_LABELS_HINT = (
    "Say what it is in the import preview, or name the relevant questions with --labels."
)
_NOTICES: dict[LabelKind, str] = {
    "unlike": "{} is labeled unlike the others, and was read as a relevant question.",
    "coincidental_sum": "{} equals the sum of the others, and was read as a relevant question. "
    + SPECIFY_LABELS_HINT,
    "total": "{} is the sum of the others, and was checked as a total.",
    "comparison": "{} is no relevant question, and its numbers were not read.",
    "other": "{} was not read as scores.",
    "ambiguous": "{} was not read as scores.",
}
_MAX_LISTED_LABELS = 12
_MAX_SUM_CANDIDATES = 200
_MIN_MATCH_COUNT = 5
"""The number of matching nonzero sums that rules out coincidence."""


class UnconfirmedLabelsError(InputError):
    """An ambiguous table, for which the user must select the relevant questions among `labels`."""

    def __init__(self, message: str, labels: Sequence[str]) -> None:
        super().__init__(message)
        self.labels = tuple(dict.fromkeys(labels))[:_MAX_LISTED_LABELS]


def format_labels(labels: Sequence[str]) -> str:
    """Return up to `_MAX_LISTED_LABELS` of `labels`, quoted and joined as a list."""
    return format_list([quote_cell_text(label) for label in labels[:_MAX_LISTED_LABELS]])


def get_unconfirmed_labels(error: InputError) -> tuple[str, ...]:
    """Return the labels that `error` asks the user to choose among, if any."""
    return error.labels if isinstance(error, UnconfirmedLabelsError) else ()


class SumDetector:
    """A test of whether one line (row or column) of a table is the sum of other lines."""

    def __init__(self, lines: IntArray, positions: IntArray, values: IntArray) -> None:
        """Take one entry per cell.

        Cells with equal `positions`, such as chart and sensor, are summed.
        """
        self.lines, self.positions = lines, positions
        self.is_number: BoolArray = values < ARTIFACT_CODE
        self.values = np.where(self.is_number, values, 0)

    @classmethod
    def from_columns(cls, values: IntArray) -> SumDetector:
        positions, lines = np.indices(values.shape).reshape(2, -1)
        return cls(lines, positions, values.ravel())

    def _pair_with_sums(self, line: int, other_lines: Sequence[int]) -> tuple[IntArray, IntArray]:
        addends = self.values * np.isin(
            self.lines, [other for other in other_lines if other != line]
        )
        mask = (self.lines == line) & self.is_number
        return self.values[mask], np.bincount(self.positions, addends)[self.positions[mask]].astype(
            int
        )

    def count_matches(self, line: int, other_lines: Sequence[int]) -> tuple[int, int]:
        """Return how many values of `line` equal a nonzero sum of `others`, and how many differ."""
        values, sums = self._pair_with_sums(line, other_lines)
        return int(np.count_nonzero(values[values == sums])), int(np.count_nonzero(values != sums))

    def is_nearly_sum(self, line: int, other_lines: Sequence[int]) -> bool:
        """Return whether `line` is the largest, and differs from the sum by at most a third
        overall.
        """
        magnitudes = np.bincount(self.lines, np.abs(self.values))
        values, sums = self._pair_with_sums(line, other_lines)
        is_close = 3 * np.abs(values - sums).sum() <= magnitudes[line]
        return bool(
            len(values) > 1
            and is_close
            and np.count_nonzero(magnitudes[list(other_lines)] >= magnitudes[line]) == 1
        )

    def is_sum(self, line: int, other_lines: Sequence[int]) -> bool:
        match_count, mismatch_count = self.count_matches(line, other_lines)
        return match_count > 0 and (
            not mismatch_count or match_count >= max(_MIN_MATCH_COUNT, 4 * mismatch_count)
        )


def classify_labels(
    labels: Sequence[str], build_sums: Callable[[], SumDetector], overrides: ImportOverrides
) -> list[LabelKind]:
    """Return the kind of each label. `build_sums` is called lazily, and has one line per label."""
    specified = list(map(overrides.has_label, labels))
    kinds: list[LabelKind] = list(map(_classify_by_name, labels))
    if overrides.labels:
        kinds = [
            "question" if is_specified else "comparison" if kind == "comparison" else "other"
            for is_specified, kind in zip(specified, kinds, strict=True)
        ]
    elif all(parse_sensor_key(label) >= 0 for label in labels) and len(labels) > 2:
        return ["other"] * len(labels)
    elif kinds.count("question") < 2:
        for line in _find_numbered_labels(labels, kinds):
            kinds[line] = "question"
    question_lines = [line for line, kind in enumerate(kinds) if kind == "question"]
    unresolved_lines = [line for line, kind in enumerate(kinds) if kind in ("ambiguous", "other")]
    if not unresolved_lines:
        return kinds
    if len(unresolved_lines) > _MAX_SUM_CANDIDATES:
        return [
            kind if kind != "ambiguous" or len(question_lines) > 1 else "custom" for kind in kinds
        ]
    detector = build_sums()
    if len(question_lines) > 1:
        for line in unresolved_lines:
            if detector.is_sum(line, question_lines) and not parse_question_label(labels[line]):
                kinds[line] = "total"
            elif kinds[line] == "ambiguous" and _is_in_numbering_gap(line, question_lines, labels):
                kinds[line] = "unlike"
        return kinds
    candidates = [line for line, kind in enumerate(kinds) if kind in ("question", "ambiguous")]
    for line in candidates:
        if line not in question_lines:
            kinds[line] = _classify_custom_label(line, candidates, detector)
    if kinds.count("total") > 1:
        kinds = ["ambiguous" if kind == "total" else kind for kind in kinds]
    return kinds


def list_label_notices(label: str, kind: LabelKind) -> list[str]:
    """Return the notice for `label` as a list, which is empty if `kind` needs none."""
    return [_NOTICES[kind].format(quote_cell_text(label))] if kind in _NOTICES else []


def _classify_by_name(label: str) -> LabelKind:
    if parse_question_label(label):
        return "question"
    if is_comparison(label):
        return "comparison"
    is_sign = label.casefold() in ("+", "-", "plus", "minus", "positive", "negative")
    return (
        "other"
        if is_sensor_or_sensor_total(label) or is_chart_name(label) or is_sign
        else "ambiguous"
    )


def _find_numbered_labels(labels: Sequence[str], kinds: list[LabelKind]) -> list[int]:
    """Return the indexes of custom labels that differ only in a number: 4, 5, 7 or Frage 1, Frage
    2.
    """
    lines_by_pattern = defaultdict[str, list[int]](list)
    for line, label in enumerate(labels):
        if kinds[line] == "ambiguous" and any(map(str.isdecimal, label)):
            lines_by_pattern[re.sub(r"\d+", "#", normalize_label(label))].append(line)
    largest_group = max(lines_by_pattern.values(), key=len, default=[])
    return largest_group if len(largest_group) > 1 else []


def _is_in_numbering_gap(line: int, question_lines: list[int], labels: Sequence[str]) -> bool:
    """Return whether `line` replaces a numbered label, as Money does in R1, Money, R3, R4."""
    lines = sorted([*question_lines, line])
    return question_lines[0] < line < question_lines[-1] and all(
        parse_question_stem(labels[index]) == f"r{number}"
        for number, index in enumerate(lines, 1)
        if index != line
    )


def _classify_custom_label(line: int, candidates: list[int], detector: SumDetector) -> LabelKind:
    match_count, mismatch_count = detector.count_matches(line, candidates)
    is_last = line == candidates[-1]
    if len(candidates) < 3:
        return "ambiguous" if match_count > 2 and not mismatch_count else "custom"
    if detector.is_sum(line, candidates):
        if match_count >= _MIN_MATCH_COUNT or len(candidates) > QUESTION_COUNTS[-1]:
            return "total"
        # In a single row of subtotals, one often equals the sum of the others by chance.
        return (
            "coincidental_sum"
            if not is_last and np.count_nonzero(detector.lines == line) == 1
            else "ambiguous"
        )
    # Detect a total with arithmetic errors. Totals are usually first or last.
    is_inexact_sum = match_count >= max(
        2 if is_last or line == candidates[0] else 3, 2 * mismatch_count
    )
    return (
        "ambiguous"
        if is_inexact_sum or (is_last and detector.is_nearly_sum(line, candidates))
        else "custom"
    )
