"""Where a whole frame is light and dark, which tells one view from another whatever the exposure."""

from __future__ import annotations

import math
import weakref

import cv2
import numpy as np

from fit_tracking.frames.frame import Frame

_ROWS, _COLUMNS, _SAMPLES = 6, 8, 4  # Cells of the frame, and samples a side of each.
_NOISE = 0.35  # The cells' spread over the samples', below which a frame shows only noise or fine texture.


class Layout:
    """A frame as a few cells of brightness."""

    def __init__(self, frame: Frame) -> None:
        values = frame.brightness()
        # Even steps keep to one colour of a Bayer mosaic.
        down, across = (
            len(values) // (_ROWS * _SAMPLES) & ~1 or 1,
            values.shape[1] // (_COLUMNS * _SAMPLES) & ~1 or 1,
        )
        samples = values[down // 2 :: down, across // 2 :: across].astype(np.float32, order="C")
        cv2.patchNaNs(samples)
        cells = cv2.resize(samples, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
        mean, spread = (each.item() for each in cv2.meanStdDev(cells))
        self.is_blank = not _NOISE * cv2.meanStdDev(samples)[1].item() < spread < math.inf
        self._cells = (
            cells.ravel() if self.is_blank else (cells.ravel() - mean) / (spread * math.sqrt(cells.size))
        )

    @classmethod
    def of(cls, frame: Frame) -> Layout:
        """Made once for a frame, however many targets ask."""
        if frame not in _layouts:
            _layouts[frame] = cls(frame)
        return _layouts[frame]

    def correlation(self, other: Layout) -> float:
        """1 for the same view, and about 0 for another scene. All blank frames are one view."""
        if self.is_blank or other.is_blank:
            return float(self.is_blank == other.is_blank)
        return float(self._cells.dot(other._cells))


_layouts: weakref.WeakKeyDictionary[Frame, Layout] = weakref.WeakKeyDictionary()
