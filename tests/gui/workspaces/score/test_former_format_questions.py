"""Tests that a previous format's questions are removed after a prompt and omitted from reports."""

from copy import replace

import pytest

from gui.reports.content.case_report.examination import _iter_question_blocks
from scoring.cases.examples import load_example_examinations
from scoring.cases.series_records import QuestionEntry


def get_zone_case():
    return next(
        example for title, example in load_example_examinations().items() if "3-position" in title
    ).build_case()


def get_reported_labels(series):
    return {row[0] for row in next(iter(_iter_question_blocks(series))).rows}


@pytest.mark.parametrize(
    ("format_name", "deleted", "expected"),
    [
        ("DLST", "SA2, SY3, C4, C6, SY8 and C9", "N1 N2 SA C1 C2 R1 R2"),
        ("You-Phase", "SY8 and C9", "N1 SA2 SY3 C4 R5 C6 R7 C8 SY9"),
        ("", "N1, SA2, SY3, C4, C6, SY8 and C9", "R5 R7 R10"),
    ],
)
def test_format_change_prompts_and_removes_former_questions(
    shell, dialog_driver, trigger_menu_action, format_name, deleted, expected
):
    shell.document.load(get_zone_case())
    trigger_menu_action("new_test_for_examinee")
    original = shell.document.series
    dialog_driver.answers += [None, True]
    shell.case_bar.format.select_value(format_name)
    assert f"{deleted} will be deleted." in dialog_driver.messages[0]
    assert shell.document.series == original
    dialog_driver.form_handlers += [lambda _: None] if format_name else []
    shell.case_bar.format.select_value(format_name)
    assert get_reported_labels(shell.document.series) == set(expected.split())


def test_report_omits_unanswered_question_only_if_orders_are_complete():
    series = get_zone_case().series[0]
    extra = (QuestionEntry("C20", "comparison", "A?"), QuestionEntry("C21", "comparison", "", "No"))
    series = replace(series, other_questions=(*series.other_questions, *extra))
    assert get_reported_labels(series) & {"C20", "C21"} == {"C21"}
    assert "C20" in get_reported_labels(replace(series, orders=series.orders[:1]))
