import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "packaging" / "create_environment.py"
script_namespace = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def test_version_check_error_names_required_and_running_versions():
    with pytest.raises(SystemExit, match=r"needs Python 3\.14 or later, .* is Python 3\.11"):
        script_namespace.check_python_version((3, 11))


def test_environment_of_older_python_is_rebuilt(tmp_path):
    script_namespace.create_environment(tmp_path)
    assert script_namespace.is_current(tmp_path)
    config_path, stamp_path = tmp_path / "pyvenv.cfg", tmp_path / "installed-app"
    config_path.write_text(
        config_path.read_text().replace(f"= 3.{sys.version_info.minor}.", "= 3.11.")
    )
    stamp_path.touch()
    assert not script_namespace.is_current(tmp_path)
    script_namespace.create_environment(tmp_path)
    assert script_namespace.is_current(tmp_path)
    assert not stamp_path.exists()


def test_create_environment_refuses_to_clear_other_directory(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(SystemExit, match="not a virtual environment"):
        script_namespace.create_environment(tmp_path)
    assert (tmp_path / "notes.txt").exists()
