"""The whole-frame scan beside OpenCV's people detector, and auto_detect's false starts.

scripts/run python benchmarks/detection.py VOC_FOLDER
"""

from __future__ import annotations

import functools
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from fit_tracking import Box, create_tracker
from fit_tracking.class_models.model import load_model, shipped
from fit_tracking.class_models.precision import average_precision
from fit_tracking.class_models.roots import Hit
from fit_tracking.class_models.scan import LEVELS_AN_OCTAVE, Scanner, suppressed
from fit_tracking.class_models.voc import read_examples
from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.offline.tables import print_table
from fit_tracking.search.fit import Rule
from fit_tracking.targets.auto_detect import AutoDetector

Detections = list[tuple[Box, float]]


def compare(folder: Path) -> None:
    scanner, people = Scanner(load_model(shipped("pedestrian"))), cv2.HOGDescriptor()
    people.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())

    def ours(image: Pixels, floor: float, step: float = 1.0) -> Detections:
        return [(hit.box, hit.score) for hit in scanner.detect(Frame(image), Rule.of(1, 0.15), floor, step)]

    def opencv(image: Pixels, floor: float) -> Detections:
        """Its 64x128 window has a margin around the person, which is taken off."""
        if image.shape[0] < 128 or image.shape[1] < 64:  # It would crash.
            return []
        windows, scores = people.detectMultiScale(
            image, floor, (8, 8), (8, 8), 2 ** (1 / LEVELS_AN_OCTAVE), 0
        )
        hits = [
            Hit(float(score), Box.around(x + w / 2, y + h / 2, 0.52 * w, 0.75 * h), 0, 1.0)
            for (x, y, w, h), score in zip(windows, np.ravel(scores), strict=True)
        ]
        return [(hit.box, hit.score) for hit in suppressed(hits)]

    examples = read_examples(folder, "pedestrian", "test", "person")
    images = [example.frame().bgr() for example in examples]
    vga, rows = [cv2.resize(image, (640, 480)) for image in images[::6]], []
    for name, detect in (
        ("ours", ours),
        ("ours, from 90 px tall", functools.partial(ours, step=2**0.2)),
        (f"HOGDescriptor, OpenCV {cv2.__version__}", opencv),
    ):
        precision = average_precision(zip(examples, (detect(image, -1.0) for image in images), strict=True))
        detect(vga[0], 0.0)
        started = time.perf_counter()
        for image in vga:
            detect(image, 0.0)
        spent = 1000 * (time.perf_counter() - started) / len(vga)
        rows.append(
            {"detector": name, "average precision": f"{precision:.3f}", "ms at 640x480": f"{spent:.1f}"}
        )
    print_table("Pedestrians, from each image's own size down", rows)


def false_starts(folder: Path) -> None:
    rows = []
    for name, label in (("pedestrian", "person"), ("car", "car")):
        tracker = create_tracker(f"fit_mbt_{name}")
        stills = [each.frame() for each in read_examples(folder, name, "test", label) if each.is_negative]
        starts = sum(any(map(AutoDetector(tracker).watch, [frame] * 4)) for frame in stills)
        rows.append({"class": name, "images without it": str(len(stills)), "false starts": str(starts)})
    print_table("auto_detect on still videos", rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    compare(Path(sys.argv[1]))
    false_starts(Path(sys.argv[1]))
