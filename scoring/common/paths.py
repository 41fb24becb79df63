"""File name sanitization, the user data directory, and Cutscore's file suffixes."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Final

_DEVICE_NAME_PATTERN = re.compile(
    r"(con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE
)
_MAX_STEM_LENGTH = 50
_UNSAFE_NAME_PATTERN = re.compile(
    r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))|^$', re.I
)
_MAX_NAME_BYTES = 240


def sanitize_stem(text: str) -> str:
    """Convert `text` to a file stem that has no path separators and is valid on every platform."""
    normalized = unicodedata.normalize("NFKC", text)
    sanitized = "".join(c if c.isprintable() and c not in '<>:"/\\|?*' else " " for c in normalized)
    stem = " ".join(sanitized.split())[:_MAX_STEM_LENGTH].lstrip(". -").rstrip(". ") or "unnamed"
    return f"_{stem}" if _DEVICE_NAME_PATTERN.match(stem.replace(" ", "")) else stem


def sanitize_file_name(name: str) -> str:
    """Return `name`, including its suffix, changed only where a platform would reject it."""
    truncated = name.encode(errors="replace")[-_MAX_NAME_BYTES:]
    return _UNSAFE_NAME_PATTERN.sub("_", truncated.decode(errors="ignore"))


def get_user_directory() -> Path:
    """Return the directory for preferences, protocols, recovery files and the log, creating it."""
    from platformdirs import user_data_path

    override = os.environ.get("CUTSCORE_HOME")
    directory = Path(override) if override else user_data_path("Cutscore", appauthor=False)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


CASE_SUFFIX: Final = ".cutscore"
REVIEW_SUFFIX: Final = ".cutscore-review"
POLICY_FILE_NAME: Final = ".cutscore-policy"
"""The name of a unit's policy file, and the name prefix of a renamed, damaged one."""
AGE_HEADER: Final = b"age-encryption.org/v1"
"""The leading bytes of every encrypted case and review."""
