import itertools
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fit_tracking.frames.compressed_depth import read_compressed_depth


def millimetres():
    rng = np.random.default_rng(0)
    values = rng.integers(300, 9000, (12, 16)).astype(np.uint16)
    values[rng.random(values.shape) < 0.3] = 0
    values[0, 0] = 65535
    return values


def rvl(values):
    runs = [list(run) for _, run in itertools.groupby([0, *values.ravel().tolist()], bool)]
    runs[0].pop()
    numbers, last, digits = [], 0, ""
    for zeros, readings in itertools.zip_longest(runs[::2], runs[1::2], fillvalue=[]):
        numbers += [len(zeros), len(readings)]
        for value in readings:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    for number in numbers:
        top, *rest = map(int, f"{number:o}")
        digits += "".join(f"{digit + 8:x}" for digit in reversed(rest)) + str(top)
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", *values.shape[::-1], *words)


def message(values, format, scale=0.0, offset=0.0):
    payload = rvl(values) if "rvl" in format else cv2.imencode(".png", values)[1].tobytes()
    header = struct.pack("<iff", 0, scale, offset) if "compressedDepth" in format else b""
    return SimpleNamespace(format=format, data=header + payload)


@pytest.mark.parametrize(
    "codec", ["compressedDepth", "compressedDepth png", "compressedDepth rvl", "png compressed "]
)
def test_millimetres_come_back_exactly(codec):
    values, metres = read_compressed_depth(message(millimetres(), f"16UC1; {codec}"))
    assert (values.tolist(), metres) == (millimetres().tolist(), 0.001)


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_metres_come_back_from_their_inverse(codec):
    inverse = np.array([[0, round(10100 / 1.5 - 1009), round(10100 / 8 - 1009)]], np.uint16)
    values, metres = read_compressed_depth(message(inverse, f"32FC1; compressedDepth {codec}", 10100, -1009))
    assert (values[0] * metres).tolist() == pytest.approx([0, 1.5, 8], abs=0.01)


def test_a_colour_picture_is_no_depth():
    with pytest.raises(ValueError, match="must be 16UC1 or 32FC1"):
        read_compressed_depth(message(np.zeros((4, 4, 3), np.uint8), "png"))


@given(st.sampled_from(["png", "rvl"]), st.integers(0, 500), st.integers(0, 500), st.binary(max_size=4))
def test_any_message_is_read_or_refused(codec, length, at, damage):
    image = message(millimetres(), f"16UC1; compressedDepth {codec}")
    image.data = (image.data[:at] + damage + image.data[at + len(damage) :])[: 600 - length]
    try:
        values, _ = read_compressed_depth(image)
    except ValueError as error:
        assert "image" in str(error)
    else:
        assert (values.ndim, values.dtype) == (2, np.uint16)
