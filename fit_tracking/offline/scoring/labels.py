"""Label files: one box a frame, as benchmarks ship them and as people save them."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.files import IMAGE_SUFFIXES, natural_order
from fit_tracking.text import read_lines

Boxes = NDArray[np.float64]
"""Frames × (x, y, w, h), zero-based. A frame without a box is NaN."""
Flags = NDArray[np.bool_]
"""One for each frame."""

LABEL_FILE = re.compile(r"groundtruth(_rect)?(\.\d+)?\.(txt|csv)", re.IGNORECASE)
ABSENCE_FILES = ("absence.label", "full_occlusion.txt", "out_of_view.txt")
"""GOT-10k's and LaSOT's flags for frames whose box shows no target."""

_TRACK_OUTPUT = re.compile(r"frame,id,x,y,w,h,score,|\d+,\d+,(-?\d+\.\d\d,){4}\d\.\d{3},-1,-1,-1$")
_NO_LABEL = [math.nan] * 4
_EMPTY = [0.0] * 4
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|-?nan|#?n/?a", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+[,;\t])", re.IGNORECASE)
_COLUMNS = {"x": 0, "left": 0, "y": 1, "top": 1, "w": 2, "width": 2, "h": 3, "height": 3}
_FRAME_COLUMN = re.compile(r"frame[ _]?(id|idx|index|no|nr|num|number|#)?\.?", re.IGNORECASE)
_COORDINATE = r"([wh]|c?[xy](\d|_?(min|max|c|center|centre))?|left|top|right|bottom|width|height)"
_COMMENTED_HEADER = re.compile(rf"#\s*{_COORDINATE}([,;\s]+{_COORDINATE}){{3,}}", re.IGNORECASE)
"""As NumPy's savetxt writes one."""


def read_labels(path: Path, one_based: bool) -> Boxes:
    return without_empty(read_boxes(path, one_based))


def without_empty(boxes: Boxes) -> Boxes:
    return np.where(boxes[:, 2:3] > 0, boxes, np.nan)


def read_boxes(path: Path, one_based: bool) -> Boxes:
    """Rows are `x,y,w,h`, or VOT's polygons and masks, which give the upright box around them.

    A row without a box stays as it was written: NaN, or with no width.
    """
    last_frame = ""

    def box(fields: list[str], header: list[str]) -> list[float]:
        nonlocal last_frame
        cells = dict(zip(header, fields, strict=True)) if len(header) == len(fields) else {}
        numbers = [
            cell for name, cell in cells.items() if _FRAME_COLUMN.fullmatch(name) and cell[:1].isdecimal()
        ]
        files = [file.stem for file in map(Path, cells.values()) if file.suffix.lower() in IMAGE_SUFFIXES]
        # Every row may name one file, such as a TIFF of many pages.
        if frame := next(iter(numbers + [name for name in files[:1] if name != last_frame]), ""):
            if all(natural_order(frame, way) <= natural_order(last_frame, way) for way in (False, True)):
                raise ValueError(f"frame {frame} follows frame {last_frame}: give one row a frame, in order")
            last_frame = frame
        return _box(_in_order(fields, header))

    return np.array(read_rows(path, box)) - np.array([one_based, one_based, 0, 0])


def read_rows(path: Path, parse: Callable[[list[str], list[str]], list[float]]) -> list[list[float]]:
    """`parse` gets each row's fields and the header's, if there is one."""
    rows: list[list[float]] = []
    header: list[str] = []
    for line_number, line in enumerate(read_lines(path), 1):
        try:
            fields = _fields(line, len(header))
            if not rows and not _is_data(fields):
                header = fields or header
            elif fields and fields != header:
                rows.append(parse(fields, header))
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}, line {line_number}: {error}") from None
    if not rows:
        raise ValueError(f"{path} has no x,y,w,h rows")
    return rows


def holds_labels(path: Path) -> bool:
    """Whether a file is someone's labels, by its name or its rows. What `track` wrote is not."""
    if LABEL_FILE.fullmatch(path.name) or path.name.lower() in (*ABSENCE_FILES, "gt.txt"):
        return True
    if path.suffix.lower() not in ("", ".csv", ".tsv", ".txt"):
        return False
    try:
        if _TRACK_OUTPUT.match("".join(read_lines(path)[:1])):
            return False
        return bool(read_rows(path, _any_label))
    except ValueError:
        return False


def _any_label(fields: list[str], header: list[str]) -> list[float]:
    """A box, a row of MOTChallenge's, or one under coordinates' names, even if `eval` cannot read those."""
    if sum(bool(re.fullmatch(_COORDINATE, name.lower())) for name in header) >= 4:
        return []
    if len(fields) in (9, 10) and not header:
        return list(map(parse_number, fields))
    return _box(_in_order(fields, header))


def _fields(line: str, columns: int) -> list[str]:
    """Empty cells at the end are dropped, unless the row needs them to line up with so many `columns`."""
    line = line.lstrip()
    if _COMMENTED_HEADER.fullmatch(line.rstrip()):
        line = line[1:].strip()
    if line.startswith("#") and not _SPREADSHEET_ERROR.match(line):
        return []
    separator = next((mark for mark in ";\t," if mark in line.rstrip()), " ")
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    fields = cells.copy()
    while fields and not fields[-1]:
        fields.pop()
    if separator != " " and len(fields) > 1 and _is_data(fields) and len(fields) < columns <= len(cells):
        fields = cells[:columns]
    # A spreadsheet that separates with semicolons, or writes 2,5, also writes a thousand as 1.000.
    pointed = [field for field in fields if "." in field]
    continental = separator == ";" or any("," in field for field in fields)
    if continental and pointed and all(re.fullmatch(r"[-+]?[1-9]\.\d{3}", field) for field in pointed):
        raise ValueError(
            f"the point in {pointed[0]} may mark thousands or decimals; write it with a comma or none"
        )
    return fields


def _is_data(fields: list[str]) -> bool:
    return any(_NUMBER.fullmatch(field) for field in fields)


def _in_order(fields: list[str], header: list[str]) -> list[str]:
    """A header of the rows' width is obeyed, so that corners or swapped columns are never misread."""
    if len(header) != len(fields) or len(fields) == 1:
        return fields
    columns = [_COLUMNS.get(name.lower()) for name in header]
    if all(columns.count(column) == 1 for column in range(4)):
        return [fields[columns.index(column)] for column in range(4)]
    if len(fields) == 8 and all(axis in name.lower() for axis, name in zip("xy" * 4, header, strict=True)):
        return fields
    raise ValueError(
        f"the columns are headed {', '.join(header)}, but must be x, y, w, h, or x1, y1 to x4, y4"
    )


def _box(fields: list[str]) -> list[float]:
    if re.fullmatch(r"m-?\d+", fields[0]):  # A mask: its bounds, then run lengths.
        fields = [fields[0][1:], *fields[1:4]]
    values = [parse_number(field) for field in fields]
    if values == [0]:
        return _EMPTY
    if all(map(math.isnan, values)):
        return _NO_LABEL
    if len(values) == 10 and values[-3:] == [-1] * 3:
        raise ValueError("this is a MOTChallenge row, but one x,y,w,h row for each frame is expected here")
    if len(values) >= 8 and len(values) % 2 == 0:
        xs, ys = values[::2], values[1::2]
        box = [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
    elif len(values) == 4:
        box = values
    else:
        raise ValueError(f"expected x,y,w,h or four corners, but found {len(values)} values")
    if not all(map(math.isfinite, values)):
        raise ValueError(f"{','.join(fields)} is only partly a box")
    return box if min(box[2:]) > 0 else _EMPTY


def parse_number(field: str) -> float:
    if not _NUMBER.fullmatch(field):
        raise ValueError(f"{field[:40]!r} is not a number")
    if re.fullmatch(r"[-+]?[1-9]\d?,\d{3}", field):
        raise ValueError(
            f"the comma in {field} may mark thousands or decimals; write it with a point or none"
        )
    return math.nan if "n" in field.lower() else float(field.replace(",", "."))
