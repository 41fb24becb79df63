"""Finds the smallest set of differing cells that changes a result."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.series.chart_terms import ChartTerms
from scoring.series.reshape import reshape_sheet
from scoring.series.result import Result, decide_outcome
from scoring.series.rules import OUTCOME_BY_CODE, Outcome, apply_rule
from scoring.series.scales import list_sensors
from scoring.series.sheet import Cell, CellIndex, Sheet


class ScoreSubstitution(NamedTuple):
    """One score replaced by the other scorer's. Upper and lower respiration count as one score."""

    name: str
    cell_indexes: tuple[CellIndex, ...]
    original: Cell
    replacement: Cell

    @property
    def point_change(self) -> int:
        return to_points(self.replacement) - to_points(self.original)


class DecisiveChange(NamedTuple):
    substitutions: tuple[ScoreSubstitution, ...]
    is_each_sufficient: bool
    """True if any single substitution changes the result; False if all are required."""
    outcomes: tuple[Outcome, ...]
    """The outcomes after substitution."""


def to_points(cell: Cell) -> int:
    """Return the points that `cell` adds to a total: 0 for an artifact or a blank."""
    return cell if isinstance(cell, int) else 0


def find_decisive_change(result: Result, sheet: Sheet, other_sheet: Sheet) -> DecisiveChange | None:
    """Return the fewest substitutions from `other_sheet` that change `result`, or None.

    The sheets must have the same shape and scale, and `sheet` must sum to `result`.
    """
    substitutions = _list_substitutions(sheet, other_sheet, result.terms)
    single_outcomes = {item: _compute_outcome_with(result, item) for item in substitutions}
    single_outcomes = {
        item: outcome for item, outcome in single_outcomes.items() if outcome != result.outcome
    }
    if single_outcomes:
        return DecisiveChange(
            tuple(single_outcomes), True, tuple(dict.fromkeys(single_outcomes.values()))
        )
    candidates = [
        _find_smallest_change(
            result, [item for item in substitutions if item.point_change * sign > 0]
        )
        for sign in (-1, 1)
    ]
    return min(filter(None, candidates), key=lambda change: len(change.substitutions), default=None)


def _list_substitutions(
    sheet: Sheet, other_sheet: Sheet, terms: ChartTerms
) -> list[ScoreSubstitution]:
    has_two_pneumos = "upper" in sheet.sensors
    if has_two_pneumos:
        sensors = list_sensors(has_vasomotor="vasomotor" in sheet.sensors)
        sheet, other_sheet = (
            reshape_sheet(sheet, sensors=sensors),
            reshape_sheet(other_sheet, sensors=sensors),
        )

    def to_original_indexes(cell_index: CellIndex) -> tuple[CellIndex, ...]:
        if not has_two_pneumos:
            return (cell_index,)
        next_row_index = cell_index._replace(row=cell_index.row + 1)
        return (next_row_index,) if cell_index.row else (cell_index, next_row_index)

    return [
        ScoreSubstitution(
            sheet.describe_cell(cell_index, terms),
            to_original_indexes(cell_index),
            cell,
            other_cell,
        )
        for cell_index, cell in sheet.iter_cells()
        if (other_cell := other_sheet.get_cell(cell_index)) is not None
        and cell is not None
        and to_points(other_cell) != to_points(cell)
    ]


def _compute_outcome_with(result: Result, substitution: ScoreSubstitution) -> Outcome:
    subtotals = list(result.subtotals)
    subtotals[substitution.cell_indexes[0].question] += substitution.point_change
    return decide_outcome(tuple(subtotals), result.protocol)


def _find_smallest_change(
    result: Result, substitutions: list[ScoreSubstitution]
) -> DecisiveChange | None:
    """Return the smallest subset of same-sign `substitutions` that changes `result`, or None.

    Every rule is monotonic in each subtotal, so the best n substitutions in a question are its n
    largest, and trying every count in every question finds the minimum.
    """
    substitutions = sorted(substitutions, key=lambda item: -abs(item.point_change))
    by_question = [
        [item for item in substitutions if item.cell_indexes[0].question == question]
        for question in range(len(result.subtotals))
    ]
    cumulative_subtotals = [
        np.cumsum([subtotal, *(item.point_change for item in group)], dtype=np.int16)
        for subtotal, group in zip(result.subtotals, by_question, strict=True)
    ]
    total: NDArray[np.int16] = cumulative_subtotals[0]
    lowest = total
    for subtotals in cumulative_subtotals[1:]:
        total, lowest = np.add.outer(total, subtotals), np.minimum.outer(lowest, subtotals)
    protocol = result.protocol
    decisions = apply_rule(protocol.rule, total, lowest, *protocol.cutscores.to_tuple())
    is_changed = decisions != decisions.flat[0]
    if not is_changed.any():
        return None
    subset_sizes = sum(np.indices(is_changed.shape, dtype=np.int8, sparse=True))
    counts = np.unravel_index(
        np.where(is_changed, subset_sizes, len(substitutions) + 1).argmin(), is_changed.shape
    )
    selected = [
        item for group, count in zip(by_question, counts, strict=True) for item in group[:count]
    ]
    selected.sort(key=lambda item: item.cell_indexes)
    return DecisiveChange(tuple(selected), False, (OUTCOME_BY_CODE[int(decisions[counts])],))
