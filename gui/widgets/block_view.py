"""Views of report blocks. They reuse their widgets, so they can update on every keystroke."""

from collections.abc import Callable, Iterable
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QLabel, QWidget

from gui.reports.content.blocks import (
    Banner,
    Block,
    BoldParagraph,
    FigureRow,
    Heading,
    KeyValueList,
    SmallPrint,
    Subheading,
)
from gui.reports.content.figure import Figure
from gui.widgets.controls import LabelRole, create_label, set_label_text
from gui.widgets.layouts import create_card, create_column, create_container, create_row
from gui.widgets.plots.figure_view import FigureView
from gui.widgets.table_view import TableView
from scoring.tables.table import Table

_PIXELS_PER_POINT = 1.25


class TableBlockView(QWidget):
    """A full-height table with its title and notes.

    Each row's explanation is its tooltip. With `show_explanations`, it is also listed below.
    """

    def __init__(self, *title_widgets: QWidget, show_explanations: bool = False) -> None:
        super().__init__()
        self._show_explanations = show_explanations
        self._title, self._notes = create_label(role="heading"), create_label(role="muted")
        self.view = TableView(fit_height=True)
        self.view.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        heading = create_row((self._title, 1), *title_widgets)
        self.setLayout(create_column(heading, self.view, self._notes, spacing=4))

    def show_table(self, table: Table) -> None:
        set_label_text(self._title, table.title)
        self.view.setAccessibleName(table.title or ", ".join(table.header))
        self.view.show_table(table)
        set_label_text(
            self._notes,
            "\n".join([*table.notes, *table.labeled_explanations * self._show_explanations]),
        )


class CaptionedFigureView(QWidget):
    """A figure with its description as a caption."""

    def __init__(self, height: int = 0) -> None:
        super().__init__()
        self.view, self._caption = FigureView(), create_label(role="muted")
        self.view.setFixedHeight(height)
        self.setLayout(create_column(self.view, self._caption, None, spacing=2))

    def show_figure(self, figure: Figure) -> None:
        self.view.show_figure(figure)
        self._caption.setText(figure.description)


class _RecyclingView(QWidget):
    """A row or column that reuses its child widgets when it is repopulated."""

    def __init__(self, layout: QBoxLayout) -> None:
        super().__init__()
        self.setLayout(layout)
        self._layout = layout
        self._widgets: list[tuple[object, QWidget]] = []
        self._used_count = 0

    def _acquire_widget[W: QWidget](
        self, kind: object, factory: Callable[[], W], stretch: int = 0
    ) -> W:
        """Return the widget at the next index, inserting a new one unless it is of `kind`."""
        index, self._used_count = self._used_count, self._used_count + 1
        if index == len(self._widgets) or self._widgets[index][0] != kind:
            self._widgets.insert(index, (kind, factory()))
            self._layout.insertWidget(index, self._widgets[index][1], stretch)
            self._widgets[index][1].show()
        return cast(W, self._widgets[index][1])

    def _remove_unused_widgets(self) -> None:
        for _, widget in self._widgets[self._used_count :]:
            widget.setParent(None)
            widget.deleteLater()
        self._widgets, self._used_count = self._widgets[: self._used_count], 0


class _PlotRow(_RecyclingView):
    def __init__(self) -> None:
        super().__init__(create_row(spacing=16))

    def show_plots(self, plots: FigureRow) -> None:
        for figure in plots.figures:
            plot = self._acquire_widget(CaptionedFigureView, CaptionedFigureView, 1)
            plot.view.setFixedHeight(round(_PIXELS_PER_POINT * plots.height))
            plot.show_figure(figure)
        self._remove_unused_widgets()


class _FactList(_RecyclingView):
    def __init__(self) -> None:
        super().__init__(create_column(spacing=4))

    def show_facts(self, facts: KeyValueList) -> None:
        max_name_width = max(
            (self.fontMetrics().horizontalAdvance(name) for name, _ in facts.pairs), default=0
        )
        for pair in facts.pairs:
            row_widget = self._acquire_widget(
                KeyValueList,
                lambda: create_container(
                    create_row(create_label(role="muted"), (create_label(), 1))
                ),
            )
            for label_widget, text in zip(row_widget.findChildren(QLabel), pair, strict=True):
                label_widget.setAlignment(Qt.AlignmentFlag.AlignTop)
                label_widget.setText(text)
            row_widget.findChildren(QLabel)[0].setFixedWidth(max_name_width + 4)
        self._remove_unused_widgets()


class BlockView(_RecyclingView):
    """A column of blocks. Print-only blocks are omitted."""

    def __init__(self, *, show_explanations: bool = False) -> None:
        super().__init__(create_column())
        self._show_explanations = show_explanations

    def show_blocks(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            match block:
                case str():
                    self._add_label(block, "body")
                case Heading() | Subheading() | BoldParagraph():
                    self._add_label(block.text, "heading")
                case SmallPrint():
                    self._add_label(block.text, "muted")
                case Banner():
                    self._add_label(block.headline, "title")
                    self._add_label(block.body, "body")
                case KeyValueList():
                    self._acquire_widget(KeyValueList, _FactList).show_facts(block)
                case Table():
                    self._acquire_widget(
                        Table, lambda: TableBlockView(show_explanations=self._show_explanations)
                    ).show_table(block)
                case FigureRow():
                    self._acquire_widget(FigureRow, _PlotRow).show_plots(block)
        self._remove_unused_widgets()

    def _add_label(self, text: str, role: LabelRole) -> None:
        if text:
            self._acquire_widget(role, lambda: create_label(role=role)).setText(text)


class CardListView(_RecyclingView):
    """Blocks grouped into cards. A heading, a table or a sequence of plots starts a new card."""

    def __init__(self) -> None:
        super().__init__(create_column())

    def show_blocks(self, blocks: Iterable[Block]) -> None:
        groups: list[list[Block]] = []
        for block in blocks:
            previous = groups[-1][-1] if groups else None
            continues_group = isinstance(previous, Heading) or (
                isinstance(previous, FigureRow) and isinstance(block, FigureRow)
            )
            if previous is None or (
                isinstance(block, Heading | Table | FigureRow) and not continues_group
            ):
                groups.append([])
            groups[-1].append(block)
        for group in groups:
            panel = self._acquire_widget(BlockView, lambda: create_card(BlockView()))
            panel.findChildren(BlockView)[0].show_blocks(group)
        self._remove_unused_widgets()
