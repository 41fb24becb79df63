"""The result of a command, and the exit statuses."""

from collections.abc import Mapping
from typing import NamedTuple

EXIT_PARTIAL_FAILURE = 1
"""The exit status of a command that completed except for the items that it reports."""


class CommandOutput(NamedTuple):
    """The result of a command: text, one JSON object and an exit status."""

    text: str
    data: Mapping[str, object]
    status: int = 0
