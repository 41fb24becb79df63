"""The plots of a comparison, and the side-by-side table of two score sheets."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle

from gui.reports.content.accuracy.metrics import build_reference_figure, build_score_marker
from gui.reports.content.figure import Axis, Box, Dash, Figure, Mark, TextMark
from gui.reports.content.palette import CATEGORY_COLORS, Color
from gui.reports.content.review.tables import format_result_and_total
from scoring.common.formatting import format_signed
from scoring.review.alignment import Scorer
from scoring.review.comparison import Comparison
from scoring.series.chart_terms import ChartTerms
from scoring.series.scales import SENSOR_NAMES
from scoring.series.sheet import CellIndex, Sheet, format_cell
from scoring.tables.table import Table

_DASHES: tuple[Dash, ...] = ("dashed", "dotted")
_MAX_LEVEL_COUNT = 6
_MAX_NAME_LENGTH = 22


def format_sheet_title(scorer: Scorer) -> str:
    return f"{scorer.name}: {format_result_and_total(scorer.result)}"


def build_side_by_side_table(
    comparison: Comparison, other_index: int, roles: tuple[str, str]
) -> Table:
    """Return the sheets of scorers 0 and `other_index` as one table. `roles` prefix the columns."""
    scorer_indexes, first_sheet = (0, other_index), comparison.sheets[0]
    differing_cells, decisive_cells = (
        comparison.find_differences(other_index),
        comparison.find_decisive_cells(other_index),
    )

    def format_marked_cell(scorer_index: int, cell_index: CellIndex) -> str:
        text = format_cell(comparison.sheets[scorer_index].get_cell(cell_index))
        return (
            f"[{text}]{'*' * (cell_index in decisive_cells)}"
            if cell_index in differing_cells
            else text
        )

    questions = range(len(first_sheet.labels))

    def build_row(name: str, sides: Iterable[Iterable[str]]) -> list[str]:
        left, right = sides
        return [name, *left, "|", *right]

    rows = [
        build_row(
            name,
            (
                [format_marked_cell(scorer, CellIndex(chart, row_index, n)) for n in questions]
                for scorer in scorer_indexes
            ),
        )
        for name, chart, row_index in _iter_sheet_rows(first_sheet, comparison.terms)
    ]
    if first_sheet.level != "subtotal":
        rows.append(
            build_row(
                "Subtotal", (map(format_signed, comparison.subtotals[n]) for n in scorer_indexes)
            )
        )
    header = build_row("", ([f"{role} {label}" for label in first_sheet.labels] for role in roles))
    first, second = (format_sheet_title(comparison.scorers[scorer]) for scorer in scorer_indexes)
    legend = "Brackets mark a difference" + ", and * one on which the result turns" * bool(
        decisive_cells
    )
    note = f"{roles[0]} is {first}. {roles[1]} is {second}. {legend}."
    return Table("", header, rows, [note], emphasized_rows=[len(rows) - 1])


def _iter_sheet_rows(sheet: Sheet, terms: ChartTerms) -> Iterator[tuple[str, int, int]]:
    """Yield the name, chart index and row index of each row of `sheet`."""
    if sheet.level == "subtotal":
        yield "Subtotal", 0, 0
        return
    for chart in range(len(sheet.scores)):
        for row_index in range(sheet.row_count):
            sensor = f", {SENSOR_NAMES[sheet.sensors[row_index]]}" if sheet.sensors else ""
            yield terms.name_template.format(number=chart + 1) + sensor, chart, row_index


def _describe_cell(comparison: Comparison, index: CellIndex, other_index: int) -> str:
    """Return the name of a cell and its scores from scorers 0 and `other_index`."""
    scores = (
        f"{comparison.scorers[scorer].name}: "
        f"{format_cell(comparison.sheets[scorer].get_cell(index))}"
        for scorer in (0, other_index)
    )
    return "\n".join([comparison.sheets[0].describe_cell(index, comparison.terms), *scores])


def build_heat_map(comparison: Comparison, other_index: int = 1) -> Figure:
    """Plot the score differences of scorer `other_index` from scorer 0 by chart, sensor and
    question.
    """
    first_sheet = comparison.sheets[0]
    labels, chart_count = first_sheet.labels, len(first_sheet.scores)
    names = [SENSOR_NAMES[sensor] for sensor in first_sheet.sensors] or ["All sensors"]
    stride = len(labels) + 0.4
    differing_cells, decisive_cells = (
        comparison.find_differences(other_index),
        comparison.find_decisive_cells(other_index),
    )
    max_difference = (
        max(
            (
                abs(comparison.compute_difference(cell_index, other_index))
                for cell_index in differing_cells
            ),
            default=0,
        )
        or 1
    )
    marks: list[Mark] = []
    for cell_index in comparison.compared_cells:
        x, y = cell_index.chart * stride + cell_index.question, len(names) - 1 - cell_index.row
        edges = (x - 0.47, x + 0.47, y - 0.45, y + 0.45)
        tooltip = _describe_cell(comparison, cell_index, other_index)
        if cell_index not in differing_cells:
            marks.append(Box(*edges, "neutral", 0.1, tooltip=tooltip))
            continue
        difference = comparison.compute_difference(cell_index, other_index)
        color: Color = "deceptive" if difference < 0 else "truthful" if difference else "neutral"
        text = ("L" if difference < 0 else "H") if comparison.by_sign else format_signed(difference)
        strength = 0.2 + 0.35 * abs(difference) / max_difference
        text = text if difference else "A"
        marks.append(
            Box(*edges, color, strength, text, cell_index in decisive_cells, tooltip=tooltip)
        )
    top = len(names) - 0.5
    if first_sheet.level != "subtotal":
        middle = (len(labels) - 1) / 2
        marks += [
            TextMark(
                chart * stride + middle,
                top,
                comparison.terms.name_template.format(number=chart + 1),
                color="muted",
            )
            for chart in range(chart_count)
        ]
    ticks = [
        (chart * stride + question, label)
        for chart in range(chart_count)
        for question, label in enumerate(labels)
    ]
    first, second = comparison.scorers[0].name, comparison.scorers[other_index].name
    legend = (
        f"L marks where {second}'s score points lower than {first}'s, and H higher."
        if comparison.by_sign
        else f"{second}'s score less {first}'s; a minus is nearer deception."
    )
    return Figure(
        "Where the scores differ",
        Axis("", -0.6, ticks[-1][0] + 0.6, ticks=ticks),
        Axis("", -0.55, top + 0.24 * len(names), ticks=list(enumerate(reversed(names)))),
        marks,
        f"{legend} Plain cells agree, A is an artifact against a zero, and the result turns on "
        "any that are hatched.",
    )


def build_totals_figure(comparison: Comparison) -> Figure:
    """Plot each scorer's deciding score on the first scorer's reference curves."""
    protocol = comparison.scorers[0].result.protocol
    uses_subtotals = protocol.rule == "ssr"
    names_by_score: dict[int, list[str]] = {}
    omitted_names = []
    for name, result in comparison.scorers:
        score = min(result.subtotals) if uses_subtotals else result.grand_total
        is_comparable = result.protocol.scale == protocol.scale and result.outcome != "NO"
        if is_comparable and (score in names_by_score or len(names_by_score) < _MAX_LEVEL_COUNT):
            names_by_score.setdefault(score, []).append(name)
        else:
            omitted_names.append(name)
    styles: list[tuple[Color, Dash]] = [("ink", "solid"), *zip(CATEGORY_COLORS, cycle(_DASHES))]
    levels = [
        build_score_marker(score, _format_scorer_names(names, len(comparison.scorers)), color, dash)
        for (score, names), (color, dash) in zip(names_by_score.items(), styles, strict=False)
    ]
    if levels[1:]:
        min_score = min(names_by_score)
        levels = [
            replace(level, side="low" if level.value == min_score else "high") for level in levels
        ]
    figure = build_reference_figure(protocol, levels)
    omission_note = f" Not shown: {', '.join(omitted_names)}." if omitted_names else ""
    title = "Lowest subtotals" if uses_subtotals else "Totals"
    title += " on the reference" if protocol.reference else " against the cutscores"
    return replace(figure, title=title, description=figure.description + omission_note)


def _format_scorer_names(names: list[str], scorer_count: int) -> str:
    if len(names) == scorer_count:
        return "Both" if scorer_count == 2 else "All"
    text = names[0] if len(names[0]) <= _MAX_NAME_LENGTH else f"{names[0][: _MAX_NAME_LENGTH - 1]}…"
    return f"{text} and {len(names) - 1} more" if names[1:] else text
