import subprocess
import sys

from tests.conftest import ROOT


def test_random_walk_finds_no_errors_or_wrong_results(tmp_path):
    """Run the walk in a subprocess, so that a crash is reported as an ordinary test failure."""
    command = [sys.executable, "-m", "tests.walk", tmp_path]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    print(process.stdout)
    assert process.returncode == 0, process.stderr[-3000:]
    assert all(outcome in process.stdout for outcome in ("'DI'", "'NDI'", "None"))
