"""Image files, and folders of them."""

from __future__ import annotations

import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fit_tracking.frames.arrays import as_frame
from fit_tracking.frames.compressed import pixels_of
from fit_tracking.frames.frame import Frame, check_size
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.orientation import avif_orientation, exif_orientation

IMAGE_SUFFIXES = {
    ".avif", ".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
AS_SAVED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH


def natural_order(name: str, decimal: bool = False) -> list[str | Decimal]:
    """A sort key that puts 2.jpg before 10.jpg. With `decimal`, digits after a point are a fraction."""
    parts = re.split(r"(\d+(?:\.\d+)?)" if decimal else r"(\d+)", name.casefold())
    return [Decimal(part) if odd % 2 else part for odd, part in enumerate(parts)]


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """Hidden files are left out: macOS leaves a `._1.png` beside each picture."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    paths = [path for path in paths if not path.is_dir()]
    # Recorders name frames by time, where 12.5 comes after 12.25. Only a count is written as 12.10.
    decimal = not any(re.search(r"\d\.\d+0(?!\d)", path.stem) for path in paths)
    return sorted(paths, key=lambda path: (natural_order(path.stem, decimal), path.name))


def image_folder(folder: Path) -> Path:
    """Where a sequence's images are: benchmarks keep them a level down."""
    places = [each for each in (folder, folder / "img", folder / "img1", folder / "color") if each.is_dir()]
    return max(places, key=lambda each: len(files_in(each, IMAGE_SUFFIXES)))


def read_image(path: Path) -> NDArray[Any]:
    """Upright, grey or BGR, in the type of number that it was saved in."""
    data = path.read_bytes()
    orientation = avif_orientation(data) or exif_orientation(data)
    flags = AS_SAVED | cv2.IMREAD_IGNORE_ORIENTATION if orientation else AS_SAVED
    if (image := pixels_of(np.frombuffer(data, np.uint8), flags)) is None:
        raise ValueError(f"{path} is damaged, or is not an image that this OpenCV reads")
    return orientation.apply(image) if orientation else image


def read_frame(path: Path, levels: Levels | None = None) -> Frame:
    """The images of one stream share their `levels`."""
    return frame_of(read_image(path), levels or Levels())


def frame_of(image: NDArray[Any], levels: Levels) -> Frame:
    """Thermal cameras save floats, which are scaled by their content as the node scales them."""
    check_size(image.shape[1], image.shape[0])
    return as_frame(np.atleast_3d(image)[..., :3], levels)
