"""Loads the charts of a series from the case's attachments."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from scoring.cases.case import Attachment
from scoring.cases.series_records import RecordedChart
from scoring.charts.formats.files import decode_recording
from scoring.charts.measurement.chart import Chart
from scoring.common.errors import InputError
from scoring.store.attachments import read_attachment

_chart_cache: WeakKeyDictionary[Attachment, Chart] = WeakKeyDictionary()


def load_charts(
    recorded_charts: Iterable[RecordedChart], attachments: Iterable[Attachment]
) -> dict[int, Chart]:
    """Return the charts by 1-based chart number, given `series.charts` and `case.attachments`.

    A parsed file is cached for the lifetime of its attachment, and an unchanged chart is the same
    object in every call.
    """
    attachments_by_hash = {attachment.sha256: attachment for attachment in attachments}
    charts = {}
    for chart_number, recorded_chart in enumerate(recorded_charts, 1):
        if (file := attachments_by_hash.get(recorded_chart.sha256)) is None:
            raise InputError(
                f"The file of chart {chart_number} is not among the case's attachments."
            )
        if (chart := _chart_cache.get(file)) is None:
            chart = Chart(decode_recording(read_attachment(file), file.name), recorded_chart.setup)
        charts[chart_number] = _chart_cache[file] = chart.with_setup(recorded_chart.setup)
    return charts
