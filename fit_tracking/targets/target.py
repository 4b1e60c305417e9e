"""One target of a pipeline."""

from __future__ import annotations

import contextlib
import copy
from typing import TYPE_CHECKING, Any, NamedTuple

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.camera import Vector
from fit_tracking.targets.history import Moment
from fit_tracking.targets.position import Position, PositionFilter
from fit_tracking.tracking.result import Result
from fit_tracking.tracking.step import Step

if TYPE_CHECKING:
    from fit_tracking.tracking.tracker import Tracker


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
        self, id: str, class_id: str, prototype: Tracker[Any], frame: Frame, moment: Moment, box: Box
    ) -> None:
        self.id, self._class_id = id, class_id
        self.lost_seconds, self.hurried_frames = 0.0, 0
        self.companions: set[str] = set()
        """Targets that this one overlapped from the start, such as a face and its person."""
        self.missed_detections: int | None = None
        """Messages in a row without this target, if a detector started it."""
        self.number, self._time = moment.number, moment.time
        self._start(prototype, frame, moment, box)
        self.result, self.last_seen = Result(box, True, 1.0, 0.0), moment.stamp
        self.position_filter = PositionFilter()

    @property
    def class_id(self) -> str:
        return self._class_id or self.tracker.class_id

    def sighting(self, bearing: Vector | None = None, position: Position | None = None) -> Sighting:
        return Sighting(self.id, self.class_id, self.result, self.last_seen, bearing, position)

    def advance(self, step: Step, moment: Moment, theta: float) -> None:
        self.hurried_frames = self.hurried_frames + 1 if step.allowance.hurried else 0
        if self.tracker.theta != theta:
            self.tracker.theta = theta
        self.result = self.tracker.step(step._replace(seconds=moment.time - self._time))
        self.number, self._time = moment.number, moment.time
        if self.result.found:
            moment.boxes[self.id], self.last_seen = self.result.box, moment.stamp

    def change_tracker(self, prototype: Tracker[Any], frame: Frame, moment: Moment) -> None:
        """Only while plainly in view: a new tracker would learn whatever is in the box."""
        if self.result.score > 0.5:
            with contextlib.suppress(ValueError):  # Too little is in the image; a later frame will do.
                self._start(prototype, frame, moment, self.result.box)

    def _start(self, prototype: Tracker[Any], frame: Frame, moment: Moment, box: Box) -> None:
        tracker = copy.copy(prototype)
        box = tracker.init(frame, box)
        self.tracker, self.prototype = tracker, prototype
        moment.boxes[self.id] = box
