"""What a robot's camera does to a video: its light, lens and view change, and a look-alike comes by."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from fit_tracking.frames.frame import Pixels
from fit_tracking.offline.scoring.labels import Boxes

LOW_RATE_STEP = 6
CONDITION_FRAMES = 120
_LIGHT_CHANGES_AT = 30
_LENS_MOVES = (20, 50)
_ROLL_DEGREES = 90
_ZOOM = 3.0
_HIDDEN = slice(50, 90)
_HIDING_BLUR = (151, 151)
_LOOK_ALIKE_LEAD = 20
_NARROW_VIEW = 0.4
_TURN = (30, 40, 75, 85)
"""The frames on which the camera starts to turn away, is away, starts to turn back, and is back."""
_FAR_SIDE_FROM = 60
"""The camera turns away from where the target is on this frame."""
_SCORED_IF_SHOWN = 0.75
"""A target that the edge cuts to less than this is neither in view nor absent."""


class Changed(NamedTuple):
    images: Iterator[Pixels]
    boxes: Boxes
    shown: ArrayLike = 1.0
    """The share of the target that each frame still shows."""

    @property
    def gone(self) -> np.ndarray:
        return np.broadcast_to(self.shown, len(self.boxes)) <= 0

    @property
    def scored(self) -> np.ndarray:
        return np.broadcast_to(self.shown, len(self.boxes)) > _SCORED_IF_SHOWN


Size = tuple[int, int]
Condition = Callable[[Iterator[Pixels], Boxes, Size], Changed]
"""From images of this width and height, and a box on every one."""


def _recolour(mix: ArrayLike, images: Iterator[Pixels], boxes: Boxes, size: Size) -> Changed:
    """`mix` gives the new blue, green and red from the old."""
    before = itertools.islice(images, _LIGHT_CHANGES_AT)
    return Changed(itertools.chain(before, (cv2.transform(each, np.array(mix)) for each in images)), boxes)


def _roll(images: Iterator[Pixels], boxes: Boxes, size: Size) -> Changed:
    degrees = _ROLL_DEGREES * _lens_progress(len(boxes))
    return _warp(images, boxes, size, degrees, np.ones(len(boxes)), _centres(boxes))


def _zoom(images: Iterator[Pixels], boxes: Boxes, size: Size) -> Changed:
    """The target moves to the middle meanwhile, so that it stays in view."""
    progress = _lens_progress(len(boxes))
    places = _centres(boxes) + progress[:, None] * (np.divide(size, 2) - _centres(boxes))
    return _warp(images, boxes, size, np.zeros(len(boxes)), _ZOOM**progress, places)


def _warp(
    images: Iterator[Pixels],
    boxes: Boxes,
    size: Size,
    degrees: np.ndarray,
    scales: np.ndarray,
    places: np.ndarray,
) -> Changed:
    """Turn and scale each picture about its target, whose centre goes to `places`."""

    def warp(image: Pixels, centre: np.ndarray, angle: float, scale: float, place: np.ndarray) -> Pixels:
        matrix = cv2.getRotationMatrix2D(centre.tolist(), angle, scale)
        matrix[:, 2] += place - centre
        return np.asarray(cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE))

    # The new box is the one around the ellipse that the old one holds.
    angles, sides = np.radians(degrees)[:, None], boxes[:, 2:]
    sides = scales[:, None] * np.hypot(sides * np.cos(angles), sides[:, ::-1] * np.sin(angles))
    warped = map(warp, images, _centres(boxes), degrees, scales, places)
    return Changed(warped, np.hstack([places - sides / 2, sides]))


def _look_alike(images: Iterator[Pixels], boxes: Boxes, size: Size) -> Changed:
    """The video's mirror image runs beside it, a little ahead, and the real half is blurred for a while."""
    shown = np.ones(len(boxes))
    shown[_HIDDEN] = 0

    def doubled() -> Iterator[Pixels]:
        coming = list(itertools.islice(images, _LOOK_ALIKE_LEAD))
        for is_shown in shown:
            coming += itertools.islice(images, 1)
            twin, image = cv2.flip(coming[-1], 1), coming.pop(0)
            yield np.hstack([image if is_shown else cv2.blur(image, _HIDING_BLUR), twin])

    return Changed(doubled(), boxes, shown)


def _turn_away(images: Iterator[Pixels], boxes: Boxes, size: Size) -> Changed:
    """A narrower view follows the target, turns to the picture's far side, and turns back."""
    view, xs = int(_NARROW_VIEW * size[0]), _centres(boxes)[:, 0]
    room = size[0] - view
    far_side = room if xs[min(_FAR_SIDE_FROM, len(xs) - 1)] <= size[0] / 2 else 0
    away = np.interp(np.arange(len(boxes)), _TURN, (0, 1, 1, 0))
    lefts = ((1 - away) * np.clip(xs - view / 2, 0, room) + away * far_side).astype(int)
    moved = boxes - np.outer(lefts, (1, 0, 0, 0))
    inside = np.clip(moved[:, 0] + moved[:, 2], 0, view) - np.clip(moved[:, 0], 0, view)
    views = (image[:, left : left + view].copy() for image, left in zip(images, lefts, strict=True))
    return Changed(views, moved, inside / moved[:, 2])


def _untouched(images: Iterator[Pixels], boxes: Boxes, size: Size) -> Changed:
    return Changed(images, boxes)


def _centres(boxes: Boxes) -> np.ndarray:
    return boxes[:, :2] + boxes[:, 2:] / 2


def _lens_progress(count: int) -> np.ndarray:
    return np.interp(np.arange(count), _LENS_MOVES, (0, 1))


CONDITIONS: dict[str, Condition] = {
    "untouched": _untouched,
    "exposure": functools.partial(_recolour, np.diag([2.5, 2.5, 2.5])),
    "white_balance": functools.partial(_recolour, np.diag([0.85, 1, 1.15])),
    "colour_cast": functools.partial(_recolour, np.diag([1.15, 0.85, 1.3])),
    "night_mode": functools.partial(_recolour, np.tile([0.114, 0.587, 0.299], (3, 1))),
    "roll": _roll,
    "zoom": _zoom,
    "low_rate": _untouched,  # Its clip leaves the frames out.
    "look_alike": _look_alike,
    "turn_away": _turn_away,
}
