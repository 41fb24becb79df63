"""Three-way merge of changes saved by `attach` and `autoscore` with a window's unsaved edits."""

from copy import replace
from itertools import zip_longest
from operator import attrgetter
from typing import Any

from scoring.cases.case import Case, Question, Series
from scoring.cases.questions import check_questions
from scoring.common.errors import InputError
from scoring.series.reshape import count_charts, reshape_sheet
from scoring.series.sheet import Sheet

_DETAILS_FROM_CHARTS = ("date", "instrument")
_get_lock_state = attrgetter("id", "final", "amendments")


class MergeConflictError(Exception):
    """Both sides changed the same value in different ways."""


def merge_value[T](base: T, local: T, remote: T) -> T:
    """Return whichever of `local` and `remote` differs from `base`.

    Raises MergeConflictError if both differ from it and from each other.
    """
    if local == base:
        return remote
    if remote in (base, local):
        return local
    raise MergeConflictError


def has_only_additions(base: Case, remote: Case) -> bool:
    """Return whether `remote` is `base` plus attachments, charts and views of automatic scores."""
    filled_details = {
        name: getattr(remote.details, name)
        for name in _DETAILS_FROM_CHARTS
        if not getattr(base.details, name)
    }
    existing_count = len(base.series)
    return (
        _get_lock_state(remote) == _get_lock_state(base)
        and remote.conclusion == base.conclusion
        and remote.details == replace(base.details, **filled_details)
        and set(remote.attachments) >= set(base.attachments)
        and len(remote.series) >= existing_count
        and all(map(_series_has_only_additions, base.series, remote.series, strict=False))
        and all(new.charts and new.sheet.is_blank for new in remote.series[existing_count:])
    )


def _series_has_only_additions(base: Series, remote: Series) -> bool:
    if len(remote.charts) <= len(base.charts):
        return replace(remote, autoscore_views=base.autoscore_views) == base
    scores = [
        {index: cell for index, cell in series.sheet.iter_cells() if cell is not None}
        for series in (base, remote)
    ]
    return (remote.id, remote.conclusion, scores[1]) == (base.id, base.conclusion, scores[0])


def merge_additions(base: Case, local: Case, remote: Case) -> Case:
    """Return `local` with the attachments, charts and views that `remote` added to `base`.

    Raises MergeConflictError if `remote` changed anything else, if `local` was finalized without
    the additions, or if the charts do not fit the score sheet as `local` has it.
    """
    if not has_only_additions(base, remote) or _get_lock_state(local) != _get_lock_state(base):
        raise MergeConflictError
    series_by_id = {series.id: series for series in local.series}
    for base_series, remote_series in zip_longest(base.series, remote.series):
        if base_series is None:
            series_by_id[remote_series.id] = remote_series
        elif local_series := series_by_id.get(base_series.id):
            series_by_id[base_series.id] = _merge_series(base_series, local_series, remote_series)
        elif remote_series.charts != base_series.charts:
            raise MergeConflictError
    added = [file for file in remote.attachments if file not in base.attachments]
    merged = replace(
        local,
        series=tuple(series_by_id.values()),
        attachments=tuple(dict.fromkeys((*local.attachments, *added))),
    )
    hashes = [chart.sha256 for series in merged.series for chart in series.charts]
    if len(set(hashes)) < len(hashes) or set(hashes) - {file.sha256 for file in merged.attachments}:
        raise MergeConflictError
    filled_details = {
        name: getattr(remote.details, name)
        for name in _DETAILS_FROM_CHARTS
        if not (getattr(base.details, name) or getattr(local.details, name))
    }
    return merged.with_details(**filled_details)


def _merge_series(base: Series, local: Series, remote: Series) -> Series:
    if local == base:
        return remote
    views = dict.fromkeys((*remote.autoscore_views, *local.autoscore_views))
    fields: dict[str, Any] = {"autoscore_views": tuple(sorted(views, key=attrgetter("timestamp")))}
    if remote.charts == base.charts:
        return replace(local, **fields)
    # Scores entered under one protocol must not be merged under another.
    if remote.protocol != base.protocol and local.sheet != base.sheet:
        raise MergeConflictError
    fields["sheet"] = _merge_sheet(base, local, remote)
    fields["questions"] = tuple(
        _merge_question(
            base.get_question(index), local.get_question(index), remote.get_question(index)
        )
        for index in range(len(fields["sheet"].labels))
    )
    for name in set(Series.__struct_fields__) - fields.keys():
        fields[name] = merge_value(*(getattr(side, name) for side in (base, local, remote)))
    merged = Series(**fields)
    try:
        check_questions(merged)
    except InputError as error:
        raise MergeConflictError from error
    return merged


def _merge_sheet(base: Series, local: Series, remote: Series) -> Sheet:
    """Return the scores of `local`, with the labels and the chart count that the charts need."""
    labels = remote.sheet.labels
    if local.sheet.labels != base.sheet.labels:
        raise MergeConflictError
    if labels != base.sheet.labels:
        # Charts rename a scored sheet's columns in place, but replace those of a blank one.
        has_column_data = (local.sheet, local.questions) != (base.sheet, base.questions)
        if (base.sheet.is_blank and has_column_data) or (
            local.artifact_reasons != base.artifact_reasons
        ):
            raise MergeConflictError
    if local.sheet == base.sheet:
        return remote.sheet
    sheet = replace(local.sheet, labels=labels)
    if sheet.level != "subtotal" and count_charts(sheet) < count_charts(remote.sheet):
        return reshape_sheet(sheet, chart_count=count_charts(remote.sheet))
    return sheet


def _merge_question(base: Question, local: Question, remote: Question) -> Question:
    return Question(
        _merge_text(base.text, local.text, remote.text),
        _merge_text(base.answer, local.answer, remote.answer),
    )


def _merge_text(base: str, local: str, remote: str) -> str:
    """Merge question text, preferring the user's text to the charts', as `attach` does."""
    return merge_value(base, local, remote) if base else local or remote
