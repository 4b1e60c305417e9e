"""The camera's motion, from the optical flow of what lies between the targets."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.motion.filter import STILL, Vector
from fit_tracking.targets.history import History, Moment

_WIDTH = 160  # Pixels, at least, that the picture is shrunk to.
_GRID = 10  # Points a side.
_WINDOW = 11  # Pixels a side around each point.
_AGREEING = 1.0  # Pixels from the median flow, within which a point moves with the background.
_LEAST_POINTS = 8  # That agree. With fewer, the picture is plain, blurred or another scene.


class Background:
    """A tracker's own measure of the camera's motion is cheaper, but drifts along with a crowd."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._shrunk: dict[Moment | None, Pixels] = {}

    def follow(self, frame: Frame, last: Moment | None, boxes: Sequence[Box]) -> None:
        """Tell the history how far all but `boxes` has moved from `last` to its latest frame, this one."""
        before, after = self._shrunk.get(last), _shrunk(frame)
        self._shrunk = {self._history.latest: after}
        if last and before is not None:
            self._history.spread_motion(last, _shift(before, after, frame, boxes))

    def look_back(self, since: Moment, present: Moment, boxes: Sequence[Box]) -> None:
        """Do so for frames that came while no target needed it. The present one keeps its scroll."""
        if present in self._shrunk:
            return
        later, after = present, _shrunk(self._history.frame(present))
        self._shrunk = {present: after}
        for moment in reversed(self._history.after(since.number - 1)):
            if moment.number < present.number:
                with contextlib.suppress(ValueError):  # A damaged frame, which no target will see either.
                    before = _shrunk(frame := self._history.frame(moment))
                    (x, y), (dx, dy) = later.scroll, _shift(before, after, frame, boxes)
                    moment.scroll, later, after = (x - dx, y - dy), moment, before


def _shift(before: Pixels, after: Pixels, frame: Frame, boxes: Sequence[Box]) -> Vector:
    scale, places = frame.width / after.shape[1], (np.arange(_GRID) + 0.5) / _GRID
    points = np.stack(np.meshgrid(places * frame.width, places * frame.height), axis=-1).reshape(-1, 2)
    corners, sizes = np.split(np.reshape(boxes, (-1, 1, 4)), 2, axis=2)
    outside = np.abs(points - corners - sizes / 2) > (sizes + _WINDOW * scale) / 2
    points = (points[outside.any(axis=2).all(axis=0)] / scale).astype(np.float32)
    if before.shape != after.shape or len(points) < _LEAST_POINTS:
        return STILL
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, winSize=(_WINDOW, _WINDOW))
    if len(flows := (moved - points)[found.ravel() > 0]) < _LEAST_POINTS:
        return STILL
    x, y = median = np.median(flows, axis=0).tolist()
    agreeing = (np.abs(flows - median) < _AGREEING).all(axis=1).sum()
    return (x * scale, y * scale) if agreeing >= max(_LEAST_POINTS, len(flows) / 3) else STILL


def _shrunk(frame: Frame) -> Pixels:
    step = frame.width // (2 * _WIDTH) & ~1 or 1  # Even steps keep to one colour of a Bayer mosaic.
    with np.errstate(all="ignore"):
        samples = frame.brightness()[::step, ::step].astype(np.float32)
    samples[~np.isfinite(samples)] = 0
    return np.asarray(cv2.normalize(cv2.pyrDown(samples), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))
