"""A study's report data: finding, tables, figures and the settings that produced them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gui.reports.content.accuracy.metrics import EXPLANATIONS, format_base_rate
from gui.reports.content.blocks import (
    Block,
    Heading,
    KeyValueList,
    PrintOnly,
    Report,
    Subheading,
    arrange_figures,
)
from gui.reports.content.figure import Figure
from montecarlo.design import Design
from montecarlo.metrics import METRICS, Estimate
from resources import __version__
from scoring.series.narrative import list_limitations, list_protocol_details
from scoring.series.protocol import Protocol
from scoring.tables.table import Table, TableValue


@dataclass(frozen=True)
class Study:
    title: str
    finding: str
    """A short summary of the outcome."""
    settings: Sequence[tuple[str, str]]
    """The settings needed to reproduce the study, including the seed."""
    tables: Sequence[Table]
    figures: Sequence[Figure]
    cautions: Sequence[str] = ()
    protocols: Sequence[Protocol] = ()
    """The protocols whose limitations a PDF must state."""
    numeric_tables: Sequence[Table] = ()
    """Spreadsheet replacements for `tables` whose cells combine several numbers as text."""

    def to_report(self) -> Report:
        column_count, height = (3, 120) if len(self.figures) > 6 else (2, 185)
        first_limit, *other_limits = map(str.strip, list_limitations(self.protocols))
        blocks: list[Block] = [
            *(PrintOnly([Subheading("Finding")]), self.finding),
            *(PrintOnly([Subheading("Settings")]), KeyValueList(self.settings)),
            *([Subheading("Notes"), *self.cautions] if self.cautions else ()),
            *self.tables,
            PrintOnly(
                [Heading("Plots", 210), *arrange_figures(self.figures, column_count, height)]
            ),
            *(PrintOnly([Heading("Limits", 150)]), first_limit, PrintOnly(other_limits)),
        ]
        rows = [
            *(("Study", self.title), ("Finding", self.finding), *self.settings),
            *(("Note", caution) for caution in self.cautions),
            ("Program", f"Cutscore {__version__}"),
        ]
        metadata_tables = [Table("Settings", ["Setting", "Value"], rows)]
        caption = KeyValueList(self.settings).lines
        return Report(
            self.title,
            blocks,
            numeric_tables=self.numeric_tables,
            metadata_tables=metadata_tables,
            caption=caption,
        )


def list_design_facts(
    protocol: Protocol, design: Design, base_rate: float
) -> list[tuple[str, str]]:
    lie_count = design.resolve_lie_count(protocol.question_count)
    return [
        (
            "Questions",
            f"{protocol.question_count}, of which a deceptive examinee lies to {lie_count}",
        ),
        ("Charts", str(Design(design.chart_count, design.is_fixed))),
        ("Base rate", f"{format_base_rate(base_rate)} of examinees are deceptive"),
    ]


def list_model_facts(protocol: Protocol, design: Design, base_rate: float) -> list[tuple[str, str]]:
    return [*list_protocol_details(protocol), *list_design_facts(protocol, design, base_rate)]


def build_numeric_table(
    columns: Mapping[str, Mapping[str, Estimate]], notes: Sequence[str]
) -> Table:
    """Build a table of all metrics, with each value and interval limit in a separate cell."""
    header, rows = ["Measure"], list[list[TableValue]]([metric.name] for metric in METRICS.values())
    for title, metrics in columns.items():
        header += [title, f"{title}, 95% low", f"{title}, 95% high"]
        for row, name in zip(rows, METRICS, strict=True):
            row += metrics[name]
    return Table("Accuracy", header, rows, notes, EXPLANATIONS)
