"""Text descriptions of samples, validation plans and classifiers."""

from math import isnan

from montecarlo.validation.classifier import MODEL_NAMES, Classifier
from montecarlo.validation.performance import ValidationScheme
from montecarlo.validation.sample import Sample
from montecarlo.validation.study import ValidationJob, ValidationResult, list_sample_cautions
from scoring.common.formatting import UNDEFINED_TEXT, format_list, format_plural

TRAINING_DATA_WARNING = (
    "A nearest-neighbor classifier holds the features and the label of every training row. "
    "Share its file only with those who may see that data."
)


def format_observed_percent(proportion: float) -> str:
    """Format an observed `proportion` as a whole percentage, never rounded to 0% or 100%."""
    if isnan(proportion):
        return UNDEFINED_TEXT
    return (
        f"{proportion:.0%}" if proportion in (0, 1) else f"{min(max(proportion, 0.01), 0.99):.0%}"
    )


def format_percentage_points(difference: float) -> str:
    return format_plural("{count} point", "{count} points", round(difference * 100))


def describe_validation_job(job: ValidationJob) -> list[str]:
    """Return paragraphs that summarize `job` and list its warnings, for display before it runs."""
    sample, test = job.sample, job.test_sample
    grouping_text = (
        f'Rows with the same "{sample.group}" are held out together for the figure to quote.'
        if sample.group
        else "Every row is taken to come from a different person or recording."
    )
    notices = (*sample.notices, *list_sample_cautions(sample), *(test.notices if test else ()))
    lines = [
        format_plural(
            "{sample}, with {count} feature.",
            "{sample}, with {count} features.",
            len(sample.feature_names),
            sample=_describe_sample(sample),
        )
        + f" {grouping_text}",
        f"Sets to compare: {format_list(list(job.sets))}." if job.sets else "",
        f"The test sample is {_describe_sample(test)}." if test else "",
        *(f"Note: {notice}" for notice in dict.fromkeys(notices)),
        "Fix the plan now, then press Validate. Trying plans until one scores well inflates the "
        "result.",
    ]
    return list(filter(None, lines))


def describe_classifier(classifier: Classifier) -> list[str]:
    recorded = classifier.results[classifier.primary_scheme]
    return [
        "Its file records a cross-validated accuracy of "
        f"{format_observed_percent(recorded.accuracy)} "
        f"({format_observed_percent(recorded.low)} to {format_observed_percent(recorded.high)}).",
        "\n".join(f"{label}: {value}" for label, value in build_plan_facts(classifier).items()),
    ]


def build_plan_facts(
    classifier: Classifier, sample: Sample | None = None, test: Sample | None = None
) -> dict[str, str]:
    plan, is_knn = classifier.plan, classifier.plan.model == "knn"
    training_text = format_plural(
        "{source}: {count} row",
        "{source}: {count} rows",
        len(classifier.row_digests),
        source=classifier.source,
    )
    facts = {
        "Fitted to": _describe_sample(sample) if sample else training_text,
        "Tested on": _describe_sample(test) if test else "",
        "Label": classifier.label,
        "Group": classifier.group or "none",
        "Features": f"{', '.join(classifier.features)} ({len(classifier.features)})",
        "Model": MODEL_NAMES[plan.model] + ("" if is_knn else ", equal priors"),
        "Neighbors": str(plan.k or "the odd number nearest the root of the training rows") * is_knn,
        "Scaling": ("by the SD of the training rows" if plan.scale else "none") * is_knn,
        "Missing values": "replaced by the mean of the training rows",
        "Seed": str(plan.seed),
    }
    return {label: value for label, value in facts.items() if value}


def _describe_sample(sample: Sample) -> str:
    deceptive_count = int(sample.deceptive.sum())
    rows_text = format_plural("{count} row", "{count} rows", len(sample))
    if sample.group:
        rows_text = format_plural(
            "{rows} in {count} group",
            "{rows} in {count} groups",
            sample.group_count,
            rows=rows_text,
        )
    return (
        f"{sample.source}: {rows_text}, {deceptive_count:,} {sample.classes[1]} and "
        f"{len(sample) - deceptive_count:,} {sample.classes[0]}"
    )


def format_scheme_name(validation: ValidationResult, scheme: ValidationScheme) -> str:
    return {
        ValidationScheme.TRAINING: "Training set",
        ValidationScheme.LEAVE_ONE_OUT: "Leave one out",
        ValidationScheme.K_FOLD: f"Stratified {validation.classifier.plan.folds}-fold",
        ValidationScheme.LEAVE_GROUP_OUT: "Leave group out",
        ValidationScheme.INDEPENDENT: "Overlapping sample"
        if validation.has_overlap
        else "Independent sample",
    }[scheme]
