"""Case templates: setting, standard paragraphs, questions and protocols, without examinee data."""

from collections.abc import Mapping
from copy import replace
from typing import Any

from msgspec import Struct

from scoring.cases.case import Case, CaseDetails, Series
from scoring.cases.placeholders import PARAGRAPH_LABELS, anonymize_case_text, insert_placeholders
from scoring.cases.preferences import Preferences
from scoring.cases.questions import check_questions
from scoring.cases.reuse import SETTING_FIELDS, copy_unscored_series
from scoring.common.errors import InputError

MAX_TEMPLATE_NAME_LENGTH = 80


class Template(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A named case template.

    `create_case_from_template` ignores any personal data or scores in it.
    """

    name: str
    details: CaseDetails = CaseDetails()
    series: tuple[Series, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.name.strip()) <= MAX_TEMPLATE_NAME_LENGTH:
            raise InputError(
                f"A template needs a name of 1 to {MAX_TEMPLATE_NAME_LENGTH} characters."
            )
        if not self.series:
            raise InputError("A template needs at least one series.")
        for series in self.series:
            check_questions(series)


def create_template(case: Case, name: str, paragraphs: Mapping[str, str]) -> Template:
    """Return a template of `case` whose only paragraphs are `paragraphs`, keyed by field name."""
    anonymized = anonymize_case_text(case)
    setting = {field: getattr(anonymized.details, field) for field in SETTING_FIELDS}
    paragraph_texts: dict[str, Any] = {
        field: insert_placeholders(paragraphs.get(field, ""), case.details)
        for field in PARAGRAPH_LABELS
    }
    details = replace(CaseDetails(), **setting, **paragraph_texts)
    return Template(
        name=name.strip(), details=details, series=copy_unscored_series(anonymized.series)
    )


def create_case_from_template(template: Template, preferences: Preferences) -> Case:
    """Return a new case from `template`, dated today, for the examiner in `preferences`."""
    fields = (*SETTING_FIELDS, *PARAGRAPH_LABELS)
    copied_details = {name: value for name in fields if (value := getattr(template.details, name))}
    if preferences.instrument:
        copied_details.pop("instrument", None)
    new_case = replace(preferences.create_case(), series=copy_unscored_series(template.series))
    return new_case.with_details(**copied_details)
