"""Text, tables and plots of a classifier validation, shared by the window, terminal and PDF."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from gui.reports.content.blocks import (
    Banner,
    Block,
    FigureRow,
    Heading,
    KeyValueList,
    Report,
    format_notes,
)
from gui.reports.content.figure import (
    Axis,
    Dash,
    Figure,
    Line,
    Mark,
    Points,
    ReferenceLine,
    TextMark,
    Whisker,
)
from gui.reports.content.palette import Color
from gui.reports.content.research.samples import (
    build_plan_facts,
    format_observed_percent,
    format_scheme_name,
)
from montecarlo.validation.performance import Performance, ValidationScheme
from montecarlo.validation.study import ValidationResult
from scoring.common.formatting import format_decimal, format_plural
from scoring.common.intervals import Proportion
from scoring.tables.table import Table, TableValue

LIMITATIONS_TEXT = (
    "Cross-validation estimates accuracy on new cases like these: the same kind of people, "
    "setting, coding and labels. It cannot show that the labels are right, and it is flattered "
    "when many plans are tried and the best is reported. A test on an independent sample is "
    "stronger evidence. Nothing here is a polygraph result or a finding about any one person."
)
_EXPLANATIONS = {
    ValidationScheme.TRAINING: "Judges the very rows that the classifier was fitted to, so it is "
    "inflated. "
    "Never quote it.",
    ValidationScheme.LEAVE_ONE_OUT: "Judges each row by a classifier fitted to all the other rows.",
    ValidationScheme.K_FOLD: "Deals the rows into folds, each with its share of both classes, and "
    "judges "
    "each fold by a classifier fitted to the others.",
    ValidationScheme.LEAVE_GROUP_OUT: "Judges each group by a classifier that saw none of its "
    "rows.",
    ValidationScheme.INDEPENDENT: "Judges a separate sample by the classifier fitted to the whole "
    "of "
    "the "
    "first.",
}
_LEAKAGE_NOTE = " Rows of the same group stay in training, which can flatter it."
_ACCURACY_COLUMNS = ("Accuracy", "95% low", "95% high")
_NOTABLE_DIFFERENCE = 0.05

_MAX_POINT_COUNT = 360
_INTERVAL_PLOT_CAPTION = (
    "Each dot is an accuracy and its bar the 95% interval. A triangle is what the same procedure "
    "scores on shuffled labels, so only the distance beyond it comes from the features."
)


def build_validation_report(validation: ValidationResult) -> Report:
    source = (
        validation.test_sample.source if validation.test_sample else validation.classifier.source
    )
    confusion = build_confusion_table(validation, validation.primary_scheme)
    return Report(
        "Validation of a classifier",
        [*build_accuracy_blocks(validation), confusion, *build_plan_blocks(validation)],
        footer=f"Validation on {source}",
        numeric_tables=[build_export_table(validation)],
        metadata_tables=build_background_tables(validation),
        is_machine_readable=True,
    )


def build_accuracy_blocks(validation: ValidationResult) -> list[Block]:
    return [
        Banner(format_headline(validation), format_finding(validation)),
        format_notes(validation.notices),
        FigureRow([build_estimates_figure(validation), build_roc_figure(validation)], 190),
        build_accuracy_table(validation),
    ]


def build_plan_blocks(validation: ValidationResult) -> list[Block]:
    """Return the blocks for the compared feature sets, if any, the plan and the limitations."""
    set_blocks: list[Block] = []
    if set_count := len(validation.sets):
        set_blocks = [
            build_feature_sets_table(validation),
            FigureRow([build_feature_sets_figure(validation)], 60 + 24 * set_count),
        ]
    plan = KeyValueList(_list_plan_facts(validation))
    return [*set_blocks, Heading("Validation plan", 150), plan, Heading("Limits"), LIMITATIONS_TEXT]


def format_headline(validation: ValidationResult) -> str:
    accuracy = validation.primary_estimate.accuracy
    population_text = {
        ValidationScheme.LEAVE_GROUP_OUT: f"an unseen {validation.classifier.group}",
        ValidationScheme.INDEPENDENT: "rows that may not be new"
        if validation.has_overlap
        else "a new sample",
    }.get(validation.primary_scheme, "unseen rows")
    return (
        f"Accuracy on {population_text}: {format_observed_percent(accuracy.value)} "
        f"({format_observed_percent(accuracy.low)} to {format_observed_percent(accuracy.high)})"
    )


def format_finding(validation: ValidationResult) -> str:
    """Return sentences that compare the headline accuracy with chance and with biased estimates."""
    performance, estimates = validation.primary_estimate, validation.estimates
    accuracy = performance.accuracy
    sentences = [
        format_plural(
            "{scheme}: {right:,} of {count} row called correctly; the range is the 95% interval.",
            "{scheme}: {right:,} of {count} rows called correctly; the range is the 95% interval.",
            accuracy.total,
            scheme=format_scheme_name(validation, validation.primary_scheme),
            right=accuracy.count,
        ),
        _format_chance_comparison(performance),
    ]
    majority_rate = (
        max(performance.sensitivity.total, performance.specificity.total) / accuracy.total
    )
    if 0.5 + _NOTABLE_DIFFERENCE < majority_rate < 1:
        sentences.append(
            f"Always calling the larger class would score {format_observed_percent(majority_rate)}."
        )
    if validation.sample is None:
        recorded_accuracy = validation.classifier.results[
            validation.classifier.primary_scheme
        ].accuracy
        return " ".join(
            [
                *sentences,
                f"When it was made, it scored {format_observed_percent(recorded_accuracy)}.",
            ]
        )
    training_accuracy = estimates[ValidationScheme.TRAINING].accuracy.value
    if training_accuracy - accuracy.value >= 0.005:
        sentences.append(
            f"The training set scores {format_observed_percent(training_accuracy)}, which "
            "is not a figure to quote."
        )
    group_performance = estimates.get(ValidationScheme.LEAVE_GROUP_OUT)
    row_accuracy = estimates[ValidationScheme.LEAVE_ONE_OUT].accuracy.value
    if group_performance and row_accuracy - group_performance.accuracy.value > _NOTABLE_DIFFERENCE:
        sentences.append(
            f"Leaving out single rows gives {format_observed_percent(row_accuracy)}, helped "
            "by other rows of the same "
            f"{validation.sample.group}."
        )
    return " ".join(sentences)


def build_accuracy_table(validation: ValidationResult) -> Table:
    is_grouped = any(
        sample and sample.group for sample in (validation.sample, validation.test_sample)
    )
    rows, explanations = [], []
    for scheme, performance in validation.estimates.items():
        name = format_scheme_name(validation, scheme) + " (quote this)" * (
            scheme is validation.quotable_scheme
        )
        rows.append(
            [name, *_get_count_cells(performance.accuracy), *_get_significance_cells(performance)]
        )
        has_leakage = validation.classifier.group and scheme in (
            ValidationScheme.LEAVE_ONE_OUT,
            ValidationScheme.K_FOLD,
        )
        explanations.append(_EXPLANATIONS[scheme] + (_LEAKAGE_NOTE if has_leakage else ""))
    notes = [
        "The interval is the range of true accuracies that fit the result"
        + (", allowing for rows of one group being alike." if is_grouped else "."),
        "Shuffled is the mean accuracy of the same procedure on shuffled labels"
        + (" (rows of a group are kept together)" if is_grouped else "")
        + ", and p is the share of shuffles that did as well as the real labels. "
        "Better than chance needs a p of .05 or less and an interval above .5.",
        "ROC area is the chance that a deceptive row scores above a truthful one: .5 is guessing.",
    ]
    header = ("Estimate", "Correct", "Rows", *_ACCURACY_COLUMNS, "Shuffled", "p", "ROC area")
    quotable_indexes = [
        index
        for index, scheme in enumerate(validation.estimates)
        if scheme is validation.quotable_scheme
    ]
    return Table("Accuracy", header, rows, notes, explanations, quotable_indexes)


def build_confusion_table(validation: ValidationResult, scheme: ValidationScheme) -> Table:
    performance = validation.estimates[scheme]
    truthful, deceptive = validation.classifier.classes
    sensitivity, specificity = performance.sensitivity, performance.specificity
    balanced_text = format_decimal(performance.balanced_accuracy)
    return Table(
        f"Confusion matrix: {format_scheme_name(validation, scheme).lower()}",
        (
            "Label",
            f"Called {deceptive}",
            f"Called {truthful}",
            "Share correct",
            *_ACCURACY_COLUMNS[1:],
        ),
        [
            [
                deceptive,
                sensitivity.count,
                sensitivity.total - sensitivity.count,
                *_get_interval_cells(sensitivity),
            ],
            [
                truthful,
                specificity.total - specificity.count,
                specificity.count,
                *_get_interval_cells(specificity),
            ],
        ],
        [
            "The share correct in the first row is the sensitivity, and in the second the "
            f"specificity. Their mean, the balanced accuracy, is {balanced_text}."
        ],
    )


def build_feature_sets_table(validation: ValidationResult) -> Table:
    scheme = format_scheme_name(validation, validation.classifier.primary_scheme).lower()
    return Table(
        f"Feature sets: {scheme}",
        ("Set", "Features", *_ACCURACY_COLUMNS, "Shuffled", "p", "ROC area"),
        [
            [
                feature_set.name,
                len(feature_set.features),
                *_get_interval_cells(feature_set.estimate.accuracy),
                *_get_significance_cells(feature_set.estimate),
            ]
            for feature_set in validation.sets
        ],
        ["The best of several sets is flattered by being picked. Confirm it on a new sample."],
        [", ".join(feature_set.features) + "." for feature_set in validation.sets],
    )


def _list_plan_facts(validation: ValidationResult) -> list[tuple[str, str]]:
    facts = build_plan_facts(validation.classifier, validation.sample, validation.test_sample)
    return [
        *facts.items(),
        ("Chance", f"{validation.primary_estimate.permutation_count} shuffles of the labels"),
    ]


def build_background_tables(validation: ValidationResult) -> list[Table]:
    """Return the supplementary workbook tables: the plan, the notes and the ROC curve."""
    roc = validation.primary_estimate.roc
    curve = list(zip(roc.false_positive.tolist(), roc.sensitivity.tolist(), strict=True))
    return [
        Table("Validation plan", ("Item", "Choice"), _list_plan_facts(validation)),
        Table("Notes", ["Note"], [[note] for note in (*validation.notices, LIMITATIONS_TEXT)]),
        Table("ROC curve", ["False positives", "Sensitivity"], curve),
    ]


def build_export_table(validation: ValidationResult) -> Table:
    """Return a spreadsheet table with one row per estimate and feature set."""
    rows = [
        _build_export_row(scheme, "all features", scheme is validation.quotable_scheme, performance)
        for scheme, performance in validation.estimates.items()
    ] + [
        _build_export_row(
            validation.classifier.primary_scheme, feature_set.name, False, feature_set.estimate
        )
        for feature_set in validation.sets[:-1]
    ]
    header = (
        *("estimate", "features", "headline", "correct", "rows", "accuracy", "low", "high"),
        *("shuffled_accuracy", "p_value", "auc", "sensitivity", "specificity"),
        *get_confusion_counts(validation.primary_estimate),
    )
    return Table("Validation", header, rows)


def get_confusion_counts(performance: Performance) -> dict[str, int]:
    """Return the confusion matrix counts by name. The positive class is deceptive."""
    sensitivity, specificity = performance.sensitivity, performance.specificity
    return {
        "true_positive": sensitivity.count,
        "false_negative": sensitivity.total - sensitivity.count,
        "false_positive": specificity.total - specificity.count,
        "true_negative": specificity.count,
    }


def _build_export_row(
    scheme: ValidationScheme, features: str, is_headline: bool, performance: Performance
) -> list[TableValue]:
    return [
        *(scheme.value, features, "yes" if is_headline else "no"),
        *_get_count_cells(performance.accuracy),
        *_get_significance_cells(performance),
        *(performance.sensitivity.value, performance.specificity.value),
        *get_confusion_counts(performance).values(),
    ]


def _format_chance_comparison(performance: Performance) -> str:
    if isnan(performance.balanced_accuracy):
        return "With one class only, there is no test against chance."
    p_text = f"p = {format_decimal(performance.p_value)}"
    if performance.is_above_chance:
        return f"That is better than chance ({p_text})."
    if performance.is_significant:
        return f"That is not clearly better than chance: {p_text}, but the interval reaches 50%."
    return f"That cannot be told from chance ({p_text})."


def _get_interval_cells(proportion: Proportion) -> list[TableValue]:
    return [proportion.value, proportion.low, proportion.high]


def _get_count_cells(proportion: Proportion) -> list[TableValue]:
    return [proportion.count, proportion.total, *_get_interval_cells(proportion)]


def _get_significance_cells(performance: Performance) -> list[TableValue]:
    return [performance.shuffled_accuracy, performance.p_value, performance.roc.area]


def build_estimates_figure(validation: ValidationResult) -> Figure:
    rows = [
        (format_scheme_name(validation, scheme), performance, scheme is validation.quotable_scheme)
        for scheme, performance in validation.estimates.items()
    ]
    return _build_interval_figure("Accuracy", rows)


def build_feature_sets_figure(validation: ValidationResult) -> Figure:
    rows = [(feature_set.name, feature_set.estimate, False) for feature_set in validation.sets]
    return _build_interval_figure("Feature sets", rows)


def build_roc_figure(validation: ValidationResult) -> Figure:
    styles: dict[ValidationScheme, tuple[Color, Dash]] = {
        ValidationScheme.TRAINING: ("amber", "dashed"),
        validation.primary_scheme: ("green", "solid"),
    }
    marks: list[Mark] = [Line([0, 1], [0, 1], "neutral", "dotted", width=1)]
    for scheme, performance in validation.estimates.items():
        roc = performance.roc
        if scheme in styles and len(roc.sensitivity):
            indexes = np.unique(
                np.linspace(0, len(roc.sensitivity) - 1, _MAX_POINT_COUNT).astype(int)
            )
            label = f"{format_scheme_name(validation, scheme)}, area {format_decimal(roc.area, 2)}"
            marks.append(
                Line(roc.false_positive[indexes], roc.sensitivity[indexes], *styles[scheme], label)
            )
    if len(marks) == 1:
        marks.append(TextMark(0.5, 0.8, "A curve needs both classes", "center"))
    return Figure(
        "ROC curve",
        Axis("False positives", 0, 1.02, "percent"),
        Axis("Sensitivity", 0, 1.02, "percent"),
        marks,
        "How many deceptive rows are caught, against how many truthful rows are wrongly called "
        "deceptive, as the threshold moves. The dotted diagonal is guessing.",
    )


def _build_interval_figure(title: str, rows: Sequence[tuple[str, Performance, bool]]) -> Figure:
    marks: list[Mark] = [ReferenceLine(0.5)]
    for y, (_, performance, is_quotable) in enumerate(reversed(rows)):
        accuracy = performance.accuracy
        color: Color = "green" if is_quotable else "ink"
        marks += [
            Whisker(y, accuracy.low, accuracy.high, color),
            Points(
                [performance.shuffled_accuracy], [y - 0.22], "purple", "triangle", "Shuffled labels"
            ),
            Points([accuracy.value], [y], color, size=4),
            TextMark(accuracy.value, y, format_observed_percent(accuracy.value), color=color),
        ]
    min_accuracy = min(
        min(performance.accuracy.low, performance.shuffled_accuracy) for _, performance, _ in rows
    )
    return Figure(
        title,
        Axis("Rows called correctly", max(min(min_accuracy, 0.45) - 0.05, 0), 1.02, "percent"),
        Axis.from_names([name for name, _, _ in reversed(rows)]),
        marks,
        _INTERVAL_PLOT_CAPTION,
    )
