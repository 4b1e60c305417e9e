"""Every object of a model's class in a whole frame."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.class_models.model import Model
from fit_tracking.class_models.roots import Grid, Hit, filters_of
from fit_tracking.frames.frame import Frame
from fit_tracking.search.fit import Rule

LEVELS_AN_OCTAVE = 5
_PADDING, _BENCHMARK_PADDING = 2, 3
_USEFUL_CEILING = 0.7
"""A scan has no leader to beat, so an exact rule drops nothing before this share of the terms."""
_SHORTEST_SIDE = 40
_SCANNED_AREA, _MOST_ENLARGED = 640 * 480, 2.0
_SAME_OBJECT = 0.3
_MOST_HITS, _MOST_A_LEVEL = 20, 100
_KEPT_GRIDS = 32


class Scanner:
    def __init__(self, model: Model, benchmark: bool = False) -> None:
        """`benchmark` pads, and shrinks by area averaging, as the protocol for average precision does."""
        self.model, self._filters, self._benchmark = model, filters_of(model), benchmark
        self._padding = _BENCHMARK_PADDING if benchmark else _PADDING
        self._grids: dict[tuple[int, int], Grid] = {}

    def detect(self, frame: Frame, rule: Rule, floor: float, first_step: float | None = None) -> list[Hit]:
        """The best boxes above `floor` that do not overlap, best first.

        Unless told otherwise, it starts from the frame resized to VGA's area, so any camera costs the same.
        """
        hits = [hit for grid in self.levels(frame, first_step) for hit, _, _ in self.hits(grid, rule, floor)]
        whole = Box(0, 0, frame.width, frame.height)
        return suppressed([hit._replace(box=hit.box.intersection(whole)) for hit in hits])

    def levels(self, frame: Frame, first_step: float | None = None) -> Iterator[Grid]:
        """The pyramid's grids, finest first. Use each before taking the next."""
        width, height, cell = frame.width, frame.height, self.model.cell
        first_step = first_step or max(math.sqrt(width * height / _SCANNED_AREA), 1 / _MOST_ENLARGED)
        pixels, shrunk = frame.region(0, 0, width, height), 1.0
        source = Frame(pixels)
        for level in itertools.count():
            step = first_step * 2 ** (level / LEVELS_AN_OCTAVE)
            rows, columns = (round(side / step / cell) - 2 + 2 * self._padding for side in (height, width))
            fits = any(len(w) <= rows and w.shape[1] <= columns for w, _ in self.model.roots)
            if min(width, height) / step < _SHORTEST_SIDE or not fits:
                return
            if self._benchmark and step > 1:
                source, shrunk = _shrunk(Frame(pixels), step), step
            while step >= 2 * shrunk:
                source, shrunk = _shrunk(source, 2), 2 * shrunk
            if (grid := self._grids.get((rows, columns))) is None:
                if len(self._grids) >= _KEPT_GRIDS:
                    self._grids.clear()
                grid = self._grids[rows, columns] = Grid(self.model, rows, columns)
            grid.look(source, width / 2, height / 2, step, shrunk)
            yield grid

    def hits(
        self, grid: Grid, rule: Rule, floor: float, most: int = _MOST_A_LEVEL
    ) -> Iterator[tuple[Hit, int, int]]:
        """Each root's `most` best boxes above `floor`, with their rows and columns."""
        if rule.doubt == math.inf and rule.slack <= 0:
            rule = rule._replace(shares=tuple(share for share in rule.shares if share > _USEFUL_CEILING)[:1])
        for root, (places, (_, bias)) in enumerate(zip(grid.places, self.model.roots, strict=True)):
            if places.starts.size:
                boxes, scores = places.above(self._filters[root], rule, floor - bias)
                for index in np.argsort(-scores, kind="stable")[:most].tolist():
                    row, column = divmod(int(boxes[index]), places.starts.shape[1])
                    yield grid.hit(root, row, column, float(scores[index]) + bias), row, column


def suppressed(hits: list[Hit]) -> list[Hit]:
    """The best hits first, without those that overlap a better one."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if all(hit.box.iou(other.box) <= _SAME_OBJECT for other in kept):
            kept.append(hit)
            if len(kept) == _MOST_HITS:
                break
    return kept


def _shrunk(frame: Frame, factor: float) -> Frame:
    pixels = frame.region(0, 0, frame.width, frame.height)
    return Frame(
        np.atleast_3d(cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA))
    )
