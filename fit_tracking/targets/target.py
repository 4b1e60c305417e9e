"""One target of a pipeline."""

from __future__ import annotations

import contextlib
import copy
import math
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.camera import Vector
from fit_tracking.targets.fusion import Fusion
from fit_tracking.targets.history import Moment
from fit_tracking.targets.position import Position, PositionFilter
from fit_tracking.targets.signature import signature
from fit_tracking.tracking.result import Result
from fit_tracking.tracking.step import Allowance, Step

if TYPE_CHECKING:
    from fit_tracking.tracking.tracker import Tracker

NOWHERE = Box(0.0, 0.0, 0.0, 0.0)


class Sighting(NamedTuple):
    id: str
    class_id: str
    result: Result
    last_seen: int = 0
    """The stamp of the last frame on which it was found."""
    bearing: Vector | None = None
    position: Position | None = None


class Target:
    def __init__(
        self, tracker: Tracker[Any], prototype: Tracker[Any], frame: Frame, moment: Moment, box: Box | None
    ) -> None:
        """`tracker`, a copy of `prototype`, has started in `box` of this frame, or else from a picture."""
        self.tracker, self.prototype = tracker, prototype
        self.id = self.given_class_id = ""
        self.lost_seconds, self.hurried_frames, self.last_turn = 0.0, 0, 0
        self.companions: weakref.WeakSet[Target] = weakref.WeakSet()
        """Targets that this one overlapped from the start, such as a face and its person."""
        self.from_detector = False
        self.detectors_id = ""
        """What the detector that started it calls it. A user's target may have the same as its `id`."""
        self.fusion: Fusion | None = None
        """Once a detector has seen it."""
        self.position_filter = PositionFilter()
        self.result = Result(box or NOWHERE, box is not None, float(box is not None), 0.0)
        self.searching = box is None
        """Whether its tracker has not found it, even if a detector has."""
        self.signature = box and signature(frame, box)
        self.last_seen, self.last_seen_time = 0, -math.inf
        self.last_place: tuple[Box, tuple[float, float]] | None = None
        """Its box and the picture's scroll, when a detector last saw it or else its tracker."""
        self._size = frame.width, frame.height
        self._reach(moment)

    @property
    def class_id(self) -> str:
        return self.given_class_id or self.tracker.class_id

    @property
    def is_new(self) -> bool:
        """Whether a single box of a detector is all that speaks for it."""
        return self.from_detector and self.fusion is not None and self.fusion.sightings == 1

    def sighting(self, bearing: Vector | None = None, position: Position | None = None) -> Sighting:
        return Sighting(self.id, self.class_id, self.result, self.last_seen, bearing, position)

    def advance(
        self, frame: Frame, moment: Moment, theta: float, others: Sequence[Box], allowance: Allowance
    ) -> None:
        """Track it on a later frame. Threads may do so for different targets at once."""
        self.hurried_frames = self.hurried_frames + 1 if allowance.hurried else 0
        if self.tracker.theta != theta:
            self.tracker.theta = theta
        (old_x, old_y), (x, y) = self._scroll, moment.scroll
        camera_motion = None if moment.scroll == self._scroll else (x - old_x, y - old_y)
        step = Step(frame, moment.time - self._time, camera_motion, others, allowance)
        self.result = self.tracker.step(step)
        self.searching = not self.result.found
        if (size := (frame.width, frame.height)) != self._size:
            self._size = size
            if self.fusion:
                self.fusion.restart(self.result.box, moment.time)
        elif self.fusion:
            self.result = self.fusion.advance(self.result, step, moment.time, self.from_detector)
        self._reach(moment)

    def correct(self, frame: Frame, moment: Moment, box: Box) -> None:
        """Go back to this frame, on which it was in `box`. A ValueError changes nothing."""
        self.tracker.correct(frame, box)
        if self.fusion:
            self.fusion.rewind(box, moment.time)
        self.result, self.searching = Result(box, True, 1.0, 0.0), False
        self.lost_seconds, self._size = 0.0, (frame.width, frame.height)
        self._reach(moment)

    def change_tracker(self, prototype: Tracker[Any], frame: Frame) -> None:
        """Only while plainly in view: a new tracker would learn whatever is in the box."""
        if self.result.found and self.result.score > 0.5:
            with contextlib.suppress(ValueError):  # Too little is in the image; a later frame will do.
                tracker = copy.copy(prototype)
                tracker.init(frame, self.result.box)
                self.tracker, self.prototype = tracker, prototype

    def _reach(self, moment: Moment) -> None:
        self.number, self._time, self._scroll = moment.number, moment.time, moment.scroll
        if self.result.found:
            moment.boxes[self], self.last_seen, self.last_seen_time = (
                self.result.box,
                moment.stamp,
                moment.time,
            )
            if not self.fusion:
                self.last_place = self.result.box, moment.scroll
        elif self.fusion:  # It may have been here before.
            moment.boxes.pop(self, None)
