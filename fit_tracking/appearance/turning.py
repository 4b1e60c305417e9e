"""Follows a target that turns in the picture, or a camera that rolls, by trying the first view at angles."""

from __future__ import annotations

import math
from typing import NamedTuple

from fit_tracking.appearance.first_view import FirstView
from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.network.forward import Network
from fit_tracking.network.matcher import CLOSE_CROP, Matcher

_STEP = 30  # Degrees. The network allows for about half of that by itself.
_POOR = 0.66  # The network's score below which other angles are tried.
_MARGIN = 0.05  # By which another angle must score better, unless it is nearer to upright.
_VIEW_MARGIN = 0.02  # The same for another view.
_SHORTEST_WAIT, _LONGEST_WAIT = 3.0, 60.0  # Looks of the network between trials.
_PATIENCE = 1.5  # The factor by which each failure lengthens that wait.


class Pose(NamedTuple):
    """The first view at one angle."""

    degrees: int
    matcher: Matcher
    aspect: float
    """Its box's width over its height."""

    @classmethod
    def of(cls, network: Network, view: FirstView, degrees: int) -> Pose:
        """The view, turned anticlockwise."""
        frame, box = view.turned(degrees)
        return cls(degrees, Matcher(network, frame, box), box.w / box.h)

    def score(self, frame: Frame, box: Box) -> float:
        """At this box's place and size, but in its own shape."""
        side, stretch = math.sqrt(box.area), math.sqrt(self.aspect)
        around = Box.around(*box.center, side * stretch, side / stretch)
        return self.matcher.matches(frame, around, CLOSE_CROP, box.center)[0].score


class Turning:
    """Tries one neighbouring angle at a time, and goes on that way while it helps."""

    def __init__(self, network: Network, frame: Frame, box: Box) -> None:
        self._network, self.view = network, FirstView(frame, box)
        self.pose = self._upright = Pose(0, Matcher(network, frame, box), box.w / box.h)
        self._step, self._wait, self._looks = _STEP, _SHORTEST_WAIT, 0

    def reconsider(self, frame: Frame, box: Box, score: float) -> bool:
        """The network gave the target in this box that score. Return whether `pose` has changed."""
        self._looks += 1
        if score <= _POOR:
            is_due = self._looks >= self._wait
        else:  # A wrong angle may score well too.
            is_due = self._looks >= _LONGEST_WAIT and self.pose.degrees != 0
            self._wait = max(self._wait - 1, _SHORTEST_WAIT)
        if not is_due:
            return False
        other, self._looks = self._pose_at((self.pose.degrees + self._step + 180) % 360 - 180), 0
        margin = _MARGIN if abs(other.degrees) > abs(self.pose.degrees) else 0.0
        if other.score(frame, box) > self.pose.score(frame, box) + margin:
            self.pose, self._wait = other, _SHORTEST_WAIT
            return True
        self._step, self._wait = -self._step, min(self._wait * _PATIENCE, _LONGEST_WAIT)
        return False

    def consider(self, view: FirstView, frame: Frame, box: Box) -> bool:
        """Take this view in place of the present one, if it matches the target in this box better."""
        if view is self.view:
            return False
        other = Pose.of(self._network, view, self.pose.degrees)
        if is_better := other.score(frame, box) > self.pose.score(frame, box) + _VIEW_MARGIN:
            self.view, self.pose = view, other
            self._upright = Pose.of(self._network, view, 0) if other.degrees else other
        return is_better

    def _pose_at(self, degrees: int) -> Pose:
        return Pose.of(self._network, self.view, degrees) if degrees else self._upright
