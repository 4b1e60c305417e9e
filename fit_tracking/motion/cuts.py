"""Notices that the camera shows another scene, or has been uncovered."""

from __future__ import annotations

import numpy as np

from fit_tracking.compiled.arrays import Floats
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame

_ROWS, _COLUMNS, _SAMPLES = 6, 8, 4  # Cells of the frame, and samples a side of each.
_BLANK = 3.0  # Grey levels of spread between cells, below which a frame shows no scene.
_SAME_SCENE = 0.5  # The correlation of two frames' cells, which a change of exposure leaves alone.


class Cuts:
    """Compares each frame that it is shown with the last."""

    def __init__(self) -> None:
        self._patch = Patch(_ROWS * _SAMPLES, _COLUMNS * _SAMPLES)
        self._last: Floats | None = None

    def is_new_scene(self, frame: Frame) -> bool:
        """The first frame is not, and nor is a blank one."""
        patch, width, height = self._patch, frame.width, frame.height
        patch.sample(frame, width / 2, height / 2, width / patch.width, height / patch.height)
        cells = patch.planes[1, : patch.height].reshape(_ROWS, _SAMPLES, _COLUMNS, _SAMPLES).mean(axis=(1, 3))
        spread = cells.std()
        last, self._last = self._last, (cells - cells.mean()) / spread if spread > _BLANK else 0 * cells
        return last is not None and spread > _BLANK and bool(np.mean(last * self._last) < _SAME_SCENE)
