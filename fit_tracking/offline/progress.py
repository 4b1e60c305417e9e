"""Progress bars, drawn only on a terminal."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], description: str = "", total: int | None = None, unit: str = "it"
) -> Iterable[Item]:
    bar: Iterable[Item] = tqdm(items, description, total, leave=False, unit=unit, disable=None)
    return bar
