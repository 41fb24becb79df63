"""Kills protecting, saving and unprotecting at each file operation, and verifies every case.

It runs as a separate program, because forking is safe only without threads. Its arguments are a
directory, the kill count and, optionally, --protect-only.
"""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from itertools import count
from pathlib import Path

from scoring.cases.policy import Policy
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption import directory_protection, file_protection, keyring
from scoring.store.encryption.keys import find_key
from scoring.store.policies import POLICY_NAME, find_policy, save_policy
from scoring.store.saving import save_case
from scoring.store.user_data.recovery import RecoveryFile
from tests.support.cases import build_case
from tests.support.encryption import (
    CANARY_NAME,
    PASSPHRASE,
    find_plaintext_leaks,
    is_encrypted,
    stub_key_stretching,
)

_FILE_EVENTS = {"open", "os.rename", "os.remove", "os.chmod"}
_KILL_SIGNAL = getattr(signal, "SIGKILL", signal.SIGTERM)  # On Windows, TerminateProcess.


def unlock_directory(directory):
    file_protection.reset_protection_state()
    if key := find_key(directory):
        keyring.unlock_key([key], PASSPHRASE)
    return key


def protect(directory):
    assert not directory_protection.protect_directory(
        unlock_directory(directory) or directory_protection.begin_protection(directory, PASSPHRASE)
    ).problems


def save_edited_case(directory):
    unlock_directory(directory)
    original = read_case(directory / "0.cutscore")
    edited = original.with_details(purpose=f"{CANARY_NAME} {len(original.history)}")
    recovery = RecoveryFile()
    recovery.write(edited, original, directory / "0.cutscore")
    save_case(directory / "0.cutscore", edited, original, "Ann")
    recovery.discard()


def unprotect(directory):
    if key := unlock_directory(directory):
        assert not directory_protection.unprotect_directory(key).problems


def run_until_step(operation, directory, step_index):
    """Run `operation`, and kill this process just before its file operation number `step_index`."""
    step_counter = count()

    def on_audit_event(event, arguments):
        is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_ignored = is_read and any(part in str(arguments[0]) for part in ("keys", ".py"))
        if event in _FILE_EVENTS and not is_ignored and next(step_counter) == step_index:
            os.kill(os.getpid(), _KILL_SIGNAL)

    sys.addaudithook(on_audit_event)
    operation(directory)
    os._exit(0)


def run_and_kill(operation, directory, step_index):
    """Run `operation` in a child process, and return whether it was killed at `step_index`."""
    if sys.platform == "win32":
        command = [
            sys.executable,
            "-m",
            __spec__.name,
            directory,
            str(step_index),
            "--child",
            operation.__name__,
        ]
        status = subprocess.run(command).returncode
    elif (child := os.fork()) == 0:
        run_until_step(operation, directory, step_index)
    else:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert abs(status) in (0, _KILL_SIGNAL)
    return bool(status)


def kill_protect_only(root, kill_count):
    """Kill `protect` at each of its steps in turn, `kill_count` times in all."""
    counts, step_index = Counter(), 0
    for run_index in count():
        directory, user_directory = root / f"cases {run_index}", root / f"home {run_index}"
        os.environ["CUTSCORE_HOME"] = str(user_directory)
        file_protection.reset_protection_state()
        (directory / "below").mkdir(parents=True)
        names = ("0.cutscore", "1.cutscore", "below/2.cutscore", "below/3.cutscore")
        cases = {directory / name: build_case(examinee=CANARY_NAME, number=name) for name in names}
        for path, case in cases.items():
            write_case(path, case)
        policy = save_policy(directory, Policy(roster=(CANARY_NAME,)), Policy(), "Ann")
        if not run_and_kill(protect, directory, step_index):
            step_index = 0
            continue
        step_index += 1
        counts["kills"] += 1
        counts["half protected"] += len(set(map(is_encrypted, cases))) > 1
        originals = (*cases, directory / POLICY_NAME)
        assert set(find_plaintext_leaks(directory)) == {
            path for path in originals if not is_encrypted(path)
        }
        unlock_directory(directory)
        assert {path: read_case(path) for path in cases} == cases
        protect(directory)
        assert (find_plaintext_leaks(directory, user_directory), find_policy(directory).policy) == (
            [],
            policy,
        )
        if counts["kills"] == kill_count:
            break
    return counts


def main(root, kill_count):
    counts = Counter()
    for step_index in count():
        directory, user_directory = root / f"cases {step_index}", root / f"home {step_index}"
        os.environ["CUTSCORE_HOME"] = str(user_directory)
        (directory / "below").mkdir(parents=True)
        names = ("0.cutscore", "1.cutscore", "below/2.cutscore", "below/3.cutscore")
        cases = {directory / name: build_case(examinee=CANARY_NAME, number=name) for name in names}
        for path, case in cases.items():
            write_case(path, case)
        for operation in (protect, save_edited_case, unprotect):
            if run_and_kill(operation, directory, step_index % 100):
                counts["kills"] += 1
                is_mixed = len(set(map(is_encrypted, cases))) > 1
                counts[
                    "saving" if operation is save_edited_case else f"half {operation.__name__}ed"
                ] += operation is save_edited_case or is_mixed
                assert operation is not save_edited_case or not find_plaintext_leaks(
                    directory, user_directory
                )
                unlock_directory(directory)
                for path, case in cases.items():
                    stored_case = read_case(path)
                    assert (stored_case.series, stored_case.details.examinee) == (
                        case.series,
                        CANARY_NAME,
                    )
                operation(directory)
            assert set(map(is_encrypted, cases)) == {operation is not unprotect}
            assert operation is unprotect or not find_plaintext_leaks(directory, user_directory)
            if counts["kills"] == kill_count:
                return counts
        assert find_key(directory) is None
    return counts


if __name__ == "__main__":
    stub_key_stretching(setattr)
    directory, number = Path(sys.argv[1]), int(sys.argv[2])
    match sys.argv[3:]:
        case ["--child", operation_name]:
            run_until_step(globals()[operation_name], directory, number)
        case ["--protect-only"]:
            print(json.dumps(kill_protect_only(directory, number)))
        case _:
            print(json.dumps(main(directory, number)))
