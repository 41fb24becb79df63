"""Tabs whose pages are built when they are first shown."""

from collections.abc import Callable, Mapping
from typing import cast, override

from PySide6.QtCore import QEvent, QSize, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from gui.widgets.layouts import create_column, create_container


class LazyTabs(QTabWidget):
    def __init__(self, pages: Mapping[str, Callable[[], QWidget]]) -> None:
        super().__init__()
        self._builders = list(pages.values())
        self.built_pages: dict[Callable[[], QWidget], QWidget] = {}
        self._minimum_size = QSize()
        for name in pages:
            layout = create_column()
            layout.setContentsMargins(0, 8, 0, 0)
            self.addTab(create_container(layout), name)
        self.currentChanged.connect(self._build_page)
        self._build_page(0)

    @property
    def current_page(self) -> QWidget:
        return self.built_pages[self._builders[self.currentIndex()]]

    def show_page[W: QWidget](self, factory: Callable[[], W]) -> W:
        """Select and return the page that `factory` creates."""
        self.setCurrentIndex(self._builders.index(factory))
        return cast(W, self.current_page)

    @override
    def event(self, event: QEvent) -> bool:
        """Ignore layout requests that leave the minimum size unchanged.

        Otherwise Qt repaints the whole page whenever the text of one label changes.
        """
        if event.type() == QEvent.Type.LayoutRequest:
            previous_size, self._minimum_size = self._minimum_size, self.minimumSizeHint()
            if previous_size == self._minimum_size:
                return True
        return super().event(event)

    def _build_page(self, index: int) -> None:
        factory, container = self._builders[index], self.widget(index)
        layout = container.layout() if container else None
        if factory not in self.built_pages and layout is not None:
            self.built_pages[factory] = factory()
            layout.addWidget(self.built_pages[factory])
            self.built_pages[
                factory
            ].show()  # Show now, so that `show_page` returns a refreshed page.


class LivePage(QWidget):
    """A page that calls `refresh` on each signal while visible, or else when it is next shown."""

    def __init__(self, *signals: SignalInstance) -> None:
        super().__init__()
        self._is_stale = True
        for signal in signals:
            signal.connect(self._refresh_if_visible)

    def refresh(self) -> None:
        raise NotImplementedError

    def _refresh_if_visible(self) -> None:
        self._is_stale = not self.isVisible()
        if not self._is_stale:
            self.refresh()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._is_stale:
            self._is_stale = False
            self.refresh()
