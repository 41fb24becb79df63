"""Automatic scores of a case's series, and the record of when the examiner viewed them."""

from collections.abc import Mapping
from copy import replace

from scoring.cases.case import Case, Series, get_current_time
from scoring.cases.events import ScoreChange
from scoring.cases.history import index_scores_by_name, iter_score_changes
from scoring.cases.series_records import AutoscoreView
from scoring.charts.autoscoring.series_scoring import AutoscoreResult, autoscore_series
from scoring.charts.cell_locations import locate_presentations
from scoring.charts.measurement.chart import Chart
from scoring.charts.measurement.measurement_table import list_measurements


def compute_autoscore(series: Series, charts: Mapping[int, Chart]) -> AutoscoreResult:
    """Return the automatic scores of `series`, using its protocol if that has the ESS scale."""
    protocol = series.protocol
    ess_protocol = protocol if protocol.scale == "ess" else None
    rows = list_measurements(series.name, charts)
    return autoscore_series(series.name, rows, protocol.issue, protocol=ess_protocol)


def is_fully_scored(series: Series, charts: Mapping[int, Chart]) -> bool:
    """Return whether the sheet is complete and has no further recorded chart to score."""
    result = series.try_compute_result()
    return result is not None and result.chart_count >= min(
        len(locate_presentations(charts)), series.terms.max_count
    )


def can_show_autoscore(case: Case, series: Series) -> bool:
    """Return whether the automatic scores of `series` may be shown without recording a view.

    They may if `case` is final, or a view was recorded since the last chart was added.
    """
    return case.final is not None or any(
        view.chart_count >= len(series.charts) for view in series.autoscore_views
    )


def record_autoscore_view(series: Series, charts: Mapping[int, Chart], user_name: str) -> Series:
    view = AutoscoreView(
        timestamp=get_current_time(),
        user_name=user_name,
        sheet=series.sheet,
        chart_count=len(series.charts),
        is_complete=is_fully_scored(series, charts),
    )
    return replace(series, autoscore_views=(*series.autoscore_views, view))


def list_changes_since_view(case: Case, series: Series) -> tuple[list[ScoreChange], bool]:
    """Return the scores changed since the automatic scores were first viewable, and a flag.

    The flag is true if they became viewable by finalization, which records no view.
    """
    finalized_series = (
        earlier for version in case.amendments for earlier in version.series if earlier.charts
    )
    sheets = [view.sheet for view in series.autoscore_views]
    sheets += [earlier.sheet for earlier in finalized_series if earlier.id == series.id]
    viewed_scores = {
        key: cell for sheet in reversed(sheets) for key, cell in index_scores_by_name(sheet).items()
    }
    return list(
        iter_score_changes(viewed_scores, index_scores_by_name(series.sheet))
    ), not series.autoscore_views
