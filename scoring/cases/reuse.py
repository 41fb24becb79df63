"""Creation of a case from an existing one, without copying data between examinees."""

from copy import replace

from msgspec.structs import asdict

from scoring.cases.case import Case, CaseDetails, Question, Series, generate_id
from scoring.cases.placeholders import anonymize_case_text
from scoring.cases.preferences import Preferences
from scoring.series.reshape import count_charts
from scoring.series.scales import BASE_CHART_COUNT
from scoring.series.sheet import create_blank_sheet
from scoring.series.usability import TWO_SENSOR_RULE
from scoring.tables.values import normalize_name

SETTING_FIELDS = ("kind", "purpose", "requester", "location", "instrument", "base_rate")
"""The non-personal detail fields that are copied to a new case. All others are omitted."""
_EXAMINER_FIELDS = ("examiner", "licence", "agency")
_EXAMINEE_FIELDS = ("examinee", "identifier", "birth_date")


def create_similar_case(case: Case, preferences: Preferences) -> Case:
    """Return a new case dated today with only the setting, questions and protocols of `case`.

    Text that identified the examinee is replaced by placeholders.
    """
    return _create_case_from(anonymize_case_text(case), preferences, SETTING_FIELDS)


def create_case_for_same_examinee(case: Case, preferences: Preferences) -> Case:
    """Like `create_similar_case`, but keep the examinee's identity.

    No statement or consent is copied.
    """
    return _create_case_from(case, preferences, SETTING_FIELDS + _EXAMINEE_FIELDS)


def _create_case_from(case: Case, preferences: Preferences, names: tuple[str, ...]) -> Case:
    names += () if preferences.examiner else _EXAMINER_FIELDS
    copied_details = {name: value for name in names if (value := getattr(case.details, name))}
    new_case = replace(preferences.create_case(), series=copy_unscored_series(case.series))
    return new_case.with_details(**copied_details)


def copy_unscored_series(series: tuple[Series, ...]) -> tuple[Series, ...]:
    """Return unscored copies of `series`, omitting retests and breakdowns, which depend on
    results.
    """
    reusable = [item for item in series if not item.relation or item.relation.kind == "sub-test"]
    ids = {item.id: generate_id() for item in reusable or series[:1]}
    return tuple(_reassign_id(_clear_scores(item), ids) for item in reusable or series[:1])


def _clear_scores(series: Series) -> Series:
    sheet = series.sheet
    blank_chart_count = count_charts(sheet) if sheet.level == "subtotal" else BASE_CHART_COUNT
    return Series(
        id=series.id,
        name=series.name,
        format=series.format,
        questions=tuple(Question(question.text) for question in series.questions),
        other_questions=tuple(replace(question, answer="") for question in series.other_questions),
        orders=series.orders[:blank_chart_count],
        relation=series.relation,
        protocol=series.protocol,
        sheet=create_blank_sheet(sheet.labels, sheet.level, blank_chart_count, sheet.sensors),
    )


def _reassign_id(series: Series, ids: dict[str, str]) -> Series:
    """Return `series` with its new ID from `ids`, and the current usable-presentation rule."""
    relation = series.relation
    source = ids.get(relation.series_id) if relation else None
    return replace(
        series,
        id=ids[series.id],
        relation=replace(relation, series_id=source) if relation and source else None,
        protocol=replace(series.protocol, usability_rule=TWO_SENSOR_RULE),
    )


def has_identity_changed(saved: Case, case: Case, *, save_as: bool) -> bool:
    """Return whether a detail that identified the examinee in `saved` differs in `case`.

    The case number also counts if `save_as` is true or `saved` names no examinee.
    """
    names = list(_EXAMINEE_FIELDS)
    if save_as or not saved.details.examinee.strip():
        names.append("number")
    old, new = (
        [normalize_name(str(getattr(item.details, name) or "")) for name in names]
        for item in (saved, case)
    )
    return any(
        old_value and old_value != new_value for old_value, new_value in zip(old, new, strict=True)
    )


def split_into_new_case(saved: Case, case: Case) -> Case:
    """Return a new case with the edits made since `saved`, and no data of the previous examinee.

    The questions, protocol, setting, examiner, case number and date are always kept.
    """
    details = {}
    for name, new in asdict(case.details).items():
        old = getattr(saved.details, name)
        if name in (*SETTING_FIELDS, *_EXAMINER_FIELDS, "number", "date"):
            details[name] = new
        elif new != old:
            is_appendable = isinstance(old, str) and name not in ("examinee", "identifier")
            details[name] = new.removeprefix(old).strip() if is_appendable else new
    saved_by_id = {item.id: item for item in saved.series}
    ids = {item.id: generate_id() for item in case.series}
    return Case(
        details=CaseDetails(**details),
        series=tuple(
            _reassign_id(_keep_series_edits(saved_by_id.get(item.id), item), ids)
            for item in case.series
        ),
        attachments=tuple(
            attachment for attachment in case.attachments if attachment not in saved.all_attachments
        ),
        conclusion=None if case.conclusion == saved.conclusion else case.conclusion,
    )


def _keep_series_edits(old: Series | None, new: Series) -> Series:
    if old is None:
        return new
    conclusion = None if new.conclusion == old.conclusion else new.conclusion
    old_hashes = {chart.sha256 for chart in old.charts}
    charts = tuple(chart for chart in new.charts if chart.sha256 not in old_hashes)
    views = new.autoscore_views[len(old.autoscore_views) :]
    if new.sheet.scores == old.sheet.scores:
        return replace(
            _clear_scores(new), conclusion=conclusion, charts=charts, autoscore_views=views
        )
    return replace(
        new,
        conclusion=conclusion,
        charts=charts,
        autoscore_views=views,
        protocol_changes=new.protocol_changes[len(old.protocol_changes) :],
        import_notices=tuple(n for n in new.import_notices if n not in old.import_notices),
        artifact_reasons=tuple(r for r in new.artifact_reasons if r not in old.artifact_reasons),
    )
