"""End-to-end tests of each installation method, outside the checkout and on a real X server."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from tests.support.end_to_end import SECRET_ENVIRONMENT, run_end_to_end_workflow
from tests.support.waiting import wait_until
from tests.support.x_server import run_x_server, wait_for_window

ROOT = Path(__file__).parent.parent.parent
FROZEN_DIRECTORY = ROOT / "dist" / "cutscore"
SHEET_KEYS = "-1000-20-220*1000010-2-20-10-1-11000-2000000-1"


def run_process(*command, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module", params=["wheel", "git", "frozen"])
def program(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    if request.param == "frozen":
        return (
            shutil.copytree(FROZEN_DIRECTORY, directory / "moved here", symlinks=True) / "cutscore"
        )
    run_process(sys.executable, "-m", "venv", "--without-pip", directory / "venv")
    pip = (sys._base_executable, "-m", "pip", "--python", directory / "venv" / "bin" / "python")
    source, constraint_args = f"git+{ROOT.as_uri()}", ()
    if request.param == "wheel":
        run_process(*pip, "wheel", "--no-deps", "--wheel-dir", directory, ROOT)
        (source,) = directory.glob("*.whl")
        constraint_args = ("-c", ROOT / "packaging" / "constraints.txt")
    run_process(*pip, "install", "--no-compile", *constraint_args, source)
    return directory / "venv" / "bin" / "cutscore"


@pytest.fixture
def x_display(monkeypatch):
    with run_x_server(monkeypatch):
        yield


def focus_window(title):
    """Focus the window with `title`, since there is no window manager to do so."""
    run_process("xdotool", "windowfocus", "--sync", wait_for_window(title))
    # A fixed delay: the other process gives no signal when it has handled the focus event.
    time.sleep(0.5)


def test_installed_cli_scores_and_reports(program, sheet_directory, tmp_path, read_pdf_pages):
    for name, system in (("workbook.xlsx", "essm"), ("european-excel.csv", "ess")):
        output = json.loads(
            run_process(
                program, "score", sheet_directory / name, "--system", system, "--json", cwd=tmp_path
            )
        )
        assert (output["series"][0]["result"], output["series"][0]["grand_total"]) == ("DI", -10)
    options = ("--system", "ess", "--examinee", "Łukasz Иван", "--agency", "محمد", "-o", "a.pdf")
    run_process(program, "report", sheet_directory / "sensors.csv", *options, cwd=tmp_path)
    assert "Łukasz Иван" in read_pdf_pages(tmp_path / "a.pdf")[0]


def test_installed_cli_produces_signed_pdf_and_word_letter(program, tmp_path):
    run_end_to_end_workflow(
        partial(run_process, program, cwd=tmp_path, env=os.environ | SECRET_ENVIRONMENT), tmp_path
    )


def test_installed_gui_exports_typed_sheet(
    program, x_display, tmp_path, user_directory, read_pdf_pages
):
    pdf = tmp_path / "typed.pdf"
    with subprocess.Popen([program], cwd=tmp_path) as process:
        try:
            focus_window("- Cutscore")
            run_process("xdotool", "type", "--", SHEET_KEYS)
            for workspace in "13456782":
                run_process("xdotool", "key", f"ctrl+{workspace}")
            run_process("xdotool", "key", "ctrl+e")
            focus_window("Export the report")
            run_process("xdotool", "key", "ctrl+a", "type", pdf)
            run_process("xdotool", "key", "Return")
            wait_until(pdf.exists)
            focus_window("- Cutscore")
            run_process("xdotool", "key", "F1")
            focus_window("Cutscore manual")
        finally:
            process.kill()
    assert "R1 -5, R2 -2, R3 -4 and R4 +1" in read_pdf_pages(pdf)[0]
    assert not (user_directory / "errors.log").exists()


def test_manual_commands_succeed_in_frozen_build(tmp_path, manual_scripts):
    shutil.copytree(ROOT / "resources" / "examples", tmp_path / "examples")
    environment = {**os.environ, "PATH": f"{FROZEN_DIRECTORY}{os.pathsep}{os.environ['PATH']}"}
    for page, script in manual_scripts.items():
        if page != "cues.md":
            run_process("bash", "-ec", script, cwd=tmp_path, env=environment)


def test_frozen_build_includes_notices_and_excludes_parselmouth():
    notices = (FROZEN_DIRECTORY / "THIRD-PARTY-NOTICES.txt").read_text()
    for name in ("PySide6", "numpy", "reportlab", "pypdfium2", "DejaVu", "GNU LESSER GENERAL"):
        assert name in notices
    for name in ("edfio", "python-docx", "lxml", "pyrage", "pyhanko", "cryptography", "certifi"):
        assert f"\n{name} " in notices.lower()
    assert not [path for path in FROZEN_DIRECTORY.rglob("*") if "parselmouth" in path.name]


def test_desktop_entry_references_executable(tmp_path):
    run_process(
        FROZEN_DIRECTORY / "add-to-desktop.sh", env={**os.environ, "XDG_DATA_HOME": str(tmp_path)}
    )
    entry = (tmp_path / "applications" / "cutscore.desktop").read_text()
    assert f'Exec="{FROZEN_DIRECTORY / "cutscore"}" open %f' in entry
    assert "*.cutscore" in (tmp_path / "mime" / "packages" / "cutscore-mime.xml").read_text()
