"""A sparse grid of a whole frame's brightness, for what is measured once a frame and not once a target."""

from __future__ import annotations

import weakref
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fit_tracking.compiled.arrays import Floats
from fit_tracking.frames.frame import Frame

_Kind = TypeVar("_Kind", bound="OnceAFrame")


class OnceAFrame:
    """Something that is made from a frame alone."""

    _made: weakref.WeakKeyDictionary[Frame, Any]

    def __init_subclass__(cls) -> None:
        cls._made = weakref.WeakKeyDictionary()

    def __init__(self, frame: Frame) -> None:
        raise NotImplementedError

    @classmethod
    def of(cls: type[_Kind], frame: Frame) -> _Kind:
        """Made once for a frame, however many targets ask."""
        made: _Kind | None = cls._made.get(frame)
        if made is None:
            made = cls._made[frame] = cls(frame)
        return made


def grid_steps(frame: Frame, rows: int, columns: int) -> tuple[int, int]:
    """Down and across, for a grid of at least this size. Even steps keep to one colour of a Bayer mosaic."""
    return frame.height // rows & ~1 or 1, frame.width // columns & ~1 or 1


def as_floats(values: NDArray[Any]) -> Floats:
    """A copy for kernels. Numbers that are too large become infinite."""
    if values.itemsize <= 4:
        return values.astype(np.float32, order="C")
    with np.errstate(all="ignore"):
        return values.astype(np.float32, order="C")
