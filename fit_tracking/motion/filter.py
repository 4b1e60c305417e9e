"""A box and its velocity, in pixels and seconds."""

from __future__ import annotations

from fit_tracking.box import MIN_SIDE_IN_VIEW, Box
from fit_tracking.rates import FRAME_RATE, compound

Vector = tuple[float, float]
STILL: Vector = (0.0, 0.0)

_VELOCITY_RATE = 0.3  # A nominal frame's share in the velocity: boxes jitter, so it takes about three.
_BRAKING_RATE = 0.5  # The share of the velocity that braking takes in a nominal frame.
_HORIZON = 0.5  # Seconds beyond which a velocity says nothing of where a target has gone.
_LARGEST_SIDE = 2.0  # In sides of the frame: beyond it, too little of a box is seen to size it.


class Motion:
    """On each frame, call `shift` if the camera moved, then `predict`, then `correct` or `coast`."""

    def __init__(self, box: Box, width: int, height: int) -> None:
        self.box = box
        """Where the target last was."""
        self.velocity = STILL
        """Of the box's centre in pixels a second, apart from the camera's motion."""
        self._width, self._height = width, height
        self._beyond = STILL
        """How far past the frame's edge the camera has carried the target, since the box stops there."""
        self._coasted = 0.0
        """Seconds since the target was last seen."""

    def shift(self, camera_motion: Vector) -> None:
        """Carry the box along with the whole picture, which has moved by so many pixels."""
        carried = self.box.moved(*camera_motion).moved(*self._beyond)
        self.box = self.limited(carried)
        self._beyond = carried.x - self.box.x, carried.y - self.box.y

    def predict(self, seconds: float) -> Box:
        """Where the box will be, if it keeps its course for so long."""
        (vx, vy), seconds = self.velocity, min(seconds, _HORIZON)
        return self.box.moved(vx * seconds, vy * seconds)

    def correct(self, box: Box, seconds: float) -> None:
        """The target was seen here, `seconds` after the last frame."""
        (old_x, old_y, old_w, old_h), (x, y, w, h), (vx, vy) = self.box, box, self.velocity
        dx, dy = x - old_x + (w - old_w) / 2, y - old_y + (h - old_h) / 2
        gap = self._coasted + seconds  # The box has strayed from the course over all of this time.
        rate = compound(_VELOCITY_RATE, gap * FRAME_RATE) / gap
        self.velocity = vx + rate * (dx - vx * seconds), vy + rate * (dy - vy * seconds)
        self.box, self._beyond, self._coasted = self.limited(box), STILL, 0.0

    def coast(self, seconds: float, brake: bool = False) -> None:
        """The target was not seen, and keeps its course. Braking keeps the box near to where it last was."""
        self.box, self._coasted = self.limited(self.predict(seconds)), self._coasted + seconds
        if brake:
            kept = 1 - compound(_BRAKING_RATE, seconds * FRAME_RATE)
            self.velocity = self.velocity[0] * kept, self.velocity[1] * kept

    def place(self, box: Box, keep_course: bool) -> None:
        """The target turned up here, by a way that says nothing of its velocity."""
        self.box, self._beyond, self._coasted = box, STILL, 0.0
        if not keep_course:
            self.velocity = STILL

    def resize(self, width: int, height: int) -> None:
        """The same view now has this many pixels."""
        sx, sy = width / self._width, height / self._height
        self.box, self.velocity = self.box.scaled(sx, sy), (self.velocity[0] * sx, self.velocity[1] * sy)
        self._width, self._height, self._beyond = width, height, (self._beyond[0] * sx, self._beyond[1] * sy)

    def limited(self, box: Box) -> Box:
        """Keep a box touching the frame, and of a size that can be tracked."""
        (x, y, w, h), last, width, height = box, self.box, self._width, self._height
        too_small = w < last.w and min(w, h) < MIN_SIDE_IN_VIEW
        if too_small or (w > last.w and max(w / width, h / height) > _LARGEST_SIDE):
            x, y, w, h = box = Box.around(*box.center, last.w, last.h)
        if 1 - w <= x <= width - 1 and 1 - h <= y <= height - 1:
            return box
        return Box(min(max(x, 1 - w), width - 1.0), min(max(y, 1 - h), height - 1.0), w, h)
