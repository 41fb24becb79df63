"""Compares two or more scorings of one series. The first is the one under review."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isnan, nan
from statistics import fmean
from typing import NamedTuple

from scoring.cases.case import Case
from scoring.cases.reviews import Review
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.review.agreement import (
    OutcomeAgreement,
    classify_agreement,
    compute_fleiss_kappa,
    compute_weighted_kappa,
)
from scoring.review.alignment import Scorer, align_sheets
from scoring.review.decisive_cells import DecisiveChange, find_decisive_change, to_points
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.engine import compute_presentation_scores, sum_columns
from scoring.series.rules import ISSUE_NAMES
from scoring.series.sheet import ARTIFACT, Cell, CellIndex, Sheet

MAX_SCORER_COUNT = 50
MAX_DECISIVE_CELL_COUNT = 5
"""If two results agree, a change that needs more cells than this is not highlighted."""


class ScorerPair(NamedTuple):
    """The agreement between two scorers, identified by their indexes in the comparison."""

    first_index: int
    second_index: int
    cell_agreement: float
    weighted_kappa: float
    outcome_agreement: OutcomeAgreement


@dataclass(frozen=True)
class Comparison:
    scorers: tuple[Scorer, ...]
    sheets: tuple[Sheet, ...]
    """Each scorer's sheet at the common entry level."""
    by_sign: bool
    """Whether the scales differ, so that only signs are compared."""
    compared_cells: dict[CellIndex, tuple[Cell, ...]]
    """Each scorer's value in every cell that all scored; only the sign if `by_sign`."""
    pairs: tuple[ScorerPair, ...]
    decisive_changes: dict[int, DecisiveChange | None]
    """The changes that alter the first result, by index of each other scorer on the same scale."""
    notes: tuple[str, ...]

    @property
    def terms(self) -> ChartTerms:
        return self.scorers[0].result.terms

    @property
    def protocol_lines(self) -> list[str]:
        """One sentence for each distinct protocol, naming the scorers whose results it decided."""
        scorer_names: dict[str, list[str]] = {}
        for name, result in self.scorers:
            description = f"{ISSUE_NAMES[result.protocol.issue].lower()}; {result.protocol}"
            scorer_names.setdefault(description, []).append(name)
        return [
            f"Protocol for {format_list(names)}: {description}."
            for description, names in scorer_names.items()
        ]

    @property
    def differences(self) -> list[CellIndex]:
        return [
            cell_index for cell_index, cells in self.compared_cells.items() if len(set(cells)) > 1
        ]

    @property
    def cell_agreement(self) -> float:
        return fmean(pair.cell_agreement for pair in self.pairs)

    @property
    def weighted_kappa(self) -> float:
        """The mean over the pairs for which it is defined."""
        kappas = [pair.weighted_kappa for pair in self.pairs if not isnan(pair.weighted_kappa)]
        return fmean(kappas) if kappas else nan

    @property
    def fleiss_kappa(self) -> float:
        return compute_fleiss_kappa(self.compared_cells.values()) if len(self.scorers) > 2 else nan

    @property
    def agreement_counts(self) -> Counter[OutcomeAgreement]:
        """The number of scorer pairs in each agreement category."""
        return Counter(pair.outcome_agreement for pair in self.pairs)

    @property
    def subtotals(self) -> list[tuple[int, ...]]:
        """Each scorer's subtotals, in the first scorer's question order."""
        return [sum_columns(compute_presentation_scores(sheet)) for sheet in self.sheets]

    def find_decisive_cells(self, scorer_index: int) -> set[CellIndex]:
        """Return the cells where the scores of `scorer_index` would change the first scorer's
        result.
        """
        change = self.decisive_changes.get(scorer_index)
        has_same_outcome = (
            self.scorers[scorer_index].result.outcome == self.scorers[0].result.outcome
        )
        if change is None or (
            has_same_outcome
            and not change.is_each_sufficient
            and len(change.substitutions) > MAX_DECISIVE_CELL_COUNT
        ):
            return set()
        cell_indexes = {
            cell_index for swap in change.substitutions for cell_index in swap.cell_indexes
        }
        return cell_indexes & self.find_differences(scorer_index)

    def find_differences(self, scorer_index: int) -> set[CellIndex]:
        """Return the cells where scorer `scorer_index` differs from the first scorer."""
        return {
            cell_index
            for cell_index, cells in self.compared_cells.items()
            if cells[0] != cells[scorer_index]
        }

    def compute_difference(self, cell_index: CellIndex, scorer_index: int) -> int:
        """Return the points of scorer `scorer_index` minus those of the first scorer in a cell."""
        cells = self.compared_cells[cell_index]
        return to_points(cells[scorer_index]) - to_points(cells[0])


def compare_scorings(scorers: Sequence[Scorer], source_warnings: Sequence[str] = ()) -> Comparison:
    """Compare the results of `scorers`. `source_warnings` are placed first in the notes."""
    if not 2 <= len(scorers) <= MAX_SCORER_COUNT:
        raise InputError(
            f"A comparison takes 2 to {MAX_SCORER_COUNT} scorings of one series, not "
            f"{len(scorers)}."
        )
    scorers = _disambiguate_names(scorers)
    sheets, by_sign, notes = align_sheets(scorers)
    compared_cells = {}
    for cell_index, _ in sheets[0].iter_cells():
        cells = tuple(sheet.get_cell(cell_index) for sheet in sheets)
        if None not in cells:
            compared_cells[cell_index] = tuple(map(_to_sign, cells)) if by_sign else cells
    columns = list(zip(*compared_cells.values(), strict=True))
    point_columns = [[to_points(cell) for cell in column] for column in columns]
    pairs = tuple(
        ScorerPair(
            a,
            b,
            fmean(x == y for x, y in zip(columns[a], columns[b], strict=True)),
            compute_weighted_kappa(point_columns[a], point_columns[b]),
            classify_agreement(scorers[a].result.outcome, scorers[b].result.outcome),
        )
        for a, b in combinations(range(len(scorers)), 2)
    )
    first_result = scorers[0].result
    decisive_changes = {
        index: find_decisive_change(first_result, sheets[0], sheets[index])
        for index, (_, result) in enumerate(scorers)
        if index
        and first_result.outcome != "NO"
        and result.protocol.scale == first_result.protocol.scale
    }
    if any(ARTIFACT in column for column in columns):
        notes += ("An artifact differs from a zero, and counts as 0 points in weighted kappa.",)
    if len({_get_decision_criteria(scorer) for scorer in scorers}) > 1:
        notes += ("The scorers used different rules or cutscores. Each result follows its own.",)
    return Comparison(
        tuple(scorers),
        sheets,
        by_sign,
        compared_cells,
        pairs,
        decisive_changes,
        (*source_warnings, *notes),
    )


def list_review_scorers(case: Case, reviews: Sequence[Review]) -> list[Scorer]:
    """Return the examiner's scoring as of the first review, then each reviewer's scoring."""
    rescored = [
        (review.rescoring.reviewer, review.rescoring.compute_result()) for review in reviews
    ]
    revision = reviews[0].revision
    terms = next(
        (series.terms for series in case.series if series.id == revision.series_id), CHART_TERMS
    )
    return [
        Scorer(
            case.details.examiner or "Examiner", replace(revision.compute_result(), terms=terms)
        ),
        *(Scorer(name, result) for name, result in rescored if result),
    ]


def list_peer_reviews(review: Review, reviews: Sequence[Review]) -> list[Review]:
    """Return the `reviews` that rescored the same revision of the same series as `review`.

    Voided reviews are excluded, except `review` itself.
    """
    revision = review.revision
    return [
        candidate
        for candidate in reviews
        if not candidate.rescoring.unscorable_reason
        and (candidate is review or not candidate.void_statement)
        and (candidate.revision.series_id, candidate.revision.compute_result())
        == (revision.series_id, revision.compute_result())
    ]


def _disambiguate_names(scorers: Sequence[Scorer]) -> list[Scorer]:
    name_counts: Counter[str] = Counter()
    renamed_scorers = []
    for name, result in scorers:
        name_counts[name] += 1
        renamed_scorers.append(
            Scorer(f"{name} ({name_counts[name]})" if name_counts[name] > 1 else name, result)
        )
    return renamed_scorers


def _to_sign(cell: Cell) -> Cell:
    return (cell > 0) - (cell < 0) if isinstance(cell, int) else cell


def _get_decision_criteria(scorer: Scorer) -> tuple[object, ...]:
    return scorer.result.protocol.rule, scorer.result.protocol.cutscores
