"""A guard that stops Python exceptions from propagating into Qt.

An exception raised in a method that Qt called, such as `showEvent` or a model's `data`, stays
pending while Qt calls other methods, which can cause a segmentation fault.
"""

import sys
from collections.abc import Callable
from enum import Flag
from functools import partial, wraps
from types import FunctionType
from typing import get_type_hints

from PySide6.QtCore import QObject, QRectF, QSize
from PySide6.QtWidgets import QGraphicsItem


def guard_overrides() -> None:
    """Wrap Qt overrides in classes defined later, to pass exceptions to `sys.excepthook`."""
    for root in (QObject, QGraphicsItem):
        setattr(root, "__init_subclass__", classmethod(partial(_guard_class, root)))  # noqa: B010


def _guard_class(root: type, subclass: type) -> None:
    super(root, subclass).__init_subclass__()  # type: ignore[arg-type]
    methods = {
        name: member for name, member in vars(subclass).items() if isinstance(member, FunctionType)
    }
    if subclass.__module__.startswith("pyqtgraph"):
        # Inspecting the Qt bases of every pyqtgraph class would slow startup.
        names = [name for name in methods if name.endswith(("paint", "Event"))]
    else:
        qt_bases = [base for base in subclass.__mro__ if base.__module__.startswith("PySide6")]
        public_names = (name for name in methods if not name.startswith("_"))
        names = [name for name in public_names if any(hasattr(base, name) for base in qt_bases)]
    for name in names:
        setattr(subclass, name, _guard_method(methods[name]))


def _guard_method(method: Callable[..., object]) -> Callable[..., object]:
    @wraps(method)
    def call_method(*arguments: object, **keywords: object) -> object:
        try:
            return method(*arguments, **keywords)
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        # Qt requires a return value of the declared type, so return its default value.
        return_type = get_type_hints(method).get("return")
        if isinstance(return_type, type) and issubclass(return_type, Flag):
            return return_type(0)
        return return_type() if return_type in (bool, int, str, QSize, QRectF) else None

    return call_method
