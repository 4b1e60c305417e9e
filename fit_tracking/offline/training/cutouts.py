"""Each labelled object with its surroundings, shrunk to the network's scale so that all fit in memory."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats
from fit_tracking.frames.files import files_in
from fit_tracking.frames.frame import Pixels
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scoring.datasets import find_sequences
from fit_tracking.offline.training.stills import Label, find_stills, read_mask

_LARGEST_SIDE = 44
"""Pixels of an object that are kept: a little over the network's box."""
_CONTEXT = 4.6
"""Boxes a side."""
_SMALLEST_STILL_OBJECT = 14
"""Pixels a side. Labels of smaller ones are too rough to teach edges."""
_OBJECTS_A_STILL = 6
_FRAMES_A_VIDEO = 200
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_ROUNDED_SQUARE = np.cbrt(np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)) ** 2 * np.sign(
    np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
)
"""The outline that an object without a mask is taken to have, from -1 to 1."""


class Cutout(NamedTuple):
    pixels: Pixels
    """BGR, and the object's mask if it has one."""
    box: Box
    outline: Floats
    """Points on the object's hull, whose bounds are the box."""
    aspect: float
    """A pixel's width over its height in the original."""

    @property
    def has_mask(self) -> bool:
        return self.pixels.shape[2] == 4


Track = list[Cutout]
"""One object: its frames in order, or its one still."""


def video_tracks(folder: Path) -> Iterator[Track]:
    """A `masks` folder beside a video's labels is used too."""
    for sequence in progress(find_sequences(folder), folder.name, unit="video"):
        truth, masks = sequence.truth, sequence.labels.with_name("masks")
        mask_files = files_in(masks, {".png"}) if masks.is_dir() else []
        labelled = np.count_nonzero(~np.isnan(truth[:, 0]))
        indices = range(0, len(truth), max(math.ceil(labelled / _FRAMES_A_VIDEO), 1))
        track: Track = []
        for index, image in zip(indices, sequence.images(indices), strict=True):
            box = Box(*truth[index].tolist())
            if box.w >= 4 and box.h >= 4 and box.iou(Box(0, 0, image.shape[1], image.shape[0])):
                mask = read_mask(mask_files[index], *image.shape[:2]) if index < len(mask_files) else None
                track.append(_cut(image, Label(box, mask), smooth=len(track) % 2 == 0))
        if len(track) > 1:
            yield track


def still_tracks(folder: Path) -> Iterator[Track]:
    for number, still in enumerate(progress(find_stills(folder), folder.name, unit="image")):
        image, labels = still.read()
        whole = Box(0, 0, image.shape[1], image.shape[0])
        usable = (each for each in labels if min(each.box.intersection(whole)[2:]) >= _SMALLEST_STILL_OBJECT)
        for label in itertools.islice(usable, _OBJECTS_A_STILL):
            yield [_cut(image, label, smooth=number % 3 > 0)]


def _cut(image: Pixels, label: Label, smooth: bool) -> Cutout:
    """Tracking shrinks a large target without smoothing it, so some cutouts are made that way too."""
    box, mask = label
    part = box.grown(_CONTEXT).intersection(Box(0, 0, image.shape[1], image.shape[0]))
    left, top, right, bottom = (
        int(part.x),
        int(part.y),
        math.ceil(part.x + part.w),
        math.ceil(part.y + part.h),
    )
    width = max(round((right - left) * min(_LARGEST_SIDE / box.w, 1)), 1)
    height = max(round((bottom - top) * min(_LARGEST_SIDE / box.h, 1)), 1)
    pixels = cv2.resize(
        image[top:bottom, left:right],
        (2 * width, 2 * height) if smooth else (width, height),
        interpolation=cv2.INTER_LINEAR,
    )
    pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    if (width, height) == (right - left, bottom - top):
        pixels = image[top:bottom, left:right].copy()
    across, down = width / (right - left), height / (bottom - top)
    box, outline = box.moved(-left, -top).scaled(across, down), _ROUNDED_SQUARE
    if mask is not None:
        alpha = cv2.resize(mask[top:bottom, left:right], (width, height), interpolation=cv2.INTER_AREA)
        if np.count_nonzero(alpha > 127) >= 16:
            pixels, outline = np.dstack([pixels, alpha]), cv2.convexHull(cv2.findNonZero(alpha // 64))
    outline = outline.reshape(-1, 2) - outline.reshape(-1, 2).min(axis=0)
    outline = outline / np.maximum(outline.max(axis=0), 1) * box[2:] + box[:2]
    return Cutout(pixels, box, outline.astype(np.float32), down / across)
