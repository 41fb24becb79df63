"""The `reproduce` command, which recomputes the paper's tables and compares the values."""

from argparse import ArgumentParser, Namespace

from gui.cli.output import CommandOutput
from gui.cli.study_output import add_export_options, add_seed_option, build_study_output
from gui.reports.content.accuracy.metrics import serialize_estimate
from gui.reports.content.accuracy.published_tables import build_reproduction_study
from gui.reports.render.export import check_export_path
from montecarlo.published_tables import (
    DISCREPANCY_EXPLANATIONS,
    TABLE_NUMBERS,
    ComparedCell,
    reproduce_tables,
)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--table",
        type=int,
        action="extend",
        nargs="+",
        metavar="N",
        help="1 to 6; default: all. For the appendices, see: cutscore lookup",
    )
    add_seed_option(parser)
    add_export_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.export)
    reproduced_tables = reproduce_tables(options.table or TABLE_NUMBERS, options.seed)
    tables = [
        {
            "number": table.number,
            "subject": table.subject,
            "cells": list(map(_serialize_cell, table.comparisons)),
        }
        for table in reproduced_tables
    ]
    data = {"seed": options.seed, "tables": tables, "reasons": DISCREPANCY_EXPLANATIONS}
    return build_study_output(build_reproduction_study(reproduced_tables), data, options)


def _serialize_cell(cell: ComparedCell) -> dict[str, object]:
    return {
        "column": cell.label,
        "charts": cell.design.chart_count,
        "cutscores": cell.protocol.cutscores,
        "measure": cell.metric,
        "printed": {
            "mean": cell.printed.mean or None,
            "sd": cell.printed.sd or None,
            "low": cell.printed.low or None,
            "high": cell.printed.high or None,
        },
        "ours": serialize_estimate(cell.computed),
        "difference": cell.difference,
        "inferred": serialize_estimate(cell.inferred) if cell.inferred else None,
        "inferred_difference": cell.inferred_difference,
        "reason": cell.reason,
    }
