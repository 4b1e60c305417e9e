"""A model's roots, searched over a grid of cells."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fit_tracking.box import Box
from fit_tracking.class_models.model import Model
from fit_tracking.features.hog import DEPTH, Hog, full_margin
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
from fit_tracking.search.cells import Boxes, Filter
from fit_tracking.search.fit import Rule


class Hit(NamedTuple):
    score: float
    box: Box
    root: int
    step: float
    """Frame pixels to one of the model's."""


def filters_of(model: Model) -> list[Filter]:
    """Each root's weights, made ready for the search."""
    return [Filter(root.weights.reshape(-1, DEPTH)) for root in model.roots]


class Grid:
    """The HOG of rows × columns cells somewhere in a frame, and every place in it where a root fits."""

    def __init__(self, model: Model, rows: int, columns: int, radius: int | None = None) -> None:
        """With a `radius`, only the places within that many cells of the middle."""
        self._model, self._rows, self._columns = model, rows, columns
        margin = full_margin(model.cell)
        self._patch = Patch(*((side + 2) * model.cell + 2 * margin for side in (rows, columns)))
        self.hog = Hog(self._patch, model.cell, margin)
        cells = np.arange(self.hog.rows * self.hog.stride, dtype=np.int32).reshape(self.hog.rows, -1)
        self.places: list[Boxes] = []
        self.corners: list[tuple[int, int]] = []
        """The row and column of each root's first place."""
        for root in model.roots:
            height, width, _ = root.weights.shape
            origins, top, left = cells[1 : rows - height + 2, 1 : columns - width + 2], 0, 0
            if radius is not None:
                top, left = (rows - height) // 2 - radius, (columns - width) // 2 - radius
                origins = origins[top : top + 2 * radius + 1, left : left + 2 * radius + 1]
            self.places.append(Boxes(self.hog.flat, origins, cells[:height, :width]))
            self.corners.append((top, left))

    def look(self, frame: Frame, cx: float, cy: float, step: float, shrunk: float = 1.0) -> None:
        """If `frame` is a copy that was shrunk, the other values are still the original's."""
        self._view = cx, cy, step
        self._patch.sample(frame, cx / shrunk, cy / shrunk, step / shrunk, step / shrunk)
        self.hog.compute()

    def hit(self, root: int, row: float, column: float, score: float) -> Hit:
        """A root's place in the last `look`, as a box in the frame."""
        (cx, cy, step), (top, left), context = self._view, self.corners[root], self._model.context
        size, (rows, columns) = step * self._model.cell, self._model.object_cells(root)
        x = cx + (left + column + context - self._columns / 2) * size
        y = cy + (top + row + context - self._rows / 2) * size
        return Hit(score, Box(x, y, columns * size, rows * size), root, step)


class RootSearch:
    """The best root, place and scale near a given place and scale."""

    def __init__(self, model: Model, radius: int, prior_variance: float = math.inf) -> None:
        self._model, self._filters = model, filters_of(model)
        rows, columns, _ = np.max([root.weights.shape for root in model.roots], axis=0).tolist()
        self._grid = grid = Grid(model, rows + 2 * radius, columns + 2 * radius, radius)
        for root, places in enumerate(grid.places):
            height, width, _ = model.roots[root].weights.shape
            down, across = np.ogrid[-radius : radius + 1, -radius : radius + 1]
            squares = (down - (rows - height) % 2 / 2) ** 2 + (across - (columns - width) % 2 / 2) ** 2
            places.starts[:] = -squares / (2 * prior_variance)
        self.terms = sum(each.terms for each in self._filters) * (2 * radius + 1) ** 2
        """Of an exhaustive search of one scale."""

    def best(
        self, frame: Frame, cx: float, cy: float, steps: list[float], rule: Rule, floor: float = -math.inf
    ) -> tuple[Hit | None, int]:
        """Also the terms summed. The best score so far prunes every later root and scale."""
        best, summed = None, 0
        for step in steps:
            self._grid.look(frame, cx, cy, step)
            for root, (_, bias) in enumerate(self._model.roots):
                peak = self._grid.places[root].best(self._filters[root], rule, floor - bias)
                summed += peak.terms
                if peak.box >= 0:
                    floor = peak.score + bias
                    best = self._grid.hit(root, peak.row, peak.column, floor)
        return best, summed
