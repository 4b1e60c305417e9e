"""A target that a detector has seen: whether its tracker or its course is believed on a frame."""

from __future__ import annotations

import math

from fit_tracking.box import Box
from fit_tracking.motion.filter import STILL
from fit_tracking.targets.course import Course, Move
from fit_tracking.tracking.result import Result
from fit_tracking.tracking.step import Step

_CLEAR = 0.02  # The share of a box under another target, above which its tracker may be dragged along.
_AGREEING = 0.5  # IoU of the tracker's box with the course's, at which they are on the same object.
_FRESH = 0.29  # Seconds for which a detector's box vouches for the course, from its arrival.
_STALE = 1.0  # Seconds after which a detector's word, for or against, no longer counts.
_MISSES = 2  # Messages in a row, after which a tracker in a crowd is more likely on someone else.
_IN_VIEW = 0.5  # The share of the course's box in the image, below which the target has left.
_LEAVING = 0.3  # Seconds within which a target that is leaving would cross the image's edge.
_WALKING = 0.3  # Sides of its box a second, above which it is going somewhere.
_COURSE_SCORE = 0.5  # The least that a found target has: nothing was seen on the frame itself.


class Fusion:
    """Times are those of moments: `time` of the frame that the detector saw, `now` of the latest."""

    def __init__(self, box: Box, time: float, now: float) -> None:
        self.course = Course(box, time)
        self.first_time = self.last_time = time
        self.sightings, self.misses = 1, 0
        """Messages with this target, and those in a row without it."""
        self.missed_since = math.inf
        self.walked_out = False
        """Whether it was last seen leaving the image by itself, rather than by a turn of the camera."""
        self._arrival, self._last_miss = now, -math.inf
        self._tracked: Box | None = box

    def detected(self, box: Box, time: float, now: float, on_course: bool) -> None:
        """A box that is not `on_course` starts a new one."""
        if on_course:
            self.course.observe(box, time)
        else:
            self.restart(box, time)
        self.sightings, self.misses, self.missed_since = self.sightings + 1, 0, math.inf
        self.last_time, self._arrival = time, now

    def missed(self, time: float) -> None:
        """A message did not have this target."""
        self.misses, self.missed_since = self.misses + 1, min(self.missed_since, time)
        self._last_miss = time

    def restart(self, box: Box, time: float) -> None:
        """Forget the course."""
        self.course, self._tracked = Course(box, time), box

    def rewind(self, box: Box, time: float) -> None:
        """The tracker was put on this box, and will go through the later frames again."""
        self.course.rewind(time)
        self._tracked = box

    def advance(self, result: Result, step: Step, time: float, from_detector: bool) -> Result:
        """Take the tracker's result on a new frame, and return the one to publish."""
        box, before, tracked = self.course.box, self._tracked, result.box if result.found else None
        clear = all(other.intersection(box).area <= _CLEAR * box.area for other in step.others)
        travel = None
        if clear and tracked and before and before.iou(box) > _AGREEING:
            travel = tracked.center[0] - before.center[0], tracked.center[1] - before.center[1]
        self.course.advance(Move(time, step.camera_motion or STILL, tracked, travel))
        box, self._tracked = self.course.box, tracked
        (vx, vy), (dx, dy) = self.course.velocity, step.camera_motion or STILL
        size = step.frame.width, step.frame.height
        if not self.misses:
            leaving = box.moved(vx * _LEAVING, vy * _LEAVING).share_within(*size) < box.share_within(*size)
            self.walked_out = leaving and math.hypot(vx, vy) > _WALKING * math.sqrt(box.area)

        # In the open, a tracker that finds nothing knows better: the target has gone since.
        if clear and (not tracked or tracked.iou(box) > _AGREEING):
            return result
        velocity = vx + dx / step.seconds, vy + dy / step.seconds
        if (age := time - self._arrival) > _FRESH:
            if from_detector and tracked and self.misses >= _MISSES and time - self._last_miss < _STALE:
                predicted = age < _STALE
                return Result(
                    box, False, 0.0, result.feature_fraction, velocity if predicted else STILL, predicted
                )
            return result
        if box.share_within(*size) < _IN_VIEW:
            return Result(box, False, 0.0, result.feature_fraction)
        return Result(box, True, _COURSE_SCORE, result.feature_fraction, velocity)
