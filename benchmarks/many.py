"""Many targets on rendered scenes: the time of a frame, threads, the worst frame and memory.

scripts/run python benchmarks/many.py [TRACKER] [--cpu-time]

`--cpu-time` is for a busy computer, and leaves out the threads.
"""

from __future__ import annotations

import gc
import sys
import time
import tracemalloc
from collections.abc import Callable

import cv2
import numpy as np

from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.offline.tables import print_table
from fit_tracking.offline.timing.cases import Case
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec

RATE, FRAMES, REPEATS = 30, 60, 3
VGA, FULL_HD = Case(target=32, targets=32), Case(1920, 1080, 64, 64)


class Bench:
    def __init__(self, tracker: str, clock: Callable[[], float]) -> None:
        self._spec, self._clock = TrackerSpec(tracker), clock

    def started(self, case: Case, threads: int = 1) -> Pipeline:
        pipeline, ((first,), boxes) = Pipeline(self._spec, PipelineOptions(threads=threads)), case.render(1)
        for number, box in enumerate(boxes):
            pipeline.start(str(number), box)
        pipeline.process(Frame(first), 0)
        return pipeline

    def times(self, case: Case, images: list[Pixels], threads: int = 1) -> np.ndarray:
        """Each frame's milliseconds after the first: the least of a few runs, which do the same work."""
        times = np.zeros((REPEATS, len(images) - 1))
        for run in times:
            pipeline = self.started(case, threads)
            for index, image in enumerate(images[1:]):
                begun = self._clock()
                pipeline.process(Frame(image), (index + 1) * SECOND // RATE)
                run[index] = 1000 * (self._clock() - begun)
        return times.min(axis=0)

    def megabytes(self, case: Case, images: list[Pixels]) -> float:
        """A target's share of what the pipeline holds after these frames."""
        tracemalloc.start()
        pipeline = self.started(case)
        for index, image in enumerate(images[1:], 1):
            pipeline.process(Frame(image), index * SECOND // RATE)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return held / 1e6 / case.targets


def main(tracker: str = "fit_spot", *, cpu_time: bool) -> None:
    bench = Bench(tracker, time.process_time if cpu_time else time.perf_counter)
    times = bench.times(VGA, VGA.render(FRAMES)[0])
    rows = {str(VGA): f"median {np.median(times):.1f} ms a frame, worst {times.max():.1f}; 30 Hz allows 33.3"}

    images = FULL_HD.render(FRAMES)[0]
    empty = FULL_HD._replace(lost=True).render(2)[0][1]
    story = [*images, *[empty] * FRAMES, *images[::-1]]
    times = bench.times(FULL_HD, story)
    in_view, gone, back = np.split(times, [FRAMES - 1, 2 * FRAMES - 1])
    median = np.median(in_view)
    rows[str(FULL_HD)] = f"median {median:.1f} ms a frame, worst {in_view.max() / median:.2f} × that"
    rows["the frame on which all vanish"] = f"{gone[0] / median:.2f} ×"
    rows["while they are gone"] = (
        f"median {np.median(gone) / median:.2f} ×, worst {gone.max() / median:.2f} ×"
    )
    rows["when all come back"] = f"worst {back.max() / median:.2f} ×"
    if not cpu_time:
        rows["threads 2 against 1"] = f"{in_view.sum() / bench.times(FULL_HD, images, 2).sum():.2f} × as fast"
    rows["memory a target"] = f"{bench.megabytes(FULL_HD, story[: FRAMES + RATE]):.2f} MB"
    print_table(tracker, [{"trial": name, "result": result} for name, result in rows.items()])


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main(*(each for each in sys.argv[1:] if each != "--cpu-time"), cpu_time="--cpu-time" in sys.argv)
