"""sensor_msgs/CompressedImage, decoded only if it is read."""

from __future__ import annotations

import re
import struct
from typing import Any, Protocol

import cv2
import numpy as np

from fit_tracking.frames.arrays import as_frame
from fit_tracking.frames.frame import Frame, Pixels, check_size
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.raw import read_bayer

_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_JPEG_SIZE_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_JPEG_SEGMENTS = 1000


class CompressedImage(Protocol):
    format: str
    data: Any


class CompressedFrame(Frame):
    def __init__(self, image: CompressedImage, levels: Levels) -> None:
        self._data, self._format, self._levels = np.frombuffer(image.data, np.uint8), image.format, levels
        try:
            self.width, self.height = _size(self._data.data)
        except (ValueError, struct.error):
            raise ValueError(f"{self._described()} is not a JPEG or PNG image") from None
        check_size(self.width, self.height)
        self._decoded: Frame | None = None

    def region(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        self.load()
        assert self._decoded
        return self._decoded.region(left, top, right, bottom)

    def load(self) -> None:
        if self._decoded:
            return
        try:
            values = cv2.imdecode(self._data, _AS_STORED)
        except cv2.error:
            values = None
        if values is None or values.shape[:2] != (self.height, self.width):
            raise ValueError(f"{self._described()} is damaged")
        # The format reads "ORIGINAL; CODEC compressed STORED".
        if values.ndim == 2 and re.match("bayer_(rggb|bggr|gbrg|grbg)", self._format):
            self._decoded = read_bayer(values, self._format, self._levels)
        else:
            values = np.atleast_3d(values)
            self._decoded = as_frame(
                values[..., ::-1] if "compressed rgb" in self._format else values, self._levels
            )

    def release(self) -> None:
        self._decoded = None

    def _described(self) -> str:
        return f"the compressed image ({self._format[:60]!r}, {len(self._data)} bytes)"


def _size(data: memoryview) -> tuple[int, int]:
    """From the header alone, so that a huge image is refused before it takes any memory."""
    if data[:8] == b"\x89PNG\r\n\x1a\n":
        width, height = struct.unpack_from(">II", data, 16)
        return width, height
    at = 2
    for _ in range(_MOST_JPEG_SEGMENTS if data[:2] == b"\xff\xd8" else 0):
        lead, marker, length = struct.unpack_from(">BBH", data, at)
        if lead == 0xFF and marker in _JPEG_SIZE_MARKERS:
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
        at += 2 + length if lead == 0xFF and marker != 0xFF else 1
    raise ValueError
