"""The light that a whole frame was taken in, so that a picture can be shown as in another."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fit_tracking.features.samples import OnceAFrame
from fit_tracking.frames.frame import Frame, Pixels

_ROWS, _COLUMNS = 8, 64  # Of samples. Few rows, since a camera's own encoding is converted by the row.
_QUANTILES = np.linspace(0.02, 0.98, 13)


class Light(OnceAFrame):
    """A sample of a frame's colours."""

    def __init__(self, frame: Frame) -> None:
        tops = ((2 * row + 1) * frame.height // (2 * _ROWS) for row in range(_ROWS))
        step = max(frame.width // _COLUMNS, 1)
        rows = np.concatenate([frame.region(0, top, frame.width, top + 1)[:, ::step] for top in tops])
        self._samples = rows.repeat(3 // rows.shape[2], axis=2)

    def changed_to(self, other: Light, pixels: Pixels) -> Pixels:
        """BGR pixels of this light, in the other. Colour may fade, and each channel has a curve."""
        before, after = self._samples, other._samples
        unfaded = cv2.LUT(before, _curves(before, after))
        kept = min(_colourfulness(after) / (_colourfulness(unfaded) + 1e-6), 1.0)
        fading = kept * np.eye(3) + (1 - kept) / 3
        return np.asarray(
            cv2.LUT(cv2.transform(pixels, fading), _curves(cv2.transform(before, fading), after))
        )


def _curves(before: NDArray[Any], after: Pixels) -> Pixels:
    """A table that gives each channel the other's quantiles. Beyond those, it changes in proportion."""
    olds, news = (np.quantile(each, _QUANTILES, axis=(0, 1)).T for each in (before, after))
    curves = [
        np.interp(np.arange(256), [0, *old, 256], [0, *new, 256 * (new[-1] + 1) / (old[-1] + 1)])
        for old, new in zip(olds, news, strict=True)
    ]
    return np.asarray(np.dstack(curves).round().clip(0, 255), np.uint8)


def _colourfulness(pixels: NDArray[Any]) -> float:
    return float(np.ptp(pixels, axis=2).mean())
