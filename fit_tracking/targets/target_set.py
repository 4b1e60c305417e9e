"""A camera's targets by id, and those that wait for their frame."""

from __future__ import annotations

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from fit_tracking.box import Box, checked_point
from fit_tracking.frames.arrays import Image
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.history import SECOND, History, Moment, seconds
from fit_tracking.targets.target import NOWHERE, Target
from fit_tracking.tracking.tracker import BlankBox, Tracker

MAX_TARGETS = 64
MAX_NAME_LENGTH = 256
_PART = 0.8  # The share of a box inside another, above which it shows a part of that object.

Begin = Callable[[Frame, Moment], Target]
"""Makes a target on its first frame, or raises a ValueError."""


@dataclasses.dataclass
class Waiting:
    box: Box
    """It has no size for a point or a picture."""
    stamp: int
    class_id: str
    begin: Begin
    was_blank: bool = False
    doubted: Moment | None = None
    """A frame that leapt far past `stamp`. The next few tell whether its own stamp was right."""


class TargetSet:
    """A ValueError from any method that starts a target changes nothing."""

    def __init__(self, history: History, prototype: Tracker[Any]) -> None:
        self._history = history
        self.prototype = prototype
        """Each target gets a copy, so a model file is read once, and may change or go afterwards."""
        self.active: dict[str, Target] = {}
        self.waiting: dict[str, Waiting] = {}
        self.tentative: list[Target] = []
        """A detector's objects that are tracked, but not published."""
        self.retired: deque[Target] = deque(maxlen=MAX_TARGETS // 2)
        """Those that a detector no longer sees, in case they come back."""
        self.notices: deque[str] = deque(maxlen=MAX_TARGETS)
        """What users should be told, for the caller to take."""

    def __len__(self) -> int:
        return len(self.active.keys() | self.waiting.keys())

    def __contains__(self, id: str) -> bool:
        return id in self.active or id in self.waiting

    @property
    def tracked(self) -> list[Target]:
        """The active and the tentative."""
        return [*self.active.values(), *self.tentative]

    def start(self, id: str, box: Iterable[float], stamp: int, class_id: str) -> str:
        """Start or replace a target, and say on which frame."""
        box = Box.checked(box)
        if latest := self._history.at(stamp) or self._history.latest:
            box.require_in_view(latest.source.width, latest.source.height)
        return self._start(id, Waiting(box, stamp, class_id, partial(self.in_box, box=box)))

    def start_at(self, id: str, point: Iterable[float], stamp: int, class_id: str) -> str:
        """The same, on the object under a pixel."""
        latest = self._history.at(stamp) or self._history.latest
        x, y = checked_point(point, (latest.source.width, latest.source.height) if latest else None)

        def begin(frame: Frame, moment: Moment) -> Target:
            tracker = copy.copy(self.prototype)
            return Target(tracker, self.prototype, frame, moment, tracker.init_at(frame, (x, y)))

        return self._start(id, Waiting(Box(x, y, 0.0, 0.0), stamp, class_id, begin))

    def start_from(self, id: str, picture: Image, box: Iterable[float] | None, class_id: str) -> str:
        """Start or replace a target that is lost until the object in the picture appears."""
        self.check_room(id, class_id)
        tracker, prototype = copy.copy(self.prototype), self.prototype
        tracker.init_from(picture, box)
        self._start(id, Waiting(NOWHERE, 0, class_id, partial(Target, tracker, prototype, box=None)))
        return f"{named(id)} is being searched for"

    def in_box(self, frame: Frame, moment: Moment, box: Box) -> Target:
        """A new target, which is not yet in the set."""
        tracker = copy.copy(self.prototype)
        return Target(tracker, self.prototype, frame, moment, tracker.init(frame, box))

    def start_waiting(self, moment: Moment) -> None:
        """Start those whose frame this is. A ValueError means that it is damaged, and they wait on."""
        for id, waiting in list(self.waiting.items()):
            if first := self._first_frame(waiting, moment):
                self._history.frame(first)
                try:
                    self._begin(id, waiting, first)
                except BlankBox as error:  # Many cameras' first frames are black.
                    if not waiting.was_blank:
                        self.notices.append(f"{named(id)} waits for a frame that shows something: {error}")
                    waiting.was_blank = True
                except ValueError as error:
                    del self.waiting[id]
                    self.notices.append(f"{named(id)} did not start: {error}")

    def remove(self, id: str) -> str:
        if (self.active.pop(id, None), self.waiting.pop(id, None)) == (None, None):
            known = ", ".join(map(repr, [*self.active, *self.waiting])) or "none"
            raise ValueError(f"cannot remove {named(id[:MAX_NAME_LENGTH])}: the targets are {known}")
        return f"{named(id)} was removed"

    def clear(self) -> None:
        for each in (self.active, self.waiting, self.tentative, self.retired):
            each.clear()

    def check_room(self, id: str, class_id: str, reserved: int = 0) -> None:
        """Raise a ValueError unless a target of these names may be added, beside so many more."""
        check_names(id, class_id)
        if id not in self and len(self) + reserved >= MAX_TARGETS:
            raise ValueError(f"there are already {MAX_TARGETS} targets, which is the limit: remove one first")

    def _first_frame(self, waiting: Waiting, latest: Moment) -> Moment | None:
        doubted, waiting.doubted = waiting.doubted, None
        if 0 < self._history.present < waiting.stamp < latest.stamp - SECOND:
            waiting.doubted = doubted or latest
        elif waiting.stamp <= latest.stamp:
            return doubted if doubted and doubted.stamp <= latest.stamp else latest
        return None

    def _start(self, id: str, waiting: Waiting) -> str:
        self.check_room(id, waiting.class_id)
        if moment := self._history.at(waiting.stamp):
            self._begin(id, waiting, moment)
            return f"{named(id)} started on the frame stamped {seconds(moment.stamp)}"
        self.waiting[id] = waiting
        which = f" at or after {seconds(waiting.stamp)}" if waiting.stamp else ""
        return f"{named(id)} will start on the first frame{which}"

    def _begin(self, id: str, waiting: Waiting, moment: Moment) -> None:
        target = waiting.begin(self._history.frame(moment), moment)
        target.id, target.given_class_id = id, waiting.class_id
        self.active[id] = target
        self.waiting.pop(id, None)
        introduce(target, moment, self.active.values())


def introduce(target: Target, moment: Moment, others: Iterable[Target]) -> None:
    """Make companions of a new target and those that it overlaps, unless they are only passing."""
    box = target.result.box
    boxes = moment.boxes
    if set(boxes) <= {target}:  # A dropped frame, which no other target has seen.
        boxes = {each: each.result.box for each in others if each.result.found}
    for other, theirs in boxes.items():
        detected = target.from_detector + other.from_detector
        if other is target or (detected == 2 and other.class_id == target.class_id):
            continue
        if box.intersection(theirs).area > (_PART * min(box.area, theirs.area) if detected else 0):
            target.companions.add(other)
            other.companions.add(target)


def check_names(id: str, class_id: str) -> None:
    for name, text in (("id", id), ("class_id", class_id)):
        if len(text) > MAX_NAME_LENGTH:
            raise ValueError(f"{name} has {len(text)} characters; the limit is {MAX_NAME_LENGTH}")


def named(id: str) -> str:
    return f"target {id!r}" if id else "the default target"
