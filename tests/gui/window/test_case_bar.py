import pytest

from tests.support.tabs import open_tab


@pytest.mark.parametrize(
    ("tab", "is_visible"),
    [("Sensitivity check", True), ("Audit a report", False), ("Annual report", False)],
)
def test_case_bar_is_visible_only_on_tabs_about_open_case(shell, tab, is_visible):
    open_tab(shell.show_workspace("review").tabs, tab)
    assert shell.case_bar.isVisible() == is_visible
    shell.show_workspace("details")
    assert shell.case_bar.isVisible()
    shell.show_workspace("review")
    assert shell.case_bar.isVisible() == is_visible


@pytest.mark.parametrize(
    "command", ["choose_protocol", "record_conclusion", "remove_series", "undo"]
)
def test_command_displays_hidden_case_before_editing_it(
    shell, trigger_menu_action, dialog_driver, command
):
    trigger_menu_action("add_series")
    open_tab(shell.show_workspace("review").tabs, "Audit a report")
    active_workspaces = []
    shell.document.changed.connect(lambda: active_workspaces.append(shell.current_workspace))
    dialog_driver.form_handlers.append(
        lambda dialog: (active_workspaces.append(shell.current_workspace), dialog.reject())
    )
    trigger_menu_action(command)
    assert set(active_workspaces) == {"score"}


def test_case_bar_shows_file_name_when_case_has_no_number(
    shell, dialog_driver, trigger_menu_action, tmp_path
):
    dialog_driver.paths.append(tmp_path / "Tuesday.cutscore")
    trigger_menu_action("save")
    assert shell.case_bar._number_label.text() == "Tuesday"
