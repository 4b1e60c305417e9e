"""Image messages of either kind, to frames."""

from __future__ import annotations

from typing import Any

from fit_tracking.frames.compressed import read_compressed
from fit_tracking.frames.frame import EncodedFrame, Frame
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.raw import read_raw


class MessageReader:
    """Checks and wraps the messages of one stream. A bad one raises a ValueError that describes it."""

    def __init__(self) -> None:
        self._levels = Levels()

    def read(self, message: Any) -> Frame:
        return self.read_lazily(message).load()

    def read_lazily(self, message: Any) -> Frame | EncodedFrame:
        """Leaves a compressed image to be decoded if it is needed."""
        if hasattr(message, "format"):
            return read_compressed(message, self._levels)
        return read_raw(message, self._levels)


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec)
