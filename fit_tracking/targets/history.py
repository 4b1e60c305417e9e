"""Recent frames, so that a box which arrives late can start on the frame that it was drawn on."""

from __future__ import annotations

import dataclasses
import operator
import statistics
import weakref
from collections import deque
from collections.abc import Iterable, MutableMapping
from typing import Any

from fit_tracking.box import Box
from fit_tracking.frames.frame import EncodedFrame, Frame
from fit_tracking.motion.filter import STILL, Vector

SECOND = 10**9
MAX_SECONDS = 1.5
MAX_FRAMES = 56
MAX_BYTES = 256 << 20
LONGEST_GAP = 1.0
"""Seconds. A longer step between two stamps is a stall or a change of clock, and counts as this much."""
DOUBTED_FRAMES = 6
"""A stamp is judged by this many that follow it."""


@dataclasses.dataclass(eq=False)
class Moment:
    """One frame of the history."""

    source: Frame | EncodedFrame
    stamp: int
    """In nanoseconds."""
    number: int
    """In order of arrival, whatever the stamps do."""
    time: float
    """Seconds on a clock that follows the stamps, but never stops or steps back."""
    size: int
    """The bytes of the source."""
    scroll: Vector = STILL
    """How far the camera has moved the picture in all, in pixels. It is measured only for a detector."""
    decoded: Frame | None = None
    boxes: MutableMapping[Any, Box] = dataclasses.field(default_factory=weakref.WeakKeyDictionary)
    """Where each `Target` in view was, if this frame was tracked."""


class History:
    """A few odd stamps are outvoted by those that follow. More in a row move time, as when a bag loops."""

    def __init__(self) -> None:
        self._moments: deque[Moment] = deque()
        self._stamps: deque[int] = deque(maxlen=1 + DOUBTED_FRAMES)
        """The last that was judged, and those in doubt, whether their frames are kept or not."""
        self._count = 0
        self._period = 1 / 30
        self._resumed_at = 0.0, STILL
        """The time and scroll of a frame that follows none."""
        self.latest: Moment | None = None

    @property
    def present(self) -> int:
        """The newest stamp that goes on from the earlier ones, which the latest frame's may not."""
        judged, *doubted = self._stamps or [0]
        return (_following(judged, doubted) or doubted or [judged])[-1]

    def clear(self) -> None:
        """Forget the frames. Targets outlast them, so time and the scroll go on from where they were."""
        if self.latest:
            self._resumed_at = self.latest.time + self._period, self.latest.scroll
        self._moments.clear()
        self._stamps.clear()
        self.latest = None

    def add(self, frame: Frame | EncodedFrame, stamp: int, size: int) -> Moment:
        """`size` is the bytes that keeping the frame costs."""
        time, scroll = self._resumed_at
        if last := self.latest:
            gap = self._seconds_to(stamp)
            self._period = gap if 0 < gap < LONGEST_GAP else self._period
            time = last.time + (min(gap, LONGEST_GAP) if gap > 0 else self._period)
            scroll = last.scroll
        self._count += 1
        self.latest = Moment(frame, stamp, self._count, time, size, scroll)
        self._moments.append(self.latest)
        self._judge(stamp)
        self._trim()
        return self.latest

    def frame(self, moment: Moment) -> Frame:
        """Its pixels, which stay decoded while there is room. A ValueError means that they are damaged."""
        if isinstance(moment.source, Frame):
            return moment.source
        frame = moment.decoded
        if frame is None:
            frame = moment.decoded = moment.source.load()
            self._trim(in_use=moment)
        return frame

    def at(self, stamp: int) -> Moment | None:
        """The frame that a box with this stamp belongs to, or None if that is still to come."""
        if self.latest is None or stamp in (0, self.latest.stamp):
            return self.latest
        if exact := [each for each in self.after(self._count - DOUBTED_FRAMES) if each.stamp == stamp]:
            return exact[-1]
        # Only the frames to come will tell whether a change of clock lasts, so the stamp picks its clock.
        first, last = self._moments[0].stamp, self.present
        if not first <= stamp <= last + SECOND:
            last = self.latest.stamp
        moments = [each for each in self._moments if each.stamp <= last] or [self.latest]
        first = min(moments[0].stamp, last)
        if stamp > last + SECOND:
            raise ValueError(
                f"stamp {seconds(stamp)} is over a second ahead of the latest frame's, {seconds(last)}: "
                "use the image's own stamp, or zero for the latest frame"
            )
        if stamp > last:
            return None
        nearest = min(reversed(moments), key=lambda moment: abs(moment.stamp - stamp))
        if stamp < first or abs(nearest.stamp - stamp) > MAX_SECONDS * SECOND:
            raise ValueError(
                f"stamp {seconds(stamp)} is older than the history, which holds "
                f"{(last - first) / SECOND:.2f} s ({len(moments)} frames) up to {seconds(last)}: "
                "use a newer image's stamp, or zero"
            )
        return nearest

    def after(self, number: int) -> list[Moment]:
        return [moment for moment in self._moments if moment.number > number]

    def spread_motion(self, since: Moment, camera_motion: Vector) -> None:
        """The picture has moved so far from that frame to the latest, evenly over any dropped ones."""
        later, (x, y), (dx, dy) = self.after(since.number), since.scroll, camera_motion
        for moment in later:
            share = (moment.time - since.time) / (later[-1].time - since.time)
            moment.scroll = x + share * dx, y + share * dy

    def _seconds_to(self, stamp: int) -> float:
        """From the latest frame, whose own stamp may be odd, to the next. Zero if the stamps cannot tell."""
        earlier = [(each, frames) for frames, each in enumerate(reversed(self._stamps), 1) if each <= stamp]
        nearest, frames = max(earlier, default=(stamp, 1))
        return (stamp - nearest) / frames / SECOND

    def _judge(self, newest: int) -> None:
        """Settle the oldest stamp in doubt, and forget the frames that it puts out of date."""
        stamps = [*self._stamps, newest]
        self._stamps.append(newest)
        if len(stamps) == len(self._stamps):
            return
        (before, stamp, *later), number = stamps, self._count - DOUBTED_FRAMES
        votes = _following(before, later)
        if votes and not before <= stamp <= statistics.median_low(votes):
            stamp = self._stamps[0] = (before + min(votes)) // 2
        for each in self._moments:
            if each.number == number:
                each.stamp = stamp
        # The frames in doubt count towards the limit too, but only as far as the last step foretells.
        oldest = min(self.present, stamp + DOUBTED_FRAMES * max(stamp - before, 0)) - MAX_SECONDS * SECOND
        self._moments = deque(
            each for each in self._moments if each.number >= number or oldest < each.stamp <= stamp
        )

    def _trim(self, in_use: Moment | None = None) -> None:
        moments = self._moments
        excess = sum(each.size + (each.decoded.nbytes if each.decoded else 0) for each in moments) - MAX_BYTES
        for each in moments:
            if excess <= 0:
                break
            if each.decoded and each not in (in_use, self.latest):
                excess, each.decoded = excess - each.decoded.nbytes, None
        while len(moments) > MAX_FRAMES or (excess > 0 and len(moments) > 1 and not in_use):
            # A fast or large camera's frames are thinned, so that they still reach as far back.
            stamps = [moment.stamp for moment in moments]
            gaps = list(map(abs, map(operator.sub, stamps[2:-1], stamps)))
            outdated = stamps[0] <= self.present - MAX_SECONDS * SECOND
            index = 1 + gaps.index(min(gaps)) if gaps and min(gaps) and not outdated else 0
            excess -= moments[index].size
            del moments[index]


def _following(first: int, stamps: Iterable[int]) -> list[int]:
    """Those that go on from `first`, neither falling behind it nor leaping."""
    kept = [first]
    for stamp in stamps:
        if first <= stamp <= max(kept) + LONGEST_GAP * SECOND:
            kept.append(stamp)
    return kept[1:]


def seconds(stamp: int) -> str:
    return f"{stamp / SECOND:.3f}"
