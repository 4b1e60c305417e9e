"""NumPy images, as Python callers pass them, to frames."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.frame import Frame

Image = NDArray[Any] | Frame


class ArrayReader:
    """Checks and wraps the images of one stream."""

    def read(self, image: Image) -> Frame:
        if isinstance(image, Frame):
            return image
        if not isinstance(image, np.ndarray):
            raise ValueError(f"an image is a NumPy array, not {type(image).__name__}")
        pixels = image[:, :, None] if image.ndim == 2 else image
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3) or not pixels.size:
            raise ValueError(f"an image is uint8, grey or BGR; got {image.dtype} of shape {image.shape}")
        return Frame(pixels)
