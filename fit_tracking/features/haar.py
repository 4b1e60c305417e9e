"""Compressive features: sparse random signed sums of box means, read from an integral image."""

from __future__ import annotations

from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, aligned_zeros
from fit_tracking.compiled.kernel import inline, lean_kernel
from fit_tracking.compiled.lanes import WIDTH, absolute, load, sqrt, store, store_fours, zeros
from fit_tracking.features.patch import Patch

PLANES = 8
"""Brightness, two of colour, gradients in four directions, and the gradient's size. One vector holds them."""
MOST_BOXES = 4
_EDGE_KNEE = 24.0


class Projection:
    """`terms` random sets of 2 to 4 boxes inside a window. Each set gives one feature a plane."""

    def __init__(self, terms: int, height: int, width: int, largest: float) -> None:
        """`largest` is the most of the window's sides that a box may span."""
        rng, sides = np.random.default_rng(0), np.array([height, width])
        self.counts = (2 + rng.random(terms) * (MOST_BOXES - 1)).astype(np.int32)
        self._sizes = 2 + (rng.random((terms, MOST_BOXES, 2)) * (largest * sides - 2).clip(0)).astype(int)
        self._corners = (rng.random((terms, MOST_BOXES, 2)) * (sides - self._sizes + 1)).astype(int)
        signs = np.where(rng.random((terms, MOST_BOXES)) < 0.5, -1, 1)
        self.gains = (signs / self._sizes.prod(axis=2) / np.sqrt(self.counts)[:, None]).astype(np.float32)

    def offsets(self, stride: int) -> Ints:
        """[term, box] → its four corners in an integral image with rows of `stride` pixels."""
        (top, left), (height, width) = self._corners.T, self._sizes.T
        corners = [(top + down) * stride + left + across for down in (0, height) for across in (0, width)]
        return np.ascontiguousarray(np.transpose(corners) * PLANES, np.int32)


class Integral:
    """`sums[y, x, plane]` adds up the patch above and left of (x, y), but for its one-pixel border."""

    def __init__(self, patch: Patch) -> None:
        self.stride = patch.planes.shape[2] + 1
        self.sums = aligned_zeros((patch.height - 1, self.stride, PLANES), np.float32)
        grey = aligned_zeros(patch.planes[0].size + WIDTH, np.float32)
        self._arguments = (
            patch.planes,
            patch.width - 2,
            grey,
            aligned_zeros(PLANES * self.stride, np.float32),
            self.sums,
        )

    def compute(self) -> None:
        """Fill `sums` from what the patch holds now."""
        _integrate(*self._arguments)


@inline
def box_sum(sums: Floats, origin: int, offsets: Ints, at: int) -> Any:
    """Of the box whose corners start at `offsets.flat[at]`."""
    a, b = load(sums, origin + offsets.flat[at], PLANES), load(sums, origin + offsets.flat[at + 1], PLANES)
    c, d = (
        load(sums, origin + offsets.flat[at + 2], PLANES),
        load(sums, origin + offsets.flat[at + 3], PLANES),
    )
    return (d - c) - (b - a)


@lean_kernel
def _integrate(planes: Floats, width: int, grey: Floats, pixels: Floats, sums: Floats) -> None:
    stride, plane = planes.shape[2], planes.shape[1] * planes.shape[2]
    for at in range(0, plane, WIDTH):
        blue, green, red = (
            load(planes, at, WIDTH),
            load(planes, plane + at, WIDTH),
            load(planes, 2 * plane + at, WIDTH),
        )
        store(grey, at, blue * 0.114 + green * 0.587 + red * 0.299)
    for y in range(len(sums) - 1):
        running = zeros(np.float32, PLANES)
        for x in range(0, width, PLANES):
            at = (y + 1) * stride + x + 1
            blue, green = load(planes, at, PLANES), load(planes, plane + at, PLANES)
            red = load(planes, 2 * plane + at, PLANES)
            dx = load(grey, at + 1, PLANES) - load(grey, at - 1, PLANES)
            dy = load(grey, at + stride, PLANES) - load(grey, at - stride, PLANES)
            # Strong edges are levelled, so that lighting matters less than direction.
            size = sqrt(dx * dx + dy * dy)
            gain = 128 / (size + _EDGE_KNEE)
            across, down = absolute(dx) * gain, absolute(dy) * gain
            rising, falling = absolute(dx + dy) * gain * 0.7071, absolute(dx - dy) * gain * 0.7071
            brightness, yellowness = load(grey, at, PLANES) - 128, (red + green) * 0.5 - blue
            store_fours(pixels, x * PLANES, PLANES, brightness, red - green, yellowness, size * gain)
            store_fours(pixels, x * PLANES + 4, PLANES, across - down, rising - falling, dx * gain, dy * gain)
        above = (y * (stride + 1) + 1) * PLANES
        for i in range(0, width * PLANES, PLANES):
            running += load(pixels, i, PLANES)
            store(sums, above + (stride + 1) * PLANES + i, load(sums, above + i, PLANES) + running)
