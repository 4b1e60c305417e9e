"""Image messages of either kind, to frames."""

from __future__ import annotations

from typing import Any

from fit_tracking.frames.compressed import CompressedFrame
from fit_tracking.frames.frame import Frame
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.raw import read_raw


class MessageReader:
    """Checks and wraps the messages of one stream. A bad one raises a ValueError that describes it."""

    def __init__(self) -> None:
        self._levels = Levels()

    def read(self, message: Any) -> Frame:
        if hasattr(message, "format"):
            return CompressedFrame(message, self._levels)
        return read_raw(message, self._levels)


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec)
