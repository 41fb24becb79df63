"""Construction of a sample from a table and the user's column selection."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from montecarlo.validation.classifier import Classifier
from montecarlo.validation.columns import DataColumn, LabeledTable, is_source_heading
from montecarlo.validation.folds import BoolArray
from montecarlo.validation.roles import (
    ClassLabels,
    count_label_codes,
    describe_group_candidate,
    guess_group_column,
    list_undeclared_group_notices,
    read_group_names,
    read_labels,
)
from montecarlo.validation.sample import MAX_FEATURE_COUNT, MAX_VALUE_COUNT, Sample
from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural

_CUE_PATTERNS = {
    "verbal": re.compile(r"(pitch|f0|jitter|shimmer|pause|speech|articulation)(?![a-z])|rate$"),
    "nonverbal": re.compile(r"(blink|eye|ear|lip|mouth|brow|shape)(?![a-z])"),
}
MAX_FEATURE_SET_COUNT = 20


@dataclass(frozen=True)
class ColumnSelection:
    """The user's column roles. Columns are given as the terms of `LabeledTable.match_columns`."""

    label: str
    group: str | None = None
    """The group column. None detects it automatically; an empty string means no group."""
    features: Sequence[str] = ()
    """If empty, the features are those in `sets`, or else all measurement columns."""
    ignore: Sequence[str] = ()
    sets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    deceptive: str | None = None


def select_sample(
    table: LabeledTable, selection: ColumnSelection
) -> tuple[Sample, dict[str, list[str]]]:
    """Return the sample to validate and the feature sets to compare."""
    label = table.require_column(selection.label, "for the label")
    labels = read_labels(table, label, selection.deceptive)
    ignored = table.match_columns(selection.ignore, "to ignore")
    available = [
        column for column in table.columns if column is not label and column not in ignored
    ]
    terms = [
        *selection.features,
        *(term for members in selection.sets.values() for term in members),
    ]
    requested = table.match_columns(terms, "for a feature")
    group, notices = _resolve_group(table, selection.group, label, labels, [*ignored, *requested])
    available = [column for column in available if column is not group]
    if copies := _find_label_copies(
        [c for c in available if c in requested or not terms], labels, terms
    ):
        notices.append(
            f'Left out as a copy of the label "{label.name}", which would give the answer away: '
            f"{format_list([column.name for column in copies])}."
        )
    available = [column for column in available if column not in copies]
    features = [
        column
        for column in available
        if (column in requested if terms else not column.exclusion_reason)
    ]
    if id_like_names := [
        c.name for c in features if is_source_heading(c.name) and not c.exclusion_reason
    ]:
        notices.append(
            "Headed like an identifier, but used as a feature for its values: "
            f"{format_list(id_like_names)}. "
            "A column that says whose row it is must be made the group."
        )
    if excluded_titles := [c.title for c in available if c.exclusion_reason and not terms]:
        notices.append(f"Not used as features: {format_list(excluded_titles)}.")
    sample = _build_sample(table, label, labels, group, features, notices)
    return sample, _resolve_feature_sets(table, selection.sets, features)


def select_test_sample(
    table: LabeledTable,
    training: Sample | Classifier,
    label: str | None = None,
    group: str | None = None,
    deceptive: str | None = None,
) -> Sample:
    """Return a test sample with the features of `training`. Label and group headings may differ."""
    names = training.feature_names if isinstance(training, Sample) else training.features
    features = [table.require_column(name, "for a feature of the classifier") for name in names]
    label_column = table.require_column(label or training.label, "for the label")
    labels = read_labels(table, label_column, deceptive, training.classes)
    if group is None and training.group and table.find_column(training.group):
        group = training.group
    group_column, notices = _resolve_group(table, group, label_column, labels, features)
    return _build_sample(table, label_column, labels, group_column, features, notices, names)


def split_cue_sets(names: Sequence[str]) -> dict[str, list[str]]:
    """Split `names` into voice and face sets; return {} unless both together cover all names."""
    sets = {
        kind: [name for name in names if pattern.match(name.casefold())]
        for kind, pattern in _CUE_PATTERNS.items()
    }
    return sets if all(sets.values()) and sum(map(len, sets.values())) == len(names) else {}


def _find_label_copies(
    columns: Sequence[DataColumn], labels: ClassLabels, requested_names: Sequence[str]
) -> list[DataColumn]:
    """Return the columns that copy the label, and finer recodings not in `requested_names`."""
    code_counts = {column: count_label_codes(column, labels.deceptive) for column in columns}
    return [
        c
        for c in columns
        if code_counts[c] == 2
        or (code_counts[c] and not c.exclusion_reason and c.name not in requested_names)
    ]


def _resolve_group(
    table: LabeledTable,
    name: str | None,
    label: DataColumn,
    labels: ClassLabels,
    reserved: Sequence[DataColumn],
) -> tuple[DataColumn | None, list[str]]:
    """Return the declared group column, or a detected one not in `reserved`, with notices."""
    candidates, notices = [column for column in table.columns if column is not label], []
    group = table.require_column(name, "for the group") if name else None
    if group is label:
        raise InputError(f'"{label.name}" cannot be both the label and the group.')
    if name is None and (group := guess_group_column([c for c in candidates if c not in reserved])):
        notices.append(
            f"{describe_group_candidate(group)} but was not declared, so it is used as the group. "
            "If its rows are in fact independent, ignore the column."
        )
    return group, notices + list_undeclared_group_notices(candidates, group, labels.deceptive)


def _build_sample(
    table: LabeledTable,
    label: DataColumn,
    labels: ClassLabels,
    group: DataColumn | None,
    features: Sequence[DataColumn],
    notices: list[str],
    names: Sequence[str] = (),
) -> Sample:
    if not features:
        message = f"{table.source} has no feature: no column of measurements is left to use."
        raise InputError(" ".join([message, *notices]))
    if len(features) > MAX_FEATURE_COUNT or len(features) * len(labels.deceptive) > MAX_VALUE_COUNT:
        raise InputError(
            f"{table.source} is past the limit of {MAX_FEATURE_COUNT:,} features, or of "
            f"{MAX_VALUE_COUNT:,} values in all."
        )
    if error_message := next(
        (column.error_message for column in features if column.error_message), None
    ):
        raise InputError(error_message)
    values = np.column_stack([column.values for column in features])
    return Sample(
        source=table.source,
        label=label.name,
        classes=labels.classes,
        feature_names=tuple(names or (column.name for column in features)),
        features=values,
        deceptive=labels.deceptive,
        group=group.name if group else None,
        row_groups=read_group_names(table, group) if group else (),
        notices=tuple(
            filter(
                None, [*notices, labels.notice, _describe_missing_values(table, np.isnan(values))]
            )
        ),
    )


def _describe_missing_values(table: LabeledTable, missing: BoolArray) -> str:
    if not missing.any():
        return ""
    empty_row_count = int(missing.all(axis=1).sum())
    source, missing_text, total_text = table.source, f"{missing.sum():,}", f"{missing.size:,}"
    summary = (
        format_plural(
            "{source} lacks {lacking} of its {values} values, and has none at all in {count} row.",
            "{source} lacks {lacking} of its {values} values, and has none at all in {count} rows.",
            empty_row_count,
            source=source,
            lacking=missing_text,
            values=total_text,
        )
        if empty_row_count
        else f"{source} lacks {missing_text} of its {total_text} values."
    )
    return f"{summary} Each is replaced by the mean of the training rows."


def _resolve_feature_sets(
    table: LabeledTable, requested: Mapping[str, Sequence[str]], features: Sequence[DataColumn]
) -> dict[str, list[str]]:
    if len(requested) > MAX_FEATURE_SET_COUNT:
        raise InputError(f"There are more than the limit of {MAX_FEATURE_SET_COUNT} feature sets.")
    sets = {}
    for name, terms in requested.items():
        sets[name] = [c.name for c in table.match_columns(terms, "for a feature") if c in features]
        if not sets[name]:
            raise InputError(f'The feature set "{name}" has no feature.')
    full_set_names = {name for name, members in sets.items() if len(members) == len(features)}
    if requested:
        return {name: members for name, members in sets.items() if name not in full_set_names}
    return split_cue_sets([column.name for column in features])
