from PySide6.QtWidgets import QAbstractSpinBox, QLabel

from scoring.cases.preferences import read_preferences
from scoring.series.named_protocols import save_protocol
from scoring.series.protocol import ProtocolOptions
from scoring.series.rules import Cutscores


def accept_preselected(_dialog):
    """Accept the preselected protocol without changes."""


def accept_as_default(dialog):
    dialog.use_as_default.click()


def get_label_texts(dialog):
    return [label.text() for label in dialog.findChildren(QLabel)]


def test_afmgqt_format_requires_issue_type(shell, score_workspace, type_scores, dialog_driver):
    assert shell.case_bar.protocol.text().startswith("Single issue | Two-stage")

    def choose_multiple_issues(dialog):
        dialog.accept_button.click()
        assert "one issue or several" in dialog_driver.messages[-1]
        dialog.issue_buttons["multiple"].click()
        # The false-positive rate of ESS-Multinomial's subtotal rule on four questions is .405.
        assert {"Subtotal rule. Nelson (2017).", "-3, +1", "40%"} <= set(get_label_texts(dialog))

    dialog_driver.form_handlers.append(choose_multiple_issues)
    score_workspace.editor.level.select_value("subtotal")
    shell.case_bar.format.setFocus()
    shell.case_bar.format.select_value("AFMGQT")
    assert shell.focusWidget() is score_workspace.editor.grid
    type_scores("554-7")
    assert score_workspace.result_panel.headline_label.text() == "SIGNIFICANT REACTIONS"
    assert shell.case_bar.protocol.text().startswith("Multiple issues | ESS-Multinomial")


def test_federal_zone_uses_format_rule_and_prompts_once(
    shell, score_workspace, type_scores, dialog_driver
):
    dialog_driver.form_handlers += [accept_preselected, accept_as_default, accept_preselected]
    score_workspace.editor.level.select_value("subtotal")
    shell.case_bar.system.select_value("utah")
    for name in ("Federal zone", "You-Phase", "Federal zone"):
        shell.case_bar.format.select_value(name)
    type_scores("54-3\n")
    assert score_workspace.result_panel.headline_label.text() == "DECEPTION INDICATED"
    assert read_preferences().create_case().series[0].protocol.name == "Federal zone comparison"


def test_default_protocol_is_stored_per_format_and_scale(shell, dialog_driver):
    def choose_protocol(dialog):
        next(
            radio_button
            for protocol, radio_button in dialog.protocol_buttons.items()
            if protocol.rule == "gtr"
        ).click()
        accept_as_default(dialog)

    dialog_driver.form_handlers += [choose_protocol, accept_preselected, accept_preselected]
    case_bar = shell.case_bar
    case_bar.format.select_value("You-Phase")
    case_bar.system.select_value("utah")
    case_bar.system.select_value("ess")
    case_bar.format.select_value("DLST")
    case_bar.format.select_value("You-Phase")
    assert (shell.document.series.protocol.name, dialog_driver.form_handlers) == (
        "Raskin ESS grand total",
        [],
    )


def test_cancel_leaves_case_unchanged(shell, dialog_driver):
    original_case = shell.document.case
    dialog_driver.form_handlers.append(lambda dialog: dialog.reject())
    shell.case_bar.format.select_value("DLST")
    assert (shell.document.case, shell.case_bar.format.get_value()) == (
        original_case,
        "Utah four-question",
    )


def test_question_count_change_selects_published_protocol(shell, dialog_driver):
    dialog_driver.form_handlers.append(lambda dialog: dialog.issue_buttons["single"].click())
    shell.case_bar.format.select_value("AFMGQT")
    assert shell.document.series.protocol.name == "Raskin ESS two-stage"
    shell.show_workspace("details").tabs.current_page.questions.question_count.select_value(3)
    assert shell.document.series.protocol.name == "ESS-Multinomial two-stage"


def test_dialog_has_no_preselection_without_published_protocol(shell, dialog_driver):
    def choose_protocol(dialog):
        dialog.accept_button.click()
        assert dialog_driver.messages == ["Choose one of the protocols."]
        assert not any("%" in text for text in get_label_texts(dialog))
        next(iter(dialog.protocol_buttons.values())).click()

    dialog_driver.form_handlers.append(choose_protocol)
    shell.case_bar.system.select_value("three-position")
    assert shell.document.series.protocol.system == "three-position"


def test_protocol_planned_for_four_questions_is_rejected_for_two(
    shell, dialog_driver, trigger_menu_action
):
    planned_options = ProtocolOptions(
        name="Ours", system="ess", rule="gtr", cutscores=Cutscores(-5, 5), planned_question_count=4
    )
    saved_options = save_protocol(planned_options)

    def assert_plan_not_listed(dialog):
        assert "Ours" not in [protocol.name for protocol in dialog.protocol_buttons]

    dialog_driver.form_handlers += [
        assert_plan_not_listed,
        lambda dialog: dialog.form.named_protocol.select_value(saved_options),
    ]
    shell.case_bar.format.select_value("You-Phase")
    trigger_menu_action("choose_protocol")
    assert '"Ours" was planned for 4 questions' in dialog_driver.messages[-1]
    assert shell.document.series.protocol.name == "ESS-Multinomial two-stage"


def test_protocol_dialog_scale_change_uses_format_protocol(
    shell, dialog_driver, trigger_menu_action
):
    dialog_driver.form_handlers += [
        accept_preselected,
        lambda dialog: dialog.form.system.select_value("utah"),
    ]
    shell.case_bar.format.select_value("Federal zone")
    trigger_menu_action("choose_protocol")
    assert shell.document.series.protocol.name == "Federal zone comparison"


def test_protocol_dialog_issue_change_uses_format_protocol(
    shell, dialog_driver, trigger_menu_action
):
    dialog_driver.form_handlers.append(lambda dialog: dialog.form.issue.select_value("multiple"))
    trigger_menu_action("choose_protocol")
    assert shell.document.series.protocol.name == "ESS-Multinomial subtotal"


def test_protocol_dialog_spin_boxes_keep_height_with_scored_sheet(
    type_scores, dialog_driver, trigger_menu_action, qapp
):
    def check_heights(dialog):
        for rule in ("tsr", "ssr", "federal"):
            dialog.form.rule.select_value(rule)
            qapp.processEvents()
            spin_boxes = [
                spin_box
                for spin_box in dialog.findChildren(QAbstractSpinBox)
                if spin_box.isVisible()
            ]
            assert spin_boxes
            assert all(spin_box.height() >= spin_box.sizeHint().height() for spin_box in spin_boxes)
            assert dialog.height() >= dialog.heightForWidth(dialog.width())

    type_scores("1")
    dialog_driver.form_handlers.append(check_heights)
    trigger_menu_action("choose_protocol")
