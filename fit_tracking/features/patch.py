"""A part of a frame, resampled to a fixed size. The cost follows that size, not the frame's."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import CACHE_LINE, Floats, Ints, aligned_zeros, round_up
from fit_tracking.compiled.kernel import inline, lean_kernel, numba
from fit_tracking.compiled.lanes import WIDTH, convert, gather_int32, load, prefetch, store
from fit_tracking.frames.frame import Frame, Pixels

_ROWS_AHEAD = 4
_LONGEST_PREFETCH = 8192


class Patch:
    """`planes[channel, y, x]` holds B, G and R from 0 to 255. Columns past `width` are padding."""

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width = height, width
        stride = round_up(width, WIDTH)
        # The spare row lets kernels read a whole vector at the end of the last one.
        self.planes = aligned_zeros((3, height + 1, stride), np.float32)
        self._taps = aligned_zeros((6, stride), np.int32)
        self._rows = aligned_zeros((7, stride), np.float32)

    def sample(self, frame: Frame, cx: float, cy: float, step_x: float, step_y: float) -> None:
        """Centre the patch on (cx, cy), at `step` frame pixels to one of its own. The border repeats."""
        left, right = _span(cx, step_x * self.width / 2 + 2, frame.width)
        top, bottom = _span(cy, step_y * self.height / 2 + 2, frame.height)
        pixels = frame.region(left, top, right, bottom)
        _resample_any_strides()(
            pixels, cx - left, cy - top, step_x, step_y, self.width, self.planes, self._taps, self._rows
        )


def _span(middle: float, reach: float, size: int) -> tuple[int, int]:
    """At least one pixel, inside the frame."""
    first, end = int(middle - reach), int(middle + reach)
    if 0 <= first < end <= size:
        return first, end
    first = min(max(first, 0), size - 1)
    return first, max(min(end, size), first + 1)


@functools.cache
def _resample_any_strides() -> Any:
    """One compiled version for every layout, so that no image makes a tracker stall."""
    kinds, dispatcher = numba.types, lean_kernel(_resample)
    pixels = kinds.Array(kinds.uint8, 3, "A", readonly=True)
    arrays = kinds.float32[:, :, ::1], kinds.int32[:, ::1], kinds.float32[:, ::1]
    return dispatcher.compile((pixels, *[kinds.float64] * 4, kinds.intp, *arrays))  # type: ignore[attr-defined]


@inline
def _two_taps(position: float, step: float, size: int) -> tuple[int, int, float]:
    """Two pixels and the second's weight. They move apart when shrinking, which damps aliasing."""
    reach = max(step / 4 - 0.5, 0.0)
    first, second = math.floor(position - reach), math.floor(position + reach) + 1
    weight = (position - first) / (second - first)
    return min(max(first, 0), size - 1), min(max(second, 0), size - 1), weight


@inline
def _pack_row(pixels: Pixels, y: int, taps: Ints) -> None:
    """Copy pixels to taps[2:4], one int32 each, in their order in memory.

    taps[0:2] has their columns, and taps[4:6] the same in bytes.
    """
    row_stride, _, channel_stride = pixels.strides
    channels, count = pixels.shape[2], 2 * taps.shape[1]
    row = y * row_stride
    ends_the_buffer = row == max(0, (pixels.shape[0] - 1) * row_stride)
    if channels == 3 and abs(channel_stride) == 1 and not ends_the_buffer:
        row += min(2 * channel_stride, 0)
        for i in range(0, count, WIDTH):
            store(taps, count + i, gather_int32(pixels, row, taps, 2 * count + i))
    elif channels == 1:
        for i in range(count):
            taps.flat[count + i] = pixels[y, np.uintp(taps.flat[i]), 0] * 0x010101
    else:
        low = 2 if channel_stride < 0 else 0
        for i in range(count):
            x = taps.flat[i]
            taps.flat[count + i] = pixels[y, x, low] | pixels[y, x, 1] << 8 | pixels[y, x, 2 - low] << 16


@inline
def _resample_row(pixels: Pixels, y: int, taps: Ints, rows: Floats, slot: int) -> None:
    _pack_row(pixels, y, taps)
    stride = taps.shape[1]
    for x in range(0, stride, WIDTH):
        first, second = load(taps, 2 * stride + x, WIDTH), load(taps, 3 * stride + x, WIDTH)
        weight = load(rows, 6 * stride + x, WIDTH)
        for byte in range(3):
            start = convert(first >> 8 * byte & 255, np.float32)
            end = convert(second >> 8 * byte & 255, np.float32)
            store(rows, (3 * slot + byte) * stride + x, start + (end - start) * weight)


@inline
def _prefetch_row(pixels: Pixels, y: int) -> None:
    length = pixels.shape[1] * pixels.strides[1]
    if length < _LONGEST_PREFETCH:
        for at in range(0, length + CACHE_LINE, CACHE_LINE):
            prefetch(pixels, y * pixels.strides[0] + at)


def _resample(
    pixels: Pixels, cx: float, cy: float, step_x: float, step_y: float, width: int,
    planes: Floats, taps: Ints, rows: Floats,
) -> None:  # fmt: skip
    """Bilinear, across and then down. `rows` holds two resampled source rows, then the column weights."""
    height, stride = planes.shape[1] - 1, planes.shape[2]
    for x in range(stride):
        position = cx - 0.5 + (min(x, width - 1) + 0.5 - width / 2) * step_x
        taps[0, x], taps[1, x], rows[6, x] = _two_taps(position, step_x, pixels.shape[1])
    for x in range(0, 2 * stride, WIDTH):
        store(taps, 4 * stride + x, load(taps, x, WIDTH) * pixels.strides[1])
    reversed_channels = pixels.strides[2] < 0
    slot, held_upper, held_lower = 0, -1, -1
    ahead = -1
    for y in range(height):
        # A new frame is not in the processor's cache, and its rows lie too far apart to be guessed.
        for source in _two_taps(cy - 0.5 + (y + _ROWS_AHEAD - height / 2) * step_y, step_y, len(pixels))[:2]:
            if source > ahead:
                ahead = source
                _prefetch_row(pixels, source)
        upper, lower, weight = _two_taps(cy - 0.5 + (y + 0.5 - height / 2) * step_y, step_y, pixels.shape[0])
        if upper == held_lower:
            slot, held_upper, held_lower = 1 - slot, held_lower, held_upper
        for side in range(2):
            source, held = (lower, held_lower) if side else (upper, held_upper)
            if source != held:
                _resample_row(pixels, source, taps, rows, slot ^ side)
        held_upper, held_lower = upper, lower
        for byte in range(3):
            out = ((2 - byte if reversed_channels else byte) * (height + 1) + y) * stride
            for x in range(0, stride, WIDTH):
                start = load(rows, (3 * slot + byte) * stride + x, WIDTH)
                end = load(rows, (3 - 3 * slot + byte) * stride + x, WIDTH)
                store(planes, out + x, start + (end - start) * weight)
