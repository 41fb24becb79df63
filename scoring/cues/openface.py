"""Reads OpenFace landmark files.

Such a file has about 700 columns and grows by 10 MB per minute, so it is streamed by row instead of
being loaded by the general table reader.
"""

import csv
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from scoring.common.errors import InputError
from scoring.common.progress import Progress
from scoring.cues.tracks import BoolArray, FloatArray, Landmarks, validate_duration
from scoring.tables.values import parse_number

MAX_ROW_COUNT = 1_000_000
_MAX_LINE_LENGTH = 100_000
_POINT_COUNT = 68
_COORDINATE_PATTERN = re.compile(r"[xyzXYZ]_\d+")


def is_openface(path: Path) -> bool:
    try:
        with _open_text(path) as file:
            _read_header(file, path.name)
    except OSError, InputError:
        return False
    return True


def read_openface(path: Path, progress: Progress) -> Landmarks:
    """Return the landmarks of the face with the most frames, in 3D if the file has 3D columns."""
    try:
        with _open_text(path) as file:
            row_metadata, points = _read_rows(file, path.name, path.stat().st_size, progress)
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error
    except csv.Error as error:
        raise InputError(f"{path.name} is damaged: {error}.") from error
    timestamps, success, face_ids = row_metadata.T
    times = np.unique(timestamps)
    if len(times) < 2:
        raise InputError(f"{path.name} has no two frames with different timestamps.")
    validate_duration(path.name, times[-1] - times[0])
    # OpenFace writes an undetected face as zeros, which cannot be aligned.
    is_valid = (success > 0) & np.isfinite(points).all(axis=(1, 2)) & _has_nonzero_area(points)
    if is_valid.any():
        faces, counts = np.unique(face_ids[is_valid], return_counts=True)
        is_valid &= face_ids == faces[counts.argmax()]
    detected_times, rows = np.unique(timestamps[is_valid], return_index=True)
    return Landmarks(
        times - times[0], np.isin(times, detected_times), points[np.flatnonzero(is_valid)[rows]]
    )


def _has_nonzero_area(points: FloatArray) -> BoolArray:
    with np.errstate(all="ignore"):
        normals = np.cross(points[:, 45] - points[:, 36], points[:, 33] - points[:, 27])
        area = np.linalg.norm(normals, axis=1)
    has_area: BoolArray = np.isfinite(area) & (area > 0)
    return has_area


def _open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _read_header(file: TextIO, file_name: str) -> tuple[list[str], str, int]:
    """Return the column names, the separator and the 1-based line number of the header."""
    for line_number in range(1, 21):
        line = file.readline(_MAX_LINE_LENGTH)
        if "x_67" in line.lower():
            separator = max(",;\t", key=line.count)
            names = [cell.strip().strip('"') for cell in line.split(separator)]
            return _normalize_letter_case(names), separator, line_number
    raise InputError(
        f"{file_name} is not an OpenFace landmark file: it has no columns x_0 to x_67 or "
        "X_0 to X_67."
    )


def _normalize_letter_case(names: list[str]) -> list[str]:
    """Normalize the case of `names`, which only distinguishes 2D (x_0) from 3D (X_0) points."""
    lowered = [column.lower() for column in names]
    if lowered.count("x_0") > 1:
        return [
            column if _COORDINATE_PATTERN.fullmatch(column) else column.lower() for column in names
        ]
    is_3d = "z_0" in lowered
    return [
        column.upper() if is_3d and _COORDINATE_PATTERN.fullmatch(column) else column
        for column in lowered
    ]


def _find_column_indexes(header: list[str], file_name: str) -> list[int]:
    """Return the indexes of the timestamp and coordinate columns."""
    axes = "XYZ" if "Z_0" in header else "xy"
    required_columns = [
        "timestamp",
        *(f"{axis}_{point}" for point in range(_POINT_COUNT) for axis in axes),
    ]
    for column in required_columns:
        if header.count(column) != 1:
            quantity = "more than one" if column in header else "no"
            raise InputError(
                f"{file_name} has {quantity} column {column}. Keep OpenFace's names and "
                "their letter case."
            )
    return [header.index(column) for column in required_columns]


def _read_rows(
    file: TextIO, file_name: str, size: int, progress: Progress
) -> tuple[FloatArray, FloatArray]:
    """Return an array of each row's timestamp, success flag and face id, and an array of points."""
    header, separator, header_line = _read_header(file, file_name)
    columns = _find_column_indexes(header, file_name)
    optional = [(header.index(c) if c in header else None) for c in ("success", "face_id")]
    row_metadata, points = array("d"), array("f")
    rows = csv.reader(_iter_lines(file, file_name, size, progress), delimiter=separator)
    for row in rows:
        if not any(map(str.strip, row)):
            continue
        location = f"{file_name}, line {header_line + rows.line_num}"
        if len(row) < len(header):
            raise InputError(f"{location} has values for only {len(row)} of {len(header)} columns.")
        timestamp, *coordinates = _parse_numbers(row, columns, header, location)
        if not np.isfinite(timestamp):
            raise InputError(f"{location}: the timestamp is not a number.")
        row_metadata.append(timestamp)
        row_metadata.extend(
            1.0 if c is None else _parse_numbers(row, [c], header, location)[0] for c in optional
        )
        points.extend(coordinates)
    point_array = np.frombuffer(points, np.float32).reshape(
        -1, _POINT_COUNT, len(columns) // _POINT_COUNT
    )
    if point_array.shape[2] == 2:
        point_array = np.pad(point_array, [(0, 0), (0, 0), (0, 1)])
    return np.frombuffer(row_metadata).reshape(-1, 3), point_array


def _iter_lines(file: TextIO, file_name: str, size: int, progress: Progress) -> Iterator[str]:
    char_count = 0
    for line_index, line in enumerate(iter(lambda: file.readline(_MAX_LINE_LENGTH), "")):
        if line_index >= MAX_ROW_COUNT:
            raise InputError(f"{file_name} has more than the limit of {MAX_ROW_COUNT:,} rows.")
        char_count += len(line)
        progress(min(1.0, char_count / size))
        yield line


def _parse_numbers(
    row: list[str], columns: list[int], header: list[str], location: str
) -> list[float]:
    numbers = []
    for column in columns:
        try:
            numbers.append(float(row[column]))
        except ValueError:
            text = row[column].strip()
            # OpenFace never groups thousands, so a comma can only be a decimal mark.
            if (number := parse_number(text.replace(",", "."))) is None:
                raise InputError(
                    f"{location}: {header[column]} is '{text[:40]}', not a number."
                ) from None
            numbers.append(number)
    return numbers
