"""sensor_msgs/CompressedImage, decoded only if it is read."""

from __future__ import annotations

import re
import struct
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.arrays import as_frame
from fit_tracking.frames.frame import EncodedFrame, Frame, check_size
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.raw import read_bayer

_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_JPEG_FILL = 128
_JPEG_SIZE_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_JPEG_SEGMENTS = 1000
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_TIFF_INTEGERS = {3: "H", 4: "I"}


class CompressedImage(Protocol):
    format: str
    data: Any


def read_compressed(image: CompressedImage, levels: Levels) -> EncodedFrame:
    data, format = np.frombuffer(image.data, np.uint8), image.format
    size = checked_size(data, format)

    def load() -> Frame:
        values = decode(data, format, size)
        # The format reads "ORIGINAL; CODEC compressed STORED".
        if values.ndim == 2 and re.match("bayer_(rggb|bggr|gbrg|grbg)", format):
            return read_bayer(values, format, levels)
        values = np.atleast_3d(values)
        return as_frame(values[..., ::-1] if "compressed rgb" in format else values, levels)

    return EncodedFrame(*size, load)


def checked_size(data: NDArray[np.uint8], format: str) -> tuple[int, int]:
    try:
        width, height = _size(data.data)
    except (ValueError, KeyError, struct.error):
        raise ValueError(f"{described(data, format)} is not a JPEG, PNG or TIFF image") from None
    check_size(width, height)
    return width, height


def decode(data: NDArray[np.uint8], format: str, size: tuple[int, int]) -> NDArray[Any]:
    values = pixels_of(data, _AS_STORED)
    if values is None or values.shape[1::-1] != size:
        raise ValueError(f"{described(data, format)} is damaged")
    return values


def pixels_of(data: NDArray[np.uint8], flags: int) -> NDArray[Any] | None:
    """None if the image is damaged.

    Some cameras leave out JPEG's end marker. OpenCV 4.11 then refuses a whole picture, and 4.6 accepts half
    of one. Given the marker, all of them fill what is missing with grey.
    """
    unended = False
    if data[:2].tobytes() == _JPEG_START and data[-2:].tobytes() != _JPEG_END:
        jpeg = data.tobytes().rstrip(b"\0")
        if unended := jpeg.rfind(_JPEG_END) < jpeg.rfind(_JPEG_SCAN):
            data = np.frombuffer(jpeg + _JPEG_END, np.uint8)
    try:
        values: NDArray[Any] | None = cv2.imdecode(data, flags)
    except cv2.error:
        return None
    return None if values is None or (unended and (values[-1, -8:] == _JPEG_FILL).all()) else values


def described(data: NDArray[np.uint8], format: str) -> str:
    return f"the compressed image ({format[:60]!r}, {len(data)} bytes)"


def _size(data: memoryview) -> tuple[int, int]:
    """From the header alone, so that a huge image is refused before it takes any memory."""
    if data[:8] == b"\x89PNG\r\n\x1a\n":
        width, height = struct.unpack_from(">II", data, 16)
        return width, height
    if data[:4] in (b"II*\0", b"MM\0*"):
        width, height = tiff_integers(data, _TIFF_WIDTH, _TIFF_HEIGHT)
        return width, height
    at = 2
    for _ in range(_MOST_JPEG_SEGMENTS if data[:2] == _JPEG_START else 0):
        lead, marker, length = struct.unpack_from(">BBH", data, at)
        if lead == 0xFF and marker in _JPEG_SIZE_MARKERS:
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
        at += 2 + length if lead == 0xFF and marker != 0xFF else 1
    raise ValueError


def tiff_integers(data: memoryview, *tags: int) -> list[int]:
    """From the first directory. A KeyError or a struct.error means that one is missing."""
    order, values = "<" if data[:2] == b"II" else ">", dict[int, int]()
    (directory,) = struct.unpack_from(f"{order}I", data, 4)
    (entries,) = struct.unpack_from(f"{order}H", data, directory)
    for at in range(directory + 2, directory + 2 + 12 * entries, 12):
        tag, kind = struct.unpack_from(f"{order}HH", data, at)
        if tag in tags:
            values.setdefault(tag, struct.unpack_from(order + _TIFF_INTEGERS[kind], data, at + 8)[0])
    return [values[tag] for tag in tags]
