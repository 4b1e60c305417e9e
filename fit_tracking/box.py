"""The one box convention: zero-based pixels, from the top-left corner."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

MIN_SIDE_IN_VIEW = 4.0
MAX_SIDE_IN_IMAGES = 4.0


class Box(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> Box:
        return cls(cx - w / 2, cy - h / 2, w, h)

    @classmethod
    def checked(cls, values: Iterable[Any]) -> Box:
        """Make a box from a user's four numbers, or raise a ValueError that says what is wrong."""
        try:
            if isinstance(values, str | bytes):
                raise TypeError
            box = cls(*map(float, values))
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"a box is four numbers, x, y, w, h; got {values!r}") from None
        if not all(map(math.isfinite, box)):
            raise ValueError(f"box {box} must be finite")
        if min(box.w, box.h) < MIN_SIDE_IN_VIEW:
            raise ValueError(f"box {box} must be at least {MIN_SIDE_IN_VIEW:g} px in width and height")
        return box

    def __str__(self) -> str:
        return f"({self.x:g}, {self.y:g}, {self.w:g}, {self.h:g})"

    @property
    def center(self) -> tuple[float, float]:
        x, y, w, h = self
        return x + w / 2, y + h / 2

    @property
    def area(self) -> float:
        return self.w * self.h

    def grown(self, factor: float) -> Box:
        return Box.around(*self.center, self.w * factor, self.h * factor)

    def moved(self, dx: float, dy: float) -> Box:
        return Box(self.x + dx, self.y + dy, self.w, self.h)

    def towards(self, other: Box, share: float) -> Box:
        (x, y, w, h), (to_x, to_y, to_w, to_h), kept = self, other, 1 - share
        return Box(
            kept * x + share * to_x, kept * y + share * to_y, kept * w + share * to_w, kept * h + share * to_h
        )

    def scaled(self, sx: float, sy: float) -> Box:
        """The same part of an image that was resized by these factors."""
        return Box(self.x * sx, self.y * sy, self.w * sx, self.h * sy)

    def intersection(self, other: Box) -> Box:
        """The shared part, with no area if there is none."""
        (x, y, w, h), (other_x, other_y, other_w, other_h) = self, other
        right, bottom, other_right, other_bottom = x + w, y + h, other_x + other_w, other_y + other_h
        # Conditions are several times as fast as `min` and `max`, and each target is compared with many.
        x, right = other_x if other_x > x else x, other_right if other_right < right else right
        y, bottom = other_y if other_y > y else y, other_bottom if other_bottom < bottom else bottom
        return Box(x, y, 0.0 if right < x else right - x, 0.0 if bottom < y else bottom - y)

    def share_within(self, width: int, height: int) -> float:
        """How much of the box an image of this size shows, of as much as it could."""
        x, y, w, h = self
        if x >= 0 and y >= 0 and x + w <= width and y + h <= height:
            return 1.0
        return self.intersection(Box(0, 0, width, height)).area / (min(w, width) * min(h, height))

    def iou(self, other: Box) -> float:
        _, _, w, h = self.intersection(other)
        shared = w * h
        return shared / (self.area + other.area - shared) if shared > 0 else 0.0

    def require_in_view(self, width: int, height: int) -> None:
        """Raise a ValueError unless an image of this size shows enough of the box to track it."""
        visible = self.intersection(Box(0, 0, width, height))
        if min(visible.w, visible.h) < MIN_SIDE_IN_VIEW - 1e-6:
            raise ValueError(
                f"box {self} is outside the {width}x{height} image: "
                f"at least {MIN_SIDE_IN_VIEW:g} px a side must be in view"
            )
        if max(self.w, self.h) > MAX_SIDE_IN_IMAGES * max(width, height):
            raise ValueError(f"box {self} is over {MAX_SIDE_IN_IMAGES:g} times the {width}x{height} image")


def checked_point(point: Iterable[Any], size: tuple[int, int] | None = None) -> tuple[float, float]:
    """A user's pixel (x, y) in an image of this size, if that is known, or a ValueError."""
    try:
        if isinstance(point, str | bytes):
            raise TypeError
        x, y = map(float, point)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"a point is two numbers, x and y; got {point!r}") from None
    width, height = size or (math.inf, math.inf)
    if not (0 <= x < width and 0 <= y < height):
        raise ValueError(f"point ({x:g}, {y:g}) is outside the {f'{width}x{height} ' if size else ''}image")
    return x, y
