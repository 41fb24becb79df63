"""Tables, JSON and figures of a protocol's accuracy metrics and reference distributions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf, isfinite

import numpy as np

from gui.reports.content.blocks import Block
from gui.reports.content.figure import (
    Axis,
    Band,
    Box,
    Dash,
    Figure,
    Line,
    Mark,
    ReferenceLine,
    Zone,
)
from gui.reports.content.palette import OUTCOME_COLORS, Color
from gui.reports.content.readouts import describe_subtotal, describe_total
from montecarlo.accuracy import STUDY_CASE_COUNT, STUDY_COUNT, Accuracy
from montecarlo.assessment import Assessment, list_cautions
from montecarlo.metrics import METRICS, Estimate
from scoring.common.formatting import (
    format_decimal,
    format_plural,
    format_probability,
    format_signed,
)
from scoring.series.narrative import describe_scaling
from scoring.series.protocol import Protocol
from scoring.series.reference import NormalDistribution
from scoring.series.rules import Outcome, get_outcome_abbreviation
from scoring.tables.table import Table

_OUTCOMES: tuple[Outcome, ...] = ("DI", "INC", "NDI")
"""In the column order of `Accuracy.compute_counts_per_thousand`."""
_BASE_RATE_METRICS = {
    "correct": "correct_at_base_rate",
    "inconclusive": "inconclusive_at_base_rate",
}
JSON_METRICS = [name for name in METRICS if name not in _BASE_RATE_METRICS.values()]
"""The keys of `metrics` in JSON. The two base-rate metrics are under `at_base_rate`."""
EXPLANATIONS = [metric.explanation for metric in METRICS.values()]
_IMPUTATION_NOTE = "The four-question reference was imputed from three-question examinations."
INTERVAL_NOTE = (
    "Values are exact for the model. In parentheses is the range within which 95% of "
    f"{STUDY_COUNT:,} "
    f"simulated studies of {STUDY_CASE_COUNT} cases fell. It shows how a study of that size "
    "would vary, "
    "and does not cover a reference that is wrong for the examinee."
)


def format_estimate(name: str, estimate: Estimate) -> str:
    """Format `estimate` with its interval, such as ".940 (.89 to .99)"."""
    format_value = format_decimal if name == "detection_efficiency" else format_probability
    value = format_value(estimate.value)
    if not isfinite(estimate.value + estimate.low):
        return value
    return f"{value} ({format_decimal(estimate.low, 2)} to {format_decimal(estimate.high, 2)})"


def format_base_rate(base_rate: float) -> str:
    return f"{100 * base_rate:g}%"


def build_metrics_table(
    title: str,
    columns: Sequence[tuple[str, Mapping[str, Estimate]]],
    notes: Sequence[str],
    format_cell: Callable[[str, Estimate], str] = format_estimate,
) -> Table:
    """Build a table with one row per metric and one column per named set of estimates."""
    rows = [
        [metric.name, *(format_cell(key, metrics[key]) for _, metrics in columns)]
        for key, metric in METRICS.items()
    ]
    return Table(title, ["Measure", *(name for name, _ in columns)], rows, notes, EXPLANATIONS)


def build_accuracy_table(
    columns: Sequence[Accuracy], names: Sequence[str] = (), title: str = "Accuracy"
) -> Table:
    """Build a table with one column per accuracy, headed by `names` or else by its design."""
    names, base_rates = (
        names or [str(accuracy.design) for accuracy in columns],
        {c.base_rate for c in columns},
    )
    base_rate_phrase = (
        "each column's base rate"
        if len(base_rates) > 1
        else f"a base rate of {format_base_rate(*base_rates)}"
    )
    named_metrics = [
        (name, accuracy.metrics) for name, accuracy in zip(names, columns, strict=True)
    ]
    return build_metrics_table(
        title, named_metrics, [f"{INTERVAL_NOTE} {describe_weighting(base_rate_phrase)}"]
    )


def describe_weighting(base_rate_phrase: str) -> str:
    """Return the note on which metrics use the base rate in `base_rate_phrase`."""
    return (
        f'PPV, NPV and the rows "at base rate" take {base_rate_phrase}. An unweighted measure is '
        "the mean of the deceptive and the truthful group's rates, whatever the base rate."
    )


def build_accuracy_blocks(assessment: Assessment) -> list[Block]:
    """Return the accuracy blocks of a series, or [] if its scale has no reference."""
    if assessment.design_accuracy is None:
        return []
    one_lie_accuracies = assessment.one_lie_plan_accuracies
    title = "When every answer of a deceptive examinee is a lie" if one_lie_accuracies else ""
    return [
        *list_cautions(assessment.design_accuracy),
        build_accuracy_table(assessment.plan_accuracies, title=title),
        build_accuracy_table(one_lie_accuracies, title="When only one answer is a lie")
        if one_lie_accuracies
        else "",
        *map(
            build_per_thousand_table,
            filter(None, [assessment.design_accuracy, assessment.one_lie_accuracy]),
        ),
    ]


def serialize_estimate(estimate: Estimate) -> dict[str, float]:
    return {"value": estimate.value, "low": estimate.low, "high": estimate.high}


def serialize_metrics(metrics: Mapping[str, Estimate]) -> dict[str, dict[str, float]]:
    return {name: serialize_estimate(metrics[name]) for name in JSON_METRICS}


def build_base_rate_json(metrics: Mapping[str, Estimate]) -> dict[str, float]:
    """Return the correct proportion of decided results and the inconclusive proportion of all."""
    return {key: metrics[name].value for key, name in _BASE_RATE_METRICS.items()}


def _describe_design(accuracy: Accuracy) -> str:
    """Return the chart plan, with the number of lies if the series has multiple issues."""
    if accuracy.protocol.issue == "multiple" and accuracy.design.lie_count is None:
        return f"{accuracy.design}, every answer a lie"
    return str(accuracy.design)


def _list_outcome_terms(accuracy: Accuracy) -> list[str]:
    return [get_outcome_abbreviation(outcome, accuracy.protocol.issue) for outcome in _OUTCOMES]


def build_per_thousand_table(accuracy: Accuracy) -> Table:
    deceptive_counts, truthful_counts = accuracy.compute_counts_per_thousand()
    fail_term, _, pass_term = _list_outcome_terms(accuracy)
    false_positives = format_plural(
        "Of {count} {term} result, about {wrong} would be of truthful people.",
        "Of {count} {term} results, about {wrong} would be of truthful people.",
        deceptive_counts[0] + truthful_counts[0],
        term=fail_term,
        wrong=truthful_counts[0],
    )
    false_negatives = format_plural(
        "Of {count} {term} result, about {wrong} would be of deceptive people.",
        "Of {count} {term} results, about {wrong} would be of deceptive people.",
        deceptive_counts[2] + truthful_counts[2],
        term=pass_term,
        wrong=deceptive_counts[2],
    )
    return Table(
        f"Of 1,000 examinees, if {format_base_rate(accuracy.base_rate)} are deceptive "
        f"({_describe_design(accuracy)})",
        ["In truth", "Examinees", *_list_outcome_terms(accuracy)],
        [
            ["Deceptive", sum(deceptive_counts), *deceptive_counts],
            ["Truthful", sum(truthful_counts), *truthful_counts],
        ],
        [
            f"{false_positives} {false_negatives} The base rate is an assumption: "
            "the fewer examinees are deceptive, the more of those who fail are truthful."
        ],
    )


def build_per_thousand_figure(accuracy: Accuracy) -> Figure:
    """Build a stacked bar of outcomes per group, with the errors hatched."""
    counts = accuracy.compute_counts_per_thousand()
    boxes, names = [], []
    for height, group, row, error_index in (
        (1, "Deceptive", counts[0], 2),
        (0, "Truthful", counts[1], 0),
    ):
        for outcome_index, (outcome, term) in enumerate(
            zip(_OUTCOMES, _list_outcome_terms(accuracy), strict=True)
        ):
            left = sum(row[:outcome_index])
            boxes.append(
                Box(
                    left,
                    left + row[outcome_index],
                    height - 0.36,
                    height + 0.36,
                    OUTCOME_COLORS[outcome],
                    0.2 if outcome == "INC" else 0.45,
                    str(row[outcome_index]),
                    hatched=outcome_index == error_index,
                    label=f"{term} in error" if outcome_index == error_index else term,
                )
            )
        names.append(f"{group}: {sum(row)}")
    return Figure(
        "Per 1,000 examinees",
        Axis("Examinees", 0, max(map(sum, counts))),
        Axis.from_names(names[::-1]),
        boxes,
        f"The results of 1,000 examinees of whom {format_base_rate(accuracy.base_rate)} are "
        f"deceptive ({_describe_design(accuracy)}). Hatched parts are errors.",
    )


def build_density_line(
    normal: NormalDistribution, axis: Axis, color: Color, dash: Dash, label: str
) -> Line:
    """Return the density of `normal` over the range of `axis`."""
    x = np.linspace(axis.low, axis.high, 97)
    y = np.exp(-(((x - normal.mean) / normal.sd) ** 2) / 2) / (normal.sd * np.sqrt(2 * np.pi))
    return Line(x, y, color, dash, label)


def build_score_marker(
    score: int, text: str, color: Color = "ink", dash: Dash = "solid"
) -> ReferenceLine:
    """Return a labeled line that marks `score` on the reference figure."""
    caption = f"{text} {format_signed(score)}"
    return ReferenceLine(
        score, caption, color, dash, side="low" if score < 0 else "high", is_emphasized=True
    )


def build_reference_figure(
    protocol: Protocol, scores: Sequence[ReferenceLine] = (), *, draggable: bool = False
) -> Figure:
    """Plot the distributions of the grand total, or of a subtotal under the subtotal rule.

    If `draggable`, the cutscores have the handles "deceptive" and "truthful".
    """
    by_subtotal = protocol.rule == "ssr"
    reference = protocol.reference
    curves = (
        reference.compute_distributions(1 if by_subtotal else protocol.question_count)
        if reference
        else None
    )
    low, high = protocol.cutscores.deceptive, protocol.cutscores.truthful
    limits = [normal.mean + sign * 3.3 * normal.sd for normal in curves or () for sign in (-1, 1)]
    limits = limits or [2 * low - high, 2 * high - low]
    limits += [
        value + offset for value in (low, high, *(s.value for s in scores)) for offset in (-2, 2)
    ]
    axis = Axis("Subtotal" if by_subtotal else "Grand total", min(limits), max(limits), "signed")
    lines = []
    title, description = "Decision zones", "This scale has no reference, so no curves are drawn."
    if curves:
        lines.append(build_density_line(curves.deceptive, axis, "deceptive", "dashed", "Deceptive"))
        lines.append(build_density_line(curves.truthful, axis, "truthful", "solid", "Truthful"))
        title = "Reference curves"
        description = (
            "How the subtotals of deceptive and truthful examinees spread over three charts."
            if by_subtotal
            else "How the grand totals of deceptive and truthful examinees spread over "
            "three charts."
        )
    marks: list[Mark] = [
        Zone(-inf, low, "deceptive", get_outcome_abbreviation("DI", protocol.issue)),
        Zone(low, high, "neutral", "INC"),
        Zone(high, inf, "truthful", get_outcome_abbreviation("NDI", protocol.issue)),
        *(Band(line.x, line.y, line.color) for line in lines),
        *lines,
        ReferenceLine(
            low, format_signed(low), "deceptive", side="low", handle="deceptive" * draggable
        ),
        ReferenceLine(high, format_signed(high), "truthful", handle="truthful" * draggable),
        *scores,
    ]
    caveat = " A low subtotal can also decide." if protocol.cutscores.subtotal is not None else ""
    sentences = (
        description,
        f"The vertical dashed lines are the cutscores, each part of its zone.{caveat}",
        _IMPUTATION_NOTE if reference and not reference.is_local else "",
        describe_scaling(protocol),
    )
    return Figure(
        title,
        axis,
        Axis("", 0, 1.3 * max((float(np.max(line.y)) for line in lines), default=1), ticks=()),
        marks,
        " ".join(filter(None, sentences)),
        [str(protocol)],
        partial(describe_subtotal if by_subtotal else describe_total, protocol),
    )
