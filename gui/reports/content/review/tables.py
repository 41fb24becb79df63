"""Text and tables for a comparison and a sensitivity check, shared by the screen and print."""

from collections.abc import Sequence
from math import isnan

from scoring.common.formatting import format_decimal, format_list, format_plural, format_signed
from scoring.review.agreement import AGREEMENT_NAMES
from scoring.review.comparison import Comparison
from scoring.review.sensitivity import Margin, ProtocolEvaluation, Sensitivity
from scoring.series.result import Result
from scoring.series.rules import RULES, get_outcome_abbreviation
from scoring.series.scales import SYSTEM_NAMES
from scoring.series.sheet import format_cell
from scoring.tables.table import Table, TableValue

SENSITIVITY_CAUTION = (
    "This is a sensitivity check. It leaves the declared result alone: only the protocol that was "
    "chosen before scoring decides."
)
_CHANGED_CAUTION = (
    "This is a sensitivity check, and alters no result. The examiner's result rests on a protocol "
    "that was chosen after scoring began."
)


def format_result_term(result: Result) -> str:
    return get_outcome_abbreviation(result.outcome, result.protocol.issue)


def format_result_and_total(result: Result | None) -> str:
    return (
        f"{format_result_term(result)}, total {format_signed(result.grand_total)}"
        if result
        else "Not scored"
    )


def format_headline(comparison: Comparison) -> str:
    """Summarize the agreement of the scorers' results by the most serious disagreement, if any."""
    terms = [format_result_term(scorer.result) for scorer in comparison.scorers]
    decisions = comparison.agreement_counts
    kind = next(
        (
            agreement
            for agreement in AGREEMENT_NAMES
            if agreement != "same" and decisions[agreement]
        ),
        None,
    )
    if kind is None:
        return f"{AGREEMENT_NAMES['same']}: {terms[0]}"
    return f"{AGREEMENT_NAMES[kind]}: {format_list(list(dict.fromkeys(terms)))}"


def format_agreement(comparison: Comparison) -> str:
    compared_count, difference_count = len(comparison.compared_cells), len(comparison.differences)
    unit = "subtotals" if comparison.sheets[0].level == "subtotal" else "scores"
    qualifier = " in direction" if comparison.by_sign else ""
    if not difference_count:
        return f"All {compared_count} {unit} compared agree{qualifier}."
    return format_plural(
        "{count} of the {compared} {unit} compared differs{way}.",
        "{count} of the {compared} {unit} compared differ{way}.",
        difference_count,
        compared=compared_count,
        unit=unit,
        way=qualifier,
    )


def build_scorers_table(comparison: Comparison) -> Table:
    labels = comparison.sheets[0].labels
    rows: list[Sequence[TableValue]] = [
        (
            name,
            SYSTEM_NAMES[result.protocol.system],
            result.chart_count,
            *map(format_signed, subtotals),
            format_signed(result.grand_total),
            format_result_term(result),
        )
        for (name, result), subtotals in zip(comparison.scorers, comparison.subtotals, strict=True)
    ]
    header = ("Scorer", "System", comparison.terms.heading, *labels, "Total", "Result")
    return Table("Results", header, rows, comparison.protocol_lines)


def build_agreement_table(comparison: Comparison) -> Table:
    pairs, has_multiple_pairs = comparison.pairs, len(comparison.scorers) > 2
    mean_suffix = ", mean over pairs" if has_multiple_pairs else ""
    undefined_count = sum(isnan(pair.weighted_kappa) for pair in pairs)
    kappa_explanation = (
        "Agreement beyond chance, with large differences counting most: 1 is complete agreement "
        "and 0 is what chance would give."
    )
    if undefined_count == len(pairs):
        kappa_explanation = "Undefined, because every score compared has one and the same value."
    elif undefined_count:
        kappa_explanation += " " + format_plural(
            "It is undefined for {count} pair, left out of the mean.",
            "It is undefined for {count} pairs, left out of the mean.",
            undefined_count,
        )
    rows: list[tuple[str, TableValue, str]] = [
        (
            f"Cell agreement{mean_suffix}",
            comparison.cell_agreement,
            "The share of cells that two scorers scored exactly alike.",
        ),
        (f"Weighted kappa{mean_suffix}", comparison.weighted_kappa, kappa_explanation),
    ]
    if has_multiple_pairs:
        fleiss = comparison.fleiss_kappa
        meaning = (
            "Undefined, because every cell has one and the same score."
            if isnan(fleiss)
            else "Exact agreement beyond chance among all the scorers at once."
        )
        rows.append(("Fleiss' kappa", fleiss, meaning))
    meanings = {
        "same": "Pairs of scorers who reached the same result.",
        "opposite": "Pairs in which one failed the examinee and the other passed them.",
        "inconclusive": "Pairs in which one made a call and the other was inconclusive.",
        "no opinion": "Pairs in which only one found too few usable presentations.",
    }
    rows += [
        (name, f"{comparison.agreement_counts[kind]} of {len(pairs)}", meanings[kind])
        for kind, name in AGREEMENT_NAMES.items()
        if comparison.agreement_counts[kind] or (has_multiple_pairs and kind != "no opinion")
    ]
    return Table(
        "Agreement",
        ("Measure", "Value"),
        [row[:2] for row in rows],
        comparison.notes,
        [row[2] for row in rows],
    )


def build_pairs_table(comparison: Comparison) -> Table:
    names = [scorer.name for scorer in comparison.scorers]
    rows = [
        (names[first], names[second], agreement, kappa, AGREEMENT_NAMES[result_agreement])
        for first, second, agreement, kappa, result_agreement in comparison.pairs
    ]
    header = ("Scorer", "Against", "Cell agreement", "Weighted kappa", "Results")
    return Table("Each pair", header, rows)


def build_differences_table(comparison: Comparison) -> Table:
    sheets = comparison.sheets
    rows = [
        (
            sheets[0].describe_cell(cell_index, comparison.terms),
            *(format_cell(sheet.get_cell(cell_index)) for sheet in sheets),
        )
        for cell_index in comparison.differences
    ]
    return Table("Differences", ("Cell", *(scorer.name for scorer in comparison.scorers)), rows)


def describe_decisive_differences(comparison: Comparison, other_index: int) -> str:
    """Describe which scores of scorer `other_index` would change the first scorer's result."""
    first, second = comparison.scorers[0], comparison.scorers[other_index]
    result_label = f"{first.name}'s {format_result_term(first.result)}"
    if first.result.outcome == "NO":
        return f"{result_label} rests on too few usable presentations, and not on points."
    if other_index not in comparison.decisive_changes:
        return f"{second.name} used another scale, so their points cannot stand in for any cell."
    pivot = comparison.decisive_changes[other_index]
    if pivot is None:
        return (
            f"Taking any of {second.name}'s scores in the cells compared leaves {result_label} "
            "unchanged."
        )
    if not comparison.find_decisive_cells(other_index):
        return (
            f"It would take {len(pivot.substitutions)} of {second.name}'s scores, all "
            "chosen to push one "
            f"way, to change {result_label}."
        )
    cells = "; ".join(
        f"{swap.name} ({format_cell(swap.original)} to {format_cell(swap.replacement)})"
        for swap in pivot.substitutions
    )
    issue = first.result.protocol.issue
    new_outcomes = format_list(
        [get_outcome_abbreviation(outcome, issue) for outcome in pivot.outcomes], "or"
    )
    if len(pivot.substitutions) == 1:
        cell_phrase = "one cell"
    elif pivot.is_each_sufficient:
        cell_phrase = f"any one of {len(pivot.substitutions)} cells"
    else:
        cell_phrase = f"as few as {len(pivot.substitutions)} cells"
    return (
        f"{result_label} would become {new_outcomes} with {second.name}'s score in "
        f"{cell_phrase}: {cells}."
    )


def list_decisive_differences(comparison: Comparison) -> list[str]:
    other_indexes = range(1, len(comparison.scorers))
    return list(
        dict.fromkeys(
            describe_decisive_differences(comparison, other_index) for other_index in other_indexes
        )
    )


def format_margins(evaluation: ProtocolEvaluation) -> str:
    """Describe the distance in points from the result to each other result."""
    term = get_outcome_abbreviation(evaluation.outcome, evaluation.protocol.issue)
    if not evaluation.margins:
        return f"The result, {term}, rests on too few usable presentations, and not on points."
    distances = [
        f"{_format_distance(margin, evaluation)} (at {_format_required_scores(margin)})"
        for margin in evaluation.margins
    ]
    return f"The result, {term}, lies {format_list(distances)}."


def _format_required_scores(margin: Margin) -> str:
    scores = (("grand total", margin.total), ("lowest subtotal", margin.lowest_subtotal))
    return format_list(
        [f"a {name} of {format_signed(score)}" for name, score in scores if score is not None]
    )


def _format_distance(margin: Margin, evaluation: ProtocolEvaluation) -> str:
    term = get_outcome_abbreviation(margin.outcome, evaluation.protocol.issue)
    if margin.points < 0:
        return format_plural(
            "{count} point above {term}", "{count} points above {term}", -margin.points, term=term
        )
    return format_plural(
        "{count} point below {term}", "{count} points below {term}", margin.points, term=term
    )


def format_sensitivity(check: Sensitivity) -> str:
    same_count = sum(
        evaluation.outcome == check.declared.outcome for evaluation in check.alternatives
    )
    count_text = format_plural(
        "It is the same under {same} of {count} other protocol.",
        "It is the same under {same} of {count} other protocols.",
        len(check.alternatives),
        same=same_count,
    )
    return format_margins(check.declared) + (f" {count_text}" if check.alternatives else "")


def build_sensitivity_table(check: Sensitivity) -> Table:
    declared = check.declared
    current_entries = [
        ("Changed to, after scoring began: " if check.was_changed else "Declared: ", declared)
    ]
    initial_entries = [("Declared first: ", check.original)] if check.original else []
    rows = [
        (
            role + evaluation.name,
            RULES[evaluation.protocol.rule].name,
            str(evaluation.protocol.cutscores),
            get_outcome_abbreviation(evaluation.outcome, evaluation.protocol.issue)
            + ("" if evaluation.outcome == declared.outcome else " (differs)"),
            ", ".join(_format_distance(margin, evaluation) for margin in evaluation.margins),
        )
        for role, evaluation in (
            *current_entries,
            *initial_entries,
            *(("", evaluation) for evaluation in check.alternatives),
        )
    ]
    scope = (
        f"Only protocols that take {SYSTEM_NAMES[declared.protocol.scale]} scores and a "
        f"{declared.protocol.issue}-issue series are listed. A distance is the fewest points, "
        "placed where they count most, that give another result."
    )
    caution = _CHANGED_CAUTION if check.was_changed else SENSITIVITY_CAUTION
    header = ("Protocol", "Rule", "Cutscores", "Result", "Distance")
    return Table("Sensitivity check", header, rows, (caution, scope))


def format_agreement_statistics(comparison: Comparison) -> str:
    kappa = comparison.weighted_kappa
    scale = "every score is the same" if isnan(kappa) else "1 is complete agreement, 0 is chance"
    return f"{format_agreement(comparison)} Weighted kappa is {format_decimal(kappa, 2)} ({scale})."
