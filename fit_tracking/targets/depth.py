"""A box's position in the camera's optical frame, from aligned depth."""

from __future__ import annotations

import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.frames.messages import stamp_ns
from fit_tracking.frames.raw import read_depth
from fit_tracking.targets.history import SECOND

Point = tuple[float, float, float]

_MAX_STAMP_GAP = 0.1
_MAX_AGE = 0.5
_KEPT_IMAGES = 8
_GRID = (np.arange(20) + 0.5) / 20
_WEIGHTS = np.exp(-np.add.outer((_GRID - 0.5) ** 2, (_GRID - 0.5) ** 2) / (2 * 0.22**2))
_SAME_SURFACE = 1.06
_NEARER_WINS = 0.5
"""The target is the nearest surface that covers at least this share of what the largest covers."""


class DepthSource:
    """Takes sensor_msgs/Image and CameraInfo messages, and times in seconds on any steady clock."""

    def __init__(self) -> None:
        self.info: Any = None
        self._images: deque[tuple[Any, float]] = deque(maxlen=_KEPT_IMAGES)

    @property
    def in_use(self) -> bool:
        return bool(self._images)

    def add(self, image: Any, now: float) -> None:
        self._images.append((image, now))

    def view(self, stamp: int, frame_id: str, width: int, height: int, now: float) -> DepthView:
        """The depth that goes with a camera image. A ValueError says why there is none."""
        image, arrived = min(reversed(self._images), key=lambda each: abs(stamp_ns(each[0].header) - stamp))
        if now - arrived > _MAX_AGE:
            raise ValueError("the depth images have stopped")
        if (gap := abs(stamp_ns(image.header) - stamp) / SECOND) > _MAX_STAMP_GAP:
            raise ValueError(f"the nearest depth image is {gap:.1f} s from the camera's, by their stamps")
        values, metres = read_depth(image)
        frames = {frame_id, image.header.frame_id} - {""}
        if len(frames) > 1 or image.width * height != image.height * width:
            raise ValueError(
                f"depth ({image.width}x{image.height} in {image.header.frame_id!r}) is not aligned "
                f"to the image ({width}x{height} in {frame_id!r})"
            )
        return DepthView(values, metres, image.width / width, _intrinsics(self.info, width, height))


class DepthView:
    def __init__(
        self, values: NDArray[Any], metres: float, scale: float, intrinsics: tuple[float, ...]
    ) -> None:
        self._values, self._metres, self._scale, self._intrinsics = values, metres, scale, intrinsics

    def locate(self, box: Box) -> Point | None:
        """The box's centre at the target's depth, or None if the box has no valid reading."""
        height, width = self._values.shape
        x, y, w, h = box.scaled(self._scale, self._scale).intersection(Box(0, 0, width, height))
        if not w * h:
            return None
        samples = self._values[(y + h * _GRID).astype(int)[:, None], (x + w * _GRID).astype(int)]
        valid = np.isfinite(samples) & (samples > 0)
        if not valid.any():
            return None
        z = self._metres * _target_depth(samples[valid].astype(float), _WEIGHTS[valid])
        (u, v), (fx, fy, cx, cy) = box.center, self._intrinsics
        # Intrinsics put the first pixel's centre at 0; boxes put it at 0.5.
        return (u - 0.5 - cx) * z / fx, (v - 0.5 - cy) * z / fy, z


def _target_depth(depths: NDArray[Any], weights: NDArray[Any]) -> float:
    order = np.argsort(depths)
    depths, below = depths[order], np.append(0, np.cumsum(weights[order]))
    ends = np.searchsorted(depths, depths * _SAME_SURFACE, "right")
    covers = below[ends] - below[:-1]
    first = int(np.argmax(covers >= _NEARER_WINS * covers.max()))
    last = np.searchsorted(depths, depths[first] * _SAME_SURFACE**3, "right")
    return float(depths[np.searchsorted(below[1:], (below[first] + below[last]) / 2)])


def _intrinsics(info: Any, width: int, height: int) -> tuple[float, ...]:
    if info is None:
        raise ValueError("the camera is not calibrated: no camera_info has arrived")
    fx, _, cx, _, fy, cy = map(float, info.k[:6])
    if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy)):
        raise ValueError("the camera is not calibrated: camera_info has no focal length in K")
    across, down, roi = max(info.binning_x, 1), max(info.binning_y, 1), info.roi
    size = (roi.width or info.width) // across, (roi.height or info.height) // down
    if size != (width, height):
        raise ValueError(f"camera_info is for {size[0]}x{size[1]} images, but these are {width}x{height}")
    return fx / across, fy / down, (cx - roi.x_offset) / across, (cy - roi.y_offset) / down
