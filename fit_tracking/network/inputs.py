"""A crop's four input planes: brightness, two of colour, and how likely each colour is to be the target's.

Crops are `planes[channel, y, x]`, as a `Patch` holds them. Training calls these kernels too.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats, Shorts
from fit_tracking.compiled.kernel import callable_from_kernels, inline, kernel, variable
from fit_tracking.compiled.lanes import WIDTH, convert, interleave, load, store, total, where, zeros
from fit_tracking.network.geometry import BOX, TEMPLATE, UNIT

PLANES = 4

_BITS = 4
_BINS = 1 << _BITS
"""Along each of brightness, redness and yellowness."""
_COLOURS, _SPARE = _BINS**3, _BINS**2
"""Bins of a histogram, and zeros on either side of the target's and the background's, for their smoothing."""
_LANES = np.arange(WIDTH, dtype=np.int32)
_BINS_A_SPREAD = 2.7
_LEAST_SPREAD = 4.0
"""Grey levels. It keeps the noise of a plain crop from being stretched into texture."""
_DARKNESS = 30.0
"""Grey levels. Darker colours fade to grey."""
_COLOUR_GAIN = 4.0
_RARE = 2e-4
"""A colour with less than this share of both histograms says little."""


class Palette(NamedTuple):
    """Histograms of the template's box against its surroundings, in bins that span its colours."""

    axes: Floats
    """[axis] → the gain and offset from a colour to its bin."""
    likelihoods: Floats
    """From -1, for a colour that only the surroundings have, to 1."""

    @classmethod
    def of(cls, template: Floats) -> Palette:
        """Learned from a crop of `TEMPLATE` pixels a side."""
        palette = cls(np.zeros((3, 2), np.float32), np.zeros(_COLOURS, np.float32))
        _learn_palette(template, *palette, True)
        return palette

    def blended_with(self, recent: Floats) -> Palette:
        """Half of this, and half of what a later template shows."""
        likelihoods = np.empty_like(self.likelihoods)
        _learn_palette(recent, self.axes, likelihoods, False)
        return Palette(self.axes, (self.likelihoods + likelihoods) / 2)


@callable_from_kernels
def opponent(blue: Any, green: Any, red: Any) -> Any:
    """Brightness, redness and yellowness, of arrays or of lanes."""
    return (blue + green + red) * (1 / 3), red - green, (red + green) * 0.5 - blue


@inline
def _opponent(planes: Floats, y: int, x: int) -> Any:
    at, plane = y * planes.shape[2] + x, planes.shape[1] * planes.shape[2]
    blue, green = load(planes, at, WIDTH), load(planes, plane + at, WIDTH)
    return opponent(blue, green, load(planes, 2 * plane + at, WIDTH))


@inline
def _mean_and_spread(planes: Floats, rows: int, columns: int, axis: int) -> tuple[float, float]:
    sums = squares = zeros(np.float32, WIDTH)
    for y in range(0, rows, 2):
        for x in range(0, columns, WIDTH):
            values = _opponent(planes, y, x)[axis]
            sums, squares = sums + values, squares + values * values
    share = 2 / (rows * columns)
    mean = total(sums) * share
    return mean, np.sqrt(max(total(squares) * share - mean * mean, 0.0))


@inline
def _bins(colours: Any, axes: Floats) -> Any:
    bins = zeros(np.int32, WIDTH)
    for axis in range(3):
        place = convert(colours[axis] * axes[axis, 0] + axes[axis, 1], np.int32)
        bins = bins * _BINS + where(place < 0, 0, where(place < _BINS, place, _BINS - 1))
    return bins


@kernel
def _learn_palette(planes: Floats, axes: Floats, likelihoods: Floats, new_axes: bool) -> None:
    side = variable(TEMPLATE)
    for axis in range(3 * new_axes):
        mean, spread = _mean_and_spread(planes, side, side, axis)
        axes[axis, 0] = _BINS_A_SPREAD / (spread + _LEAST_SPREAD)
        axes[axis, 1] = _BINS / 2 - mean * axes[axis, 0]
    counts, bins = np.zeros((2, 2 * _COLOURS + 2 * _SPARE), np.float32), np.zeros(TEMPLATE, np.int32)
    sharp, smooth = counts[0], counts[1]
    inside = outside = 0.0
    for y in range(TEMPLATE):
        for x in range(0, TEMPLATE, WIDTH):
            store(bins, x, _bins(_opponent(planes, y, x), axes))
        for x in range(TEMPLATE):
            across, down = (2 * x + 1 - TEMPLATE) / BOX, (2 * y + 1 - TEMPLATE) / BOX
            if max(abs(across), abs(down)) > 1:
                sharp[_SPARE + _COLOURS + bins[x]] += 1
                outside += 1
            else:
                # A box's corners are seldom the object.
                weight = max(1.3 - across * across - down * down, 0.0)
                sharp[_SPARE + bins[x]] += weight
                inside += weight
    for bits in range(0, 3 * _BITS, _BITS):
        for at in range(0, 2 * _COLOURS, WIDTH):
            place, here = (load(_LANES, 0, WIDTH) + at) >> bits & _BINS - 1, load(sharp, _SPARE + at, WIDTH)
            before = where(place > 0, load(sharp, _SPARE + at - (1 << bits), WIDTH), here)
            after = where(place < _BINS - 1, load(sharp, _SPARE + at + (1 << bits), WIDTH), here)
            store(smooth, _SPARE + at, 0.6 * here + 0.2 * (before + after))
        sharp, smooth = smooth, sharp
    for at in range(0, _COLOURS, WIDTH):
        target = load(sharp, _SPARE + at, WIDTH) * (1 / inside)
        background = load(sharp, _SPARE + _COLOURS + at, WIDTH) * (1 / outside)
        store(likelihoods, at, (target - background) / (target + background + _RARE))


@kernel
def fill_inputs(planes: Floats, axes: Floats, likelihoods: Floats, out: Shorts, margin: int) -> None:
    """Fill `out[y, x, plane]` inside its margin. The crop's width is a multiple of 16."""
    rows, columns = out.shape[0] - 2 * margin, out.shape[1] - 2 * margin
    mean, spread = _mean_and_spread(planes, rows, columns, variable(0))
    gain, colour_gain = 1 / (spread + _LEAST_SPREAD), _COLOUR_GAIN / (mean + _DARKNESS)
    bins, likely = np.empty(columns, np.int32), np.empty(columns, np.float32)
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            store(bins, x, _bins(_opponent(planes, y, x), axes))
        for x in range(columns):
            likely[x] = likelihoods[np.uintp(bins[x])]
        for x in range(0, columns, WIDTH):
            brightness, redness, yellowness = _opponent(planes, y, x)
            even = interleave((brightness - mean) * gain, yellowness * colour_gain)
            odd = interleave(redness * colour_gain, load(likely, x, WIDTH))
            values = convert(convert(interleave(even, odd) * UNIT, np.int32), np.int16)
            store(out, ((y + margin) * out.shape[1] + x + margin) * PLANES, values)
