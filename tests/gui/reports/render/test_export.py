from dataclasses import replace

import pytest
from python_calamine import load_workbook

from gui.reports.content.blocks import Banner, KeyValueList, PrintOnly, Report
from gui.reports.render.export import export_report
from gui.reports.render.terminal import format_blocks
from scoring.common.errors import InputError
from scoring.tables.table import Table

REPORT = Report(
    "Title",
    [
        Banner("Found"),
        KeyValueList([("Seed", "7")]),
        PrintOnly([Table("Sums", ["Total"], [[-10]])]),
    ],
    metadata_tables=[Table("Settings", ["Setting"], [["Seed 7"]])],
)


def test_report_renders_to_terminal_pdf_and_csv(tmp_path, read_pdf_pages):
    assert format_blocks(*REPORT.blocks) == "Found.\n\nSeed: 7"
    for name in ("a.pdf", "a.csv"):
        assert export_report(tmp_path / name, REPORT) == f"Wrote {tmp_path / name}."
    assert "Found Seed 7 Sums Total -10" in read_pdf_pages(tmp_path / "a.pdf")[0]
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines == ["Sums", "Total", "-10", "", "Settings", "Setting", "Seed 7"]


def test_bare_export_includes_background_in_xlsx_but_not_csv(tmp_path):
    for name in ("a.csv", "a.xlsx"):
        export_report(tmp_path / name, replace(REPORT, is_machine_readable=True))
    assert (tmp_path / "a.csv").read_text().splitlines() == ["Total", "-10"]
    assert load_workbook(tmp_path / "a.xlsx").sheet_names == ["Sums", "Settings"]


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("a.doc", "ends in .pdf"), ("a.png", "no plot 1"), ("x/a.pdf", "no folder")],
)
def test_invalid_export_raises_and_writes_no_file(tmp_path, name, expected_message):
    with pytest.raises(InputError, match=expected_message):
        export_report(tmp_path / name, REPORT)
    assert not (tmp_path / name).exists()


def test_canceled_export_writes_no_file(tmp_path):
    def cancel_export(_fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_report(tmp_path / "a.pdf", REPORT, progress=cancel_export)
    assert not (tmp_path / "a.pdf").exists()
