"""Whatever was in view together with the target is not the target."""

from __future__ import annotations

import math
import weakref
from typing import NamedTuple

import cv2

from fit_tracking.appearance.base import Appearance, Context
from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.motion.filter import Vector

_SNAPSHOT_SECONDS = 0.5  # Between snapshots.
_LEAST_EFFORT = 0.35  # An older snapshot would say too little.
_SNAPSHOT_PIXELS = 240_000  # A larger frame is shrunk, which bounds the time and the memory.
_SAME_OBJECT = 0.2  # IoU above which two boxes are on one object.
_AS_ALIKE = 0.55  # Of a candidate's likeness, that an earlier object needs to have been that candidate.
_SPEED = 3.0  # Boxes a second by which a look-alike may have moved since the snapshot,
_CAMERA_ERROR = 1.0  # and boxes besides, for errors in the camera's motion.
_MOST_FOLLOWED = 4
_GONE = 0.4  # Of a followed look-alike's first likeness, below which it has left.


class _Followed(NamedTuple):
    box: Box
    likeness: float


class LookAlikes:
    """While all is well this only keeps a snapshot. A doubtful candidate is then looked for in it."""

    def __init__(self) -> None:
        self._snapshot: Pixels | None = None
        self._target, self._scale = Box(0, 0, 0, 0), 1.0
        """The target's box at the time of the snapshot, and the snapshot's pixels to one of the frame's."""
        self._age, self._x, self._y = 0.0, 0.0, 0.0
        """Seconds since the snapshot, and how far the picture has moved."""
        self._followed: list[_Followed] = []

    def pass_time(self, seconds: float, camera_motion: Vector) -> None:
        """Call this once a frame."""
        self._age, self._x, self._y = (
            self._age + seconds,
            self._x + camera_motion[0],
            self._y + camera_motion[1],
        )
        if self._followed:
            self._followed = [each._replace(box=each.box.moved(*camera_motion)) for each in self._followed]

    def remember(self, frame: Frame, target: Box, effort: float = 1.0) -> None:
        """The target is surely in this box. With less `effort`, snapshots are farther apart."""
        if self._age * max(effort, _LEAST_EFFORT) >= _SNAPSHOT_SECONDS or self._snapshot is None:
            self._snapshot, self._target, self._followed = _snapshot_of(frame), target, []
            self._scale, self._age, self._x, self._y = self._snapshot.shape[1] / frame.width, 0.0, 0.0, 0.0

    def follow(self, context: Context, appearance: Appearance) -> None:
        """Bring the place of one known look-alike up to date."""
        if self._followed:
            box, likeness = self._followed.pop(0)
            now = appearance.recognise(context, box)
            if now.likeness >= _GONE * likeness:
                self._followed.append(
                    _Followed(Box.around(*now.box.center, *box.towards(now.box, 0.3)[2:]), likeness)
                )

    def covers(self, box: Box) -> bool:
        """Whether a known look-alike is there."""
        return any(box.iou(each.box) > _SAME_OBJECT for each in self._followed)

    def explains(self, context: Context, appearance: Appearance, box: Box) -> bool:
        """Whether this object was there already, nearer than the target. If so, it is followed from now."""
        if self.covers(box):
            return True
        then, course = box.moved(-self._x, -self._y), context.past.course if context.past else self._target
        radius = min(
            math.dist(then.center, self._target.center),
            math.dist(box.center, course.center),
            (_CAMERA_ERROR + _SPEED * self._age) * math.sqrt(box.area),
        )
        if self._snapshot is None or then.iou(self._target) or box.iou(course) > _SAME_OBJECT:
            return False
        likeness, scale = appearance.recognise(context, box).likeness, self._scale
        snapshot = Frame(cv2.cvtColor(self._snapshot, cv2.COLOR_YUV2BGR_I420))
        across, down = appearance.reach
        earlier, across, down = Context(snapshot, context.rule), across * box.w, down * box.h
        for dx in (-across, across) if radius > across else (0,):
            for dy in (-down, down) if radius > down else (0,):
                for each in appearance.scan(earlier, then.moved(dx, dy).scaled(scale, scale)):
                    other = each.box.scaled(1 / scale, 1 / scale)
                    if (
                        each.likeness >= _AS_ALIKE * likeness
                        and math.dist(other.center, then.center) < radius
                        and other.iou(self._target) < _SAME_OBJECT
                    ):
                        self._followed = [*self._followed, _Followed(box, likeness)][-_MOST_FOLLOWED:]
                        return True
        return False


_snapshots: weakref.WeakKeyDictionary[Frame, Pixels] = weakref.WeakKeyDictionary()


def _snapshot_of(frame: Frame) -> Pixels:
    """A copy, since the caller may reuse the frame's memory. It is I420 for half the bytes, and is shared."""
    if frame not in _snapshots:
        step = math.ceil(math.sqrt(frame.width * frame.height / _SNAPSHOT_PIXELS))
        size = [max(side // step & ~1, 2) for side in (frame.width, frame.height)]
        small = cv2.resize(
            frame.region(0, 0, frame.width, frame.height), size, interpolation=cv2.INTER_NEAREST
        )
        if small.ndim == 2:
            small = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
        _snapshots[frame] = cv2.cvtColor(small, cv2.COLOR_BGR2YUV_I420)
    return _snapshots[frame]
