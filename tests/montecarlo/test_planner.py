from copy import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from montecarlo.accuracy import compute_exact_rates
from montecarlo.design import Design
from montecarlo.planner import Costs, Tolerances, compute_frontier, plan_cutscores
from scoring.common.errors import InputError
from scoring.series.named_protocols import find_protocol, save_protocol
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.rules import RULES, Cutscores

CUTSCORE_PAIRS = list(combinations(range(-20, 21), 2))


@cache
def compute_two_question_rates(rule):
    """Return all cutscore sets and their rates, computed on a grid of two ESS subtotals."""
    scores = np.arange(-40, 41)
    probabilities = [
        np.diff(norm.cdf(np.arange(-40.5, 41), *params)) for params in ((-3, 5), (2.75, 4.5))
    ]
    mass = np.array([np.outer(pmf, pmf).ravel() for pmf in probabilities])
    total, min_subtotal = (
        np.add.outer(scores, scores).ravel(),
        np.minimum.outer(scores, scores).ravel(),
    )
    cutscore_sets, rates = [], []
    for s in range(-20, 1) if RULES[rule].has_subtotal_cutscore else [None]:
        for d, t in CUTSCORE_PAIRS:
            if rule == "ssr":
                fails, passes = min_subtotal <= d, min_subtotal >= t
            elif rule == "gtr":
                fails, passes = total <= d, total >= t
            elif rule == "tsr":
                fails, passes = (total <= d) | ((total < t) & (min_subtotal <= s)), total >= t
            else:
                fails = (total <= d) | (min_subtotal <= s)
                passes = ~fails & (total >= t) & ((min_subtotal >= 1) | (rule != "federal"))
            cutscore_sets.append(Cutscores(d, t, s))
            rates.append((mass @ fails, mass @ ~(fails | passes), mass @ passes))
    return cutscore_sets, np.array(rates).transpose(0, 2, 1)


def search_exhaustively(cutscore_sets, rates, criterion, base_rate=0.5):
    """Return all cutscore sets that are optimal to within 1e-9."""
    (_, inc_d, fn), (fp, inc_t, _) = rates.transpose(1, 2, 0)
    if isinstance(criterion, Costs):
        objective = base_rate * (fn * criterion[1] + inc_d * criterion[2])
        objective += (1 - base_rate) * (fp * criterion[0] + inc_t * criterion[2])
    else:
        objective = (inc_d + inc_t) / 2
        objective[(fp > criterion[0]) | (fn > criterion[1]) | (objective > criterion[2])] = np.inf
    is_optimal = (objective < np.inf) & (objective <= objective.min() + 1e-9)
    return [
        cutscore_sets[n]
        for n in np.flatnonzero(is_optimal & (fp <= fp[is_optimal].min(initial=1) + 1e-9))
    ]


CRITERIA = [
    Tolerances(0.05, 0.05),
    Tolerances(0.02, 0.15, 0.5),
    Tolerances(0.4, 0.4),
    Costs(10, 5, 1),
    Costs(1, 8, 0.5),
]


@pytest.mark.parametrize("rule", RULES)
def test_plan_matches_independent_exhaustive_search(rule):
    for criterion in CRITERIA:
        optimum = plan_cutscores(
            ProtocolOptions(system="ess", rule=rule), 2, Design(), criterion, 0.3
        ).optimum
        expected = search_exhaustively(*compute_two_question_rates(rule), criterion, 0.3)
        assert optimum.protocol.cutscores in expected if expected else optimum is None


@pytest.mark.parametrize(("rule", "design"), [("tsr", Design(5)), ("gtr", Design(4, True, 3))])
def test_plan_with_added_charts_matches_per_protocol_rates(rule, design):
    options = ProtocolOptions(system="utah", rule=rule)
    subtotals = range(-20, 1) if rule == "tsr" else [None]
    cutscore_sets = [Cutscores(d, t, s) for s in subtotals for d, t in CUTSCORE_PAIRS]
    default_protocol = resolve_protocol(options, 4)
    rates = np.array(
        [
            compute_exact_rates(replace(default_protocol, cutscores=cutscores), design)
            for cutscores in cutscore_sets
        ]
    )
    for criterion in CRITERIA:
        plan = plan_cutscores(options, 4, design, criterion)
        assert plan.searched_count == len(cutscore_sets)
        assert plan.optimum.protocol.cutscores in search_exhaustively(
            cutscore_sets, rates, criterion
        )


@given(st.floats(0, 0.3), st.floats(0, 0.3), st.floats(0, 1))
def test_plan_satisfies_tolerances_whenever_feasible(fp, fn, inconclusive):
    criterion = Tolerances(fp, fn, inconclusive)
    optimum = plan_cutscores(
        ProtocolOptions(system="ess", rule="gtr"), 2, Design(), criterion
    ).optimum
    assert bool(optimum) == bool(search_exhaustively(*compute_two_question_rates("gtr"), criterion))
    for name, limit in criterion._asdict().items() if optimum else ():
        assert optimum.metrics[name].value <= limit + 1e-12


def test_plan_breaks_ties_by_false_positive_rate():
    optimum = plan_cutscores(
        ProtocolOptions(system="utah"), 4, Design(), Tolerances(0.3, 0.3)
    ).optimum
    assert optimum.metrics["inconclusive"].value == 0
    assert optimum.protocol.cutscores == Cutscores(-6, -5, -20)


def test_infeasible_plan_has_no_optimum_and_optional_nearest():
    plan = plan_cutscores(ProtocolOptions(system="utah"), 4, Design(), Tolerances(0.02, 0.02, 0.05))
    assert (plan.optimum, plan.feasible_count) == (None, 0)
    assert plan.nearest.metrics["inconclusive"].value > 0.05
    assert (
        plan_cutscores(ProtocolOptions(system="utah"), 4, Design(), Tolerances(1e-5, 1e-5)).nearest
        is None
    )
    with pytest.raises(InputError, match="no protocol to save"):
        plan.to_protocol_options("Ours")


def test_plan_saves_as_local_protocol_with_criterion_in_source():
    plan = plan_cutscores(find_protocol("Senter two-stage"), 3, Design(5), Costs(10, 5, 1), 0.2)
    save_protocol(plan.to_protocol_options("Ours"))
    saved = find_protocol("Ours")
    assert saved.is_local
    assert resolve_protocol(saved, 3).cutscores == plan.optimum.protocol.cutscores
    for text in ("3 questions", "up to 5", "Utah 7-position reference", "base rate of 20%"):
        assert text in saved.source


@pytest.mark.parametrize(
    "criterion", [Tolerances(5, 5), Tolerances(np.nan, 0.1), Costs(-1, 1, 1), Costs(0, 0, 0)]
)
def test_plan_rejects_invalid_criterion(criterion):
    with pytest.raises(InputError):
        plan_cutscores(ProtocolOptions(system="ess"), 4, Design(), criterion)


def test_frontier_errors_decrease_as_inconclusives_increase():
    frontier = compute_frontier(
        resolve_protocol(ProtocolOptions(system="ess", rule="gtr"), 2), Design()
    )
    rates = compute_two_question_rates("gtr")[1]
    errors, inconclusive_rates = (rates[:, 0, 2] + rates[:, 1, 0]) / 2, rates[:, :, 1].mean(axis=1)
    assert (np.diff(frontier.error_rate) < 0).all()
    for error, inconclusive in zip(frontier.error_rate, frontier.inconclusive, strict=True):
        assert errors[inconclusive_rates <= inconclusive + 1e-9].min() == pytest.approx(
            error, abs=1e-8
        )
