"""Tests that a private note is stored in the case file and appears in no output."""

import zipfile

from gui.reports.render.export import DOCUMENT_RENDERERS
from main import COMMANDS
from scoring.cases.examples import load_example_examinations
from scoring.cases.finalization import amend_case, finalize_case
from scoring.importing.example_charts import create_chart_example
from scoring.store.case_file import read_case, write_case
from scoring.store.saving import save_case

SECRET = "zqxjsecret"
CASE_COPYING_COMMANDS = {"open", "import", "protect", "unprotect", "backup", "restore", "send"}
CASE_INDEPENDENT_COMMANDS = {
    *("accuracy", "protocols", "simulate", "reproduce", "lookup", "plan", "validate", "optimism"),
    *("cues", "audit", "certificate", "countersign"),
    "bootstrap",  # It reads only the confirmed subtotals of a directory.
}
"""A new command must be run in the test below, or added to one of these two sets."""


def extract_text(path, pdf_pages):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist())).decode(errors="replace")
    raw = path.read_bytes().decode(errors="replace")
    return raw + " ".join(pdf_pages(path)) if path.suffix == ".pdf" else raw


def test_private_note_is_absent_from_all_command_output(run_cli, tmp_path, read_pdf_pages):
    case_directory, outputs = tmp_path / "cases", tmp_path / "out"
    case_directory.mkdir()
    outputs.mkdir()
    path, copy, sheet = (
        case_directory / "a.cutscore",
        outputs / "copy.cutscore-review",
        outputs / "sheet.csv",
    )
    example = (
        next(iter(load_example_examinations().values()))
        .build_case()
        .with_details(private_notes=SECRET)
    )
    write_case(path, finalize_case(example, "Invented examiner"))
    before = read_case(path)
    changed = amend_case(before, "Invented examiner", "A slip")
    changed = changed.with_details(private_notes=f"{SECRET} again")
    save_case(path, changed, before, "Invented examiner")
    (tmp_path / "consent.txt").write_text("Signed.")
    draft = tmp_path / "charted.cutscore"
    write_case(draft, create_chart_example().with_details(private_notes=SECRET))
    returned = outputs / "returned.cutscore-review"
    commands = [
        ("attach", path, tmp_path / "consent.txt"),
        ("finalize", path),
        ("export", path, "-o", sheet),
        ("blind", path, "-o", copy),
        ("rescore", copy, sheet, "-o", returned, "--reviewer", "Invented reviewer"),
        ("join", returned, path),
        ("verdict", path, "--verdict", "not-supported", "--reasons", "No.", "--by", "Al Roe"),
        ("answer", path, "--review", "1", "--text", "Noted.", "--by", "Invented examiner"),
        ("extract", path, "-o", outputs / "attached"),
        ("export", path, "-o", outputs / "sheet.xlsx"),
        ("report", path, "--as-of", "1", "-o", outputs / "earlier.pdf"),
        ("compare", path, "--review", "1", "-o", outputs / "review.pdf"),
        ("compare", path, path, "-o", outputs / "compared.xlsx"),
        ("overview", case_directory, "-o", outputs / "overview.pdf"),
        ("overview", case_directory, "-o", outputs / "overview.xlsx"),
        ("log", case_directory, "-o", outputs / "log.csv"),
        ("log", case_directory, "-o", outputs / "log.xlsx"),
        (
            "batch",
            case_directory,
            "-o",
            outputs / "batch.csv",
            "--reports",
            outputs / "reports",
            "--system",
            "ess",
        ),
    ]
    for layout in ("full", "letter"):
        commands += [
            ("report", path, "--layout", layout, "-o", outputs / (layout + s))
            for s in DOCUMENT_RENDERERS
        ]
    for command in (("score", path), ("verify", path, "--history"), ("overview", case_directory)):
        commands += [command, (*command, "--json")]
    commands += [
        ("void", path, "--review", "1", "--reasons", "Wrong charts.", "--by", "Al Roe"),
        ("blind", case_directory, "-o", outputs / "sent", "--slips", outputs / "slips.pdf"),
        ("join", outputs, case_directory),
        ("measure", draft, "-o", outputs / "measured.csv"),
        ("autoscore", draft, "--json"),
    ]
    assert {arguments[0] for arguments in commands} == set(
        COMMANDS
    ) - CASE_INDEPENDENT_COMMANDS - CASE_COPYING_COMMANDS
    for arguments in commands:
        result = run_cli(*arguments)
        assert result.exit_code == 0, (arguments, result)
        assert SECRET not in str(result), arguments
    output_files = [file for file in outputs.rglob("*") if file.is_file()]
    assert len(output_files) >= 16
    assert [
        file.name for file in output_files if SECRET in extract_text(file, read_pdf_pages)
    ] == []
    assert SECRET in extract_text(path, read_pdf_pages)
