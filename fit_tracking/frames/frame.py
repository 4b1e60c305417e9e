"""A picture whose pixels are converted only where a tracker reads them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Converter = Callable[[int, int, int, int], Pixels]

MAX_SIDE = 16384
MAX_PIXELS = 1 << 26


class Frame:
    """An image viewed in place. Reading never changes a frame, so threads may share one."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self.height, self.width, _ = pixels.shape
        self.nbytes = pixels.nbytes

    def region(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        """Rows × columns × 1 (grey) or 3 (BGR), with any strides. The bounds lie inside the image."""
        return self._pixels[top:bottom, left:right]

    def brightness(self) -> NDArray[Any]:
        """Rows × columns of numbers that rise with the light, on any scale. Nothing is converted."""
        return self._pixels[:, :, self._pixels.shape[2] // 2]

    def load(self) -> Frame:
        """Itself, so that a caller need not know whether it holds this or an `EncodedFrame`."""
        return self

    def bgr(self) -> Pixels:
        """A copy of the whole image, to draw on."""
        pixels = self.region(0, 0, self.width, self.height)
        return np.repeat(pixels, 3, axis=2) if pixels.shape[2] == 1 else pixels.copy()


class ConvertedFrame(Frame):
    """An image in another encoding."""

    def __init__(self, brightness: NDArray[Any], nbytes: int, convert: Converter) -> None:
        """`convert` gets bounds that are even or at the image's edge, with two pixels to spare."""
        self._brightness, self.nbytes, self._convert = brightness, nbytes, convert
        self.height, self.width = brightness.shape

    def brightness(self) -> NDArray[Any]:
        return self._brightness

    def region(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        x, y = max(left - 2, 0) & ~1, max(top - 2, 0) & ~1
        far_x, far_y = min(right + 3 & ~1, self.width), min(bottom + 3 & ~1, self.height)
        return np.atleast_3d(self._convert(x, y, far_x, far_y))[top - y : bottom - y, left - x : right - x]


class EncodedFrame(NamedTuple):
    """A compressed image of which only the size has been read."""

    width: int
    height: int
    load: Callable[[], Frame]
    """Decodes it, anew on each call. A ValueError means that it is damaged."""


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise ValueError(f"the image is empty: {width}x{height}")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise ValueError(
            f"the {width}x{height} image is over the limit of {MAX_SIDE} px a side, {MAX_PIXELS:,} in all"
        )
