"""Video files and cameras, read one picture at a time."""

from __future__ import annotations

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from fit_tracking.frames.frame import Pixels
from fit_tracking.frames.orientation import Orientation, read_orientation
from fit_tracking.frames.size_changes import changes

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
USUAL_FPS = 30.0
_CAMERAS = 100
"""OpenCV takes a higher number for one of its backends, and opens camera 0."""
_MOST_FAILED_READS = 1000
"""A read fails alike on a damaged frame and at the end, where failing again costs nothing."""
_LONGEST_REORDERING = 16
"""Frames by which H.264 may report damage before the gap that it leaves."""
_CHECKED_AHEAD = 300
"""Packets. The decoder passes over those that it cannot use, and must never reach a change of size."""


class VideoFrame(NamedTuple):
    seconds: float
    """Since the first frame."""
    image: Pixels | None
    """Upright, or None if the frame is damaged."""


class Video:
    """A video file or, given a number, a camera. `fps` and `length` are its header's word, or None."""

    def __init__(self, source: Path | int) -> None:
        self._orientation, self._is_file = Orientation(), isinstance(source, Path)
        self._source, self._changes = source, enumerate(list[bool]())
        if isinstance(source, int):
            self._capture = cv2.VideoCapture(source) if source < _CAMERAS else cv2.VideoCapture()
            problem = f"camera {source} cannot be opened: it is absent, in use or not permitted"
        else:
            source.stat()
            orientation = read_orientation(source) if source.is_file() else None
            with opencv_name(source) as name:
                self._capture = cv2.VideoCapture(name)
                if source.is_file() and self._capture.isOpened():
                    self._changes = enumerate(changes(name))
                    self._check(_CHECKED_AHEAD)  # This also opens it, while the name lasts.
            self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, float(orientation is None))
            self._orientation = orientation or Orientation()
            problem = f"{source} is damaged, or is not a video that OpenCV can read"
        is_text = self._capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")
        if not self._capture.isOpened() or is_text:
            raise ValueError(problem)
        fps, length = self._capture.get(cv2.CAP_PROP_FPS), self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps: float | None = fps if 0 < fps < 1000 else None
        self.length = int(length) if 0 < length < 1e9 else None
        wide, high = self._capture.get(cv2.CAP_PROP_SAR_NUM), self._capture.get(cv2.CAP_PROP_SAR_DEN)
        self.pixel_aspect: float = wide / high if min(wide, high) > 0 else 1.0
        """A stored pixel's width over its height. A player stretches the picture by it."""
        self._unreadable = (
            f"no frame of {source} can be decoded: it is damaged, or this OpenCV lacks its codec, as it may "
            "AV1; convert it to H.264"
            if self._is_file
            else f"camera {source} gives no frames: it may be in use"
        )

    def __iter__(self) -> Iterator[VideoFrame]:
        """A ValueError means that there is not one picture."""
        period = 1 / (self.fps or USUAL_FPS)
        seconds = last_stamp = -period
        unplaced, waited, count = 0, 0, -1
        for count, (failures, stamp, image) in enumerate(self._decoded()):
            step, last_stamp = stamp - last_stamp, stamp
            unplaced, waited = unplaced + failures, 0 if failures else waited + 1
            # Raw streams have no stamps, and older OpenCV gives none for the last frames.
            if step <= 0 or not count:
                step = period * (unplaced + 1)
            damaged = min(unplaced, max(round(step / period) - 1, 0))
            unplaced = unplaced - damaged if waited < _LONGEST_REORDERING else 0
            period = step / (damaged + 1)
            for each in [*[None] * damaged, self._orientation.apply(image)]:
                seconds += period
                yield VideoFrame(seconds, each)
        if count < 0:
            raise ValueError(self._unreadable)

    def _decoded(self) -> Iterator[tuple[int, float, Pixels]]:
        """Each picture, after the number of reads that failed before it, and its stamp."""
        failures = 0
        try:
            while failures <= _MOST_FAILED_READS * self._is_file:
                self._check(1)
                if (image := self._capture.read()[1]) is None:
                    failures += 1
                else:
                    yield failures, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, image
                    failures = 0
        finally:
            self._capture.release()

    def _check(self, packets: int) -> None:
        for number, changed in itertools.islice(self._changes, packets):
            if changed:
                raise ValueError(
                    f"{self._source} changes its picture's size or pixel format near frame {number}, which "
                    f"OpenCV {cv2.__version__} would garble: convert it with `ffmpeg -i IN OUT.mp4`"
                )


@contextlib.contextmanager
def opencv_name(path: Path) -> Iterator[str]:
    """A name under which OpenCV can open the file.

    It crashes on one that is not UTF-8, takes %d for a series of images, and 12:30.mp4 for a protocol.
    """
    name = str(path.absolute())
    if "%" not in name and name.encode(errors="replace") == os.fsencode(name):
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "file" + path.suffix * path.suffix.isascii())
        link.symlink_to(name)
        yield str(link)
