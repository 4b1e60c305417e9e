"""Videos, image folders and cameras, read one picture at a time."""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"}


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2.jpg before 10.jpg."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """Hidden files are left out: macOS leaves a `._1.png` beside each picture."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    return sorted(paths, key=lambda path: (_frame_order(path.stem), path.name))


def _frame_order(stem: str) -> tuple[float, list[str | int]]:
    # Recorders name frames by time, where 12.5 comes after 12.25.
    return float(stem) if re.fullmatch(r"\d+(\.\d+)?", stem) else float("inf"), natural_order(stem)


def read_image(path: Path) -> NDArray[Any]:
    """Grey or BGR, in 8 or 16 bits, as it was saved."""
    data = np.fromfile(path, np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        image = None
    if image is None:
        raise ValueError(f"{path} is damaged, or is not an image")
    return np.asarray(image)


class Video:
    """A video file or, given a number, a camera. `fps` and `length` are its header's word, or None."""

    def __init__(self, source: Path | int) -> None:
        if isinstance(source, int):
            self._capture = cv2.VideoCapture(source)
            problem = f"camera {source} cannot be opened: it is absent, in use or not permitted"
        else:
            source.open("rb").close()
            # FFmpeg would read a relative name such as 12:30.mp4 as a protocol.
            self._capture = cv2.VideoCapture(str(source.absolute()))
            problem = f"{source} is damaged, or is not a video that OpenCV can read"
        is_text = self._capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")
        if not self._capture.isOpened() or is_text:
            raise ValueError(problem)
        fps, length = self._capture.get(cv2.CAP_PROP_FPS), self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps: float | None = fps if 0 < fps < 1000 else None
        self.length = int(length) if 0 < length < 1e9 else None

    def __iter__(self) -> Generator[NDArray[np.uint8], None, None]:
        try:
            while (image := self._capture.read()[1]) is not None:
                yield image
        finally:
            self._capture.release()
