"""OpenCV's tracker interface, so that a loop written for `cv2.TrackerKCF_create()` runs unchanged."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fit_tracking.tracking.registry import create_tracker

if TYPE_CHECKING:
    from fit_tracking.frames.arrays import Image


class TrackerFIT:
    """Takes the arguments of `create_tracker`. `tracker` is the one inside."""

    def __init__(self, name: str = "fit_spot", **options: Any) -> None:
        self.tracker = create_tracker(name, **options)
        self._score = 0.0

    def init(self, image: Image, boundingBox: Iterable[float]) -> None:
        """Start afresh on the target in this box: x, y, w, h."""
        self.tracker.init(image, boundingBox)
        self._score = 1.0

    def update(self, image: Image) -> tuple[bool, tuple[int, int, int, int]]:
        """Whether the target was found, and its box or, if not, the best guess."""
        result = self.tracker.update(image)
        x, y, w, h = map(round, result.box)
        self._score = result.score
        return result.found, (x, y, max(w, 1), max(h, 1))

    def getTrackingScore(self) -> float:
        """The confidence in the last box, from 0 to 1."""
        return self._score


def TrackerFIT_create(name: str = "fit_spot", **options: Any) -> TrackerFIT:
    """Make a tracker. `options` are those of `create_tracker`, with `theta` and `preset`."""
    return TrackerFIT(name, **options)
