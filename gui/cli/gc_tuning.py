"""Garbage collector tuning for fast startup and large batches."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_GC_THRESHOLD = 20_000
"""Generation 0 threshold. At Python's 700, collection takes a tenth of a large batch's time."""


@contextmanager
def pause_gc() -> Iterator[None]:
    """Disable garbage collection while creating long-lived objects, then freeze them.

    Scanning modules and the window, during creation and at exit, would take a fifth of a short
    command's time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_GC_THRESHOLD)
        gc.enable()
