"""Trackers timed through the Python interface, or through a pipeline where there are several targets."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterable

import cv2

from fit_tracking.box import Box
from fit_tracking.frames.arrays import ArrayReader
from fit_tracking.frames.frame import Pixels
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scoring.contenders import Contender, yardstick
from fit_tracking.offline.tables import print_table
from fit_tracking.offline.timing.cases import SWEEP
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec

_REPEATS = 3


def time_python(contenders: list[Contender], frames: int) -> None:
    cv2.setNumThreads(1)
    updates, inits, peer = [], [], yardstick(contenders)
    for case in progress(SWEEP, unit="case"):
        images, boxes = case.render(frames)
        # The peers take only colour, and one target each, so theirs is the time of one.
        colour = [ArrayReader().read(image).bgr() for image in images] if case.grey else images
        times = {
            each: _time(each, colour, boxes[:1], 1) if each.is_peer else _time(each, images, boxes, _REPEATS)
            for each in contenders
        }
        updates.append({"case": str(case)} | _cells({each: pair[1] for each, pair in times.items()}, peer))
        if case.targets == 1 and not case.lost:
            inits.append({"case": str(case)} | _cells({each: pair[0] for each, pair in times.items()}, peer))
    against = f", and speed against {peer.name} on OpenCV {cv2.__version__}" if peer else ""
    print_table(f"update: milliseconds a target and frame{against}", updates)
    print_table(f"init: milliseconds{against}", inits)


def _cells(seconds: dict[Contender, float], peer: Contender | None) -> dict[str, str]:
    return {
        each.name: f"{1000 * spent:.2f}"
        + (f" ({seconds[peer] / spent:.1f}×)" if peer and each != peer else "")
        for each, spent in seconds.items()
    }


def _time(contender: Contender, images: list[Pixels], boxes: list[Box], repeats: int) -> tuple[float, float]:
    """Median seconds to start, and to follow for one frame, a target."""
    starts, frames = [], []
    for _ in range(repeats):
        tracker = contender.create() if len(boxes) == 1 else _Several(contender, boxes[1:])
        began = time.perf_counter()
        tracker.init(images[0], boxes[0])
        started = time.perf_counter()
        for image in images[1:]:
            tracker.update(image)
        frames.append((time.perf_counter() - started) / (len(images) - 1))
        starts.append(started - began)
    return statistics.median(starts) / len(boxes), statistics.median(frames) / len(boxes)


class _Several:
    def __init__(self, contender: Contender, others: Iterable[Box]) -> None:
        spec = TrackerSpec(contender.tracker, contender.preset, contender.options)
        self._pipeline, self._reader = Pipeline(spec, PipelineOptions(theta=contender.theta)), ArrayReader()
        self._others = list(others)

    def init(self, image: Pixels, box: Box) -> None:
        for number, each in enumerate([box, *self._others]):
            self._pipeline.start(str(number), each)
        self.update(image)

    def update(self, image: Pixels) -> None:
        self._pipeline.process(self._reader.read(image), 0)
