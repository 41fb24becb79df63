import pytest


@pytest.fixture
def details_workspace(shell):
    return shell.show_workspace("details")


@pytest.fixture
def enter_text(qtbot):
    """Return a function that replaces a field's text and presses Tab."""

    def replace_text(widget, text):
        widget = widget.focusProxy() or widget
        assert widget.isVisible()
        widget.setFocus()
        widget.selectAll()
        qtbot.keyClicks(widget, f"{text}\t" if text else "\b\t")

    return replace_text


@pytest.fixture
def trigger_follow_up(shell):
    """Return a function that triggers an action in the Score workspace's Follow up menu."""

    def trigger_action(text_prefix):
        menu = shell.show_workspace("score").follow_up_button.menu()
        menu.aboutToShow.emit()
        next(action for action in menu.actions() if action.text().startswith(text_prefix)).trigger()

    return trigger_action
