"""Placeholders, such as [name], that replace an examinee's identifying data in reused text."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from copy import replace

from scoring.cases.case import Case, CaseDetails, Question, Series
from scoring.cases.series_records import QuestionEntry
from scoring.common.dates import format_date, list_candidate_dates

PARAGRAPH_LABELS = {
    "consent": "Consent",
    "suitability": "Suitability",
    "case_facts": "Case facts",
    "pretest": "Pre-test interview",
    "posttest": "Post-test interview",
    "remarks": "Remarks",
}
"""The labels of the details that can have standard text; never admissions or private notes."""

_TEXT_FIELD_LABELS = {
    "purpose": "Purpose",
    "requester": "Requested by",
    "location": "Location",
    **PARAGRAPH_LABELS,
}
_PARTIAL_NAME_PLACEHOLDER = "[part of name]"
_PLACEHOLDER_PATTERN = re.compile(
    r"\[(name|part of name|identifier|date of birth|case number|date)\]"
)
_NAME_STOP_WORDS = {"mr", "mrs", "ms", "miss", "dr", "jr", "sr", "the", "examinee", "applicant"}
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_DATE_PATTERN = re.compile(
    r"\b(\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}|[a-z]{3,9}\.? \d\d?[a-z]{0,2},? \d{4}"
    r"|\d\d?[a-z]{0,2} (of )?[a-z]{3,9}\.?,? \d{4})\b",
    re.I,
)


def _normalize_word(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(char for char in letters if not unicodedata.combining(char))


def insert_placeholders(text: str, details: CaseDetails) -> str:
    """Return `text` with placeholders for the examinee's name, identifier, case number and dates.

    A name that is also a common word is replaced everywhere, because an extra placeholder is
    noticed and a leaked name is not. A two-letter name is not replaced in lowercase.
    """
    for placeholder, value in (
        ("[identifier]", details.identifier),
        ("[case number]", details.number),
    ):
        if len(value := value.strip()) > 2:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", placeholder, text, flags=re.I)
    text = _DATE_PATTERN.sub(lambda match: _get_date_placeholder(match[0], details), text)
    name_tokens = _WORD_PATTERN.findall(unicodedata.normalize("NFC", details.examinee))
    names = {_normalize_word(word) for word in name_tokens if len(word) > 1} - _NAME_STOP_WORDS
    text, runs = unicodedata.normalize("NFC", text), list[tuple[int, int, set[str]]]()
    for match in re.finditer(f"{_PLACEHOLDER_PATTERN.pattern}|{_WORD_PATTERN.pattern}", text):
        word = match[0]
        if _normalize_word(word) in names and (len(word) > 2 or not word.islower()):
            start, matched_names = match.start(), {_normalize_word(word)}
            if runs and re.fullmatch(
                r"[ ,'’-]{1,2}([A-Z]\.? |[A-Z]['’])*", text[runs[-1][1] : start]
            ):
                start, _, previous_names = runs.pop()
                matched_names |= previous_names
            runs.append((start, match.end(), matched_names))
    for start, end, matched_names in reversed(runs):
        text = (
            text[:start]
            + ("[name]" if matched_names == names else _PARTIAL_NAME_PLACEHOLDER)
            + text[end:]
        )
    return text


def _get_date_placeholder(text: str, details: CaseDetails) -> str:
    candidate_dates = list_candidate_dates(text)
    if details.birth_date in candidate_dates:
        return "[date of birth]"
    return "[date]" if details.date in candidate_dates else text


def anonymize_case_text(case: Case) -> Case:
    """Return `case` with placeholders in its questions and paragraphs, and other details
    unchanged.
    """
    return _map_texts(case, lambda text: insert_placeholders(text, case.details))


def fill_placeholders(case: Case) -> Case:
    """Return `case` with each placeholder replaced by its detail, if set, except [part of name]."""
    details = case.details
    replacements = {
        "name": details.examinee.strip(),
        "identifier": details.identifier.strip(),
        "date of birth": format_date(details.birth_date),
        "case number": details.number.strip(),
        "date": format_date(details.date),
    }
    return _map_texts(
        case, lambda text: _PLACEHOLDER_PATTERN.sub(lambda m: replacements.get(m[1]) or m[0], text)
    )


def list_unfilled_placeholders(case: Case) -> list[str]:
    """Return a description, such as "[name] in Consent", of each text that has a placeholder."""
    return [
        f"{match[0]} in {location}"
        for location, text in _iter_texts(case)
        if (match := _PLACEHOLDER_PATTERN.search(text))
    ]


def _iter_texts(case: Case) -> Iterator[tuple[str, str]]:
    yield from (
        (location, getattr(case.details, field)) for field, location in _TEXT_FIELD_LABELS.items()
    )
    for series in case.series:
        yield "the name of a series", series.name
        suffix = f" of {series.name}" * (len(case.series) > 1)
        for label, question in zip(series.sheet.labels, series.questions, strict=False):
            yield label + suffix, question.text
        yield from ((question.label + suffix, question.text) for question in series.other_questions)


def _map_texts(case: Case, transform: Callable[[str], str]) -> Case:
    def map_questions[Q: (Question, QuestionEntry)](questions: tuple[Q, ...]) -> tuple[Q, ...]:
        return tuple(replace(question, text=transform(question.text)) for question in questions)

    def map_series(series: Series) -> Series:
        relevant, unscored = map_questions(series.questions), map_questions(series.other_questions)
        return replace(
            series, name=transform(series.name), questions=relevant, other_questions=unscored
        )

    texts = {field: transform(getattr(case.details, field)) for field in _TEXT_FIELD_LABELS}
    return replace(case, series=tuple(map(map_series, case.series))).with_details(**texts)
