"""Report content for the reproduction of the paper's tables, and reference lookup tables."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from gui.reports.content.accuracy.metrics import build_reference_figure, format_estimate
from gui.reports.content.accuracy.study import Study
from gui.reports.content.figure import Axis, Figure, Points, ReferenceLine, Zone
from montecarlo.accuracy import DEFAULT_SEED, STUDY_CASE_COUNT, STUDY_COUNT, compute_accuracy
from montecarlo.assessment import list_cautions
from montecarlo.design import Design
from montecarlo.metrics import METRICS
from montecarlo.published_tables import (
    AGREEMENT_TOLERANCE,
    DISCREPANCY_EXPLANATIONS,
    INFERRED_STUDY_COUNT,
    QUESTION_COUNT,
    ComparedCell,
    LookupRow,
    PrintedCell,
    ReproducedTable,
    build_lookup_rows,
)
from scoring.common.formatting import (
    format_decimal,
    format_list,
    format_plural,
    format_probability,
    format_signed,
)
from scoring.series.narrative import describe_scaling, list_protocol_details
from scoring.series.protocol import Protocol
from scoring.series.scales import SYSTEM_NAMES
from scoring.tables.table import Table, TableValue

NOT_IN_COPY = "not in our copy"
_TOLERANCE_TEXT = format_decimal(AGREEMENT_TOLERANCE, 2)

_LOOKUP_INSTRUCTIONS = (
    'Find the score. "If truthful" is the share of truthful examinees who score that or lower, and '
    '"If deceptive" the share of deceptive examinees who score that or higher. Neither is the '
    "probability that the examinee lied."
)
_ODDS_NOTE = (
    "Odds are to 1, toward deception for a negative score and truthfulness for a positive one. "
    "They come from a model of chance scores and not from examinees."
)
_MAX_DISPLAYED_ODDS = 9999
_MAX_SPLIT_COLUMN_COUNT = 4


def build_reproduction_study(reproduced: Sequence[ReproducedTable]) -> Study:
    cells = [cell for table in reproduced for cell in table.comparisons]
    reasons = dict.fromkeys(reason for table in reproduced for reason in table.reasons)
    cautions = [f"{reason.capitalize()}: {DISCREPANCY_EXPLANATIONS[reason]}" for reason in reasons]
    if not all(cell.printed.mean for cell in cells):
        cautions.append(
            "Our copy of the paper lacks some cells. A value whose column cannot be told is left "
            "out, not guessed."
        )
    numbers = format_list([str(table.number) for table in reproduced])
    return Study(
        format_plural(
            "Table {numbers} of Raskin and others (2015), recomputed",
            "Tables {numbers} of Raskin and others (2015), recomputed",
            len(reproduced),
            numbers=numbers,
        ),
        _describe_finding(cells),
        [
            ("Printed", reproduced[0].source),
            ("Model", f"{QUESTION_COUNT} questions, all of them lies if deceptive; base rate 50%"),
            (
                "Ours",
                "Exact, with added charts as noisy as the first three and one look after the last. "
                f"Intervals from {STUDY_COUNT:,} studies of {STUDY_CASE_COUNT} cases, seed "
                f"{DEFAULT_SEED}",
            ),
            (
                "Inferred",
                f"{INFERRED_STUDY_COUNT:,} simulated studies of {STUDY_CASE_COUNT} cases, "
                "looking after "
                "each added chart, whose SD is a third of a subtotal's",
            ),
            ("Seed", str(reproduced[0].seed)),
        ],
        [
            display_table
            for table in reproduced
            for display_table in _build_comparison_tables(table)
        ],
        [_build_difference_figure(cells)],
        cautions,
        list(dict.fromkeys(cell.protocol for cell in cells)),
        [_build_numeric_table(table) for table in reproduced],
    )


def _describe_finding(cells: Sequence[ComparedCell]) -> str:
    def format_agreement(differences: list[float | None]) -> str:
        magnitudes = [abs(difference) for difference in differences if difference is not None]
        return (
            f"{sum(difference <= AGREEMENT_TOLERANCE for difference in magnitudes)} of "
            f"{len(magnitudes)}"
        )

    sentences = []
    if three_chart_differences := [cell.difference for cell in cells if not cell.inferred]:
        sentences.append(
            f"With three charts, {format_agreement(three_chart_differences)} printed values "
            f"are within {_TOLERANCE_TEXT} of ours."
        )
    if added_chart_cells := [cell for cell in cells if cell.inferred]:
        sentences.append(
            "With added charts, "
            f"{format_agreement([cell.difference for cell in added_chart_cells])} printed "
            "values are "
            f"within {_TOLERANCE_TEXT} of ours, and "
            f"{format_agreement([cell.inferred_difference for cell in added_chart_cells])} "
            "with the inferred setting."
        )
    return " ".join(sentences)


def _format_printed(printed: PrintedCell) -> str:
    if not printed.mean:
        return NOT_IN_COPY
    return f"{printed.mean} ({printed.low} to {printed.high})" if printed.low else printed.mean


def _format_difference(difference: float | None) -> str:
    return (
        ""
        if difference is None
        else f"{'+' * (round(difference, 3) > 0)}{format_decimal(difference)}"
    )


def _format_setting(cell: ComparedCell) -> str:
    return f"{cell.label}; {cell.design}"


def _build_comparison_tables(table: ReproducedTable) -> list[Table]:
    """Return one table per printed column, or one in all if the cells share a single metric."""
    comparisons = table.comparisons
    if len({cell.metric for cell in comparisons}) == 1:
        labels = [f"{cell.label}; {cell.design.chart_count} charts" for cell in comparisons]
        return [
            _build_comparison_table(
                f"Table {table.number}. {table.subject}", "Setting", labels, comparisons
            )
        ]
    tables = []
    for setting, group in groupby(comparisons, _format_setting):
        column = list(group)
        title = f"Table {table.number}. {setting}; cutscores {column[0].protocol.cutscores}"
        tables.append(
            _build_comparison_table(
                title, "Measure", [METRICS[c.metric].name for c in column], column
            )
        )
    return tables


def _build_comparison_table(
    title: str, heading: str, labels: list[str], cells: Sequence[ComparedCell]
) -> Table:
    has_added_charts = any(cell.inferred for cell in cells)
    rows = []
    for label, cell in zip(labels, cells, strict=True):
        estimate_text = format_estimate(cell.metric, cell.computed)
        row: list[TableValue] = [
            label,
            _format_printed(cell.printed),
            estimate_text,
            _format_difference(cell.difference),
        ]
        if has_added_charts:
            row += [
                cell.inferred and cell.inferred.value,
                _format_difference(cell.inferred_difference),
            ]
        rows.append([*row, cell.reason or ""])
    header = [
        heading,
        "Printed",
        "Ours",
        "Diff.",
        *["Inferred", "Diff."] * has_added_charts,
        "Reason",
    ]
    explanations = [METRICS[cell.metric].explanation for cell in cells]
    if len(set(explanations)) == 1:
        return Table(title, header, rows, explanations[:1])
    return Table(title, header, rows, explanations=explanations)


def _build_numeric_table(table: ReproducedTable) -> Table:
    def parse_printed(printed: str) -> TableValue:
        return float(printed) if printed.startswith(".") else printed or None

    limits = ("", ", 95% low", ", 95% high")
    return Table(
        f"Table {table.number}. {table.subject}",
        [
            *("Setting", "Cutscores", "Measure"),
            *("Printed", "Printed SD", "Printed, 95% low", "Printed, 95% high"),
            *(f"Ours{limit}" for limit in limits),
            "Difference",
            *(f"Inferred{limit}" for limit in limits),
            *("Inferred difference", "Reason"),
        ],
        [
            [
                *(_format_setting(cell), str(cell.protocol.cutscores), METRICS[cell.metric].name),
                *map(parse_printed, cell.printed),
                *cell.computed,
                cell.difference,
                *(cell.inferred or [None] * 3),
                *(cell.inferred_difference, cell.reason),
            ]
            for cell in table.comparisons
        ],
    )


def _build_difference_figure(cells: Sequence[ComparedCell]) -> Figure:
    """Plot computed minus printed values, with one row per metric."""
    names = list(dict.fromkeys(cell.metric for cell in cells if cell.printed.mean))[::-1]

    def compute_points(
        differences: list[float | None], shift: float
    ) -> tuple[list[float], list[float]]:
        pairs = [
            (difference, cell)
            for difference, cell in zip(differences, cells, strict=True)
            if difference is not None
        ]
        return [difference for difference, _ in pairs], [
            names.index(cell.metric) + shift for _, cell in pairs
        ]

    inferred = compute_points([cell.inferred_difference for cell in cells], -0.17)
    exact = compute_points([cell.difference for cell in cells], 0.17 if inferred[0] else 0)
    label = "Inferred setting" if inferred[0] else ""
    differences = [*exact[0], *inferred[0], -1.5 * AGREEMENT_TOLERANCE, 1.5 * AGREEMENT_TOLERANCE]
    return Figure(
        "Ours against printed",
        Axis.from_values("Our value minus the printed one", differences, "decimal"),
        Axis.from_names([METRICS[name].name for name in names]),
        [
            Zone(-AGREEMENT_TOLERANCE, AGREEMENT_TOLERANCE, "neutral"),
            ReferenceLine(0),
            Points(*exact, "purple", label="Ours", size=2.8),
            Points(*inferred, "green", "triangle", label, size=2.8),
        ],
        f"Each point is one printed value. The shaded band is ±{_TOLERANCE_TEXT}.",
    )


def build_lookup_study(protocols: Sequence[Protocol]) -> Study:
    entries = [(protocol, build_lookup_rows(protocol)) for protocol in protocols]
    return Study(
        "Reference look-up table",
        _LOOKUP_INSTRUCTIONS,
        [fact for protocol in protocols for fact in list_protocol_details(protocol)],
        [
            _split_side_by_side(
                _build_lookup_table(protocol, [_format_lookup_row(row) for row in rows])
            )
            for protocol, rows in entries
        ],
        [
            replace(build_reference_figure(protocol), title=protocol.reference_name)
            for protocol in protocols
        ],
        [
            caution
            for protocol in protocols
            for caution in list_cautions(compute_accuracy(protocol, Design()))
        ],
        protocols,
        [
            _build_lookup_table(protocol, [_list_lookup_values(row) for row in rows])
            for protocol, rows in entries
        ],
    )


def _format_lookup_row(entry: LookupRow) -> list[TableValue]:
    p_values = map(format_probability, (entry.p_value_if_truthful, entry.p_value_if_deceptive))
    odds = (
        f"> {_MAX_DISPLAYED_ODDS:,}" if value > _MAX_DISPLAYED_ODDS else format_decimal(value, 2)
        for value in entry.odds or ()
    )
    return [format_signed(entry.score), *p_values, *odds, entry.cutscore]


def _list_lookup_values(entry: LookupRow) -> list[TableValue]:
    return [*entry[:3], *(entry.odds or ()), entry.cutscore]


def _split_side_by_side(table: Table) -> Table:
    """Place the two halves of a narrow `table` side by side, so that it fits on a page."""
    if len(table.header) > _MAX_SPLIT_COLUMN_COUNT:
        return table
    half, blank = (len(table.rows) + 1) // 2, [None] * len(table.header)
    pairs = zip_longest(table.rows[:half], table.rows[half:], fillvalue=blank)
    return replace(table, header=[*table.header] * 2, rows=[[*low, *high] for low, high in pairs])


def _build_lookup_table(protocol: Protocol, rows: list[list[TableValue]]) -> Table:
    score_heading, score_plural = (
        ("Subtotal", "subtotals") if protocol.rule == "ssr" else ("Grand total", "grand totals")
    )
    is_multinomial = protocol.system == "essm"
    odds = ["Odds", "Lower limit"] * is_multinomial
    return Table(
        f"{SYSTEM_NAMES[protocol.system]}: {score_plural}, {protocol.question_count} questions",
        [score_heading, "If truthful", "If deceptive", *odds, "Cutscore"],
        rows,
        [f"Tails of the {protocol.reference_name}, with no continuity correction."]
        + [describe_scaling(protocol)] * protocol.has_scaled_reference
        + [_ODDS_NOTE] * is_multinomial,
    )
