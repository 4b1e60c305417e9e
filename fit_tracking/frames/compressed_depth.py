"""Depth in a sensor_msgs/CompressedImage: image_transport's compressedDepth, or a plain PNG or TIFF."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.compressed import CompressedImage, checked_size, decode, described
from fit_tracking.frames.frame import check_size

_HEADER = struct.Struct("<iff")
"""A codec's number, and the two constants that turn a 32FC1 image's values back into metres."""
_RVL_SIZE = struct.Struct("<II")


def read_compressed_depth(image: CompressedImage) -> tuple[NDArray[Any], float]:
    """Rows × columns, and the metres in one unit. A ValueError describes a bad message."""
    data, format = np.frombuffer(image.data, np.uint8), image.format
    if "compressedDepth" not in format:
        values = decode(data, format, checked_size(data, format))
    elif len(data) < _HEADER.size + _RVL_SIZE.size:
        raise ValueError(f"{described(data, format)} is cut short")
    else:
        payload = data[_HEADER.size :]
        values = (
            _rvl(payload, format)
            if "rvl" in format
            else decode(payload, format, checked_size(payload, format))
        )
    if values.ndim != 2 or values.dtype not in (np.uint16, np.float32):
        raise ValueError(f"depth must be 16UC1 or 32FC1, which {described(data, format)} is not")
    if "compressedDepth" in format and format.startswith("32FC1"):
        _, scale, offset = _HEADER.unpack_from(data.data)
        with np.errstate(all="ignore"):
            values = np.where(values, scale / (values.astype(np.float32) - offset), 0).astype(np.float32)
    return values, 0.001 if values.dtype == np.uint16 else 1.0


def _rvl(data: NDArray[np.uint8], format: str) -> NDArray[np.uint16]:
    """Wilson's RVL: a count of zeros, a count of readings, each reading's step from the last, and so on."""
    width, height = _RVL_SIZE.unpack_from(data.data)
    check_size(width, height)
    numbers = _variable_length_numbers(data[_RVL_SIZE.size :])
    is_step, runs, at, pixels = np.ones(len(numbers), bool), [], 0, 0
    while pixels < width * height and at + 1 < len(numbers):
        zeros, readings = numbers[at : at + 2].tolist()
        runs += [zeros, readings]
        is_step[at : at + 2] = False
        at, pixels = at + 2 + readings, pixels + zeros + readings
    if pixels != width * height or at > len(numbers):
        raise ValueError(f"{described(data, format)} is damaged")
    steps = numbers[:at][is_step[:at]]
    values = np.zeros(pixels, np.uint16)
    # A step's lowest bit is its sign.
    values[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum((steps >> 1) ^ -(steps & 1))
    return values.reshape(height, width)


def _variable_length_numbers(data: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Each nibble has three bits of a number, the lowest first, and a top bit that says that more follow."""
    # Nibbles fill little-endian words from the top.
    octets = data[: len(data) // 4 * 4].reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths, numbers = np.diff(ends, prepend=-1), nibbles[ends].astype(np.int64)
    for back in range(1, 11):  # Enough for 32 bits.
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
