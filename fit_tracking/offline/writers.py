"""What `track` writes: CSV, MOTChallenge text, or an annotated video."""

from __future__ import annotations

import contextlib
import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.frames.video import opencv_name
from fit_tracking.offline.arguments import naming_failures
from fit_tracking.targets.drawing import draw
from fit_tracking.targets.target import Sighting

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
SUFFIXES = (".csv", ".txt", *_CODECS)
_JITTER = 0.9
"""Frames by which a picture may be early or late, so that an unsteady camera still has each one shown."""
_LONGEST_PAUSE = 300
"""Frames. A clock that jumps by a day must not fill the disk."""


class CsvWriter(contextlib.ExitStack):
    """Rows reach the file frame by frame, so an interrupted run keeps them."""

    header: Sequence[str] = (
        "frame",
        "id",
        *"xywh",
        "score",
        "found",
        "feature_fraction",
        "state",
        "vx",
        "vy",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self.enter_context(naming_failures(path or "standard output"))
        self._file = self.enter_context(path.open("w", newline="", encoding="utf-8")) if path else sys.stdout
        self._rows = csv.writer(self._file, lineterminator="\n")
        if self.header:
            self._rows.writerow(self.header)

    def write(
        self, index: int, frame: Frame, sightings: Sequence[Sighting], theta: float, seconds: float
    ) -> None:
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
            sighting.result.state,
            *(f"{value:.1f}" for value in sighting.result.velocity),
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
    """Given each frame's time, it repeats or drops pictures to keep it, since OpenCV writes a fixed rate."""

    def __init__(self, path: Path, fps: float) -> None:
        super().__init__()
        # MPEG-4 refuses a rate whose fraction needs large numbers.
        self._path, self._fps = path, max(float(f"{fps:.4g}" if fps >= 10 else f"{fps:.2f}"), 1.0)
        self._video: Any = None
        self._written, self._seconds, self._frames_behind = 0, 0.0, 0.0

    def write(
        self,
        index: int,
        frame: Frame,
        sightings: Sequence[Sighting],
        theta: float,
        seconds: float | None = None,
    ) -> None:
        if self._video is None:
            self._open(frame.width, frame.height)
        elif seconds is not None:
            self._frames_behind += min((seconds - self._seconds) * self._fps, _LONGEST_PAUSE) - 1
        self._seconds = seconds or 0.0
        if self._frames_behind < -_JITTER:
            self._frames_behind += 1
            return
        while self._frames_behind > _JITTER:
            self._frames_behind -= 1
            self._append(self._picture)
        # OpenCV silently leaves out a picture of another size.
        self._picture: Pixels = cv2.resize(draw(frame, sightings, theta), self._size)
        self._append(self._picture)

    def _open(self, width: int, height: int) -> None:
        codec, self._size = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()]), (width, height)
        self._name = self.enter_context(opencv_name(self._path))
        self._video = cv2.VideoWriter(self._name, cv2.CAP_FFMPEG, codec, self._fps, self._size)
        if not self._video.isOpened():
            raise ValueError(f"cannot write {self._path}: the disk is full, or OpenCV lacks the format")
        self.push(self._finish)

    def _append(self, picture: Pixels) -> None:
        self._video.write(picture)
        self._written += 1

    def _finish(self, failure: type[BaseException] | None, *_: object) -> None:
        """OpenCV reports no failed write, so the file is read back."""
        self._video.release()
        if failure:
            return
        video, count = cv2.VideoCapture(self._name, cv2.CAP_FFMPEG), 0
        video.set(cv2.CAP_PROP_FORMAT, -1)  # Packets, without decoding.
        while video.grab():
            count += 1
        if count < self._written:
            raise OSError(f"{self._path} got {count} of its {self._written} frames: is the disk full?")


Writer = CsvWriter | VideoWriter


def open_writer(path: Path | None, fps: float) -> Writer:
    if path and path.suffix.lower() in _CODECS:
        return VideoWriter(path, fps)
    return MotWriter(path) if path and path.suffix.lower() == ".txt" else CsvWriter(path)
