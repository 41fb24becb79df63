"""Plot tooltip text: the value of a mark, or the result that a score would give."""

from collections.abc import Iterator

from gui.reports.content.figure import Axis, Box, Figure, Line, Points, Whisker
from scoring.common.formatting import format_decimal, format_probability, format_signed
from scoring.series.protocol import Protocol
from scoring.series.rules import (
    OUTCOME_BY_CODE,
    Outcome,
    apply_rule,
    format_outcome,
    list_subtotal_thresholds,
)


def format_value(axis: Axis, value: float) -> str:
    """Return `value` in the style of `axis`, or the nearest name on an axis of names."""
    if axis.ticks:
        return min(axis.ticks, key=lambda tick: abs(tick[0] - value))[1]
    match axis.style:
        case "signed":
            return format_signed(round(value)) if value == round(value) else f"{value:+z.1f}"
        case "percent":
            # Never round a proportion to exactly 0% or 100%.
            return (
                "<0.1%" if 0 < value < 0.001 else ">99.9%" if 0.999 < value < 1 else f"{value:.1%}"
            )
        case "decimal":
            return format_decimal(value)
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 1000 else f"{value:.4g}"


def _format_fact(name: str, text: str) -> str:
    return f"{name}: {text}" if name else text


def _join_lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _describe_coordinate(axis: Axis, value: float, name: str = "") -> str:
    return "" if axis.ticks == () else _format_fact(axis.label or name, format_value(axis, value))


def describe_point(figure: Figure, mark: Line | Points, index: int) -> str:
    """Return the coordinates of point `index` of `mark`, with the interval drawn through it."""
    x, y = float(mark.x[index]), float(mark.y[index])
    intervals = (
        f"Interval: {format_value(figure.x, other.low)} to {format_value(figure.x, other.high)}"
        for other in figure.marks
        if isinstance(other, Whisker) and other.y == y and other.low <= x <= other.high
    )
    lines = [_describe_coordinate(figure.x, x), _describe_coordinate(figure.y, y)]
    if figure.y.ticks:
        lines.reverse()
    elif figure.x.ticks and not figure.y.label:
        lines = [f"{figure.title}, {lines[0]}: {lines[1]}"]
    return _join_lines(mark.label, *lines, *intervals)


def describe_box(figure: Figure, box: Box) -> str:
    """Return the value of a bar, a segment of a stacked bar, or a bin of a histogram."""
    x, y = figure.x, figure.y
    if box.tooltip:
        return box.tooltip
    if y.ticks:
        name = format_value(y, (box.bottom + box.top) / 2)
        return _join_lines(name, _format_fact(box.label, box.text))
    if x.ticks:
        return _format_fact(format_value(x, (box.left + box.right) / 2), format_value(y, box.top))
    span = f"{format_value(x, box.left)} to {format_value(x, box.right)}"
    height = _describe_coordinate(y, box.top) if box.top <= y.high else ""
    return _join_lines(box.label, _format_fact(x.label, span), height)


def _decide_outcome(protocol: Protocol, total: int, lowest_subtotal: int) -> Outcome:
    return OUTCOME_BY_CODE[
        int(apply_rule(protocol.rule, total, lowest_subtotal, *protocol.cutscores.to_tuple()))
    ]


def _describe_p_values(protocol: Protocol, score: int, question_count: int) -> Iterator[str]:
    if protocol.reference:
        deceptive, truthful = protocol.reference.compute_distributions(question_count)
        lower, upper = truthful.compute_lower_tail(score), deceptive.compute_upper_tail(score)
        yield f"p-value if truthful (this score or lower): {format_probability(lower)}"
        yield f"p-value if deceptive (this score or higher): {format_probability(upper)}"


def describe_total(protocol: Protocol, total: int) -> str:
    """Return the p-values of a grand total, its result, and any that a subtotal could force."""
    highest_minimum = total // protocol.question_count
    outcome = _decide_outcome(protocol, total, highest_minimum)
    lines = [
        f"Grand total {format_signed(total)}",
        *_describe_p_values(protocol, total, protocol.question_count),
        f"Result: {format_outcome(outcome, protocol.issue)}",
    ]
    for step in reversed(list_subtotal_thresholds(protocol.rule, protocol.cutscores)):
        if (
            step <= highest_minimum
            and (forced := _decide_outcome(protocol, total, step - 1)) != outcome
        ):
            outcome, term = forced, format_outcome(forced, protocol.issue)
            lines.append(f"With a subtotal of {format_signed(step - 1)} or lower: {term}")
    return _join_lines(*lines)


def describe_subtotal(protocol: Protocol, subtotal: int) -> str:
    """Return both p-values of a subtotal, and the result if it is the lowest of its series."""
    truthful, term = protocol.cutscores.truthful, format_outcome("DI", protocol.issue)
    best_outcome, cutscore = (
        _decide_outcome(protocol, truthful, subtotal),
        protocol.cutscores.subtotal,
    )
    if protocol.rule == "ssr" or best_outcome == "DI":
        result = (
            f"Result, if it is the lowest subtotal: {format_outcome(best_outcome, protocol.issue)}"
        )
    elif cutscore is not None and subtotal <= cutscore:
        result = f"Result, unless the grand total is {format_signed(truthful)} or higher: {term}"
    elif best_outcome == "INC":
        result = f"Result: inconclusive, unless the grand total or another subtotal gives {term}"
    else:
        result = "This subtotal does not decide the result."
    lines = [
        f"Subtotal {format_signed(subtotal)}",
        *_describe_p_values(protocol, subtotal, 1),
        result,
    ]
    if cutscore is not None and protocol.alphas and protocol.system != "essm":
        lines.append("This rule takes its cutscore and p-value from the grand-total curve instead.")
    return _join_lines(*lines)
