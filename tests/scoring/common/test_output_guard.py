import errno
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import main
from gui.cli.output import CommandOutput
from scoring.common.errors import InputError
from scoring.common.output_guard import stat_if_exists
from scoring.common.storage import write_atomically
from scoring.store.case_file import write_case
from tests.conftest import ROOT
from tests.support.cases import build_case

EXAMPLES_DIRECTORY = ROOT / "resources" / "examples"
PDF_HEADER = b"%PDF-1.4"


@pytest.fixture
def case_directory(tmp_path, run_cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_case(Path("a.cutscore"), build_case())
    Path("sheet.csv").write_bytes((EXAMPLES_DIRECTORY / "sheet.csv").read_bytes())
    run_cli("blind", "a.cutscore", "-o", "copy.cutscore-review")
    rescore_arguments = ("copy.cutscore-review", "sheet.csv", "--reviewer", "R")
    assert run_cli("rescore", *rescore_arguments, "-o", "returned.cutscore-review").exit_code == 0
    for name in ("case.json", "case.csv", "case.pdf"):
        Path(name).write_bytes(Path("a.cutscore").read_bytes())
    Path("review.pdf").write_bytes(Path("returned.cutscore-review").read_bytes())
    return tmp_path


def read_directory_contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        "report a.cutscore -o returned.cutscore-review",
        "report a.cutscore -o review.pdf",
        "report a.cutscore -o case.pdf",
        "report a.cutscore -o sheet.csv",
        "report a.cutscore -o new.cutscore",
        "export a.cutscore -o case.csv",
        "validate TABLE --label truth --model lda --save a.cutscore",
        "validate TABLE --label truth --model lda --save case.json",
        "blind a.cutscore -o new.cutscore",
        "blind a.cutscore -o sheet.csv",
        "blind a.cutscore -o returned.cutscore-review",
        "blind a.cutscore -o .cutscore-lock",
        "rescore copy.cutscore-review sheet.csv --reviewer R -o copy.cutscore-review",
        "import sheet.csv --system ess -o new.pdf",
        "import sheet.csv --system ess -o new.cutscore-review",
        "batch sheet.csv --system ess -o sheet.csv",
    ],
)
def test_command_with_unsafe_output_path_changes_no_file(case_directory, run_cli, command):
    before = read_directory_contents(case_directory)
    arguments = [
        EXAMPLES_DIRECTORY / "invented-statements.csv" if w == "TABLE" else w
        for w in command.split()
    ]
    run = run_cli(*arguments)
    assert (run.exit_code, "--help" in run.stderr, read_directory_contents(case_directory)) == (
        2,
        False,
        before,
    )


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("case.pdf", PDF_HEADER, "is a case file"),
        ("review.pdf", PDF_HEADER, "a review"),
        ("sheet.csv", b"1,2", "also an input"),
        (".cutscore-key", PDF_HEADER, "own files"),
        ("new.xlsx", PDF_HEADER, "another kind"),
        ("new.CUTSCORE", b'{"mean": 1}', "another kind"),
    ],
)
def test_output_guard_applies_to_command_without_checks(
    case_directory, run_cli, monkeypatch, name, data, expected_message
):
    def add_options(parser):
        parser.add_argument("source", type=Path)
        parser.add_argument("--into", type=Path)

    def run_command(options):
        write_atomically(options.into, data)
        return CommandOutput("", {})

    command = SimpleNamespace(add_options=add_options, run_command=run_command)
    monkeypatch.setitem(sys.modules, "gui.cli.commands.careless", command)
    monkeypatch.setitem(main.COMMANDS, "careless", "")
    before = read_directory_contents(case_directory)
    assert (
        expected_message in run_cli("careless", case_directory / "sheet.csv", "--into", name).stderr
    )
    assert read_directory_contents(case_directory) == before


def test_output_guard_allows_replacing_previous_output(case_directory, run_cli):
    Path("sheets").mkdir()
    Path("sheet.csv").rename("sheets/sheet.csv")
    for _ in range(2):
        assert run_cli("blind", "a.cutscore", "-o", "copy.cutscore-review").exit_code == 0
        assert run_cli("batch", "sheets", "--system", "ess", "-o", "sheets/out.csv").exit_code == 0


@pytest.mark.parametrize(
    ("code", "windows_code"), [(errno.EIO, None), (errno.EACCES, 5), (errno.ENOENT, 53)]
)
def test_write_treats_stat_failure_as_unreachable_not_missing(
    tmp_path, monkeypatch, code, windows_code
):
    assert stat_if_exists(tmp_path / "no folder" / "no file") is None
    error = OSError(code, os.strerror(code))
    error.winerror = windows_code

    def raise_error(*_arguments, **_keywords):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(Path, "stat", raise_error)
        with pytest.raises(InputError, match="cannot be reached"):
            write_atomically(tmp_path / "a.pdf", PDF_HEADER)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        ("batch", "share", "--system", "ess", "-o", "out.csv"),
        ("batch", "sheet.csv", "--system", "ess", "-o", "share/out.csv"),
        ("bootstrap", "share", "--questions", "4", "-o", "out.json"),
        ("bootstrap", "sheet.csv", "--system", "ess", "--questions", "4", "-o", "share/out.json"),
    ],
)
def test_command_reports_unresponsive_directory_as_unreachable(
    case_directory, run_cli, monkeypatch, arguments
):
    (case_directory / "share").mkdir()
    original_stat = Path.stat

    def fake_stat(path, **options):
        if path.name == "share":
            raise OSError(errno.ELOOP, "The share did not answer")
        return original_stat(path, **options)

    monkeypatch.setattr(Path, "stat", fake_stat)
    run = run_cli(*arguments)
    assert run.exit_code == 2
    assert "share cannot be reached: The share did not answer" in str(run)
