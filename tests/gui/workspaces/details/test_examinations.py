"""End-to-end tests that enter five examinations in the window and compare with the examples."""

from copy import replace

import pytest

from scoring.cases.examples import load_example_examinations
from scoring.cases.questions import get_artifact_reasons, list_questions
from scoring.store.case_file import read_case
from tests.support.tabs import open_tab

FIELDS_BY_PAGE = {
    "Essentials": "number examinee purpose location date examiner licence agency instrument",
    "Background": "requester start_time end_time case_facts birth_date identifier consent "
    "suitability",
    "Interview": "pretest posttest admissions remarks",
    "Private notes": "private_notes",
}
EXPECTED_HEADLINES = {
    "criminal test": ["DECEPTION INDICATED"],
    "screening with a breakdown": [
        *("NO SIGNIFICANT REACTIONS", "SIGNIFICANT REACTIONS", "DECEPTION INDICATED")
    ],
    "post-conviction test": ["NO SIGNIFICANT REACTIONS"],
    "federal 3-position test": ["NO DECEPTION INDICATED"],
    "terminated test": ["TERMINATED"],
}


def format_as_input(value):
    if hasattr(value, "year"):
        return f"{value.month}/{value.day}/{value.year}"
    return f"{value:%H%M}" if hasattr(value, "hour") else value


def get_comparable_content(case):
    """Return the entered data of `case`, with each random series id replaced by the series
    index.
    """
    index_by_id = {case_series.id: str(index) for index, case_series in enumerate(case.series)}
    series = [
        replace(
            case_series,
            id=index_by_id[case_series.id],
            relation=case_series.relation
            and replace(
                case_series.relation, series_id=index_by_id[case_series.relation.series_id]
            ),
        )
        for case_series in case.series
    ]
    return case.details, series, case.conclusion


class ExaminationDriver:
    def __init__(self, shell, qtbot, dialog_driver, enter_text, trigger_follow_up):
        self.shell, self.qtbot, self.dialog_driver = shell, qtbot, dialog_driver
        self.enter_text, self.trigger_follow_up = enter_text, trigger_follow_up

    def open_page(self, name):
        return open_tab(self.shell.show_workspace("details").tabs, name)

    def enter_details(self, expected):
        fields = self.shell.get_workspace("details").fields
        for page_name, names in FIELDS_BY_PAGE.items():
            self.open_page(page_name)
            for name in names.split():
                self.enter_text(fields[name], format_as_input(getattr(expected, name)))
        self.open_page("Background")
        fields["kind"].select_value(expected.kind)

    def start_series(self, expected):
        def accept_format_protocol(dialog):
            dialog.issue_buttons[expected.protocol.issue].setChecked(True)

        case_bar, forms = self.shell.case_bar, self.dialog_driver.form_handlers
        if expected.relation and expected.relation.kind == "sub-test":
            self.trigger_follow_up("Sub-test")
        elif expected.relation:
            forms += [lambda _: None, accept_format_protocol]
            self.trigger_follow_up("Breakdown of R2")
        else:
            forms += [accept_format_protocol] * 4
            if expected.format == case_bar.format.get_value():
                case_bar.format.select_value("")
            case_bar.format.select_value(expected.format)
            self.open_page("Essentials").questions.question_count.select_value(
                len(expected.sheet.labels)
            )
            if expected.protocol.scale != "ess":
                case_bar.system.select_value(expected.protocol.scale)
            forms.clear()
        self.enter_text(self.open_page("Essentials").questions.name, expected.name)

    def enter_questions(self, expected):
        page = self.open_page("Question list")
        self.dialog_driver.answers[:] = ["2" if expected.format == "AFMGQT" else "by-kind"]
        page.prefill_button.click()
        for question in list_questions(expected):
            question_row = page.table.find_row(question.label)
            if question_row.text.text() != question.text:
                self.enter_text(question_row.text, question.text)
            self.enter_text(question_row.answer, question.answer)
        for field in page.orders[len(expected.orders) :]:
            if field.isVisible():
                self.enter_text(field, "")

    def enter_scores(self, expected):
        """Enter the scores one question at a time, in presentation order."""
        score_workspace, sheet = self.shell.show_workspace("score"), expected.sheet
        score_workspace.editor.direction.select_value("down")
        question_indexes = [
            sheet.labels.index(label)
            for order in expected.orders
            for label in order
            if label in sheet.labels
        ]
        for position, question in enumerate(question_indexes):
            chart = position // len(sheet.labels)
            for row, cells in enumerate(sheet.scores[chart]):
                self.qtbot.keyClicks(score_workspace.editor.grid, str(cells[question]))
                if reason := get_artifact_reasons(expected).get((chart, row, question)):
                    self.dialog_driver.form_handlers.append(
                        lambda form, text=reason: self.qtbot.keyClicks(form.focusWidget(), text)
                    )
                    score_workspace.reasons_button.click()

    def enter_conclusion(self, button, conclusion):
        def fill_dialog(dialog):
            assert dialog.kind.get_value() is None
            dialog.kind.select_value(conclusion.kind)
            self.qtbot.keyClicks(dialog.reason, conclusion.reason)

        self.dialog_driver.form_handlers.append(fill_dialog)
        button.click()


@pytest.mark.parametrize("title", EXPECTED_HEADLINES)
def test_examination_entered_through_gui_matches_example(
    title, shell, qtbot, dialog_driver, trigger_menu_action, enter_text, trigger_follow_up, tmp_path
):
    expected = load_example_examinations()[f"Invented examination: {title}"].build_case()
    driver, score_workspace = (
        ExaminationDriver(shell, qtbot, dialog_driver, enter_text, trigger_follow_up),
        shell.get_workspace("score"),
    )
    driver.enter_details(expected.details)
    for series, headline in zip(expected.series, EXPECTED_HEADLINES[title], strict=True):
        driver.start_series(series)
        driver.enter_questions(series)
        driver.enter_scores(series)
        driver.enter_conclusion(score_workspace.conclusion_button, series.conclusion)
        assert score_workspace.result_panel.headline_label.text() == headline
    if expected.conclusion:
        driver.enter_conclusion(
            driver.open_page("Series").examination_panel.conclusion_button, expected.conclusion
        )
    dialog_driver.form_handlers.append(lambda _: None)
    dialog_driver.paths.append(tmp_path / "entered.cutscore")
    trigger_menu_action("finalize")
    saved_case = read_case(tmp_path / "entered.cutscore")
    assert saved_case.final
    assert get_comparable_content(saved_case) == get_comparable_content(expected)
