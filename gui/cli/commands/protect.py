"""The `protect` command, which encrypts a case directory and manages its passphrase."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli import passphrases
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.protection import (
    KEY_STORAGE_INSTRUCTIONS,
    PASSPHRASE_CHANGED_MESSAGE,
    PROTECTION_LIMITS_NOTICE,
    describe_pending_policy,
    describe_protection_outcome,
    serialize_protection_outcome,
)
from gui.reports.render.terminal import format_blocks
from scoring.cases.preferences import read_preferences
from scoring.common.errors import InputError
from scoring.store.encryption import directory_protection
from scoring.store.policies import resolve_pending_policy
from scoring.store.policy_acceptance import PendingPolicy


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="subfolders count too")
    add_argument = parser.add_mutually_exclusive_group().add_argument
    add_argument("--show-key", action="store_true", help="print the recovery key again")
    add_argument(
        "--change-passphrase",
        action="store_true",
        help=f"asked for, or from {passphrases.NEW_PASSPHRASE_VARIABLE}",
    )
    add_argument(
        "--recover",
        action="store_true",
        help="set a new passphrase with the recovery key, or with "
        f"{passphrases.RECOVERY_KEY_VARIABLE}",
    )
    add_argument(
        "--accept-policy", action="store_true", help="use an unencrypted policy that was copied in"
    )
    add_argument(
        "--reject-policy", action="store_true", help="set it aside, and keep the previous policy"
    )


def run_command(options: Namespace) -> CommandOutput:
    directory: Path = options.folder
    if options.recover:
        recovery = passphrases.read_passphrase(
            passphrases.RECOVERY_KEY_VARIABLE, "the recovery key"
        )
        directory_protection.recover_key(directory, recovery, _read_new_passphrase())
        return CommandOutput(format_blocks(PASSPHRASE_CHANGED_MESSAGE), {"folder": str(directory)})
    resolves_policy = options.accept_policy or options.reject_policy
    key = directory_protection.read_own_key(directory)
    if key is None:
        if options.show_key or options.change_passphrase or resolves_policy:
            raise InputError(f"{directory} is not protected.")
        passphrase = passphrases.read_passphrase(
            passphrases.DIRECTORY_PASSPHRASE_VARIABLE, "a passphrase for the folder", confirm=True
        )
        key = directory_protection.begin_protection(directory, passphrase)
    recovery = directory_protection.get_recovery_key(key)
    if options.change_passphrase:
        directory_protection.change_passphrase(key, _read_new_passphrase())
        return CommandOutput(format_blocks(PASSPHRASE_CHANGED_MESSAGE), {"folder": str(directory)})
    recovery_text = f"Recovery key:\n{recovery}"
    if options.show_key:
        return CommandOutput(
            format_blocks(recovery_text, KEY_STORAGE_INSTRUCTIONS),
            {"folder": str(directory), "recovery_key": recovery},
        )
    outcome = directory_protection.protect_directory(key)
    policy_texts = [
        _handle_pending_policy(pending, options) for pending in outcome.pending_policies
    ]
    if resolves_policy:
        outcome.pending_policies.clear()
    # Omit the recovery key on later runs, whose output may be logged.
    is_first_run = key.state != "protected"
    show_key_hint = "To see the recovery key again, add --show-key."
    text = format_blocks(
        *describe_protection_outcome(directory, outcome, protected=True),
        *policy_texts,
        *(
            (recovery_text, KEY_STORAGE_INSTRUCTIONS, PROTECTION_LIMITS_NOTICE)
            if is_first_run
            else (show_key_hint,)
        ),
    )
    data = serialize_protection_outcome(directory, outcome) | {
        "recovery_key": recovery if is_first_run else None
    }
    return CommandOutput(text, data, EXIT_PARTIAL_FAILURE if data["problems"] else 0)


def _handle_pending_policy(pending: PendingPolicy, options: Namespace) -> str:
    """Accept or reject `pending` if `options` say so, and return its differences as text."""
    heading, *differences = describe_pending_policy(pending)
    if not (options.accept_policy or options.reject_policy):
        return "\n".join([heading, *differences, "Add --accept-policy or --reject-policy."])
    resolve_pending_policy(pending, read_preferences().user_name, accept=options.accept_policy)
    if options.accept_policy:
        return "\n".join([f"These changes from {pending.path} were accepted:", *differences])
    return f"The policy file {pending.path} was rejected."


def _read_new_passphrase() -> str:
    return passphrases.read_passphrase(
        passphrases.NEW_PASSPHRASE_VARIABLE, "the new passphrase", confirm=True
    )
