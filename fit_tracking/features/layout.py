"""Where a whole frame is light and dark, which tells one view from another whatever the exposure."""

from __future__ import annotations

import functools
import math

import cv2

from fit_tracking.compiled.arrays import Floats
from fit_tracking.features.samples import OnceAFrame, as_floats, grid_steps
from fit_tracking.frames.frame import Frame

_ROWS, _COLUMNS, _SAMPLES = 6, 8, 4  # Cells of the frame, and samples a side of each.
_NOISE = 0.35  # The cells' spread over the samples', below which a frame shows only noise or fine texture.


class Layout(OnceAFrame):
    """A frame as a few cells of brightness."""

    def __init__(self, frame: Frame) -> None:
        down, across = grid_steps(frame, _ROWS * _SAMPLES, _COLUMNS * _SAMPLES)
        self._samples = as_floats(frame.brightness()[down // 2 :: down, across // 2 :: across])

    @property
    def is_blank(self) -> bool:
        """Whether the frame shows nothing that could be recognised."""
        return self._cells is None

    def correlation(self, other: Layout) -> float:
        """1 for the same view, and about 0 for another scene. All blank frames are one view."""
        if self._cells is None or other._cells is None:
            return float(self._cells is other._cells)
        return float(self._cells.dot(other._cells))

    @functools.cached_property
    def _cells(self) -> Floats | None:
        """With a mean of 0 and a length of 1. Made late, since most layouts are never compared."""
        cv2.patchNaNs(self._samples)
        cells = cv2.resize(self._samples, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
        mean, spread = (each.item() for each in cv2.meanStdDev(cells))
        if not _NOISE * cv2.meanStdDev(self._samples)[1].item() < spread < math.inf:
            return None
        scaled: Floats = (cells.ravel() - mean) / (spread * math.sqrt(cells.size))
        return scaled
