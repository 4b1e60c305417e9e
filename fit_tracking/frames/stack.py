"""A TIFF file with a frame on each page, as thermal cameras and microscopes save a recording."""

from __future__ import annotations

from pathlib import Path

import cv2

from fit_tracking.frames.files import AS_SAVED, frame_of
from fit_tracking.frames.frame import Frame
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.video import opencv_name

STACK_SUFFIXES = {".tif", ".tiff"}


def count_pages(path: Path) -> int:
    path.stat()
    with opencv_name(path) as name:
        if count := int(cv2.imcount(name)):
            return count
    raise ValueError(f"{path} is damaged, or is not an image")


def read_page(path: Path, number: int, levels: Levels) -> Frame:
    with opencv_name(path) as name:
        _, pages = cv2.imreadmulti(name, start=number, count=1, flags=AS_SAVED)
    if not pages:
        raise ValueError("it is damaged")
    return frame_of(pages[0], levels)
