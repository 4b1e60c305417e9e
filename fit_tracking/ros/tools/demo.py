"""scripts/demo: the real node follows a rendered scene over DDS, once for each θ."""

from __future__ import annotations

import argparse
import itertools
import os
import sys
import time
from pathlib import Path

import numpy as np

from fit_tracking.frames.frame import Frame
from fit_tracking.offline.scene import CROSSING, Scene
from fit_tracking.offline.tables import print_table
from fit_tracking.offline.writers import VideoWriter
from fit_tracking.ros.messages import box_of, header_at, image_message
from fit_tracking.ros.testing import Probe, TrackerProcess, figures
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.target import Sighting
from fit_tracking.tracking.result import Result

_THETAS = (0, 1, 10)
_RATE = 30
_FRAMES = range(CROSSING // 4, 3 * CROSSING // 4)
"""The middle of the balloon's way, where it passes behind the birch."""
_FOLLOWED = 0.9


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("demo.mp4"), help="the annotated video")
    output = parser.parse_args().output
    scene, namespace, rows, overlaps = Scene(), f"/demo_{os.getpid()}", [], []
    stamps = (index * SECOND // _RATE for index in itertools.count(1))
    print("Starting the node. Its first start on a computer compiles the trackers.", flush=True)
    with TrackerProcess(namespace) as node, Probe(namespace) as probe, VideoWriter(output, _RATE) as video:
        probe.wait_until_ready(node)
        camera = probe.publisher()
        for theta in _THETAS:
            probe.set(theta=theta)
            for index in _FRAMES:
                due, picture, stamp = time.monotonic() + 1 / _RATE, scene.image(index), next(stamps)
                if index == _FRAMES.start:
                    started = probe.init_target(scene.box(index), stamp=stamp)
                    print(f"θ = {theta}, init_target: {started.message}", flush=True)
                answer = probe.track(camera, image_message(picture, header_at(stamp)))
                status = figures(probe.statuses[-1]) if probe.statuses else {"feature_fraction": 0.0}
                results = [
                    Result(
                        box_of(each.bbox), True, each.results[0].hypothesis.score, status["feature_fraction"]
                    )
                    for each in answer.detections
                ]
                overlaps.append(results[0].box.iou(scene.box(index)) if results else 0.0)
                video.write(index, Frame(picture), [Sighting("", "", result) for result in results], theta)
                probe.spin_until(due)
            probe.remove_target()
            rows.append(
                {
                    "θ": str(theta),
                    "overlap (IoU)": f"{np.mean(overlaps[-len(_FRAMES) :]):.3f}",
                    "feature fraction": f"{status['feature_fraction']:.2f}",
                    "fps": f"{status['fps']:.0f}",
                    "tracking ms a frame": f"{status['tracking_ms']:.2f}",
                }
            )
    print_table(f"\nThe same {len(_FRAMES)} frames at {_RATE} Hz, through the node", rows)
    followed = float(np.mean(np.array(overlaps) >= 0.5))
    print(f"The target was followed on {followed:.0%} of {len(overlaps)} frames. The video is {output}.")
    return 0 if followed >= _FOLLOWED else 1


if __name__ == "__main__":
    sys.exit(main())
