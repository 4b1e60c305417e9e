"""Images of more than 8 bits, such as thermal counts, scaled by their content."""

from __future__ import annotations

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.frame import Converter, Pixels

_SAMPLES_A_SIDE = 48
_QUANTILES = np.array([0.001, 0.05, 0.95, 0.999])
_TAIL_IN_BULKS = 2.0
_DRIFT_RATE = 0.05


class Levels:
    """One stream's black and white. They hold while most of the picture fits, whatever a hot spot does."""

    def __init__(self) -> None:
        self._range: tuple[float, float] | None = None

    def converter(self, values: NDArray[Any]) -> Converter:
        """For an image of any number type."""
        if values.dtype == np.uint8:
            return lambda left, top, right, bottom: values[top:bottom, left:right]
        return functools.partial(_scaled, values, *self._follow(values))

    def _follow(self, values: NDArray[Any]) -> tuple[float, float]:
        down, across = (max(side // _SAMPLES_A_SIDE, 1) | 1 for side in values.shape[:2])
        with np.errstate(all="ignore"):
            samples = values[::down, ::across].astype(np.float32).ravel()
        samples = np.sort(samples[np.isfinite(samples)])
        if not len(samples):
            return self._range or (0.0, 1.0)
        least, low, high, most = samples[(_QUANTILES * len(samples)).astype(int)].tolist()
        if tail := _TAIL_IN_BULKS * (high - low):
            least, most = max(least, low - tail), min(most, high + tail)
        black, white = self._range or (least, most)
        if high < black or low > white or white - black < (most - least) / 8:
            black, white = least, most
        elif low < black or high > white or most - least < (white - black) / 2:
            black, white = black + _DRIFT_RATE * (least - black), white + _DRIFT_RATE * (most - white)
        self._range = black, white
        return black, white


def _scaled(
    values: NDArray[Any],
    black: float,
    white: float,
    left: int,
    top: int,
    right: int,
    bottom: int,
) -> Pixels:
    part = values[top:bottom, left:right]
    if part.dtype != np.uint16:  # OpenCV knows neither byte orders nor infinities.
        with np.errstate(all="ignore"):
            part = np.clip(part, black, white, dtype=np.float32)
    gain = 255 / (white - black) if white > black else 1.0
    return np.asarray(cv2.addWeighted(part, gain, part, 0, -black * gain, dtype=cv2.CV_8U))
