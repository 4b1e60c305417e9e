"""The bag scenario, which runs against a launched node and against a plain process."""

import tempfile
from pathlib import Path

from rig import boxes

from fit_tracking.frames.messages import stamp_ns
from fit_tracking.offline.scene import Scene
from fit_tracking.ros.bag import replay, write_scene
from fit_tracking.ros.testing import figures

FRAMES = 70


def replay_twice(probe, topic):
    """The node reads `topic`, with a deep queue."""
    scene, passes = Scene(), []
    with tempfile.TemporaryDirectory() as folder:
        write_scene(Path(folder, "bag"), topic, scene, FRAMES)
        assert probe.set(theta=2).successful
        for _ in range(2):
            # This forgets the last pass, so the box waits for the first frame of the next.
            assert probe.transition("deactivate", "activate")
            assert probe.init_target(scene.box(0), "balloon").success
            answers = replay(probe, Path(folder, "bag"), FRAMES)
            assert [stamp_ns(each.header) for each in answers] == [
                10**9 + i * 10**9 // 30 for i in range(FRAMES)
            ]
            passes.append([boxes(each)["balloon"] for each in answers])
    assert min(box.iou(scene.box(index)) for index, box in enumerate(passes[0])) > 0.7
    assert passes[0] == passes[1]
    reports = list(map(figures, probe.statuses))
    assert any(
        each["fps"] > 0 and 0 < each["feature_fraction"] < 1 and each["theta"] == 2 for each in reports
    )
    assert sum(each["dropped_frames"] for each in reports) == 0
