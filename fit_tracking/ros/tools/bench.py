"""The node's share of `fit-tracking bench`, which runs this with its pickled contenders as the input."""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.box import Box
from fit_tracking.frames.messages import stamp_ns
from fit_tracking.offline.progress import progress
from fit_tracking.offline.scoring.contenders import Contender
from fit_tracking.offline.scoring.peers import PEERS
from fit_tracking.offline.tables import print_table
from fit_tracking.offline.timing.cases import Case
from fit_tracking.ros.messages import header_at, image_message
from fit_tracking.ros.testing import LARGE_IMAGES, PATIENCE, START_PATIENCE, Probe, TrackerProcess
from fit_tracking.targets.history import MAX_BYTES, MAX_FRAMES, SECOND

# Frames a second. Every contender is timed on the first case, and only the first of ours on the others.
_CASES = (
    (Case(), 30),
    (Case(), 100),
    (Case(1920, 1080), 30),
    (Case(3840, 2160), 10),
    (Case(1280, 720, lost=True), 30),
    (Case(target=32, targets=32), 30),
    (Case(target=24, targets=64), 30),
)
_SECONDS, _RENDERED, _WARM_UP_FRAMES = 2, 12, 10
_LAST_ANSWER_SECONDS = 0.1


class _Timing(NamedTuple):
    answered: float
    """The share of the frames."""
    found: float
    """Targets in an answer."""
    cpu_ms: float
    latencies_ms: list[float]


class _Camera:
    """Sends images to one node, and notes when each is answered."""

    def __init__(self, probe: Probe, process: subprocess.Popen[bytes]) -> None:
        self.probe, self._pid, self._stamp = probe, process.pid, 0
        self._publisher = probe.publisher()
        self._answers: list[tuple[float, bytes]] = []
        probe.node.destroy_subscription(probe.answer_subscription)
        # Raw, since unpacking 64 detections would add to the latency.
        probe.node.create_subscription(
            Detection2DArray,
            "detections",
            lambda raw: self._answers.append((time.monotonic(), raw)),
            300,
            raw=True,
        )

    def show(self, image: Image, rate: int) -> None:
        """Wait for the answer. A node that has yet to find this camera gets the image again."""
        self._answers.clear()
        for _ in range(int(PATIENCE)):
            self._send(image, rate)
            with contextlib.suppress(TimeoutError):
                self.probe.wait_for(lambda: self._answers, "an answer", 1)
                return
        raise TimeoutError("the node does not answer")

    def time(self, images: list[Image], rate: int) -> _Timing:
        """The images after the first go back and forth."""
        sequence = itertools.cycle(images[1:] + images[-2:1:-1])
        for image in itertools.islice(sequence, _WARM_UP_FRAMES):
            self.show(image, rate)
        self._answers.clear()
        sent, cpu, started = {}, self._cpu_ms(), time.monotonic()
        for index, image in enumerate(itertools.islice(sequence, _SECONDS * rate), 1):
            now = time.monotonic()
            sent[self._send(image, rate)] = now
            self.probe.spin_until(started + index / rate)
        self.probe.spin_until(time.monotonic() + _LAST_ANSWER_SECONDS)
        cpu = self._cpu_ms() - cpu
        answers = [(when, deserialize_message(raw, Detection2DArray)) for when, raw in self._answers]
        latencies = [
            1000 * (when - sent[stamp]) for when, each in answers if (stamp := stamp_ns(each.header)) in sent
        ]
        found = float(np.mean([len(each.detections) for _, each in answers]))
        return _Timing(len(latencies) / len(sent), found, cpu / len(answers), latencies)

    def _send(self, image: Image, rate: int) -> int:
        self._stamp += SECOND // rate
        image.header = header_at(self._stamp)
        self._publisher.publish(image)
        return self._stamp

    def _cpu_ms(self) -> float:
        """Of every thread, to the nanosecond."""
        threads = Path(f"/proc/{self._pid}/task").glob("*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e6


def main(contenders: list[Contender]) -> None:
    os.environ.update(LARGE_IMAGES, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    ours, peers = ([each for each in contenders if each.is_peer == kind] for kind in (False, True))
    rows = []
    with _tracker_node() as (tracker, ready_seconds), _bare_node() as bare:
        for number, (case, rate) in enumerate(progress(_CASES, unit="case")):
            pictures, boxes = case.render(_RENDERED)
            images = [image_message(each, header_at(0)) for each in pictures]
            # Until its history has turned over a few times, the node takes new memory for each frame.
            for _ in range(3 * min(MAX_FRAMES, MAX_BYTES // pictures[0].nbytes)):
                tracker.show(images[0], rate)
            timings = {"bare node": (floor := bare.time(images, rate))}
            for each in ours[:1] if number else ours:
                timings[each.name] = _time_ours(tracker, each, images, boxes, rate)
            for each in () if number else peers:
                with _bare_node(each.tracker, str(each.weights or ""), *map(str, boxes[0])) as peer:
                    peer.show(images[0], rate)
                    timings[each.name] = peer.time(images, rate)
            rows += [
                {
                    "case": f"{case}, {rate} Hz",
                    "node": name,
                    "answered": f"{each.answered:.0%}",
                    "targets found": "-" if name in ("bare node", *PEERS) else f"{each.found:.1f}",
                    "CPU ms a frame": f"{each.cpu_ms:.2f}",
                    "above bare": "-" if each is floor else f"{each.cpu_ms - floor.cpu_ms:.2f}",
                    "median latency ms": f"{np.median(each.latencies_ms):.2f}",
                    "worst": f"{max(each.latencies_ms):.2f}",
                }
                for name, each in timings.items()
            ]
    print_table(f"Through the node, which was ready in {ready_seconds:.1f} s", rows)


def _time_ours(
    camera: _Camera, contender: Contender, images: list[Image], boxes: list[Box], rate: int
) -> _Timing:
    probe, ids = camera.probe, list(map(str, range(len(boxes))))
    choice = {"tracker": contender.tracker, "preset": contender.preset, "theta": contender.theta}
    if not (result := probe.set(**choice, **dict(contender.options))).successful:
        raise ValueError(result.reason)
    camera.show(images[0], rate)
    for box, id in zip(boxes, ids, strict=True):
        probe.init_target(box, id)
    timing = camera.time(images, rate)
    for id in ids:
        probe.remove_target(id)
    return timing


@contextlib.contextmanager
def _tracker_node() -> Iterator[tuple[_Camera, float]]:
    """And the seconds that it took to start. It never gives up a lost target."""
    namespace, began = _new_namespace(), time.monotonic()
    with TrackerProcess(namespace, lost_timeout=0) as process, Probe(namespace) as probe:
        probe.wait_for(lambda: "ready:" in process.log or process.poll(), "the node to start", START_PATIENCE)
        seconds = time.monotonic() - began
        probe.wait_until_ready(process)
        yield _Camera(probe, process), seconds


@contextlib.contextmanager
def _bare_node(*peer: str) -> Iterator[_Camera]:
    namespace = _new_namespace()
    command = sys.executable, "-m", "fit_tracking.ros.tools.bare_node", namespace, *peer
    with subprocess.Popen(command) as process, Probe(namespace) as probe:
        try:
            yield _Camera(probe, process)
        finally:
            process.terminate()


def _new_namespace() -> str:
    return f"/bench_{os.getpid()}_{time.monotonic_ns()}"


if __name__ == "__main__":
    main(pickle.load(sys.stdin.buffer))
