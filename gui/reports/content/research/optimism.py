"""The optimism simulation report and its figures."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from statistics import fmean

from gui.reports.content.blocks import Banner, Report, SmallPrint, arrange_figures
from gui.reports.content.figure import Axis, Dash, Figure, Line, Mark, ReferenceLine, Zone
from gui.reports.content.palette import CATEGORY_COLORS
from gui.reports.content.research.samples import format_observed_percent, format_percentage_points
from montecarlo.validation.optimism import (
    MAX_TYPICAL_SIZE,
    STABILITY_TOLERANCE,
    InflationEstimate,
    OptimismCurve,
    OptimismStudy,
    SizeAccuracy,
)
from scoring.common.formatting import format_decimal, format_percent, format_plural
from scoring.tables.table import Table

_DASHES: tuple[Dash, ...] = ("dotted", "dashed", "solid")
_TRAINING_STYLE = Line((), (), "amber", "dashed", "Training set", marker="square")
_LEAVE_ONE_OUT_STYLE = Line((), (), "green", "solid", "Leave one out", marker="circle")
_NEW_CASES_STYLE = Line((), (), "ink", "dotted", "New cases", marker="triangle")
_MAX_MARKER_COUNT = 12
METHOD_TEXT = (
    'The simulation follows the paper "Being accurate about accuracy in verbal deception '
    'detection": linear discriminant analysis on balanced classes, with independent, normal and '
    "equally strong predictors. It gives the inflation of an average study. A real one may be "
    "more inflated, above all when its predictors were picked from a longer list."
)


def build_optimism_report(study: OptimismStudy) -> Report:
    design, tables = study.curve.design, _build_tables(study)
    settings = format_plural(
        "{count} predictor, correlation {correlation}, {runs} at each size, seed {seed}.",
        "{count} predictors, correlation {correlation}, {runs} at each size, seed {seed}.",
        design.predictor_count,
        correlation=format_decimal(design.correlation),
        runs=format_plural("{count} run", "{count} runs", design.run_count),
        seed=design.seed,
    )
    return Report(
        "Inflation of training-set accuracy",
        [
            build_inflation_banner(study.inflation) if study.inflation else "",
            _format_finding(study.curve),
            *arrange_figures(build_optimism_figures(study), 2, 165),
            SmallPrint(f"{METHOD_TEXT} {settings}"),
            *tables,
        ],
        metadata_tables=[Table("Settings", ["Settings"], [[settings]])],
        is_machine_readable=len(tables) == 1,
        caption=[settings],
    )


def build_inflation_banner(estimate: InflationEstimate) -> Banner:
    amount_text = (
        "next to none"
        if estimate.inflation < 0.005
        else f"about {format_percentage_points(estimate.inflation)}"
    )
    headline = (
        f"Expect {amount_text} of the {format_observed_percent(estimate.reported_accuracy)} to "
        "be inflation"
    )
    sentences = [
        format_plural(
            "Simulated studies of {cases:,} cases and {count} predictor that scored nearest "
            "{reported} on their own data averaged {expected} on new cases (95% of them: {low} to "
            "{high}).",
            "Simulated studies of {cases:,} cases and {count} predictors that scored nearest "
            "{reported} on their own data averaged {expected} on new cases (95% of them: {low} to "
            "{high}).",
            estimate.predictor_count,
            cases=estimate.case_count,
            reported=format_observed_percent(estimate.reported_accuracy),
            expected=format_percent(estimate.expected_accuracy),
            low=format_percent(estimate.low),
            high=format_percent(estimate.high),
        ),
        "With useless predictors such a study reports "
        f"{format_observed_percent(estimate.null_accuracy)} on average, and "
        f"{format_percent(estimate.null_p_value)} of them report "
        f"{format_observed_percent(estimate.reported_accuracy)} or more.",
        "This applies to an accuracy that was not cross-validated.",
    ]
    if estimate.null_p_value > 0.975 and estimate.reported_accuracy < 1:
        sentences.append("A figure this low may have been cross-validated already.")
    return Banner(headline, " ".join(sentences))


def _format_finding(optimism: OptimismCurve) -> str:
    design, rows = optimism.design, optimism.inset_rows or optimism.rows
    overestimates = [row.overestimate for row in rows]
    is_single_size = len(rows) == 1
    finding = format_plural(
        "With {count} predictor, correlating {correlation} with the class, a training set of "
        "{size} cases overstates accuracy on new cases by {points} on average{spread}.",
        "With {count} predictors, each correlating {correlation} with the class, a training set of "
        "{size} cases overstates accuracy on new cases by {points} on average{spread}.",
        design.predictor_count,
        correlation=format_decimal(design.correlation),
        size=f"{rows[0].n:,}" if is_single_size else f"{rows[0].n:,} to {rows[-1].n:,}",
        points=format_percentage_points(fmean(overestimates)),
        spread=""
        if is_single_size
        else f" ({min(overestimates) * 100:z.0f} to {max(overestimates) * 100:z.0f})",
    )
    if is_single_size:
        return finding
    max_error = max(abs(row.leave_one_out_error) for row in optimism.rows)
    error_text = format_plural(
        "Leave-one-out, averaged over the studies of a size, is off by at most {count} point.",
        "Leave-one-out, averaged over the studies of a size, is off by at most {count} points.",
        ceil(100 * max_error),
    )
    return f"{finding} {_format_stability(optimism)} {error_text}"


def _format_stability(optimism: OptimismCurve) -> str:
    corridor, stable_size = (
        format_percentage_points(STABILITY_TOLERANCE),
        optimism.point_of_stability,
    )
    if stable_size is None:
        return f"At the largest size it is still more than {corridor} off."
    if optimism.last_unstable_size is None:
        return f"It is within {corridor} at every size."
    return f"It stays within {corridor} from {stable_size:,} cases on: the point of stability."


def _build_tables(study: OptimismStudy) -> list[Table]:
    accuracy_table = Table(
        format_plural(
            "Mean accuracy of {count} study at each size",
            "Mean accuracy of {count} studies at each size",
            study.curve.design.run_count,
        ),
        ("Cases", "Training set", "Leave one out", "New cases", "Overestimate"),
        [
            [row.n, row.training, row.leave_one_out, row.independent, row.overestimate]
            for row in study.curve.rows
        ],
        ["The overestimate is training-set accuracy less accuracy on new cases."],
    )
    if not (curves := study.first_figure_curves):
        return [accuracy_table]
    names = [
        f"{curve.design.predictor_count}, r = {format_decimal(curve.design.correlation, 1)}"
        for curve in curves
    ]
    rows_by_size = zip(*(curve.rows for curve in curves), strict=True)
    rows = [[size_rows[0].n, *(row.training for row in size_rows)] for size_rows in rows_by_size]
    title = "Training-set accuracy, by predictors and their correlation with the class"
    return [accuracy_table, Table(title, ("Cases", *names), rows)]


def build_optimism_figures(study: OptimismStudy) -> list[Figure]:
    curve = study.curve
    figures = [build_accuracy_figure(curve), build_overestimate_figure(curve, curve.rows)]
    if study.first_figure_curves:
        half = len(study.first_figure_curves) // 2
        figures += map(
            build_training_figure,
            (study.first_figure_curves[:half], study.first_figure_curves[half:]),
        )
    if curve.inset_rows:
        figures.append(build_overestimate_figure(curve, curve.inset_rows))
    return figures


def build_accuracy_figure(optimism: OptimismCurve) -> Figure:
    rows = optimism.rows
    sizes = [row.n for row in rows]
    lines = [
        _build_line(_TRAINING_STYLE, sizes, [row.training for row in rows]),
        _build_line(_LEAVE_ONE_OUT_STYLE, sizes, [row.leave_one_out for row in rows]),
        _build_line(_NEW_CASES_STYLE, sizes, [row.independent for row in rows]),
    ]
    return Figure(
        "Accuracy",
        _build_size_axis(sizes),
        Axis.from_values("Mean accuracy", [0.5, *(y for line in lines for y in line.y)], "percent"),
        lines,
        "Small studies look best on their own data and do worst on new cases. Leave-one-out "
        "follows the accuracy on new cases.",
    )


def build_overestimate_figure(optimism: OptimismCurve, rows: Sequence[SizeAccuracy]) -> Figure:
    """Return the paper's second figure, or its inset if `rows` is a subset of `optimism.rows`."""
    sizes = [row.n for row in rows]
    training_errors = [100 * row.overestimate for row in rows]
    leave_one_out_errors = [100 * row.leave_one_out_error for row in rows]
    half_width = 100 * STABILITY_TOLERANCE
    marks: list[Mark] = [
        Zone(-half_width, half_width, "neutral", axis="y"),
        ReferenceLine(half_width, axis="y"),
        ReferenceLine(-half_width, "Stability corridor", axis="y"),
        _build_line(_TRAINING_STYLE, sizes, training_errors),
        _build_line(_LEAVE_ONE_OUT_STYLE, sizes, leave_one_out_errors),
    ]
    stable_size = optimism.point_of_stability
    if stable_size and optimism.last_unstable_size and stable_size in sizes:
        marks.append(
            ReferenceLine(
                stable_size, f"Stable from {stable_size:,}", "purple", "solid", is_emphasized=True
            )
        )
    has_all_rows = len(rows) == len(optimism.rows)
    return Figure(
        "Overestimate" if has_all_rows else f"Overestimate, up to {MAX_TYPICAL_SIZE} cases",
        _build_size_axis(sizes),
        Axis.from_values(
            "Percentage points",
            [-half_width, 2 * half_width, *training_errors, *leave_one_out_errors],
            "signed",
        ),
        marks,
        "Each estimate less the accuracy on new cases. Inside the corridor it is off by "
        f"{half_width:g} "
        "points at most, and from the point of stability on it stays inside.",
    )


def build_training_figure(curves: Sequence[OptimismCurve]) -> Figure:
    """Return one panel of the paper's first figure. All `curves` must have the same correlation."""
    correlation, sizes = curves[0].design.correlation, [row.n for row in curves[0].rows]
    lines = [
        Line(
            sizes,
            [row.training for row in curve.rows],
            color,
            dash,
            format_plural("{count} predictor", "{count} predictors", curve.design.predictor_count),
        )
        for curve, color, dash in zip(curves, CATEGORY_COLORS, _DASHES, strict=False)
    ]
    return Figure(
        f"Weak predictors (r = {correlation:g})" if correlation else "Useless predictors (r = 0)",
        _build_size_axis(sizes),
        Axis("Training-set accuracy", 0.48, 0.9, "percent"),
        [ReferenceLine(0.5, "Chance", axis="y"), *lines],
        "What a study reports without cross-validation. It rises with more predictors and with "
        "fewer cases.",
    )


def _build_size_axis(sizes: Sequence[int]) -> Axis:
    return Axis.from_values("Cases in the study", [*sizes, sizes[0] - 5, sizes[-1] + 5])


def _build_line(template: Line, sizes: Sequence[int], values: Sequence[float]) -> Line:
    return replace(
        template,
        x=sizes,
        y=values,
        marker=template.marker if len(sizes) <= _MAX_MARKER_COUNT else None,
    )
