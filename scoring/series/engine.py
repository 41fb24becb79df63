"""Vectorized validation, summation and decision of score sheets.

`cells[..., chart, row, question]` holds one sheet's cells, or those of many sheets of the same
shape stacked along the first axis. `template` is any sheet of that shape.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.protocol import Protocol
from scoring.series.rules import NO, apply_rule, is_decided_by_subtotal
from scoring.series.scales import BASE_CHART_COUNT, SCALES, Scale, Sensor, combine_pneumos
from scoring.series.sheet import ARTIFACT, Cell, CellIndex, Level, Sheet, create_blank_sheet
from scoring.series.usability import UsabilityRule

IntArray = NDArray[np.signedinteger[Any]]
BoolArray = NDArray[np.bool_]

# Array codes for cells that are not scores. All are greater than any score.
ARTIFACT_CODE, BLANK_CODE, INVALID_CODE = 10_000, 10_001, 10_002
GRAND_TOTAL_INDEX = -1
"""The sentinel question index for a decision made by the grand total."""
SHEET_AXES = (-3, -2, -1)
"""The chart, row and question axes of a cell array."""

_CELL_CODES: dict[Cell, int] = {ARTIFACT: ARTIFACT_CODE, None: BLANK_CODE}
_CELL_CODES.update((score, score) for score in range(-999, 1000))

_MAX_LISTED_BLANKS = 4


class Decision(NamedTuple):
    """The decision for a set of charts.

    For stacked sheets, each array's first axis is the sheet.
    """

    outcome: IntArray
    """A key of `OUTCOME_BY_CODE`."""
    subtotals: IntArray
    deciding_index: IntArray
    """The index of the question whose subtotal determined the outcome, or `GRAND_TOTAL_INDEX`."""
    unusable_mask: BoolArray
    """A mask of the questions that have too few usable presentations."""


def encode_cells(sheet: Sheet) -> IntArray:
    codes = [
        _CELL_CODES.get(cell, INVALID_CODE) for rows in sheet.scores for row in rows for cell in row
    ]
    return np.array(codes, np.intp).reshape(-1, sheet.row_count, len(sheet.labels))


@cache
def _build_invalid_code_table(
    scale: Scale, level: Level, sensors: tuple[Sensor, ...], chart_count: int | None
) -> BoolArray:
    """Tabulate `Sheet.get_cell_error` as a mask by [row, code]. Negative codes index from the
    end.
    """
    sheet = create_blank_sheet(("R1", "R2"), level, chart_count or BASE_CHART_COUNT, sensors)
    is_invalid = np.ones((sheet.row_count, 2 * INVALID_CODE), bool)
    for row in range(sheet.row_count):
        cells: list[Cell] = [None, ARTIFACT, *sheet.get_allowed_scores(scale, row)]
        for cell in cells:
            is_invalid[row, _CELL_CODES[cell]] = bool(
                sheet.get_cell_error(scale, CellIndex(0, row, 0), cell)
            )
    return is_invalid


def find_invalid_cells(cells: IntArray, template: Sheet, scale: Scale) -> BoolArray:
    """Return a mask of the cells that `scale` does not allow."""
    is_invalid = _build_invalid_code_table(
        scale, template.level, template.sensors, template.stated_chart_count
    )
    return is_invalid[np.arange(template.row_count)[:, None], cells]


def fits_narrower_scale(cells: IntArray, template: Sheet, scale: Scale) -> BoolArray:
    """Return, per sheet, whether every sensor score is also valid on the narrower scale."""
    narrower_scale = SCALES[scale].narrower_scale
    if not (narrower_scale and template.sensors):
        return np.zeros(cells.shape[:-3], bool)
    return np.asarray(~find_invalid_cells(cells, template, narrower_scale).any(axis=SHEET_AXES))


def count_used_charts(cells: IntArray) -> IntArray:
    """Return, per sheet, the chart count excluding trailing blank charts."""
    is_blank = cells == BLANK_CODE
    if not np.count_nonzero(is_blank):
        return np.full(cells.shape[:-3], cells.shape[-3])
    is_used = ~is_blank.all(axis=(-2, -1))
    chart_counts: IntArray = (is_used * np.arange(1, is_used.shape[-1] + 1)).max(axis=-1, initial=0)
    return chart_counts


def find_missing_cells(cells: IntArray, template: Sheet, chart_counts: IntArray) -> BoolArray:
    """Return a mask of required blank cells.

    Blank vasomotor rows and trailing charts are optional.
    """
    is_blank: BoolArray = cells == BLANK_CODE
    if not np.count_nonzero(is_blank):
        return is_blank
    if "vasomotor" in template.sensors:
        is_blank[..., -1:, :] &= ~is_blank[..., -1:, :].all(axis=SHEET_AXES, keepdims=True)
    is_required = np.arange(cells.shape[-3]) < np.maximum(chart_counts, BASE_CHART_COUNT)[..., None]
    return is_blank & is_required[..., None, None]


def decode_scores(cells: IntArray) -> IntArray:
    """Return `cells` with artifacts and blanks replaced by 0."""
    return cells * (cells < ARTIFACT_CODE)


def sum_presentations(cells: IntArray, template: Sheet) -> IntArray:
    """Return the sum over sensors as [chart, question], with two pneumos combined into one
    score.
    """
    scores = decode_scores(cells)
    if "upper" in template.sensors:
        scores[..., 1, :] = combine_pneumos(scores[..., 0, :], scores[..., 1, :])
        scores = scores[..., 1:, :]
    sums: IntArray = scores.sum(axis=-2)
    return sums


def find_unusable_questions(cells: IntArray, template: Sheet, rule: UsabilityRule) -> BoolArray:
    """Return a mask of the questions that have fewer usable presentations than `rule` requires.

    On a sheet without sensor rows, any presentation that has a score is usable.
    """
    is_scored = cells < ARTIFACT_CODE
    if "upper" in template.sensors:
        is_scored[..., 1, :] |= is_scored[..., 0, :]
        is_scored = is_scored[..., 1:, :]
    if "vasomotor" in template.sensors and not rule.includes_vasomotor:
        is_scored = is_scored[..., :-1, :]
    is_usable = is_scored.sum(axis=-2) >= (rule.min_sensor_count if template.sensors else 1)
    is_unusable: BoolArray = is_usable.sum(axis=-2) < (
        1 if template.level == "subtotal" else rule.min_presentation_count
    )
    return is_unusable


def compute_decision(cells: IntArray, template: Sheet, protocol: Protocol) -> Decision:
    """Apply `protocol` to all charts in `cells`. Undefined for an invalid or incomplete sheet."""
    subtotals = sum_presentations(cells, template).sum(axis=-2)
    total, rule, cutscores = subtotals.sum(axis=-1), protocol.rule, protocol.cutscores
    outcome = apply_rule(rule, total, subtotals.min(axis=-1), *cutscores.to_tuple())
    is_by_subtotal = is_decided_by_subtotal(rule, cutscores, total, outcome)
    unusable_mask = find_unusable_questions(cells, template, protocol.usability_rule)
    return Decision(
        np.where(unusable_mask.any(axis=-1), NO, outcome),
        subtotals,
        np.where(is_by_subtotal, subtotals.argmin(axis=-1), GRAND_TOTAL_INDEX),
        unusable_mask,
    )


class IncompleteError(InputError):
    """A sheet whose scores are valid, but some are missing."""


def _list_cell_indexes(mask: BoolArray) -> list[CellIndex]:
    return (
        [CellIndex(*index) for index in np.argwhere(mask).tolist()]
        if np.count_nonzero(mask)
        else []
    )


def list_missing_cells(sheet: Sheet) -> list[CellIndex]:
    """Return the indexes of the required cells of `sheet` that are blank."""
    cells = encode_cells(sheet)
    return _list_cell_indexes(find_missing_cells(cells, sheet, count_used_charts(cells)))


def compute_presentation_scores(sheet: Sheet) -> tuple[tuple[Cell, ...], ...]:
    """Return scores as [used chart][question], with an artifact or None where no sensor has one."""
    cells = encode_cells(sheet)
    cells = cells[: count_used_charts(cells)]
    min_codes = cells.min(axis=1)
    placeholders = np.where(min_codes == ARTIFACT_CODE, np.array(ARTIFACT, object), np.array(None))
    sums = np.where(min_codes < ARTIFACT_CODE, sum_presentations(cells, sheet), placeholders)
    return tuple(map(tuple, sums.tolist()))


def sum_columns(rows: tuple[tuple[Cell, ...], ...]) -> tuple[int, ...]:
    """Return the sum for each question, ignoring artifacts and blanks."""
    return tuple(
        sum(cell for cell in column if isinstance(cell, int)) for column in zip(*rows, strict=True)
    )


def validate_cells(sheet: Sheet, scale: Scale, terms: ChartTerms = CHART_TERMS) -> IntArray:
    """Return the cells of `sheet` as [chart, row, question], without trailing blank charts.

    Raises InputError if `scale` does not allow a score, and IncompleteError if one is missing.
    """
    cells = encode_cells(sheet)
    for index in _list_cell_indexes(find_invalid_cells(cells, sheet, scale)):
        raise InputError(sheet.get_cell_error(scale, index, sheet.get_cell(index), terms))
    if sheet.level != "subtotal" and len(cells) < BASE_CHART_COUNT:
        raise IncompleteError(
            format_plural(
                "The sheet has {count} chart; a result needs at least 3.",
                "The sheet has {count} charts; a result needs at least 3.",
                len(sheet.scores),
            )
        )
    chart_count = count_used_charts(cells)
    if missing_cells := _list_cell_indexes(find_missing_cells(cells, sheet, chart_count)):
        raise IncompleteError(_format_missing_cells(sheet, missing_cells, terms))
    return cells[:chart_count]


def _format_missing_cells(sheet: Sheet, missing_cells: list[CellIndex], terms: ChartTerms) -> str:
    names = [sheet.describe_cell(index, terms) for index in missing_cells[:_MAX_LISTED_BLANKS]]
    if len(missing_cells) == 1:
        return f"{names[0]} is blank. There is no result until it is scored."
    if len(missing_cells) <= _MAX_LISTED_BLANKS:
        locations = "; ".join(names)
        return (
            f"{len(missing_cells)} scores are blank: {locations}. There is no result without them."
        )
    return (
        f"{len(missing_cells)} scores are blank, the first at {names[0]}. "
        f"{terms.minimum_count_message}"
    )
