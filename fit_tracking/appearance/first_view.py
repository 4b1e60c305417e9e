"""The target as the user showed it, from which templates can be made at other angles, or in other light."""

from __future__ import annotations

import copy
import math

import cv2
import numpy as np

from fit_tracking.appearance.light import Light
from fit_tracking.box import Box
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame

_SIDE = 128  # Pixels of the square that is kept,
_BOXES = 2.2  # which holds the box's longer side so many times.


class FirstView:
    """Its pixels are square, unlike those of the network's crops, so that it can be turned."""

    def __init__(self, frame: Frame, box: Box) -> None:
        patch, step = Patch(_SIDE, _SIDE), _BOXES * max(box.w, box.h) / _SIDE
        patch.sample(frame, *box.center, step, step)
        self._pixels = cv2.merge(list(patch.planes[:, :_SIDE].round().astype(np.uint8)))
        self._size = box.w / step, box.h / step

    def relit(self, before: Light, after: Light) -> FirstView:
        """As it would look after this change."""
        other = copy.copy(self)
        other._pixels = before.changed_to(after, self._pixels)
        return other

    def turned(self, degrees: float) -> tuple[Frame, Box]:
        """Anticlockwise. The box is the one around the ellipse that the user's holds."""
        matrix = cv2.getRotationMatrix2D(((_SIDE - 1) / 2,) * 2, degrees, 1)
        pixels = cv2.warpAffine(self._pixels, matrix, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)
        (w, h), (cos, sin) = self._size, matrix[0, :2]
        size = math.hypot(w * cos, h * sin), math.hypot(h * cos, w * sin)
        return Frame(pixels), Box.around(_SIDE / 2, _SIDE / 2, *size)
