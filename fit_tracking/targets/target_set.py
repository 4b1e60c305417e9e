"""A camera's targets by id, and the boxes that wait for their frame."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from fit_tracking.box import Box
from fit_tracking.targets.history import History, Moment, seconds
from fit_tracking.targets.target import Target

if TYPE_CHECKING:
    from fit_tracking.tracking.tracker import Tracker

MAX_TARGETS = 64
MAX_NAME_LENGTH = 256


class Waiting(NamedTuple):
    box: Box
    stamp: int
    class_id: str


class TargetSet:
    def __init__(self, history: History, prototype: Tracker[Any]) -> None:
        self._history = history
        self.prototype = prototype
        """Each target gets a copy, so a model file is read once, and may change or go afterwards."""
        self.active: dict[str, Target] = {}
        self.waiting: dict[str, Waiting] = {}
        self.notices: deque[str] = deque(maxlen=MAX_TARGETS)
        """What users should be told, for the caller to take."""

    def __len__(self) -> int:
        return len(self.active.keys() | self.waiting.keys())

    def __contains__(self, id: str) -> bool:
        return id in self.active or id in self.waiting

    def start(self, id: str, box: Iterable[float], stamp: int, class_id: str) -> str:
        """Start or replace a target, and say on which frame. A ValueError changes nothing."""
        box = Box.checked(box)
        self._check_room(id, class_id)
        if moment := self._history.at(stamp):
            self.start_on(moment, id, box, class_id)
            return f"{named(id)} started on the frame stamped {seconds(moment.stamp)}"
        if latest := self._history.latest:
            box.require_in_view(latest.source.width, latest.source.height)
        self.waiting[id] = Waiting(box, stamp, class_id)
        which = f"the first frame at or after {seconds(stamp)}" if stamp else "the first frame"
        return f"{named(id)} will start on {which}"

    def start_on(self, moment: Moment, id: str, box: Box, class_id: str = "") -> Target:
        """Start or replace a target on this frame. A ValueError changes nothing."""
        self._check_room(id, class_id)
        target = Target(id, class_id, self.prototype, self._history.frame(moment), moment, box)
        self.active[id] = target
        self.waiting.pop(id, None)
        for other, theirs in moment.boxes.items():
            if other != id and other in self.active and box.iou(theirs):
                target.companions.add(other)
                self.active[other].companions.add(id)
        return target

    def start_waiting(self, moment: Moment) -> None:
        """Start the boxes whose frame this is. A ValueError means that it is damaged, and they wait on."""
        for id, (box, stamp, class_id) in list(self.waiting.items()):
            if stamp <= moment.stamp:
                self._history.frame(moment)
                try:
                    self.start_on(moment, id, box, class_id)
                except ValueError as error:
                    del self.waiting[id]
                    self.notices.append(f"{named(id)} did not start: {error}")

    def remove(self, id: str) -> str:
        if (self.active.pop(id, None), self.waiting.pop(id, None)) == (None, None):
            known = ", ".join(map(repr, [*self.active, *self.waiting])) or "none"
            raise ValueError(f"cannot remove {named(id[:MAX_NAME_LENGTH])}: the targets are {known}")
        return f"{named(id)} was removed"

    def clear(self) -> None:
        self.active.clear()
        self.waiting.clear()

    def _check_room(self, id: str, class_id: str) -> None:
        for name, text in (("id", id), ("class_id", class_id)):
            if len(text) > MAX_NAME_LENGTH:
                raise ValueError(f"{name} has {len(text)} characters; the limit is {MAX_NAME_LENGTH}")
        if id not in self and len(self) >= MAX_TARGETS:
            raise ValueError(f"there are already {MAX_TARGETS} targets, which is the limit: remove one first")


def named(id: str) -> str:
    return f"target {id!r}" if id else "the default target"
