"""Normalization of a table to long format, in which each heading and label has one meaning.

Side-by-side charts are stacked, labels such as 2R1 are split, and single-chart tables are merged.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from scoring.common.errors import InputError
from scoring.importing.sheets.blocks import TableBlock
from scoring.importing.sheets.labels import SumDetector
from scoring.importing.sheets.tokens import (
    AXES,
    CHART_KEY_STRIDE,
    Role,
    has_presentation_labels,
    is_chart_name,
    is_sensor_name,
    is_total,
    normalize_heading,
    normalize_label,
    parse_chart_key,
    parse_heading_parts,
    parse_heading_role,
    parse_question_label,
    parse_score,
    quote_cell_text,
)
from scoring.series.engine import ARTIFACT_CODE, INVALID_CODE
from scoring.tables.reader import MAX_CELL_COUNT

ColumnGroupKey = tuple[str, ...]
"""The values that a group of columns shares, such as a chart. Empty for a column common to all."""
_SAMPLE_SIZE = 60


def normalize_block(block: TableBlock) -> TableBlock:
    block = _rename_label_columns(block)
    body = block.body
    sample = body.decode_texts(body.find_unique_codes(body.codes[:_SAMPLE_SIZE]))
    if has_presentation_labels([*block.group_header, *block.header, *sample]):
        block = block._replace(body=replace(body, has_presentation_labels=True))
    block = _stack_header_groups(block) if block.group_header else block
    return _split_labels(_stack_side_by_side_charts(_split_headings(block)))


def _rename_label_columns(block: TableBlock) -> TableBlock:
    """Return `block` with each row label column headed by its role, for pivot table layouts.

    In those, the corner cell describes the adjacent headings ("Sensor", before Cardio and EDA), and
    a separate row below the header may name the row label columns ("Chart").
    """
    header, group_header, body = list(block.header), list(block.group_header), block.body
    first_row = body.get_row(0)
    names = {
        column: text
        for column, text in enumerate(first_row)
        if parse_heading_role(text) in (*AXES, "exam", "series", "scorer")
        and (not header[column] or parse_heading_role(header[column]) in AXES)
    }
    has_scores = any(parse_score(text) <= ARTIFACT_CODE for text in first_row)
    if names and len(body) > 1 and not has_scores:
        body = body.select_rows(slice(1, None))
    elif group_header and any(map(is_sensor_name, header)):
        names = {
            column: "Chart"
            for column, text in enumerate(header)
            if parse_heading_role(text) == "sensor" and _has_chart_numbers(block, column)
        }
    else:
        return block
    for column, name in names.items():
        header[column] = name
        if group_header:
            group_header[column] = ""
    return TableBlock(header, block.header_row_number, body, group_header)


def _has_chart_numbers(block: TableBlock, column: int) -> bool:
    texts = block.body.decode_texts(block.body.codes[:_SAMPLE_SIZE, column])
    return [key for key in map(parse_chart_key, texts) if key >= 0][:2] == [
        CHART_KEY_STRIDE,
        2 * CHART_KEY_STRIDE,
    ]


def _infer_axis(texts: Sequence[str]) -> Role:
    if any(map(parse_question_label, texts)):
        return "question"
    return "sensor" if any(map(is_sensor_name, texts)) else "chart"


def _stack_header_groups(block: TableBlock) -> TableBlock:
    """Stack the column groups of a group header, whose cells may be merged, centered or
    repeated.
    """
    header, group_header = list(block.header), list(block.group_header)
    for column, text in enumerate(group_header):
        heading = normalize_heading(header[column])
        is_unique = not heading or sum(normalize_heading(h) == heading for h in header) == 1
        if parse_heading_role(text) and (is_unique or not is_total(text)):
            header[column], group_header[column] = header[column] or text, ""
    axis = _infer_axis(group_header)
    if axis == "chart" and all(parse_chart_key(text) < 0 for text in group_header):
        axis = "question"
    if axis == "chart":
        # An unknown word above a repeated question may be the heading of the totals.
        repeats = [
            bool(parse_question_label(text)) and text in header[:n] for n, text in enumerate(header)
        ]
        group_header = [
            t if parse_chart_key(t) >= 0 or is_total(t) or s else ""
            for t, s in zip(group_header, repeats, strict=True)
        ]
    names = list(dict.fromkeys(filter(None, group_header)))
    keys = list(map(normalize_heading, header))
    groups: list[ColumnGroupKey] = []
    for column, key in enumerate(keys):
        group_name = next(filter(None, group_header[column::-1]), "")
        if key and keys.count(key) == len(names):
            group_name = names[keys[:column].count(key)]
        elif keys.count(key) == 1 and not parse_question_label(header[column]):
            group_name = (
                group_name
                if is_sensor_name(header[column]) or parse_chart_key(header[column]) > 0
                else ""
            )
        groups.append((group_name,) if group_name else ())
    if axis == "question":
        header = [f"Chart {text}" if text.isdecimal() else text for text in header]
    return _stack_groups(block._replace(header=header, group_header=()), [axis], groups)


def _split_headings(block: TableBlock) -> TableBlock:
    """Split compound headings such as 2R1 or "Chart 2 EDA", and stack their column groups."""
    parts = list(map(parse_heading_parts, block.header))
    if not (axes := _find_compound_axes(parts)):
        return block
    *outer, inner = axes
    matches = [list(part) == axes for part in parts]
    header = [
        p[inner] if match else h for p, match, h in zip(parts, matches, block.header, strict=True)
    ]
    groups = [
        tuple(part[axis] for axis in outer) if match else ()
        for part, match in zip(parts, matches, strict=True)
    ]
    for column, text in enumerate(header):
        if not matches[column] and parse_question_label(text):
            groups[column] = ("Total",) * len(outer)
    return _stack_groups(
        _drop_single_chart_column(block._replace(header=header), outer), outer, groups
    )


def _find_compound_axes(parts: list[dict[Role, str]]) -> list[Role]:
    """Return the axes of compound labels, or [] if no last part repeats: "R5 C4" is one label."""
    axes_counts = Counter(tuple(part) for part in parts if part)
    if not axes_counts:
        return []
    axes = axes_counts.most_common(1)[0][0]
    last_keys = [normalize_heading(part[axes[-1]]) for part in parts if tuple(part) == axes]
    return list(axes) if len(set(last_keys)) < len(last_keys) else []


def _drop_single_chart_column(block: TableBlock, axes: list[Role]) -> TableBlock:
    """Ignore the Chart column of a single-chart DLST, whose labels number the presentations."""
    header = list(block.header)
    for column, text in enumerate(header):
        if "chart" in axes and parse_heading_role(text) == "chart":
            texts = block.body.decode_texts(
                block.body.find_unique_codes(block.body.codes[:, column])
            )
            if len({key for key in map(parse_chart_key, texts) if key >= 0}) > 1:
                raise InputError(
                    f"{block.location}: labels such as 2R1 number the presentations, and "
                    "the column "
                    f"{quote_cell_text(text)} numbers several charts as well. A series has 3 to 5 "
                    "presentations of each question, numbered in one way."
                )
            header[column] = "Note"
            # Move the Total label of each totals row to the sensor column.
            total_rows = block.body.map_texts(block.body.codes[:, column], is_total) > 0
            if "sensor" in (roles := list(map(parse_heading_role, header))):
                block.body.codes[total_rows, roles.index("sensor")] = block.body.intern_text(
                    "Total"
                )
    return block._replace(header=header)


def _stack_side_by_side_charts(block: TableBlock) -> TableBlock:
    """Stack column groups that each have a Chart column, or a heading such as Chart 2."""
    charts = [column for column, text in enumerate(block.header) if is_chart_name(text)]
    header = _unify_label_headings(block, charts) if len(charts) > 1 else list(block.header)
    keys = list(map(normalize_heading, header))
    chart_role_columns = [
        column for column, text in enumerate(header) if parse_heading_role(text) == "chart"
    ]
    group_count = len(charts) or len(chart_role_columns)
    repeated = {key for key in keys if key and keys.count(key) == group_count}
    if group_count < 2 or not repeated - {
        normalize_heading("Total"),
        normalize_heading("Chart"),
        "note",
        "notes",
    }:
        return block
    grouped = [column for column, key in enumerate(keys) if key in repeated]
    if not charts:
        groups = [(str(keys[:n].count(key)),) if n in grouped else () for n, key in enumerate(keys)]
        return _stack_groups(block, [], groups)
    groups = [
        (header[charts[keys[:column].count(key)]],) if key in repeated else ()
        for column, key in enumerate(keys)
    ]
    for column in charts:
        sample = block.body.decode_texts(block.body.codes[:_SAMPLE_SIZE, column])
        has_scores = any(parse_score(text) < ARTIFACT_CODE for text in sample)
        groups[column] = (header[column],)
        header[column] = "Score" if has_scores else _infer_axis(sample).title()
    return _stack_groups(block._replace(header=header), ["chart"], groups)


def _unify_label_headings(block: TableBlock, charts: list[int]) -> list[str]:
    """Return the header with the same heading on each chart's row label column."""
    header, body = list(block.header), block.body
    label_sets = [
        {
            normalize_label(text)
            for text in texts
            if parse_score(text) == INVALID_CODE and not is_total(text)
        }
        for texts in map(body.decode_texts, body.codes[:_SAMPLE_SIZE].T)
    ]
    first_labels = next((labels for labels in label_sets if len(labels) > 1), set())
    columns = [n for n, labels in enumerate(label_sets) if len(labels & first_labels) > 1]
    if len(columns) < 2:
        return header
    if len(columns) != len(charts):
        raise InputError(
            f"{block.location}: the rows are labeled in {len(columns)} columns, for {len(charts)} "
            "charts. Leave out the columns that are not needed, in the import preview."
        )
    texts = body.decode_texts(body.codes[:_SAMPLE_SIZE, columns[0]])
    for column in columns:
        if column not in charts:
            header[column] = "Sensor" if _infer_axis(texts) == "sensor" else "Question"
        elif header[column + 1 : column + 2] == [""]:
            header[column + 1] = "Score"
    return header


def _stack_groups(
    block: TableBlock, axes: list[Role], groups: Sequence[ColumnGroupKey]
) -> TableBlock:
    """Stack the column `groups` vertically, adding a column for each of `axes`."""
    body, header, groups = block.body, list(block.header), list(groups)
    grouped = [column for column, group in enumerate(groups) if group]
    summed = [c for c in grouped if parse_heading_role(header[c]) in (None, "score")]
    summed = [column for column in summed if not is_total(groups[column][0])]
    sums = SumDetector.from_columns(body.map_texts(body.codes[:_SAMPLE_SIZE], parse_score))
    for column, text in enumerate(header):
        is_unknown = not parse_heading_role(text) and not parse_question_label(text)
        if (
            not groups[column]
            and axes
            and (is_total(text) or (is_unknown and sums.is_sum(column, summed)))
        ):
            header[column], groups[column] = "Total", ("Total",) * len(axes)
    sources: dict[ColumnGroupKey, dict[tuple[str, int], int]] = {}
    headings: dict[tuple[str, int], str] = {}
    shared: dict[tuple[str, int], int] = {}
    for column, (text, group) in enumerate(zip(header, groups, strict=True)):
        if not text and not body.codes[:, column].any():
            continue
        column_by_slot = sources.setdefault(group, {}) if group else shared
        key = normalize_heading(text) if group else f"\n\n{column}"
        slot = (key, sum(other == key for other, _ in column_by_slot))
        column_by_slot[slot] = column
        headings.setdefault(slot, text)
    if len(sources) * len(body) * (len(headings) + len(axes)) > MAX_CELL_COUNT:
        raise InputError(f"{body.source} has more than the limit of {MAX_CELL_COUNT:,} cells.")
    codes = np.zeros((len(sources), len(body), len(headings) + len(axes)), body.codes.dtype)
    for layer, (group, column_by_slot) in zip(codes, sources.items(), strict=True):
        for index, slot in enumerate(headings):
            if slot in column_by_slot or slot in shared:
                layer[:, index] = body.codes[:, (shared | column_by_slot)[slot]]
        layer[:, len(headings) :] = [body.intern_text(text) for text in group[: len(axes)]]
    row_numbers = np.tile(body.row_numbers, len(sources))
    body = replace(body, codes=codes.reshape(-1, codes.shape[-1]), row_numbers=row_numbers)
    return TableBlock(
        [*headings.values(), *(axis.title() for axis in axes)], block.header_row_number, body
    )


def _split_labels(block: TableBlock) -> TableBlock:
    """Split a column of compound labels, such as 2R1 or "Chart 2 EDA", into one column per axis."""
    body = block.body
    for column, heading in enumerate(block.header):
        if parse_heading_role(heading) not in (None, *AXES):
            continue
        sample = body.decode_texts(body.find_unique_codes(body.codes[:_SAMPLE_SIZE, column]))
        if not (axes := _find_compound_axes(list(map(parse_heading_parts, sample)))):
            continue
        unique_codes = body.find_unique_codes(body.codes[:, column])
        split_codes = np.zeros((len(body.texts), len(axes)), body.codes.dtype)
        for code, text in zip(unique_codes.tolist(), body.decode_texts(unique_codes), strict=True):
            parts = parse_heading_parts(text)
            if list(parts) == axes:
                split_codes[code] = [body.intern_text(parts[axis]) for axis in axes]
            else:
                split_codes[code, -1] = code
                split_codes[code, 0] = body.intern_text("Total") if is_total(text) else 0
        codes = np.column_stack([body.codes, split_codes[body.codes[:, column]]])
        codes[:, column] = 0
        header = [*block.header[:column], "", *block.header[column + 1 :], *[""] * len(axes)]
        block = _drop_single_chart_column(
            TableBlock(header, block.header_row_number, replace(body, codes=codes)), axes
        )
        block.header[-len(axes) :] = [axis.title() for axis in axes]
        if "chart" in axes:
            block.header[:] = ["Score" if is_chart_name(h) else h for h in block.header]
        break
    return block


def add_constant_chart_column(block: TableBlock, name: str) -> TableBlock:
    """Add a Chart column with the worksheet name `name`, unless `block` already names its
    charts.
    """
    if any(parse_heading_role(text) == "chart" or is_chart_name(text) for text in block.header):
        return block
    body = block.body
    codes = np.column_stack(
        [body.codes, np.full(len(body), body.intern_text(name), body.codes.dtype)]
    )
    return TableBlock([*block.header, "Chart"], block.header_row_number, replace(body, codes=codes))


def merge_blocks(blocks: list[TableBlock], source: str) -> list[TableBlock]:
    """Merge consecutive blocks that have the same headings and different charts."""
    merged = blocks[:1]
    for block in blocks[1:]:
        previous = merged[-1]
        charts = (
            [_collect_chart_keys(previous), _collect_chart_keys(block)]
            if _index_columns(previous).keys() == _index_columns(block).keys()
            else []
        )
        if not charts or not all(charts) or charts[0] & charts[1]:
            merged.append(block)
            continue
        texts = list(dict.fromkeys(chain(previous.body.texts, block.body.texts)))
        code_by_text = {text: code for code, text in enumerate(texts)}
        chunks = [
            np.array([code_by_text[text] for text in part.body.texts], np.int32)[
                part.body.codes[
                    :, [_index_columns(part)[slot] for slot in _index_columns(previous)]
                ]
            ]
            for part in (previous, block)
        ]
        row_numbers = np.concatenate([previous.body.row_numbers, block.body.row_numbers])
        body = replace(previous.body, texts=texts, codes=np.vstack(chunks), row_numbers=row_numbers)
        if block.body.source != previous.body.source:
            body = replace(body, source=source, worksheet_name="")
        merged[-1] = TableBlock(
            [previous.header[n] for n in _index_columns(previous).values()],
            previous.header_row_number,
            body,
        )
    return merged


def _index_columns(block: TableBlock) -> dict[tuple[str, int], int]:
    """Return the index of each non-empty column, keyed by (heading, occurrence number)."""
    slots: dict[tuple[str, int], int] = {}
    for column, text in enumerate(block.header):
        if text or block.body.codes[:, column].any():
            key = normalize_heading(text)
            slots[key, sum(other == key for other, _ in slots)] = column
    return slots


def _collect_chart_keys(block: TableBlock) -> set[int]:
    roles = list(map(parse_heading_role, block.header))
    if "chart" not in roles:
        return set()
    codes = block.body.find_unique_codes(block.body.codes[:, roles.index("chart")])
    return {key for key in map(parse_chart_key, block.body.decode_texts(codes)) if key >= 0}
