"""The result of running the command line."""

import json
from typing import NamedTuple


class CliResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.exit_code in (0, 1), self.stderr
        return json.loads(self.stdout)
