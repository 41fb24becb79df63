"""Functions that wait on a condition."""

import time


def wait_until(condition, timeout_seconds=60):
    """Poll `condition` and return its first truthy result. Qt events are not processed."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition is still false after {timeout_seconds} s"
        time.sleep(0.01)
    return result


def wait_for_layout(widget):
    """Process Qt events until a pass changes the geometry of no descendant of `widget`."""
    from PySide6.QtWidgets import QApplication, QWidget

    def get_geometries():
        return [child.geometry() for child in widget.findChildren(QWidget)]

    def is_layout_stable():
        previous_geometries = get_geometries()
        QApplication.processEvents()
        QApplication.sendPostedEvents()
        return get_geometries() == previous_geometries

    QApplication.processEvents()
    wait_until(is_layout_stable)
