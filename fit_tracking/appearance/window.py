"""The features of every box within a few cells of one."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from fit_tracking.appearance.base import Context
from fit_tracking.box import Box
from fit_tracking.compiled.arrays import aligned_zeros
from fit_tracking.features.colour import CELL, MARGIN, Colours
from fit_tracking.features.hog import DEPTH, Hog, full_margin
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
from fit_tracking.search.cells import Boxes

_COARSE = 2 * CELL


class Shape(NamedTuple):
    """The cells that a target is resampled to, and what they hold."""

    rows: int
    columns: int
    colour: bool
    coarse: bool
    """Whether 8-pixel cells follow the 4-pixel ones."""

    @property
    def terms(self) -> int:
        """Cells in one box."""
        return self.rows * self.columns + self.coarse * (self.rows // 2) * (self.columns // 2)


class Window:
    """After `sample`, `boxes` holds the box that was given in the middle of its neighbours, a cell apart."""

    def __init__(self, shape: Shape, radius: int) -> None:
        self.shape, self.radius, self.side = shape, radius, 2 * radius + 1
        self.middle = self.side**2 // 2
        rows, columns = shape.rows + 2 * radius + 2, shape.columns + 2 * radius + 2
        self._patch = Patch(rows * CELL + 2 * MARGIN, columns * CELL + 2 * MARGIN)
        self.colours = Colours(self._patch)
        plane = Hog.count(rows, columns)
        cells = aligned_zeros((1 + shape.coarse) * plane * DEPTH, np.int16)
        self._hog = Hog(self._patch, CELL, MARGIN, cells, self.colours.paint[: 4 * shape.colour])
        grid = np.arange(rows * self._hog.stride, dtype=np.int32).reshape(rows, -1)
        layout = grid[: shape.rows, : shape.columns].ravel()
        if shape.coarse:
            layout = np.append(layout, plane + grid[: shape.rows - 1 : 2, : shape.columns - 1 : 2])
            self._coarse_cells = cells[plane * DEPTH :][: grid.size * DEPTH].reshape(*grid.shape, DEPTH)
            margin = full_margin(_COARSE)
            self._coarse_patch = Patch(*((side // 2 + 3) * _COARSE + 2 * margin for side in (rows, columns)))
            self._coarse_hog = Hog(self._coarse_patch, _COARSE, margin)
        self.boxes = Boxes(cells, grid[1 : 1 + self.side, 1 : 1 + self.side], layout)
        self._key: object = None
        self._box = Box(0, 0, 0, 0)

    def sample(self, context: Context, box: Box) -> None:
        """Compute the features around a box, unless the window holds them already."""
        if context.key is self._key and box == self._box:
            return
        self._key, self._box, frame = context.key, box, context.frame
        x, y, w, h = box
        view = x + w / 2, y + h / 2, w / (CELL * self.shape.columns), h / (CELL * self.shape.rows)
        self._patch.sample(frame, *view)
        if self.shape.colour:
            self.colours.compute()
        self._hog.compute()
        if self.shape.coarse:
            self._sample_coarsely(frame, *view)

    def box_at(self, row: float, column: float) -> Box:
        """In the frame's pixels."""
        x, y, w, h = self._box
        across, down = (column - self.radius) / self.shape.columns, (row - self.radius) / self.shape.rows
        return Box(x + across * w, y + down * h, w, h)

    def nearest(self, box: Box) -> int:
        """The index of the box whose centre is nearest to that of one in the frame."""
        (x, y), (middle_x, middle_y), last = box.center, self._box.center, self.side - 1
        row = round(self.radius + (y - middle_y) / self._box.h * self.shape.rows)
        column = round(self.radius + (x - middle_x) / self._box.w * self.shape.columns)
        return min(max(row, 0), last) * self.side + min(max(column, 0), last)

    def _sample_coarsely(self, frame: Frame, cx: float, cy: float, step_x: float, step_y: float) -> None:
        """A coarse cell starts at every fine one, so it takes four grids to hold them all."""
        inner = self._coarse_hog.inner
        for down, across in itertools.product(range(2), repeat=2):
            dx = CELL * (across + inner.shape[1] - self._hog.columns / 2)
            dy = CELL * (down + inner.shape[0] - self._hog.rows / 2)
            self._coarse_patch.sample(frame, cx + dx * step_x, cy + dy * step_y, step_x, step_y)
            self._coarse_hog.compute()
            part = self._coarse_cells[down::2, across::2]
            part[:] = inner[: part.shape[0], : part.shape[1]]
