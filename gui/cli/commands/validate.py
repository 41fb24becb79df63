"""The `validate` command, which estimates a classifier's accuracy on unseen cases."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import msgspec

from gui.cli.output import CommandOutput
from gui.reports.content.research.samples import TRAINING_DATA_WARNING
from gui.reports.content.research.validation import build_validation_report, get_confusion_counts
from gui.reports.render.export import check_export_path, export_report
from gui.reports.render.terminal import format_blocks
from montecarlo.validation.classifier import (
    DEFAULT_SEED,
    MODEL_NAMES,
    ValidationPlan,
    load_classifier,
    save_classifier,
)
from montecarlo.validation.columns import read_columns
from montecarlo.validation.folds import DEFAULT_FOLD_COUNT
from montecarlo.validation.performance import Performance
from montecarlo.validation.selection import ColumnSelection, select_sample, select_test_sample
from montecarlo.validation.study import ValidationResult, evaluate_classifier, run_validation
from scoring.common.errors import InputError
from scoring.common.intervals import Proportion

_FIXED_BY_CLASSIFIER = (
    *("features", "ignore", "set", "model", "k", "no_scale"),
    *("folds", "seed", "test", "save"),
)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="CSV, tab-separated text or .xlsx; a case a row")
    add_argument = parser.add_argument_group(
        "columns", "COLS is a list such as age,gaze*,Smile:Frown (names, patterns and ranges)."
    ).add_argument
    add_argument("--label", metavar="COL", help="the column that says deceptive or truthful")
    add_argument("--deceptive", metavar="VALUE", help="the deceptive label, if labels are codes")
    add_argument("--group", metavar="COL", help="the person or clip that rows share")
    add_argument(
        "--features", action="append", metavar="COLS", help="default: every column of numbers"
    )
    add_argument("--ignore", action="append", metavar="COLS", help="columns to leave out")
    add_argument(
        "--set",
        action="append",
        type=_parse_feature_set,
        metavar="NAME=COLS",
        help="a feature set to compare",
    )
    add_argument = parser.add_argument_group("plan").add_argument
    add_argument("--model", type=str.lower, choices=MODEL_NAMES, help="default: lda")
    add_argument(
        "--k", type=int, help="neighbors; default: the odd number nearest the root of the rows"
    )
    add_argument(
        "--no-scale", action="store_true", default=None, help="knn on the features' own units"
    )
    add_argument(
        "--folds", type=int, metavar="N", help=f"for k-fold; default: {DEFAULT_FOLD_COUNT}"
    )
    add_argument(
        "--seed", type=int, metavar="N", help=f"for folds and shuffles; default: {DEFAULT_SEED}"
    )
    add_argument = parser.add_argument_group("files").add_argument
    add_argument(
        "--test", type=Path, metavar="TABLE", help="an independent sample to test on as well"
    )
    add_argument(
        "--save", type=Path, metavar="FILE", help="save the fitted classifier and plan as JSON"
    )
    add_argument(
        "--classifier", type=Path, metavar="FILE", help="test a saved classifier on the table"
    )
    add_argument("-o", "--output", type=Path, help="export the results as .pdf, .csv or .xlsx")


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.output)
    check_export_path(options.save, [".json"])
    validation = (
        _validate_saved_classifier(options) if options.classifier else _fit_and_validate(options)
    )
    report = build_validation_report(validation)
    export_message = export_report(options.output, report)
    if options.save:
        save_classifier(options.save, validation.classifier)
    headline, notices, *body_blocks = report.blocks
    text = format_blocks(
        notices,
        headline,
        *body_blocks,
        export_message,
        f"Wrote {options.save}." if options.save else "",
        TRAINING_DATA_WARNING if options.save and options.model == "knn" else "",
    )
    return CommandOutput(text, _serialize_validation(validation))


def _parse_feature_set(text: str) -> tuple[str, str]:
    name, _, columns = text.partition("=")
    if not name.strip() or not columns.strip():
        raise ArgumentTypeError(f'"{text}" is not understood; write it like verbal=pitch,jitter')
    return name.strip(), columns


def _fit_and_validate(options: Namespace) -> ValidationResult:
    if not options.label:
        raise InputError("Say which column holds the label: --label COL.")
    plan = ValidationPlan(
        model=options.model or "lda",
        k=options.k,
        scale=not options.no_scale,
        folds=DEFAULT_FOLD_COUNT if options.folds is None else options.folds,
        seed=DEFAULT_SEED if options.seed is None else options.seed,
    )
    sets: dict[str, list[str]] = {}
    for name, columns in options.set or ():
        sets.setdefault(name, []).append(columns)
    selection = ColumnSelection(
        label=options.label,
        group=options.group,
        features=options.features or (),
        ignore=options.ignore or (),
        sets=sets,
        deceptive=options.deceptive,
    )
    sample, feature_sets = select_sample(
        read_columns(options.table, label=options.label), selection
    )
    test = (
        select_test_sample(read_columns(options.test, label=sample.label), sample)
        if options.test
        else None
    )
    return run_validation(sample, plan, feature_sets, test)


def _validate_saved_classifier(options: Namespace) -> ValidationResult:
    for name in _FIXED_BY_CLASSIFIER:
        if getattr(options, name) is not None:
            raise InputError(
                f"--{name.replace('_', '-')} does not go with --classifier: a saved classifier "
                "is tested as it is."
            )
    classifier = load_classifier(options.classifier)
    table = read_columns(options.table, label=options.label or classifier.label)
    test = select_test_sample(table, classifier, options.label, options.group, options.deceptive)
    return evaluate_classifier(classifier, test)


def _serialize_validation(validation: ValidationResult) -> dict[str, object]:
    classifier = validation.classifier
    return {
        **{
            scheme.value: _serialize_performance(performance)
            for scheme, performance in validation.estimates.items()
        },
        "headline": validation.quotable_scheme,
        "feature_sets": [
            {
                "name": feature_set.name,
                "features": feature_set.features,
                **_serialize_performance(feature_set.estimate),
            }
            for feature_set in validation.sets
        ],
        "label": classifier.label,
        "deceptive": classifier.classes[1],
        "group": classifier.group,
        "features": classifier.features,
        "plan": msgspec.to_builtins(classifier.plan),
        "roc": {
            "false_positive_rate": validation.primary_estimate.roc.false_positive.tolist(),
            "true_positive_rate": validation.primary_estimate.roc.sensitivity.tolist(),
        },
        "notices": validation.notices,
    }


def _serialize_performance(performance: Performance) -> dict[str, object]:
    return {
        "accuracy": performance.accuracy.value,
        "low": performance.accuracy.low,
        "high": performance.accuracy.high,
        "correct": performance.accuracy.count,
        "n": performance.accuracy.total,
        "sensitivity": _serialize_proportion(performance.sensitivity),
        "specificity": _serialize_proportion(performance.specificity),
        "balanced_accuracy": performance.balanced_accuracy,
        "confusion": get_confusion_counts(performance),
        "auc": performance.roc.area,
        "shuffled_accuracy": performance.shuffled_accuracy,
        "p_value": performance.p_value,
        "beats_chance": performance.is_above_chance,
    }


def _serialize_proportion(proportion: Proportion) -> dict[str, float]:
    return {"value": proportion.value, "low": proportion.low, "high": proportion.high}
