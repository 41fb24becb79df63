"""The `cues` command, which measures voice and face features in recordings for validation."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import CommandOutput
from gui.reports.content.research.cues import build_cues_report
from gui.reports.render.export import check_export_path, export_report
from gui.reports.render.terminal import format_blocks
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.cues.recordings import (
    find_recordings,
    is_csv,
    measure_files,
    require_extra,
)
from scoring.cues.results import (
    CAUTION,
    CueDataset,
    RecordingLabel,
    build_details_table,
    normalize_truth_label,
    read_labels,
    validate_window,
)
from scoring.tables.writer import check_table_path, write_table


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "recordings",
        nargs="+",
        type=Path,
        metavar="RECORDING",
        help="audio, video, an OpenFace landmark CSV, or a folder of them",
    )
    add_argument("-o", "--output", type=Path, metavar="OUT", help="the table: .csv or .xlsx")
    add_argument(
        "--pdf", type=Path, metavar="OUT.pdf", help="also write the measures and tracks as a PDF"
    )
    add_argument(
        "--window", type=float, metavar="SECONDS", help="one row a window; default: a recording"
    )
    add_argument(
        "--labels", type=Path, metavar="TABLE", help="a table with columns file, label and speaker"
    )
    add_argument(
        "--label", default="", help="deceptive or truthful, for recordings that have no label"
    )
    add_argument(
        "--speaker", default="", metavar="NAME", help="for recordings that have no speaker"
    )


def run_command(options: Namespace) -> CommandOutput:
    paths = find_recordings(options.recordings)
    if not all(map(is_csv, paths)):
        require_extra()
    validate_window(options.window)
    _check_outputs(options, paths)
    labels = _resolve_labels(options, paths)
    cues = CueDataset(measure_files(paths), labels, options.window)
    if not cues.recordings:
        raise InputError(" ".join(cues.error_messages))
    table = cues.build_table()
    export_messages = []
    if options.pdf:
        export_messages.append(export_report(options.pdf, build_cues_report(cues)))
    if options.output:
        write_table(options.output, table)
        export_messages.append(
            format_plural(
                "Wrote {count} row to {path}.",
                "Wrote {count} rows to {path}.",
                len(table.rows),
                path=options.output,
            )
        )
    text = format_blocks(
        cues.build_overview_table(),
        build_details_table(cues.recordings[0]) if len(cues.recordings) == 1 else "",
        "\n".join(cues.list_file_notices()),
        "\n".join(f"Left out: {problem}" for problem in cues.error_messages),
        "\n".join(
            [*export_messages, *cues.list_validation_notices()]
            if options.output
            else export_messages
        ),
        CAUTION,
    )
    data = {
        "rows": [dict(zip(table.header, row, strict=True)) for row in table.rows],
        "problems": cues.error_messages,
        "notices": [*cues.list_file_notices(), *cues.list_validation_notices()],
        "caution": CAUTION,
    }
    return CommandOutput(text, data, 1 if cues.error_messages else 0)


def _check_outputs(options: Namespace, paths: list[Path]) -> None:
    """Validate the output paths before the recordings are measured, which is slow."""
    if options.output:
        check_table_path(options.output)
        if options.output.resolve() in {path.resolve() for path in paths}:
            raise InputError(f"{options.output} is also an input. Choose another output name.")
    check_export_path(options.pdf, [".pdf"])


def _resolve_labels(options: Namespace, paths: list[Path]) -> dict[Path, RecordingLabel]:
    truth = normalize_truth_label(options.label)
    labels_by_path = read_labels(options.labels, paths) if options.labels else {}
    return {
        path: RecordingLabel(label.truth or truth, label.speaker or options.speaker)
        for path in paths
        for label in [labels_by_path.get(path, RecordingLabel())]
    }
