import os
import stat
import subprocess
import sys

import pytest

from scoring.common.errors import InputError
from scoring.store import get_recovery_directory
from scoring.store.user_data.recovery import RecoveryFile, iter_abandoned_files
from tests.conftest import ROOT
from tests.support.cases import build_case

CRASH_SCRIPT = """
import os, pathlib
from scoring.store.user_data.recovery import RecoveryFile
from tests.support.cases import build_case
file, case = RecoveryFile(), build_case()
file.write(case.with_details(remarks="Unsaved"), case, pathlib.Path("x.cutscore"))
os._exit(1)
"""


def test_recovery_file_survives_crash_until_discarded():
    subprocess.run([sys.executable, "-c", CRASH_SCRIPT], cwd=ROOT)
    (file,) = iter_abandoned_files()
    unsaved_work = file.read()
    assert (unsaved_work.case.details.remarks, unsaved_work.saved_case.details.remarks) == (
        "Unsaved",
        "",
    )
    assert unsaved_work.file.name == "x.cutscore"
    file.discard()
    assert not list(get_recovery_directory().iterdir())


def test_locked_recovery_file_is_not_listed_as_abandoned():
    locked_file = RecoveryFile()
    locked_file.write(build_case(), None, None)
    assert not list(iter_abandoned_files())
    locked_file.release()
    (file,) = iter_abandoned_files()
    assert file.read().file is None
    file.discard()


@pytest.mark.skipif(os.name == "nt", reason="the user's profile is private by its own permissions")
def test_recovery_file_has_owner_only_permissions():
    file = RecoveryFile()
    file.write(build_case(), None, None)
    assert stat.S_IMODE(file.path.stat().st_mode) == 0o600
    assert stat.S_IMODE(file.path.parent.stat().st_mode) == 0o700
    file.discard()


def test_unreadable_recovery_file_is_kept_but_not_listed_again():
    get_recovery_directory().mkdir()
    (get_recovery_directory() / "a.json").write_text("{")
    (file,) = iter_abandoned_files()
    with pytest.raises(InputError, match=r"a\.json"):
        file.read()
    assert file.quarantine().read_text() == "{"
    assert not list(iter_abandoned_files())
