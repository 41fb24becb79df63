"""Report export, shared by the command line and the window."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from gui.reports.content.blocks import Report
from scoring.cases.case import Case
from scoring.cases.policy import NO_POLICY, Policy
from scoring.cases.preferences import Preferences, read_preferences
from scoring.cases.report_style import ReportLayout
from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural
from scoring.common.output_guard import check_output_directory, is_file
from scoring.common.progress import Progress, ignore_progress
from scoring.common.rendered import RenderedDocument, get_render_notice
from scoring.common.signed_pdf import check_signed_pdf_replacement
from scoring.common.storage import write_atomically


def render_pdf(report: Report, preferences: Preferences) -> bytes:
    """Render `report` as a PDF. reportlab is slow to import, so it is imported lazily here."""
    from gui.reports.render.pdf import build_pdf

    return build_pdf(report, preferences)


def render_docx(report: Report, preferences: Preferences) -> bytes:
    from gui.reports.render.word import build_docx

    return build_docx(report, preferences)


def render_case_pdf(
    preferences: Preferences, case: Case, layout: ReportLayout = "full", policy: Policy = NO_POLICY
) -> bytes:
    """Return the report of `case` as PDF bytes, for preview, printing and batch export."""
    from gui.reports.content.case_report import build_case_report

    return render_pdf(
        build_case_report(case, policy.get_report_style(preferences, case, layout)), preferences
    )


def create_batch_renderer(preferences: Preferences, source: Path) -> Callable[[Case], bytes]:
    """Return a function that renders a case as a PDF under the policy of the directory of
    `source`.
    """
    from scoring.store.policies import find_policy

    return partial(render_case_pdf, preferences, policy=find_policy(source).policy)


DOCUMENT_RENDERERS: dict[str, Callable[[Report, Preferences], bytes]] = {
    ".pdf": render_pdf,
    ".docx": render_docx,
}
"""Document renderers by file suffix."""
SPREADSHEET_SUFFIXES = (".xlsx", ".csv", ".tsv")
IMAGE_SUFFIXES = (".png", ".svg")
SUFFIXES = (".pdf", *SPREADSHEET_SUFFIXES, *IMAGE_SUFFIXES)
"""Suffixes that every report supports. An `editable` one supports those of `DOCUMENT_RENDERERS`."""


def check_export_path(
    path: Path | None, suffixes: Collection[str] = SUFFIXES, *, encrypted: bool = False
) -> None:
    """Raise InputError if `path` is not a valid export destination. Call before a long task.

    `encrypted` means that the output will have its own password.
    """
    if path and path.suffix.lower() not in suffixes:
        raise InputError(f"{path.name}: the name ends in {format_list(list(suffixes), 'or')}.")
    if path:
        check_output_directory(path, is_encrypted=encrypted)
    if path and is_file(path):
        check_signed_pdf_replacement(path)


def export_report(
    path: Path | None,
    report: Report,
    preferences: Preferences | None = None,
    plot_number: int = 1,
    progress: Progress = ignore_progress,
) -> str:
    """Write `report` in the format of the suffix of `path`, and return a status message.

    A second line of the message, if any, lists unprintable text. If `path` is None, writes nothing
    and returns "". `plot_number` is 1-based. `progress` can cancel a long document before the file
    is written.
    """
    if path is None:
        return ""
    check_export_path(path, DOCUMENT_RENDERERS if report.editable else SUFFIXES)
    suffix = path.suffix.lower()
    if suffix in DOCUMENT_RENDERERS:
        document = DOCUMENT_RENDERERS[suffix](report, preferences or read_preferences())
        progress(1.0)
        return write_document(path, document)
    if suffix in SPREADSHEET_SUFFIXES:
        from scoring.tables.writer import write_tables

        background = (
            () if report.is_machine_readable and suffix != ".xlsx" else report.metadata_tables
        )
        write_tables(
            path, [*report.tables, *background], include_titles=not report.is_machine_readable
        )
        return f"Wrote {path}."
    return write_document(path, _render_image(report, plot_number, suffix))


def write_document(path: Path, data: bytes) -> str:
    """Write a rendered document, and return a status message followed by its render notice, if
    any.
    """
    write_atomically(path, data)
    return f"Wrote {path}.\n{get_render_notice(data)}".rstrip()


def _render_image(report: Report, plot_number: int, suffix: str) -> RenderedDocument:
    from gui.reports.render.plots.drawing import render_figure
    from gui.reports.render.unprintable import PlaceholderTable

    figures = report.figures
    if not 1 <= plot_number <= len(figures):
        raise InputError(
            format_plural(
                "There is no plot {plot}: this has {count} plot.",
                "There is no plot {plot}: this has {count} plots.",
                len(figures),
                plot=plot_number,
            )
        )
    placeholders = PlaceholderTable()
    figure, caption = placeholders.substitute((figures[plot_number - 1], report.caption))
    image = render_figure(figure, suffix, [*caption, *placeholders.get_legend()])
    return RenderedDocument(image, placeholders.get_notice())
