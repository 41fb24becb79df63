"""Computation of history entries by comparing a case with its last saved state."""

from collections.abc import Iterator
from copy import replace
from typing import cast

from msgspec import Struct, to_builtins

from scoring.cases.case import PRIVATE_FIELDS, Case, CaseContent, Series
from scoring.cases.conclusions import find_source_series
from scoring.cases.events import Change, ChangeKind, HistoryValue, ScoreChange, ScoringStatus
from scoring.cases.fingerprint import format_fingerprint
from scoring.cases.questions import get_artifact_reasons
from scoring.cases.reviews import compute_copy_code
from scoring.charts.labels import CHANNEL_NAMES
from scoring.charts.setup import Artifact, ChartSetup, format_time_range
from scoring.common.stored_fields import get_stored_fields, get_stored_value
from scoring.series.chart_terms import PRESENTATION_TERMS
from scoring.series.reshape import count_filled_cells
from scoring.series.scales import Sensor
from scoring.series.sheet import Cell, Sheet

NamedScores = dict[tuple[int | None, Sensor | None, str], Cell]
"""Scores keyed by (chart number, sensor, label)."""

_SKIPPED_FIELDS = {
    *("begun", "protocol", "protocol_changes", "questions", "sheet.scores"),
    *("artifact_reasons", "relation.series", "relation.question", "charts", "early_looks"),
}
"""The series fields that `_iter_series_changes` reports itself, or that derive from others."""
_IDENTITY_FIELDS = ("label", "name", "kind", "size")
"""The fields that get no separate entry when a named item is added to or removed from a list."""


def iter_changes(before: Case | None, after: Case) -> Iterator[Change]:
    """Yield the changes from `before` to `after`. `before` is None for a new case."""
    if before is None:
        yield Change(kind="first saved")
        for series in after.series:
            yield _create_series_change("series added", series)
            yield from _iter_initial_chart_changes(series)
        before = Case(**after.content)
    for version in range(before.version, after.version + 1):
        version_case = after.get_version(version)
        yield from _iter_content_changes(
            before if version == before.version else None, version_case
        )
    yield from _iter_record_changes(before, after)


def _iter_content_changes(before: Case | None, after: Case) -> Iterator[Change]:
    """Yield the content changes of one version, since its amendment if `before` is None."""
    version = str(after.version)
    if before is None:
        yield Change(kind="amended", item=version, new=after.amendments[-1].reason)
        before = replace(after.get_version(after.version - 1), final=None)
    for key in get_stored_fields(CaseContent):
        if key != "series":
            yield from iter_differences(
                get_stored_value(before, key), get_stored_value(after, key), key
            )
    earlier = {series.id: series for series in before.series}
    common_ids = [series.id for series in after.series if series.id in earlier]
    if common_ids != [series_id for series_id in earlier if series_id in common_ids]:
        yield Change(kind="series reordered", new=tuple(series.name for series in after.series))
    for series in after.series:
        if (old := earlier.pop(series.id, None)) is None:
            yield _create_series_change("series added", series)
            yield from _iter_initial_chart_changes(series)
        elif old != series:
            sources = _describe_source(before, old), _describe_source(after, series)
            for change in (
                *_iter_series_changes(old, series),
                *iter_differences(*sources, "follows_from"),
            ):
                yield replace(change, series=series.name)
    yield from (_create_series_change("series removed", series) for series in earlier.values())
    if after.final and after.final != before.final:
        yield Change(
            kind="finalized", item=version, new=format_fingerprint(after.final.fingerprint)
        )


def iter_differences(old: object, new: object, field: str = "", item: str = "") -> Iterator[Change]:
    """Recursively yield a change for each leaf value that differs between `old` and `new`."""
    if old == new or field in _SKIPPED_FIELDS:
        return
    if field.rpartition(".")[2] in PRIVATE_FIELDS:
        yield Change(kind="private", field=field, item=item)
    elif isinstance(struct := new or old, Struct):
        for stored_key, info in get_stored_fields(type(struct)).items():
            values = getattr(old, info.name, None), getattr(new, info.name, None)
            yield from iter_differences(*values, f"{field}.{stored_key}".lstrip("."), item)
    elif isinstance(struct, tuple) and struct and isinstance(struct[0], Struct):
        old_items, new_items = _index_by_name(old), _index_by_name(new)
        for key in old_items | new_items:
            item_changes = iter_differences(old_items.get(key), new_items.get(key), field, key[0])
            if key[0] and (key in old_items) != (key in new_items):
                yield Change(
                    kind="listed" if key in new_items else "unlisted", field=field, item=key[0]
                )
                item_changes = (
                    change
                    for change in item_changes
                    if change.field.rpartition(".")[2] not in _IDENTITY_FIELDS
                )
            yield from item_changes
    else:
        yield from _iter_value_change(
            _to_history_value(old), _to_history_value(new), Change(field=field, item=item)
        )


def _index_by_name(structs: object) -> dict[tuple[str, int], Struct]:
    """Return `structs` keyed by (label or name, occurrence index)."""
    named: dict[tuple[str, int], Struct] = {}
    for struct in structs if isinstance(structs, tuple) else ():
        name = getattr(struct, "label", None) or getattr(struct, "name", "")
        named[name, sum(name == other for other, _ in named)] = struct
    return named


def _to_history_value(value: object) -> HistoryValue:
    return None if value in ("", ()) else cast(HistoryValue, to_builtins(value))


def _iter_value_change(old: HistoryValue, new: HistoryValue, change: Change) -> Iterator[Change]:
    # Record only the appended part, or every save would copy a long text into the history.
    is_prose = isinstance(old, str) and (len(old) > 100 or old.endswith("."))
    if is_prose and isinstance(new, str) and new.startswith(f"{old}"):
        yield replace(change, kind="extended", new=new.removeprefix(f"{old}").strip())
    elif old != new:
        kind: ChangeKind = "entered" if old is None else "cleared" if new is None else "changed"
        yield replace(change, kind=kind, old=old, new=new)


def get_scoring_status(series: Series) -> ScoringStatus:
    """Return the result of `series`, or else "not scored" or "partly scored"."""
    return series.compute_stored_result() or (
        "not scored" if series.sheet.is_blank else "partly scored"
    )


def format_scoring_status(series: Series) -> str:
    return str(get_scoring_status(series))


def _create_series_change(kind: ChangeKind, series: Series) -> Change:
    protocols, results = (series.protocol,), (get_scoring_status(series),)
    return Change(kind=kind, item=series.name, protocols=protocols, results=results)


def _iter_initial_chart_changes(series: Series) -> Iterator[Change]:
    item_changes = iter_chart_changes(replace(series, charts=(), autoscore_views=()), series)
    return (replace(change, series=series.name) for change in item_changes)


def _describe_source(case: Case, series: Series) -> tuple[str, ...]:
    """Return the name of the source series and, for a breakdown, the question label."""
    source, question = (
        find_source_series(case, series),
        series.relation.question if series.relation else None,
    )
    if source is None:
        return ()
    return (source.name,) if question is None else (source.name, source.sheet.labels[question])


def _iter_series_changes(before: Series, after: Series) -> Iterator[Change]:
    yield from iter_differences(before, after)
    labels = (*after.sheet.labels, *before.sheet.labels[len(after.sheet.labels) :])
    for index, label in enumerate(labels):
        for change in iter_differences(
            before.get_question(index), after.get_question(index), item=label
        ):
            yield replace(change, field=f"questions.{change.field}")
    old_reasons, reasons = get_artifact_reasons(before), get_artifact_reasons(after)
    for cell_index in old_reasons | reasons:
        cell_name = (after if cell_index in reasons else before).sheet.describe_cell(
            cell_index, after.terms
        )
        yield from iter_differences(
            old_reasons.get(cell_index), reasons.get(cell_index), "artifact_reason", cell_name
        )
    if before.protocol != after.protocol:
        yield Change(kind="protocol", protocols=(before.protocol, after.protocol))
    elif before.protocol_changes != after.protocol_changes:
        yield Change(kind="protocol restored")
    is_single_chart = after.terms is PRESENTATION_TERMS
    count_field = "sheet.presentations" if is_single_chart else "sheet.charts"
    yield from iter_differences(len(before.sheet.scores), len(after.sheet.scores), count_field)
    yield from iter_chart_changes(before, after)
    old, new = index_scores_by_name(before.sheet), index_scores_by_name(after.sheet)
    if scores := tuple(iter_score_changes(old, new)):
        yield Change(kind="scores changed", scores=scores, is_single_chart=is_single_chart)
    if entered_count := len(new.keys() - old.keys()):
        yield Change(kind="scores entered", new=entered_count)
    if format_scoring_status(before) != format_scoring_status(after):
        yield Change(kind="result", results=(get_scoring_status(before), get_scoring_status(after)))


def iter_score_changes(old: NamedScores, new: NamedScores) -> Iterator[ScoreChange]:
    return (ScoreChange(*key, old[key], new.get(key)) for key in old if old[key] != new.get(key))


def index_scores_by_name(sheet: Sheet) -> NamedScores:
    return {
        (
            None if sheet.level == "subtotal" else cell_index.chart + 1,
            sheet.sensors[cell_index.row] if sheet.sensors else None,
            sheet.labels[cell_index.question],
        ): cell
        for cell_index, cell in sheet.iter_cells()
        if cell is not None
    }


def _iter_record_changes(before: Case, after: Case) -> Iterator[Change]:
    names = {series.id: series.name for series in (*before.series, *after.series)}

    def create_change(
        kind: ChangeKind, series_id: str, item: str = "", new: HistoryValue = None
    ) -> Change:
        return Change(kind=kind, series=names.get(series_id, ""), item=item, new=new)

    for truth in after.truths:
        if truth not in before.truths:
            yield create_change("truth recorded", truth.series_id, truth.state, truth.basis)
    for truth in before.truths:
        if all(truth.series_id != current.series_id for current in after.truths):
            yield create_change("truth withdrawn", truth.series_id, truth.state)
    links = {link.id: link for link in before.blind_copies}
    for link in after.blind_copies:
        series, code = link.revision.series_id, compute_copy_code(link.id)
        if link.id not in links:
            yield create_change(
                "assigned" if link.reviewer else "blind copy", series, link.reviewer, code
            )
        if link.withdrawn_at and link != links.get(link.id):
            yield create_change("copy withdrawn", series, link.reviewer, code)
    previous_reviews = {review.id: review for review in before.reviews}
    for review in after.reviews:
        kind: ChangeKind = "review joined" if review.copy_id else "review locked"
        review_change = create_change(kind, review.revision.series_id, review.rescoring.reviewer)
        review_change, earlier = (
            replace(review_change, field=review.kind),
            previous_reviews.get(review.id),
        )
        if earlier is None:
            yield review_change
        if (sign_off := review.sign_off) and (earlier is None or earlier.sign_off != sign_off):
            yield replace(
                review_change, kind="review signed", old=sign_off.user_name, new=sign_off.verdict
            )
        if (answer := review.answer) and not (earlier and earlier.answer):
            yield replace(
                review_change, kind="review answered", old=answer.user_name, new=answer.text
            )
        if (void_record := review.void_statement) and not (earlier and earlier.void_statement):
            yield replace(
                review_change, kind="review voided", old=void_record.user_name, new=void_record.text
            )


def preserve_protocol_changes(restored: Case, saved: Case, user_name: str) -> Case:
    """Return `restored`, an undo state, with the recorded protocol changes of `saved`.

    `saved` is the case as last saved or reported. Undo may revert scores and a protocol but not the
    record of the change, so reverting a protocol is itself recorded under `user_name`.
    """
    earlier = {series.id: series for series in saved.series}
    series = tuple(
        _preserve_series_changes(item, earlier.get(item.id), user_name) for item in restored.series
    )
    return replace(restored, series=series)


def _preserve_series_changes(restored: Series, saved: Series | None, user_name: str) -> Series:
    if saved is None:
        return restored
    changes, saved_count = restored.protocol_changes, len(saved.protocol_changes)
    if len(changes) <= saved_count or changes[:saved_count] != saved.protocol_changes:
        changes = saved.with_revision(
            user_name, sheet=restored.sheet, protocol=restored.protocol
        ).protocol_changes
    return replace(
        restored, has_begun=restored.has_begun or saved.has_begun, protocol_changes=changes
    )


def iter_chart_changes(before: Series, after: Series) -> Iterator[Change]:
    earlier = {chart.sha256: (str(n), chart.setup) for n, chart in enumerate(before.charts, 1)}
    for number, chart in enumerate(after.charts, 1):
        old_number, old = earlier.pop(chart.sha256, ("", None))
        if old is None:
            yield Change(kind="chart added", item=str(number))
        elif old_number != str(number):
            yield Change(kind="changed", field="charts.number", old=old_number, new=str(number))
        yield from _iter_setup_changes(old, chart.setup, str(number))
    yield from (Change(kind="chart removed", item=old_number) for old_number, _ in earlier.values())
    for view in after.autoscore_views[len(before.autoscore_views) :]:
        kind: ChangeKind = "look" if view.is_complete else "early look"
        yield Change(
            kind=kind, item=view.user_name or "Someone", new=count_filled_cells(view.sheet)
        )


def _iter_setup_changes(old: ChartSetup | None, new: ChartSetup, chart: str) -> Iterator[Change]:
    old = old or ChartSetup(
        channels=new.channels, kinds=new.kinds, eda_high_passed=new.eda_high_passed
    )
    for name in ("channels", "kinds"):
        pairs = [{f"{k}: {v}" for k, v in getattr(setup, name).items()} for setup in (old, new)]
        if pairs[0] != pairs[1]:
            removed, added = tuple(sorted(pairs[0] - pairs[1])), tuple(sorted(pairs[1] - pairs[0]))
            yield Change(kind="changed", field=f"charts.{name}", item=chart, old=removed, new=added)
    if old.eda_high_passed != new.eda_high_passed:
        old_text, new_text = ("yes" if setup.eda_high_passed else "no" for setup in (old, new))
        yield Change(
            kind="changed", field="charts.eda_high_passed", item=chart, old=old_text, new=new_text
        )
    yield from (
        _create_artifact_change("artifact unmarked", chart, a)
        for a in old.artifacts
        if a not in new.artifacts
    )
    yield from (
        _create_artifact_change("artifact marked", chart, a)
        for a in new.artifacts
        if a not in old.artifacts
    )
    for adjustment in (*old.adjustments, *new.adjustments):
        channel, time_range = (
            CHANNEL_NAMES[adjustment.channel],
            format_time_range(adjustment.onset, adjustment.peak),
        )
        if adjustment not in new.adjustments:
            yield Change(kind="reaction put back", field=channel, item=chart, old=time_range)
        elif adjustment not in old.adjustments:
            yield Change(kind="reaction moved", field=channel, item=chart, new=time_range)


def _create_artifact_change(kind: ChangeKind, chart: str, artifact: Artifact) -> Change:
    channels = ", ".join(CHANNEL_NAMES[channel] for channel in artifact.channels)
    time_range = f"{format_time_range(artifact.begin, artifact.end)} ({channels})"
    return Change(kind=kind, item=chart, old=time_range, new=artifact.reason)
