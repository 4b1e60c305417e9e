"""Tables that read well on a terminal and paste into Markdown."""

from __future__ import annotations

import math
from collections.abc import Sequence


def print_table(title: str, rows: Sequence[dict[str, str]]) -> None:
    """The rows' keys are the headings. A column with nothing in it is left out."""
    headings = list(dict.fromkeys(key for row in rows for key, text in row.items() if text))
    lines = [headings, *([row.get(key, "") for key in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"{title}\n")
    for line in lines:
        cells = (text.replace("|", "\\|").ljust(width) for text, width in zip(line, widths, strict=True))
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def cell(value: float | None, form: str, unit: str = "") -> str:
    """A number as text, or nothing where it was not measured."""
    return "" if value is None or math.isnan(value) else f"{value:{form}}{unit}"
