import datetime as dt
from copy import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.cases.case import CaseDetails, Conclusion, Question
from scoring.cases.placeholders import (
    PARAGRAPH_LABELS,
    fill_placeholders,
    insert_placeholders,
    list_unfilled_placeholders,
)
from scoring.cases.preferences import Preferences
from scoring.cases.reuse import create_case_for_same_examinee, create_similar_case
from scoring.cases.series_records import QuestionEntry, SeriesRelation
from scoring.cases.templates import (
    Template,
    create_case_from_template,
    create_template,
)
from scoring.common.errors import InputError
from scoring.series.sheet import CellIndex
from scoring.store.user_data.templates import (
    delete_template,
    find_saved_template,
    load_templates,
    save_template,
)

EXAMINEE_DETAILS = CaseDetails(
    examinee="Renée K. Dvořák-Li",
    identifier="AP-7731",
    number="2027-014",
    birth_date=dt.date(1990, 3, 4),
    date=dt.date(2027, 1, 2),
    kind="pre-employment",
    purpose="Screening of Dvorak",
    consent="Renee Dvorak-Li (AP-7731) signed the form.",
    suitability="Takes sertraline.",
    admissions="Took a laptop.",
    private_notes="Seemed coached.",
)


@pytest.fixture
def case():
    new_case = Preferences().create_case()
    first = replace(
        new_case.series[0],
        questions=(Question("Did you steal?", "Nope"),),
        other_questions=(QuestionEntry("N1", "neutral", "Is your first name Renée?", "Yep"),),
        sheet=new_case.series[0].sheet.with_cells({CellIndex(0, 0, 0): 1}),
        conclusion=Conclusion("terminated", "Walked out."),
    )
    retest = replace(
        first, id="b", name="Again", relation=SeriesRelation(kind="retest", series_id=first.id)
    )
    return replace(new_case, details=EXAMINEE_DETAILS, series=(first, retest))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DVOŘÁK-LI, Renee K. came.", "[name] K. came."),
        ("Renée K. Dvořák-Li's form", "[name]'s form"),
        ("Ms. Dvorak and renee", "Ms. [part of name] and [part of name]"),
        ("Born 3/4/90, 4 March 1990", "Born [date of birth], [date of birth]"),
        ("On Jan. 2, 2027, not 2027-01-03", "On [date], not 2027-01-03"),
        ("ap-7731 in 2027-014, not 2027-0145", "[identifier] in [case number], not 2027-0145"),
        ("Did you lie? A list.", "Did you lie? A list."),
    ],
)
def test_identifying_text_is_replaced_by_placeholder(text, expected):
    assert insert_placeholders(text, EXAMINEE_DETAILS) == expected


@given(st.lists(st.sampled_from(["Renée", "LI", "dvorak", "name", "[name]", " ", ", ", "A. "])))
def test_insert_placeholders_removes_names_and_is_idempotent(tokens):
    anonymized = insert_placeholders(" ".join(tokens), EXAMINEE_DETAILS)
    assert not {"Renée", "LI", "dvorak"} & set(anonymized.split())
    assert insert_placeholders(anonymized, EXAMINEE_DETAILS) == anonymized


def test_saved_template_contains_no_examinee_data(case, user_directory):
    save_template(create_template(case, "Applicants", {"consent": EXAMINEE_DETAILS.consent}))
    stored = (user_directory / "templates.json").read_text("utf-8")
    private_terms = "Ren Dvo AP-7731 2027-014 1990 sertraline laptop coached Nope Yep Walked Again"
    assert [term for term in private_terms.split() if term in stored] == []
    new_case = create_case_from_template(
        find_saved_template("applicants"), Preferences(examiner="Me")
    )
    assert (new_case.details.kind, new_case.details.examiner) == ("pre-employment", "Me")
    assert new_case.series[0].sheet.is_blank
    assert new_case.series[0].questions == (Question("Did you steal?"),)
    assert new_case.series[0].protocol == case.series[0].protocol
    new_case = fill_placeholders(new_case.with_details(examinee="Bo Ek", identifier="9"))
    assert new_case.details.consent == "Bo Ek (9) signed the form."
    assert list_unfilled_placeholders(new_case) == [
        "[part of name] in Purpose",
        "[part of name] in N1",
    ]


def test_case_from_external_template_omits_scores_and_examinee(case):
    stored = msgspec.json.encode(
        Template(name="Whole", details=EXAMINEE_DETAILS, series=case.series)
    )
    new_case = create_case_from_template(msgspec.json.decode(stored, type=Template), Preferences())
    assert (
        new_case.details.examinee,
        new_case.details.admissions,
        new_case.details.private_notes,
    ) == ("", "", "")
    assert [(series.sheet.is_blank, series.conclusion) for series in new_case.series] == [
        (True, None)
    ]


def test_template_rename_and_delete_preserve_other_templates(case):
    for name in ("b", "A"):
        save_template(create_template(case, name, {}))
    with pytest.raises(InputError, match="already a template"):
        save_template(replace(find_saved_template("b"), name="a"), replaced_name="b")
    save_template(replace(find_saved_template("b"), name="C"), replaced_name="b")
    assert [template.name for template in load_templates()] == ["A", "C"]
    delete_template("A")
    assert [template.name for template in load_templates()] == ["C"]


def test_corrupt_template_file_is_not_overwritten(case, user_directory):
    (user_directory / "templates.json").write_text("{")
    with pytest.raises(InputError, match="not a list of templates"):
        save_template(create_template(case, "A", {}))
    assert (user_directory / "templates.json").read_text() == "{"


def test_new_case_keeps_name_only_for_same_examinee(case):
    similar_case, same_examinee_case = (
        create_similar_case(case, Preferences()),
        create_case_for_same_examinee(case, Preferences()),
    )
    assert similar_case.series[0].other_questions[0].text == "Is your first name [part of name]?"
    assert same_examinee_case.series[0].other_questions[0].text == "Is your first name Renée?"
    assert (same_examinee_case.details.examinee, same_examinee_case.details.birth_date) == (
        EXAMINEE_DETAILS.examinee,
        EXAMINEE_DETAILS.birth_date,
    )
    assert not any(
        getattr(same_examinee_case.details, f) for f in (*PARAGRAPH_LABELS, "number", "admissions")
    )
    assert same_examinee_case.id != case.id
