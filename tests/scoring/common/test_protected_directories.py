from scoring.common.paths import AGE_HEADER
from scoring.common.protected_directories import get_unencrypted_write_error


def test_unencrypted_write_rejected_by_old_encrypted_case_among_many(tmp_path):
    (tmp_path / "old.cutscore").write_bytes(AGE_HEADER + b"\n-> X25519 invented")
    for number in range(300):
        (tmp_path / f"{number}.cutscore").write_text("{}")
    assert "old.cutscore" in get_unencrypted_write_error(tmp_path / "new.cutscore")


def test_unencrypted_case_allowed_if_few_siblings_are_encrypted(tmp_path):
    for name in ("Inbox", "Cases"):
        (tmp_path / name).mkdir()
    (tmp_path / "Inbox" / "stray.cutscore").write_bytes(AGE_HEADER + b"\n-> X25519 invented")
    assert "stray.cutscore" in get_unencrypted_write_error(tmp_path / "Cases" / "new.cutscore")
    for name in ("Photos", "Letters"):
        (tmp_path / name).mkdir()
    assert get_unencrypted_write_error(tmp_path / "Cases" / "new.cutscore") is None


def test_export_rejected_above_encrypted_cases_without_key_file(tmp_path):
    (tmp_path / "2026").mkdir()
    (tmp_path / "2026" / "a.cutscore").write_bytes(AGE_HEADER + b"\n-> X25519 invented")
    assert "a.cutscore" in get_unencrypted_write_error(tmp_path / "log.csv")
