"""Report content for a local reference: parameters, accuracy and histograms of totals."""

from math import ceil, floor, isnan

import numpy as np

from gui.reports.content.accuracy.metrics import (
    build_density_line,
    build_metrics_table,
    describe_weighting,
    format_base_rate,
    format_estimate,
)
from gui.reports.content.accuracy.study import Study, build_numeric_table
from gui.reports.content.figure import Axis, Box, Figure
from gui.reports.content.palette import Color
from montecarlo.assessment import describe_results
from montecarlo.bootstrap import BootstrapResult
from montecarlo.metrics import Estimate
from montecarlo.resampling import UNIT_NAMES
from scoring.common.formatting import format_list, format_percent, format_plural, format_signed
from scoring.series.protocol import resolve_protocol
from scoring.series.reference import MAX_CORRELATION, require_published_reference
from scoring.series.scales import SYSTEM_NAMES
from scoring.tables.table import Table

_GROUPS: tuple[Color, Color] = ("deceptive", "truthful")
_PUBLISHED_GROUP_SIZE = 50
_PARAMETER_EXPLANATIONS = {
    "mean": "The average grand total over three charts.",
    "SD": "How widely the grand totals spread around their mean.",
    "correlation": "How far one examinee's subtotals rise and fall together: 0 is not at all.",
}


def build_bootstrap_study(result: BootstrapResult) -> Study:
    cases, config = result.cases, result.config
    published = resolve_protocol(config.protocol_options, config.question_count)
    published_heading = (
        "Scaled cutscores" if published.has_scaled_cutscores else "Published cutscores"
    )
    columns = {
        "Held out": result.held_out.metrics,
        "Same cases": result.in_sample.metrics,
        **({"Normal model": result.modeled.metrics} if result.modeled else {}),
        published_heading: result.published.metrics,
    }
    table, parameters = (
        _build_accuracy_table(columns, config.base_rate),
        _build_parameter_table(result),
    )
    method = (
        f"{UNIT_NAMES[config.unit]}; {config.resample_count:,} "
        f"resamples{', smoothed' * config.smooth}"
    )
    return Study(
        "Local reference",
        _describe_finding(result),
        [
            ("Reference", f"{result.reference.name}, for {config.question_count} questions"),
            ("Cases", f"{result.reference.origin}; {SYSTEM_NAMES[cases.scale]} scores"),
            ("Left out", format_list(cases.exclusions) or "Nothing"),
            ("Resampling", method),
            ("Local protocol", str(result.protocol or "None")),
            ("Published protocol", str(published)),
            ("Seed", str(config.seed)),
        ],
        [parameters, table],
        [_build_group_figure(result, state) for state in (0, 1)],
        _list_cautions(result),
        [result.protocol] if result.protocol else [],
        [parameters, build_numeric_table(columns, table.notes)],
    )


def _describe_finding(result: BootstrapResult) -> str:
    (deceptive_count, truthful_count), reference = result.cases.group_sizes, result.reference
    finding = (
        f"Over {reference.question_count} questions, {deceptive_count:,} deceptive cases average "
        f"{reference.deceptive.mean:+.1f} (SD {reference.deceptive.sd:.1f}) and {truthful_count:,} "
        f"truthful cases {reference.truthful.mean:+.1f} (SD {reference.truthful.sd:.1f})."
    )
    if not (out_of_sample := reference.out_of_sample):
        return f"{finding} It has no held-out accuracy, since a group had no decided case."
    return (
        f"{finding} On cases held out of the fitting, unweighted accuracy was "
        f"{format_percent(out_of_sample.accuracy)} (95% interval "
        f"{format_percent(out_of_sample.lower_limit)} to "
        f"{format_percent(out_of_sample.upper_limit)}), "
        f"with {format_percent(out_of_sample.inconclusive_rate)} unweighted inconclusives. "
        f"{describe_results(result.held_out.metrics, result.config.base_rate)}"
    )


def _list_cautions(result: BootstrapResult) -> list[str]:
    cases, config = result.cases, result.config
    cautions = [f"Left out: {format_list(cases.exclusions)}."] if cases.exclusions else []
    if not result.protocol:
        cautions.append(
            "The groups lie too far apart for any alphas: scoring needs typed cutscores."
        )
    elif (
        result.protocol.alphas
        != resolve_protocol(config.protocol_options, config.question_count).alphas
    ):
        cautions.append(
            "The groups lie so far apart that the chosen alphas give no usable cutscores. Scoring "
            f"with this reference needs stricter ones, as were used here: {result.protocol}."
        )
    if config.unit == "questions":
        cautions.append(
            "Resampling question by question ignores the correlation between one examinee's "
            "subtotals, and so understates the SD of the total."
        )
    elif not all(0 <= f.correlation.value <= MAX_CORRELATION for f in result.fits):
        cautions.append(
            f"The reference models a correlation of 0 to {MAX_CORRELATION}, so it keeps the "
            "nearest such value. The SD of the total is unchanged."
        )
    if mismatch_count := int((cases.question_counts != config.question_count).sum()):
        cautions.append(
            format_plural(
                "The reference is for {questions} questions, and {count} case has another number. "
                "Its subtotals are scaled to fit the reference, and it is judged by the cutscores "
                "for its own number.",
                "The reference is for {questions} questions, and {count} cases have another "
                "number. Their subtotals are scaled to fit it, and each is judged by the cutscores "
                "for its own number.",
                mismatch_count,
                questions=config.question_count,
            )
        )
    if min(cases.group_sizes) < _PUBLISHED_GROUP_SIZE:
        cautions.append(
            f"A group has fewer cases than the {_PUBLISHED_GROUP_SIZE} behind each "
            "published curve, so this "
            "reference is the less certain of the two."
        )
    return [
        *cautions,
        "Cases confirmed by confession are seldom a fair sample, since a confession tends to "
        "follow a failed test. That flatters accuracy, and no resampling can undo it.",
    ]


def _build_parameter_table(result: BootstrapResult) -> Table:
    question_count = result.config.question_count
    reference = require_published_reference(result.cases.scale)
    published = reference.compute_distributions(question_count)
    notes = ["The limits are those of the middle 95% of the resamples."]
    if reference.question_count != question_count:
        notes.append(f"The published values are scaled from {reference.question_count} questions.")
    rows, explanations = [], []
    for group, fit, normal in zip(_GROUPS, result.fits, published, strict=True):
        for (name, explanation), estimate, published_value in zip(
            _PARAMETER_EXPLANATIONS.items(), fit, (*normal, 0.0), strict=True
        ):
            if estimate is not fit.correlation or result.config.unit == "examinations":
                rows.append((f"{group.capitalize()} {name}", *estimate, published_value))
                explanations.append(explanation)
    return Table(
        f"Grand total of {question_count} questions",
        ["Parameter", "Local", "95% low", "95% high", "Published"],
        rows,
        notes,
        explanations,
    )


def _build_accuracy_table(columns: dict[str, dict[str, Estimate]], base_rate: float) -> Table:
    def format_cell(name: str, estimate: Estimate) -> str:
        is_degenerate = isnan(estimate.low) and estimate.value in (0, 1)
        return (
            f"{estimate.value:.0f} (no interval)"
            if is_degenerate
            else format_estimate(name, estimate)
        )

    return build_metrics_table(
        "Accuracy over three charts",
        list(columns.items()),
        [
            "Quote Held out: each case was decided by a reference and cutscores fitted without it. "
            "Same cases uses cutscores fitted to all of them, and is optimistic, as is Normal "
            "model, which takes the fitted curves for the truth. The last column applies the "
            "published reference to your cases.",
            "Normal model's 95% intervals are those of a study of 100 cases. The others come from "
            "resampling your cases themselves, and unweighted accuracy's is Clopper and Pearson's. "
            "What never happened in these cases has no interval, and can still happen.",
            describe_weighting(f"a base rate of {format_base_rate(base_rate)}"),
        ],
        format_cell,
    )


def _build_group_figure(result: BootstrapResult, state: int) -> Figure:
    """Build a histogram of one group's totals with the local and published normal curves."""
    group, subtotals = _GROUPS[state], result.cases.groups[state]
    question_counts, question_count = (
        (~np.isnan(subtotals)).sum(axis=1),
        result.config.question_count,
    )
    local, published = (
        reference.compute_distributions(question_count)[state]
        for reference in (result.reference, require_published_reference(result.cases.scale))
    )
    totals = np.nansum(subtotals, axis=1)
    other_counts = set(question_counts.tolist()) - {question_count}
    for count in other_counts:
        source_normal = result.reference.compute_distributions(count)[state]
        totals[question_counts == count] = (
            local.mean
            + (totals[question_counts == count] - source_normal.mean) * local.sd / source_normal.sd
        )
    scaling_note = " Cases with another number of questions are scaled to fit." * bool(other_counts)
    bin_width = max(round(3 * local.sd / len(totals) ** (1 / 3)), 1)
    edges = np.arange(floor(totals.min()), ceil(totals.max()) + bin_width + 1, bin_width) - 0.5
    heights = np.histogram(totals, edges, density=True)[0].tolist()
    case_counts = np.histogram(totals, edges)[0].tolist()
    limits = [c.mean + sign * 3.2 * c.sd for c in (local, published) for sign in (-1, 1)]
    label = f"Grand total of {question_count} questions"
    axis = Axis(label, min(*limits, edges[0]), max(*limits, edges[-1]), "signed")
    lines = [
        build_density_line(local, axis, group, "solid", "Fitted"),
        build_density_line(published, axis, "ink", "dashed", "Published"),
    ]
    bars = [
        Box(
            left,
            left + bin_width,
            0,
            height,
            group,
            0.3,
            label=format_plural("{count} case", "{count} cases", len(totals)),
            tooltip=format_plural(
                "Totals {low} to {high}: {count} case",
                "Totals {low} to {high}: {count} cases",
                case_count,
                low=format_signed(ceil(left)),
                high=format_signed(floor(left + bin_width)),
            ),
        )
        for left, height, case_count in zip(edges.tolist(), heights, case_counts, strict=False)
    ]
    return Figure(
        group.capitalize(),
        axis,
        Axis("", 0, 1.1 * max(*heights, *(max(line.y) for line in lines)), ticks=()),
        [*bars, *lines],
        f"The totals of the {group} cases, under the curve fitted to them and the published one."
        f"{scaling_note}",
    )
