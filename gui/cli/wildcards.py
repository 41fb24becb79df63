"""Wildcard expansion for Windows, where cmd and PowerShell leave it to the program."""

import glob
from argparse import ArgumentParser, Namespace
from pathlib import Path

from scoring.common.errors import InputError


def expand_wildcards(parser: ArgumentParser, options: Namespace) -> None:
    """Replace each positional path in `options` that has * or ? with its matches.

    Options are never expanded, since they name outputs or hold text.
    """
    for action in parser._actions:
        value = getattr(options, action.dest, None)
        if action.option_strings:
            continue
        if isinstance(value, list) and all(isinstance(item, Path) for item in value):
            setattr(options, action.dest, [match for path in value for match in _expand_path(path)])
        elif isinstance(value, Path):
            if len(matches := _expand_path(value)) > 1:
                raise InputError(f"{value} matches {len(matches):,} files. Give only one.")
            setattr(options, action.dest, matches[0])


def _expand_path(path: Path) -> list[Path]:
    pattern = str(path).removeprefix(path.anchor)  # The anchor may begin with \\?\.
    if "*" not in pattern and "?" not in pattern:
        return [path]
    # Brackets are ordinary characters in Windows file names.
    matches = glob.glob(pattern.replace("[", "[[]"), root_dir=path.anchor or None)  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {path}.")
    return [Path(path.anchor, match) for match in sorted(matches, key=str.casefold)]
