"""Classification of a score table's rows as scores, totals, comparison questions or notes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from scoring.common.errors import InputError
from scoring.importing.sheets.blocks import TableBlock
from scoring.importing.sheets.cells import EncodedGrid, factorize_keys
from scoring.importing.sheets.columns import ColumnLayout
from scoring.importing.sheets.examination_keys import (
    compute_fill_indexes,
    fill_identity,
    find_summary_rows,
    list_sum_mismatches,
    read_identity,
)
from scoring.importing.sheets.labels import (
    QUESTION_LABEL_KINDS,
    SPECIFY_LABELS_HINT,
    WORD_LABEL_KINDS,
    SumDetector,
    UnconfirmedLabelsError,
    classify_labels,
    format_labels,
    list_label_notices,
)
from scoring.importing.sheets.overrides import ImportOverrides
from scoring.importing.sheets.tokens import (
    AXES,
    NONE,
    TOTAL,
    UNKNOWN,
    Role,
    is_comparison,
    is_note,
    is_total,
    normalize_label,
    parse_chart_key,
    parse_heading_role,
    parse_question_label,
    parse_score,
    parse_score_number,
    parse_sensor_key,
    quote_cell_text,
)
from scoring.series.engine import ARTIFACT_CODE, INVALID_CODE, BoolArray, IntArray
from scoring.series.sheet import MAX_LABEL_LENGTH
from scoring.tables.values import UNCALCULATED_FORMULA, normalize_keyword

MAX_LABEL_COUNT = 10_000
_TYPE_SAMPLE_SIZE = 60
_MAX_SUMMED_ROWS = 10_000
_UNSCORED = UNKNOWN - 1
"""The key of a question that is not relevant."""


class ScoreRows(NamedTuple):
    """The rows that belong to examinations. The fields are as in `ScoreTable`."""

    body: EncodedGrid
    keys: dict[Role, IntArray]
    values: IntArray
    has_unlabeled_number: BoolArray
    identity: dict[Role, IntArray]


def read_rows(block: TableBlock, columns: ColumnLayout, overrides: ImportOverrides) -> ScoreRows:
    """Return the data rows of `block`.

    A row is dropped only if it has no score or is recognized.
    """
    body, roles = block.body, columns.roles
    if "exam" not in roles and "examinee" in roles:
        roles["exam"] = roles["examinee"]
    codes = body.codes[:, [column.column_index for column in columns.score_columns]]
    values = body.map_texts(codes, parse_score)
    has_unlabeled_number = np.any(
        body.map_texts(body.codes[:, columns.unlabeled_indexes], _is_number) > 0, axis=1
    )
    keep_mask = np.any(values <= ARTIFACT_CODE, axis=1) | has_unlabeled_number
    has_text = ~keep_mask & np.any(values == INVALID_CODE, axis=1)
    keep_mask[has_text] = np.any(body.map_texts(codes[has_text], _is_number) > 0, axis=1)
    keys = {axis: _read_axis_keys(body, columns, axis) for axis in AXES if axis in roles}
    identity = read_identity(body, columns, is_row_per_exam=not keys)
    footers = find_summary_rows(body, identity, values, columns)
    footers = [row for row in footers if all(key[row] < 0 for key in keys.values())]
    if keys:
        notes = _find_note_rows(body, columns, keys, values, keep_mask)
        if "question" in keys:
            unscored = _find_unscored_rows(block, columns)
            if (text_rows := has_text & ~keep_mask).any():
                unscored |= _find_question_text_rows(body, columns, keys["question"], text_rows)
            keys["question"][unscored] = _UNSCORED
        for key in keys.values():
            key[notes] = NONE
        for role_codes in identity.values():
            role_codes[notes] = 0
        keep_mask |= _fill_keys(keys, fill_identity(identity, footers))
        keep_mask[notes] = False
        if "question" in keys:
            for rows in _partition_by_label_style(columns, keys["question"], identity, overrides):
                group_keys = dict(keys)
                group_keys["question"] = np.where(rows, keys["question"], NONE)
                _classify_questions(block, columns, group_keys, identity, values, overrides)
                keys["question"][rows] = group_keys["question"][rows]
            keep_mask &= keys["question"] != _UNSCORED
            columns.labels[:] = map(_format_label, columns.labels)
        _check_text_rows(block, np.flatnonzero(has_text & ~keep_mask), columns, keep_mask)
    elif identity:
        keep_mask[~keep_mask] = (
            body.map_texts(next(iter(identity.values()))[~keep_mask], _is_name) > 0
        )
    if footers:
        keep_mask[footers] = False
        if "sensor" not in keys and "question" not in keys:
            columns.notices += list_sum_mismatches(block, columns, keys, values, keep_mask, footers)
    if keep_mask.all():
        return ScoreRows(body, keys, values, has_unlabeled_number, identity)
    keys = {axis: key[keep_mask] for axis, key in keys.items()}
    identity = {role: role_codes[keep_mask] for role, role_codes in identity.items()}
    return ScoreRows(
        body.select_rows(keep_mask),
        keys,
        values[keep_mask],
        has_unlabeled_number[keep_mask],
        identity,
    )


def _is_number(text: str) -> bool:
    return parse_score_number(text) is not None or text == UNCALCULATED_FORMULA


def _find_note_rows(
    body: EncodedGrid,
    columns: ColumnLayout,
    keys: dict[Role, IntArray],
    values: IntArray,
    is_scored: BoolArray,
) -> list[int]:
    """Return the indexes of note rows, such as "Age:, 34" and "Checked by the examiner"."""
    is_candidate = np.logical_or.reduce([key == UNKNOWN for key in keys.values()])
    has_custom_labels, question = False, keys.get("question")
    if question is not None:
        is_custom = [
            not parse_question_label(text) and not is_comparison(text) for text in columns.labels
        ]
        is_candidate |= (question >= 0) & np.array([*is_custom, False])[np.maximum(question, -1)]
        has_custom_labels = is_custom.count(False) < 2
    notes: list[int] = []
    positions = [columns.roles[axis] for axis in keys]
    min_count = (
        min(sum(c.key != TOTAL for c in columns.score_columns), 2) if has_custom_labels else 2
    )
    if question is not None and is_candidate.any():
        is_candidate &= (values <= ARTIFACT_CODE).sum(axis=1) < max(min_count, 1)
    for row in np.flatnonzero(is_candidate).tolist():
        cells = body.get_row(row)
        first_text = next(filter(None, (cells[position] for position in sorted(positions))))
        is_sparse = (values[row] <= ARTIFACT_CODE).sum() < min_count
        if is_note(first_text) and (
            is_sparse or (question is None and parse_heading_role(first_text) == "note")
        ):
            notes.append(row)
        elif question is not None and question[row] >= 0 and not is_scored[row]:
            label = cells[columns.roles["question"]]
            # An unscored question directly follows the others, and has a similar label.
            is_adjacent = body.row_numbers[row] - body.row_numbers[row - 1] <= 1
            is_adjacent = is_adjacent and question[row - 1] != TOTAL and notes[-1:] != [row - 1]
            is_similar = has_custom_labels or len(label.split()) < 3 or label.endswith("?")
            if not ((is_adjacent or row == 0) and is_similar) and not (
                has_custom_labels and is_scored[row + 1 :][:1].any()
            ):
                notes.append(row)
                if is_adjacent:
                    columns.notices.append(
                        f"{quote_cell_text(label)} has no scores, and was taken for a note."
                    )
    return notes


def _find_question_text_rows(
    body: EncodedGrid, columns: ColumnLayout, question: IntArray, rows: BoolArray
) -> BoolArray:
    """Return a mask of the text `rows` that contain the wording of a scored question."""
    is_scored = np.isin(question, question[~rows])
    codes = body.codes[rows][:, [column.column_index for column in columns.score_columns]]
    is_sentence = rows.copy()
    is_sentence[rows] = np.any(
        body.map_texts(codes, lambda text: len(text.split()) > 2) > 0, axis=1
    )
    return is_sentence & is_scored


def _find_unscored_rows(block: TableBlock, columns: ColumnLayout) -> BoolArray:
    """Return a mask of the rows that a question type column (R or C, say) marks as not relevant."""
    body, assigned = (
        block.body,
        {*columns.roles.values(), *(c.column_index for c in columns.score_columns)},
    )
    unscored = np.zeros(len(body), bool)
    for column in set(range(len(block.header))) - assigned:
        types = set(
            map(normalize_keyword, body.decode_texts(body.codes[:_TYPE_SAMPLE_SIZE, column]))
        )
        if types & {"r", "rq", "relevant", "relevantquestion"}:
            is_unscored = body.map_texts(
                body.codes[:, column], lambda text: is_comparison(text) or text in ("C", "N", "I")
            )
            unscored |= is_unscored > 0
    return unscored


def _check_text_rows(
    block: TableBlock, rows: IntArray, columns: ColumnLayout, keep_mask: BoolArray
) -> None:
    """Raise InputError for a text row among the scores, which may be a header that reorders
    them.
    """
    if columns.header_axis is None or not keep_mask.any():
        return
    body, score_rows = block.body, np.flatnonzero(keep_mask)
    for row in rows[rows < score_rows[-1]].tolist():
        cells = body.get_row(row)
        first_text = next(filter(None, cells))
        texts = [cells[c.column_index] for c in columns.score_columns if c.key >= 0]
        is_unknown = (
            all(texts)
            and row > score_rows[0]
            and not (is_note(first_text) or is_comparison(first_text))
        )
        if is_unknown or sum(text in columns.labels for text in texts) > 1:
            raise InputError(
                f"{body.source}, row {body.row_numbers[row]}: {quote_cell_text(texts[0])} "
                "stands among the "
                "scores, in a row that is neither scores nor a repeat of the header. Correct it, "
                "or leave it out in the import preview."
            )


def _partition_by_label_style(
    columns: ColumnLayout,
    question: IntArray,
    identity: dict[Role, IntArray],
    overrides: ImportOverrides,
) -> list[BoolArray]:
    """Return row masks that separate examinations with labels such as R1 from custom-labeled
    ones.
    """
    is_standard = np.array(
        [*(bool(parse_question_label(label)) for label in columns.labels), False]
    )
    if not identity or overrides.labels or is_standard[:-1].all():
        return [np.ones(len(question), bool)]
    exam_ids = _compute_group_ids(len(question), identity.values())
    rows = np.isin(exam_ids, exam_ids[is_standard[np.maximum(question, -1)]])
    return [rows, ~rows]


def _compute_group_ids(row_count: int, keys: Iterable[IntArray]) -> IntArray:
    """Return an ID for each row, equal for rows that match in all `keys`."""
    group_ids: IntArray = np.zeros(row_count, np.int64)
    for key in keys:
        group_ids = factorize_keys(group_ids * 2**32 + key)[0]
    return group_ids


def _classify_questions(
    block: TableBlock,
    columns: ColumnLayout,
    keys: dict[Role, IntArray],
    identity: dict[Role, IntArray],
    values: IntArray,
    overrides: ImportOverrides,
) -> None:
    """Replace the question keys of totals and of unknown or unscored labels, in place."""
    key = keys["question"]
    used_keys = np.flatnonzero(np.bincount(key[key >= 0], minlength=1)).tolist()
    labels = [columns.labels[index] for index in used_keys]
    if missing := [
        e for e in overrides.labels if normalize_label(e) not in map(normalize_label, labels)
    ]:
        raise InputError(
            f"{block.location}: no row has the label {quote_cell_text(missing[0])}, which "
            "was given."
        )

    def build_sums() -> SumDetector:
        rows = np.flatnonzero(key >= 0)[:_MAX_SUMMED_ROWS]
        other_keys = [*identity.values(), *(k for axis, k in keys.items() if axis != "question")]
        ids = _compute_group_ids(len(rows), (other[rows] for other in other_keys))
        scores = values[rows][:, [column.key != TOTAL for column in columns.score_columns]]
        width = scores.shape[1]
        lines = np.repeat(np.searchsorted(used_keys, key[rows]), width)
        return SumDetector(lines, (ids[:, None] * width + np.arange(width)).ravel(), scores.ravel())

    has_custom_labels = sum(map(bool, map(parse_question_label, labels))) < 2
    new_keys = np.arange(len(columns.labels), dtype=key.dtype)
    for index, label, kind in zip(
        used_keys, labels, classify_labels(labels, build_sums, overrides), strict=True
    ):
        if kind == "ambiguous" and has_custom_labels:
            row = block.body.row_numbers[key == index][0]
            raise UnconfirmedLabelsError(
                f"{block.body.source}, row {row}: {quote_cell_text(label)} may or may not "
                "be a relevant "
                "question: it could be the total of the others. The rows of numbers are "
                f"{format_labels(labels)}. {SPECIFY_LABELS_HINT}",
                labels,
            )
        if kind in WORD_LABEL_KINDS:
            columns.word_label_keys.add(index)
        if kind == "ambiguous" or (kind == "other" and not overrides.labels):
            new_keys[index] = UNKNOWN
        elif kind != "question":
            new_keys[index] = (
                index if kind in QUESTION_LABEL_KINDS else TOTAL if kind == "total" else _UNSCORED
            )
            scores = values[key == index]
            if kind != "comparison" or ((scores != 0) & (scores < ARTIFACT_CODE)).any():
                columns.notices += list_label_notices(label, kind)
    key[key >= 0] = new_keys[key[key >= 0]]
    columns.labels[:] = [_format_label(label) for label in columns.labels]


def _format_label(label: str) -> str:
    """Return the standard form of `label`, truncated because it may be a question's full text."""
    label = parse_question_label(label) or label
    return label if len(label) <= MAX_LABEL_LENGTH else f"{label[: MAX_LABEL_LENGTH - 1]}…"


def _is_name(text: str) -> bool:
    return bool(normalize_keyword(text))


def _read_axis_keys(body: EncodedGrid, columns: ColumnLayout, axis: Role) -> IntArray:
    codes = body.codes[:, columns.roles[axis]]
    if axis != "question":
        return body.map_texts(codes, parse_chart_key if axis == "chart" else parse_sensor_key)
    index_by_key: dict[str, int] = {}

    def get_question_key(text: str) -> int:
        if not text or is_total(text):
            return TOTAL if text else NONE
        if (key := normalize_label(text)) not in index_by_key:
            if len(index_by_key) == MAX_LABEL_COUNT:
                raise InputError(f"{body.source} has over the limit of {MAX_LABEL_COUNT:,} labels.")
            index_by_key[key] = len(columns.labels)
            columns.labels.append(text)
        return index_by_key[key]

    return body.map_texts(codes, get_question_key)


def _fill_keys(keys: dict[Role, IntArray], changes: BoolArray | None) -> BoolArray:
    """Forward-fill keys that occur once per block. Return a mask of the score and total rows."""
    finest = max(reversed(keys), key=lambda axis: _count_key_changes(keys[axis]))
    has_key = keys[finest] >= 0
    for axis, key in keys.items():
        if axis != finest:
            source = compute_fill_indexes(
                key != NONE if changes is None else (key != NONE) | changes
            )
            # "Total" is forward-filled only if it starts a separate block.
            key[:] = np.where((key[source] == TOTAL) & ~has_key[source], key, key[source])
    is_total_row: BoolArray = np.logical_or.reduce([key == TOTAL for key in keys.values()])
    for key in keys.values():
        key[is_total_row & (key == NONE)] = TOTAL
    return has_key | is_total_row


def _count_key_changes(key: IntArray) -> int:
    """Return how often `key` changes between consecutive non-blank rows."""
    filled = key[(key != NONE) & (key != UNKNOWN)]
    return int(np.count_nonzero(filled[1:] != filled[:-1]))
