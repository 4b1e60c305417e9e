"""Refuses a box that shows nothing, such as one on a black frame or a bare wall."""

from __future__ import annotations

import math

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame

_RIM = 1.3  # The box is grown by this, so that a plain object shows against its surroundings.
_MOST_PIXELS = 128  # A side. More are skipped.
_CELLS = 8  # A side, whose means are compared.
_FAINTEST = 0.7  # Grey levels of spread between cells that rounding and compression leave.
_MOST_NOISE = 6.0  # Grey levels between neighbours. More is texture.


class BlankBox(ValueError):  # noqa: N818
    """A later frame may show something there."""


def require_content(frame: Frame, box: Box) -> None:
    """Raise `BlankBox` if the box and its rim hold only noise and an even slope of light."""
    x, y, w, h = box.grown(_RIM).intersection(Box(0, 0, frame.width, frame.height))
    pixels = frame.region(int(x), int(y), math.ceil(x + w), math.ceil(y + h))
    pixels = pixels[:: math.ceil(h / _MOST_PIXELS), :: math.ceil(w / _MOST_PIXELS)].astype(np.float32)
    rows, columns = (min(side // 2, _CELLS) for side in pixels.shape[:2])
    cells = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA).reshape(rows * columns, -1)
    slopes = np.vstack([np.ones(rows * columns), np.indices((rows, columns)).reshape(2, -1)]).T
    spread = (cells - slopes @ np.linalg.lstsq(slopes, cells, rcond=None)[0]).std(axis=0).max()
    noise = min(float(np.median(np.abs(np.diff(pixels, axis=1)))), _MOST_NOISE)
    if spread < _FAINTEST + 1.3 * noise * math.sqrt(rows * columns / pixels[:, :, 0].size):
        raise BlankBox(f"box {box} has nothing in it to track: it is as blank as its surroundings")
