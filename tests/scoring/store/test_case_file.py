import json
import os
import subprocess
import sys
from copy import replace
from datetime import timedelta, timezone
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.cases.case import (
    Case,
    CaseDetails,
    Conclusion,
    ConclusionKind,
    HistoryEvent,
    Question,
    Series,
)
from scoring.cases.finalization import amend_case, finalize_case, get_case_version, set_ground_truth
from scoring.common.errors import InputError
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import GroupParameters, get_published_reference
from scoring.series.scales import list_sensors
from scoring.series.sheet import create_blank_sheet
from scoring.store.case_file import is_case_file, read_case, write_case
from scoring.store.saving import save_case
from scoring.store.serialization import MAX_FILE_BYTES, decode_case, encode_case
from tests.conftest import ROOT
from tests.support.cases import build_case

VERSION_1_PATH = Path(__file__).parent / "formats" / "version-1.cutscore"

texts = st.text(max_size=20) | st.sampled_from(['[\n  1,\n  "A"\n  ]', "=1+1", "\x00\u2028"])
nonblank_texts = texts.filter(str.strip)
timestamps = st.datetimes(
    timezones=st.sampled_from([timezone(timedelta(hours=h)) for h in (-6, 0, 5.75)])
)


@st.composite
def draw_series(draw):
    labels = ("R1", "5R", "A", "Ж")[: draw(st.integers(2, 4))]
    scale = draw(st.sampled_from(["utah", "ess"]))
    sheet = create_blank_sheet(
        labels,
        draw(st.sampled_from(["sensor", "question", "subtotal"])),
        draw(st.integers(3, 5)),
        list_sensors(has_two_pneumos=draw(st.booleans()), has_vasomotor=draw(st.booleans())),
    )
    rng, special_cells = (
        draw(st.randoms(use_true_random=True)),
        draw(st.sampled_from([[], ["A", None]])),
    )
    cells = {
        cell_index: rng.choice([*sheet.get_allowed_scores(scale, cell_index.row), *special_cells])
        for cell_index, _ in sheet.iter_cells()
    }
    deceptive = GroupParameters(draw(st.integers(-14, -9) | st.floats(-14, -9)), 9)
    reference = replace(get_published_reference(scale), deceptive=deceptive)
    protocol = resolve_protocol(ProtocolOptions(system=scale, reference=reference), len(labels))
    return Series(
        name=draw(texts),
        questions=tuple(draw(st.lists(st.builds(Question, texts, texts), max_size=4))),
        protocol=protocol,
        sheet=sheet.with_cells(cells),
        conclusion=draw(
            st.none()
            | st.builds(Conclusion, st.sampled_from(get_args(ConclusionKind)), nonblank_texts)
        ),
    ).with_revision(
        draw(texts),
        protocol=resolve_protocol(ProtocolOptions(system=scale, rule="ssr"), len(labels)),
    )


@st.composite
def draw_case(draw):
    details = st.builds(
        CaseDetails,
        number=texts,
        date=st.none() | st.dates(),
        examinee=texts,
        remarks=texts,
        base_rate=st.floats(0.01, 0.99),
    )
    case = Case(
        details=draw(details),
        series=tuple(draw(st.lists(draw_series(), min_size=1, max_size=3))),
        history=(
            HistoryEvent(timestamp=draw(timestamps), user_name=draw(texts), note=draw(texts)),
        ),
    )
    can_finalize = all(
        series.try_compute_result() or (series.conclusion and not series.conclusion.needs_result)
        for series in case.series
    )
    for _ in range(draw(st.integers(0, 4)) if can_finalize else 0):
        case = (
            amend_case(case, "Ann", draw(nonblank_texts))
            if case.final
            else finalize_case(case, draw(nonblank_texts))
        )
    state = draw(st.sampled_from([None, "deceptive", "truthful"]))
    return set_ground_truth(
        case, case.series[0], state, draw(nonblank_texts) if state else "", "Ann"
    )


@given(draw_case())
def test_saved_case_round_trips(tmp_path_factory, case):
    path = tmp_path_factory.mktemp("case") / "a.cutscore"
    saved = save_case(path, case, None, "Ann").case
    opened = read_case(path)
    assert opened == saved
    assert replace(opened, history=case.history) == case
    assert opened.history[0].timestamp.utcoffset() == case.history[0].timestamp.utcoffset()
    assert [series.try_compute_result() for series in opened.series] == [
        series.try_compute_result() for series in case.series
    ]


@given(st.integers(0, VERSION_1_PATH.stat().st_size), st.integers(0, 40), st.binary(max_size=4))
def test_corrupted_file_is_rejected_or_keeps_sealed_content(start, removed_length, inserted_bytes):
    data = VERSION_1_PATH.read_bytes()
    intact_case = decode_case(data, "")
    try:
        case = decode_case(
            data[:start] + inserted_bytes + data[start + removed_length :], "x.cutscore"
        )
    except InputError as error:
        message = str(error)
    else:
        message = "x.cutscore"
        assert (case.details, case.final) == (intact_case.details, intact_case.final)
        assert [series.compute_result() for series in case.series] == [
            series.compute_result() for series in intact_case.series
        ]
    assert message.startswith("x.cutscore")


def test_format_1_case_opens_with_results():
    case = read_case(VERSION_1_PATH)
    assert case.details.examinee == "Invented Examinée Łęcka"
    results = [series.compute_result() for series in case.series]
    assert [(result.outcome, result.subtotals) for result in results] == [
        ("DI", (-5, -2, -4, 1)),
        ("NDI", (3, 2)),
    ]
    assert (case.get_version(1).details.location, case.details.location) == ("Room 2", "Room 3")
    assert case.series[0].protocol_changes[0].previous_protocol.rule == "gtr"
    assert (case.truths[0].state, case.reviews[0].sign_off.verdict) == ("deceptive", "supported")
    assert decode_case(encode_case(case), "") == case


def test_decode_case_keeps_stored_cutscores():
    data = json.loads(encode_case(build_case())) | {"checksum": None}
    data["case"]["series"][0]["protocol"]["cutscores"]["deceptive"] = -11
    assert decode_case(json.dumps(data).encode(), "").series[0].compute_result().outcome == "INC"


def test_checksum_ignores_spacing_and_escapes():
    case = build_case(examinee="Invented Łęcka")
    assert decode_case(json.dumps(json.loads(encode_case(case)), indent=7).encode(), "") == case


def test_encode_case_writes_score_row_on_one_line():
    assert b"[-1, 0, -2, 1]\n" in encode_case(build_case())


def test_decode_case_accepts_crlf_and_byte_order_mark():
    data = b"\xef\xbb\xbf" + VERSION_1_PATH.read_bytes().replace(b"\r", b"").replace(b"\n", b"\r\n")
    assert decode_case(data, "") == read_case(VERSION_1_PATH)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is damaged: it is empty"),
        (lambda data: data[:900], "is damaged .*truncated"),
        (lambda data: bytes(len(data)), "is not a Cutscore case file"),
        (lambda data: b"R1,R2\n1,2\n", "is not a Cutscore case file"),
        (lambda data: data.replace(b'"version": 2', b'"version": 3', 1), "saved by a newer"),
        (lambda data: data.replace(b"[-1, 0, -2, 1]", b"[1, 0, -2, 1]"), "its checksum"),
        (lambda data: data.replace(b'"remarks"', b'"notes"'), "is damaged .*notes"),
        (lambda data: data.replace(b"[-1, 0, -2, 1]", b"[-1, 0]"), "scores do not fit"),
        (lambda data: data.replace(b"Examinee", b"\xff"), "is damaged"),
        (lambda data: b'{"format": "cutscore-review"}', "is a blind copy"),
    ],
)
def test_read_case_names_invalid_file_and_leaves_it_unchanged(tmp_path, damage, cause):
    path, data = tmp_path / "bad.cutscore", damage(encode_case(build_case()))
    path.write_bytes(data)
    with pytest.raises(InputError, match=f"^bad.cutscore .*{cause}"):
        read_case(path)
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    "case",
    [
        build_case(remarks="x" * MAX_FILE_BYTES),
        build_case(examinee="\udcff"),
        build_case(number=14),
        get_case_version(read_case(VERSION_1_PATH), 1),
    ],
)
def test_write_case_rejects_case_that_would_not_decode(tmp_path, case):
    with pytest.raises(InputError, match="saved"):
        write_case(tmp_path / "a.cutscore", case)
    assert not list(tmp_path.iterdir())


def test_is_case_file_matches_suffix_or_header(tmp_path, sheet_directory):
    write_case(tmp_path / "case.json", build_case())
    assert is_case_file(tmp_path / "case.json")
    assert is_case_file(tmp_path / "missing.CUTSCORE")
    assert not is_case_file(sheet_directory / "sensors.csv")
    assert not is_case_file(tmp_path)


MEMORY_LIMIT_SCRIPT = """
import pathlib, resource, sys, time
from scoring.store.case_file import read_case
from scoring.common.errors import InputError
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    start = time.process_time()
    try:
        read_case(path)
    except InputError as error:
        print(time.process_time() - start, error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set as Linux sets it")
def test_oversized_files_are_rejected_within_1_second_and_1_gb(tmp_path):
    valid_json = json.dumps(json.loads(encode_case(build_case())), separators=(",", ":"))
    series_json = json.dumps(json.loads(valid_json)["case"]["series"][0], separators=(",", ":"))
    available_bytes = MAX_FILE_BYTES - len(valid_json) - 100
    files = {
        "deep": '{"format":"cutscore case","x":' + "[" * available_bytes,
        "digits": valid_json.replace("[-1,", "[" + "9" * available_bytes + ","),
        "row": valid_json.replace("[-1,", "[" + "0," * (available_bytes // 2)),
        "charts": valid_json.replace('"scores":[', '"scores":[' + "[[]]," * (available_bytes // 5)),
        "questions": valid_json.replace(
            '"questions":[', '"questions":[' + "{}," * (available_bytes // 3) + "{}"
        ),
        "series": valid_json.replace(
            '"series":[',
            '"series":[' + f"{series_json}," * (available_bytes // (len(series_json) + 1)),
        ),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(3 * 10**9)
    (tmp_path / "endless").symlink_to("/dev/zero")
    process = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMIT_SCRIPT, tmp_path],
        cwd=ROOT,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    rejections = [line.split()[:2] for line in process.stdout.splitlines()]
    assert [name for _, name in rejections] == sorted([*files, "huge", "endless"]), process.stderr
    assert max(float(seconds) for seconds, _ in rejections) < 1
