"""The camera's own motion: the shift that best lays a thumbnail of one frame over that of the next."""

from __future__ import annotations

import numpy as np

from fit_tracking.compiled.arrays import Floats, Shorts
from fit_tracking.compiled.kernel import inline, kernel, lean_kernel, variable
from fit_tracking.compiled.lanes import (
    WIDTH,
    absolute,
    add_pair_products,
    convert,
    load,
    split,
    store,
    total,
    where,
    zeros,
)
from fit_tracking.features.samples import OnceAFrame, as_floats, grid_steps
from fit_tracking.frames.frame import Frame
from fit_tracking.motion.filter import STILL, Vector
from fit_tracking.search.fit import peak_offset

_ROWS, _COLUMNS = 48, 64  # Of a thumbnail. Each of its pixels is the mean of two of the frame's.
_REACH = 8  # Thumbnail pixels each way: an eighth of the frame's width.
_PAIRS, _SAMPLES_AT_ONCE = WIDTH // 2, 2 * WIDTH
_CLEAR_FIT = 0.6  # The best shift's cost over the mean, above which the picture is plain or another scene.
_UNIT = 512  # The steepest edge. The squared changes of all that is compared then fit int32.


class Thumbnail(OnceAFrame):
    """What is kept of a frame to measure the camera's motion by."""

    def __init__(self, frame: Frame) -> None:
        self._size = rows, columns = frame.height, frame.width
        self._steps = down, across = grid_steps(frame, _ROWS, 2 * _COLUMNS)
        top, left = (rows - _ROWS * down) // 2, (columns - 2 * _COLUMNS * across) // 2
        self._edges = np.zeros(_ROWS * _COLUMNS, np.int16)
        if top >= 0 and left >= 0:
            samples = as_floats(frame.brightness()[top::down, left::across][:_ROWS, : 2 * _COLUMNS])
        else:  # A smaller frame stays blank, and so stands still.
            samples = np.zeros((_ROWS, 2 * _COLUMNS), np.float32)
        _fill_edges(samples, self._edges)
        self._measured: tuple[Shorts | None, Vector] = None, STILL

    def shift_since(self, before: Thumbnail) -> Vector:
        """How far the picture has moved, in pixels right and down. Targets share this too."""
        edges, shift = self._measured
        if edges is not before._edges:
            x, y = _shift(before._edges, self._edges) if before._size == self._size else STILL
            shift = 2 * self._steps[1] * x, self._steps[0] * y
            self._measured = before._edges, shift
        return shift


@kernel
def _fill_edges(samples: Floats, edges: Shorts) -> None:
    """Diagonal slopes that level off, so that neither the exposure nor one bold object decides."""
    small, slopes = np.empty(len(edges), np.float32), np.zeros(len(edges), np.float32)
    for at in range(0, len(edges), WIDTH):
        even, odd = split(load(samples, 2 * at, _SAMPLES_AT_ONCE))
        store(small, at, even + odd)
    for row in range(_COLUMNS, len(edges) - _COLUMNS, _COLUMNS):
        for x in range(1, _COLUMNS, WIDTH):
            at = row + min(x, _COLUMNS - 1 - WIDTH)
            below, above = at + _COLUMNS, at - _COLUMNS
            slope = load(small, at + 1, WIDTH) + load(small, below, WIDTH) + load(small, below + 1, WIDTH)
            slope = slope - (
                load(small, at - 1, WIDTH) + load(small, above, WIDTH) + load(small, above - 1, WIDTH)
            )
            store(slopes, at, where(absolute(slope) < np.inf, slope, 0))
    means = zeros(np.float32, WIDTH)
    for at in range(0, len(edges), WIDTH):
        means += absolute(load(slopes, at, WIDTH)) * (1 / len(edges))
    knee = total(means) + 1e-9
    for at in range(0, len(edges), WIDTH):
        slope = load(slopes, at, WIDTH)
        store(edges, at, convert(convert(slope / (absolute(slope) + knee) * _UNIT, np.int32), np.int16))


@inline
def _cost(before: Shorts, after: Shorts, down: int, across: int, row_step: int) -> int:
    sums = zeros(np.int32, _PAIRS)
    for y in range(_REACH + 1, _ROWS - _REACH - 1, row_step):
        for x in range(_REACH, _COLUMNS - _REACH, WIDTH):
            at = y * _COLUMNS + x
            change = load(after, at + down * _COLUMNS + across, WIDTH) - load(before, at, WIDTH)
            sums = add_pair_products(sums, change, change)
    return int(total(sums))


@lean_kernel
def _shift(before: Shorts, after: Shorts) -> tuple[float, float]:
    zero = variable(0)
    best, y, x, mean = _cost(before, after, zero, zero, variable(2)), zero, zero, 0.0
    for down in range(1 - _REACH, _REACH):
        for across in range(1 - _REACH, _REACH):
            cost = _cost(before, after, down, across, variable(2))
            mean += cost / (2 * _REACH - 1) ** 2
            if cost < best:
                best, y, x = cost, down, across
    if best >= _CLEAR_FIT * mean:
        return 0.0, 0.0
    at = _fit(before, after, y, x)
    return (
        x + peak_offset(_fit(before, after, y, x - 1), at, _fit(before, after, y, x + 1)),
        y + peak_offset(_fit(before, after, y - 1, x), at, _fit(before, after, y + 1, x)),
    )


@inline
def _fit(before: Shorts, after: Shorts, down: int, across: int) -> float:
    """Both ways round, so that a still picture gives exactly zero."""
    every = variable(1)
    return -float(_cost(before, after, down, across, every)) - _cost(after, before, -down, -across, every)
