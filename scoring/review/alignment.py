"""Converts several scorings of one series to their finest common entry level."""

from collections.abc import Sequence
from copy import replace
from typing import NamedTuple

from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.series.reshape import convert_to_level, match_labels, reshape_sheet
from scoring.series.result import Result
from scoring.series.scales import list_sensors
from scoring.series.sheet import LEVEL_NAMES, Level, Sheet

_FINE_TO_COARSE: tuple[Level, ...] = ("sensor", "question", "subtotal")


class Scorer(NamedTuple):
    name: str
    result: Result


class AlignedSheets(NamedTuple):
    sheets: tuple[Sheet, ...]
    """One sheet per scorer, with the same shape and the first scorer's labels.

    Omitted cells are blank.
    """
    by_sign: bool
    """Whether the scales differ, so that only the signs of the scores are comparable."""
    notes: tuple[str, ...]


def align_sheets(scorers: Sequence[Scorer]) -> AlignedSheets:
    notes: list[str] = []
    sheets = []
    for name, result in scorers:
        try:
            sheet, note = relabel_sheet(result.sheet, scorers[0].result.labels)
        except InputError as error:
            raise InputError(f"{name}'s sheet is not of this series. {error}") from error
        sheets.append(sheet)
        notes += [f"{name}'s {note}"] * bool(note)
    level = max((sheet.level for sheet in sheets), key=_FINE_TO_COARSE.index)
    if any(sheet.level != level for sheet in sheets):
        notes.append(
            "The scores were entered at different levels, and are compared at the finest that "
            f"all share: {LEVEL_NAMES[level].lower()}."
        )
    chart_counts = [scorer.result.chart_count for scorer in scorers]
    if len(set(chart_counts)) > 1:
        counts_text = format_list(
            [f"{scorer.name} {scorer.result.chart_count}" for scorer in scorers]
        )
        effect = (
            "Their subtotals do not cover the same charts."
            if level == "subtotal"
            else f"The first {min(chart_counts)} are compared; each result uses all of its own."
        )
        notes.append(f"The scorers used different numbers of charts ({counts_text}). {effect}")
    by_sign = len({scorer.result.protocol.scale for scorer in scorers}) > 1
    if by_sign:
        notes.append(
            "The scorers used different scales, so only the direction of each score is compared: "
            "minus, zero or plus."
        )
    sheets = [convert_to_level(sheet, level) for sheet in sheets]
    if level == "sensor":
        sheets = _align_sensors(sheets, notes)
    if level != "subtotal":
        sheets = [_with_chart_count(sheet, max(chart_counts)) for sheet in sheets]
    return AlignedSheets(tuple(sheets), by_sign, tuple(notes))


def _with_chart_count(sheet: Sheet, chart_count: int) -> Sheet:
    return (
        sheet if len(sheet.scores) == chart_count else reshape_sheet(sheet, chart_count=chart_count)
    )


def relabel_sheet(sheet: Sheet, labels: tuple[str, ...]) -> tuple[Sheet, str]:
    """Return `sheet` with its questions mapped to `labels`, and a note if they were paired by
    order.
    """
    if sheet.labels == labels:
        return sheet, ""
    order, note = match_labels(sheet.labels, labels)
    scores = tuple(
        tuple(tuple(row[question_index] for question_index in order) for row in chart)
        for chart in sheet.scores
    )
    return replace(sheet, labels=labels, scores=scores), note


def _align_sensors(sheets: list[Sheet], notes: list[str]) -> list[Sheet]:
    has_two_pneumos = ["upper" in sheet.sensors for sheet in sheets]
    has_vasomotor = [
        "vasomotor" in sheet.sensors and sheet.scores[0][-1][0] is not None for sheet in sheets
    ]
    if any(has_two_pneumos) and not all(has_two_pneumos):
        notes.append("Upper and lower respiration are combined, since not everyone scored both.")
    if any(has_vasomotor) and not all(has_vasomotor):
        notes.append(
            "Not everyone scored the vasomotor sensor. It is not compared, and counts in the "
            "totals of those who did."
        )
    sensors = list_sensors(has_two_pneumos=all(has_two_pneumos), has_vasomotor=any(has_vasomotor))
    return [
        sheet if sheet.sensors == sensors else reshape_sheet(sheet, sensors=sensors)
        for sheet in sheets
    ]
