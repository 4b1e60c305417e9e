"""NumPy images, as Python callers pass them, to frames."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.frame import ConvertedFrame, Frame, check_size
from fit_tracking.frames.levels import Levels

Image = NDArray[Any] | Frame


class ArrayReader:
    """Checks and wraps the images of one stream."""

    def __init__(self) -> None:
        self._levels = Levels()

    def read(self, image: Image) -> Frame:
        if isinstance(image, Frame):
            return image
        if not isinstance(image, np.ndarray):
            raise ValueError(f"an image is a NumPy array, not {type(image).__name__}")
        pixels = np.asarray(image)  # An np.matrix with a third axis would crash NumPy.
        pixels = pixels[:, :, None] if pixels.ndim == 2 else pixels
        if pixels.dtype.char not in "BH" or pixels.ndim != 3 or pixels.shape[2] not in (1, 3):
            raise ValueError(
                f"an image is uint8 or uint16, grey or BGR; got {image.dtype} of shape {image.shape}"
            )
        check_size(pixels.shape[1], pixels.shape[0])
        return as_frame(pixels, self._levels)


def as_frame(values: NDArray[Any], levels: Levels) -> Frame:
    """Rows × columns × 1 or 3 numbers of any type."""
    if values.dtype == np.uint8:
        return Frame(values)
    return ConvertedFrame(values[:, :, values.shape[2] // 2], values.nbytes, levels.converter(values))
