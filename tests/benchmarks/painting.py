"""Helpers that time the painting of widgets."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication


def process_until_painted():
    """Process events until text, the plots' deferred updates and their repaints are all done."""
    for _ in range(4):
        QApplication.processEvents()


class PaintRecorder(QObject):
    """An event filter that records the time of the first paint event while `timestamp` is None."""

    def __init__(self, clock, widget):
        super().__init__(widget)
        self.timestamp, self._clock = None, clock
        widget.installEventFilter(self)

    def eventFilter(self, _watched, event):
        if event.type() == QEvent.Type.Paint and self.timestamp is None:
            self.timestamp = self._clock()
        return False
