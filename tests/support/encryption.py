"""Helpers that protect directories in tests, without the cost of passphrase stretching."""

import hashlib

from scoring.store.encryption import age, directory_protection, file_protection

PASSPHRASE = "invented horse staple"
CANARY_NAME = "Zebediah Quillfeather"
_TEST_KEY = "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX"


def stub_key_stretching(patch):
    """Replace scrypt with a fast hash check.

    All other encryption, including each case's, is real.
    """
    secret = age.SecretKey(_TEST_KEY)

    def build_header(passphrase):
        digest = hashlib.sha256(passphrase.encode()).hexdigest()
        return f"age-encryption.org/v1\n-> scrypt {digest}\n".encode()

    def unwrap_key(data, passphrase):
        if not data.startswith(build_header(passphrase)):
            raise age.WrongKeyError
        return secret.decrypt(data.removeprefix(build_header(passphrase)))

    patch(
        age,
        "encrypt_with_passphrase",
        lambda data, text: build_header(text) + age.encrypt_bytes(data, secret.recipient),
    )
    patch(age, "decrypt_with_passphrase", unwrap_key)


def protect_test_directory(directory, *, locked=False):
    """Protect `directory` and return its recovery key. Slow without `fast_key_derivation`."""
    key = directory_protection.begin_protection(directory, PASSPHRASE)
    assert not directory_protection.protect_directory(key).problems
    recovery_key = directory_protection.get_recovery_key(key)
    if locked:
        file_protection.reset_protection_state()
    return recovery_key


def is_encrypted(path):
    return path.read_bytes().startswith(b"age-encryption.org/v1\n")


def find_plaintext_leaks(*directories):
    """Return the files that contain any word of CANARY_NAME, in UTF-8 or UTF-16."""
    patterns = [
        word.lower().encode(encoding)
        for word in CANARY_NAME.split()
        for encoding in ("utf-8", "utf-16-le")
    ]
    files = (path for directory in directories for path in directory.rglob("*") if path.is_file())
    return [
        path for path in files if any(pattern in path.read_bytes().lower() for pattern in patterns)
    ]
