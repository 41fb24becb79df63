from copy import replace

import pytest
from PySide6.QtWidgets import QLabel, QLineEdit

from gui.actions.report_export import create_report_renderer
from gui.actions.series import set_format
from gui.widgets.protocol_form import ProtocolForm
from gui.workspaces.review.my_reviews_page import ReviewFilePage
from scoring.cases.policy import NO_POLICY, FormatRule, NameAlias, Policy
from scoring.cases.policy_comparison import list_policy_deviations
from scoring.cases.templates import create_template
from scoring.review import workflow
from scoring.review.sending import build_policy_comparison
from scoring.series.named_protocols import find_protocol
from scoring.series.rules import Cutscores
from scoring.store.blind_copies import read_blind_copy, write_blind_copy
from scoring.store.case_file import read_case, write_case
from scoring.store.policies import POLICY_NAME, read_policy, save_policy
from scoring.store.user_data.templates import delete_template, save_template
from tests.support.cases import build_case, build_review, build_series
from tests.support.encryption import PASSPHRASE, protect_test_directory

ESSM = find_protocol("ESS-Multinomial two-stage")
FORMAT_RULES = tuple(
    FormatRule(format=format_key, protocol_options=ESSM)
    for format_key in ("utah-four-question", "you-phase")
)


@pytest.fixture
def unit_directory(tmp_path):
    (directory := tmp_path / "unit").mkdir()
    for index, name in enumerate(["Daniel Whitfield", "Daniel Whitfield", "Dan Whitfield"]):
        case = build_case(examiner=name, number=str(index))
        case = case.with_series(replace(case.series[0], format="Utah four-question"))
        write_case(directory / f"{index}.cutscore", case)
    return directory


def test_policy_dialog_saves_and_applies_all_sections(
    shell,
    dialog_driver,
    trigger_menu_action,
    unit_directory,
    wait_for_jobs,
    tmp_path,
    read_pdf_pages,
):
    original_contents = {path: path.read_bytes() for path in unit_directory.glob("*.cutscore")}
    save_template(create_template(build_case(purpose="Applicant"), "Screening", {}))

    def define_local_protocol(dialog):
        dialog.findChild(QLineEdit).setText("County")
        dialog.findChild(ProtocolForm).set_cutscores(Cutscores(-5, 5, -8))

    def fill_policy_dialog(dialog):
        dialog.review_percent.setValue(15)
        people_page = dialog.people
        people_page.add_names_button.click()
        people_page.suggestion_list.list.setCurrentRow(0)
        people_page.suggestion_list.action_button.click()
        dialog.protocols.add_protocol_button.click()
        combo = dialog.protocols.combo_boxes["utah-four-question", "single"]
        combo.setCurrentIndex(combo.findText("County (ESS)"))
        dialog.templates.add_button.click()
        dialog.report.apply_checkbox.click()
        dialog.report.wording.fields["notice"].setText("County use only")

    dialog_driver.paths.append(unit_directory)
    dialog_driver.answers.append("later")
    dialog_driver.form_handlers += [fill_policy_dialog, define_local_protocol]
    trigger_menu_action("edit_policy")
    wait_for_jobs()
    policy = read_policy(unit_directory)
    assert "is not protected" in dialog_driver.messages.pop(0)
    assert (dialog_driver.messages, policy.review_rate) == ([], 0.15)
    assert policy.roster == ("Daniel Whitfield",)
    assert policy.aliases == (NameAlias("Dan Whitfield", "Daniel Whitfield"),)
    assert [template.name for template in policy.templates] == ["Screening"]
    assert {path: path.read_bytes() for path in original_contents} == original_contents
    assert (shell.document.series.protocol.name, shell.document.is_modified) == ("County", False)

    delete_template("Screening")
    dialog_driver.form_handlers.append(lambda dialog: dialog.delete_button.click())
    trigger_menu_action("new_from_template")
    assert shell.document.case.details.purpose == "Applicant"

    shell.set_preferences(archive_directory="")
    shell.open_case(unit_directory / "2.cutscore")
    wait_for_jobs()
    (tmp_path / "r.pdf").write_bytes(create_report_renderer(shell)())
    assert "County use only" in read_pdf_pages(tmp_path / "r.pdf")[0]


def test_policy_departure_is_shown_in_score_review_and_finalize(
    shell, dialog_driver, trigger_menu_action, unit_directory, wait_for_jobs
):
    save_policy(
        unit_directory,
        Policy(roster=("Daniel Whitfield",), formats=FORMAT_RULES),
        NO_POLICY,
        "Chief",
    )
    shell.open_case(unit_directory / "2.cutscore")
    wait_for_jobs()
    notice = shell.policy_notice
    for name in ("score", "review"):
        shell.show_workspace(name)
        assert notice.isVisible()
    assert "Dan Whitfield, is not on the unit's roster" in notice.text.text()
    assert 'where the unit uses "ESS-Multinomial two-stage"' in notice.text.text()
    label_texts = []
    dialog_driver.form_handlers.append(
        lambda dialog: label_texts.extend(label.text() for label in dialog.findChildren(QLabel))
    )
    trigger_menu_action("finalize")
    assert notice.text.text() in label_texts
    assert shell.document.case.final
    shell.set_concealed(True)
    assert not notice.isVisible()
    shell.set_concealed(False)


def test_new_case_and_format_use_unit_protocol_without_prompt(
    shell, trigger_menu_action, unit_directory, wait_for_jobs
):
    save_policy(unit_directory, Policy(formats=FORMAT_RULES), NO_POLICY, "Chief")
    shell.set_preferences(archive_directory=str(unit_directory))
    wait_for_jobs()
    trigger_menu_action("new_case")
    assert shell.document.series.protocol.name == ESSM.name
    set_format(shell, "You-Phase")
    assert shell.document.series.protocol.name == ESSM.name
    assert not shell.policy_notice.isVisible()


@pytest.mark.parametrize(("answer", "expected_proportion"), [("theirs", 0.5), ("mine", 0.1)])
def test_concurrent_policy_edits_merge_by_user_choice(
    shell, dialog_driver, trigger_menu_action, unit_directory, answer, expected_proportion
):
    def fill_policy_dialog(dialog):
        save_policy(
            unit_directory, Policy(review_rate=0.5, roster=("Amy Lin",)), NO_POLICY, "Chief"
        )
        dialog.review_percent.setValue(10)
        dialog.people.roster.setPlainText("Bo Diaz\n\n")

    shell.set_preferences(archive_directory=str(unit_directory))
    dialog_driver.form_handlers.append(fill_policy_dialog)
    dialog_driver.answers.append(answer)
    trigger_menu_action("edit_policy")
    saved_policy = read_policy(unit_directory)
    assert (saved_policy.review_rate, set(saved_policy.roster)) == (
        expected_proportion,
        {"Amy Lin", "Bo Diaz"},
    )


def test_damaged_policy_is_reported_without_blocking_scoring(shell, unit_directory, wait_for_jobs):
    (unit_directory / POLICY_NAME).write_text('{"formats": [{"format": 3}]}')
    shell.set_preferences(archive_directory=str(unit_directory))
    shell.open_window(unit_directory / "0.cutscore")
    window = shell.windows[-1]
    wait_for_jobs()
    assert window.document.series.compute_result().outcome == "DI"
    assert str(unit_directory / POLICY_NAME) in shell.policy_notice.text.text()
    window.close()


def test_departures_without_format_rule_list_only_unpublished_protocols():
    def list_departures(**protocol_options):
        return list_policy_deviations(
            replace(build_case(), series=(build_series(**protocol_options),)),
            Policy(formats=FORMAT_RULES),
        )

    assert list_departures() == []
    assert (
        "neither published nor the unit's own" in list_departures(cutscores=Cutscores(-1, 1, -9))[0]
    )
    assert list_policy_deviations(build_case(), NO_POLICY) == []


def test_departures_appear_in_comparison_but_not_blind_copy(shell, unit_directory, tmp_path):
    case = read_case(unit_directory / "2.cutscore")
    copy = workflow.create_blind_copy(case, case.series[0])
    case = workflow.link_blind_copy(
        case, copy, workflow.create_revision(case, case.series[0]), "Chief"
    )
    review = replace(build_review(case), kind="blind", copy_id=copy.id)
    comparison_copy = build_policy_comparison(
        Policy(formats=FORMAT_RULES), replace(case, reviews=(review,)), review
    )
    write_blind_copy(tmp_path / comparison_copy.file_name, comparison_copy)
    page = ReviewFilePage(shell)
    page.show_file(
        tmp_path / comparison_copy.file_name, read_blind_copy(tmp_path / comparison_copy.file_name)
    )
    assert copy.departures == ()
    assert 'where the unit uses "ESS-Multinomial two-stage"' in page.departures_label.text()
    page.deleteLater()


def test_locked_policy_applies_after_unlock(
    shell, unit_directory, wait_for_jobs, fast_key_derivation, monkeypatch
):
    save_policy(unit_directory, Policy(formats=FORMAT_RULES), NO_POLICY, "Sam")
    protect_test_directory(unit_directory, locked=True)
    shell.set_preferences(archive_directory=str(unit_directory))
    wait_for_jobs()
    assert "until its folder is unlocked" in shell.policy_notice.text.text()
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    shell.policy_notice.unlock_button.click()
    wait_for_jobs()
    assert shell.document.series.protocol.name == ESSM.name
    assert not shell.policy_notice.isVisible()
