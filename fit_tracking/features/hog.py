"""Histograms of oriented gradients, as Felzenszwalb, Girshick, McAllester and Ramanan define them.

A cell is 32 int16 values, where `UNIT` stands for 1: 18 signed orientations, 9 unsigned ones, 4 texture
sums and a zero. Integers make a score the same in whatever order FIT adds it up.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, aligned_zeros, round_up
from fit_tracking.compiled.kernel import inline, lean_kernel
from fit_tracking.compiled.lanes import (
    WIDTH,
    convert,
    interleave,
    load,
    split,
    sqrt,
    store,
    store_fours,
    where,
    zeros,
)
from fit_tracking.features.patch import Patch

DEPTH = 32
UNIT = 1 << 14
TEXTURE = 27
"""The first channel that is no orientation."""
ORIENTATION_LIMIT, TEXTURE_LIMIT = 0.4, 0.7072
_BINS = 18
_PAIRS = 2 * WIDTH
_CLIP = 0.2
_TEXTURE_GAIN = 0.2357
_BIN_EDGES = tuple(math.tan(math.radians(angle)) for angle in (10, 30, 50, 70))
_NO_PAINT = np.zeros((0, 0), np.float32)


class Hog:
    """The HOG of whatever a patch holds when `compute` is called.

    `cells[row, column]` is the grid, of which the outer ring and one spare column hold no meaning; `inner`
    is the rest. The grid starts `margin` pixels into the patch. With `full_margin(cell)`, a cell's value
    does not depend on how near to the patch's edge it lies. `paint[k, row * stride + column]`, if given,
    takes the place of texture sum k.
    """

    def __init__(
        self, patch: Patch, cell: int, margin: int = 0, out: Shorts | None = None, paint: Floats = _NO_PAINT
    ) -> None:
        self.rows, self.columns = (
            int((side - 2 * margin) / cell + 0.5) for side in (patch.height, patch.width)
        )
        self.stride = self.columns + 1
        count = self.count(self.rows, self.columns)
        self.flat = aligned_zeros(count * DEPTH, np.int16) if out is None else out
        self.cells = self.flat[: self.rows * self.stride * DEPTH].reshape(self.rows, self.stride, DEPTH)
        self.inner = self.cells[1:-1, 1:-2]
        blocks = round_up(self.stride + 1, WIDTH)
        pixels = round_up(blocks * cell + margin, WIDTH) + WIDTH
        self._arguments = (
            patch.planes, patch.width, margin, self.rows, self.columns, _corner_shares(cell),
            aligned_zeros(pixels, np.float32), aligned_zeros(pixels, np.int32),
            aligned_zeros((_BINS, 2 * blocks + WIDTH), np.float32),
            aligned_zeros((_BINS + 2, count + 2 * blocks + WIDTH), np.float32),
            aligned_zeros(DEPTH * WIDTH, np.int32), paint, self.flat.view(np.int32),
        )  # fmt: skip

    @staticmethod
    def count(rows: int, columns: int) -> int:
        """Cells that a grid of this size takes up in `out`."""
        return round_up(rows * (columns + 1), WIDTH) + WIDTH

    def compute(self) -> None:
        """Fill `cells` from what the patch holds now."""
        _hog(*self._arguments)


def full_margin(cell: int) -> int:
    """The margin in pixels at which no cell feels the patch's edge."""
    return cell // 2 + 1


def _corner_shares(cell: int) -> Floats:
    """[y, x] → what a pixel gives to the four cells around it: upper and lower left, then right."""
    far = (np.arange(cell) + 0.5) / cell
    sides = np.stack([1 - far, far], axis=1)
    return np.einsum("ya,xb->yxba", sides, sides).reshape(cell, cell, 4).astype(np.float32, order="C")


@inline
def _strongest_gradient(planes: Floats, position: int) -> Any:
    """Of the three colours; red wins a tie, then green."""
    stride, plane = planes.shape[2], planes.shape[1] * planes.shape[2]
    gx = gy = energy = zeros(np.float32, WIDTH)
    for channel in range(2, -1, -1):
        at = position + channel * plane
        dx = load(planes, at + 1, WIDTH) - load(planes, at - 1, WIDTH)
        dy = load(planes, at + stride, WIDTH) - load(planes, at - stride, WIDTH)
        square = dx * dx + dy * dy
        stronger = square > energy
        gx, gy, energy = where(stronger, dx, gx), where(stronger, dy, gy), where(stronger, square, energy)
    return gx, gy, sqrt(energy)


@inline
def _orientation(gx: Any, gy: Any) -> Any:
    """The nearest multiple of 20°, found by comparing slopes in one quadrant."""
    upwards = gy < 0
    gx, gy = where(upwards, 0 - gx, gx), where(upwards, 0 - gy, gy)
    leftwards = gx < 0
    gx = where(leftwards, 0 - gx, gx)
    steps = zeros(np.int32, WIDTH)
    for slope in _BIN_EDGES:
        steps = where(gy > gx * slope, steps + 1, steps)
    steps = where(leftwards, 9 - steps, steps)
    steps = where(upwards, steps + 9, steps)
    return where(steps > _BINS - 1, 0, steps)


@inline
def _vote_row(
    magnitudes: Floats, slots: Ints, shares: Floats, row: int, start: int, blocks: int, votes: Floats
) -> None:
    """One four-lane add a pixel, to `votes[orientation]`'s pairs of an upper and a lower cell.

    Neighbouring blocks share a pair, so even and odd ones take turns, and no add waits for the last.
    """
    cell = shares.shape[0]
    for first in range(2):
        for phase in range(cell):
            share = load(shares, (row * cell + phase) * 4, 4)
            for block in range(first, blocks, 2):
                x = np.uintp(start + block * cell + phase)
                at = slots[x] + 2 * block
                store(votes, at, load(votes, at, 4) + share * magnitudes[x])


@inline
def _bank_votes(votes: Floats, block_row: int, stride: int, histograms: Floats) -> None:
    """A row of blocks completes the cells above it, and those below are the next one's upper cells.

    Histogram rows are one row down.
    """
    for orientation in range(_BINS):
        source, above = orientation * votes.shape[1], orientation * histograms.shape[1] + block_row * stride
        for x in range(0, stride, WIDTH):
            at = source + 2 * x + 2  # The first pair lies left of the grid.
            upper, lower = split(load(votes, at, _PAIRS))
            store(histograms, above + x, upper)
            store(votes, at, interleave(lower, zeros(np.float32, WIDTH)))


@inline
def _block_norms(histograms: Floats, count: int, stride: int) -> None:
    """Fill the last row with 1 / norm of the 2×2 block that starts at each cell."""
    size = histograms.shape[1]
    energies, norms = _BINS * size, (_BINS + 1) * size
    for at in range(0, count + stride, WIDTH):
        energy = zeros(np.float32, WIDTH)
        for orientation in range(9):
            both = load(histograms, orientation * size + at, WIDTH) + load(
                histograms, (orientation + 9) * size + at, WIDTH
            )
            energy += both * both
        store(histograms, energies + at, energy)
    for at in range(0, count, WIDTH):
        energy = load(histograms, energies + at, WIDTH) + load(histograms, energies + at + 1, WIDTH)
        energy += load(histograms, energies + at + stride, WIDTH) + load(
            histograms, energies + at + stride + 1, WIDTH
        )
        store(histograms, norms + at, 1 / sqrt(energy + 1e-4))


@inline
def _clipped(value: Any, norm: Any) -> Any:
    scaled = value * norm
    return where(scaled < _CLIP, scaled, _CLIP)


@inline
def _put_channel(tile: Ints, channel: int, values: Any, gain: float) -> None:
    store(tile, channel * WIDTH, convert(values * (gain * UNIT) + 0.5, np.int32))


@inline
def _two_channels(tile: Ints, at: int) -> Any:
    """As two int16 in each int32."""
    return (load(tile, at, WIDTH) & 0xFFFF) + load(tile, at + WIDTH, WIDTH) * 0x10000


@inline
def _write_tile(tile: Ints, out: Ints, first_cell: int) -> None:
    """Transpose 32 channels of 16 cells to 16 cells of 32 channels."""
    for pair in range(0, DEPTH // 2, 4):
        at, step = pair * _PAIRS, _PAIRS
        a, b = _two_channels(tile, at), _two_channels(tile, at + step)
        c, d = _two_channels(tile, at + 2 * step), _two_channels(tile, at + 3 * step)
        store_fours(out, first_cell * DEPTH // 2 + pair, DEPTH // 2, a, b, c, d)


@inline
def _normalise(histograms: Floats, at: int, stride: int, tile: Ints) -> None:
    size = histograms.shape[1]
    norms = (_BINS + 1) * size + at
    n0, n1 = load(histograms, norms, WIDTH), load(histograms, norms - stride, WIDTH)
    n2, n3 = load(histograms, norms - 1, WIDTH), load(histograms, norms - stride - 1, WIDTH)
    t0 = t1 = t2 = t3 = zeros(np.float32, WIDTH)
    for orientation in range(9):
        both = zeros(np.float32, WIDTH)
        for signed in (orientation, orientation + 9):
            h = load(histograms, signed * size + at, WIDTH)
            c0, c1, c2, c3 = _clipped(h, n0), _clipped(h, n1), _clipped(h, n2), _clipped(h, n3)
            _put_channel(tile, signed, c0 + c1 + c2 + c3, 0.5)
            t0, t1, t2, t3, both = t0 + c0, t1 + c1, t2 + c2, t3 + c3, both + h
        unsigned = _clipped(both, n0) + _clipped(both, n1) + _clipped(both, n2) + _clipped(both, n3)
        _put_channel(tile, _BINS + orientation, unsigned, 0.5)
    for channel, texture in enumerate((t0, t1, t2, t3)):
        _put_channel(tile, TEXTURE + channel, texture, _TEXTURE_GAIN)


@lean_kernel
def _hog(
    planes: Floats, width: int, margin: int, rows: int, columns: int, shares: Floats,
    magnitudes: Floats, slots: Ints, votes: Floats, histograms: Floats, tile: Ints, paint: Floats,
    out: Ints,
) -> None:  # fmt: skip
    """A block is the square between four cell centres. Pixel x is kept at `WIDTH + x` in the row buffers."""
    cell, height, stride = shares.shape[0], planes.shape[1] - 1, columns + 1
    last_x, last_y = columns * cell + 2 * margin - 2, rows * cell + 2 * margin - 2
    for block_row in range(rows + 1):
        for row in range(cell):
            y = margin + block_row * cell - cell // 2 + row
            if not 1 <= y <= last_y:
                continue
            for x in range(0, min(width - 1, last_x + 1), WIDTH):
                gx, gy, magnitude = _strongest_gradient(planes, min(y, height - 2) * planes.shape[2] + x)
                store(magnitudes, WIDTH + x, magnitude)
                store(slots, WIDTH + x, _orientation(gx, gy) * votes.shape[1])
            for x in range(WIDTH + width - 1, WIDTH + last_x + 1):
                magnitudes[x], slots[x] = magnitudes[x - 1], slots[x - 1]
            magnitudes[WIDTH] = 0
            store(magnitudes, WIDTH + last_x + 1, zeros(np.float32, WIDTH))
            _vote_row(magnitudes, slots, shares, row, WIDTH + margin - cell // 2, stride, votes)
        _bank_votes(votes, block_row, stride, histograms)
    _block_norms(histograms, rows * stride + WIDTH, stride)
    for first in range(stride + 1, (rows - 1) * stride, WIDTH):
        _normalise(histograms, first + stride, stride, tile)
        for k in range(len(paint)):
            _put_channel(tile, TEXTURE + k, load(paint, k * paint.shape[1] + first, WIDTH), 1.0)
        _write_tile(tile, out, first)
