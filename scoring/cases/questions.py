"""Editing of a series' question list, per-chart question order and artifact reasons."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import replace
from itertools import zip_longest

from scoring.cases.case import Question, Series
from scoring.cases.series_records import ArtifactReason, QuestionEntry
from scoring.charts.labels import SCORED_KINDS, normalize_question_labels
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.series.formats import FormatVersion, QuestionKind, load_formats
from scoring.series.reshape import count_charts, count_filled_cells
from scoring.series.scales import CHART_COUNTS
from scoring.series.sheet import ARTIFACT, MAX_LABEL_LENGTH, CellIndex

MAX_QUESTION_LIST_LENGTH = 40
"""The maximum number of questions in a series' list, and on one chart."""


def list_questions(series: Series) -> tuple[QuestionEntry, ...]:
    """Return each question of `series` once, in order of first presentation where that is
    recorded.
    """
    relevant = (
        QuestionEntry(label, "relevant", series.get_question(n).text, series.get_question(n).answer)
        for n, label in enumerate(series.sheet.labels)
    )
    ordered_labels = [label for order in series.orders for label in order]
    return tuple(
        sorted(
            (*relevant, *series.other_questions),
            key=lambda question: (
                ordered_labels.index(question.label)
                if question.label in ordered_labels
                else len(ordered_labels)
            ),
        )
    )


def list_recorded_labels(series: Series) -> list[str]:
    """Return the sheet labels that are relevant questions on the series' recorded charts."""
    recorded = set()
    for chart in series.charts:
        scored = {label: kind for label, kind in chart.setup.kinds.items() if kind in SCORED_KINDS}
        named_kinds = zip(normalize_question_labels(list(scored)), scored.values(), strict=True)
        recorded |= {name for name, kind in named_kinds if kind == "relevant"}
    return [label for label in series.sheet.labels if label.strip().upper() in recorded]


def check_recorded_labels_unchanged(series: Series, labels: Sequence[str]) -> None:
    """Raise InputError if `labels` would rename a column that is linked to recorded tracings."""
    label_map = dict(zip(series.sheet.labels, labels, strict=False))
    for label in list_recorded_labels(series):
        if label_map.get(label, "").strip().upper() != label.strip().upper():
            raise InputError(
                f"{label} is a relevant question of the recorded charts, so its column keeps that "
                "label. To change which questions are relevant, or which column each was scored "
                "in, choose Case > Set up the charts."
            )


def prefill_questions(series: Series, version: FormatVersion | None = None) -> Series:
    """Return `series` with its format's unscored questions and default orders, keeping user text.

    If `version` is given, its relevant question labels are applied too. If the list already matches
    the format, recorded orders are kept and only missing ones are added.
    """
    question_format, sheet = load_formats().get(series.format), series.sheet
    if question_format is None or not question_format.versions:
        raise InputError(f"{series.name} has no standard format to take its questions from.")
    current_version, count = question_format.find_version(sheet.labels), len(sheet.labels)
    labels = version.list_relevant_labels(count) if version else sheet.labels
    check_recorded_labels_unchanged(series, labels)
    version = version or current_version
    label_map = dict(zip(version.list_relevant_labels(count), labels, strict=True))
    # Versions label the same question differently: the second comparison is C5 or C6.
    slots = _map_unscored_slots(current_version, count)
    existing = {
        slots.get(question.label, question.label): question for question in series.other_questions
    }
    unscored = []
    for label, slot in _map_unscored_slots(version, count).items():
        old = existing.pop(slot if slot in existing else label, QuestionEntry(label, slot[0]))
        unscored.append(replace(old, label=label))
    default_orders = version.build_chart_orders(count, count_charts(sheet))
    orders = [tuple(label_map.get(label, label) for label in order) for order in default_orders]
    if labels == sheet.labels and set(unscored) <= set(series.other_questions):
        orders = [old or new for old, new in zip_longest(series.orders, orders, fillvalue=())]
        extra = list(existing.values())
    else:
        extra = [question for question in existing.values() if question.text or question.answer]
    sheet = replace(sheet, labels=labels)
    return _validate_series(
        replace(series, sheet=sheet, other_questions=(*unscored, *extra), orders=tuple(orders))
    )


def _map_unscored_slots(
    version: FormatVersion, relevant_count: int
) -> dict[str, tuple[QuestionKind, int]]:
    """Return the (kind, index within that kind) of each unscored question, by label."""
    unscored = [
        question
        for question in version.list_questions(relevant_count)
        if question.kind != "relevant"
    ]
    return {
        label: (kind, sum(question.kind == kind for question in unscored[:index]))
        for index, (label, kind) in enumerate(unscored)
    }


def remove_prefilled_questions(series: Series) -> Series:
    """Return `series` without the unmodified questions and orders that `prefill_questions`
    added.
    """
    if series.charts:
        return series
    try:
        prefilled = prefill_questions(replace(series, other_questions=(), orders=()))
    except InputError:
        return series
    if series.orders != prefilled.orders[: len(series.orders)]:
        return series
    remaining = (
        question for question in series.other_questions if question not in prefilled.other_questions
    )
    return replace(series, other_questions=tuple(remaining), orders=())


def clear_question_order(series: Series, format_name: str, labels: Sequence[str]) -> Series:
    """Return `series` without its orders, for `format_name` with the relevant `labels`.

    An unscored question remains only if it has text or an answer, and the format has its label and
    kind. A series with recorded charts is returned unchanged, since its orders come from their
    files.
    """
    if series.charts:
        return series
    format_questions = _get_listed_questions(format_name, labels)
    remaining = (
        question
        for question in series.other_questions
        if (question.text or question.answer)
        and (question.label, question.kind) in format_questions
    )
    return replace(series, other_questions=tuple(remaining), orders=())


def remove_surplus_questions(series: Series, labels: Sequence[str]) -> Series:
    """Return `series` without the unscored questions that its format loses with `labels`.

    A question that is in one of `series.orders` remains.
    """
    surplus = _get_listed_questions(series.format, series.sheet.labels)
    surplus -= _get_listed_questions(series.format, labels)
    remaining = (
        question
        for question in series.other_questions
        if (question.label, question.kind) not in surplus
        or any(question.label in order for order in series.orders)
    )
    return replace(series, other_questions=tuple(remaining))


def _get_listed_questions(format_name: str, labels: Sequence[str]) -> set[tuple[str, str]]:
    """Return the label and kind of each question that `format_name` has with `labels`."""
    question_format = load_formats().get(format_name)
    if question_format is None or len(labels) not in question_format.question_counts:
        return set()
    return set(question_format.find_version(labels).list_questions(len(labels)))


def find_unasked_labels(series: Series) -> set[str]:
    """Return the labels of the unscored questions that have no answer and are in no order.

    The set is empty unless `series.orders` covers every scored chart.
    """
    scored_indexes = {index.chart for index, cell in series.sheet.iter_cells() if cell is not None}
    is_one_chart = series.format in load_formats() and load_formats()[series.format].is_single_chart
    order_count = 1 if is_one_chart else max(scored_indexes, default=0) + 1
    if len(series.orders) < order_count or not all(series.orders[:order_count]):
        return set()
    unanswered = {question.label for question in series.other_questions if not question.answer}
    return unanswered.difference(*series.orders)


def add_comparison_question(series: Series) -> Series:
    """Return `series` with a new comparison question that has an unused label and is in no
    order.
    """
    used_labels = {question.label.strip().casefold() for question in list_questions(series)}
    new_label = next(f"C{n}" for n in range(1, len(used_labels) + 2) if f"c{n}" not in used_labels)
    return set_question(series, None, QuestionEntry(new_label, "comparison"))


def move_question(series: Series, label: str, step: int) -> Series:
    """Swap question `label` with the previous (`step` -1) or next (1) in the first chart's
    order.
    """
    labels = [question.label for question in list_questions(series)]
    index = labels.index(label)
    if not 0 <= index + step < len(labels):
        return series
    first_order = series.orders[0] if series.orders else ()
    prefix = labels[: max(index, index + step) + 1] if first_order else labels
    swap = {label: labels[index + step], labels[index + step]: label}
    order = (*first_order, *(item for item in prefix if item not in first_order))
    return set_chart_order(series, 0, [swap.get(item, item) for item in order])


def format_order(labels: Sequence[str]) -> str:
    return (", " if any(" " in label for label in labels) else " ").join(labels)


def parse_order(series: Series, text: str) -> tuple[str, ...]:
    """Parse case-insensitive labels separated by spaces, commas, semicolons or dashes.

    Raises InputError for a label that is not in the question list.
    """
    labels = {
        question.label.strip().casefold(): question.label for question in list_questions(series)
    }
    label_pattern = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    tokens = re.findall(rf"(?:{label_pattern})(?![^\s,;-])|[^\s,;-]+", text.casefold())
    if unknown := [token for token in tokens if token not in labels]:
        raise InputError(f'"{unknown[0][:MAX_LABEL_LENGTH].upper()}" is not in the question list.')
    return tuple(labels[token] for token in tokens)


def set_question(series: Series, label: str | None, question: QuestionEntry | None) -> Series:
    """Replace the question `label`; add one if `label` is None, or remove it if `question` is None.

    A changed label is also updated in the orders. Relevant questions are the sheet's columns, so
    they can be edited here but not added or removed.
    """
    labels = series.sheet.labels
    if (label in labels) != bool(question and question.kind == "relevant"):
        raise InputError("Relevant questions are added and removed on the score sheet.")
    if question and label in labels:
        questions = [series.get_question(n) for n in range(len(labels))]
        questions[labels.index(label)] = Question(question.text, question.answer)
        renamed = tuple(question.label if item == label else item for item in labels)
        check_recorded_labels_unchanged(series, renamed)
        sheet = replace(series.sheet, labels=renamed)
        series = replace(series, questions=tuple(questions), sheet=sheet)
    else:
        unscored = [question if item.label == label else item for item in series.other_questions]
        unscored += [question] if label is None else []
        series = replace(series, other_questions=tuple(filter(None, unscored)))
    new_label = question.label if question else ""
    orders = ((new_label if item == label else item for item in order) for order in series.orders)
    return _validate_series(
        replace(series, orders=tuple(tuple(filter(None, order)) for order in orders))
    )


def set_chart_order(series: Series, chart_index: int, labels: Sequence[str]) -> Series:
    """Return `series` with `labels` as the order of chart `chart_index`. Labels may repeat."""
    orders = [*series.orders, *[()] * (chart_index + 1 - len(series.orders))]
    orders[chart_index] = tuple(labels)
    while orders and not orders[-1]:
        orders.pop()
    return _validate_series(replace(series, orders=tuple(orders)))


def check_questions(series: Series) -> None:
    """Raise InputError if a label is empty or duplicated, or an order has an unknown label."""
    labels = [*series.sheet.labels, *(question.label for question in series.other_questions)]
    if max(map(len, (labels, *series.orders))) > MAX_QUESTION_LIST_LENGTH:
        raise InputError(f"A list or a chart has at most {MAX_QUESTION_LIST_LENGTH} questions.")
    if len(series.orders) > CHART_COUNTS[-1]:
        raise InputError(f"A series has at most {CHART_COUNTS[-1]} charts.")
    label_counts = Counter(label.strip().casefold() for label in labels)
    for label in labels:
        if not 0 < len(label.strip()) <= MAX_LABEL_LENGTH:
            raise InputError(f"Each question needs a label of 1 to {MAX_LABEL_LENGTH} characters.")
        if label_counts[label.strip().casefold()] > 1:
            raise InputError(f'Two questions of {series.name} are labeled "{label}".')
    for chart, order in enumerate(series.orders, 1):
        if unknown := [label for label in order if label not in labels]:
            raise InputError(
                f'The order of chart {chart} of {series.name} has "{unknown[0]}", which is not in '
                "its question list."
            )


def _validate_series(series: Series) -> Series:
    check_questions(series)
    return series


def get_artifact_reasons(series: Series) -> dict[CellIndex, str]:
    """Return the recorded reason of each artifact on the sheet, by cell index."""
    located = (
        (entry.find_cell_index(series.sheet), entry.reason) for entry in series.artifact_reasons
    )
    return {cell_index: reason for cell_index, reason in located if cell_index}


def set_artifact_reason(series: Series, cell_index: CellIndex, reason: str) -> Series:
    """Return `series` with `reason` for the artifact at `cell_index`; an empty one removes it."""
    sheet = series.sheet
    if sheet.get_cell(cell_index) != ARTIFACT:
        raise InputError(f"{sheet.describe_cell(cell_index)} is not marked as an artifact.")
    reasons = get_artifact_reasons(series) | {cell_index: reason.strip()}
    sensors = sheet.sensors or (None,)
    entries = (
        ArtifactReason(
            chart=index.chart, sensor=sensors[index.row], question=index.question, reason=text
        )
        for index, text in sorted(reasons.items())
        if text
    )
    return replace(series, artifact_reasons=tuple(entries))


def describe_data_loss(before: Series, after: Series) -> list[str]:
    """Return one sentence for each kind of entered data that `before` has and `after` lacks."""
    labels, question_count = before.sheet.labels, len(after.sheet.labels)
    sentences = []
    if labels[question_count:] and count_filled_cells(after.sheet) < count_filled_cells(
        before.sheet
    ):
        sentences.append(f"The scores of {format_list(labels[question_count:])} will be cleared.")
    labels_with_text = [
        label
        for index, label in enumerate(labels)
        if index >= question_count and before.get_question(index) != Question()
    ]
    remaining = {(question.text, question.answer) for question in after.other_questions}
    labels_with_text += [
        question.label
        for question in before.other_questions
        if (question.text, question.answer) not in {*remaining, ("", "")}
    ]
    if labels_with_text:
        sentences.append(
            f"The wording and answers of {format_list(labels_with_text)} will be deleted."
        )
    if len(after.artifact_reasons) < len(before.artifact_reasons):
        sentences.append("The reasons for the cleared artifacts will be deleted.")
    if remove_prefilled_questions(before).orders and not after.orders:
        sentences.append("The recorded order of the questions will be cleared.")
    return sentences
