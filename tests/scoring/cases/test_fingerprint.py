import hashlib
import json
import re
from copy import replace
from pathlib import Path

import pytest
from msgspec import defstruct
from msgspec.structs import asdict

from scoring.cases.case import Attachment, CaseDetails, Series
from scoring.cases.finalization import amend_case, finalize_case, verify_fingerprint
from scoring.cases.fingerprint import (
    CaseIntegrityError,
    find_altered_versions,
    format_fingerprint,
    parse_fingerprint,
)
from scoring.common.errors import InputError
from scoring.series.usability import TWO_SENSOR_RULE
from scoring.store.case_file import read_case
from scoring.store.serialization import decode_case, encode_case
from tests.conftest import ROOT
from tests.support.cases import build_case, build_series

VERSION_1_PATH = Path(__file__).parent.parent / "store" / "formats" / "version-1.cutscore"
FIRST_FINGERPRINT = "463bb2f078208967f616ff02decc173c203120f7c4bf348dd636695cb10f49f1"
SECOND_FINGERPRINT = "7a4dc6bad62d624d1f867c97b5409dd17fb020ca5e0abdd22a943cea7ef4a714"
UNCOVERED_KEYS = ("begun", "version")


def test_form_1_fingerprints_are_stable():
    case = read_case(VERSION_1_PATH)
    assert (case.get_version(1).final.fingerprint, case.final.fingerprint) == (
        FIRST_FINGERPRINT,
        SECOND_FINGERPRINT,
    )


def test_form_2_fingerprint_is_stable():
    case = read_case(VERSION_1_PATH.with_name("version-2.cutscore"))
    assert case.final.fingerprint == (
        "8a2d8bbd99b2aa52160c2e32316e61a907773449bcb89b99d87fe24afed2bf44"
    )


def test_documented_algorithm_reproduces_form_1_fingerprint():
    def strip_keys(item):
        if isinstance(item, dict):
            return [strip_keys(value) for key, value in item.items() if key not in UNCOVERED_KEYS]
        return list(map(strip_keys, item)) if isinstance(item, list) else item

    case = json.loads(VERSION_1_PATH.read_bytes())["case"]
    canonical_form = [
        "cutscore fingerprint 1",
        case["id"],
        case["final"]["when"],
        case["final"]["who"],
        strip_keys(case["details"]),
        strip_keys(case["series"]),
        [[a["when"], a["who"], a["reason"], a["final"]["fingerprint"]] for a in case["amendments"]],
    ]
    assert (
        hashlib.sha256(json.dumps(canonical_form, separators=(",", ":")).encode()).hexdigest()
        == SECOND_FINGERPRINT
    )


def iter_leaves(item, path=()):
    if isinstance(item, dict | list):
        for key, value in item.items() if isinstance(item, dict) else enumerate(item):
            yield from iter_leaves(value, (*path, key))
    else:
        yield path, item


def mutate_value(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return value[:-1] + ("1" if value.endswith("0") else "0")
    return 1 if value is None else value + (1 if isinstance(value, int) else 0.001)


def encode_without_checksum(case):
    """Return the encoded `case` as JSON values without its checksum, as after deliberate
    tampering.
    """
    return json.loads(encode_case(case)) | {"checksum": None}


def create_form_2_case():
    """Return the format 1 example, amended and finalized again with an attachment."""
    attachment = Attachment(name="Einwilligung-ä.pdf", sha256="0" * 64, size=0, kind="printout")
    case = replace(
        amend_case(read_case(VERSION_1_PATH), "Ann", "Consent"), attachments=(attachment,)
    )
    return finalize_case(replace(case, series=(*case.series, build_series(name="Series 3"))), "Ann")


@pytest.mark.parametrize(
    "case", [read_case(VERSION_1_PATH), create_form_2_case()], ids=["form 1", "form 2"]
)
def test_fingerprint_covers_every_finalized_value(case):
    text = json.dumps(encode_without_checksum(case))
    accepted = set()
    for path, value in iter_leaves(json.loads(text)["case"]):
        if path[0] in ("truths", "reviews", "blind_copies", "history"):
            continue
        data = json.loads(text)
        parent = data["case"]
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = mutate_value(value)
        try:
            decode_case(json.dumps(data).encode(), "x")
        except InputError:
            continue
        accepted.add((path[0], path[-1]))
    expected = {("amendments", "begun")} | (
        {("series", "begun")} if case.final.form == 1 else set()
    )
    assert accepted == expected


def test_documented_algorithm_reproduces_form_2_fingerprint():
    page = (ROOT / "docs" / "file-formats.md").read_text("utf-8")
    namespace, full_case = {}, read_case(VERSION_1_PATH.with_name("version-2.cutscore"))
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], namespace)
    for case in (create_form_2_case(), finalize_case(build_case(base_rate=1), "Ann"), full_case):
        assert (
            namespace["fingerprint"](encode_without_checksum(case)["case"])
            == case.final.fingerprint
        )


LaterDetails = defstruct("Details", [("interpreter", str, "")], bases=(CaseDetails,), frozen=True)


@pytest.mark.parametrize(
    "case", [read_case(VERSION_1_PATH), create_form_2_case()], ids=["form 1", "form 2"]
)
def test_new_field_changes_fingerprint_only_when_set(case):
    later = replace(case, details=LaterDetails(**asdict(case.details)))
    assert find_altered_versions(later) == []
    assert find_altered_versions(later.with_details(interpreter="Invented")) == [case.version]


def test_form_1_fingerprint_detects_format_2_fields():
    case, later = read_case(VERSION_1_PATH), create_form_2_case()
    series = case.series[0]
    stricter = replace(series, protocol=replace(series.protocol, usability_rule=TWO_SENSOR_RULE))
    for tampered in (
        case.with_series(stricter),
        replace(case, attachments=later.attachments),
        replace(case, final=replace(case.final, results=later.final.results)),
        replace(case, final=replace(case.final, form=2)),
    ):
        assert find_altered_versions(tampered) == [2]


def test_final_case_is_rejected_if_recomputed_result_differs(tmp_path, monkeypatch, run_cli):
    path = tmp_path / "a.cutscore"
    path.write_bytes(encode_case(final := finalize_case(build_case(), "Ann")))
    assert (final.final.results[0].outcome, final.final.results[0].decided_by) == ("DI", "total")
    changed = replace(final.series[0].compute_result(), outcome="NO")
    monkeypatch.setattr(Series, "compute_result", lambda _: changed)
    run = run_cli("verify", path, final.final.fingerprint)
    assert run.exit_code == 1
    assert "was finalized as DI (subtotals -5, -2, -4, +1" in " ".join(run.stdout.split())
    assert run_cli("score", path).exit_code == 2


def test_fingerprint_excludes_reviews_truths_and_history():
    data = json.loads(VERSION_1_PATH.read_bytes())
    data["case"] |= {"reviews": [], "truths": [], "history": [], "blind_copies": []}
    assert decode_case(json.dumps(data).encode(), "x").final.fingerprint == SECOND_FINGERPRINT


def test_integrity_error_names_altered_earlier_version():
    data = VERSION_1_PATH.read_bytes().replace(b'"location": "Room 2"', b'"location": "Room 9"')
    with pytest.raises(CaseIntegrityError, match="its version 1 no longer"):
        decode_case(data, "x")


def test_verify_fingerprint_distinguishes_current_from_superseded():
    case = read_case(VERSION_1_PATH)
    assert (
        verify_fingerprint(case, format_fingerprint(SECOND_FINGERPRINT).upper()).headline
        == "The fingerprint matches."
    )
    earlier = verify_fingerprint(case, FIRST_FINGERPRINT)
    assert earlier.version == 1
    assert "no longer stands" in earlier.message
    assert verify_fingerprint(case, SECOND_FINGERPRINT[:-1] + "5").version is None
    assert "is a draft" in verify_fingerprint(build_case(), SECOND_FINGERPRINT).message


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [(SECOND_FINGERPRINT[:8], "this has 8"), ("O" + SECOND_FINGERPRINT[1:], '"o"')],
)
def test_parse_fingerprint_rejects_malformed_input(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_fingerprint(text)
