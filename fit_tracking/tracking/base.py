"""What every tracker does with a frame: follow the target, notice its loss, and search for it again."""

from __future__ import annotations

import dataclasses
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np

from fit_tracking.box import MIN_SIDE_IN_VIEW, Box
from fit_tracking.frames.arrays import ArrayReader, Image
from fit_tracking.frames.frame import Frame
from fit_tracking.search.fit import Rule
from fit_tracking.tracking import presence
from fit_tracking.tracking.finder import Finder, Scan
from fit_tracking.tracking.options import Options, checked_number, option
from fit_tracking.tracking.presence import Match, confidence
from fit_tracking.tracking.result import Result

_GLANCES_BY_LOG_THETA = 1.5
_GOOD_GLANCE = 0.8
_CAREFUL_THETA, _GLANCES_BEYOND, _BAR_BEYOND = 10.0, 2.5, 0.05
"""Past this θ, glances come oftener still, and a poorer one will do."""
_LEARNING_VIEW, _LEAST_VIEW = 0.75, 0.25
"""Shares of the box inside the image, below which nothing is learned and the target has left."""
_TOUCHING, _SAME_OBJECT = 0.1, 0.5
_LONGEST_CROSSING = 30
_VELOCITY_RATE = 0.3
_NO_FRAME = Box(0, 0, 0, 0)


@dataclasses.dataclass(frozen=True)
class TrackerOptions(Options):
    feature_step: float = option(
        0.15, "δd: the share of the features that FIT adds between prunings", 0.01, 1
    )
    published_rule: bool = option(False, "θ prunes the search by the paper's rule, and changes nothing else")
    detect_loss: bool = option(True, "notice that the target is gone, and search the whole frame for it")


Settings = TypeVar("Settings", bound=TrackerOptions)


class Tracker(ABC, Generic[Settings]):
    """Call `init` once, then `update` for each frame. A subclass supplies the abstract methods."""

    presets: ClassVar[dict[str, TrackerOptions]]
    class_id = ""
    """What the tracker's model detects, if it has one."""
    _reach: tuple[float, float]
    """How far `_look` and `_scan` search each way, in box widths and heights."""
    _compiled: ClassVar[set[tuple[type, Options]]] = set()

    def __init__(self, options: Settings, theta: float = 1.0) -> None:
        self.options = options
        self.theta = theta
        self.sweep_share = 1.0
        """How much of a frame's search for lost targets is this tracker's."""
        self.taken: Sequence[Box] = ()
        """Other targets' boxes, which this one must not be found in."""
        self.hurried = False
        """Whether this frame has time for no more than a glance."""
        self._reader = ArrayReader()
        self._frame = _NO_FRAME
        self._summed = self._exhaustive = 0

    @property
    def theta(self) -> float:
        return self._theta

    @theta.setter
    def theta(self, value: float) -> None:
        self._theta = theta = checked_number("theta", value)
        self._rule = Rule.of(theta, self.options.feature_step, self.options.published_rule)
        haste = 0.0 if self.options.published_rule else math.log(max(theta, 1))
        beyond = max(haste - math.log(_CAREFUL_THETA), 0)
        glances = _GLANCES_BY_LOG_THETA * haste + _GLANCES_BEYOND * beyond
        self._glance_bar = max(_GOOD_GLANCE - _BAR_BEYOND * beyond, presence.BACK_NEARBY)
        self._effort = 1 / (1 + glances)
        """The share of frames that get a full look. The others get a glance."""

    def compile(self) -> None:
        """Compile or load every kernel that this tracker uses. `init` does so by itself."""
        if (key := (type(self), self.options)) not in self._compiled:
            frame = Frame(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8))
            twin, box = type(self)(self.options, 2.0), Box(32.0, 32.0, 32.0, 32.0)
            twin._begin(frame, box)
            twin._glance(frame, box)
            twin._scan(frame, box)
            twin._adapt(frame, twin._look(frame, box.moved(8, 8)), 1, True)
            self._compiled.add(key)

    def init(self, image: Image, box: Iterable[float]) -> None:
        """Start afresh on the target in `box`. A ValueError leaves the tracker as it was."""
        box, reader = Box.checked(box), ArrayReader()
        frame = reader.read(image)
        box.require_in_view(frame.width, frame.height)
        self.compile()
        self._reader = reader
        self._begin(frame, box)

    def update(self, image: Image) -> Result:
        if self._frame is _NO_FRAME:
            raise RuntimeError("call init(image, box) before update")
        frame = self._reader.read(image)
        _, _, width, height = self._frame
        if (frame.width, frame.height) != (width, height):
            self._set_frame(frame, self._box.scaled(frame.width / width, frame.height / height))
        self._summed = self._exhaustive = 0
        can_hurry = self.hurried and not self.options.published_rule
        score = confidence(
            (self._hurry if can_hurry else self._follow if self._found else self._search)(frame)
        )
        score = max(score, 0.5) if self._found else min(score, 0.49)
        return Result(self._box, self._found, score, self._summed / max(self._exhaustive, self._summed, 1))

    def detect(self, image: Image, least: float = 0.0) -> list[tuple[Box, float]]:
        """The objects of `class_id` that score over `least`, where 0 is the model's threshold."""
        raise ValueError("this tracker has no model to detect with")

    @abstractmethod
    def _start(self, frame: Frame, box: Box) -> None:
        """Learn the target from nothing, and set `_reach`."""

    @abstractmethod
    def _look(self, frame: Frame, box: Box) -> Match:
        """The full search around the last box."""

    @abstractmethod
    def _glance(self, frame: Frame, box: Box) -> Match | None:
        """A cheap search close to the last box, or None if the target may lie beyond it."""

    @abstractmethod
    def _scan(self, frame: Frame, tile: Box) -> Match:
        """Search one tile of a sweep, with no motion prior."""

    @abstractmethod
    def _adapt(self, frame: Frame, match: Match, frames: int, learn: bool) -> Box:
        """After `_look`: size the match, and learn from it. It is the first for this many frames."""

    def _count(self, summed: int, exhaustive: int) -> None:
        self._summed += summed
        self._exhaustive += exhaustive

    def _begin(self, frame: Frame, box: Box) -> None:
        self._start(frame, box)
        self._set_frame(frame, box)
        self._first_view = self._share_in_view(box)
        self._found, self._velocity = True, (0.0, 0.0)
        self._weak_frames = self._coasted_frames = self._frames_since_look = 0
        self._first_match: Match | None = self._look(frame, box)
        # Targets that start together should not all take their full looks on the same frames.
        self._look_owed = (0.618 * box.x + 0.414 * box.y) % 1

    def _set_frame(self, frame: Frame, box: Box) -> None:
        self._frame, self._box = Box(0, 0, frame.width, frame.height), box
        self._finder = Finder(self._frame, self._reach)

    def _follow(self, frame: Frame) -> float:
        self._frames_since_look += 1
        self._look_owed += self._effort
        if self._look_owed < 1 and not (self._weak_frames or self.taken or self._first_match):
            match = self._glance(frame, self._box)
            if match and self._is_target(match, self._glance_bar):
                self._move(match.box)
                return match.likeness
            self._exhaustive = 0
        self._look_owed = max(self._look_owed - 1, 0.0) % 1
        expected = self._box.moved(*self._velocity) if self.taken else self._box
        match = self._look(frame, expected)
        if match == self._first_match:  # Nothing has changed, and the user's box is better than any estimate.
            return match.likeness
        self._first_match, view = None, self._view(match.box)
        if not self.options.detect_loss:
            self._accept(frame, match, learn=True)
        elif self.taken and self._is_behind_another(match, expected):
            self._coasted_frames += 1
            self._box = self._limited(expected)
            return presence.WEAK
        elif match.likeness >= presence.WEAK and view >= _LEAST_VIEW:
            covered = any(match.box.iou(other) > _TOUCHING for other in self.taken)
            self._accept(frame, match, learn=view >= _LEARNING_VIEW and not covered)
            self._finder.patrol(functools.partial(self._scan, frame), self._box, self._effort)
        elif jumped := self._recover(frame, self._finder.nearby):
            return jumped.likeness
        else:
            self._weak_frames += 1
            self._found = match.likeness >= presence.GONE and self._weak_frames < presence.WEAK_FRAMES
            if self._found:
                self._move(match.box)
            return min(match.likeness, presence.WEAK)
        return match.likeness

    def _hurry(self, frame: Frame) -> float:
        """Whatever a glance cannot settle waits for the next full look."""
        if not self._found:
            return 0.0
        self._frames_since_look += 1
        self._look_owed, self._first_match = self._look_owed + self._effort, None
        expected = self._limited(self._box.moved(*self._velocity))
        match = self._glance(frame, expected)
        if match is None or match.likeness < _GOOD_GLANCE:
            self._look_owed = 1.0
        if match is None or match.likeness < presence.WEAK:
            # Coasting for long would carry the box beyond the reach of that look.
            self._box, self._velocity = expected, (self._velocity[0] / 2, self._velocity[1] / 2)
            return presence.WEAK
        self._move(match.box)
        return match.likeness

    def _search(self, frame: Frame) -> float:
        self._frames_since_look = 1
        match = self._look(frame, self._box)
        if self._is_target(match, presence.BACK_NEARBY):
            self._accept(frame, match, learn=False)
            return match.likeness
        return (self._recover(frame, self._finder.anywhere) or match).likeness

    def _recover(self, frame: Frame, find: Callable[[Scan, Box, float], Box | None]) -> Match | None:
        def scan(tile: Box) -> Match:
            match = self._scan(frame, tile)
            return match if self._is_target(match, presence.BACK_NEARBY) else Match(tile, 0.0)

        box = find(scan, self._box, self._effort * self.sweep_share)
        if box and self._is_target(match := self._look(frame, box), presence.BACK_NEARBY):
            self._accept(frame, match, learn=False)
            self._velocity = 0.0, 0.0
            return match
        return None

    def _accept(self, frame: Frame, match: Match, learn: bool) -> None:
        self._move(self._adapt(frame, match, self._frames_since_look, learn))
        self._found = True
        self._weak_frames = self._coasted_frames = self._frames_since_look = 0

    def _move(self, box: Box) -> None:
        (old_x, old_y), (x, y), (vx, vy) = self._box.center, box.center, self._velocity
        self._velocity = vx + _VELOCITY_RATE * (x - old_x - vx), vy + _VELOCITY_RATE * (y - old_y - vy)
        self._box = self._limited(box)

    def _is_target(self, match: Match, bar: float) -> bool:
        if match.likeness < bar or self._view(match.box) < _LEARNING_VIEW:
            return False
        return all(match.box.iou(other) < _SAME_OBJECT for other in self.taken)

    def _is_behind_another(self, match: Match, expected: Box) -> bool:
        """While targets cross, one that matches poorly, or matches the other, keeps its course instead."""
        if self._coasted_frames >= _LONGEST_CROSSING:
            return False
        swapped = any(
            match.box.iou(other) > max(match.box.iou(expected), _SAME_OBJECT) for other in self.taken
        )
        covered = any(expected.iou(other) > _TOUCHING for other in self.taken)
        return swapped or (covered and match.likeness < _GOOD_GLANCE)

    def _share_in_view(self, box: Box) -> float:
        """Of as much of the box as the frame could hold."""
        (x, y, w, h), (_, _, width, height) = box, self._frame
        if x >= 0 and y >= 0 and x + w <= width and y + h <= height:
            return 1.0
        return box.intersection(self._frame).area / (min(w, width) * min(h, height))

    def _view(self, box: Box) -> float:
        return self._share_in_view(box) / self._first_view

    def _limited(self, box: Box) -> Box:
        """Keep the box touching the frame, and of a size that can be tracked."""
        _, _, width, height = self._frame
        shrinks, grows = box.w < self._box.w, box.w > self._box.w
        if (shrinks and min(box[2:]) < MIN_SIDE_IN_VIEW) or (
            grows and max(box.w / width, box.h / height) > 2
        ):
            box = Box.around(*box.center, self._box.w, self._box.h)
        x, y, w, h = box
        return Box(min(max(x, 1 - w), width - 1.0), min(max(y, 1 - h), height - 1.0), w, h)


def compound(rate: float, frames: int) -> float:
    """The rate that does in one step what `rate` does in so many frames."""
    return 1 - (1 - rate) ** frames
