"""Labelled photographs, in the layouts that public sets come in."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.class_models.voc import labelled_size, read_objects, require_size
from fit_tracking.frames.arrays import ArrayReader
from fit_tracking.frames.files import IMAGE_SUFFIXES, read_image
from fit_tracking.frames.frame import Pixels
from fit_tracking.text import read_lines

# Caltech-101 names four folders of labels differently from their images.
_CALTECH_FOLDERS = {
    "airplanes": "Airplanes_Side_2",
    "Faces": "Faces_2",
    "Faces_easy": "Faces_3",
    "Motorbikes": "Motorbikes_16",
}


class Label(NamedTuple):
    box: Box
    mask: Pixels | None
    """Of the whole image: 255 on the object."""


class Still(NamedTuple):
    image: Path
    labels: Path

    def read(self) -> tuple[Pixels, Iterator[Label]]:
        image = ArrayReader().read(read_image(self.image)).bgr()
        readers = {".xml": _voc, ".txt": _yolo, ".png": _salient, ".mat": _caltech}
        return image, readers[self.labels.suffix](self.labels, *image.shape[:2])


def find_stills(folder: Path) -> list[Still]:
    """The images that have labels, which lie under the same name in a folder beside theirs."""
    stills = []
    for images in (folder / "images", folder / "JPEGImages"):
        for image in sorted(images.rglob("[!.]*")):
            name = image.relative_to(images)
            caltech = Path(_CALTECH_FOLDERS.get(name.parent.name, name.parent.name), name.name)
            places = (
                folder / "Annotations" / name.with_suffix(".xml"),
                folder / "masks" / name.with_suffix(".png"),
                *(folder / kind / name.with_suffix(".txt") for kind in ("polygons", "boxes", "labels")),
                folder / "labels" / caltech.with_name(name.stem.replace("image", "annotation") + ".mat"),
            )
            if image.suffix.lower() in IMAGE_SUFFIXES and (
                labels := next(filter(Path.is_file, places), None)
            ):
                stills.append(Still(image, labels))
    if not stills:
        raise ValueError(
            f"{folder} has no labelled stills: expected images/ beside labels/ or masks/, "
            "or JPEGImages/ beside Annotations/"
        )
    return stills


def read_mask(path: Path, height: int, width: int) -> Pixels:
    """White on black, or any colour on black."""
    values = np.atleast_3d(read_image(path)).max(axis=2)
    if values.shape != (height, width):
        raise ValueError(f"{path} is not the size of its {width}x{height} image")
    return (values > values.max() // 2).astype(np.uint8) * np.uint8(255)


def _salient(path: Path, height: int, width: int) -> Iterator[Label]:
    """A mask may mark several objects, so each large piece is one."""
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(read_mask(path, height, width))
    for piece in range(1, count):
        if stats[piece, cv2.CC_STAT_AREA] > stats[1:, cv2.CC_STAT_AREA].max() / 4:
            yield Label(Box(*stats[piece, :4].tolist()), (pieces == piece).astype(np.uint8) * np.uint8(255))


def _voc(path: Path, height: int, width: int) -> Iterator[Label]:
    segmentation = path.parent.parent / "SegmentationObject" / path.with_suffix(".png").name
    colours = read_image(segmentation) if segmentation.is_file() else None
    objects = read_objects(path)
    require_size(f"the image of {path}", labelled_size(path), width, height)
    for number, (_, box, difficult) in enumerate(objects, 1):
        if not difficult:
            mask = None if colours is None else cv2.inRange(colours, *[_voc_colour(number)] * 2)
            # VOC leaves a band around each object unlabelled, and half of that is the object.
            fits = mask is not None and Box(*cv2.boundingRect(mask)).iou(box) > 0.6
            yield Label(box, cv2.dilate(mask, np.ones((3, 3), np.uint8)) if fits else None)


def _voc_colour(number: int) -> tuple[int, ...]:
    """VOC's palette deals a number's bits to red, green and blue, from each one's top bit down."""
    return tuple(sum((number >> (3 * bit + at) & 1) << (7 - bit) for bit in range(3)) for at in (2, 1, 0))


def _yolo(path: Path, height: int, width: int) -> Iterator[Label]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            points = np.array(line.replace(",", " ").split()[1:], float).reshape(-1, 2)
            if len(points) < 2 or not (np.abs(points - 0.5) < 1).all():
                raise ValueError
        except ValueError:
            raise ValueError(
                f"{path}, line {number}: expected a class, then cx cy w h or a polygon, from 0 to 1"
            ) from None
        points = points * (width, height)
        if len(points) == 2:
            yield Label(Box.around(*points.ravel().tolist()), None)
        else:
            yield _polygon(points, height, width)


def _caltech(path: Path, height: int, width: int) -> Iterator[Label]:
    from scipy.io import loadmat

    labels = loadmat(path)
    top, _, left, _ = labels["box_coord"].ravel().tolist()
    if labels["obj_contour"].size >= 6:
        yield _polygon(labels["obj_contour"].T + (left - 1.5, top - 1.5), height, width)


def _polygon(points: np.ndarray, height: int, width: int) -> Label:
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [np.round(points - 0.5).astype(np.int32)], 255)
    box = Box(*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist())
    return Label(box.intersection(Box(0, 0, width, height)), mask)
