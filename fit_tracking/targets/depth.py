"""Depth images, matched to the camera's, and how far away the object in a box is."""

from __future__ import annotations

import functools
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.frames.compressed_depth import read_compressed_depth
from fit_tracking.frames.messages import stamp_ns
from fit_tracking.frames.raw import read_depth
from fit_tracking.targets.camera import frames_differ
from fit_tracking.targets.history import SECOND

_MAX_STAMP_GAP = 0.1
"""Seconds between a camera image and its depth."""
_MAX_AGE = 0.5
"""Seconds without a depth image, after which they have stopped."""
_KEPT_IMAGES = 8
_SATURATED = 0xFFFF
"""What some cameras give in 16 bits where they cannot measure."""

_GRID = (np.arange(20) + 0.5) / 20 - 0.5
"""Where a box is sampled, from its centre, in widths or heights."""
_PLACES = _GRID + 1j * _GRID[:, None]
_WEIGHTS = np.exp(-(np.abs(_PLACES) ** 2) / (2 * 0.22**2))
_WEIGHTS /= _WEIGHTS.sum()
_BESIDE = np.array([-0.7, -0.6, 0.6, 0.7])
"""Columns just outside the box, in widths from its centre."""

SAME_SURFACE = 1.15
"""Readings within this ratio of each other belong together."""
_MOST_SURFACES = 4
_LARGE = 0.5
"""Of what the largest surface covers. The nearest surface so large is the target."""
_NOTICEABLE = 0.2
"""The same, for a surface that lies where the target was."""
_OFF_CENTRE = 0.2
"""Box sides. A surface whose middle is further out, such as a table before a person, is not the target."""
_HOLE_COVERS, _HOLE_SPANS = 0.5, 0.7
"""Shares of the box's weight, and of its width or height, from which a hole is the target's own shape."""


class Reading(NamedTuple):
    z: float
    spread: float
    """The standard deviation of the surface's readings. Both are in metres."""


class _Surface(NamedTuple):
    reading: Reading
    cover: float
    centred: bool


class DepthSource:
    """Takes sensor_msgs/Image or CompressedImage messages."""

    def __init__(self) -> None:
        self._images: deque[tuple[Any, float, Any]] = deque(maxlen=_KEPT_IMAGES)

    @property
    def in_use(self) -> bool:
        return bool(self._images)

    def add(self, image: Any) -> None:
        read = read_compressed_depth if hasattr(image, "format") else read_depth
        self._images.append((image.header, time.monotonic(), functools.cache(functools.partial(read, image))))

    def view(self, stamp: int, frame_id: str, width: int, height: int) -> DepthView:
        """The depth that goes with a camera image. A ValueError says why there is none."""
        header, arrived, read = min(reversed(self._images), key=lambda each: abs(stamp_ns(each[0]) - stamp))
        if time.monotonic() - arrived > _MAX_AGE:
            raise ValueError("the depth images have stopped")
        if (gap := abs(stamp_ns(header) - stamp) / SECOND) > _MAX_STAMP_GAP:
            raise ValueError(f"the nearest depth image is {gap:.1f} s from the camera's, by their stamps")
        values, metres = read()
        rows, columns = values.shape
        if frames_differ(frame_id, header.frame_id) or columns * height != rows * width:
            raise ValueError(
                f"depth ({columns}x{rows} in {header.frame_id!r}) is not aligned "
                f"to the image ({width}x{height} in {frame_id!r})"
            )
        return DepthView(values, metres, columns / width)


class DepthView:
    def __init__(self, values: NDArray[Any], metres: float, scale: float) -> None:
        self._values, self._metres, self._scale = values, metres, scale

    def measure(self, box: Box, expected: float | None = None) -> Reading | None:
        """The depth of the object in the box, which was lately at `expected`. None if it gives no reading."""
        height, width = self._values.shape
        box = box.scaled(self._scale, self._scale).intersection(Box(0, 0, width, height))
        if not box.area:
            return None
        depths = self._sample(box, _GRID)
        if not (surfaces := _surfaces(depths)):
            return None
        largest = max(each.cover for each in surfaces)
        large = [each for each in surfaces if each.cover >= _LARGE * largest]
        chosen = min(large, key=lambda each: (not each.centred, each.reading.z))
        # Something that has come in front is passed over. The target is never given up for what is behind it.
        for each in surfaces:
            stays = expected and agree(each.reading.z, expected) and each.cover >= _NOTICEABLE * largest
            if stays and each.reading.z > chosen.reading.z and not self._goes_on(box, each):
                chosen = each
        if _is_silhouette(depths == 0) and (not chosen.centred or self._goes_on(box, chosen)):
            return None
        return chosen.reading

    def _sample(self, box: Box, across: NDArray[Any]) -> NDArray[Any]:
        """In metres, with 0 for no reading."""
        x, y = box.center
        columns = np.clip(x + box.w * across, 0, self._values.shape[1] - 1).astype(int)
        samples = self._values[(y + box.h * _GRID).astype(int)[:, None], columns]
        return np.where((samples > 0) & (samples < _SATURATED), samples, 0).astype(float) * self._metres

    def _goes_on(self, box: Box, surface: _Surface) -> bool:
        """Whether it continues on either side of the box, with few holes, as a wall behind does."""
        return bool(agree(self._sample(box, _BESIDE), surface.reading.z).mean() > 0.5)


def agree(first: Any, second: Any) -> Any:
    """Whether two depths may be those of one surface."""
    return (first < second * SAME_SURFACE) & (second < first * SAME_SURFACE)


def _surfaces(depths: NDArray[Any]) -> list[_Surface]:
    """Bands of depth, taken in order of how much of the box they cover."""
    order = np.argsort(depths, axis=None)[np.count_nonzero(depths == 0) :]
    depths, weights, places = depths.ravel()[order], _WEIGHTS.ravel()[order], _PLACES.ravel()[order]
    ends, surfaces = np.searchsorted(depths, depths * SAME_SURFACE, "right"), list[_Surface]()
    while len(surfaces) < _MOST_SURFACES and weights.any():
        below = np.append(0, np.cumsum(weights))
        first = int(np.argmax(below[ends] - below[:-1]))
        band, cover = slice(first, ends[first]), below[ends[first]] - below[first]
        z = depths[np.searchsorted(below[1:], below[first] + cover / 2)]
        spread = np.sqrt(weights[band] @ (depths[band] - z) ** 2 / cover)
        centred = abs(weights[band] @ places[band]) < _OFF_CENTRE * cover
        surfaces.append(_Surface(Reading(float(z), float(spread)), cover, centred))
        weights[band] = 0
    return surfaces


def _is_silhouette(missing: NDArray[Any]) -> bool:
    """Whether the missing readings have the extent of an object that returns none, as black cloth may."""
    spans = max(missing.mean(axis=0).max(), missing.mean(axis=1).max())
    return bool(_WEIGHTS[missing].sum() > _HOLE_COVERS and spans >= _HOLE_SPANS)
