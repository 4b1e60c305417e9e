"""Finds a target with no help, by a tracker's class model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame

if TYPE_CHECKING:
    from fit_tracking.trackers.base import Tracker

_FRAMES_RUNNING = 3
_SAME_OBJECT = 0.4


class Scout:
    def __init__(self, tracker: Tracker[Any]) -> None:
        self._tracker = tracker
        self._runs: list[tuple[Box, int]] = []

    def watch(self, frame: Frame) -> Box | None:
        """The best object that has been detected on several frames running."""
        self._runs = [
            (box, 1 + max((run for old, run in self._runs if old.iou(box) > _SAME_OBJECT), default=0))
            for box, _ in self._tracker.detect(frame)
        ]
        for box, run in self._runs:
            if run >= _FRAMES_RUNNING:
                self._runs = []
                return box
        return None
