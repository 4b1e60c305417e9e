"""A tracker's options: each default, range and description is written once, on a dataclass field."""

from __future__ import annotations

import dataclasses
import math
import numbers
import os
from typing import Any, TypeVar

Value = TypeVar("Value", bool, int, float, str)


def option(default: Value, description: str, low: float = 0.0, high: float = math.inf) -> Value:
    """Declare a field of an `Options` class. The range applies to numbers."""
    return dataclasses.field(default=default, metadata={"description": description, "range": (low, high)})


def checked_number(name: str, value: object, low: float = 0.0, high: float = math.inf) -> float:
    """Return a user's number as a float, or raise a ValueError that names it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not (math.isfinite(number) and low <= number <= high):
        limits = f"finite and at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {limits}, not {value!r}")
    return number


@dataclasses.dataclass(frozen=True)
class Options:
    """Subclasses declare fields with `option`; values are checked on construction."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))


def _checked(field: dataclasses.Field[Any], value: object) -> object:
    kind = type(field.default)
    if kind in (int, float):
        number = checked_number(field.name, value, *field.metadata["range"])
        if kind is int and not number.is_integer():
            raise ValueError(f"{field.name} must be a whole number, not {value!r}")
        return kind(number)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, kind):
        raise ValueError(f"{field.name} must be {'true or false' if kind is bool else 'text'}, not {value!r}")
    return value
