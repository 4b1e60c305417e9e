"""The colours of a box from top to bottom, which tell people apart where their shapes do not."""

from __future__ import annotations

import math

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats
from fit_tracking.frames.frame import Frame

_BANDS = 3
_SAMPLES = 12  # A band's, each way.
_LEVELS = 8  # Of each channel.
_MIDDLE = (0.6, 0.9)  # The shares of the width and height that are read: the rest is mostly background.


def signature(frame: Frame, box: Box) -> Floats:
    """Roots of histograms, so that the dot product of two is their likeness from 0 to 1 (Bhattacharyya's)."""
    middle = Box.around(*box.center, box.w * _MIDDLE[0], box.h * _MIDDLE[1])
    x, y, w, h = middle.intersection(Box(0, 0, frame.width, frame.height))
    if min(w, h) < 1:
        return np.zeros(_BANDS * _LEVELS**3, np.float32)
    region = frame.region(int(x), int(y), math.floor(x + w), math.floor(y + h))
    sparse = region[:: max(int(h) // (2 * _BANDS * _SAMPLES), 1), :: max(int(w) // (2 * _SAMPLES), 1)]
    small = cv2.resize(
        np.ascontiguousarray(sparse), (_SAMPLES, _BANDS * _SAMPLES), interpolation=cv2.INTER_AREA
    )
    levels = np.atleast_3d(small).reshape(_BANDS, _SAMPLES**2, -1) // (256 // _LEVELS)
    colours = (levels * _LEVELS ** np.arange(3)).sum(axis=2) + _LEVELS**3 * np.arange(_BANDS)[:, None]
    roots: Floats = np.sqrt(np.bincount(colours.ravel(), minlength=_BANDS * _LEVELS**3) / colours.size)
    return roots.astype(np.float32)


def blend(old: Floats, new: Floats, share: float) -> Floats:
    """The signature of both, where `new` has this share."""
    blended: Floats = np.sqrt((1 - share) * old**2 + share * new**2)
    return blended
