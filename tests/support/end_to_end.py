"""The workflow from chart files to a signed PDF and a Word letter, run for every installation."""

import json
import zipfile

import edfio
import numpy as np

from tests.support.charts import write_charts
from tests.support.encryption import PASSPHRASE, is_encrypted
from tests.support.signatures import (
    PDF_PASSWORD,
    SIGNING_PASSPHRASE,
    VALID_SIGNATURE_STATUS,
    run_pdfsig,
    write_certificate,
)

SECRET_ENVIRONMENT = {
    "CUTSCORE_PASSPHRASE": PASSPHRASE,
    "CUTSCORE_SIGNING_PASSPHRASE": SIGNING_PASSPHRASE,
    "CUTSCORE_PDF_PASSWORD": PDF_PASSWORD,
}


def write_edf(path):
    eda = edfio.EdfSignal(np.interp(np.arange(1800), [330, 420, 600], [5, 9, 5]), 30, label="EDA")
    annotations = [edfio.EdfAnnotation(10, 3, "R5"), edfio.EdfAnnotation(35, 3, "C6")]
    edfio.Edf([eda], annotations=annotations).write(path)


def run_end_to_end_workflow(run_cli, directory):
    """Run the end-to-end workflow in `directory` and assert its outputs.

    `run_cli` must run a command with SECRET_ENVIRONMENT set and return its standard output.
    """
    for name in ("charts", "cases", "backups"):
        (directory / name).mkdir()
    case_path, sheet_path = directory / "cases" / "a.cutscore", directory / "sheet.csv"
    chart_paths = write_charts(directory / "charts")
    write_edf(directory / "chart 1.edf")
    run_cli("measure", directory / "chart 1.edf", "-o", directory / "edf.csv")
    assert "R5,relevant,eda" in (directory / "edf.csv").read_text("utf-8-sig")

    sheet_path.write_text("Chart,R5,R7,R10\n1,-2,-1,-2\n2,-1,-2,-2\n3,-2,-2,-1\n")
    name_options = ("--examinee", "Invented Examinee", "--examiner", "Invented Examiner")
    run_cli("import", sheet_path, "--system", "ess", *name_options, "-o", case_path)
    run_cli("attach", case_path, *chart_paths, "--yes")
    (autoscore,) = json.loads(run_cli("autoscore", case_path, "--json"))["series"]
    assert (autoscore["oss3"]["result"], autoscore["ess"]["result"]) == ("DI", "DI")
    run_cli("finalize", case_path)

    examiner_certificate, reviewer_certificate, pdf = (
        directory / "me.p12",
        directory / "other.p12",
        directory / "a.pdf",
    )
    run_cli("certificate", "--name", "Łukasz Иван", "-o", examiner_certificate)
    write_certificate(reviewer_certificate, "Invented Reviewer")
    run_cli("report", case_path, "--sign", examiner_certificate, "--password", "-o", pdf)
    run_cli("countersign", pdf, "--sign", reviewer_certificate, "-o", directory / "b.pdf")
    run_cli("report", case_path, "--layout", "letter", "-o", directory / "a.docx")
    with zipfile.ZipFile(directory / "a.docx") as letter:
        assert b"Invented Examinee" in letter.read("word/document.xml")

    run_cli("protect", case_path.parent)
    run_cli("backup", case_path.parent, "--to", directory / "backups")
    (backup_path,) = directory.glob("backups/*/a.cutscore")
    assert is_encrypted(backup_path)
    assert json.loads(run_cli("score", backup_path, "--json"))["series"][0]["grand_total"] == -15
    signers = [
        ("Łukasz Иван", VALID_SIGNATURE_STATUS),
        ("Invented Reviewer", VALID_SIGNATURE_STATUS),
    ]
    assert run_pdfsig(directory / "b.pdf", PDF_PASSWORD) == signers
