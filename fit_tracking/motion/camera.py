"""The camera's own motion: the shift that best lays a thumbnail of one frame over that of the next."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import Floats
from fit_tracking.compiled.kernel import inline, kernel
from fit_tracking.compiled.lanes import load, total, zeros
from fit_tracking.frames.frame import Frame
from fit_tracking.motion.filter import STILL, Vector
from fit_tracking.search.fit import peak_offset

_ROWS, _COLUMNS = 48, 64  # Of a thumbnail. Each of its pixels is the mean of two of the frame's.
_REACH = 8  # Thumbnail pixels each way: an eighth of the frame's width.
_COMPARED = _COLUMNS - 2 * _REACH
_CLEAR_FIT = 0.6  # The best shift's cost over the mean, above which the picture is plain or another scene.


class Thumbnail:
    """What is kept of a frame to measure the camera's motion by."""

    def __init__(self, frame: Frame) -> None:
        values = frame.brightness()
        self._size = rows, columns = values.shape
        # Even steps keep to one colour of a Bayer mosaic.
        self._steps = down, across = rows // _ROWS & ~1 or 1, columns // (2 * _COLUMNS) & ~1 or 1
        top, left = (rows - _ROWS * down) // 2, (columns - 2 * _COLUMNS * across) // 2
        samples = np.zeros((_ROWS, 2 * _COLUMNS), np.float32)
        if min(top, left) >= 0:  # A smaller frame stays blank, and so stands still.
            with np.errstate(all="ignore"):
                samples[:] = values[top::down, left::across][:_ROWS, : 2 * _COLUMNS]
        self._edges = _edges(samples)
        self._measured: tuple[Floats | None, Vector] = None, STILL

    @classmethod
    def of(cls, frame: Frame) -> Thumbnail:
        """Made once for a frame, however many targets ask."""
        if frame not in _thumbnails:
            _thumbnails[frame] = cls(frame)
        return _thumbnails[frame]

    def shift_since(self, before: Thumbnail) -> Vector:
        """How far the picture has moved, in pixels right and down. Targets share this too."""
        edges, shift = self._measured
        if edges is not before._edges:
            x, y = _shift(before._edges, self._edges) if before._size == self._size else STILL
            shift = 2 * self._steps[1] * x, self._steps[0] * y
            self._measured = before._edges, shift
        return shift


_thumbnails: weakref.WeakKeyDictionary[Frame, Thumbnail] = weakref.WeakKeyDictionary()


@kernel
def _edges(samples: Floats) -> Floats:
    """Diagonal slopes that level off, so that neither the exposure nor one bold object decides."""
    small, edges = np.empty((_ROWS, _COLUMNS), np.float32), np.zeros((_ROWS, _COLUMNS), np.float32)
    for y in range(_ROWS):
        for x in range(_COLUMNS):
            small[y, x] = samples[y, 2 * x] + samples[y, 2 * x + 1]
    knee = np.float32(1e-9)
    for y in range(1, _ROWS - 1):
        for x in range(1, _COLUMNS - 1):
            slope = small[y, x + 1] + small[y + 1, x] + small[y + 1, x + 1]
            slope -= small[y, x - 1] + small[y - 1, x] + small[y - 1, x - 1]
            edges[y, x] = slope if np.isfinite(slope) else 0
            knee += abs(edges[y, x]) * np.float32(1 / edges.size)
    for at in range(edges.size):
        edges.flat[at] /= abs(edges.flat[at]) + knee
    return edges


@inline
def _cost(before: Floats, after: Floats, down: int, across: int, row_step: int) -> Any:
    sums = zeros(np.float32, _COMPARED)
    for y in range(_REACH + 1, _ROWS - _REACH - 1, row_step):
        at = y * _COLUMNS + _REACH
        change = load(after, at + down * _COLUMNS + across, _COMPARED) - load(before, at, _COMPARED)
        sums += change * change
    return total(sums)


@kernel
def _shift(before: Floats, after: Floats) -> tuple[float, float]:
    best, y, x, mean = _cost(before, after, 0, 0, 2), 0, 0, 0.0
    for down in range(1 - _REACH, _REACH):
        for across in range(1 - _REACH, _REACH):
            cost = _cost(before, after, down, across, 2)
            mean += cost / (2 * _REACH - 1) ** 2
            if cost < best:
                best, y, x = cost, down, across
    if best >= _CLEAR_FIT * mean:
        return 0.0, 0.0
    return x + _between(before, after, y, x, 0, 1), y + _between(before, after, y, x, 1, 0)


@inline
def _between(before: Floats, after: Floats, y: int, x: int, down: int, across: int) -> float:
    """Both ways round, so that a still picture gives exactly zero."""
    less = _cost(before, after, y - down, x - across, 1) + _cost(after, before, down - y, across - x, 1)
    more = _cost(before, after, y + down, x + across, 1) + _cost(after, before, -y - down, -x - across, 1)
    return peak_offset(-less, -_cost(before, after, y, x, 1) - _cost(after, before, -y, -x, 1), -more)
