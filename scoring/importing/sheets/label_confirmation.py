"""Confirmation that columns or rows labeled with arbitrary words are relevant questions.

A series has at least two questions. Of three or four word labels, any may be unrelated, as Room is
in "Theft, Drugs, Room", and scoring it would change the result.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoring.importing.sheets.columns import ColumnLayout
from scoring.importing.sheets.labels import UnconfirmedLabelsError, format_labels
from scoring.importing.sheets.rows import ScoreRows
from scoring.importing.sheets.tokens import (
    NONE,
    SENSORS,
    TOTAL,
    Role,
    normalize_label,
    parse_heading_role,
)
from scoring.series.engine import ARTIFACT_CODE, IntArray
from scoring.series.scales import QUESTION_COUNTS

_MAX_SAMPLED_EXAMINATIONS = 200
_MAX_SAMPLED_ROWS = 10_000
_EDA_INDEX = SENSORS.index("eda")


class _SampledCell(NamedTuple):
    row: int
    column: int
    chart: int
    sensor: int
    question: int
    value: int


def check_word_labels(
    header: Sequence[str],
    columns: ColumnLayout,
    rows: ScoreRows,
    examination_indexes: IntArray,
    summary_labels: Sequence[str],
) -> None:
    """Raise UnconfirmedLabelsError if a word label of a table may not be a relevant question.

    A label is confirmed by a Question or Questions heading, a summary table, a stated total that
    includes it, or sensor scores that no unrelated column would contain. `examination_indexes` has
    one entry for each of `rows`.
    """
    if not columns.word_label_keys:
        return
    summarized = set(map(normalize_label, summary_labels))
    confirmed = {
        key for key, text in enumerate(columns.labels) if normalize_label(text) in summarized
    }
    if "questions" in columns.roles or _has_question_heading(header, rows.body.texts):
        # A detail such as "Age:" may follow the questions in their column.
        details = {key for key in columns.word_label_keys if _is_detail(columns.labels[key])}
        if columns.header_axis == "question" or details in (set(), columns.word_label_keys):
            return
        confirmed |= columns.word_label_keys - details
    candidates: dict[int, None] = {}
    examinations = _sample_examinations(columns, rows, examination_indexes)
    nonzero_questions = {
        cell.question for cells in examinations for cell in cells if 0 != cell.value < ARTIFACT_CODE
    }
    for cells in examinations:
        questions = dict.fromkeys(cell.question for cell in cells if cell.question >= 0)
        if len(questions) > QUESTION_COUNTS[0]:
            candidates |= questions
            confirmed |= _find_totaled_questions(cells, nonzero_questions)
            confirmed |= _find_scored_questions(cells)
    sampled_questions = {cell.question for cells in examinations for cell in cells}
    candidates |= dict.fromkeys(sorted(columns.word_label_keys - sampled_questions))
    if columns.word_label_keys.intersection(candidates) - confirmed:
        labels = [columns.labels[key] for key in candidates]
        raise UnconfirmedLabelsError(
            f"{rows.body.source} has numbers under {format_labels(labels)}, and does not say "
            "which of these are relevant questions. Select them in the import preview, or name "
            "them with --labels.",
            labels,
        )


def _has_question_heading(header: Sequence[str], file_texts: Sequence[str]) -> bool:
    """Return whether the file itself has a Question heading, not one added by normalization."""
    return any(
        parse_heading_role(heading) == "question" and heading in file_texts for heading in header
    )


def _is_detail(label: str) -> bool:
    return label.endswith(":") or parse_heading_role(label) == "note"


def _sample_examinations(
    columns: ColumnLayout, rows: ScoreRows, examination_indexes: IntArray
) -> list[list[_SampledCell]]:
    """Return the cells of each of the first examinations, blank ones included."""
    examinations = defaultdict[int, list[_SampledCell]](list)
    sample = np.flatnonzero(examination_indexes < _MAX_SAMPLED_EXAMINATIONS)[:_MAX_SAMPLED_ROWS]
    for row in sample.tolist():
        keys: dict[Role, int] = {"chart": TOTAL, "sensor": NONE, "question": NONE}
        keys |= {axis: int(key[row]) for axis, key in rows.keys.items()}
        for column, value in zip(columns.score_columns, rows.values[row].tolist(), strict=True):
            if columns.header_axis:
                keys[columns.header_axis] = column.key
            chart, sensor, question = keys.values()
            cell = _SampledCell(row, column.column_index, chart, sensor, question, value)
            examinations[int(examination_indexes[row])].append(cell)
    return list(examinations.values())


def _find_totaled_questions(cells: list[_SampledCell], nonzero_questions: set[int]) -> set[int]:
    """Return the questions that a correct stated total includes.

    Zeros do not affect a sum, so a question outside `nonzero_questions` counts as included if it
    precedes the total.
    """
    numbers = [cell for cell in cells if cell.value < ARTIFACT_CODE]
    labeled = [cell for cell in numbers if cell.question >= 0]
    scores = [cell for cell in labeled if cell.chart >= 0 and cell.sensor != TOTAL] or labeled
    row_sizes = Counter(cell.row for cell in numbers)
    questions: set[int] = set()
    for total in numbers:
        is_lone_total = total.chart == TOTAL and row_sizes[total.row] == 1
        if total.question == TOTAL:
            peers = [c for c in labeled if (c.chart, c.sensor) == (total.chart, total.sensor)]
            addends = peers or (scores if total.chart == TOTAL else [])
        elif is_lone_total and total.question >= 0 and total not in scores:
            addends = scores
        elif total.chart == TOTAL and total.question >= 0 and total not in scores:
            # A formula copied along a row also sums an unrelated column, which has no minus sign.
            addends = [cell for cell in scores if cell.question == total.question]
            addends = addends if any(cell.value < 0 for cell in addends) else []
        else:
            continue
        if sum(cell.value for cell in addends) == total.value:
            preceding = (c for c in addends if c.row <= total.row and c.column <= total.column)
            questions |= {cell.question for cell in preceding} - nonzero_questions
            questions |= {cell.question for cell in addends if cell.value}
    return questions


def _find_scored_questions(cells: list[_SampledCell]) -> set[int]:
    """Return the questions whose sensor scores are signed, or weighted as ESS weights EDA."""
    scores = defaultdict[int, list[_SampledCell]](list)
    for cell in cells:
        if min(cell.chart, cell.sensor, cell.question) >= 0 and cell.value < ARTIFACT_CODE:
            scores[cell.question].append(cell)
    return {
        question
        for question, question_cells in scores.items()
        if any(cell.value < 0 for cell in question_cells) or _has_ess_weights(question_cells)
    }


def _has_ess_weights(cells: list[_SampledCell]) -> bool:
    is_weighted = all(cell.value in (0, 2 if cell.sensor == _EDA_INDEX else 1) for cell in cells)
    return is_weighted and any(cell.sensor == _EDA_INDEX and cell.value for cell in cells)
