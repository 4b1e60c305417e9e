"""What every tracker does with a frame: follow the target, notice its loss, and search for it again."""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np

from fit_tracking.box import MIN_SIDE_IN_VIEW, Box
from fit_tracking.frames.arrays import ArrayReader, Image
from fit_tracking.frames.frame import Frame
from fit_tracking.search.fit import Rule
from fit_tracking.trackers import presence
from fit_tracking.trackers.options import Options, checked_number, option
from fit_tracking.trackers.presence import Match, Sweep, confidence
from fit_tracking.trackers.result import Result

_GLANCES_BY_LOG_THETA = 1.5
_GOOD_GLANCE = 0.75
_FRAMES_A_SWEEP = 5
_FEWEST_TILES, _MOST_TILES = 3, 18
_EAGER_PATROLS = 24
_FRAMES_A_PATROL = 12
_RIVAL_FADE = 0.99
_LEARNING_VIEW, _LEAST_VIEW = 0.75, 0.25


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
    _compiled: ClassVar[set[tuple[type, Options]]] = set()

    def __init__(self, options: Settings, theta: float = 1.0) -> None:
        self.options = options
        self.theta = theta
        self.sweep_share = 1.0
        """How much of a frame's search for lost targets is this tracker's."""
        self.taken: Sequence[Box] = ()
        """Other targets' boxes, which a lost one must not be found in."""
        self._reader = ArrayReader()
        self._frame: Box | None = None
        self._summed = self._exhaustive = 0

    @property
    def theta(self) -> float:
        return self._theta

    @theta.setter
    def theta(self, value: float) -> None:
        self._theta = theta = checked_number("theta", value)
        self._rule = Rule.of(theta, self.options.feature_step, self.options.published_rule)
        glances = (
            _GLANCES_BY_LOG_THETA * math.log(theta) if theta > 1 and not self.options.published_rule else 0
        )
        self._looks_a_frame = 1 / (1 + glances)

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
        if self._frame is None:
            raise RuntimeError("call init(image, box) before update")
        frame = self._reader.read(image)
        if (frame.width, frame.height) != self._frame[2:]:
            self._box = self._box.scaled(frame.width / self._frame.w, frame.height / self._frame.h)
            self._frame = Box(0, 0, frame.width, frame.height)
            self._patrol = None
            self._sweep = None if self._sweep is None else self._new_sweep(resize=True)
        self._summed = self._exhaustive = 0
        likeness = self._follow(frame) if self._sweep is None else self._search(frame, self._sweep)
        found, score = self._sweep is None, confidence(likeness)
        fraction = self._summed / self._exhaustive
        return Result(self._box, found, max(score, 0.5) if found else min(score, 0.49), fraction)

    def detect(self, image: Image) -> list[tuple[Box, float]]:
        """The objects of `class_id` in the image, and their scores."""
        raise ValueError("this tracker has no model to detect with")

    @abstractmethod
    def _start(self, frame: Frame, box: Box) -> Box:
        """Learn the target from nothing, set `_reach`, and return its box."""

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

    _reach: tuple[float, float]
    """How far `_look` and `_scan` search each way, in box widths and heights."""

    def _count(self, summed: int, exhaustive: int) -> None:
        self._summed += summed
        self._exhaustive += exhaustive

    def _begin(self, frame: Frame, box: Box) -> None:
        self._frame = Box(0, 0, frame.width, frame.height)
        self._box = self._start(frame, box)
        self._first_view = self._share_in_view(self._box)
        self._sweep: Sweep | None = None
        self._patrol: Sweep | None = None
        self._rival, self._looks, self._weak_frames, self._frames_unlearned = 0.0, 0, 0, 0
        self._tiles_owed = 0.0
        # Targets that start together should not all take their full looks on the same frames.
        self._look_owed = (0.618 * box.x + 0.414 * box.y) % 1

    def _follow(self, frame: Frame) -> float:
        self._frames_unlearned += 1
        self._look_owed += self._looks_a_frame
        if self._look_owed < 1 and not self._weak_frames:
            match = self._glance(frame, self._box)
            if match and match.likeness >= _GOOD_GLANCE and self._view(match.box) >= _LEARNING_VIEW:
                self._box = match.box
                return match.likeness
            self._exhaustive = 0
        self._look_owed = max(self._look_owed - 1, 0.0)
        match = self._look(frame, self._box)
        if not self.options.detect_loss:
            self._accept(frame, match, learn=True)
        elif match.likeness >= presence.WEAK and self._view(match.box) >= _LEAST_VIEW:
            self._accept(frame, match, learn=self._view(match.box) >= _LEARNING_VIEW)
            self._look_for_rivals(frame)
        else:
            self._weak_frames += 1
            if match.likeness < presence.GONE or self._weak_frames >= presence.WEAK_FRAMES:
                self._sweep = self._new_sweep(resize=True)
            else:
                self._box = self._limited(match.box)
        return match.likeness

    def _search(self, frame: Frame, sweep: Sweep) -> float:
        match = self._look(frame, self._box)
        if not self._is_target(match, presence.BACK_NEARBY):
            tiles = min(max(sweep.tiles / _FRAMES_A_SWEEP, _FEWEST_TILES), _MOST_TILES, sweep.tiles)
            self._tiles_owed += tiles * self.sweep_share * self._looks_a_frame**0.5
            bar = max(presence.BACK_ELSEWHERE, self._rival + presence.RIVAL_MARGIN)
            best = None
            while self._tiles_owed >= 1:
                self._tiles_owed -= 1
                if self._is_target(candidate := self._scan(frame, next(sweep)), bar):
                    best, bar = candidate, candidate.likeness
            if best is None:
                return match.likeness
            match = self._look(frame, best.box)
            if not self._is_target(match, presence.BACK_NEARBY):
                return match.likeness
        self._sweep = self._patrol = None
        self._frames_unlearned = 1
        self._accept(frame, match, learn=False)
        return match.likeness

    def _accept(self, frame: Frame, match: Match, learn: bool) -> None:
        self._box = self._limited(self._adapt(frame, match, self._frames_unlearned, learn))
        self._weak_frames = self._frames_unlearned = 0

    def _look_for_rivals(self, frame: Frame) -> None:
        """Whatever else looks like the target while it is in view sets the bar for taking it back."""
        self._looks += 1
        eager = self._looks <= _EAGER_PATROLS and not (self._patrol and self._patrol.passes)
        if eager or self._looks % _FRAMES_A_PATROL == 0:
            self._patrol = self._patrol or self._new_sweep(resize=False)
            self._rival *= _RIVAL_FADE
            match = self._scan(frame, next(self._patrol))
            if not match.box.iou(self._box):
                self._rival = max(self._rival, match.likeness)

    def _is_target(self, match: Match, bar: float) -> bool:
        if match.likeness < bar or self._view(match.box) < _LEARNING_VIEW:
            return False
        return all(match.box.iou(other) < 0.5 for other in self.taken)

    def _new_sweep(self, resize: bool) -> Sweep:
        assert self._frame
        return Sweep(self._box, self._reach, self._frame, resize)

    def _share_in_view(self, box: Box) -> float:
        """Of as much of the box as the frame could hold."""
        assert self._frame
        return box.intersection(self._frame).area / (min(box.w, self._frame.w) * min(box.h, self._frame.h))

    def _view(self, box: Box) -> float:
        return self._share_in_view(box) / self._first_view

    def _limited(self, box: Box) -> Box:
        """Keep the box touching the frame, and of a size that can be tracked."""
        assert self._frame
        _, _, width, height = self._frame
        if min(box.w, box.h) < MIN_SIDE_IN_VIEW or (box.w > 2 * width or box.h > 2 * height):
            box = Box.around(*box.center, self._box.w, self._box.h)
        x, y, w, h = box
        return Box(min(max(x, 1 - w), width - 1.0), min(max(y, 1 - h), height - 1.0), w, h)
