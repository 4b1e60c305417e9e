"""sensor_msgs/Image, viewed in place."""

from __future__ import annotations

import re
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.arrays import as_frame
from fit_tracking.frames.frame import ConvertedFrame, Converter, Frame, Pixels, check_size
from fit_tracking.frames.levels import Levels


class RawImage(Protocol):
    """The message's fields, whether rclpy or rosbags made it."""

    encoding: str
    width: int
    height: int
    step: int
    is_bigendian: int
    data: Any


# OpenCV names a Bayer pattern by its second row's second and third pixels; ROS by its first four.
_BAYER = {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}
_PACKED_YUV = {"yuv422": "UYVY", "uyvy": "UYVY", "yuv422_yuy2": "YUY2", "yuyv": "YUY2"}
_PLANAR_YUV = ("nv12", "nv21", "nv24")
_CHANNELS = {"mono": 1, "bgr": 3, "rgb": 3, "bgra": 4, "rgba": 4} | {f"bayer_{name}": 1 for name in _BAYER}
_NAMED = re.compile(rf"({'|'.join(_CHANNELS)})(8|16)")
_GENERIC = re.compile(r"(8[us]|16[us]|32[sf]|64f)c([134]?)")
_METRES = {"16uc1": 0.001, "mono16": 0.001, "32fc1": 1.0}


def read_raw(image: RawImage, levels: Levels) -> Frame:
    """Raises a ValueError that gives the encoding and sizes."""
    encoding = image.encoding.strip().lower()
    if encoding in _PACKED_YUV or encoding in _PLANAR_YUV:
        luma, convert = (_packed_yuv if encoding in _PACKED_YUV else _planar_yuv)(image, encoding)
        return ConvertedFrame(luma, len(image.data), convert)
    values = _numbers(image, encoding)
    if encoding.startswith("bayer"):
        return read_bayer(values, encoding, levels)
    return as_frame(values[..., 2::-1] if encoding.startswith("rgb") else values[..., :3], levels)


def read_bayer(values: NDArray[Any], encoding: str, levels: Levels) -> Frame:
    code, mosaic = getattr(cv2, f"COLOR_Bayer{_BAYER[encoding[6:10]]}2BGR"), levels.converter(values)
    return ConvertedFrame(
        np.atleast_3d(values)[:, :, 0], values.nbytes, lambda *bounds: cv2.cvtColor(mosaic(*bounds), code)
    )


def read_depth(image: RawImage) -> tuple[NDArray[Any], float]:
    """Rows × columns, and the metres in one unit."""
    encoding = image.encoding.strip().lower()
    if encoding not in _METRES:
        raise ValueError(f"depth must be 16UC1 or 32FC1, not {image.encoding[:40]!r}")
    return _numbers(image, encoding)[..., 0], _METRES[encoding]


def _numbers(image: RawImage, encoding: str) -> NDArray[Any]:
    if named := _NAMED.fullmatch(encoding):
        return _plane(image, f"u{int(named[2]) // 8}", _CHANNELS[named[1]])
    if generic := _GENERIC.fullmatch(encoding):
        kind = generic[1][-1].replace("s", "i")
        return _plane(image, f"{kind}{int(generic[1][:-1]) // 8}", int(generic[2] or 1))
    raise ValueError(f"{_described(image)} is not an encoding of a grey or colour picture")


def _plane(
    image: RawImage,
    kind: str,
    channels: int,
    rows: int | None = None,
    step: int | None = None,
    start: int = 0,
) -> NDArray[Any]:
    check_size(image.width, image.height)
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    rows, step, pixel = rows or image.height, step or image.step, dtype.itemsize * channels
    if step < image.width * pixel:
        raise ValueError(f"{_described(image)} needs a step of at least {image.width * pixel}")
    if len(image.data) < (needed := start + step * (rows - 1) + image.width * pixel):
        raise ValueError(f"{_described(image)} needs at least {needed} bytes")
    return np.ndarray((rows, image.width, channels), dtype, image.data, start, (step, pixel, dtype.itemsize))


def _packed_yuv(image: RawImage, encoding: str) -> tuple[Pixels, Converter]:
    pairs, code = _plane(image, "u1", 2), getattr(cv2, f"COLOR_YUV2BGR_{_PACKED_YUV[encoding]}")
    if image.width % 2:
        raise ValueError(f"{_described(image)} needs an even width")
    luma = pairs[:, :, _PACKED_YUV[encoding].index("Y")]
    return luma, lambda left, top, right, bottom: cv2.cvtColor(pairs[top:bottom, left:right], code)


def _planar_yuv(image: RawImage, encoding: str) -> tuple[Pixels, Converter]:
    luma, start = _plane(image, "u1", 1), image.step * image.height
    if encoding == "nv24":
        chroma = _plane(image, "u1", 2, step=2 * image.step, start=start)
        return luma[:, :, 0], lambda left, top, right, bottom: cv2.cvtColor(
            np.dstack([luma[top:bottom, left:right], chroma[top:bottom, left:right]]), cv2.COLOR_YUV2BGR
        )
    if image.width % 2 or image.height % 2:
        raise ValueError(f"{_described(image)} needs an even width and height")
    chroma = _plane(image, "u1", 1, rows=image.height // 2, start=start)
    code = getattr(cv2, f"COLOR_YUV2BGR_{encoding.upper()}")

    def convert(left: int, top: int, right: int, bottom: int) -> Pixels:
        planes = luma[top:bottom, left:right], chroma[top // 2 : bottom // 2, left:right]
        return np.asarray(cv2.cvtColor(np.concatenate(planes), code))

    return luma[:, :, 0], convert


def _described(image: RawImage) -> str:
    return (
        f"{image.encoding[:40]!r} ({image.width}x{image.height}, step {image.step}, {len(image.data)} bytes)"
    )
