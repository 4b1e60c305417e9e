"""The targets of one camera. The node and the command line both track through this."""

from __future__ import annotations

import contextlib
import copy
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.budget import Budget
from fit_tracking.targets.history import MAX_BYTES, SECOND, History, Moment, seconds
from fit_tracking.targets.scout import Scout
from fit_tracking.targets.settings import Recipe, StreamOptions
from fit_tracking.targets.target import Sighting, Target

MAX_TARGETS = 64
MAX_NAME_LENGTH = 256
_CATCH_UP_FRAMES = 40
"""Old frames that late targets may work through between two new ones."""
_LONGEST_GAP = 1.0


class _Waiting(NamedTuple):
    box: Box
    stamp: int
    class_id: str


class Stream:
    """For each frame call `add`, then, unless the frame is dropped, `track` and `catch_up`."""

    def __init__(self, recipe: Recipe | None = None, options: StreamOptions | None = None) -> None:
        self.targets: dict[str, Target] = {}
        self.waiting: dict[str, _Waiting] = {}
        self.notices: deque[str] = deque(maxlen=MAX_TARGETS)
        """What users should be told, for the caller to take."""
        self.history, self.budget = History(), Budget()
        self.tracking_ms = 0.0
        self._tracked: tuple[Moment, float] | None = None
        self._scout: Scout | None = None
        self.recipe = recipe or Recipe()
        self._prototype = self.recipe.create()
        """Each target gets a copy, so a model file is read once, and may change or go afterwards."""
        self.configure(self.recipe, options or StreamOptions())

    @property
    def theta(self) -> float:
        """The working θ."""
        return self.budget.theta(self.options.theta)

    def configure(self, recipe: Recipe, options: StreamOptions) -> None:
        """A ValueError changes nothing."""
        tracker = self._prototype if recipe == self.recipe else recipe.create()
        if options.auto_detect and not tracker.class_id:
            raise ValueError(f"auto_detect does not apply to {recipe.tracker}: it needs a FIT-MBT tracker")
        tracker.compile()
        self._scout = Scout(copy.copy(tracker)) if options.auto_detect else None
        self.recipe, self._prototype, self.options = recipe, tracker, options

    def start(self, id: str, box: Iterable[float], stamp: int = 0, class_id: str = "") -> str:
        """Start or replace a target, and say on which frame. A ValueError changes nothing."""
        box = Box.checked(box)
        for name, text in (("id", id), ("class_id", class_id)):
            if len(text) > MAX_NAME_LENGTH:
                raise ValueError(f"{name} has {len(text)} characters; the limit is {MAX_NAME_LENGTH}")
        if len({id, *self.targets, *self.waiting}) > MAX_TARGETS:
            raise ValueError(f"there are already {MAX_TARGETS} targets, which is the limit: remove one first")
        moment = self.history.at(stamp)
        if moment is None:
            if self.history.latest:
                box.require_in_view(self.history.latest.frame.width, self.history.latest.frame.height)
            self.waiting[id] = _Waiting(box, stamp, class_id)
            which = f"the first frame at or after {seconds(stamp)}" if stamp else "the first frame"
            return f"{named(id)} will start on {which}"
        self._begin(id, box, class_id, moment)
        self.catch_up()
        return f"{named(id)} started on the frame stamped {seconds(moment.stamp)}"

    def remove(self, id: str) -> str:
        if (self.targets.pop(id, None), self.waiting.pop(id, None)) == (None, None):
            known = ", ".join(map(repr, [*self.targets, *self.waiting])) or "none"
            raise ValueError(f"cannot remove {named(id[:MAX_NAME_LENGTH])}: the targets are {known}")
        return f"{named(id)} was removed"

    def add(self, frame: Frame, stamp: int, size: int = MAX_BYTES) -> None:
        """`size` is the bytes that keeping the frame costs; without it, only the latest is kept.

        A ValueError means that the frame is damaged.
        """
        last = self.history.latest
        if self.targets or self.waiting or self._scout:
            frame.load()
        if last and (last.frame.width, last.frame.height) != (frame.width, frame.height):
            self.notices.append(
                f"the image size changed from {last.frame.width}x{last.frame.height} "
                f"to {frame.width}x{frame.height}; targets are rescaled"
            )
        moment = self.history.add(frame, stamp, size)
        for id, (box, _, class_id) in [each for each in self.waiting.items() if each[1].stamp <= stamp]:
            try:
                self._begin(id, box, class_id, moment)
            except ValueError as error:
                del self.waiting[id]
                self.notices.append(f"{named(id)} did not start: {error}")

    def track(self) -> list[Sighting]:
        """Every target on the latest frame, lost ones too, but for those that are still catching up."""
        moment, started = self.history.latest, time.perf_counter()
        assert moment
        last, arrived = self._tracked or (moment, started)
        gap = (moment.stamp - last.stamp) / SECOND if moment.stamp > last.stamp else started - arrived
        present = last.number if self._tracked else 0
        self._tracked = moment, started
        if self._scout and not (self.targets or self.waiting) and (box := self._scout.watch(moment.frame)):
            with contextlib.suppress(ValueError):  # Too small to track.
                self._begin("", box, "", moment)
        current = [target for target in self.targets.values() if target.number >= present]
        _introduce(current)
        self._advance([each for each in current if each.number < moment.number], moment, started)
        for target in current:
            if target.prototype is not self._prototype:
                target.change_tracker(self._prototype, moment)
            self._time_out(target, min(gap, _LONGEST_GAP))
        self.tracking_ms = 1000 * (time.perf_counter() - started)
        self.budget.record(self.tracking_ms, self.options.budget_ms)
        return [target.sighting for target in current]

    def catch_up(self) -> None:
        """Bring late targets nearer to the present. Call it once the frame's results are out."""
        if not self._tracked:
            return
        present, allowed = self._tracked[0], _CATCH_UP_FRAMES
        for target in self.targets.values():
            if target.number < present.number:
                for moment in self.history.after(target.number)[:allowed]:
                    allowed -= 1
                    with contextlib.suppress(ValueError):  # A damaged frame that nothing had read.
                        moment.frame.load()
                        target.advance(moment, self.theta)
                    target.number = moment.number
                    moment.frame.release()

    def _advance(self, targets: list[Target], moment: Moment, started: float) -> None:
        """When the budget runs short, targets get only a glance, but never the one that waited longest."""
        theta, lost = self.theta, sum(not target.result.found for target in targets)
        budget_ms = self.options.budget_ms
        for done, target in enumerate(sorted(targets, key=lambda each: -each.hurried_frames)):
            now, searching = time.perf_counter(), not target.result.found
            left_ms = budget_ms - 1000 * (now - started)
            short = bool(budget_ms and done) and self.budget.is_short(left_ms, len(targets) - done)
            target.tracker.sweep_share = 1 / max(lost, 1)
            target.advance(moment, theta, short)
            if not searching:
                self.budget.record_target(1000 * (time.perf_counter() - now))

    def _begin(self, id: str, box: Box, class_id: str, moment: Moment) -> None:
        self.targets[id] = target = Target(id, class_id, self._prototype, moment, box)
        self.waiting.pop(id, None)
        for other, theirs in moment.boxes.items():
            if other != id and other in self.targets and box.iou(theirs):
                target.companions.add(other)
                self.targets[other].companions.add(id)

    def _time_out(self, target: Target, gap: float) -> None:
        target.lost_seconds = 0.0 if target.result.found else target.lost_seconds + gap
        if 0 < self.options.lost_timeout < target.lost_seconds:
            del self.targets[target.id]
            self.notices.append(f"{named(target.id)} was removed: lost for {self.options.lost_timeout:g} s")


def named(id: str) -> str:
    return f"target {id!r}" if id else "the default target"


def _introduce(targets: list[Target]) -> None:
    """Tell each tracker of the other targets that it might mistake for its own."""
    if len(targets) < 2:
        for target in targets:
            target.tracker.taken = ()
        return
    boxes = np.array([target.result.box for target in targets])
    found = np.array([target.result.found for target in targets])
    before = boxes[:, None, :2] < boxes[:, :2] + boxes[:, 2:]
    overlap = before[..., 0] & before[..., 1]
    matters = (overlap & overlap.T | ~found[:, None]) & found
    np.fill_diagonal(matters, False)
    taken: list[list[Box]] = [[] for _ in targets]
    for own, other in np.argwhere(matters).tolist():
        if targets[other].id not in targets[own].companions:
            taken[own].append(targets[other].result.box)
    for target, others in zip(targets, taken, strict=True):
        target.tracker.taken = others
