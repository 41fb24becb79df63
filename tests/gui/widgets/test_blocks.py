from PySide6.QtWidgets import QLabel, QWidget

from gui.reports.content.blocks import Banner, KeyValueList, PrintOnly, Signatures
from gui.widgets.block_view import BlockView
from gui.widgets.table_view import TableView
from scoring.tables.table import Table


def get_visible_texts(view):
    view.layout().activate()
    labels = [label for label in view.findChildren(QLabel) if label.isVisibleTo(view)]
    return sorted(label.text() for label in labels)


def build_blocks(total):
    table = Table("Sums", ["Total"], [[total]])
    return [Banner("<b>DI</b>", f"Total {total}"), KeyValueList([("Rule", str(total))]), table]


def test_block_view_reuses_widgets_for_same_block_types(qtbot):
    qtbot.addWidget(view := BlockView())
    view.show_blocks(build_blocks(-10))
    original_widgets = view.findChildren(QWidget)
    view.show_blocks(build_blocks(-9))
    assert view.findChildren(QWidget) == original_widgets
    assert get_visible_texts(view) == ["-9", "<b>DI</b>", "Rule", "Sums", "Total -9"]
    assert view.findChild(TableView).table.rows == [[-9]]


def test_block_view_removes_previous_blocks(qtbot):
    qtbot.addWidget(view := BlockView())
    view.show_blocks(build_blocks(-10))
    view.show_blocks(["No result yet", "", PrintOnly(["Limits"]), Signatures(["Examiner"])])
    assert (get_visible_texts(view), view.findChild(TableView)) == (["No result yet"], None)
