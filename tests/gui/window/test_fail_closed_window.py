"""Tests of protection in the window: missing key files, private notes and pending policies."""

import msgspec
import pytest

from scoring.cases.finalization import finalize_case
from scoring.cases.policy import NO_POLICY, Policy
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption import keyring
from scoring.store.encryption.keys import KEY_FILE, find_key
from scoring.store.policies import POLICY_NAME, find_policy, save_policy
from tests.gui.window.test_protection import make_new_passphrase_filler
from tests.support.cases import build_case
from tests.support.encryption import (
    CANARY_NAME,
    find_plaintext_leaks,
    is_encrypted,
    protect_test_directory,
)

pytestmark = pytest.mark.usefixtures("fast_key_derivation")

FILE_PASSPHRASE = "only for this file"


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "cases").mkdir()
    protect_test_directory(root)
    return root


def test_save_is_refused_after_key_file_is_deleted(shell, dialog_driver, trigger_menu_action, root):
    (root / KEY_FILE).unlink()
    shell.document.edit(shell.document.case.with_details(examinee=CANARY_NAME))
    dialog_driver.paths.append(root / "a.cutscore")
    dialog_driver.answers.append(None)
    trigger_menu_action("save")
    assert ("has no key file" in dialog_driver.messages[-1], find_plaintext_leaks(root)) == (
        True,
        [],
    )


def test_directory_protection_removes_unused_lost_key(
    shell, dialog_driver, trigger_menu_action, root
):
    (root / KEY_FILE).unlink()
    shell.set_preferences(archive_directory=str(root))
    dialog_driver.answers.append("remove")
    trigger_menu_action("manage_protection")
    assert find_key(root) is None


@pytest.mark.parametrize(
    ("is_final", "answer", "expected_notes"),
    [
        (False, False, ""),
        (False, True, CANARY_NAME),
        (True, False, ""),
        (True, True, CANARY_NAME),
    ],
)
def test_send_copy_includes_private_notes_only_on_request(
    shell, dialog_driver, trigger_menu_action, tmp_path, is_final, answer, expected_notes
):
    case, output = build_case(private_notes=CANARY_NAME), tmp_path / "sent.cutscore"
    write_case(path := tmp_path / "a.cutscore", finalize_case(case, "Ann") if is_final else case)
    shell.open_case(path)
    dialog_driver.answers.append(answer)
    dialog_driver.form_handlers.append(make_new_passphrase_filler(FILE_PASSPHRASE))
    dialog_driver.paths.append(output)
    trigger_menu_action("send_encrypted_copy")
    with keyring.use_prompt(lambda locked: locked.unlock(FILE_PASSPHRASE)):
        sent = read_case(output)
    assert sent.details.private_notes == expected_notes
    assert bool(sent.final) == (is_final and bool(expected_notes))
    assert shell.document.case.details.private_notes == CANARY_NAME


@pytest.mark.parametrize(("accept", "expected_unit"), [(False, "North"), (True, "South")])
def test_unit_policy_shows_pending_differences_and_rejects_by_default(
    qtbot, shell, dialog_driver, trigger_menu_action, root, accept, expected_unit
):
    save_policy(root, Policy(unit="North"), NO_POLICY, "Chief")
    (root / POLICY_NAME).write_bytes(msgspec.json.encode(Policy(unit="South")))
    shell.set_preferences(archive_directory=str(root))
    qtbot.waitUntil(lambda: "is not in use" in shell.directory_policy.error_message)
    assert shell.directory_policy.policy.unit == "North"

    def review_differences(dialog):
        assert dialog.differences.toPlainText() == 'Unit: was "North", would be "South".'
        if accept:
            dialog.accept_option.click()

    dialog_driver.form_handlers.append(review_differences)
    trigger_menu_action("edit_policy")
    qtbot.waitUntil(lambda: not shell.directory_policy.error_message)
    assert shell.directory_policy.policy.unit == find_policy(root).policy.unit == expected_unit
    assert is_encrypted(root / POLICY_NAME)
