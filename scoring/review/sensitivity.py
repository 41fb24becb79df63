"""Sensitivity of a result: its margin to other outcomes, and its outcome under other protocols."""

from collections.abc import Iterable
from contextlib import suppress
from copy import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scoring.cases.verdicts import is_equivalent_protocol
from scoring.common.errors import InputError
from scoring.series.named_protocols import get_intended_question_counts, list_named_protocols
from scoring.series.protocol import MAX_CUTSCORE, Protocol, ProtocolOptions, resolve_protocol
from scoring.series.result import Result, decide_outcome
from scoring.series.rules import OUTCOME_BY_CODE, RULES, Issue, Outcome, apply_rule
from scoring.series.scales import QUESTION_COUNTS, SCALE_BY_SYSTEM, SYSTEM_NAMES, Scale

_POINT_STEPS = np.arange((QUESTION_COUNTS[-1] + 1) * MAX_CUTSCORE + 1)


class Margin(NamedTuple):
    """The smallest change in points that gives another outcome."""

    points: int
    """Negative if the scores must decrease."""
    outcome: Outcome
    total: int | None
    """The required grand total, or None if the lowest subtotal alone changes the outcome."""
    lowest_subtotal: int | None


class ProtocolEvaluation(NamedTuple):
    name: str
    protocol: Protocol
    outcome: Outcome
    margins: tuple[Margin, ...]
    """Nearest first: one for DI or NDI, two for inconclusive, and none for no opinion."""


class Sensitivity(NamedTuple):
    declared: ProtocolEvaluation
    alternatives: tuple[ProtocolEvaluation, ...]
    was_changed: bool = False
    """Whether `declared` replaced another protocol after scoring began."""
    original: ProtocolEvaluation | None = None
    """The evaluation under the replaced protocol, if it accepts this scale."""


def compute_margins(subtotals: tuple[int, ...], protocol: Protocol) -> tuple[Margin, ...]:
    """Return the margins of `subtotals` under `protocol`, nearest first.

    The most effective change subtracts from the lowest subtotal, or raises the lowest ones evenly.
    """
    total = sum(subtotals)
    lowest_sums = np.cumsum(sorted(subtotals))[:, None]
    raised_minimums = (
        (lowest_sums + _POINT_STEPS) // np.arange(1, len(subtotals) + 1)[:, None]
    ).min(axis=0)
    margins = []
    for deltas, lowest in (
        (-_POINT_STEPS, min(subtotals) - _POINT_STEPS),
        (_POINT_STEPS, raised_minimums),
    ):
        decisions = apply_rule(
            protocol.rule, total + deltas, lowest, *protocol.cutscores.to_tuple()
        )
        if step_index := int((decisions != decisions[0]).argmax()):
            margins.append(
                _build_margin(subtotals, protocol, int(deltas[step_index]), int(lowest[step_index]))
            )
    return tuple(sorted(margins, key=lambda margin: abs(margin.points)))


def _build_margin(
    subtotals: tuple[int, ...], protocol: Protocol, delta: int, lowest: int
) -> Margin:
    """Return the margin for `delta` points, citing only the grand total if that is sufficient."""
    old_total, new_total = sum(subtotals), sum(subtotals) + delta
    current, by_both, by_total, by_lowest = apply_rule(
        protocol.rule,
        (old_total, new_total, new_total, old_total),
        (min(subtotals), lowest, min(subtotals), lowest),
        *protocol.cutscores.to_tuple(),
    ).tolist()
    if by_total != current:
        return Margin(delta, OUTCOME_BY_CODE[by_total], new_total, None)
    return Margin(
        delta, OUTCOME_BY_CODE[by_both], None if by_lowest == by_both else new_total, lowest
    )


def compute_sensitivity(result: Result, first_protocol: Protocol | None = None) -> Sensitivity:
    """Evaluate `result` under every other protocol that accepts its scale and issue type.

    `first_protocol` is the originally declared protocol, if known.
    """
    declared = result.protocol
    was_changed = first_protocol is not None and not is_equivalent_protocol(
        first_protocol, declared
    )
    is_compatible = first_protocol and (first_protocol.scale, first_protocol.question_count) == (
        declared.scale,
        declared.question_count,
    )
    original = evaluate_protocol(result, first_protocol) if was_changed and is_compatible else None
    included = (declared, original.protocol) if original else (declared,)
    seen_keys = {(item.system, item.rule, item.cutscores) for item in included}
    alternatives = []
    for protocol in list_compatible_protocols(
        declared.scale, declared.issue, declared.question_count
    ):
        if (key := (protocol.system, protocol.rule, protocol.cutscores)) not in seen_keys:
            seen_keys.add(key)
            alternatives.append(evaluate_protocol(result, protocol))
    return Sensitivity(evaluate_protocol(result), tuple(alternatives), was_changed, original)


def list_compatible_protocols(
    scale: Scale, issue: Issue, question_count: int
) -> tuple[Protocol, ...]:
    """Return the compatible named protocols, then each system and rule at the default alphas."""
    defaults = [
        ProtocolOptions(system=system, rule=rule) for system in SYSTEM_NAMES for rule in RULES
    ]
    named = [options.with_system(scale) or options for options in list_named_protocols()]
    candidates = [
        options for options in (*named, *defaults) if SCALE_BY_SYSTEM[options.system] == scale
    ]
    return _resolve_protocols(tuple(candidates), issue, question_count)


@lru_cache(maxsize=32)
def _resolve_protocols(
    candidates: Iterable[ProtocolOptions], issue: Issue, question_count: int
) -> tuple[Protocol, ...]:
    protocols = []
    for options in candidates:
        with suppress(InputError):  # Skip a rule that this issue type does not allow.
            protocols.append(resolve_protocol(replace(options, issue=issue), question_count))
    return tuple(protocols)


def evaluate_protocol(result: Result, protocol: Protocol | None = None) -> ProtocolEvaluation:
    """Return the outcome and margins of `result` under `protocol`, by default its own."""
    protocol = protocol or result.protocol
    method = f"{SYSTEM_NAMES[protocol.system]} {RULES[protocol.rule].name.lower()}"
    name = protocol.display_name or method + protocol.scaling_suffix
    if (
        question_counts := get_intended_question_counts(protocol.name or method)
    ) and protocol.question_count not in question_counts:
        name += f" (made for {max(question_counts)} questions)"
    if result.outcome == "NO":
        return ProtocolEvaluation(name, protocol, "NO", ())
    subtotals = result.subtotals
    return ProtocolEvaluation(
        name, protocol, decide_outcome(subtotals, protocol), compute_margins(subtotals, protocol)
    )
