"""Report content for chart measurements and automatic scores."""

from collections.abc import Iterator, Mapping, Sequence

from gui.reports.content.blocks import Block, Heading, Report, format_notes
from scoring.charts.autoscoring.series_scoring import AUTOSCORE_DISCLAIMER, AutoscoreResult
from scoring.charts.labels import CHANNEL_NAMES, SCORED_KINDS, infer_event_kind
from scoring.charts.measurement.chart import FAILURE_MESSAGES, Chart
from scoring.charts.measurement.measurement_table import (
    MEASURED_CHANNELS,
    MEASUREMENT_COLUMNS,
    Measurement,
)
from scoring.common.formatting import format_list, format_plural, format_signed
from scoring.series.rules import ISSUE_NAMES, format_outcome
from scoring.tables.table import Table, TableValue

UNITS_NOTE = (
    "Respiration is the trace's excursion, and EDA and cardio are the rise, in the file's own "
    "units: compare them only within a chart. Vasomotor is the logarithm of how much the pulse "
    "narrowed. A smaller excursion is a stronger reaction."
)


def list_chart_notices(charts: Mapping[int, Chart]) -> list[str]:
    """Return notices of omissions and nonstandard processing in a series' measurements."""
    notices = []
    for chart_number, chart in charts.items():
        setup = chart.setup
        if unused_signals := [
            n for n in chart.recording.signals if n not in setup.channels.values()
        ]:
            notices.append(f"Not taken for any channel: {format_list(unused_signals)}.")
        if missing_channels := [
            CHANNEL_NAMES[channel]
            for channel in MEASURED_CHANNELS[:4]
            if channel not in setup.channels
        ]:
            notices.append(f"Not on chart {chart_number}: {format_list(missing_channels)}.")
        if unknown_labels := [
            n
            for n, kind in setup.kinds.items()
            if kind not in SCORED_KINDS and not infer_event_kind(n)
        ]:
            notices.append(f"Not scored, and not a usual label: {format_list(unknown_labels)}.")
        if setup.eda_high_passed and "eda" in setup.channels:
            notices.append("The instrument is taken to have removed the EDA's drift already.")
        unmeasured_labels: dict[tuple[str, str], list[str]] = {}
        for (presentation, channel), reaction in chart.reactions.items():
            if reaction.failure:
                key = CHANNEL_NAMES[channel], FAILURE_MESSAGES[reaction.failure]
                unmeasured_labels.setdefault(key, []).append(presentation.label)
        channels_by_reason: dict[tuple[str, str], list[str]] = {}
        for (name, reason), labels in unmeasured_labels.items():
            channels_by_reason.setdefault((format_list(labels), reason), []).append(name)
        notices += [
            format_plural(
                "Chart {number}: {names} is not measured at {where}. {why}",
                "Chart {number}: {names} are not measured at {where}. {why}",
                len(names),
                number=chart_number,
                names=format_list(names),
                where=label_text,
                why=reason,
            )
            for (label_text, reason), names in channels_by_reason.items()
        ]
    return list(dict.fromkeys(notices))


def build_measurement_report(rows: Sequence[Measurement], notices: Sequence[str] = ()) -> Report:
    """Build a report with one row per question, and one per measurement in spreadsheets."""
    values_by_series: dict[str, dict[tuple[TableValue, ...], dict[str, TableValue]]] = {}
    for row in rows:
        question = row.chart, row.position, row.question
        value = row.value if row.value is None or row.value < 100 else round(row.value)
        values_by_series.setdefault(row.exam, {}).setdefault(question, {})[row.sensor] = value
    sensors = [
        channel for channel in MEASURED_CHANNELS if any(row.sensor == channel for row in rows)
    ]
    tables = [
        Table(
            name,
            ["Chart", "Position", "Question", *(CHANNEL_NAMES[channel] for channel in sensors)],
            [[*question, *map(values.get, sensors)] for question, values in questions.items()],
        )
        for name, questions in values_by_series.items()
    ]
    return Report(
        "Chart measurements",
        [*tables, UNITS_NOTE, format_notes(notices)],
        numeric_tables=[Table("Measurements", MEASUREMENT_COLUMNS, rows)],
        is_machine_readable=True,
    )


def iter_autoscore_blocks(autoscore: AutoscoreResult) -> Iterator[Block]:
    """Yield the OSS-3 and ESS results of one series, with their scores per question."""
    oss3, ess = autoscore.oss3, autoscore.ess
    rows: list[list[TableValue]] = []
    labels = list(oss3.question_means if oss3 else ess.labels if ess else ())
    if oss3:
        means = [f"{mean:+z.2f}" for mean in (*oss3.question_means.values(), oss3.grand_mean)]
        rows.append(["OSS-3", *means, format_outcome(oss3.result, autoscore.issue)])
    if ess:
        sums = map(format_signed, (*ess.subtotals, ess.grand_total))
        rows.append(["Suggested ESS", *sums, format_outcome(ess.outcome, autoscore.issue)])
    if rows:
        yield Table("", ["Method", *labels, "Overall", "Second opinion"], rows)
        yield (
            f"{ISSUE_NAMES[autoscore.issue]}. Negative scores point to deception."
            + (f" The suggested scores are decided by {ess.protocol}." if ess else "")
        )
    yield format_notes(autoscore.notices)


def build_autoscore_report(autoscores: Sequence[AutoscoreResult]) -> Report:
    blocks = [
        block
        for autoscore in autoscores
        for block in (Heading(autoscore.name), *iter_autoscore_blocks(autoscore))
    ]
    return Report("Automatic scores", [*blocks, AUTOSCORE_DISCLAIMER])
