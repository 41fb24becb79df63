import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.common.errors import InputError
from scoring.common.progress import CanceledError
from scoring.importing.batch import run
from scoring.importing.batch.files import FileNameAllocator
from scoring.importing.batch.run import BatchReportOptions, run_batch, score_batch
from scoring.importing.sheets.reader import import_case, read_examinations
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.result import score_sheet
from scoring.series.rules import Cutscores
from scoring.series.scales import SCALE_BY_SYSTEM
from scoring.store.case_file import write_case
from tests.support.score_sheets import format_csv, generate_random_sheet, pivot_sheets

ESS = ProtocolOptions(system="ess")
PROTOCOL_OPTIONS = st.sampled_from(
    [
        ESS,
        ProtocolOptions(system="ess", rule="gtr"),
        ProtocolOptions(system="ess", issue="multiple"),
        ProtocolOptions(system="utah", rule="tsr-subtotal-first"),
        ProtocolOptions(system="utah", rule="federal", cutscores=Cutscores(-6, 6, -3)),
        ProtocolOptions(system="three-position", rule="federal", cutscores=Cutscores(-6, 6, -3)),
    ]
)
LEVELS = st.sampled_from(["sensor", "question", "subtotal"])
COLUMN_AXES = st.sampled_from(["Chart", "Question", "Question", None])
CORRUPT_VALUES = [
    "",
    "A",
    "x",
    0,
    1,
    2,
    3,
    4,
    6,
    -7,
    99,
    "Total",
    "EDA",
    "P1",
    "P2",
    "Resp",
    "R2",
    "E0",
    "02B",
]


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    return tmp_path_factory.mktemp("batch") / "table.csv"


def get_row_dicts(batch):
    return [dict(zip(batch.table.header, row, strict=True)) for row in batch.table.rows]


def create_random_sheets(rng, options, level, sheet_count):
    labels = ["R1", "R2", "R3", "R4"]
    scale = SCALE_BY_SYSTEM[options.system]
    return [
        generate_random_sheet(rng, scale, level, labels[: rng.randint(2, 4)])
        for _ in range(sheet_count)
    ]


def assert_row_matches_sheet(row, sheet, options):
    result = score_sheet(sheet, resolve_protocol(options, len(sheet.labels)))
    subtotals = [row[f"subtotal_{n}"] for n in (1, 2, 3, 4)]
    assert subtotals == [*result.subtotals, None, None][:4]
    assert (row["result"], row["grand_total"]) == (result.outcome, result.grand_total)
    assert (row["charts"], row["decided_by"]) == (result.chart_count, result.deciding_label)
    assert row["questions"] == " ".join(sheet.labels)
    assert row["after_three_charts"] == (result.interim_result and result.interim_result.outcome)
    assert row["artifacts"] == sum(cell == "A" for _, cell in sheet.iter_cells())


@given(st.randoms(use_true_random=True), PROTOCOL_OPTIONS, LEVELS, COLUMN_AXES)
def test_batch_results_match_score_sheet(table_path, rng, options, level, column_axis):
    sheets = create_random_sheets(rng, options, level, 12)
    table_path.write_text(format_csv(pivot_sheets(sheets, column_axis)), newline="")
    rows = get_row_dicts(score_batch(table_path, lambda: options))
    assert [row["exam"] for row in rows] == [f"E{number}" for number in range(12)]
    for row, sheet in zip(rows, sheets, strict=True):
        assert_row_matches_sheet(row, sheet, options)


@settings(max_examples=120)
@given(st.randoms(use_true_random=True), PROTOCOL_OPTIONS, LEVELS, COLUMN_AXES)
def test_batch_with_corrupt_cells_matches_individual_reading(
    table_path, rng, options, level, column_axis
):
    header, *rows = pivot_sheets(create_random_sheets(rng, options, level, 6), column_axis)
    if rng.random() < 0.3:
        header, rows = [*header, "Total"], [[*row, rng.choice([""] * 20 + [0])] for row in rows]
    for _ in range(rng.randint(1, 5)):
        index, mutation_draw = rng.randrange(len(rows)), rng.random()
        if mutation_draw < 0.7:
            rows[index][rng.randrange(len(header))] = rng.choice(CORRUPT_VALUES)
        elif mutation_draw < 0.8:
            del rows[index]
        else:
            rows.insert(
                rng.randrange(len(rows)), rows.pop(index) if mutation_draw < 0.9 else rows[index][:]
            )
    table_path.write_text(format_csv([header, *rows]), newline="")
    try:
        examinations = list(read_examinations(table_path, SCALE_BY_SYSTEM[options.system]))
    except InputError:
        with pytest.raises(InputError):
            score_batch(table_path, lambda: options)
        return
    batch = score_batch(table_path, lambda: options)
    for row, examination in zip(get_row_dicts(batch), examinations, strict=True):
        assert (row["problem"] or "") == examination.error_message
        if examination.error_message:
            assert row["result"] is row["grand_total"] is None
        else:
            assert_row_matches_sheet(row, examination.sheet, options)
            notice_text = " ".join([row["notices"] or "", *batch.notices])
            assert all(notice in notice_text for notice in examination.notices)


def test_batch_scores_regular_examinations_as_arrays_across_chunks(tmp_path, monkeypatch):
    block = "{0},1,P1,1,0,1\n,,P2,-1,A,-1\n,,EDA,2,2,4\n,,CV,0,1,1\n,,Total,2,3,5\n"
    text = "".join(
        block.format(f"E{exam}").replace(",1,P1", f",{chart},P1")
        for exam in range(10)
        for chart in (1, 2, 3)
    )
    (tmp_path / "t.csv").write_text("Exam,Chart,Sensor,R1,R2,Total\n" + text)
    monkeypatch.setattr(run, "_CHUNK_SIZE", 4)
    monkeypatch.delattr(run, "read_examination")
    rows = get_row_dicts(score_batch(tmp_path / "t.csv", lambda: ESS))
    assert [(row["exam"], row["grand_total"]) for row in rows] == [(f"E{n}", 15) for n in range(10)]


def test_batch_notices_list_only_used_protocols(tmp_path):
    (tmp_path / "t.csv").write_text("Exam,R1,R2\na,1,2\nb,3,4\n")
    batch = score_batch(tmp_path / "t.csv", lambda: ProtocolOptions(system="essm"))
    assert [note[:21] for note in batch.notices[:-1]] == ["Sheets of 2 questions"]


def test_batch_reads_directory_in_order_and_continues_after_bad_file(tmp_path, sheet_directory):
    utah_case = import_case(sheet_directory / "sensors.csv", ProtocolOptions(system="utah"))
    (tmp_path / "sub").mkdir()
    write_case(tmp_path / "sub" / "a.cutscore", utah_case.with_details(number="27-1"))
    for name in ("10.csv", "2.CSV", "~$2.xlsx", "photo.png"):
        (tmp_path / name).write_bytes((sheet_directory / "questions.csv").read_bytes())
    (tmp_path / "3.xlsx").write_bytes(b"PK\x03\x04")
    for _ in range(2):
        rows = get_row_dicts(run_batch(tmp_path, tmp_path / "out.csv", lambda: ESS))
        assert [(row["exam"], row["result"], row["protocol"]) for row in rows] == [
            ("2", "DI", "ess single tsr -4/+5/-10"),
            ("3", None, None),
            ("10", "DI", "ess single tsr -4/+5/-10"),
            ("27-1", "DI", "utah single tsr -4/+4/-10"),
        ]
    assert "3.xlsx is a damaged workbook" in rows[1]["problem"]
    with pytest.raises(InputError, match="also an input"):
        run_batch(tmp_path, tmp_path / "10.csv", lambda: ESS)
    assert score_batch(tmp_path / "sub", pytest.fail).outcome_counts["DI"] == 1


def test_batch_report_names_are_safe_unique_and_never_overwrite(tmp_path):
    exams = ["../../up", "a", "A", "CON", "nul.x", "b:c?", "b c.", "😀" * 300, "kept", "refused"]
    rows = [["Exam", "R1", "R2"], *([exam, -5, -5] for exam in exams), ["bad", "x", 0]]
    (tmp_path / "t.csv").write_text(format_csv(rows), "utf-8", newline="")
    directory = tmp_path / "pdf"
    directory.mkdir()
    (directory / "KEPT.pdf").write_bytes(b"earlier")

    def render_report(case):
        if case.details.number == "refused":
            raise InputError("No font.")
        return f"%PDF-{case.details.number}".encode()

    batch = score_batch(
        tmp_path / "t.csv", lambda: ESS, report_options=BatchReportOptions(directory, render_report)
    )
    names = [row["report"] for row in get_row_dicts(batch)]
    assert names == [
        "up.pdf", "a.pdf", "A (2).pdf", "_CON.pdf", "_nul.x.pdf", "b c.pdf", "b c (2).pdf",
        "😀" * 50 + ".pdf", "kept (2).pdf", None, None,
    ]  # fmt: skip
    assert [(directory / name).read_text("utf-8")[5:] for name in names[:9]] == exams[:9]
    assert (directory / "KEPT.pdf").read_bytes() == b"earlier"
    assert (batch.report_count, batch.failed_report_count) == (9, 1)
    assert get_row_dicts(batch)[9]["notices"] == "No report: No font."
    assert FileNameAllocator(directory).allocate_name("", ".pdf") == "unnamed.pdf"


def test_batch_progress_is_monotonic_and_cancel_writes_no_file(tmp_path, sheet_directory):
    fractions = []
    run_batch(sheet_directory, tmp_path / "all.xlsx", lambda: ESS, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0 < fractions[-1] <= 1

    def cancel_after_half(fraction):
        if fraction > 0.5:
            raise CanceledError

    with pytest.raises(CanceledError):
        run_batch(sheet_directory, tmp_path / "none.csv", lambda: ESS, progress=cancel_after_half)
    assert not (tmp_path / "none.csv").exists()
