"""The network on frames: crops in, boxes in the frame's pixels out."""

from __future__ import annotations

import copy
import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Shorts
from fit_tracking.compiled.kernel import inline, kernel, variable
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
from fit_tracking.network.forward import Network, Template
from fit_tracking.network.geometry import (
    BOX,
    EDGES,
    OBJECT_EDGES,
    RECENT_SCORE,
    SCORE,
    SIZE_ERROR,
    STRIDE,
    TEMPLATE,
    UNIT,
)
from fit_tracking.network.inputs import Palette
from fit_tracking.network.sketch import Sketch

WIDE_CROP = 80  # The network's pixels a side, which hold 2.5 boxes.
CLOSE_CROP = 64  # The same where the place is known.
TILE = 160  # The same for a tile of re-detection.

_PEAKS = 2
_LEAST_LOGIT = -3.0  # Of a peak that is worth a look: an IoU of 0.05.
_PEAK_RADIUS = 2  # Cells around a peak that belong to the same object: half a box.
_local = threading.local()


class Match(NamedTuple):
    """What the network says of one place."""

    box: Box
    score: float
    """The IoU that `box` is expected to have with the target."""
    recent_score: float
    """The same with whatever the recent template shows."""
    size_error: float
    """The log of the relative error to expect in its sides."""
    object_box: Box
    """The whole object there, however the user's box was drawn."""


class Matcher:
    """Compares parts of frames with what one box showed. It never changes."""

    def __init__(self, network: Network, frame: Frame, box: Box) -> None:
        self._network = network
        planes = _crop(frame, box, TEMPLATE).planes
        self._first = self._template = network.template(planes)
        self.sketch = Sketch(planes, self._first.palette)

    def with_recent(self, frame: Frame, box: Box) -> Matcher:
        """One that knows the target from the first box, and from this later one."""
        other, planes = copy.copy(self), _crop(frame, box, TEMPLATE).planes
        other._template = self._network.with_recent(self._first, planes)
        other.sketch = Sketch(planes, other._template.palette)
        return other

    def matches(self, frame: Frame, around: Box, side: int, point: tuple[float, float]) -> list[Match]:
        """The match at `point`, then the best ones anywhere else in a crop of `side` / 32 boxes a side."""
        outputs = self._network.run(_crop(frame, around, side).planes, side, side, self._template)
        return _matches(outputs, around, point)


def outline_once(network: Network, frame: Frame, box: Box) -> Match:
    """The object that a rough box is on, whatever it is."""
    planes = _crop(frame, box, TEMPLATE).planes
    outputs = network.run(planes, TEMPLATE, TEMPLATE, Template(Palette.of(planes), network.blank_table))
    return max(_matches(outputs, box, box.center), key=lambda each: each.score)


def _matches(outputs: Shorts, around: Box, point: tuple[float, float]) -> list[Match]:
    (x, y), across, down, half = around.center, around.w / BOX, around.h / BOX, len(outputs) * STRIDE / 2
    found = np.zeros((1 + _PEAKS, 11))
    count = _read(outputs, x - across * half, y - down * half, across, down, *point, found)
    return [Match(Box(*row[:4]), row[4], row[10], row[5], Box(*row[6:10])) for row in found.tolist()[:count]]


def _crop(frame: Frame, box: Box, side: int) -> Patch:
    patches = vars(_local)
    if (patch := patches.get(key := str(side))) is None:
        patch = patches[key] = Patch(side, side)
    patch.sample(frame, *box.center, box.w / BOX, box.h / BOX)
    return patch


@inline
def _score(logit: int) -> float:
    return 1 / (1 + math.exp(-logit / UNIT))


@inline
def _read_cell(outputs: Shorts, row: int, column: int, out: NDArray[np.float64]) -> None:
    """A `Match` in the crop's pixels, with corners for boxes: the nearest cells' mean, by their scores."""
    weights = 0.0
    for y in range(max(row - 1, 0), min(row + 2, outputs.shape[0])):
        for x in range(max(column - 1, 0), min(column + 2, outputs.shape[1])):
            weight = _score(outputs[y, x, SCORE]) ** 2 + 1e-12
            weights += weight
            out[5] += weight * (outputs[y, x, SIZE_ERROR] + outputs[y, x, SIZE_ERROR + 1]) / (2 * UNIT)
            for edge in range(4):
                centre, outwards = ((y if edge % 2 else x) + 0.5) * STRIDE, BOX / 2 if edge > 1 else -BOX / 2
                out[edge] += weight * (centre + outwards * (1 + outputs[y, x, EDGES + edge] / UNIT))
                out[6 + edge] += weight * (
                    centre + outwards * (1 + outputs[y, x, OBJECT_EDGES + edge] / UNIT)
                )
    for at in range(len(out)):
        out[at] /= weights
    out[4], out[10] = _score(outputs[row, column, SCORE]), _score(outputs[row, column, RECENT_SCORE])


@kernel
def _read(
    outputs: Shorts, left: float, top: float, across: float, down: float, point_x: float, point_y: float,
    found: NDArray[np.float64],
) -> int:  # fmt: skip
    """Fill rows of `found`, and count them.

    The crop starts at (left, top) of the frame, and its pixels are `across` × `down` of the frame's.
    """
    count = 0
    taken = np.zeros(outputs.shape[:2], np.bool_)
    rows, columns = outputs.shape[0], outputs.shape[1]
    first_row = min(max(math.floor((point_y - top) / down / STRIDE - 0.5), 0), rows - 2)
    first_column = min(max(math.floor((point_x - left) / across / STRIDE - 0.5), 0), columns - 2)
    while count < len(found):
        best, row, column = -np.inf, variable(0), variable(0)
        for y in range(rows):
            for x in range(columns):
                at_point = 0 <= y - first_row < 2 and 0 <= x - first_column < 2
                if (not taken[y, x] if count else at_point) and outputs[y, x, SCORE] > best:
                    best, row, column = outputs[y, x, SCORE], y, x
        if count and best < _LEAST_LOGIT * UNIT:
            break
        match = found[count]
        _read_cell(outputs, row, column, match)
        for at in (0, 6):
            width, height = (
                max(match[at + 2] - match[at], BOX / 8),
                max(match[at + 3] - match[at + 1], BOX / 8),
            )
            match[at], match[at + 1] = left + match[at] * across, top + match[at + 1] * down
            match[at + 2], match[at + 3] = width * across, height * down
        # The point may lie on the slope of a peak, which is then still to be found.
        radius, count = _PEAK_RADIUS if count else 1, count + 1
        for y in range(max(row - radius, 0), min(row + radius + 1, rows)):
            for x in range(max(column - radius, 0), min(column + radius + 1, columns)):
                taken[y, x] |= outputs[y, x, SCORE] <= best
    return count
