"""The colours of a patch, on the grid of its 4-pixel HOG cells."""

from __future__ import annotations

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, aligned_zeros, round_up
from fit_tracking.compiled.kernel import inline, lean_kernel
from fit_tracking.compiled.lanes import WIDTH, convert, load, split, sqrt, store, zeros
from fit_tracking.features.hog import Hog, full_margin
from fit_tracking.features.patch import Patch

CELL = 4
MARGIN = full_margin(CELL)
COLOURS = 16**3

_CELLS_AT_ONCE = WIDTH // 2
_PIXELS_AT_ONCE = 2 * WIDTH
_CONTRAST_GAIN, _CONTRAST_KNEE = 0.3, 0.04
_HUE_GAIN, _HUE_KNEE = 0.55, 0.3
_DARKNESS = 0.1


class Colours:
    """What `compute` finds in the patch.

    `bins[y, x]` names the colour of each 2×2 pixels, out of `COLOURS`. `paint` holds four channels for `Hog`:
    a cell's brightness against its neighbours', two of hue, and a zero.
    """

    def __init__(self, patch: Patch) -> None:
        rows, columns = ((side - 2 * MARGIN) // CELL for side in (patch.height, patch.width))
        count = Hog.count(rows, columns) + WIDTH
        self.bins = aligned_zeros((2 * rows, 2 * round_up(columns, _CELLS_AT_ONCE)), np.int32)
        self.paint = aligned_zeros((4, count), np.float32)
        self._arguments = patch.planes, columns, self.bins, aligned_zeros((4, count), np.float32), self.paint

    def compute(self) -> None:
        """Fill `bins` and `paint` from what the patch holds now."""
        _colours(*self._arguments)


@inline
def _pool(planes: Floats, columns: int, bins: Ints, means: Floats) -> None:
    """Fill `bins`, and `means[channel, cell]` with B, G and R from 0 to 1."""
    stride, plane = planes.shape[2], planes.shape[1] * planes.shape[2]
    for y in range(len(bins)):
        for column in range(0, columns, _CELLS_AT_ONCE):
            colour = zeros(np.int32, WIDTH)
            for channel in range(3):
                at = channel * plane + (MARGIN + 2 * y) * stride + MARGIN + CELL * column
                even, odd = split(
                    load(planes, at, _PIXELS_AT_ONCE) + load(planes, at + stride, _PIXELS_AT_ONCE)
                )
                colour = colour * 16 + (convert(even + odd, np.int32) >> 6)
                left, right = split(even + odd)
                cell = channel * means.shape[1] + y // 2 * (columns + 1) + column
                mean = (left + right) * (1 / (16 * 255))
                store(means, cell, mean + load(means, cell, _CELLS_AT_ONCE) if y % 2 else mean)
            store(bins, y * bins.shape[1] + 2 * column, colour & COLOURS - 1)


@lean_kernel
def _colours(planes: Floats, columns: int, bins: Ints, means: Floats, paint: Floats) -> None:
    _pool(planes, columns, bins, means)
    size, stride = means.shape[1], columns + 1
    for at in range(0, size, WIDTH):
        blue, green = load(means, at, WIDTH), load(means, size + at, WIDTH)
        red = load(means, 2 * size + at, WIDTH)
        brightness = (blue + green + red) * (1 / 3)
        store(means, 3 * size + at, brightness)
        redness = (red - green) / (brightness + _DARKNESS)
        yellowness = ((red + green) * 0.5 - blue) / (brightness + _DARKNESS)
        gain = _HUE_GAIN / sqrt(redness * redness + yellowness * yellowness + _HUE_KNEE**2)
        store(paint, size + at, redness * gain)
        store(paint, 2 * size + at, yellowness * gain)
    for at in range(stride, (len(bins) // 2 - 1) * stride, WIDTH):
        own = 3 * size + at
        around = load(means, own - 1, WIDTH) + load(means, own + 1, WIDTH)
        around += load(means, own - stride, WIDTH) + load(means, own + stride, WIDTH)
        contrast = load(means, own, WIDTH) - around * 0.25
        store(paint, at, contrast * _CONTRAST_GAIN / sqrt(contrast * contrast + _CONTRAST_KNEE**2))
