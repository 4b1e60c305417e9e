"""A tracker's options: each default, range and description is written once, on a dataclass field."""

from __future__ import annotations

import dataclasses
import math
import numbers
import os
from collections.abc import Collection
from typing import Any, TypeVar

Value = TypeVar("Value", bool, int, float, str)


def option(
    default: Value, description: str, low: float = 0.0, high: float = math.inf, choices: Collection[str] = ()
) -> Value:
    """Declare a field of an `Options` class. The range applies to numbers, the choices to text."""
    metadata = {"description": description, "range": (low, high), "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


def allowed(field: dataclasses.Field[Any]) -> str:
    """What an option may be, in words."""
    if isinstance(field.default, bool):
        return "true or false"
    if isinstance(field.default, str):
        return f"one of {', '.join(choices)}" if (choices := field.metadata["choices"]) else "text"
    return _range(*field.metadata["range"])


def _range(low: float, high: float) -> str:
    if low == -math.inf:
        return "finite"
    return f"finite and at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"


def checked_number(name: str, value: object, low: float = 0.0, high: float = math.inf) -> float:
    """Return a user's number as a float, or raise a ValueError that names it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number, not {value!r}")
    try:
        number = float(value)
    except OverflowError:
        number = value = -math.inf if value < 0 else math.inf  # It may be too long to print, too.
    if not (math.isfinite(number) and low <= number <= high):
        raise ValueError(f"{name} must be {_range(low, high)}, not {value!r}")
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
    if kind is str and type(value) is int:  # YAML reads the id 7 as a number.
        value = str(value)
    choices = field.metadata["choices"]
    if not isinstance(value, kind) or (choices and value not in choices):
        raise ValueError(f"{field.name} must be {allowed(field)}, not {value!r}")
    return value
