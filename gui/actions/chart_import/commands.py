"""File > Import charts, import of dropped charts and printouts, and chart setup for a series."""

from collections.abc import Sequence
from pathlib import Path

from gui.actions.chart_import.dialog import ChartImportDialog
from gui.actions.chart_import.file_classification import (
    PRINTOUT_SUFFIXES,
    ClassifiedFiles,
    read_import_files,
)
from gui.actions.series_defaults import set_default_series
from gui.app.file_dialogs import choose_files
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from scoring.charts.formats.files import CHART_FILE_SUFFIXES
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.importing.charts import group_unassigned_charts


def import_charts(shell: Shell, paths: Sequence[Path] = ()) -> None:
    file_types = {"Charts and printouts": (*CHART_FILE_SUFFIXES, ".txt", *PRINTOUT_SUFFIXES)}
    if not (paths := paths or choose_files(shell, "Import charts", file_types)):
        return
    files = run_blocking_task(shell, "Reading the charts", lambda: read_import_files(paths))
    if not (files.groups or files.printouts):
        raise InputError("\n".join(files.problems[:10]) or "There is no chart or printout there.")
    _run_import_dialog(shell, ChartImportDialog(shell, files))


def set_up_charts(shell: Shell) -> None:
    """Reorder or remove the open series' charts, or correct their labels and channels."""
    document = shell.document
    document.check_editable()
    groups, problems = group_unassigned_charts(document.case)
    printouts = [
        attachment for attachment in document.case.attachments if attachment.kind == "printout"
    ]
    if document.series.charts or groups or printouts:
        _run_import_dialog(
            shell,
            ChartImportDialog(shell, ClassifiedFiles(groups, printouts, problems), is_setup=True),
        )
    else:
        import_charts(shell)


def _run_import_dialog(shell: Shell, dialog: ChartImportDialog) -> None:
    document = shell.document
    if not dialog.run() or dialog.outcome is None:
        return
    case, first_series_id, default_candidates = dialog.outcome
    if dialog.is_new_case:
        document.load(case, is_modified=True)
    else:
        document.edit(case)
    for default_series in default_candidates:
        set_default_series(shell, default_series)
    document.select_series(first_series_id or document.series.id)
    shell.show_workspace("charts").setFocus()
    # On X11, closing two dialogs at once leaves no window with keyboard focus.
    shell.activateWindow()
    series = document.series
    assigned_hashes = {chart.sha256 for item in case.series for chart in item.charts}
    has_unscored_charts = any(
        a.kind == "chart" and a.sha256 not in assigned_hashes for a in case.attachments
    )
    shell.show_status(
        format_plural(
            "{series} has {count} recorded chart.",
            "{series} has {count} recorded charts.",
            len(series.charts),
            series=series.name,
        )
        + " Charts that are kept unscored are under Case > Set up the charts." * has_unscored_charts
    )
