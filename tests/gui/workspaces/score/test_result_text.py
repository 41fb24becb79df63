import pytest

from gui.widgets.layouts import TextScrollArea
from scoring.cases.examples import load_example_cases
from tests.support.waiting import wait_for_layout


@pytest.mark.parametrize("size", [(1280, 680), (960, 480)])
def test_result_text_height_is_multiple_of_line_height(shell, size):
    shell.resize(*size)
    panel = shell.get_workspace("score").result_panel
    for example in load_example_cases().values():
        shell.document.load(example.build_case())
        wait_for_layout(shell)
        for text_area in panel.findChildren(TextScrollArea):
            line_height, scroll_bar = (
                text_area.verticalScrollBar().singleStep(),
                text_area.verticalScrollBar(),
            )
            assert (
                text_area.viewport().height() % line_height
                == scroll_bar.maximum() % line_height
                == 0
            )
            assert scroll_bar.maximum() == 0 or size[0] < 1280


def test_long_notice_scrolls_by_whole_lines(shell, qtbot):
    shell.document.load(next(iter(load_example_cases().values())).build_case())
    panel = shell.get_workspace("score").result_panel
    panel.notices_label.setText("An invented remark. " * 200)
    panel.notices_label.show()
    text_area = next(
        candidate
        for candidate in panel.findChildren(TextScrollArea)
        if candidate.isAncestorOf(panel.summary_label)
    )
    scroll_bar = text_area.verticalScrollBar()
    qtbot.waitUntil(lambda: scroll_bar.maximum() > 0)
    scroll_bar.setValue(3 * scroll_bar.singleStep() + 5)
    assert scroll_bar.value() == 3 * scroll_bar.singleStep()
    assert panel.notices_label.y() % scroll_bar.singleStep() == 0
