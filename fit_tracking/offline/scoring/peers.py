"""OpenCV's trackers and a box that never moves, behind the same calls as ours."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.frames.files import files_in
from fit_tracking.frames.frame import Pixels
from fit_tracking.frames.video import opencv_name
from fit_tracking.tracking.result import Result

# A peer's class in cv2, and the file that each of its parameters names.
_OPENCV: dict[str, tuple[str, dict[str, str]]] = {
    "nanotrack": ("TrackerNano", {"backbone": "*nano*backbone*.onnx", "neckhead": "*nano*head*.onnx"}),
    "vittrack": ("TrackerVit", {"net": "*vittrack*.onnx"}),
    "csrt": ("TrackerCSRT", {}),
    "kcf": ("TrackerKCF", {}),
    "mosse": ("legacy_TrackerMOSSE", {}),
}
PEERS = (*_OPENCV, "still")


class Still:
    """The score to beat by doing nothing."""

    def compile(self) -> None:
        """There is nothing to load."""

    def init(self, image: Pixels, box: Iterable[float]) -> None:
        self._result = Result(Box(*box), True, math.nan, math.nan)

    def update(self, image: Pixels) -> Result:
        return self._result


class OpenCvTracker:
    """Default settings. While it reports failure it keeps its last box, as ours do."""

    def __init__(self, name: str, weights: Path | None) -> None:
        class_name, files = _OPENCV[name]
        if not hasattr(cv2, class_name):
            raise ValueError(
                f"OpenCV {cv2.__version__} here has no {name}: it needs a recent opencv-contrib-python"
            )
        self._name, self._class, self._is_network = name, getattr(cv2, class_name), bool(files)
        parameters = [getattr(cv2, f"{class_name}_Params")()] if files else []
        models = files_in(weights, {".onnx"}) if weights and files else []
        with contextlib.ExitStack() as names:
            for parameter, pattern in files.items():
                if not (found := [file for file in models if file.match(pattern)]):
                    raise ValueError(f"{name} needs --weights FOLDER, with a file named like {pattern} in it")
                setattr(parameters[0], parameter, names.enter_context(opencv_name(found[0])))
            try:
                self._tracker: Any = self._class.create(*parameters)
            except cv2.error as error:
                raise ValueError(f"{name} cannot load its weights from {weights}: {error.err}") from None

    def compile(self) -> None:
        """A network allocates its layers on first use, which should not count against it."""
        if self._is_network:
            image = np.zeros((128, 128, 3), np.uint8)
            self.init(image, (48, 48, 32, 32))
            self.update(image)

    def init(self, image: Pixels, box: Iterable[float]) -> None:
        self._box = Box(*box)
        if not self._is_network:
            self._tracker = self._class.create()  # These cannot start a second time.
        try:
            self._tracker.init(image, tuple(map(round, self._box)))
        except cv2.error as error:
            raise ValueError(f"{self._name} refuses box {self._box}: {error.err}") from None

    def update(self, image: Pixels) -> Result:
        try:
            found, box = self._tracker.update(image)
        except cv2.error:  # Some raise once their box has left the image.
            found = False
        if found:
            self._box = Box(*box)
        score = self._tracker.getTrackingScore() if self._is_network else math.nan
        return Result(self._box, found, score, math.nan)


def create_peer(name: str, weights: Path | None) -> Still | OpenCvTracker:
    return Still() if name == "still" else OpenCvTracker(name, weights)
