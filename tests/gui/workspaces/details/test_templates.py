import pytest
from PySide6.QtWidgets import QLineEdit

from scoring.cases.examples import load_example_examinations
from scoring.store.user_data.templates import load_templates


@pytest.fixture
def source_case(shell):
    case = load_example_examinations()["Invented examination: criminal test"].build_case()
    shell.document.load(case.with_details(examinee="Pat Quill", consent="Pat Quill consented."))
    return shell.document.case


@pytest.fixture
def _saved_template(source_case, dialog_driver, trigger_menu_action):
    def fill_template_dialog(dialog):
        assert not any(checkbox.isChecked() for checkbox in dialog.checkboxes.values())
        dialog.name.setText("Theft")
        dialog.checkboxes["consent"].click()

    dialog_driver.form_handlers.append(fill_template_dialog)
    trigger_menu_action("save_as_template")


@pytest.mark.usefixtures("_saved_template")
def test_case_from_template_fills_placeholders(
    shell, details_workspace, source_case, dialog_driver, trigger_menu_action, enter_text, qtbot
):
    dialog_driver.form_handlers.append(lambda _: None)
    trigger_menu_action("new_from_template")
    new_case = shell.document.case
    assert (
        new_case.details.examinee,
        new_case.details.suitability,
        new_case.details.admissions,
    ) == ("", "", "")
    assert new_case.series[0].get_question(0).text == source_case.series[0].get_question(0).text
    assert details_workspace.placeholder_label.text() == "Still to be filled in: [name] in Consent."
    qtbot.keyClicks(shell.show_workspace("score").editor.grid, "0" * 36)
    trigger_menu_action("finalize")
    assert "the blank [name] in Consent" in dialog_driver.messages[-1]
    enter_text(shell.show_workspace("details").fields["examinee"], "Lee Marsh")
    details_workspace.fill_in_button.click()
    assert shell.document.case.details.consent == "Lee Marsh consented."
    assert not details_workspace.placeholder_label.isVisible()


@pytest.mark.usefixtures("_saved_template")
def test_template_dialog_renames_and_deletes_template(dialog_driver, trigger_menu_action):
    def rename_and_delete(dialog):
        dialog_driver.form_handlers.append(
            lambda rename_dialog: rename_dialog.findChild(QLineEdit).setText("Larceny")
        )
        dialog.rename_button.click()
        assert [template.name for template in load_templates()] == ["Larceny"]
        dialog_driver.answers.append(True)
        dialog.delete_button.click()
        assert not dialog.accept_button.isEnabled()

    dialog_driver.form_handlers.append(rename_and_delete)
    trigger_menu_action("new_from_template")
    assert load_templates() == []


def test_new_test_for_examinee_keeps_only_identity_details(shell, source_case, trigger_menu_action):
    trigger_menu_action("new_test_for_examinee")
    new_case = shell.document.case
    assert (new_case.details.examinee, new_case.details.identifier) == ("Pat Quill", "INV-1001")
    assert (new_case.details.number, new_case.details.consent, new_case.details.private_notes) == (
        "",
        "",
        "",
    )
    assert (new_case.series[0].sheet.is_blank, shell.document.path) == (True, None)
