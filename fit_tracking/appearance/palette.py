"""How likely each colour is to be the target's, from histograms of it and its surroundings.

A palette is three rows of `COLOURS`: the target's histogram, the background's, and the likelihoods.
Positions count the cells of a window's grid of boxes.
"""

from __future__ import annotations

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints
from fit_tracking.compiled.kernel import inline, kernel, lean_kernel
from fit_tracking.compiled.lanes import WIDTH, load, sqrt, total, zeros
from fit_tracking.features.colour import COLOURS

_TARGET, _BACKGROUND, _LIKELIHOOD = range(3)
_INNER_SHARE = 0.9  # Of the box's sides that counts as target: its edge is mostly background.
_BACKGROUND_CELLS = 6  # Around the box, that count as its surroundings.
_RIM_WEIGHT = 0.4  # Against the inside: target colours just outside a box mean that it is misplaced.
_RARE = 1e-3  # A colour with a smaller share of the pixels is not trusted to be the target's.
_NEVER_SEEN = 1e-12  # Below this, decaying shares would turn denormal, and slow.


@inline
def _span(middle: float, reach: float, size: int) -> tuple[int, int]:
    return max(int(middle - reach + 0.5), 0), min(int(middle + reach + 0.5), size)


@inline
def _count(histogram: Floats, bins: Ints, y: int, left: int, right: int, weight: float) -> None:
    for x in range(left, right):
        histogram[np.uintp(bins[y, np.uintp(x)])] += np.float32(weight)


@lean_kernel
def learn_colours(
    palette: Floats, bins: Ints, width: int, row: float, column: float, rows: int, columns: int, rate: float
) -> None:
    """Blend in the box of rows × columns cells at (row, column). `bins` is `width` wide."""
    target, background = palette[_TARGET], palette[_BACKGROUND]
    for colour in range(COLOURS):
        target[colour] = max(target[colour] * np.float32(1 - rate), np.float32(_NEVER_SEEN))
        background[colour] = max(background[colour] * np.float32(1 - rate), np.float32(_NEVER_SEEN))
    y, x, height = 2 * row + 2 + rows, 2 * column + 2 + columns, len(bins)
    (top, bottom), (left, right) = (
        _span(y, rows * _INNER_SHARE, height),
        _span(x, columns * _INNER_SHARE, width),
    )
    for at in range(top, bottom):
        _count(target, bins, at, left, right, rate / ((bottom - top) * (right - left)))

    (top, bottom), (left, right) = _span(y, rows, height), _span(x, columns, width)
    far_top, far_bottom = _span(y, rows + 2 * _BACKGROUND_CELLS, height)
    far_left, far_right = _span(x, columns + 2 * _BACKGROUND_CELLS, width)
    weight = rate / ((far_bottom - far_top) * (far_right - far_left) - (bottom - top) * (right - left))
    for at in range(far_top, far_bottom):
        _count(background, bins, at, far_left, left, weight)
        _count(background, bins, at, right if top <= at < bottom else left, far_right, weight)
    likelihood = palette[_LIKELIHOOD]
    for colour in range(COLOURS):
        likelihood[colour] = target[colour] / (target[colour] + background[colour] + np.float32(_RARE))


@kernel
def familiarity(palette: Floats, bins: Ints, width: int) -> float:
    """How alike the colours of a whole window are to the background's, from 0 to 1 (Bhattacharyya)."""
    seen = np.zeros(COLOURS, np.float32)
    rows = range(0, len(bins), 2)
    for y in rows:
        _count(seen, bins, y, 0, width, 1 / (len(rows) * width))
    shared = zeros(np.float32, WIDTH)
    for at in range(0, COLOURS, WIDTH):
        shared += sqrt(load(seen, at, WIDTH) * load(palette, _BACKGROUND * COLOURS + at, WIDTH))
    return float(total(shared))


@kernel
def score_colours(
    palette: Floats, bins: Ints, row: int, column: int, rows: int, columns: int,
    weight: float, base: Floats, out: Floats,
) -> None:  # fmt: skip
    """For the boxes from (row, column) on: base + weight × (mean likelihood inside, less that of the rim)."""
    likelihood = palette[_LIKELIHOOD]
    height, width = out.shape[0] + rows + 1, out.shape[1] + columns + 1
    sums = np.zeros((height + 1, width + 1), np.float32)
    for y in range(height):
        upper, lower = bins[2 * (row + y), 2 * column :], bins[2 * (row + y) + 1, 2 * column :]
        above, here, running = sums[y, 1:], sums[y + 1, 1:], np.float32(0)
        for x in range(np.uintp(width)):
            left, right = x + x, x + x + np.uintp(1)
            running += (likelihood[np.uintp(upper[left])] + likelihood[np.uintp(upper[right])]) + (
                likelihood[np.uintp(lower[left])] + likelihood[np.uintp(lower[right])]
            )
            here[x] = above[x] + running
    rim_gain = np.float32(weight * _RIM_WEIGHT / (4 * (2 * rows + 2 * columns + 4)))
    inner_gain = np.float32(weight / (4 * rows * columns)) + rim_gain
    for y in range(out.shape[0]):
        a, b, c, d = (
            sums[y + 1, 1:],
            sums[y + 1, 1 + columns :],
            sums[y + 1 + rows, 1:],
            sums[y + 1 + rows, 1 + columns :],
        )
        e, f, g, h = sums[y], sums[y, 2 + columns :], sums[y + 2 + rows], sums[y + 2 + rows, 2 + columns :]
        for x in range(out.shape[1]):
            inner, outer = d[x] - c[x] - b[x] + a[x], h[x] - g[x] - f[x] + e[x]
            out[y, x] = base[y, x] + inner * inner_gain - outer * rim_gain
