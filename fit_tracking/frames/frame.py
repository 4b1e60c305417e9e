"""A picture whose pixels are converted only where a tracker reads them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


class Frame:
    """An image viewed in place. Encodings that need converting override `region`."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self.height, self.width, self.channels = pixels.shape

    def region(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        """Rows × columns × 1 (grey) or 3 (BGR), with any strides. The bounds lie inside the image."""
        return self._pixels[top:bottom, left:right]
