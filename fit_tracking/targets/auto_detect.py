"""Finds a target with no help, by a tracker's class model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame

if TYPE_CHECKING:
    from fit_tracking.tracking.tracker import Tracker

_FRAMES_RUNNING = 3
_SAME_OBJECT = 0.4
_LEAST_SCORE = -0.25


class AutoDetector:
    def __init__(self, tracker: Tracker[Any]) -> None:
        self._tracker = tracker
        self._runs: list[tuple[Box, list[float]]] = []

    def watch(self, frame: Frame) -> Box | None:
        """The best object that was seen on several frames running, and confidently on average."""
        runs = []
        for box, score in self._tracker.detect(frame, _LEAST_SCORE):
            earlier = next((scores for old, scores in self._runs if old.iou(box) > _SAME_OBJECT), [])
            runs.append((box, [*earlier, score][-_FRAMES_RUNNING:]))
        seen = next((box for box, scores in runs if len(scores) == _FRAMES_RUNNING and sum(scores) > 0), None)
        self._runs = [] if seen else runs
        return seen
