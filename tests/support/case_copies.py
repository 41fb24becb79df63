"""Helpers that write synthetic copies of one case through the production save functions."""

import shutil
from copy import replace

from scoring.cases.finalization import finalize_case
from scoring.store.attachments import create_attachment
from scoring.store.saving import save_case, update_case
from tests.support.cases import TRUTHFUL_SCORES, build_case, rescore_case

ORIGINAL_NAME = "14.cutscore"
COPY_NAME = "14 (conflicted copy).cutscore"
_ATTACHMENT_BYTES = b"Invented consent form"


def save_new_case(path, case):
    save_case(path, case, None, "Invented Examiner")
    return path


def write_two_copies(directory, case=None):
    """Save `case`, by default a DI draft, and copy its file. Return both paths."""
    original = save_new_case(directory / ORIGINAL_NAME, case or build_case())
    return original, shutil.copy(original, directory / COPY_NAME)


def finalize_file(path, user_name="Ann"):
    return update_case(path, lambda case: finalize_case(case, user_name), user_name)


def build_case_with_attachment(**details):
    return replace(
        build_case(**details), attachments=(create_attachment("consent.txt", _ATTACHMENT_BYTES),)
    )


def damage_attachment(path):
    """Alter the attachment of `build_case_with_attachment` in `path`. Return the file's bytes."""
    content = path.read_bytes()
    assert _ATTACHMENT_BYTES in content
    path.write_bytes(content.replace(_ATTACHMENT_BYTES, _ATTACHMENT_BYTES.upper()))
    return path.read_bytes()


def write_conflict(directory, case=None):
    """Write one case as a final DI and as a final NDI. Return both paths, in that order."""
    original, copy = write_two_copies(directory, case)
    finalize_file(original)
    update_case(copy, lambda case: rescore_case(case, TRUTHFUL_SCORES), "Ben")
    finalize_file(copy, "Ben")
    return original, copy


def list_review_files(directory):
    return sorted(directory.glob("*.cutscore-review"))
