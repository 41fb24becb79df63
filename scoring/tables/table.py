"""A table model shared by the GUI, terminal, PDF and spreadsheet outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from scoring.common.formatting import format_decimal

TableValue = str | int | float | None


@dataclass(frozen=True)
class Table:
    """A titled table. Numbers are stored unrounded, for spreadsheet export. NaN means undefined."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[TableValue]]
    notes: Sequence[str] = ()
    explanations: Sequence[str] = ()
    """One sentence per row that explains its statistic."""
    emphasized_rows: Sequence[int] = ()
    """The zero-based indexes of the emphasized rows, such as totals."""
    is_prose: bool = False
    """Whether the cells are sentences, which are never centered."""

    @property
    def labeled_explanations(self) -> list[str]:
        """The non-empty explanations, each prefixed with its row's first cell."""
        pairs = zip(self.rows, self.explanations, strict=False)
        return [f"{row[0]}: {explanation}" for row, explanation in pairs if explanation]


def format_table_value(value: TableValue) -> str:
    """Format `value` for display. None becomes an empty string."""
    if value is None:
        return ""
    return format_decimal(value) if isinstance(value, float) else str(value)


def compute_max_column_width(preferred_widths: Sequence[float], available_width: float) -> float:
    """Return the column width limit at which `preferred_widths` fit in `available_width`."""
    widths = sorted(preferred_widths)
    limits = ((available_width - sum(widths[:n])) / (len(widths) - n) for n in range(len(widths)))
    return max(limits, default=available_width)
