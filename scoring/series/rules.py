"""Decision rules, vectorized over grand totals and minimum subtotals."""

from typing import Any, Literal, NamedTuple, override

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scoring.common.formatting import format_signed

Rule = Literal["gtr", "tsr", "tsr-subtotal-first", "ssr", "federal"]
Issue = Literal["single", "multiple"]
Outcome = Literal["DI", "NDI", "INC", "NO"]
type ScoreArrayLike = int | tuple[int, ...] | NDArray[np.integer] | NDArray[np.floating]

DI, INC, NDI, NO = -1, 0, 1, 2
OUTCOME_BY_CODE: dict[int, Outcome] = {DI: "DI", INC: "INC", NDI: "NDI", NO: "NO"}
FEDERAL_MIN_SUBTOTAL = 1
"""The minimum that every subtotal must reach for NDI under the federal zone rule."""

ISSUE_NAMES: dict[Issue, str] = {"single": "Single issue", "multiple": "Multiple issues"}
_SHARED_TERMS: dict[Outcome, tuple[str, str]] = {
    "INC": ("INC", "Inconclusive"),
    "NO": ("NO", "No opinion"),
}
_TERMS: dict[Issue, dict[Outcome, tuple[str, str]]] = {
    "single": {
        "DI": ("DI", "Deception indicated"),
        "NDI": ("NDI", "No deception indicated"),
        **_SHARED_TERMS,
    },
    "multiple": {
        "DI": ("SR", "Significant reactions"),
        "NDI": ("NSR", "No significant reactions"),
        **_SHARED_TERMS,
    },
}


def get_outcome_abbreviation(outcome: Outcome, issue: Issue) -> str:
    return _TERMS[issue][outcome][0]


def get_outcome_name(outcome: Outcome, issue: Issue) -> str:
    return _TERMS[issue][outcome][1]


def format_outcome(outcome: Outcome, issue: Issue) -> str:
    return f"{get_outcome_name(outcome, issue)} ({get_outcome_abbreviation(outcome, issue)})"


class RuleDefinition(NamedTuple):
    name: str
    has_subtotal_cutscore: bool
    allows_multiple_issues: bool
    statement_template: str
    """The rule's description; {d}, {t} and {s} are its cutscores, {di} and {ndi} the outcomes."""


RULES: dict[Rule, RuleDefinition] = {
    "gtr": RuleDefinition(
        "Grand total",
        False,
        False,
        "a grand total of {d} or lower is {di}, and one of {t} or higher is {ndi}",
    ),
    "tsr": RuleDefinition(
        "Two-stage",
        True,
        False,
        "a grand total of {d} or lower is {di}, and one of {t} or higher is {ndi}; only if the "
        "total lies between them, any subtotal of {s} or lower is {di}",
    ),
    "tsr-subtotal-first": RuleDefinition(
        "Two-stage, subtotal first",
        True,
        False,
        "a grand total of {d} or lower, or any subtotal of {s} or lower, is {di}; otherwise a "
        "grand total of {t} or higher is {ndi}",
    ),
    "ssr": RuleDefinition(
        "Subtotal",
        False,
        True,
        "any subtotal of {d} or lower is {di}, and {ndi} needs every subtotal at {t} or higher",
    ),
    "federal": RuleDefinition(
        "Federal zone",
        True,
        True,
        "a grand total of {d} or lower, or any subtotal of {s} or lower, is {di}; otherwise {ndi} "
        "needs a grand total of {t} or higher and every subtotal at +1 or higher",
    ),
}


class Cutscores(Struct, frozen=True, forbid_unknown_fields=True):
    deceptive: int
    truthful: int
    subtotal: int | None = None

    def to_tuple(self) -> tuple[int, ...]:
        pair = (self.deceptive, self.truthful)
        return pair if self.subtotal is None else (*pair, self.subtotal)

    @override
    def __str__(self) -> str:
        return ", ".join(map(format_signed, self.to_tuple()))


def apply_rule(
    rule: Rule,
    total: ScoreArrayLike,
    min_subtotal: ScoreArrayLike,
    deceptive_cutscore: ScoreArrayLike,
    truthful_cutscore: ScoreArrayLike,
    subtotal_cutscore: ScoreArrayLike = 0,
) -> NDArray[np.int8]:
    """Return DI, INC or NDI for each examination. Scores and cutscores broadcast together."""
    score = min_subtotal if rule == "ssr" else total
    is_deceptive = np.less_equal(score, deceptive_cutscore)
    is_truthful = np.greater_equal(score, truthful_cutscore)
    if RULES[rule].has_subtotal_cutscore:
        has_low_subtotal = np.less_equal(min_subtotal, subtotal_cutscore)
        is_deceptive = is_deceptive | (
            has_low_subtotal & ~is_truthful if rule == "tsr" else has_low_subtotal
        )
        is_truthful = is_truthful & ~is_deceptive
    if rule == "federal":
        is_truthful = is_truthful & np.greater_equal(min_subtotal, FEDERAL_MIN_SUBTOTAL)
    return np.asarray(np.subtract(is_truthful, is_deceptive, dtype=np.int8))


def is_decided_by_subtotal(
    rule: Rule, cutscores: Cutscores, total: NDArray[Any], outcome: NDArray[np.int8]
) -> NDArray[np.bool_]:
    """Return whether the minimum subtotal, rather than the grand total, determined each outcome."""
    is_second_stage = (outcome == DI) & (total > cutscores.deceptive)
    is_ndi_blocked = (outcome == INC) & (total >= cutscores.truthful)
    is_by_subtotal: NDArray[np.bool_] = is_second_stage | is_ndi_blocked | (rule == "ssr")
    return is_by_subtotal


def list_subtotal_thresholds(rule: Rule, cutscores: Cutscores) -> tuple[int, ...]:
    """Return, in ascending order, the minimum subtotals at which the decision can change."""
    thresholds = {cutscores.deceptive + 1, cutscores.truthful} if rule == "ssr" else set()
    if cutscores.subtotal is not None:
        thresholds.add(cutscores.subtotal + 1)
    if rule == "federal":
        thresholds.add(FEDERAL_MIN_SUBTOTAL)
    return tuple(sorted(thresholds))
