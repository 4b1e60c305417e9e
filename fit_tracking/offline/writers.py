"""What `track` writes: CSV, MOTChallenge text, or an annotated video."""

from __future__ import annotations

import contextlib
import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from fit_tracking.frames.frame import Frame
from fit_tracking.targets.drawing import draw
from fit_tracking.targets.target import Sighting

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
SUFFIXES = (".csv", ".txt", *_CODECS)


class CsvWriter(contextlib.ExitStack):
    """Rows reach the file frame by frame, so an interrupted run keeps them."""

    header: Sequence[str] = ("frame", "id", "x", "y", "w", "h", "score", "found", "feature_fraction")

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self._file = self.enter_context(path.open("w", newline="", encoding="utf-8")) if path else sys.stdout
        self._rows = csv.writer(self._file, lineterminator="\n")
        if self.header:
            self._rows.writerow(self.header)

    def write(self, index: int, frame: Frame, sightings: Sequence[Sighting], theta: float) -> None:
        self._rows.writerows(filter(None, (self._row(index, each) for each in sightings)))
        self._file.flush()

    def _row(self, index: int, sighting: Sighting) -> list[Any]:
        box, found, score, fraction = sighting.result
        return [
            index,
            sighting.id or 1,
            *(f"{value:.2f}" for value in box),
            f"{score:.3f}",
            int(found),
            f"{fraction:.3f}",
        ]


class MotWriter(CsvWriter):
    """Frames and pixels count from one, and a lost target has no row."""

    header = ()

    def _row(self, index: int, sighting: Sighting) -> list[Any]:
        box, found, score, _ = sighting.result
        row = [
            index + 1,
            sighting.id or 1,
            *(f"{value:.2f}" for value in box.moved(1, 1)),
            f"{score:.3f}",
            -1,
            -1,
            -1,
        ]
        return row if found else []


class VideoWriter(contextlib.ExitStack):
    def __init__(self, path: Path, fps: float) -> None:
        super().__init__()
        self._path, self._fps = path, fps
        self._video: Any = None

    def write(self, index: int, frame: Frame, sightings: Sequence[Sighting], theta: float) -> None:
        if self._video is None:
            codec, self._size = (
                cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()]),
                (frame.width, frame.height),
            )
            self._video = cv2.VideoWriter(str(self._path.absolute()), codec, self._fps, self._size)
            self.callback(self._video.release)
            if not self._video.isOpened():
                raise ValueError(f"OpenCV cannot write {self._path}: try .avi")
        # OpenCV silently leaves out a picture of another size.
        self._video.write(cv2.resize(draw(frame, sightings, theta), self._size))


def open_writer(path: Path | None, fps: float) -> CsvWriter | VideoWriter:
    if path and path.suffix.lower() in _CODECS:
        return VideoWriter(path, fps)
    return MotWriter(path) if path and path.suffix.lower() == ".txt" else CsvWriter(path)
