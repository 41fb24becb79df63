import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from main import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are written for a POSIX shell")
def test_manual_commands_succeed(tmp_path, manual_scripts):
    shutil.copytree(ROOT / "resources" / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert len(manual_scripts) > 5
    for page, script in manual_scripts.items():
        if page != "cues.md" or find_spec("parselmouth"):
            process = subprocess.run(
                ["bash", "-ec", script],
                cwd=tmp_path,
                env={**os.environ, "PATH": path},
                capture_output=True,
                text=True,
            )
            assert process.returncode == 0, f"{page}: {process.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_link_targets_exist(page):
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_manual_lists_every_page_and_command():
    index = (ROOT / "docs" / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"({page.name})" not in index] == ["README.md"]
    reference = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    assert [command for command in COMMANDS if f"| `{command}" not in reference] == []
