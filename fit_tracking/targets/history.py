"""Recent frames, so that a box which arrives late can start on the frame that it was drawn on."""

from __future__ import annotations

import dataclasses
import itertools
import operator
from collections import deque

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame

SECOND = 10**9
MAX_SECONDS = 1.5
MAX_FRAMES = 56
MAX_BYTES = 256 << 20


@dataclasses.dataclass
class Moment:
    frame: Frame
    stamp: int
    """In nanoseconds."""
    number: int
    """In order of arrival, whatever the stamps do."""
    size: int
    boxes: dict[str, Box] = dataclasses.field(default_factory=dict)
    """Where the targets in view were, if this frame was tracked."""


class History:
    def __init__(self) -> None:
        self._moments: deque[Moment] = deque()
        self._bytes = 0
        self._numbers = itertools.count()
        self.latest: Moment | None = None

    def clear(self) -> None:
        self._moments.clear()
        self._bytes, self.latest = 0, None

    def add(self, frame: Frame, stamp: int, size: int) -> Moment:
        moments, last = self._moments, self.latest
        if last:
            last.frame.release()
            # Time has stepped back, as when a bag loops: these stamps will be used again.
            while stamp < last.stamp and moments and moments[-1].stamp >= stamp:
                self._forget(-1)
        self.latest = Moment(frame, stamp, next(self._numbers), size)
        moments.append(self.latest)
        self._bytes += size
        while stamp - moments[0].stamp > MAX_SECONDS * SECOND:
            self._forget(0)
        while len(moments) > MAX_FRAMES or (self._bytes > MAX_BYTES and len(moments) > 1):
            # A fast or large camera's frames are thinned, so that they still reach as far back.
            stamps = [moment.stamp for moment in moments]
            gaps = list(map(operator.sub, stamps[2:], stamps))
            self._forget(1 + gaps.index(min(gaps)) if gaps and min(gaps) else 0)
        return self.latest

    def at(self, stamp: int) -> Moment | None:
        """The frame that a box with this stamp belongs to, or None if that is still to come."""
        if self.latest is None or stamp == 0:
            return self.latest
        first, last = self._moments[0].stamp, self.latest.stamp
        if stamp > last + SECOND:
            raise ValueError(
                f"stamp {seconds(stamp)} is over a second ahead of the latest frame's, {seconds(last)}: "
                "use the image's own stamp, or zero for the latest frame"
            )
        if stamp < first:
            raise ValueError(
                f"stamp {seconds(stamp)} is older than the history, which holds "
                f"{(last - first) / SECOND:.2f} s ({len(self._moments)} frames) up to {seconds(last)}: "
                "use a newer image's stamp, or zero"
            )
        if stamp > last:
            return None
        return min(reversed(self._moments), key=lambda moment: abs(moment.stamp - stamp))

    def after(self, number: int) -> list[Moment]:
        return [moment for moment in self._moments if moment.number > number]

    def _forget(self, index: int) -> None:
        self._bytes -= self._moments[index].size
        del self._moments[index]


def seconds(stamp: int) -> str:
    return f"{stamp / SECOND:.3f}"
