"""Report content for cutscore analysis, comparison and planning."""

from collections.abc import Sequence
from functools import partial
from math import inf
from string import ascii_uppercase

from gui.reports.content.accuracy.metrics import (
    build_accuracy_table,
    build_density_line,
    build_per_thousand_figure,
    build_per_thousand_table,
    build_reference_figure,
    format_base_rate,
)
from gui.reports.content.accuracy.rate_summaries import describe_analysis, describe_planned
from gui.reports.content.accuracy.study import (
    Study,
    build_numeric_table,
    list_design_facts,
    list_model_facts,
)
from gui.reports.content.figure import (
    Axis,
    Figure,
    Line,
    Mark,
    Points,
    ReferenceLine,
    TextMark,
    Zone,
)
from gui.reports.content.palette import Color
from gui.reports.content.readouts import describe_subtotal
from montecarlo.accuracy import DEFAULT_SEED, Accuracy
from montecarlo.assessment import label_cautions, list_cautions
from montecarlo.planner import (
    BASE_RATES,
    CUTSCORE_LIMIT,
    CutscoreCandidates,
    CutscorePlan,
    ProtocolAnalysis,
)
from scoring.common.formatting import format_signed
from scoring.series.narrative import describe_rule, list_protocol_details
from scoring.series.protocol import Protocol
from scoring.series.rules import RULES
from scoring.series.scales import compute_subtotal_range

MAX_PINNED_COUNT = 4
_MIN_INCONCLUSIVE_AXIS_LIMIT = 0.5


def describe_pinned(pinned: Sequence[Accuracy]) -> list[tuple[str, str]]:
    """Return the letter and description of each pinned protocol."""
    return [
        (
            letter,
            f"{accuracy.protocol}; {accuracy.protocol.question_count} questions; "
            f"{accuracy.design}; base rate "
            f"{format_base_rate(accuracy.base_rate)}; {accuracy.protocol.reference_name}",
        )
        for letter, accuracy in zip(ascii_uppercase, pinned, strict=False)
    ]


def build_analysis_study(analysis: ProtocolAnalysis, pinned: Sequence[Accuracy] = ()) -> Study:
    current, protocol = analysis.accuracy, analysis.accuracy.protocol
    columns = {"Current": current}
    if one_lie := analysis.one_lie_accuracy:
        columns["With one lie"] = one_lie
    pinned_by_letter = dict(zip(ascii_uppercase, pinned, strict=False))
    columns |= pinned_by_letter
    table = build_accuracy_table(list(columns.values()), list(columns))
    figures = [
        build_reference_figure(protocol, draggable=True),
        build_per_thousand_figure(current),
        build_predictive_value_figure(analysis),
        build_tradeoff_figure(analysis.frontier, {"Current": current, **pinned_by_letter}),
    ]
    if protocol.cutscores.subtotal is not None:
        figures.append(build_subtotal_figure(protocol, protocol.cutscores.subtotal))
    count_tables = [
        build_per_thousand_table(accuracy) for accuracy in (current, one_lie) if accuracy
    ]
    return Study(
        "Accuracy of a protocol",
        describe_analysis(analysis),
        [
            *list_model_facts(protocol, current.design, current.base_rate),
            ("Seed", f"{DEFAULT_SEED}, for the intervals; the values are exact"),
            *((f"Pinned {letter}", description) for letter, description in describe_pinned(pinned)),
        ],
        [table, *count_tables],
        figures,
        label_cautions({"Current": current, **pinned_by_letter}),
        [accuracy.protocol for accuracy in columns.values()],
        [
            build_numeric_table(
                {name: accuracy.metrics for name, accuracy in columns.items()}, table.notes
            ),
            *count_tables,
        ],
    )


def build_subtotal_figure(protocol: Protocol, cutscore: int) -> Figure:
    """Build the figure of one subtotal's distributions.

    The cutscore's drag handle is "subtotal".
    """
    curves = protocol.required_reference.compute_distributions(1)
    limits = [curve.mean + sign * 3.3 * curve.sd for curve in curves for sign in (-1, 1)]
    axis = Axis("Subtotal", min(*limits, cutscore - 2), max(*limits, 2), "signed")
    lines = [
        build_density_line(curves.deceptive, axis, "deceptive", "dashed", ""),
        build_density_line(curves.truthful, axis, "truthful", "solid", ""),
    ]
    return Figure(
        "Subtotal cutscore",
        axis,
        Axis("", 0, 1.3 * max(max(line.y) for line in lines), ticks=()),
        [
            Zone(-inf, cutscore, "deceptive"),
            *lines,
            ReferenceLine(
                cutscore, format_signed(cutscore), "deceptive", side="low", handle="subtotal"
            ),
        ],
        "How one question's subtotal spreads among deceptive (dashed) and truthful (solid) "
        "examinees, with the cutscore at or below which a subtotal can decide.",
        describe_score=partial(describe_subtotal, protocol),
    )


def build_predictive_value_figure(analysis: ProtocolAnalysis) -> Figure:
    base_rate, curves = analysis.accuracy.base_rate, analysis.metrics_by_base_rate
    return Figure(
        "Trust in a result",
        Axis("Base rate", 0, 1.05, "percent"),
        Axis("Results right", 0, 1, "percent"),
        [
            Line(BASE_RATES, curves["ppv"], "deceptive", "dashed", "PPV"),
            Line(BASE_RATES, curves["npv"], "truthful", "solid", "NPV"),
            ReferenceLine(base_rate, format_base_rate(base_rate), dash="dotted"),
        ],
        "Of those who fail, the share who are deceptive (PPV), and of those who pass, the share "
        "who are truthful (NPV). Both depend on how many examinees are deceptive to begin with.",
    )


def build_tradeoff_figure(frontier: CutscoreCandidates, marked: dict[str, Accuracy]) -> Figure:
    """Plot error rate against inconclusive rate, highlighting the first entry of `marked`."""
    coordinates = {
        name: (
            accuracy.metrics["inconclusive"].value,
            (accuracy.metrics["false_positive"].value + accuracy.metrics["false_negative"].value)
            / 2,
        )
        for name, accuracy in marked.items()
    }
    x_max = min(max([_MIN_INCONCLUSIVE_AXIS_LIMIT, *(1.1 * x for x, _ in coordinates.values())]), 1)
    visible = frontier.select(frontier.inconclusive <= x_max)
    marks: list[Mark] = [
        Line(visible.inconclusive, visible.error_rate, "neutral", label="Best possible")
    ]
    for index, (name, (x, y)) in enumerate(coordinates.items()):
        color: Color = "green" if index else "purple"
        marks += [
            Points([x], [y], color, "square") if index else Points([x], [y], color, size=5),
            TextMark(x, y, name, "right" if x < x_max / 2 else "above", color, bold=True),
        ]
    subtotals = set(frontier.cutscores[:, 2:].ravel().tolist())
    subtotal_note = (
        f", with the subtotal cutscore at {format_signed(*subtotals)}"
        if len(subtotals) == 1
        else ""
    )
    y_max = max([0.01, *visible.error_rate[:1], *(y for _, y in coordinates.values())])
    return Figure(
        "Errors against inconclusives",
        Axis("Unweighted inconclusive", 0, x_max, "percent"),
        Axis("Unweighted errors", 0, 1.15 * y_max, "percent"),
        marks,
        "Fewer errors cost more inconclusive results. The line joins the best trades that "
        f"cutscores within ±{CUTSCORE_LIMIT} offer{subtotal_note}. Both axes are means of "
        "the deceptive and the "
        "truthful group's rates, whatever the base rate.",
    )


def build_plan_study(plan: CutscorePlan) -> Study:
    template, accuracy = plan.template, plan.optimum or plan.nearest
    scoring, *_, reference = list_protocol_details(template)
    settings = [
        ("Demand", str(plan.criterion).capitalize()),
        scoring,
        (
            "Rule",
            describe_rule(plan.optimum.protocol) if plan.optimum else RULES[template.rule].name,
        ),
        reference,
        *list_design_facts(template, plan.design, plan.base_rate),
        (
            "Search",
            f"All {plan.searched_count:,} sets of whole cutscores within ±{CUTSCORE_LIMIT}, "
            "exactly",
        ),
        ("Seed", f"{DEFAULT_SEED}, for the intervals; the search draws nothing at random"),
    ]
    title, finding = "Planned cutscores", _describe_finding(plan)
    if not accuracy:
        return Study(
            title, finding, settings, [], [build_tradeoff_figure(plan.frontier, {})], [], [template]
        )
    name = f"{'Planned' if plan.optimum else 'Nearest'}: {accuracy.protocol.cutscores}"
    table, count_table = (
        build_accuracy_table([accuracy], [name]),
        build_per_thousand_table(accuracy),
    )
    cautions = [
        "These rates hold only as far as the reference describes your examinees. A planned "
        "protocol is local and unpublished, and is for this number of questions and chart plan.",
        *list_cautions(accuracy),
    ]
    if plan.is_at_search_limit:
        cautions.insert(0, f"A cutscore lies at ±{CUTSCORE_LIMIT}, the edge of the search.")
    subtotal = accuracy.protocol.cutscores.subtotal
    if subtotal is not None and subtotal not in compute_subtotal_range(
        template.scale, plan.design.chart_count
    ):
        cautions.insert(0, "No real subtotal can reach the subtotal cutscore, so it never decides.")
    if template.issue == "multiple" and plan.design.lie_count == template.question_count:
        cautions.insert(
            0,
            "This plan takes every answer of a deceptive examinee to be a lie. Someone who lies to "
            "one question only will pass more often; to allow for that, plan for one lie.",
        )
    return Study(
        title,
        finding,
        settings,
        [table, count_table],
        [
            build_tradeoff_figure(plan.frontier, {name: accuracy}),
            build_per_thousand_figure(accuracy),
        ],
        cautions,
        [accuracy.protocol],
        [build_numeric_table({name: accuracy.metrics}, table.notes), count_table],
    )


def _describe_finding(plan: CutscorePlan) -> str:
    if plan.optimum:
        cutscores, cost = plan.optimum.protocol.cutscores, plan.expected_cost
        finding = f"Cutscores {cutscores} give {plan.criterion}. {describe_planned(plan.optimum)}"
        return finding if cost is None else f"{finding} An examination costs {cost:.4g} on average."
    infeasible_text = f"No cutscores within ±{CUTSCORE_LIMIT} meet the demand."
    if plan.nearest:
        return (
            f"{infeasible_text} The nearest that keep within both error limits are "
            f"{plan.nearest.protocol.cutscores}: {describe_planned(plan.nearest)}"
        )
    return (
        f"{infeasible_text} None keeps within both error limits, however many results are "
        "inconclusive. "
        "Tolerate more errors, or try another rule or chart plan."
    )
