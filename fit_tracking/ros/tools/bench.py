"""The node's share of `fit-tracking bench`: `python -m fit_tracking.ros.tools.bench WEIGHTS TRACKER...`."""

from __future__ import annotations

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from vision_msgs.msg import Detection2DArray

from fit_tracking.box import Box
from fit_tracking.frames.frame import Pixels
from fit_tracking.frames.messages import stamp_ns
from fit_tracking.offline.scoring.peers import PEERS
from fit_tracking.offline.tables import cell, print_table
from fit_tracking.offline.timing.cases import Case
from fit_tracking.ros.messages import header_at, image_message
from fit_tracking.ros.testing import LARGE_IMAGES, START_PATIENCE, Probe, TrackerProcess

# Frames a second, and whether every tracker is timed or only the first.
_CASES = (
    (Case(), 30, True),
    (Case(), 100, False),
    (Case(1920, 1080), 30, False),
    (Case(3840, 2160), 10, False),
    (Case(1280, 720, lost=True), 30, False),
    (Case(target=32, targets=32), 30, False),
    (Case(target=24, targets=64), 30, False),
)
_WARM_UP_SECONDS, _SECONDS, _RENDERED = 1.5, 6, 30


class _Timing(NamedTuple):
    ready_seconds: float | None
    answered: float
    cpu_ms: float
    latencies_ms: list[float]


def main(weights: str, *trackers: str) -> None:
    os.environ.update(LARGE_IMAGES, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    rows = []
    for case, rate, everyone in _CASES:
        images, boxes = case.render(_RENDERED)
        for name in ("bare node", *(trackers if everyone else trackers[:1])):
            timing = _time(name, weights, images, boxes, rate)
            if name == "bare node":
                bare = timing
            median, slow = np.percentile(timing.latencies_ms, [50, 99])
            rows.append(
                {
                    "case": f"{case}, {rate} Hz",
                    "node": name,
                    "answered": f"{timing.answered:.1%}",
                    "CPU ms a frame": f"{timing.cpu_ms:.2f}",
                    "above bare": cell(None if timing is bare else timing.cpu_ms - bare.cpu_ms, ".2f"),
                    "median latency ms": f"{median:.2f}",
                    "p99": f"{slow:.2f}",
                    "ready in": cell(timing.ready_seconds, ".1f", " s"),
                }
            )
    print_table("Through the node", rows)


def _time(name: str, weights: str, images: list[Pixels], boxes: list[Box], rate: int) -> _Timing:
    namespace, began = f"/bench_{os.getpid()}_{time.monotonic_ns()}", time.monotonic()
    ours = name not in ("bare node", *PEERS)
    peer = (name, weights, *map(str, boxes[0])) if name in PEERS else ()
    bare = sys.executable, "-m", "fit_tracking.ros.tools.bare_node", namespace, *peer
    with (
        TrackerProcess(namespace, tracker=name) if ours else subprocess.Popen(bare) as process,
        Probe(namespace) as probe,
    ):
        try:
            ready = None
            if isinstance(process, TrackerProcess):
                probe.wait_for(lambda: "ready:" in process.log, "the node to start", START_PATIENCE)
                ready = time.monotonic() - began
                probe.wait_until_ready(process)
            camera = probe.publisher()
            for number, box in enumerate(boxes if ours else ()):
                probe.init_target(box, str(number))
            latencies: dict[int, float] = {}
            probe.node.destroy_subscription(probe.answer_subscription)
            probe.node.create_subscription(
                Detection2DArray,
                "detections",
                lambda each: latencies.setdefault(stamp_ns(each.header), time.time_ns()),
                300,
            )
            messages = [image_message(image, header_at(0)) for image in images]
            sequence = itertools.chain(messages[:1], itertools.cycle(messages[1:] + messages[-2:1:-1]))
            for seconds in (_WARM_UP_SECONDS, _SECONDS):
                stamps, cpu, started = [], _cpu_ms(process.pid), time.monotonic()
                for index, message in enumerate(itertools.islice(sequence, int(seconds * rate)), 1):
                    stamps.append(time.time_ns())
                    message.header = header_at(stamps[-1])
                    camera.publish(message)
                    probe.spin_until(started + index / rate)
                probe.spin_until(time.monotonic() + 0.1)
            answered = [(latencies[stamp] - stamp) / 1e6 for stamp in stamps if stamp in latencies]
            return _Timing(
                ready, len(answered) / len(stamps), (_cpu_ms(process.pid) - cpu) / len(answered), answered
            )
        finally:
            process.terminate()


def _cpu_ms(pid: int) -> float:
    """Of every thread, to the nanosecond."""
    return (
        sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
