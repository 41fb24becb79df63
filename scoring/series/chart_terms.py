"""Terminology for a series' repetitions: charts, or presentations if all are on one chart."""

from typing import NamedTuple

from scoring.series.scales import CHART_COUNTS


class ChartTerms(NamedTuple):
    """The message templates that name the repetitions. Identifiers say "chart" in either case."""

    max_count: int
    name_template: str
    heading: str
    count_template: str
    add_label: str
    remove_label: str
    remove_warning: str
    level_name: str
    minimum_count_message: str
    totals_template: str
    interim_result_template: str
    changed_result_template: str
    inconclusive_message: str
    assumed_count_message: str
    running_total_title: str
    running_total_caption: str
    fixed_count_template: str
    sequential_count_template: str


CHART_TERMS = ChartTerms(
    max_count=CHART_COUNTS[-1],
    name_template="Chart {number}",
    heading="Charts",
    count_template="{count} charts",
    add_label="Add chart",
    remove_label="Remove chart",
    remove_warning="Chart {number} has scores, which go with it.",
    level_name="Per question and chart",
    minimum_count_message="A result needs at least 3 complete charts.",
    totals_template="Over {count} charts, the {scale} subtotals are {subtotals}, and the grand "
    "total "
    "is {total}.",
    interim_result_template="After three charts the grand total was {total}, the lowest subtotal "
    "{lowest} "
    "and "
    "the result {result}.",
    changed_result_template="The first three charts gave {first} (grand total {total}); all "
    "{count} "
    "give "
    "{result}. All scored charts decide.",
    inconclusive_message="Three charts are inconclusive. The next step is more charts, up to five "
    "in "
    "all.",
    assumed_count_message="The number of charts was not given; 3 charts are assumed.",
    running_total_title="Running total by chart",
    running_total_caption="The grand total after each chart. No result is drawn before the third.",
    fixed_count_template="{count} charts, always",
    sequential_count_template="3 charts, then up to {count}",
)
PRESENTATION_TERMS = ChartTerms(
    max_count=4,
    name_template="Presentation {number}",
    heading="Presentations",
    count_template="{count} presentations",
    add_label="Add presentation",
    remove_label="Remove presentation",
    remove_warning="Presentation {number} has scores, which go with it.",
    level_name="Per presentation",
    minimum_count_message="A result needs at least 3 complete presentations.",
    totals_template="Over {count} presentations on one chart, the {scale} subtotals are "
    "{subtotals}, "
    "and the grand total is {total}.",
    interim_result_template="After three presentations the grand total was {total}, the lowest "
    "subtotal "
    "{lowest} and the result {result}.",
    changed_result_template="The first three presentations gave {first} (grand total {total}); all "
    "{count} "
    "give {result}. All scored presentations decide.",
    inconclusive_message="Three presentations are inconclusive. This format allows a fourth on the "
    "same "
    "chart.",
    assumed_count_message="The number of presentations was not given; 3 presentations are assumed.",
    running_total_title="Running total by presentation",
    running_total_caption="The grand total after each presentation. No result is drawn before "
    "the third.",
    fixed_count_template="{count} presentations, always",
    sequential_count_template="3 presentations, then up to {count}",
)
