"""A look at the whole frame at four pixels to a box, which tells the network where to look first."""

from __future__ import annotations

import functools
from typing import Any

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats, round_up
from fit_tracking.compiled.lanes import WIDTH
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
from fit_tracking.network.geometry import BOX, TEMPLATE, UNIT
from fit_tracking.network.inputs import PLANES, Palette, fill_inputs, opponent

_BOX = 4  # Pixels a side.
_SIDE = _BOX + 2  # Of a sketch, which shows the box's outline too.
_MIDDLE = slice(
    (TEMPLATE - _SIDE * BOX // _BOX) // 2, (TEMPLATE + _SIDE * BOX // _BOX) // 2
)  # Of a template.
_MOST_BOXES = 48  # A side of the part of the frame that is looked at.
_SURROUNDINGS = 0.7  # Their weight against the box, in how much the target's colours stand out.
_DISTANCE_COST = 0.1  # For each unit of the log of the distance in boxes.
_PLACES = 24  # The most that a glance gives.


class Sketch:
    """A target as a few coloured dots."""

    def __init__(self, template: Floats, palette: Palette) -> None:
        """From the planes of a crop of `TEMPLATE` pixels a side."""
        self._planes, self._palette = template[:, _MIDDLE, _MIDDLE].copy(), palette

    @functools.cached_property
    def _dots(self) -> Any:
        """Made late, since only a lost target needs them."""
        small = (cv2.resize(each, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for each in self._planes)
        dots = np.array([each - each.mean() for each in opponent(*small)])
        return dots / np.float32(np.linalg.norm(dots) + 1)

    def places(self, frame: Frame, around: Box) -> list[Box]:
        """Boxes of this size that are patterned and coloured like the target, the likeliest first."""
        view = around.grown(_MOST_BOXES).intersection(Box(0, 0, frame.width, frame.height))
        across, down = around.w / _BOX, around.h / _BOX
        rows, columns = max(round(view.h / down), 2), max(round(view.w / across), 2)
        patch = Patch(rows, round_up(columns, WIDTH))
        patch.sample(frame, view.x + patch.width * across / 2, view.center[1], across, down)
        inputs = np.empty((rows, patch.width, PLANES), np.int16)
        fill_inputs(patch.planes, *self._palette, inputs, 0)
        likely = inputs[:, :columns, -1] * np.float32(1 / UNIT)
        scores = self._correlations(patch.planes[:, :rows, :columns])
        scores += _mean(likely, _BOX) - _SURROUNDINGS * _mean(likely, 2 * _BOX + 2)

        ys, xs = np.nonzero(scores >= cv2.dilate(scores, np.ones((_BOX + 1,) * 2, np.uint8)))
        x, y = view.x + xs * across, view.center[1] + (ys - rows / 2) * down
        distances = np.hypot((x - around.center[0]) / around.w, (y - around.center[1]) / around.h)
        order = np.argsort(_DISTANCE_COST * np.log1p(distances) - scores[ys, xs], kind="stable")[:_PLACES]
        return [Box.around(x.item(at), y.item(at), around.w, around.h) for at in order]

    def _correlations(self, planes: Floats) -> Any:
        products = variances = np.float32(0)
        for plane, dots in zip(opponent(*planes), self._dots, strict=True):
            products += cv2.filter2D(plane, -1, dots, borderType=cv2.BORDER_REPLICATE)
            variances += _mean(plane * plane, _SIDE) - _mean(plane, _SIDE) ** 2
        return products / (_SIDE * np.sqrt(np.abs(variances) + 1))


def _mean(plane: Any, side: int) -> Any:
    return cv2.blur(plane, (side, side), borderType=cv2.BORDER_REPLICATE)
