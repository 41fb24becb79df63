"""Tests of Windows wildcard expansion, NUL input and running without a console."""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import pytest

from gui.cli.wildcards import expand_wildcards
from scoring.common.errors import InputError
from scoring.store.case_file import write_case
from tests.conftest import ROOT
from tests.support.cases import build_case
from tests.support.windows_calls import windows_only


@pytest.fixture
def parse_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("[2027]").mkdir()
    for name in ("B.csv", "a.csv", ".hidden.csv", "c.txt", "[2027]/d.csv"):
        Path(name).touch()
    parser = ArgumentParser()
    parser.add_argument("case", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--output", type=Path)

    def parse_and_expand(*arguments):
        expand_wildcards(parser, options := parser.parse_args(arguments))
        return options

    return parse_and_expand


def test_expand_wildcards_sorts_matches_and_leaves_options(parse_arguments, tmp_path):
    patterns = ("*.csv", "absent", str(tmp_path / "[2027]" / "?.csv"))
    options = parse_arguments("*.txt", *patterns, "--output", "*.txt")
    assert (options.case, options.output) == (Path("c.txt"), Path("*.txt"))
    assert options.files == [*map(Path, ("a.csv", "B.csv", "absent")), tmp_path / "[2027]/d.csv"]


@pytest.mark.parametrize(
    ("pattern", "message"), [("*.csv", "matches 2 files"), ("*.pdf", "No file matches")]
)
def test_expand_wildcards_rejects_wrong_match_count(parse_arguments, pattern, message):
    with pytest.raises(InputError, match=message):
        parse_arguments(pattern)


@windows_only
def test_attach_expands_wildcards(run_cli, tmp_path):
    write_case(path := tmp_path / "a.cutscore", build_case())
    for name in ("one.txt", "two.txt"):
        (tmp_path / name).write_text(name)
    attachments = run_cli("attach", path, tmp_path / "*.txt", "--json").json["attachments"]
    assert [attachment["name"] for attachment in attachments] == ["one.txt", "two.txt"]


def test_command_with_null_input_does_not_wait_for_passphrase(tmp_path):
    command = [sys.executable, ROOT / "main.py", "protect", tmp_path]
    process = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )
    assert (process.returncode, "Run it in a terminal, or set" in process.stderr) == (2, True)


@windows_only
@pytest.mark.parametrize(("command", "expected_count"), [("open", 1), ("score", 0)])
def test_program_without_console_shows_error_only_for_open(monkeypatch, command, expected_count):
    from main import main
    from scoring.common import windows_api

    messages = []
    monkeypatch.setattr(windows_api, "show_error_box", messages.append)
    monkeypatch.setattr(sys, "stderr", None)
    assert main([command, "absent.cutscore"]) == 2
    assert ["absent.cutscore" in message for message in messages] == [True] * expected_count
