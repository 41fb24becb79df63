"""Tests that only an explicit request changes the default format, protocol or layout."""

import json
from copy import replace

import pytest
from PySide6.QtCore import Qt

from gui.window.launch import open_main_window
from scoring.cases.preferences import SeriesDefaults, read_preferences, salvage_preferences

FACTORY_PROTOCOL = "ESS, two-stage rule, alphas .05/.05, cutscores -4, +5, -10"
RELEASE_2_PROTOCOL_OPTIONS = {
    "system": "ess",
    "rule": "tsr",
    "alphas": {"deceptive": 0.05, "truthful": 0.1},
}
RELEASE_2_PREFERENCES = {
    "examiner": "Invented Examiner",
    "paper": "a4",
    "habits": {
        "format": "Utah four-question",
        "labels": ["R1", "R2", "R3", "R4"],
        "level": "question",
        "direction": "down",
        "choice": RELEASE_2_PROTOCOL_OPTIONS,
        "answers": [{"format": "utah-4", "questions": 4, "choice": RELEASE_2_PROTOCOL_OPTIONS}],
    },
}


def set_truthful_alpha(dialog):
    dialog.form.alphas[1].setValue(0.1)


@pytest.mark.parametrize("undo", [True, False])
def test_changed_alpha_does_not_affect_next_case(
    shell, score_workspace, type_scores, dialog_driver, trigger_menu_action, undo
):
    dialog_driver.form_handlers.append(set_truthful_alpha)
    trigger_menu_action("choose_protocol")
    assert shell.document.series.protocol.cutscores.truthful == 2
    if undo:
        trigger_menu_action("undo")
    dialog_driver.answers.append("discard")
    trigger_menu_action("new_case")
    type_scores("1110" + "0" * 32)
    assert score_workspace.result_panel.headline_label.text() == "INCONCLUSIVE"
    assert str(read_preferences().create_case().series[0].protocol) == FACTORY_PROTOCOL


def test_format_scale_and_layout_changes_leave_defaults_unchanged(
    shell, score_workspace, dialog_driver
):
    dialog_driver.form_handlers += [lambda _: None] * 2
    shell.case_bar.format.select_value("Federal zone")
    shell.case_bar.system.select_value("utah")
    score_workspace.editor.vasomotor.click()
    score_workspace.editor.level.select_value("subtotal")
    assert shell.document.series.protocol.name == "Federal zone comparison"
    assert (
        shell.preferences.series_defaults == read_preferences().series_defaults == SeriesDefaults()
    )


def test_protocol_dialog_sets_default_when_box_is_checked(
    shell, dialog_driver, trigger_menu_action
):
    dialog_driver.form_handlers.append(
        lambda dialog: (set_truthful_alpha(dialog), dialog.use_as_default.click())
    )
    trigger_menu_action("choose_protocol")
    assert read_preferences().create_case().series[0].protocol.cutscores.truthful == 2


def test_menu_command_sets_default_and_preferences_restore_it(
    shell, score_workspace, dialog_driver, trigger_menu_action
):
    dialog_driver.form_handlers += [
        lambda _: None,
        lambda dialog: dialog.restore_defaults_button.click(),
    ]
    shell.case_bar.format.select_value("DLST")
    score_workspace.editor.two_pneumos.click()
    dialog_driver.answers.append(True)
    trigger_menu_action("set_series_defaults")
    series = read_preferences().create_case().series[0]
    assert (series.format, series.sheet.sensors[0]) == ("DLST", "upper")
    trigger_menu_action("edit_preferences")
    assert read_preferences().series_defaults == SeriesDefaults()


def test_release_2_preferences_load_with_protocol_unconfirmed(user_directory):
    (user_directory / "preferences.json").write_text(json.dumps(RELEASE_2_PREFERENCES))
    preferences, lost_names = salvage_preferences()
    assert (preferences.examiner, preferences.paper, lost_names) == ("Invented Examiner", "a4", [])
    assert preferences.series_defaults == SeriesDefaults(level="question", direction="down")
    assert preferences.unconfirmed_defaults.protocol_options.alphas.truthful == 0.1


@pytest.mark.parametrize(("button_name", "expected"), [("accept_button", 2), ("dismiss_button", 5)])
def test_banner_offers_release_2_protocol_until_answered(
    shell, user_directory, button_name, expected
):
    (user_directory / "preferences.json").write_text(json.dumps(RELEASE_2_PREFERENCES))
    window = open_main_window(windows=shell.windows)
    window.set_preferences(theme="light")
    assert read_preferences().unconfirmed_defaults is not None
    banner = window.get_workspace("score").defaults_banner
    assert banner.isVisible()
    assert "alphas .05/.10" in banner.text.text()
    assert str(window.document.series.protocol) == FACTORY_PROTOCOL
    getattr(banner, button_name).click()
    assert not banner.isVisible()
    assert window.document.series.protocol.cutscores.truthful == expected
    assert read_preferences().create_case().series[0].protocol.cutscores.truthful == expected
    assert read_preferences().unconfirmed_defaults is None


@pytest.mark.parametrize(
    ("control_name", "value"), [("format", "AFMGQT"), ("format", ""), ("system", "utah")]
)
def test_scored_sheet_asks_before_default_protocol_applies(
    shell, type_scores, dialog_driver, control_name, value
):
    series = shell.document.series
    series_defaults = SeriesDefaults().with_series_settings(replace(series, format="AFMGQT"))
    series_defaults = series_defaults.with_series_settings(
        replace(series, protocol=series.protocol.with_system("utah"))
    )
    shell.set_preferences(series_defaults=series_defaults)
    type_scores("1111" + "0" * 32)
    original_case, control = shell.document.case, getattr(shell.case_bar, control_name)
    dialog_driver.answers += [None, True]
    control.select_value(value)
    assert shell.document.case == original_case
    assert FACTORY_PROTOCOL in dialog_driver.messages[0]
    control.select_value(value)
    assert (control.get_value(), dialog_driver.answers) == (value, [])


def test_enter_cancels_format_dialog_of_scored_sheet(shell, type_scores, dialog_driver, qtbot):
    type_scores("1111")
    dialog_driver.form_handlers.append(lambda dialog: qtbot.keyClick(dialog, Qt.Key.Key_Enter))
    shell.case_bar.system.select_value("utah")
    assert (shell.document.series.protocol.system, dialog_driver.form_handlers) == ("ess", [])


@pytest.mark.parametrize("text", [".75", "10", "0,10", "x"])
def test_protocol_dialog_rejects_invalid_alpha(
    shell, dialog_driver, trigger_menu_action, qtbot, text
):
    def type_alphas(dialog):
        spin_box = dialog.form.alphas[1]
        for typed_text in (text, ".10"):
            assert shell.document.series.protocol.alphas.truthful == 0.05
            spin_box.selectAll()
            qtbot.keyClicks(spin_box, typed_text)
            qtbot.keyClick(spin_box, Qt.Key.Key_Enter)

    dialog_driver.form_handlers.append(type_alphas)
    trigger_menu_action("choose_protocol")
    assert dialog_driver.messages[0].startswith(f'Truthful alpha: "{text}" is not a number from')
    assert shell.document.series.protocol.alphas.truthful == 0.1
