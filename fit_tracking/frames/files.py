"""Image files, and folders of them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2.jpg before 10.jpg."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """Hidden files are left out: macOS leaves a `._1.png` beside each picture."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    return sorted(
        (path for path in paths if not path.is_dir()), key=lambda path: (_frame_order(path.stem), path.name)
    )


def image_folder(folder: Path) -> Path:
    """Where a sequence's images are: benchmarks keep them a level down."""
    places = [each for each in (folder, folder / "img", folder / "img1", folder / "color") if each.is_dir()]
    return max(places, key=lambda each: len(files_in(each, IMAGE_SUFFIXES)))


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
