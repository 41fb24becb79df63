"""Synthetic verdicts and policies for the review tests."""

from copy import replace

import msgspec

from scoring.cases.case import get_current_time
from scoring.cases.reviews import Checklist, SignOff
from scoring.store.policies import POLICY_NAME


def build_sign_off(verdict="supported", user_name="Sam Supervisor"):
    return SignOff(
        timestamp=get_current_time(),
        user_name=user_name,
        checklist=Checklist(),
        verdict=verdict,
        reasons="Because.",
    )


def add_sign_off(review, verdict, user_name="Sam Supervisor"):
    """Return `review` with a sign-off, as if read from a file: the signer is not validated."""
    return replace(review, sign_off=build_sign_off(verdict, user_name))


def write_policy(directory, policy):
    (directory / POLICY_NAME).write_bytes(msgspec.json.encode(policy))
