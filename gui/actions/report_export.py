"""Export, signing and printing of the case report."""

from functools import partial

from gui.actions.export import prompt_and_write, suggest_output_name
from gui.app.file_dialogs import PDF_FILE_TYPES, FileTypes
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.dialogs.signing import SecurePdfDialog
from gui.reports.content.blocks import Report
from gui.reports.content.case_report import build_case_report
from gui.reports.render.export import render_case_pdf, render_docx, write_document
from gui.widgets.pdf_pages import send_to_printer
from scoring.cases.case import Case

_WORD_FILE_TYPES = {"Word document": [".docx"]}


def create_report_renderer(shell: Shell, case: Case | None = None) -> partial[bytes]:
    """Return a thread-safe callable that renders the PDF of `case`, by default the open case."""
    preferences = shell.preferences
    return partial(
        render_case_pdf,
        preferences,
        case or shell.document.case,
        preferences.report.layout,
        shell.directory_policy.policy,
    )


def export_report(shell: Shell, case: Case | None = None) -> None:
    _save_report(shell, _render_pdf(shell, case), "Export the report", PDF_FILE_TYPES, case)


def export_word(shell: Shell) -> None:
    data = run_blocking_task(
        shell, "Laying out", partial(render_docx, _build_report(shell), shell.preferences)
    )
    _save_report(shell, data, "Export an editable copy", _WORD_FILE_TYPES)


def export_secured_pdf(shell: Shell) -> None:
    if SecurePdfDialog(shell, _build_report(shell), _suggest_file_stem(shell)).run():
        shell.document.mark_reported()


def _render_pdf(shell: Shell, case: Case | None) -> bytes:
    shell.check_inputs()
    return run_blocking_task(shell, "Laying out", create_report_renderer(shell, case))


def _build_report(shell: Shell) -> Report:
    shell.check_inputs()
    case, preferences = shell.document.case, shell.preferences
    style = shell.directory_policy.policy.get_report_style(
        preferences, case, preferences.report.layout
    )
    return build_case_report(case, style)


def _suggest_file_stem(shell: Shell, earlier_version: Case | None = None) -> str:
    """Return the file name without a suffix.

    A letter's differs, so it never overwrites a report.
    """
    version = f" version {earlier_version.version}" if earlier_version else ""
    letter = " letter" if shell.preferences.report.layout == "letter" else ""
    return suggest_output_name(shell, "report") + version + letter


def _save_report(
    shell: Shell,
    data: bytes,
    title: str,
    file_types: FileTypes,
    earlier_version: Case | None = None,
) -> None:
    name = _suggest_file_stem(shell, earlier_version) + next(iter(file_types.values()))[0]
    if prompt_and_write(shell, title, file_types, name, partial(write_document, data=data)):
        shell.document.mark_reported()


def print_report(shell: Shell, case: Case | None = None) -> None:
    if send_to_printer(shell, _render_pdf(shell, case), "Cutscore report"):
        shell.document.mark_reported()
        shell.show_status("The report has gone to the printer.")
